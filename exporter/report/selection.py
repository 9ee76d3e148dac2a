"""The part of a log that a report is about."""

from msgspec import Struct

from exporter.events import Event, Seen, Stall, Trace

SHORT_ID_CHARACTERS = 8


def trace_number(trace: Trace) -> str:
    """The n of Trace[n]."""
    return trace.header[len("Trace[") : trace.header.index("]")]


class Selection(Struct, frozen=True):
    since_ns: int = 0  # 0 is no bound
    until_ns: int = 0
    trace_id: str = ""  # an audit id, the start of one, or a trace's number

    def select(self, events: list[Event]) -> list[Event]:
        if not (self.since_ns or self.until_ns or self.trace_id):
            return events
        # Seen says what the log covers, which matters most when nothing else is selected.
        return [event for event in events if isinstance(event, Seen) or self._wants(event)]

    def _wants(self, event: Event) -> bool:
        if self.trace_id and not (isinstance(event, Trace) and self._is_named(event)):
            return False
        start_ns = event.start_ns if isinstance(event, Stall) else event.at_ns
        start_ns = event.root.start_ns if isinstance(event, Trace) else start_ns
        return self.since_ns <= event.at_ns and (not self.until_ns or start_ns <= self.until_ns)

    def _is_named(self, trace: Trace) -> bool:
        wanted, own = (it.replace("-", "").lower() for it in (self.trace_id, trace.audit_id))
        number = trace_number(trace)
        is_start = len(wanted) >= SHORT_ID_CHARACTERS and own.startswith(wanted)
        return is_start or self.trace_id in (trace.audit_id, number, f"Trace[{number}]")
