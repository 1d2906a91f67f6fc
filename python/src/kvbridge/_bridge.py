"""The bridge: one process's end of every transfer."""

import atexit
import ctypes
import logging
import os
from array import array
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import _arguments, _memory
from ._errors import QuarantinedError
from ._events import events, logs
from ._gpu import Gpu
from ._operation import SUCCEEDED, Operation, wait_for
from ._pool import Pool, View
from ._reports import Series, path_settings, series_of
from ._table import Closeable, Handle, api, take_json, take_text
from ._threads import run_on_thread
from ._transfer import Grant, Ticket, Transfer, ticket_of

_log = logging.getLogger("kvbridge")

# Bridges that may still touch their memory. The extra reference keeps Python from freeing that memory as it exits.
_unproven: set["Bridge"] = set()
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_unproven))


class Bridge(Closeable):
    """Owns the threads and connections, and knows every pool. Start one, share it between threads, and close it last.

    Times are in seconds. An operation's `timeout` is its deadline: 30 by default.

    Args:
        listen: `HOST:PORT`, where port 0 picks one; or several, with commas. A bridge must listen to grant.
        advertise: The address to put in tickets, where peers cannot dial the bound one.
        secret: What both ends of every connection must prove. Listening beyond loopback needs it.
        without_secret: Allows listening beyond loopback with no secret.
        tls_cert: A PEM file with this side's certificate. With `tls_key` and `tls_ca` it turns TLS 1.3 on.
        tls_key: A PEM file with that certificate's key.
        tls_ca: A PEM file with the CAs that sign the peers' certificates.
        tls_name: The name that a peer's certificate must have, in place of the host that is dialled.
        paths: Uses only these transports (`local`) or paths (`local/ring`).
        grace: How long after its verdict a source waits for a reader that may still be reading.
        drain_timeout: How long an operation may lack proof that it has stopped before it is quarantined.
        options: Tuning options, by the names in `docs/settings.md`.
        on_quarantine: Called with a description, on a thread of its own, so that the engine can end the process.
    """

    def __init__(
        self,
        listen: str | None = None,
        *,
        advertise: str | None = None,
        secret: str | None = None,
        without_secret: bool = False,
        tls_cert: str | os.PathLike[str] | None = None,
        tls_key: str | os.PathLike[str] | None = None,
        tls_ca: str | os.PathLike[str] | None = None,
        tls_name: str | None = None,
        paths: str | Iterable[str] | None = None,
        grace: float | None = None,
        drain_timeout: float | None = None,
        options: Mapping[str, str | int] | None = None,
        on_quarantine: Callable[[str], object] | None = None,
    ) -> None:
        tls = {"tls.cert": tls_cert, "tls.key": tls_key, "tls.ca": tls_ca, "tls.name": tls_name}
        options = dict(options or {}) | {name: os.fspath(value) for name, value in tls.items() if value is not None}
        settings = _arguments.as_json(
            listen=listen,
            advertise=advertise,
            secret=secret,
            withoutSecret=without_secret,
            graceNanos=_arguments.optional_nanos(grace, "grace"),
            drainTimeoutNanos=_arguments.optional_nanos(drain_timeout, "drain_timeout"),
            **path_settings(paths, options),
        )
        if on_quarantine is not None and not callable(on_quarantine):
            raise TypeError(f"on_quarantine must be callable, not {type(on_quarantine).__name__}")
        logs().follow_level()
        self._loans = _memory.Loans()
        self._tag = 0
        if on_quarantine is not None:
            self._tag = events().subscribe(lambda text: run_on_thread("kvbridge-hook", on_quarantine, take_text(text)))
        try:
            super().__init__(api.bridge_start(settings, events() if self._tag else None, self._tag))
        except Exception:
            events().unsubscribe(self._tag)
            raise
        self._process = os.getpid()
        _unproven.add(self)
        self.address: str | None = self._describe().get("address")
        """The address that this bridge's tickets carry; None if it does not listen."""

    def allocate(self, planes: int, block_bytes: int, blocks: int, *, gpu: Gpu | None = None) -> Pool:
        """Makes a pool in zeroed host memory, or on a GPU and not zeroed."""
        sizes = {"planes": planes, "block_bytes": block_bytes, "blocks": blocks}
        planes, block_bytes, blocks = (_arguments.whole(size, name) for name, size in sizes.items())
        if gpu is not None:
            _arguments.expect(gpu, Gpu, "gpu")
            return Pool(api.pool_allocate(self, gpu, planes, block_bytes, blocks), self._loans, ())
        if min(planes, block_bytes, blocks) < 1:
            raise ValueError(f"every size of a pool must be at least 1: {sizes}")
        # Python owns this memory, so that a view from Pool.block stays valid after the pool has retired.
        plane_bytes = block_bytes * blocks
        memory = _memory.allocate(planes * plane_bytes)
        return self.adopt(
            [memory[start : start + plane_bytes] for start in range(0, len(memory), plane_bytes)],
            block_bytes=block_bytes,
        )

    def adopt(self, planes: Iterable[Any], *, block_bytes: int | None = None) -> Pool:
        """Makes a pool of torch tensors or writable buffers, one for each plane, without copying them.

        A plane's first axis counts the blocks, and the other axes must fill each block without a gap. With
        `block_bytes`, a plane is instead cut into blocks of that length. The bridge keeps the planes alive until the
        pool has retired.
        """
        if hasattr(planes, "shape") or isinstance(planes, (bytes, bytearray, str)):
            raise TypeError("planes must be a list: pass [tensor] for one plane, or list(tensor) for one in each row")
        memory = [_memory.memory_of(plane, f"plane {index}") for index, plane in enumerate(planes)]
        if not memory:
            raise ValueError("a pool needs at least one plane")
        cuts = [_cut(plane, block_bytes, f"plane {index}") for index, plane in enumerate(memory)]
        fields = array("q")
        for index, (plane, (blocks, length, stride)) in enumerate(zip(memory, cuts, strict=True)):
            if plane.gpu is not memory[0].gpu:
                raise ValueError(f"plane {index} is on {plane.gpu or 'the host'}, unlike plane 0")
            if blocks != cuts[0][0]:
                raise ValueError(f"plane {index} has {blocks} blocks, but plane 0 has {cuts[0][0]}")
            fields.extend((ctypes.c_int64(plane.address).value, plane.span_bytes, length, stride))
        gpu = memory[0].gpu
        with self._loans.adopting(memory):
            return Pool(api.pool_adopt(self, gpu, cuts[0][0], fields.tobytes(), len(memory)), self._loans, memory)

    def grant_read(
        self,
        *views: View,
        timeout: float | None = None,
        layout: str | None = None,
        readers: int | None = None,
        reusable: bool = False,
    ) -> Grant:
        """Lets the ticket's holder read these views. Do not change their bytes until the grant has settled.

        It succeeds once `readers` transfers have, one by default. A `reusable` grant lasts until it is cancelled or
        expires. If the grant and the transfer both have a `layout` tag, the two must be equal.
        """
        options = _arguments.options(timeout, layout=layout, readers=readers, reusable=reusable or None)
        return Grant(api.grant(self, 0, *_views(views), options))

    def grant_write(
        self, *views: View, timeout: float | None = None, layout: str | None = None, reusable: bool = False
    ) -> Grant:
        """Lets holders of the ticket fill these views. It succeeds once every byte is filled."""
        options = _arguments.options(timeout, layout=layout, reusable=reusable or None)
        return Grant(api.grant(self, 1, *_views(views), options))

    def read(
        self,
        ticket: Ticket | str,
        *destinations: View,
        timeout: float | None = None,
        layout: str | None = None,
        require_path: str | Iterable[str] | None = None,
        note: str | None = None,
    ) -> Operation:
        """Starts to read each part of a grant into the view at its position. After a failure they are undefined."""
        options = _arguments.options(timeout, layout=layout, require_path=require_path, note=note)
        return Operation(api.read(self, ticket_of(ticket), *_views(destinations), options))

    def write(
        self,
        ticket: Ticket | str,
        *sources: View,
        timeout: float | None = None,
        layout: str | None = None,
        require_path: str | Iterable[str] | None = None,
        note: str | None = None,
    ) -> Operation:
        """Starts to fill each part of a grant from the view at its position."""
        options = _arguments.options(timeout, layout=layout, require_path=require_path, note=note)
        return Operation(api.write(self, ticket_of(ticket), *_views(sources), options))

    def open(
        self,
        ticket: Ticket | str,
        *,
        timeout: float | None = None,
        layout: str | None = None,
        require_path: str | Iterable[str] | None = None,
    ) -> Transfer:
        """Starts to use a ticket, for any number of copies."""
        ticket = ticket_of(ticket)
        options = _arguments.options(timeout, layout=layout, require_path=require_path)
        return Transfer(api.transfer_open(self, ticket, options), ticket)

    def copy(self, source: View, destination: View, *, timeout: float | None = None) -> Operation:
        """Starts a copy between two views of this bridge, in host or GPU memory."""
        _arguments.expect(source, View, "the source")
        _arguments.expect(destination, View, "the destination")
        return Operation(api.copy(self, source, destination, _arguments.options(timeout)))

    @property
    def healthy(self) -> bool:
        """False while anything is quarantined."""
        return bool(api.bridge_healthy(self))

    def statistics(self) -> list[Series]:
        """What has settled so far, by kind of operation, peer, path and reason."""
        return [series_of(fields) for fields in take_json(api.bridge_statistics(self))["series"]]

    def gb_per_second(self, address: str) -> float | None:
        """The recent rate of copies with the owner at an address; None until one of 256 KiB or more has succeeded."""
        rates: dict[str, float] = take_json(api.bridge_statistics(self))["gbPerSecond"]
        return rates.get(address)

    def dump(self) -> str:
        """Every pool, lease, unsettled operation and link, for people. It holds no secret, ticket or block's bytes."""
        return take_text(api.bridge_dump(self))

    def drain(self, timeout: float) -> bool:
        """Waits until nothing is unsettled, and returns whether that came in time. Stop starting work first."""
        return wait_for(Handle(api.bridge_drain(self, _arguments.nanos(timeout, "timeout")))) == SUCCEEDED

    def close(self) -> None:
        """Fails what is in flight, retires every pool, and waits. Python does this at exit too.

        Raises QuarantinedError if some memory may still be touched. That memory is then never freed.
        """
        if wait_for(Handle(api.bridge_close(self))) != SUCCEEDED:
            raise QuarantinedError("the bridge has closed with blocks in quarantine; do not reuse its pools' memory")
        self._loans.end_all()
        events().unsubscribe(self._tag)
        _unproven.discard(self)


