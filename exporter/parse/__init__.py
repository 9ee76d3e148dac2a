"""Bytes in, events out. No I/O, no clock: the same bytes give the same events in any chunks."""
