"""Pools, leases, and the views and parts that a copy names."""

import ctypes
import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from . import _arguments
from ._errors import StateError
from ._events import events
from ._gpu import Gate
from ._memory import Loans, Memory
from ._operation import Operation, Outcome, Stage
from ._table import Closeable, Handle, api, take_text

SliceT = TypeVar("SliceT", bound="Slice")


@dataclass(frozen=True)
class Plane:
    """Where one slice of every block lies. Block `b` starts `b` strides after the address."""

    address: int
    block_bytes: int
    stride_bytes: int


class Slice(Handle):
    """Some blocks, some planes, and the same bytes of each. Narrowing counts positions from 0 within this slice."""

    def blocks(self: SliceT, positions: Iterable[int]) -> SliceT:
        """The blocks at these positions, in this order."""
        return self._narrow(positions, api.slice_blocks, api.slice_block_range)

    def planes(self: SliceT, positions: Iterable[int]) -> SliceT:
        """The planes at these positions, in this order."""
        return self._narrow(positions, api.slice_planes, api.slice_plane_range)

    def bytes(self: SliceT, offset: int, length: int, stride: int | None = None, count: int = 1) -> SliceT:
        """`count` runs of `length` bytes, `stride` apart, in each block of each plane."""
        numbers = {"offset": offset, "length": length, "stride": length if stride is None else stride, "count": count}
        return type(self)(api.slice_bytes(self, *(_arguments.whole(value, name) for name, value in numbers.items())))

    @property
    def block_count(self) -> int:
        return int(self._describe()["blocks"])

    @property
    def block_bytes(self) -> tuple[int, ...]:
        """For each plane, the bytes that this slice takes from a block."""
        return tuple(self._describe()["blockBytes"])

    @property
    def total_bytes(self) -> int:
        return int(self._describe()["totalBytes"])

    def _narrow(self: SliceT, positions: Iterable[int], by_list: Any, by_range: Any) -> SliceT:
        if isinstance(positions, range) and positions.step == 1:
            start, stop = (_arguments.whole(end, "a position") for end in (positions.start, positions.stop))
            return type(self)(by_range(self, start, stop))
        listed = _arguments.ints(positions, "the positions")
        return type(self)(by_list(self, listed.tobytes(), len(listed)))


class View(Slice):
    """A slice of a lease. It is only a description, and holds nothing itself."""

    def after(self, gate: Gate) -> "View":
        """The same bytes, which a grant or a copy leaves alone until the gate opens."""
        return View(api.view_after(self, _arguments.expect(gate, Gate, "gate")))


class Part(Slice):
    """A slice of what a ticket grants."""


class Writing(Closeable):
    """A write that the engine has declared. Until it is closed, it holds its blocks."""


class Lease(Closeable):
    """A hold on some blocks. Close it: operations in flight go on, and keep the blocks held until they have settled."""

    @functools.cached_property
    def blocks(self) -> tuple[int, ...]:
        """The pool's ids of the blocks, in order."""
        ids = (ctypes.c_int32 * api.lease_blocks(self, None, 0))()
        api.lease_blocks(self, ids, len(ids))
        return tuple(ids[:])

    @property
    def view(self) -> View:
        """Every byte of every plane of the blocks."""
        return View(api.lease_view(self))

    def writing(self, view: View | None = None) -> Writing:
        """Declares the engine's own write to a view, or to the whole lease, so that no transfer overlaps it."""
        return Writing(api.lease_writing(self, self.view if view is None else _arguments.expect(view, View, "view")))

    @property
    def released(self) -> Stage[None]:
        """Comes once the lease is closed and all its operations have settled. Only then may the blocks be reused."""
        return Stage(api.lease_released(self), lambda _: None)


class Pool(Closeable):
    """Planes times a block count, in host or GPU memory. The bridge keeps that memory alive until it has retired."""

    def __init__(self, handle: int, loans: Loans, memory: Sequence[Memory]) -> None:
        super().__init__(handle)
        self._loans = loans
        self._loan = loans.begin(memory)
        described = self._describe()
        self.block_count: int = described["blocks"]
        self.planes = tuple(
            Plane(plane["address"] % (1 << 64), plane["blockBytes"], plane["strideBytes"])
            for plane in described["planes"]
        )
        self.on_gpu = not any(each.gpu is None and each.has(self.planes[0].address) for each in memory)

    def lease(self, count: int) -> Lease | None:
        """Picks and holds blocks that no lease holds; None if there are too few.

        If the engine's own allocator hands out this pool's blocks, use `claim`.
        """
        handle = api.pool_lease(self, _arguments.whole(count, "count"))
        return Lease(handle) if handle else None

    def claim(self, blocks: Iterable[int]) -> Lease:
        """Holds these blocks, in this order. Raises ConflictError if a closed lease's write may still reach one."""
        ids = _arguments.ints(blocks, "the block ids")
        return Lease(api.pool_claim(self, ids.tobytes(), len(ids)))

    def block(self, plane: int, block: int) -> memoryview:
        """The memory itself of one block of a host pool. Touch it only while you hold the block."""
        if self.on_gpu:
            raise StateError("the pool is on a GPU, whose memory Python cannot address")
        memory = self._loans.memory(self._loan)
        if memory is None:
            raise StateError("the pool has retired")
        if not 0 <= _arguments.whole(plane, "plane") < len(self.planes):
            raise ValueError(f"there is no plane {plane} in a pool of {len(self.planes)}")
        if not 0 <= _arguments.whole(block, "block") < self.block_count:
            raise ValueError(f"there is no block {block} in a pool of {self.block_count}")
        where = self.planes[plane]
        values = (ctypes.c_ubyte * where.block_bytes).from_address(where.address + block * where.stride_bytes)
        vars(values)["memory"] = memory  # A view that outlives the pool must not dangle.
        return memoryview(values).cast("B")

    @property
    def held_blocks(self) -> int:
        """How many blocks at least one lease holds."""
        return api.pool_held_blocks(self)

    def being_written(self, block: int) -> bool:
        """Whether a write to the block has yet to settle: a transfer's, or one that the engine has declared."""
        return bool(api.pool_being_written(self, _arguments.whole(block, "block")))

    def dump(self, block: int) -> str:
        """Who holds a block, and what they are waiting for."""
        return take_text(api.pool_dump(self, _arguments.whole(block, "block")))

    def retire(self) -> Operation:
        """Closes the leases and fails the operations. Once this has settled, nothing can touch the memory."""
        retirement = _Retirement(api.pool_retire(self), self)
        events().watch(retirement, retirement.poll)
        return retirement

    def close(self) -> None:
        """Retires the pool, and waits."""
        self.retire().wait()


class _Retirement(Operation):
    def __init__(self, handle: int, pool: Pool) -> None:
        super().__init__(handle)
        self._pool = pool

    def _settled(self) -> Outcome:
        self._pool._loans.end(self._pool._loan)
        return super()._settled()
