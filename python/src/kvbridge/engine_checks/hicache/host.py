"""One rank of SGLang, from its cache controller down. The methods do what its scheduler would."""

import itertools
import json
import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from sglang.srt.distributed.parallel_state import (
    init_distributed_environment,
    initialize_model_parallel,
    set_custom_all_reduce,
)
from sglang.srt.mem_cache.allocator.paged import PagedTokenToKVPoolAllocator
from sglang.srt.mem_cache.base_prefix_cache import CacheRequestHandle
from sglang.srt.mem_cache.hicache_storage import PoolHitPolicy, PoolName, PoolTransfer
from sglang.srt.mem_cache.hybrid_cache.hybrid_cache_controller import HybridCacheController
from sglang.srt.mem_cache.pool_host.group import HostPoolGroup, PoolEntry
from sglang.srt.mem_cache.pool_host.mha import AsymmetricMHATokenToKVPoolHost
from sglang.srt.mem_cache.utils import get_storage_hash_str
from sglang.srt.runtime_context import SpawnRanks, get_context, get_parallel, publish
from sglang.srt.server_args import ServerArgs

from ..processes import PATIENCE_SECONDS, require
from .pools import PAGE_TOKENS, pools_of

# By pool: how many of a prefix's last pages it keeps.
_TRAILING = {str(PoolName.MAMBA): 1, str(PoolName.SWA): 3}
_KV = str(PoolName.KV)
_SEEDS = itertools.count()

# The bytes of each page, by pool.
Contents = dict[str, list[bytes]]


def join(rendezvous: Path, rank: int = 0, ranks: int = 1) -> None:
    """Makes this process a rank of an engine."""
    # The ranks use gloo alone. SGLang does without NCCL only if it cannot load it.
    os.environ.update(SGLANG_NCCL_SO_PATH=os.devnull, SGLANG_USE_MESSAGE_QUEUE_BROADCASTER="false")
    set_custom_all_reduce(False)
    publish(ServerArgs(model_path="dummy", device="cpu", tp_size=ranks), role="scheduler", ranks=SpawnRanks(rank))
    init_distributed_environment(ranks, rank, f"file://{rendezvous}", rank, "gloo")
    initialize_model_parallel("gloo")


