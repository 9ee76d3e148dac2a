"""Takes a storm's records whole, blocks and all, for as long as they are wrapped alike.

This only saves time. It takes nothing that line-by-line reading would read differently, and it
leaves whatever is unusual to that: partial lines, interleaving, fields that spill, CRLF.
"""

import re
from functools import lru_cache

from exporter.parse.apiserver import Apiserver
from exporter.parse.blocks import END, TAG
from exporter.parse.envelopes import Line
from exporter.parse.records import Record

_TIME_OF_DAY = re.compile(rb"\d\d:\d\d:\d\d(?:\.(\d++))?")
_MAX_ENVELOPE_BYTES = 500
# klog's header, as in records.py, but only with a padded pid: such a line is not collapsed.
_HEADER = rb"([IWEF])(\d{4} \d\d:\d\d:\d\d\.\d{6}) {2,7}+\d{1,10}+ ([^\s:]{1,200}+):\d++\] "


def records_like(raw: bytes, line: Line) -> re.Pattern[bytes] | None:
    """The pattern of a record with the envelopes of `raw`, which unwraps to `line`.

    None if an envelope does more than stand before the text.
    """
    envelope = raw.removesuffix(line.text)
    if line.partial or len(envelope) > _MAX_ENVELOPE_BYTES or not raw.endswith(line.text):
        return None
    if not envelope.isascii() or line.time not in envelope:
        return None
    pieces = envelope.partition(line.time) if line.time else (b"", b"", envelope)
    return _records(*(_TIME_OF_DAY.sub(_blank, piece) for piece in pieces))


def take_burst(data: bytes, at: int, records: re.Pattern[bytes], apiserver: Apiserver) -> int:
    """Returns where it stopped. No block or split line may be open."""
    while match := records.match(data, at):
        time, severity, stamp, file, block, tag, message = match.groups()
        if block:
            lines = block.decode("utf-8", "replace").split("\n")
            own = tag.decode()
            for number in range(1, len(lines)):
                lines[number] = lines[number].partition(own)[2]
            apiserver.take_block(lines, stamp, 0, time)
        else:
            apiserver.take_message(Record(file, message.rstrip(), severity != b"I", stamp), time)
        at = match.end()
    return at


def _blank(time: re.Match[bytes]) -> bytes:
    """containerd leaves out the zeros that end its nine digits; other writers' widths are fixed."""
    digits = len(time[1] or b"")
    return b"00:00:00" + (b"." + b"0" * (digits if digits <= 6 else 9) if digits else b"")


def _any_time(blank: bytes) -> bytes:
    pattern = re.escape(blank).replace(b"00:00:00", rb"\d\d:\d\d:\d\d")
    pattern = pattern.replace(rb"\d\.000000000", rb"\d\.\d{1,9}+")
    return re.sub(rb"(?<=\\d\\\.)0+", lambda zeros: rb"\d" * len(zeros[0]), pattern)


@lru_cache(maxsize=64)
def _records(before: bytes, time: bytes, after: bytes) -> re.Pattern[bytes]:
    first = b"%b(%b)%b" % (_any_time(before), _any_time(time), _any_time(after))
    later = rb"\n" + _any_time(before + time + after)
    steps = rb'(?:%b(?P=tag) *+(?:---|\[)".*+(?<=[)\]]))*' % later
    block = rb'(?P<tag>%b)".*+(?<=:)%b%b(?P=tag)%b' % (TAG, steps, later, END)
    return re.compile(rb"%b%b(?:(%b)|(?!%b)(.*+))\n" % (first, _HEADER, block, TAG))
