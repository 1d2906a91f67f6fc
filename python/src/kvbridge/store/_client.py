"""The store's client."""

from collections.abc import Callable, Iterable
from typing import Any

from .. import _arguments
from .._bridge import Bridge
from .._cache import Slots
from .._events import events
from .._operation import Operation, Outcome
from .._pool import Pool, View
from .._table import Closeable, api
from .._threads import run_on_thread
from ._keys import Keys
from ._results import Batch, NodeStatus, Prefix


class StoreClient(Closeable):
    """A bridge's way to a store. Share it between threads. The bridge need not listen.

    Every call returns at once, and ends by its `timeout`. Trouble with a node is an outcome. A node that does not
    answer is skipped, and asked in the background until it does.

    Args:
        nodes: Each is `HOST:PORT`, or `HOST:PORT=WEIGHT`.
        dns: In place of `nodes`: `NAME:PORT`, where the name resolves to every node.
        answer_timeout: How long a node may take to answer before it is skipped: 2 seconds by default.
        require_path: Gets and puts fail unless they can use one of these paths.
    """

    def __init__(
        self,
        bridge: Bridge,
        nodes: str | Iterable[str] | None = None,
        *,
        dns: str | None = None,
        answer_timeout: float | None = None,
        require_path: str | Iterable[str] | None = None,
    ) -> None:
        self.bridge = _arguments.expect(bridge, Bridge, "bridge")
        settings = _arguments.as_json(
            nodes=None if nodes is None else _arguments.texts(nodes, "nodes"),
            dns=dns,
            answerTimeoutNanos=_arguments.optional_nanos(answer_timeout, "answer_timeout"),
            requirePath=None if require_path is None else _arguments.texts(require_path, "require_path"),
        )
        super().__init__(api.store_open(bridge, settings))

    def peek(self, keys: Keys, timeout: float = 30) -> Prefix:
        """Asks how long a prefix the nodes have in memory or on disk. It holds nothing, and promises nothing."""
        return Prefix(api.store_peek(self, _keys(keys), _nanos(timeout)))

    def peek_each(self, keys: Keys, timeout: float = 30) -> Batch:
        """As `peek`, for entries that need not follow each other. Those that the store has are `done`."""
        return Batch(api.store_peek_each(self, _keys(keys), _nanos(timeout)), keys)

    def lookup(self, keys: Keys, timeout: float = 30, *, hold: float = 30) -> Prefix:
        """Finds the longest prefix, and holds it in the nodes' memory until the result is closed or `hold` runs out."""
        return Prefix(api.store_lookup(self, _keys(keys), _nanos(timeout), _arguments.nanos(hold, "hold")))

    def get(self, keys: Keys, destination: View | Slots | Any, timeout: float = 30) -> Batch:
        """Starts to read entries. It needs no look-up, and fails with `MISSED` if one is absent.

        Args:
            destination: A view with one block for each key, whose lease stays open until the batch has settled. Or
                slots, with the keys from their prompt's first token. Or a contiguous tensor or buffer of exactly the
                entries' size, which is adopted for this call alone.
        """
        return self._move(api.store_get, keys, destination, timeout)

    def put(self, keys: Keys, source: View | Slots | Any, timeout: float = 30) -> Batch:
        """Starts to store entries, from what `get` takes. Do not change the bytes until the batch has settled.

        Entries that the store has move no bytes. It fails with `BUSY` if a node has no room. With slots, every rank
        makes the same call for its own share.
        """
        return self._move(api.store_put, keys, bytearray(source) if isinstance(source, bytes) else source, timeout)

    def remove(self, keys: Keys, timeout: float = 30) -> Operation:
        """Deletes the entries from every node and tier."""
        return Operation(api.store_remove(self, _keys(keys), _nanos(timeout)))

    def will_not_return(self, keys: Keys, timeout: float = 30) -> Operation:
        """Has these entries evicted before any other."""
        return Operation(api.store_will_not_return(self, _keys(keys), _nanos(timeout)))

    def status(self, address: str, timeout: float = 30) -> NodeStatus:
        """Asks a node for its figures."""
        return NodeStatus(api.store_status(self, _arguments.text(address, "address"), _nanos(timeout)))

    def drain(self, address: str, timeout: float) -> NodeStatus:
        """Has a node take no more entries, and pass its own on to the other nodes."""
        return NodeStatus(api.store_drain(self, _arguments.text(address, "address"), _nanos(timeout)))

    def _move(self, call: Callable[..., int], keys: Keys, memory: Any, timeout: float) -> Batch:
        nanos = _nanos(timeout)
        if isinstance(memory, (View, Slots)):
            return Batch(call(self, _keys(keys), memory, nanos), keys)
        pool = self.bridge.adopt([memory], block_bytes=_keys(keys).entry_bytes)
        try:
            handle = call(self, keys, pool.claim(range(pool.block_count)).view, nanos)
        except Exception:
            pool.close()
            raise
        return _BatchWithPool(handle, keys, pool)


class _BatchWithPool(Batch):
    """Retires its pool before anybody hears that it has settled, and also if nobody asks."""

    def __init__(self, handle: int, keys: Keys, pool: Pool) -> None:
        super().__init__(handle, keys)
        self._pool = pool
        events().watch(self, self._retire_unasked)

    def _retire_unasked(self) -> None:
        if self._outcome is None:
            run_on_thread("kvbridge-retire", self.poll)

    def _settled(self) -> Outcome:
        self._pool.close()
        return super()._settled()


def _keys(keys: Keys) -> Keys:
    return _arguments.expect(keys, Keys, "keys")


def _nanos(timeout: float) -> int:
    return _arguments.nanos(timeout, "timeout")
