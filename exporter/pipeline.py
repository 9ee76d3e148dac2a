"""The one place where the stages meet: chunks in, diagnosed events out to each output."""

from collections.abc import Callable, Sequence
from itertools import count

from msgspec import Struct, field

from exporter.diagnose.diagnoser import Diagnoser, DiagnoserState
from exporter.events import Event, Seen, Stall
from exporter.follow.chunks import Chunk
from exporter.parse.parser import Parser, ParserState
from exporter.settings import Settings

Output = Callable[[list[Event]], None]


class Stages(Struct):
    """All that the stages have open. With it, another pipeline goes on from the same bytes."""

    parsers: dict[str, ParserState] = field(default_factory=dict)  # by log
    apiservers: DiagnoserState = field(default_factory=dict)


class Pipeline:
    """`live` gives out each event at once, even if the log has yet to show its year."""

    def __init__(
        self,
        settings: Settings,
        outputs: Sequence[Output],
        stages: Stages | None = None,
        live: bool = False,
    ) -> None:
        self.stages = stages or Stages()
        self._settings, self._outputs, self._live = settings, outputs, live
        self._sequence = count()
        self._parsers = {log: self._parser(state) for log, state in self.stages.parsers.items()}
        with_ids = settings.receiver is not None
        self._diagnoser = Diagnoser(
            self.stages.apiservers, settings.deadlines, with_ids, settings.node
        )

    def feed(self, chunk: Chunk) -> None:
        parser = self._parsers.get(chunk.log)
        if chunk.data:
            if parser is None:
                state = self.stages.parsers[chunk.log] = ParserState(chunk.source, chunk.written_ns)
                parser = self._parsers[chunk.log] = self._parser(state)
            self._diagnose(parser.feed(chunk.data))
        elif parser:
            del self._parsers[chunk.log], self.stages.parsers[chunk.log]
            self._diagnose(parser.finish())

    def forget(self, log: str) -> None:
        """Drop whatever the log has open."""
        self._parsers.pop(log, None)
        self.stages.parsers.pop(log, None)

    def idle(self, log: str, quiet_ns: int) -> None:
        """Nothing has been written to the log for so long."""
        if parser := self._parsers.get(log):
            self._diagnose(parser.idle(quiet_ns))

    def advance(self, clocks_ns: dict[str, int]) -> None:
        """Move each apiserver's clock on, with no log to tell the time."""
        self._diagnose([Seen(source, at_ns) for source, at_ns in clocks_ns.items()])

    def finish(self) -> None:
        """Every log has ended."""
        self._emit(self._diagnoser.finish())

    def open_stalls(self) -> list[Stall]:
        return self._diagnoser.open_stalls()

    def unconfirmed(self) -> dict[str, str]:
        """The apiservers that are not known to print traces, with their versions if known."""
        return {
            source: apiserver.visibility.version
            for source, apiserver in self.stages.apiservers.items()
            if not (apiserver.visibility.confirmed or self._settings.assume_traces)
        }

    def _parser(self, state: ParserState) -> Parser:
        return Parser(state, self._settings.zone, not self._live, self._sequence)

    def _diagnose(self, parsed: list[Event]) -> None:
        self._emit(self._diagnoser.diagnose(parsed))

    def _emit(self, events: list[Event]) -> None:
        for output in self._outputs if events else ():
            output(events)
