"""The apiserver's starts, its error lines and its first use of each resource."""

from typing import get_args

from exporter.events import ApiserverStart, ErrorKind, ErrorLine, EvaluatorAdded
from exporter.metrics.families import FREE_TEXT, Counter, Gauge


class ApiserverMetrics:
    def __init__(self) -> None:
        self.evaluators = Counter(
            "quota_evaluators_added_total",
            "First uses of a resource since the apiserver started. These are not errors.",
            group=FREE_TEXT,
            resource=FREE_TEXT,
        )
        self.error_lines = Counter(
            "error_lines_total",
            "Log records that tell of trouble. One failed request may write several.",
            kind=get_args(ErrorKind),
        )
        self.starts = Counter("apiserver_starts_total", "Start-up version lines in the log.")
        self.info = Gauge(
            "apiserver_info", "The version that the latest start printed.", version=FREE_TEXT
        )

    def see_evaluator(self, evaluator: EvaluatorAdded) -> None:
        self.evaluators.add((evaluator.group, evaluator.resource), evaluator.at_ns)

    def see_error_line(self, line: ErrorLine) -> None:
        self.error_lines.add((line.kind,), line.at_ns)

    def see_start(self, start: ApiserverStart) -> None:
        self.starts.add((), start.at_ns)
        self.info.restore([])
        self.info.raise_to((start.version,), start.at_ns, 1)
