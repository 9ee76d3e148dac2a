"""An admission webhook that allows or denies, as slowly as its URL says."""

import json
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        _, verdict, delay_seconds = self.path.partition("?")[0].split("/")
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        time.sleep(float(delay_seconds))
        review["response"] = {"uid": review.pop("request")["uid"], "allowed": verdict == "allow"}
        if verdict == "deny":
            review["response"]["status"] = {"message": "the label 'team' is required"}
        body = json.dumps(review).encode()
        with suppress(OSError):  # The apiserver hangs up when its timeout passes.
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def webhook_server(certificate, key):
    """Yields a URL under which `/allow/SECONDS` and `/deny/SECONDS` answer after that long."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
