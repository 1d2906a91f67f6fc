"""SGLang reads what a look-up reported in a later call, and never says when it will not."""

import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass

from kvbridge.store import Prefix


@dataclass
class _Promise:
    prefix: Prefix
    pool: str
    unread: set[str]
    ends_at: float


class Promises:
    """Keeps each look-up's hold until all its pages have been read. The nodes end the other holds by themselves.

    A read counts against the oldest promise of its page alone. So a page stays held while any reader is still to come.
    """

    def __init__(self, hold_seconds: float) -> None:
        self._hold_seconds = hold_seconds
        self._lock = threading.Lock()
        self._open: list[_Promise] = []

    def make(self, pool: str, keys: Iterable[str], prefix: Prefix) -> None:
        with self._lock:
            self._open.append(_Promise(prefix, pool, set(keys), time.monotonic() + self._hold_seconds))
            self._drop_ended()

    def read(self, pool: str, keys: Iterable[str]) -> None:
        left = set(keys)
        with self._lock:
            self._drop_ended()
            for promise in self._open:
                if promise.pool == pool and (kept := promise.unread & left):
                    promise.unread -= kept
                    left -= kept
            self._drop_ended()

    def drop_all(self) -> None:
        with self._lock:
            while self._open:
                self._open.pop().prefix.close()

    def _drop_ended(self) -> None:
        now, promises, self._open = time.monotonic(), self._open, []
        for promise in promises:
            if promise.unread and promise.ends_at > now:
                self._open.append(promise)
            else:
                promise.prefix.close()
