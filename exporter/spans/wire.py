"""Spans in OTLP's protobuf encoding, written directly.

The SDK's encoder costs several times all the rest of the pipeline. A test holds these bytes equal
to what it gives. Field numbers are those of opentelemetry/proto/trace/v1/trace.proto.
"""

from collections.abc import Iterable
from functools import lru_cache
from struct import Struct

from exporter import __version__
from exporter.spans.tree import MAX_TEXT_CHARACTERS, Attribute, Span

SCOPE_NAME = "apiserver-log-exporter"

_STATUS_ERROR = b"\x18\x02"
_LOCAL_PARENT = b"\x85\x01\x00\x01\x00\x00"  # flags: it is known that the parent is not remote
_LOCAL_LINK = b"\x35\x00\x01\x00\x00"

_pack_ids = Struct(">2s16s2sQ").pack
_pack_parent = Struct(">2sQ").pack
_pack_kind_and_times = Struct("<BBBQBQ").pack


def encode_span(span: Span) -> bytes:
    """One entry of ScopeSpans.spans."""
    parts = [
        _pack_ids(b"\x0a\x10", span.trace_id, b"\x12\x08", span.span_id),
        _pack_parent(b"\x22\x08", span.parent_id) if span.parent_id else b"",
        _name(span.name[:MAX_TEXT_CHARACTERS]),
        _pack_kind_and_times(0x30, span.kind, 0x39, span.start_ns, 0x41, span.end_ns),
        *map(_common_attribute, span.common),
        *map(_attribute, span.unique),
    ]
    for trace_id, span_id in span.links:
        ids = _pack_ids(b"\x0a\x10", trace_id, b"\x12\x08", span_id)
        parts.append(_field(b"\x6a", ids + _LOCAL_LINK))
    if span.error:
        parts.append(_field(b"\x7a", _text(b"\x12", span.error) + _STATUS_ERROR))
    parts.append(_LOCAL_PARENT)
    return _field(b"\x12", b"".join(parts))


def encode_resource(attributes: Iterable[Attribute]) -> bytes:
    return _field(b"\x0a", b"".join(_attribute(pair, b"\x0a") for pair in attributes))


def encode_request(resource: bytes, spans: Iterable[bytes]) -> bytes:
    """An ExportTraceServiceRequest. Several, joined end to end, are one too."""
    scope = _field(b"\x0a", _text(b"\x0a", SCOPE_NAME) + _text(b"\x12", __version__))
    return _field(b"\x0a", resource + _field(b"\x12", b"".join((scope, *spans))))


def _varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes((*encoded, number))


_SHORT_LENGTHS = [_varint(length) for length in range(4096)]


def _field(tag: bytes, content: bytes) -> bytes:
    length = len(content)
    return tag + (_SHORT_LENGTHS[length] if length < 4096 else _varint(length)) + content


def _text(tag: bytes, text: str) -> bytes:
    return _field(tag, text[:MAX_TEXT_CHARACTERS].encode(errors="replace"))


def _value(value: str | int | bool | tuple[str, ...]) -> bytes:
    if isinstance(value, str):
        return _text(b"\x0a", value)
    if isinstance(value, int):
        return (b"\x10" if isinstance(value, bool) else b"\x18") + _varint(value % 2**64)
    return _field(b"\x2a", b"".join(_field(b"\x0a", _value(text)) for text in value))


def _attribute(attribute: Attribute, tag: bytes = b"\x4a") -> bytes:
    key, value = attribute
    return _field(tag, _key(key) + _field(b"\x12", _value(value)))


@lru_cache(maxsize=256)
def _key(key: str) -> bytes:
    return _text(b"\x0a", key)


@lru_cache(maxsize=256)
def _name(name: str) -> bytes:
    return _text(b"\x2a", name)


_common_attribute = lru_cache(maxsize=1024)(_attribute)
