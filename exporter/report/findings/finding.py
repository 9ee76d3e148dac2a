"""One thing that the log shows. Every field is plain sentences."""

from typing import Literal

from msgspec import Struct

Severity = Literal["critical", "warning", "note"]


class Finding(Struct, frozen=True):
    severity: Severity
    headline: str
    evidence: str = ""
    check: str = ""  # the next thing to look at
    trace: str = ""  # the id of the worst trace behind it
