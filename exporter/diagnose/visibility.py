"""Whether an apiserver is known to print traces. From 1.31 it does not by default."""

import re

from msgspec import Struct

from exporter.events import SECOND

_FIRST_SILENT_VERSION = (1, 31)
_FLAGS_TO_VERSION_NS = 60 * SECOND  # a start prints its flags, and then its version


class Visibility(Struct):
    version: str = ""
    confirmed: bool = False
    flag_seen_ns: int = 0

    def see_flag(self, at_ns: int) -> None:
        self.confirmed, self.flag_seen_ns = True, at_ns

    def see_start(self, version: str, at_ns: int) -> None:
        """What an earlier process showed says nothing of this one."""
        major, minor = map(int, re.findall(r"\d+", version)[:2])
        flagged = abs(at_ns - self.flag_seen_ns) <= _FLAGS_TO_VERSION_NS
        self.confirmed = flagged or (major, minor) < _FIRST_SILENT_VERSION
        self.version, self.flag_seen_ns = version, 0
