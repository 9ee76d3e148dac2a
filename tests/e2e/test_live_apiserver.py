"""`run`, following the log of a real kube-apiserver while that server is made slow."""

from dataclasses import dataclass

import pytest

from tests.e2e.control_plane import ControlPlane
from tests.e2e.programs import output_of
from tests.support.command import Exporter, eventually, total
from tests.support.receiver import Receiver, attributes

# Each server's release, flags and version.
SERVERS = {
    "1.24": ("old", [], "v1.24."),
    "1.34-text": ("current", ["--vmodule=trace=2"], "v1.34."),
    "1.34-json": ("current", ["--logging-format=json", "-v=2"], "v1.34."),
}
WEBHOOK = "policy.example.com"
FREEZE_SECONDS = 1.5


@dataclass
class Incident:
    version: str
    nests_storage: bool  # Before 1.26, storage logs a trace of its own, with no audit id.
    audit_id: str
    before: str
    after: str
    spans: list

    def growth(self, name, /, **labels):
        return total(self.after, name, **labels) - total(self.before, name, **labels)


def in_trace(spans, audit_id):
    return [span for span in spans if span.trace_id.hex() == audit_id.replace("-", "")]


@pytest.fixture(scope="module", params=SERVERS)
def incident(request, tmp_path_factory):
    """A lease renewal held up by a frozen etcd, and a create that skips a dead webhook."""
    release, flags, version = SERVERS[request.param]
    with (
        ControlPlane(tmp_path_factory.mktemp("plane"), release, flags) as plane,
        Receiver() as receiver,
        Exporter("run", plane.log, *receiver.flags) as exporter,
    ):
        before = exporter.scrape()
        lease = plane.create_lease("kube-system", "kube-scheduler")
        plane.add_dead_webhook(WEBHOOK, "open")
        with plane.etcd_frozen(FREEZE_SECONDS):
            renewal = plane.in_background(plane.renew_lease, lease, user_agent="leader/v1")
        assert renewal.result().status == 200
        assert plane.call_webhook(WEBHOOK).status == 201
        plane.create("/api/v1/namespaces/default/podtemplates", pod_template())

        audit_id = renewal.result().audit_id
        eventually(lambda: exporter.total("quota_evaluators_added_total", resource="podtemplates"))
        eventually(lambda: in_trace(receiver.spans(), audit_id))
        after = exporter.scrape()
        return Incident(version, release != "old", audit_id, before, after, receiver.spans())


def pod_template():
    pod = {"spec": {"containers": [{"name": "checkout", "image": "checkout"}]}}
    return {"metadata": {"name": "checkout"}, "template": pod}


def test_the_scrape_shows_the_slow_txn(incident):
    labels = {"operation": "update", "group": "coordination.k8s.io", "resource": "leases"}
    assert incident.growth("slow_etcd_txn_duration_seconds_count", **labels) >= 1
    assert incident.growth("etcd_stalled_seconds_total") >= 0.5


def test_the_scrape_shows_the_slow_request(incident):
    cause = "etcd_txn" if incident.nests_storage else "unknown"
    labels = {"verb": "PUT", "resource": "leases", "cause": cause}
    assert incident.growth("slow_request_duration_seconds_count", **labels) >= 1
    assert incident.growth("slow_requests_by_client_total", client="leader") == 1
    lease = "kube-system/kube-scheduler"
    assert incident.growth("slow_lease_request_duration_seconds_count", lease=lease) == 1


def test_the_scrape_shows_the_fail_open_once(incident):
    labels = {"webhook": WEBHOOK, "mode": "open", "reason": "connection_refused"}
    assert incident.growth("webhook_failures_total", **labels) == 1
    assert incident.growth("webhook_failures_total") == 1


def test_the_scrape_shows_the_evaluator(incident):
    assert incident.growth("quota_evaluators_added_total", group="", resource="podtemplates") == 1


def test_the_whole_log_is_understood(incident):
    assert f'apiserver_log_apiserver_info{{version="{incident.version}' in incident.after
    assert total(incident.after, "apiserver_starts_total") == 1
    for trouble in ["incomplete_traces_total", "exporter_unparsed_records_total", "exporter_blind"]:
        assert total(incident.after, trouble) == 0, trouble


def test_the_trace_is_under_the_audit_id_that_the_client_was_given(incident):
    [root] = [it for it in in_trace(incident.spans, incident.audit_id) if not it.parent_span_id]
    assert root.name == "PUT /apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/{name}"
    assert attributes(root)["audit-id"] == incident.audit_id


def test_the_txn_step_is_a_child_of_its_storage_call(incident):
    if incident.nests_storage:
        spans, name = in_trace(incident.spans, incident.audit_id), "Txn call completed"
    else:
        spans, name = incident.spans, "Transaction committed"
    txn = [span for span in spans if span.name == name][-1]
    [storage] = [span for span in spans if span.span_id == txn.parent_span_id]
    assert attributes(txn)["db.system.name"] == "etcd"
    assert storage.name == "GuaranteedUpdate etcd3"
    assert bool(storage.parent_span_id) == incident.nests_storage
    assert storage.start_time_unix_nano <= txn.start_time_unix_nano
    assert txn.end_time_unix_nano <= storage.end_time_unix_nano


def is_blind(exporter):
    return exporter.total("exporter_blind", reason="traces_unconfirmed") == 1


def hold_up_a_request(plane, exporter, webhook=WEBHOOK):
    """Returns how many of these slow requests the exporter has seen."""
    plane.add_dead_webhook(webhook, "open")
    with plane.etcd_frozen(1):
        create = plane.in_background(plane.create_config_map, webhook, user_agent="held-up/v1")
    assert create.result().status == 201
    # This is logged at any verbosity: once it is counted, all before it has been read.
    plane.call_webhook(webhook)
    eventually(lambda: exporter.total("webhook_failures_total", webhook=webhook))
    return exporter.total("slow_requests_by_client_total", client="held-up")


def test_the_default_verbosity_is_blind_until_it_is_raised_with_no_restart(tmp_path):
    with ControlPlane(tmp_path, flags=[]) as plane, Exporter("run", plane.log) as exporter:
        assert hold_up_a_request(plane, exporter, "before.example.com") == 0
        assert is_blind(exporter)
        assert "--vmodule=trace=2" in exporter.output

        where = [f"--kubeconfig={plane.kubeconfig}", f"--cache-dir={tmp_path / 'cache'}"]
        output_of("kubectl", *where, "replace", "--raw", "/debug/flags/v", "-f", "-", input="2")

        assert hold_up_a_request(plane, exporter, "after.example.com") == 1
        eventually(lambda: not is_blind(exporter))
        assert exporter.total("apiserver_starts_total") == 1


@pytest.mark.parametrize(
    ("flag", "is_in_the_log"),
    [("--vmodule=trace=2", False), ("--vmodule=trace=2,flags=1", True), ("-v=2", True)],
)
def test_a_flag_turns_traces_on(tmp_path, flag, is_in_the_log):
    with ControlPlane(tmp_path, flags=[flag]) as plane, Exporter("run", plane.log) as exporter:
        # A start on a busy machine can log a trace of its own.
        scrape = exporter.scrape()
        confirmed = is_in_the_log or total(scrape, "traces_total") > 0
        assert total(scrape, "exporter_blind") == (0 if confirmed else 1)

        assert hold_up_a_request(plane, exporter) == 1
        eventually(lambda: not is_blind(exporter))