class Host:
    def __init__(
        self, folder: Path, kind: str, layout: str, settings: Mapping[str, Any], weights: int = 0, rank: int = 0
    ) -> None:
        model = folder / f"weights-{weights}-of-rank-{rank}"
        model.mkdir(exist_ok=True)
        safetensors.torch.save_file({"weight": torch.full((8,), weights)}, model / "model.safetensors")
        get_context().override("checks", model_path=str(model))
        pools = pools_of(kind, layout)
        self.pools = {name: host for name, (_, host) in pools.items()}
        self._random = torch.Generator().manual_seed(1000 * rank + next(_SEEDS))
        self.scramble()
        device = pools[_KV][0]
        backend = {"backend_name": "kvbridge", "module_path": "kvbridge.sglang", "class_name": "KvBridgeStorage"}
        patient = {"lookup_seconds": 60, "load_seconds": 60, "save_seconds": 60, "hold_seconds": PATIENCE_SECONDS}
        extra_config = json.dumps({**backend, "interface_v1": 1, **patient, **settings})
        self.controller = HybridCacheController(
            PagedTokenToKVPoolAllocator(device.size, PAGE_TOKENS, device.dtype, "cpu", device, need_sort=False),
            HostPoolGroup([PoolEntry(name, host, on, lambda layer: layer) for name, (on, host) in pools.items()]),
            PAGE_TOKENS,
            get_parallel().tp_group.cpu_group,
            load_cache_event=threading.Event(),
            storage_backend="dynamic",
            model_name="model",
            storage_backend_extra_config=HybridCacheController.parse_storage_backend_extra_config(extra_config)[0],
        )

    def __enter__(self) -> "Host":
        return self

    def __exit__(self, *_: object) -> None:
        self.controller.detach_storage_backend()

    def scramble(self) -> None:
        """Frees every slot, and gives it other bytes."""
        for pool in self.pools.values():
            pool.clear()
            for buffer in pool.get_hybrid_pool_buffer():
                buffer.view(torch.uint8).random_(0, 256, generator=self._random)

    def everything(self) -> Contents:
        return {name: self._pages(name, torch.arange(pool.size)) for name, pool in self.pools.items()}

    def save(self, tokens: list[int]) -> tuple[bool, Contents]:
        """Returns whether the controller counted all of it as stored, and what the pages hold."""
        keys = get_storage_hash_str(tokens, None, page_size=PAGE_TOKENS)
        slots = {_KV: self.pools[_KV].alloc(len(tokens))}
        transfers = self._transfers()
        for each in transfers:
            if each.indices_from_pool is None:
                each.keys = keys[-_TRAILING[each.name] :]
                each.host_indices = self.pools[each.name].alloc(len(each.keys) * self.pools[each.name].page_size)
            slots[each.name] = slots[_KV] if each.indices_from_pool else each.host_indices
        self.controller.write_storage(slots[_KV], tokens, keys, extra_pools=transfers or None)
        saved = self.controller.ack_backup_queue.get(timeout=PATIENCE_SECONDS)
        return saved.completed_tokens == len(tokens), {name: self._pages(name, each) for name, each in slots.items()}

    def look_up(self, tokens: list[int]) -> Any:
        """Returns the prefetch, whose `storage_hit_count` is the tokens that all ranks were promised."""
        self.controller.prefetch(CacheRequestHandle("request", 0), tokens, extra_pools=self._transfers() or None)
        return self.controller.prefetch_hit_queue.get(timeout=PATIENCE_SECONDS)

    def begin_load(self, prefetch: Any) -> None:
        for each in prefetch.pool_transfers or ():
            if each.indices_from_pool is None:
                each.host_indices = self.pools[each.name].alloc(len(each.keys) * self.pools[each.name].page_size)
        prefetch.host_indices = self.controller.alloc_prefetch_host_buffers(prefetch, prefetch.storage_hit_count)
        self.controller.prefetch_buffer.put(prefetch)

    def end_load(self, prefetch: Any) -> Contents:
        """The pages that the controller reports as loaded."""
        tokens = 0
        pool_hits: dict[str, int] = {}
        while not (ack := self.controller.ack_prefetch_queue.get(timeout=PATIENCE_SECONDS)).completed_req:
            tokens = tokens if ack.completed_tokens is None else ack.completed_tokens
            pool_hits |= ack.pool_hits or {}
        loaded = {_KV: self._pages(_KV, prefetch.host_indices[:tokens])}
        for each in prefetch.pool_transfers or ():
            if each.indices_from_pool:
                loaded[each.name] = self._pages(each.name, prefetch.host_indices[:tokens])
            else:
                loaded[each.name] = self._pages(each.name, each.host_indices)[: pool_hits.get(each.name, 0)]
        threads = self.controller.prefetch_thread, self.controller.prefetch_io_aux_thread, self.controller.backup_thread
        require(all(each.is_alive() for each in threads), "one of the controller's threads has ended")
        return loaded

    def load(self, tokens: list[int]) -> Contents:
        """Empty after a miss."""
        prefetch = self.look_up(tokens)
        if not prefetch.storage_hit_count:
            return {}
        self.begin_load(prefetch)
        return self.end_load(prefetch)

    def _transfers(self) -> list[Any]:
        return [
            PoolTransfer(name, keys=["__placeholder__"] * _TRAILING[name], hit_policy=PoolHitPolicy.TRAILING_PAGES)
            if name in _TRAILING
            else PoolTransfer(name, indices_from_pool=_KV)
            for name in self.pools
            if name != _KV
        ]

    def _pages(self, name: str, slots: torch.Tensor) -> list[bytes]:
        """Read by the pool's own method, which the backend's zero-copy calls do not use."""
        pool = self.pools[name]
        starts = slots[:: pool.page_size].tolist()
        if isinstance(pool, AsymmetricMHATokenToKVPoolHost):  # It has no such method, and only layouts by page.
            halves = [buffer.view(pool.page_num, -1) for buffer in (pool.k_buffer, pool.v_buffer)]
            pages = [torch.cat([half[start // pool.page_size] for half in halves]) for start in starts]
        else:
            pages = [pool.get_data_page(start) for start in starts]
        return [page.contiguous().view(torch.uint8).numpy().tobytes() for page in pages]
