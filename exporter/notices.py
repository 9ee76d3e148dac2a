"""Warnings about trouble that lasts, kept from flooding the exporter's own log."""

import time
from logging import Logger

REPEAT_SECONDS = 600
_MAX_TOPICS = 100


class Notices:
    def __init__(self, log: Logger) -> None:
        self._log = log
        self._said_at: dict[str, float] = {}
        self._standing: set[str] = set()

    def warn(self, topic: str, message: str) -> None:
        """At most once in ten minutes for each topic, however often the trouble comes and goes."""
        now = time.monotonic()
        if now - self._said_at.get(topic, -REPEAT_SECONDS) < REPEAT_SECONDS:
            return
        self._said_at = {it: at for it, at in self._said_at.items() if now - at < REPEAT_SECONDS}
        if len(self._said_at) < _MAX_TOPICS:
            self._said_at[topic] = now
            self._standing = {topic} | (self._standing & self._said_at.keys())
            self._log.warning(message)

    def clear(self, topic: str, message: str) -> None:
        """Say that the trouble is over, if it was the last thing said of it."""
        if topic in self._standing:
            self._standing.remove(topic)
            self._log.info(message)
