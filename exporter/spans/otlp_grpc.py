"""One attempt to send over OTLP/gRPC, on a channel that the stock exporter has configured."""

import os

# gRPC's core would write a line of its own for every failed handshake.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

import grpc
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from exporter.spans.receiver import Outcome, Send, read_tls_files, timeout_seconds, variable

_METHOD = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
_COMPRESSIONS = {"gzip": grpc.Compression.Gzip, "deflate": grpc.Compression.Deflate}
# By default a channel waits up to two minutes before it looks for a receiver again.
_OPTIONS = (("grpc.max_reconnect_backoff_ms", 3_000),)
# RESOURCE_EXHAUSTED is both "slow down" and "this message is too large".
_UNSURE = (grpc.StatusCode.UNKNOWN, grpc.StatusCode.INTERNAL, grpc.StatusCode.RESOURCE_EXHAUSTED)


def connect(url: str) -> Send:
    timeout = timeout_seconds()
    stock = OTLPSpanExporter(
        url,
        # Left to itself it ignores a client certificate without a CA, and crashes on "none".
        credentials=grpc.ssl_channel_credentials(*read_tls_files()),
        compression=_COMPRESSIONS.get(
            variable("COMPRESSION").strip().lower(), grpc.Compression.NoCompression
        ),
        timeout=timeout,
        channel_options=_OPTIONS,  # type: ignore[arg-type]
    )
    channel: grpc.Channel = stock._channel  # type: ignore[assignment]
    export: grpc.UnaryUnaryMultiCallable[bytes, ExportTraceServiceResponse] = channel.unary_unary(
        _METHOD, None, ExportTraceServiceResponse.FromString
    )

    def send(request: bytes) -> Outcome:
        try:
            partial = export(request, timeout, stock._headers).partial_success  # type: ignore[arg-type]
        except grpc.RpcError as error:
            detail = f"{error.code().name}: {error.details()}"
            if error.code() == grpc.StatusCode.INVALID_ARGUMENT:
                return Outcome("refused", detail)
            return Outcome("unsure" if error.code() in _UNSURE else "away", detail)
        return Outcome("accepted", partial.error_message, partial.rejected_spans)

    return send
