"""Moves the pages of one of SGLang's host pools. A page is an entry. Each call returns once its copies have settled."""

import ctypes
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import torch
from sglang.srt.mem_cache.hicache_storage import l3_page_span

from kvbridge.store import Batch, Keys, StoreClient

_LOG = logging.getLogger("kvbridge")


class Pages(ABC):
    entry_bytes: int
    order: str
    """Names the order of an entry's bytes."""

    def __init__(self, store: StoreClient, pool: Any) -> None:
        self.pool = pool
        self.slots = int(l3_page_span(pool))
        self._store = store

    @abstractmethod
    def get(self, keys: Keys, indices: torch.Tensor, seconds: float) -> list[bool]: ...

    @abstractmethod
    def put(self, keys: Keys, indices: torch.Tensor, seconds: float) -> list[bool]: ...

    def _starts(self, keys: Keys, indices: torch.Tensor) -> list[int]:
        starts: list[int] = indices[:: self.slots].tolist()
        if len(indices) != len(keys) * self.slots or any(each % self.slots for each in starts):
            raise ValueError(f"{len(indices)} slots are not {len(keys)} whole pages of {self.slots}")
        return starts


class FlatPages(Pages):
    """Copies through a buffer, with the pool's own methods for a flat page."""

    def __init__(self, store: StoreClient, pool: Any) -> None:
        super().__init__(store, pool)
        self._flat_bytes = int(pool.get_dummy_flat_data_page().nbytes)
        # A pool that only stands for other pools' pages has no bytes, and its entries mark the pages as stored.
        self.entry_bytes = max(1, self._flat_bytes)
        self.order = "flat"

    def get(self, keys: Keys, indices: torch.Tensor, seconds: float) -> list[bool]:
        starts = self._starts(keys, indices)
        pages = [self.pool.get_dummy_flat_data_page() for _ in starts]
        done = self.get_flat(keys, pages, seconds)
        for start, page, whole in zip(starts, pages, done, strict=True):
            if whole:
                self.pool.set_from_flat_data_page(start, page)
        return done

    def put(self, keys: Keys, indices: torch.Tensor, seconds: float) -> list[bool]:
        return self.put_flat(keys, [self.pool.get_data_page(each) for each in self._starts(keys, indices)], seconds)

    def get_flat(self, keys: Keys, pages: Sequence[torch.Tensor], seconds: float) -> list[bool]:
        buffer = torch.empty((len(keys), self.entry_bytes), dtype=torch.uint8)
        done = _done(self._store.get(keys, buffer, seconds))
        for page, row, whole in zip(pages, buffer, done, strict=True):
            if whole:
                page.view(-1).view(torch.uint8).copy_(row[: self._flat_bytes])
        return done

    def put_flat(self, keys: Keys, pages: Sequence[torch.Tensor], seconds: float) -> list[bool]:
        buffer = torch.zeros((len(keys), self.entry_bytes), dtype=torch.uint8)
        for page, row in zip(pages, buffer, strict=True):
            row[: self._flat_bytes] = page.reshape(-1).view(torch.uint8)
        return _done(self._store.put(keys, buffer, seconds))


class AdoptedPages(Pages):
    """Reads and writes the pool's own memory."""

    def __init__(self, store: StoreClient, pool: Any, planes: list[torch.Tensor]) -> None:
        super().__init__(store, pool)
        self._adopted = store.bridge.adopt(planes)
        self.entry_bytes = sum(plane.shape[1] for plane in planes)
        self.order = f"{len(planes)} pieces"

    def get(self, keys: Keys, indices: torch.Tensor, seconds: float) -> list[bool]:
        return self._move(self._store.get, keys, indices, seconds)

    def put(self, keys: Keys, indices: torch.Tensor, seconds: float) -> list[bool]:
        return self._move(self._store.put, keys, indices, seconds)

    def _move(self, call: Callable[..., Batch], keys: Keys, indices: torch.Tensor, seconds: float) -> list[bool]:
        with self._adopted.claim(each // self.slots for each in self._starts(keys, indices)) as lease:
            return _done(call(keys, lease.view, seconds))


def pages_of(store: StoreClient, pool: Any) -> Pages:
    try:
        return AdoptedPages(store, pool, _planes(pool))
    except (NotImplementedError, ValueError) as error:
        _LOG.warning("kvbridge copies the pages of the %s through a buffer: %s", type(pool).__name__, error)
        return FlatPages(store, pool)


def _planes(pool: Any) -> list[torch.Tensor]:
    """The pool says where a page's pieces lie. Each piece of every page makes a plane, whatever the layout."""
    slots = l3_page_span(pool)
    count = pool.size // slots

    def pieces(page: int) -> list[tuple[int, int]]:
        found = pool.get_page_buffer_meta(torch.arange(page * slots, (page + 1) * slots))
        if found is None:
            raise ValueError("it has no memory of its own")
        return [(address, size) for address, size in zip(*found, strict=True) if size]

    planes = []
    for (address, size), (second, _), last in zip(pieces(0), pieces(min(1, count - 1)), pieces(count - 1), strict=True):
        stride = second - address if count > 1 else size
        if stride < size or last != (address + (count - 1) * stride, size):
            raise ValueError("its pages are not evenly spaced")
        memory = (ctypes.c_ubyte * ((count - 1) * stride + size)).from_address(address)
        vars(memory)["pool"] = pool  # The bridge keeps the plane alive, and so the pool.
        planes.append(torch.frombuffer(memory, dtype=torch.uint8).as_strided((count, size), (stride, 1)))
    return planes


def _done(batch: Batch) -> list[bool]:
    with batch:
        outcome = batch.wait()
    if not outcome.succeeded:
        _LOG.debug("Pages did not move: %s: %s", outcome.reason, outcome.detail)
    return batch.done
