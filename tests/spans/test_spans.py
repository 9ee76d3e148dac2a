"""What a receiver gets."""

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import Link, SpanContext, SpanKind, StatusCode
from opentelemetry.trace import Status as SdkStatus

from exporter import __version__
from exporter.events import SECOND, Stall, Trace
from exporter.spans import tree, wire
from exporter.spans.batches import MAX_BATCH_BYTES, Batcher, Shift
from tests.support import klog
from tests.support.command import DATA, DEMO_LOG
from tests.support.reading import WITH_IDS, read
from tests.support.receiver import attributes
from tests.support.wrapping import saved


def sent(data, node="", cluster="", shift=None):
    batches = Batcher(node, cluster, shift).batches(read(data, **WITH_IDS))
    return ExportTraceServiceRequest.FromString(b"".join(batch.request for batch in batches))


def spans(data, **options):
    resources = sent(data, **options).resource_spans
    return [span for resource in resources for span in resource.scope_spans[0].spans]


def test_a_request_is_a_server_span_under_its_audit_id_with_its_txn_below():
    root, storage, txn, _ = spans(saved(klog.slow_write(ms=5_000, error="context canceled")))

    assert root.name == "PUT /apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/{name}"
    assert (root.kind, root.parent_span_id) == (Span.SPAN_KIND_SERVER, b"")
    assert root.trace_id.hex() == klog.audit_id(7).replace("-", "")
    assert (root.start_time_unix_nano, root.end_time_unix_nano) == (klog.ns(), klog.ns(5))
    assert attributes(root) == {
        "apiserver_log.trace.name": "Update",
        "apiserver_log.cause": "etcd_txn",
        "apiserver_log.verb": "PUT",
        "apiserver_log.group": "coordination.k8s.io",
        "apiserver_log.resource": "leases",
        "apiserver_log.lease": "kube-system/kube-scheduler",
        "apiserver_log.lease.at_risk": True,
        "audit-id": klog.audit_id(7),
        "client.address": "10.0.0.9",
        "http.request.method": "PUT",
        "http.route": root.name.removeprefix("PUT "),
        "k8s.namespace.name": "kube-system",
        "network.protocol.version": "2",
        "url.path": klog.SCHEDULER_LEASE,
        "user_agent.original": "kubectl/v1.28.13 (linux/amd64)",
    }
    assert (storage.parent_span_id, txn.parent_span_id) == (root.span_id, storage.span_id)
    assert (txn.name, txn.kind) == ("Txn call failed", Span.SPAN_KIND_CLIENT)
    assert attributes(txn)["db.system.name"] == "etcd"
    assert txn.status == Status(code=Status.STATUS_CODE_ERROR, message="context canceled")


def test_a_stall_links_to_the_requests_that_it_held_up():
    found = spans(saved(klog.slow_write(), klog.slow_read()))
    *requests, stall = [span for span in found if not span.parent_span_id]

    assert (stall.name, attributes(stall)["apiserver_log.stall.requests"]) == ("etcd stall", 2)
    assert [(it.trace_id, it.span_id) for it in stall.links] == [
        (it.trace_id, it.span_id) for it in requests
    ]


@pytest.mark.parametrize(
    ("audit", "traces"),
    [(klog.audit_id(1), 1), ("", 2), ("mine", 2), ("00000000-0000-0000-0000-000000000000", 2)],
)
def test_blocks_share_a_trace_only_through_a_real_uuid(audit, traces):
    found = spans(saved(*(klog.slow_read(ms=200, number=n, audit=audit) for n in (1, 2))))
    assert len({span.trace_id for span in found} - {bytes(16)}) == traces
    assert len({span.span_id for span in found}) == len(found) == 4


def test_the_resource_is_the_apiserver(monkeypatch):
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", "team=sre,k8s.node.name=loses")
    data = saved(klog.started(), klog.slow_write())
    assert attributes(sent(data, "cp-1", "prod").resource_spans[0].resource) == {
        "service.name": "kube-apiserver",
        "service.version": "v1.28.13",
        "k8s.node.name": "cp-1",
        "k8s.cluster.name": "prod",
        "team": "sre",
    }
    monkeypatch.setenv("OTEL_SERVICE_NAME", "api")
    assert attributes(sent(data).resource_spans[0].resource)["service.name"] == "api"


def test_a_shift_keeps_the_tree_and_its_links_under_new_ids():
    data = saved(klog.slow_write())
    before, after = spans(data), spans(data, shift=Shift(60 * SECOND, bytes(range(1, 17))))

    for old, new in zip(before, after, strict=True):
        assert new.start_time_unix_nano - old.start_time_unix_nano == 60 * SECOND
        assert (new.trace_id != old.trace_id, new.span_id != old.span_id) == (True, True)
    assert after[1].parent_span_id == after[0].span_id == after[-1].links[0].span_id


def test_even_one_huge_trace_goes_in_bounded_batches():
    steps = [klog.Item("a", 0, 1, "b:" + "c" * 50)] * 9_000
    events = read(saved(klog.block("Get", 0, 600, *steps)), **WITH_IDS)
    batches = list(Batcher("", "").batches(events))

    assert sum(batch.spans for batch in batches) == 9_001
    assert max(len(batch.request) for batch in batches) < MAX_BATCH_BYTES + 100 < 9_000 * 100


def as_the_sdk_has_it(span, resource):
    def context(trace_id, span_id):
        return SpanContext(int.from_bytes(trace_id), span_id, is_remote=False)

    return ReadableSpan(
        span.name,
        context(span.trace_id, span.span_id),
        context(span.trace_id, span.parent_id) if span.parent_id else None,
        resource,
        dict((*span.common, *span.unique)),
        links=[Link(context(*link)) for link in span.links],
        kind=SpanKind[span.kind.name],
        status=SdkStatus(StatusCode.ERROR, span.error) if span.error else SdkStatus(),
        start_time=span.start_ns,
        end_time=span.end_ns,
        instrumentation_scope=InstrumentationScope(wire.SCOPE_NAME, __version__),
    )


@pytest.mark.parametrize("log", [DEMO_LOG, DATA / "v1.24-text.log"], ids=lambda it: it.name)
def test_our_encoder_gives_the_message_that_the_sdks_does(log):
    data = log.read_bytes() + saved(klog.slow_read(agent="µ" * 1_500))
    own = [span for trace in read(data, Trace, **WITH_IDS) for span in tree.trace_spans(trace)]
    own += map(tree.stall_span, read(data, Stall, **WITH_IDS))
    resource = Resource({"service.name": "kube-apiserver"})

    expected = encode_spans([as_the_sdk_has_it(span, resource) for span in own])
    for span in expected.resource_spans[0].scope_spans[0].spans:
        if not span.status.code:
            span.ClearField("status")  # the SDK writes an empty one
    encoded_resource = wire.encode_resource(resource.attributes.items())
    request = wire.encode_request(encoded_resource, map(wire.encode_span, own))

    assert len(own) > 50
    assert ExportTraceServiceRequest.FromString(request) == expected
