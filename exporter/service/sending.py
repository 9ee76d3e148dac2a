"""The span output of `run`. It holds reading up only to catch up with a receiver that answers."""

import logging
import time

from exporter.events import Event
from exporter.settings import Settings
from exporter.spans.batches import Batcher
from exporter.spans.connect import connect
from exporter.spans.delivery import MAX_QUEUE_BYTES, Delivery
from exporter.spans.receiver import Receiver

_CATCH_UP_PATIENCE_SECONDS = 10  # in all
_STALLED_SECONDS = 1
_FLUSH_SECONDS = 5

log = logging.getLogger(__name__)


class Sending:
    def __init__(self, receiver: Receiver, settings: Settings) -> None:
        self.delivery = Delivery(connect(receiver), str(receiver))
        self._batcher = Batcher(settings.node, settings.cluster)
        self._patience_seconds: float = _CATCH_UP_PATIENCE_SECONDS

    def observe(self, events: list[Event]) -> None:
        for batch in self._batcher.batches(events):
            if self._patience_seconds > 0 and not self.delivery.failing:
                began = time.monotonic()
                room_bytes = MAX_QUEUE_BYTES - len(batch.request)
                moving = self.delivery.wait_until_under(room_bytes, _STALLED_SECONDS)
                spent_seconds = time.monotonic() - began
                self._patience_seconds = self._patience_seconds - spent_seconds if moving else 0
            self.delivery.put(batch)

    def caught_up(self) -> None:
        self._patience_seconds = 0

    def flush(self, remembered: bool) -> None:
        self.delivery.hurry()
        self.delivery.wait_until_under(1, _FLUSH_SECONDS)
        self.delivery.stop()
        if spans := self.delivery.waiting_spans:
            fate = "the next start resends them" if remembered else "they are lost"
            log.warning("%d spans were not acknowledged: %s", spans, fate)
