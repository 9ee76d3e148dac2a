"""One attempt to send over OTLP/HTTP, on a connection that the stock exporter has configured.

Its own export() will not do: it blocks while it retries, and its result does not tell an outage
from a refusal or a partial success.
"""

import requests
from google.protobuf.message import DecodeError
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from exporter.spans.receiver import Outcome, Send, read_tls_files, timeout_seconds

# Any other 4xx, such as 401 or 404, is the same for every batch, and may be put right.
_REFUSALS = (400, 413, 422)


def connect(url: str) -> Send:
    read_tls_files()  # to fail now, and by the variable's name
    session, timeout = requests.Session(), timeout_seconds()
    client = OTLPSpanExporter(url, session=session, timeout=timeout)._client

    def send(request: bytes) -> Outcome:
        try:
            response = session.post(
                url,
                client._compress(request),
                headers=client._headers,
                timeout=timeout,
                allow_redirects=False,
                verify=session.verify,  # or REQUESTS_CA_BUNDLE would override it
            )
        except (OSError, ValueError) as error:
            return Outcome("away", _root_cause(error))
        return _outcome(response)

    return send


def _outcome(response: requests.Response) -> Outcome:
    status = response.status_code
    if 200 <= status < 300:
        if response.content and response.headers.get("Content-Type", "").startswith("text/html"):
            return Outcome("away", "it answered with a web page, as a UI or a login proxy does")
        try:
            partial = ExportTraceServiceResponse.FromString(response.content).partial_success
        except DecodeError:
            return Outcome("accepted")
        return Outcome("accepted", partial.error_message, partial.rejected_spans)
    detail = f"HTTP {status} {response.reason}"
    if status in _REFUSALS:
        return Outcome("refused", detail)
    if status == 500:
        return Outcome("unsure", detail)
    retry_after = response.headers.get("Retry-After", "")
    return Outcome("away", detail, 0, int(retry_after[:6]) if retry_after.isdecimal() else 0)


def _root_cause(error: BaseException) -> str:
    """requests wraps what happened in three layers of its own."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "strerror", None) or str(error)