def _views(views: tuple[View, ...]) -> tuple[bytes, int]:
    return _arguments.handles(views, View, "each view"), len(views)


def _cut(plane: _memory.Memory, block_bytes: int | None, what: str) -> tuple[int, int, int]:
    """How many blocks a plane has, their length, and their stride."""
    if block_bytes is None and len(plane.shape) < 2:
        raise ValueError(f"{what} has one axis, so block_bytes must say how long a block is")
    dense_bytes = plane.dense_bytes(1 if block_bytes is None else 0)
    if dense_bytes is None:
        raise ValueError(
            f"{what} has gaps within a block (shape {plane.shape}, strides {plane.strides} bytes); "
            "adopt each contiguous piece as a plane of its own"
        )
    if block_bytes is None:
        return plane.shape[0], dense_bytes, plane.strides[0] if plane.shape[0] > 1 else dense_bytes
    length = _arguments.whole(block_bytes, "block_bytes")
    if length < 1 or dense_bytes % length:
        raise ValueError(f"{what} has {dense_bytes} bytes, which cannot be cut into blocks of {length}")
    return dense_bytes // length, length, length


@atexit.register
def _close_at_exit() -> None:
    ours = [bridge for bridge in list(_unproven) if bridge._process == os.getpid()]
    for bridge in ours:
        try:
            bridge.close()
        except QuarantinedError as error:
            _log.error("%s", error)
    while ours and logs().forward(0):
        pass
