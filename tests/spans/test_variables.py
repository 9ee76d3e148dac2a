"""The standard OTLP variables, through the real command."""

import pytest
import trustme

from exporter.spans.receiver import find_receiver, timeout_seconds
from tests.support.command import DEMO_LOG, execute
from tests.support.receiver import Receiver

OTLP = "OTEL_EXPORTER_OTLP_"
protocols = pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """A certificate and its key, each for the server and for the client."""
    directory, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    authority.cert_pem.write_to_path(directory / "ca.crt")
    for name in ("server", "client"):
        issued = authority.issue_cert("127.0.0.1")
        issued.cert_chain_pems[0].write_to_path(directory / f"{name}.crt")
        issued.private_key_pem.write_to_path(directory / f"{name}.key")
    return directory


@protocols
def test_tls_a_client_certificate_and_headers(protocol, keys):
    tls = keys / "server.crt", keys / "server.key", keys / "ca.crt"
    with Receiver(protocol, tls) as receiver:
        variables = {
            f"{OTLP}ENDPOINT": receiver.url,
            f"{OTLP}PROTOCOL": protocol,
            f"{OTLP}CERTIFICATE": keys / "ca.crt",
            f"{OTLP}HEADERS": "x-scope-orgid=team%20a",
        }
        anonymous = execute("replay", "--wait", "1s", DEMO_LOG, variables=variables)
        assert (anonymous.returncode, anonymous.stderr.count("\n"), receiver.attempts) == (1, 1, 0)

        variables[f"{OTLP}TRACES_CLIENT_CERTIFICATE"] = keys / "client.crt"
        variables[f"{OTLP}CLIENT_KEY"] = keys / "client.key"
        assert execute("replay", DEMO_LOG, variables=variables).returncode == 0

    assert (len(receiver.roots()), receiver.headers["x-scope-orgid"]) == (34, "team a")


@protocols
@pytest.mark.parametrize("compression", ["gzip", "none"])
def test_compression(protocol, compression):
    with Receiver(protocol) as receiver:
        execute("replay", *receiver.flags, DEMO_LOG, variables={f"{OTLP}COMPRESSION": compression})
    assert len(receiver.roots()) == 34
    if protocol != "grpc":  # whose server hides it
        assert receiver.headers.get("content-encoding", "none") == compression


@pytest.mark.parametrize(
    ("flag", "variable", "url"),
    [
        ("http://a:4318", None, "http://a:4318/v1/traces"),
        ("http://a:4318/", None, "http://a:4318/v1/traces"),
        ("http://a/own", "ENDPOINT", "http://a/own"),
        (None, "ENDPOINT", "http://b/otlp/v1/traces"),
        (None, "TRACES_ENDPOINT", "http://b/otlp"),
    ],
)
def test_the_endpoint(flag, variable, url, monkeypatch):
    if variable:
        monkeypatch.setenv(OTLP + variable, "http://b/otlp")
    assert find_receiver(flag, None).url == url


def test_a_password_in_the_endpoint_is_never_shown():
    assert str(find_receiver("https://me:secret@a/in?token=secret", None)) == "https://a/in"


@pytest.mark.parametrize(("text", "seconds"), [("", 10), ("2500", 2.5), ("5", 5)])
def test_the_timeout_is_in_milliseconds_unless_too_small_for_that(text, seconds, monkeypatch):
    monkeypatch.setenv(f"{OTLP}TIMEOUT", text)
    assert timeout_seconds() == seconds
