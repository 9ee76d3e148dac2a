"""A trace block: its lines while they are being collected, and its event once they are."""

import re

from msgspec import Struct, field

from exporter.durations import parse_duration
from exporter.events import MILLISECOND, SECOND, Block, Event, IncompleteTrace, Item, Unparsed
from exporter.parse.calendar import implied_offset_seconds
from exporter.parse.headers import Header, read_header
from exporter.parse.items import read_items, read_old_steps
from exporter.parse.limits import MAX_ITEMS

# Trace[7]:
match_tag = re.compile(rb"Trace\[\d{1,20}\]: ").match
# [812.4ms] [812.4ms] END
_END = r"\[([^\s\]]{1,30})\] \[[^\s\]]{1,30}\] END"
match_end = re.compile(_END.encode()).fullmatch
_match_end_text = re.compile(_END).fullmatch
_CLOCK_CHANGES_SECONDS = (-3600, -1800, 1800, 3600)


class OpenBlock(Struct, gc=False):
    channel: bytes
    tag: bytes
    sequence: int
    logged_ns: int
    offset_seconds: int | None  # None if only the header can tell
    text: bytearray  # empty if the block is being skipped
    old: bool = False  # the form up to 1.18, whose END is optional
    # Lines without the tag, which may be more of the last field: see spill.py.
    spill: bytearray = field(default_factory=bytearray)


def read_block(source: str, block: OpenBlock, events: list[Event]) -> None:
    """Append the events of a block to which no more will be added."""
    first, *lines = block.text.decode(errors="replace").split("\n" + block.tag.decode())
    end = _match_end_text(lines[-1]) if lines else None
    header = read_header(first)
    if end is None and (header is None or header.offset_seconds is None):
        events.append(IncompleteTrace(source, block.logged_ns))
        return
    total_ns = parse_duration(end[1]) if end else 0
    if header is None or total_ns is None:
        events.append(Unparsed(source, block.logged_ns, "malformed"))
        return
    if end:
        del lines[-1]
    if len(lines) > MAX_ITEMS:
        events.append(Unparsed(source, block.logged_ns, "too_many_items"))
        return
    start_ns = header.wall_start_ns - _offset_seconds(header, block) * SECOND
    if header.offset_seconds is None:
        # The END's total is the header's, before it was cut to milliseconds.
        total_ns = total_ns if 0 <= total_ns - header.total_ns < MILLISECOND else header.total_ns
        root = Item(header.name, header.fields, start_ns, start_ns + total_ns, total_ns, None)
        fault = read_items(root, lines, header.wall_start_ns)
    else:
        total_ns = header.total_ns
        root = Item(header.name, header.fields, start_ns, start_ns + total_ns, total_ns, None)
        fault = read_old_steps(root, lines)
    if fault:
        events.append(Unparsed(source, root.end_ns, fault))
    if fault != "too_deep":
        events.append(Block(source, root.end_ns, block.sequence, first, root))


def _offset_seconds(header: Header, block: OpenBlock) -> int:
    """The zone of the block's start. It ended when it was logged, which gives the zone away."""
    if header.offset_seconds is not None:
        return header.offset_seconds
    wall_end = (header.wall_start_ns + header.total_ns) // SECOND
    logged = block.logged_ns // SECOND
    if block.offset_seconds is None:
        return implied_offset_seconds(wall_end, logged) or 0
    if drift := wall_end - logged - block.offset_seconds:
        for change in _CLOCK_CHANGES_SECONDS:
            if abs(drift - change) <= 1:
                return block.offset_seconds + change
    return block.offset_seconds
