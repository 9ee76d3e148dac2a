"""The alerts and the dashboard, as files. test_chain.py runs them against a real incident."""

import json
import re
import runpy
from pathlib import Path

import pytest
import yaml

from tests.e2e.chart import CHART, RULES, alerts, dashboard, render
from tests.e2e.programs import ROOT, output_of

CASES = Path(__file__).with_name("alerts_test.yaml")


def rendered_rules(**values):
    return render({"prometheusRule": {"enabled": True, **values}})["PrometheusRule"]["spec"]


def test_alerts_fire_when_they_should_and_only_then():
    output_of("promtool", "check", "rules", "--lint-fatal", RULES)
    output_of("promtool", "test", "rules", CASES)


def test_every_alert_has_a_case_that_fires_and_one_that_does_not():
    covered = {
        (check["alertname"], bool(check["exp_alerts"]))
        for case in yaml.safe_load(CASES.read_text())["tests"]
        for check in case["alert_rule_test"]
    }
    assert covered == {(name, fires) for name in alerts() for fires in (True, False)}


def test_only_a_lease_at_risk_and_a_webhook_failing_closed_are_critical():
    critical = {name for name, rule in alerts().items() if rule["labels"]["severity"] == "critical"}
    assert critical == {"ApiserverLeaderLeaseAtRisk", "ApiserverWebhookFailingClosed"}


def test_every_alert_links_to_its_own_runbook_entry():
    entries = re.findall(r"^### (\w+)$", (ROOT / "docs/alerts.md").read_text(), re.MULTILINE)
    links = {name: rule["annotations"]["runbook_url"] for name, rule in alerts().items()}
    assert links == {entry: f"docs/alerts.md#{entry.lower()}" for entry in entries}


def test_every_alert_links_to_the_dashboard_by_variables_that_it_has():
    variables = {variable["name"] for variable in dashboard()["templating"]["list"]}
    for rule in alerts().values():
        link = rule["annotations"]["dashboard_url"]
        assert f"/d/{dashboard()['uid']}?" in link
        assert set(re.findall(r"var-(\w+)=", link)) == variables - {"datasource"}


def test_the_prometheus_rule_is_the_plain_file():
    assert rendered_rules() == yaml.safe_load(RULES.read_text())


def test_values_move_the_links_and_adjust_single_alerts():
    rules = alerts(
        rendered_rules(
            grafanaUrl="https://example.com/grafana/",
            runbookUrl="https://example.com/runbook",
            alertLabels={"team": "platform"},
            disabled=["ApiserverWebhookSlow"],
            overrides={"ApiserverEtcdStalling": {"for": "5m", "labels": {"severity": "critical"}}},
        )
    )
    assert set(alerts()) - set(rules) == {"ApiserverWebhookSlow"}
    stalling = rules.pop("ApiserverEtcdStalling")
    assert stalling["for"] == "5m"
    assert stalling["labels"] == {"severity": "critical", "team": "platform"}
    for name, rule in rules.items():
        assert rule["labels"] == alerts()[name]["labels"] | {"team": "platform"}
        assert rule["annotations"]["runbook_url"] == f"https://example.com/runbook#{name.lower()}"
        assert rule["annotations"]["dashboard_url"].startswith("https://example.com/grafana/d/")


def test_a_misspelt_alert_name_is_refused():
    with pytest.raises(AssertionError, match="prometheusRule names EtcdStalls, but"):
        rendered_rules(disabled=["EtcdStalls"])


def test_the_dashboard_is_what_its_source_generates():
    assert dashboard() == runpy.run_path(CHART / "dashboard.py")["DASHBOARD"]


def test_the_dashboard_is_offered_to_the_grafana_sidecar():
    config_map = render()["ConfigMap"]
    assert config_map["metadata"]["labels"]["grafana_dashboard"] == "1"
    assert json.loads(config_map["data"]["apiserver-log-exporter.json"]) == dashboard()
