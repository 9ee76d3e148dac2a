"""OTLP receivers on loopback, whose answers a test can script."""

import gzip
import ssl
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import grpc
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

# What a script may answer with, as an HTTP status and a gRPC code.
_ANSWERS = {
    "web page": (200, grpc.StatusCode.UNKNOWN),
    "away": (503, grpc.StatusCode.UNAVAILABLE),
    "refused": (400, grpc.StatusCode.INVALID_ARGUMENT),
    "broken": (500, grpc.StatusCode.INTERNAL),
    "unauthenticated": (401, grpc.StatusCode.UNAUTHENTICATED),
}


def attributes(message):
    """Those of a span or a resource, as a dict."""

    def plain(value):
        content = getattr(value, value.WhichOneof("value"))
        return list(map(plain, content.values)) if value.HasField("array_value") else content

    return {pair.key: plain(pair.value) for pair in message.attributes}


class Receiver:
    """Use it in a `with` block. `tls` is the paths of a certificate, its key and a client CA.

    `answer` is called with each request, and returns None to accept it, a number of spans to
    reject in a partial success, or a key of _ANSWERS.
    """

    def __init__(self, protocol="http/protobuf", tls=None):
        self.protocol = protocol
        self.answer = lambda request: None
        self.requests = []  # those accepted
        self.headers = {}  # of the latest attempt
        self.attempts = 0
        port = self._serve_grpc(tls) if protocol == "grpc" else self._serve_http(tls)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{port}"
        self.flags = ("--otlp.endpoint", self.url, "--otlp.protocol", protocol)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop()

    def spans(self):
        return [
            span
            for request in list(self.requests)
            for resource in request.resource_spans
            for scope in resource.scope_spans
            for span in scope.spans
        ]

    def roots(self):
        """The distinct roots of trace blocks, by trace id and span id."""
        return {
            (span.trace_id.hex(), span.span_id.hex()): span
            for span in self.spans()
            if not span.parent_span_id and span.name != "etcd stall"
        }

    def _take(self, body, headers):
        """The failure to answer with, if any, and the response."""
        self.attempts += 1
        self.headers = {name.lower(): value for name, value in headers}
        request, response = ExportTraceServiceRequest.FromString(body), ExportTraceServiceResponse()
        if (answer := self.answer(request)) in _ANSWERS:
            return _ANSWERS[answer], b"<html>Sign in</html>"
        if answer:
            response.partial_success.rejected_spans = answer
            response.partial_success.error_message = "too old"
        self.requests.append(request)
        return None, response.SerializeToString()

    def _serve_http(self, tls):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                size = int(self.headers["Content-Length"])
                if len(body := self.rfile.read(size)) < size:
                    return
                if self.headers["Content-Encoding"] == "gzip":
                    body = gzip.decompress(body)
                failure, response = (404, None), b""
                if self.path == "/v1/traces":
                    failure, response = receiver._take(body, self.headers.items())
                self.send_response(failure[0] if failure else 200)
                self.send_header(
                    "Content-Type", "text/html" if failure else "application/x-protobuf"
                )
                self.send_header("Content-Length", str(len(response)))
                self.end_headers()
                self.wfile.write(response)

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tls[0], tls[1])
            context.load_verify_locations(tls[2])
            context.verify_mode = ssl.CERT_REQUIRED
            server.socket = context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        self._stop = lambda: (server.shutdown(), server.server_close())
        return server.server_port

    def _serve_grpc(self, tls):
        def export(body, context):
            failure, response = self._take(body, context.invocation_metadata())
            if failure:
                context.abort(failure[1], "scripted")
            return response

        service = grpc.method_handlers_generic_handler(
            "opentelemetry.proto.collector.trace.v1.TraceService",
            {"Export": grpc.unary_unary_rpc_method_handler(export)},
        )
        server = grpc.server(ThreadPoolExecutor(2), [service])
        if tls:
            certificate, key, client_ca = (path.read_bytes() for path in tls)
            credentials = grpc.ssl_server_credentials([(key, certificate)], client_ca, True)
            port = server.add_secure_port("127.0.0.1:0", credentials)
        else:
            port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        self._stop = lambda: server.stop(0).wait()
        return port
