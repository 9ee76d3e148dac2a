"""Where spans go, and what can come of sending them."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from msgspec import Struct

from exporter.errors import UsageError

Protocol = Literal["http/protobuf", "grpc"]

_DEFAULT_TIMEOUT_SECONDS = 10.0
_TLS_VARIABLES = ("CERTIFICATE", "CLIENT_KEY", "CLIENT_CERTIFICATE")


class Outcome(Struct, frozen=True):
    # away: the receiver's fault, so try again. refused: the batch's fault, for good.
    # unsure: either, as with HTTP's 500.
    verdict: Literal["accepted", "away", "refused", "unsure"]
    detail: str = ""
    rejected_spans: int = 0  # of an accepted batch
    retry_after_seconds: float = 0


Send = Callable[[bytes], Outcome]


class Receiver(Struct, frozen=True):
    url: str
    protocol: Protocol

    def __str__(self) -> str:
        """Without the password or token that a URL may hold."""
        return re.sub(r"(?<=//)[^/]*@|\?.*", "", self.url)


def variable(name: str) -> str:
    """A standard OTLP variable. Its form for traces wins."""
    prefix = "OTEL_EXPORTER_OTLP_"
    return os.environ.get(f"{prefix}TRACES_{name}") or os.environ.get(prefix + name, "")


def find_receiver(endpoint: str | None, protocol: str | None) -> Receiver | None:
    """The receiver that the flags, or else the standard variables, name."""
    url = endpoint or variable("ENDPOINT")
    if not url:
        return None
    protocol = protocol or variable("PROTOCOL") or "http/protobuf"
    if protocol not in ("http/protobuf", "grpc"):
        raise UsageError(f"OTEL_EXPORTER_OTLP_PROTOCOL is {protocol!r}: use http/protobuf or grpc")
    origin = "--otlp.endpoint" if endpoint else "OTEL_EXPORTER_OTLP_ENDPOINT"
    if not _is_usable(url, bare_allowed=protocol == "grpc"):
        example = "http://collector:4317" if protocol == "grpc" else "http://collector:4318"
        raise UsageError(f"{origin} is not an http or https URL: write it like {example}")
    if protocol == "grpc":
        return Receiver(url, "grpc")
    parts = urlsplit(url)
    if endpoint or os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"):
        is_base = not parts.path.strip("/")
    else:
        is_base = True  # the general variable is a base URL, whatever its path
    if is_base:
        url = parts._replace(path=parts.path.rstrip("/") + "/v1/traces").geturl()
    return Receiver(url, "http/protobuf")


def timeout_seconds() -> float:
    """The specification says milliseconds and the Python SDK reads seconds, so both are met."""
    text = variable("TIMEOUT")
    try:
        number = float(text or _DEFAULT_TIMEOUT_SECONDS)
    except ValueError:
        number = 0
    if not 0 < number < 1e9:
        raise UsageError(f"OTEL_EXPORTER_OTLP_TIMEOUT is {text!r}: give milliseconds, like 10000")
    return number if number < 100 else number / 1000


def read_tls_files() -> list[bytes | None]:
    """The trusted certificates, the client's key and the client's certificate."""
    contents: list[bytes | None] = []
    for name in _TLS_VARIABLES:
        try:
            contents.append(Path(path).read_bytes() if (path := variable(name)) else None)
        except OSError as error:
            raise UsageError(
                f"cannot read {path}: {error.strerror}; correct OTEL_EXPORTER_OTLP_{name}"
            ) from error
    return contents


def _is_usable(url: str, bare_allowed: bool) -> bool:
    try:
        parts = urlsplit(f"http://{url}" if bare_allowed and "://" not in url else url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
