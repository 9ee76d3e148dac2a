"""One thing that the log shows. Every field is plain sentences."""

from typing import Literal

from msgspec import Struct

from exporter.report.tallies import Tally

Severity = Literal["critical", "warning", "note"]


class Finding(Struct, frozen=True):
    severity: Severity
    headline: str
    evidence: str = ""
    check: str = ""  # the next thing to look at


def worst_trace(tally: Tally) -> str:
    return f" (trace {tally.worst_id})" if tally.worst_id else ""
