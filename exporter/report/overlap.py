"""Whether a stall was one apiserver's or everyone's."""

from msgspec import Struct

from exporter.events import SECOND, Stall
from exporter.report.summary import Summary

_SKEW_NS = SECOND // 4  # between the nodes' clocks


class Reach(Struct):
    stall: Stall
    stalled: int  # apiservers that stalled at that time
    watching: int  # apiservers whose logs cover that time

    @property
    def is_everywhere(self) -> bool:
        return 1 < self.watching == self.stalled

    @property
    def is_alone(self) -> bool:
        return self.stalled == 1 < self.watching


def reaches(summary: Summary) -> list[Reach]:
    """For the stalls that were kept, longest first."""
    stalls, found = summary.longest_stalls.ranked(), []
    for stall in stalls:
        start_ns, end_ns = stall.start_ns - _SKEW_NS, stall.at_ns + _SKEW_NS
        stalled = {
            summary.lane_of(it.source)
            for it in stalls
            if it.start_ns <= end_ns and start_ns <= it.at_ns
        }
        watching = {
            source
            for source, it in summary.apiservers.items()
            if it.first_ns <= end_ns and start_ns <= it.last_ns
        }
        found.append(Reach(stall, len(stalled), len(stalled | watching)))
    return found
