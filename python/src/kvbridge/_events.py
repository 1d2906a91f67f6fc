"""Collects Java's events and log records on daemon threads. Java never calls Python, so the GIL cannot stall it."""

import ctypes
import functools
import itertools
import logging
import threading
from collections.abc import Callable

from ._table import Handle, api, take_json
from ._threads import run_on_thread

_log = logging.getLogger("kvbridge")

_BATCH = 64
_SECOND_NANOS = 1_000_000_000

# SLF4J counts its levels from TRACE at 0 to ERROR at 40, and so agrees with `logging` but for TRACE.
_TRACE = 5


class _Queue(Handle):
    def __init__(self) -> None:
        super().__init__(api.queue_new())

    def take(self, nanos: int) -> list[tuple[int, int]]:
        """Pairs of a tag and a value."""
        events = (ctypes.c_int64 * (2 * _BATCH))()
        end = 2 * api.queue_take(self, events, _BATCH, nanos)
        return list(zip(events[0:end:2], events[1:end:2], strict=True))


class Events(_Queue):
    """Runs a callback for each event, one at a time, so a callback must not wait."""

    def __init__(self) -> None:
        super().__init__()
        self._tags = itertools.count(1)
        self._callbacks: dict[int, Callable[[int], None]] = {}
        run_on_thread("kvbridge-events", self._dispatch)

    def subscribe(self, callback: Callable[[int], None]) -> int:
        """Returns the tag for events whose values are handles. The callback releases them."""
        tag = next(self._tags)
        self._callbacks[tag] = callback
        return tag

    def unsubscribe(self, tag: int) -> None:
        self._callbacks.pop(tag, None)

    def watch(self, pending: Handle, callback: Callable[[], object]) -> None:
        """Calls back once, when waiting for it would end."""

        def once(_state: int) -> None:
            self.unsubscribe(tag)
            callback()

        tag = self.subscribe(once)
        api.queue_watch(self, pending, tag)

    def _dispatch(self) -> None:
        while True:
            try:
                for tag, value in self.take(3600 * _SECOND_NANOS):
                    self._deliver(tag, value)
            except MemoryError:
                _log.exception("Events could not be collected")

    def _deliver(self, tag: int, value: int) -> None:
        try:
            self._callbacks.get(tag, api.release)(value)
        except Exception:
            _log.exception("An event could not be delivered")


class Logs(_Queue):
    """Has its own thread, since a log handler may block."""

    def __init__(self) -> None:
        super().__init__()
        self.follow_level()
        run_on_thread("kvbridge-logs", self._forward_for_ever)

    def follow_level(self) -> None:
        level = _log.getEffectiveLevel()
        api.log_to(self, 0, 0 if level <= _TRACE else level)

    def forward(self, nanos: int) -> bool:
        events = self.take(nanos)
        for _, handle in events:
            record = take_json(handle)
            if record["dropped"]:
                _log.warning("%d log records were dropped, because the handlers fell behind", record["dropped"])
            logger = logging.getLogger(record["logger"].removeprefix("io."))
            logger.log(record["level"] or _TRACE, "%s", record["message"])
        return bool(events)

    def _forward_for_ever(self) -> None:
        while True:
            try:
                self.forward(_SECOND_NANOS)
                self.follow_level()
            except Exception:
                _log.exception("Java's log records could not be forwarded")


_lock = threading.Lock()


@functools.cache
def _start() -> tuple[Events, Logs]:
    return Events(), Logs()


def _started() -> tuple[Events, Logs]:
    api.release(0)  # Raises in a forked child, where the lock may be held for ever.
    with _lock:
        return _start()


def events() -> Events:
    return _started()[0]


def logs() -> Logs:
    return _started()[1]
