"""Keeps vLLM from freeing or reusing the blocks that a save reads, until every rank has reported that it settled."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from vllm.v1.core.kv_cache_utils import get_block_hash
from vllm.v1.kv_cache_interface import KVCacheConfig, MambaSpec, SlidingWindowSpec, iter_layer_specs

from ._store_messages import Copy

# A slow store must not take the engine's cache away.
_MOST_OF_THE_CACHE = 0.25


@dataclass
class _Save:
    blocks: list[Any]
    moving_blocks: int
    unreported_ranks: int


class Saves:
    """It takes a reference on each block, as a request does, so a save outlives its request and a preemption."""

    def __init__(self, cache: KVCacheConfig, block_pool: Any, ranks: int) -> None:
        self._specs: list[Any] = [next(iter(iter_layer_specs(each.kv_cache_spec))) for each in cache.kv_cache_groups]
        self._pool = block_pool
        self._ranks = ranks
        self._room = cache.num_blocks * _MOST_OF_THE_CACHE
        self._numbers = itertools.count()
        self._pending: dict[int, _Save] = {}

    @property
    def pending(self) -> bool:
        return bool(self._pending)

    @property
    def full(self) -> bool:
        return bool(self._room <= 0)

    def begin(self, copy: Copy) -> int | None:
        """Returns the save's number, or None if vLLM has already let go of a block that it needs."""
        blocks, moving = [], 0
        for spec, table in zip(self._specs, copy.tables, strict=True):
            if isinstance(spec, MambaSpec):
                ids = table
                held_hash = self._pool.blocks[table[0]].block_hash
                if held_hash is None or get_block_hash(held_hash) != copy.chain.hashes[-1]:
                    return None
            elif len(table) * spec.block_size < copy.end:
                return None
            else:
                window = spec.num_retained_tokens if isinstance(spec, SlidingWindowSpec) else copy.end
                ids = table[max(0, copy.end - window) // spec.block_size : copy.end // spec.block_size]
            blocks += [self._pool.blocks[each] for each in ids]
            moving += min(len(ids), -((copy.start - copy.end) // spec.block_size))
        if any(block.is_null for block in blocks):
            return None
        self._pool.touch(blocks)
        self._room -= moving
        number = next(self._numbers)
        self._pending[number] = _Save(blocks, moving, self._ranks)
        return number

    def settled(self, numbers: Iterable[int]) -> None:
        """Takes each number once from every rank."""
        for number in numbers:
            save = self._pending[number]
            save.unreported_ranks -= 1
            if save.unreported_ranks == 0:
                del self._pending[number]
                self._room += save.moving_blocks
                self._pool.free_blocks(reversed(save.blocks))  # So that a prompt's end is evicted before its start.
