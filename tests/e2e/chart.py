"""The Helm chart, and the alerts and dashboard that it ships."""

import json

import yaml

from tests.e2e.programs import ROOT, output_of

CHART = ROOT / "helm"
RULES = CHART / "alerts.yaml"
NAME = "apiserver-log-exporter"


def helm(*arguments, values=None):
    """Runs Helm with `values`, and with the one value that has no default."""
    required = f"--set=image.repository=localhost/{NAME}"
    return output_of("helm", *arguments, required, "--values=-", input=json.dumps(values or {}))


def render(values=None):
    """The chart's objects, by kind."""
    manifests = yaml.safe_load_all(helm("template", NAME, CHART, values=values))
    return {manifest["kind"]: manifest for manifest in manifests}


def pod_spec(values=None):
    return render(values)["DaemonSet"]["spec"]["template"]["spec"]


def alerts(rules=None):
    """The rules of a rules file, by default the chart's own, by name."""
    rules = rules or yaml.safe_load(RULES.read_text())
    return {rule["alert"]: rule for group in rules["groups"] for rule in group["rules"]}


def dashboard():
    return json.loads((CHART / "dashboard.json").read_text())


def dashboard_queries():
    """Each panel's title and queries."""
    return {
        panel["title"]: panel["targets"] for panel in dashboard()["panels"] if "targets" in panel
    }
