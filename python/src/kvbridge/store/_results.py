"""The operations that the store's calls return."""

import ctypes
from typing import Any

from .._errors import StateError
from .._operation import Operation
from .._table import api, take_json
from ._keys import Keys


class Prefix(Operation):
    """The longest prefix of some keys that the store has. Reading what it found raises StateError until it has settled.

    It succeeds if every node answered, however short the prefix is. After a failure it is what the others had, so
    `wait` suits it better than `result`. Leaving a `with` block closes it.
    """

    _found: Any = None

    @property
    def length(self) -> int:
        """How many of the first keys hit."""
        return int(self._facts()["length"])

    @property
    def tokens(self) -> int:
        """The tokens in those entries."""
        return int(self._facts()["tokens"])

    @property
    def tiers(self) -> tuple[str, ...]:
        """Where each of them was found: `memory`, `disk` or `s3`."""
        return tuple(self._facts()["tiers"])

    def close(self) -> None:
        """Lets the nodes evict the entries again, and returns at once. It cancels a look-up that still runs."""
        api.close(self)

    def _leave(self, failing: bool) -> None:
        self.close()

    def _facts(self) -> Any:
        if self._found is None:
            _require_settled(self)
            self._found = take_json(api.prefix_found(self))
        return self._found


class Batch(Operation):
    """A get, a put or a peek of several entries. Reading which are done raises StateError until it has settled.

    A get or a put succeeds if every entry did. The blocks of a get's other entries are undefined.
    """

    def __init__(self, handle: int, keys: Keys) -> None:
        super().__init__(handle)
        self._keys = keys

    @property
    def done(self) -> list[bool]:
        """For each key: whether it arrived whole; for a put, whether it was stored or was not needed."""
        _require_settled(self)
        flags = (ctypes.c_bool * len(self._keys))()
        api.batch_done(self, flags, len(flags))
        return flags[:]

    @property
    def leading(self) -> int:
        """How many of the first keys are done."""
        _require_settled(self)
        return api.batch_done(self, None, 0)


class NodeStatus(Operation):
    """A question to one node."""

    @property
    def figures(self) -> dict[str, int]:
        """Such as `entries` and `heldEntries`. It is empty after a failure."""
        _require_settled(self)
        return dict(take_json(api.status_figures(self)))


def _require_settled(operation: Operation) -> None:
    if operation.poll() is None:
        raise StateError(f"the {type(operation).__name__} has not settled: call its wait(), or await it, first")
