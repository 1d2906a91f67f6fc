"""SGLang's storage interface. Each rank has a backend, which the cache controller's threads call."""

import functools
import logging
import secrets
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar, cast

import torch
from sglang.srt.mem_cache.hicache_storage import (
    HiCacheStorage,
    HiCacheStorageConfig,
    PoolHitPolicy,
    PoolName,
    PoolTransfer,
    PoolTransferResult,
)
from sglang.srt.runtime_context import get_parallel

import kvbridge as kb
from kvbridge._engines.settings import StoreSettings, end_process
from kvbridge.store import Keys, Namespace, Prefix

from ._identity import model_identity, namespace_of
from ._pages import FlatPages, Pages, pages_of
from ._promises import Promises

MethodT = TypeVar("MethodT", bound=Callable[..., Any])

_LOG = logging.getLogger("kvbridge")
_KV = str(PoolName.KV)
_SGLANG_SETTINGS = ("backend_name", "module_path", "class_name", "interface_v1", "allocator")
# Each try costs a round of questions.
_MOST_ENDS_TRIED = 4


def _or_else(miss: Callable[[Any], Any]) -> Callable[[MethodT], MethodT]:
    """An exception would end one of SGLang's threads. `miss` makes the answer from the call's first argument."""

    def decorate(method: MethodT) -> MethodT:
        first_parameter = method.__code__.co_varnames[1]

        @functools.wraps(method)
        def guarded(self: Any, *arguments: Any, **named: Any) -> Any:
            try:
                return method(self, *arguments, **named)
            except kb.QuarantinedError as error:
                end_process(str(error))
            except Exception:
                _LOG.exception("kvbridge's %s failed, and reports a miss", method.__name__)
                return miss(arguments[0] if arguments else named[first_parameter])

        return cast(MethodT, guarded)

    return decorate


class KvBridgeStorage(HiCacheStorage):
    """Every call returns only once nothing can touch its pages any more."""

    rank_keyed_mha_drafts = True

    def __init__(self, config: HiCacheStorageConfig, _options: object = None) -> None:
        ours = {name: value for name, value in (config.extra_config or {}).items() if name not in _SGLANG_SETTINGS}
        self._settings = StoreSettings.read(ours, "--hicache-storage-backend-extra-config")
        self._config = config
        self._zero_copy = bool((config.extra_config or {}).get("interface_v1"))
        self._model = model_identity(config, self._settings.model_id)
        self._epoch = self._settings.epoch
        self._pools: dict[str, tuple[Pages, Namespace]] = {}
        self._promises = Promises(self._settings.hold_seconds)
        kb.warm_up()
        with ExitStack() as started:
            self._bridge = started.enter_context(self._settings.start_bridge())
            self._store = started.enter_context(self._settings.open_store(self._bridge))
            self._settings.greet(self._store)
            started.pop_all()

    def register_mem_pool_host(self, mem_pool_host: Any) -> None:
        super().register_mem_pool_host(mem_pool_host)
        self._register(_KV, mem_pool_host, self._zero_copy)

    def register_mem_host_pool_v2(self, host_pool: Any, host_pool_name: str) -> None:
        super().register_mem_host_pool_v2(host_pool, host_pool_name)
        self._register(str(host_pool_name), host_pool, zero_copy=True)

    @_or_else(lambda _: 0)
    def batch_exists(self, keys: list[str], extra_info: Any = None) -> int:
        """The nodes hold the pages that it counts until they have been read, for at most `hold_seconds`."""
        prefix = self._look_up(_KV, keys)
        self._promises.make(_KV, keys[: prefix.length], prefix)
        return prefix.length

    @_or_else(lambda _: PoolTransferResult.empty())
    def batch_exists_v2(
        self, keys: list[str], pool_transfers: list[PoolTransfer] | None = None, extra_info: Any = None
    ) -> PoolTransferResult:
        """Holds the longest prefix that every pool can restore. If the ranks agree on less, SGLang asks again."""
        transfers = pool_transfers or []
        whole = [_KV, *(each.name for each in transfers if each.hit_policy == PoolHitPolicy.ALL_PAGES)]
        tails = [(each.name, len(each.keys or ()) or 1) for each in transfers if _is_trailing(each)]
        with ExitStack() as holds:
            prefixes: dict[str, Prefix] = {}
            for name in dict.fromkeys(whole):
                wanted = keys[: prefixes[_KV].length] if prefixes else keys
                prefixes[name] = holds.enter_context(self._look_up(name, wanted))
            hits = {name: prefix.length for name, prefix in prefixes.items()}
            ends = list(range(1, min(hits.values()) + 1))
            for name, pages in tails:
                stored = self._stored_ends(name, keys[: hits[_KV]], pages)
                hits[name] = max(stored, default=0)
                # A peek does not see S3, so the longest prefix is tried in any case.
                ends = [end for end in ends if end in stored or end == ends[-1]]
            ends = self._hold_tails(keys, ends, tails)
            length = max(ends, default=0)
            hits |= {name: max(hits[name], length) for name, _ in tails}
            for name, prefix in prefixes.items():
                self._promises.make(name, keys[:length], prefix)
            holds.pop_all()
        return PoolTransferResult(length, {name: pages for name, pages in hits.items() if pages}, ends)

    @_or_else(lambda keys: [False] * len(keys))
    def batch_get_v1(self, keys: list[str], host_indices: torch.Tensor, extra_info: Any = None) -> list[bool]:
        return self._get(_KV, keys, host_indices)

    @_or_else(lambda keys: [False] * len(keys))
    def batch_set_v1(self, keys: list[str], host_indices: torch.Tensor, extra_info: Any = None) -> list[bool]:
        return self._put(_KV, keys, host_indices)

    @_or_else(lambda transfers: _by_pool(transfers, _none_done))
    def batch_get_v2(self, transfers: list[PoolTransfer], extra_info: Any = None) -> dict[str, list[bool]]:
        return _by_pool(transfers, self._get)

    @_or_else(lambda transfers: _by_pool(transfers, _none_done))
    def batch_set_v2(self, transfers: list[PoolTransfer], extra_info: Any = None) -> dict[str, list[bool]]:
        return _by_pool(transfers, self._put)

    # Without interface_v1, SGLang passes flat copies of its pages to these.

    @_or_else(lambda keys: [None] * len(keys))
    def batch_get(self, keys: list[str], target_locations: Any = None, target_sizes: Any = None) -> list[Any]:
        pages = self._flat_pages()
        targets = target_locations or [pages.pool.get_dummy_flat_data_page() for _ in keys]
        done = pages.get_flat(self._keys(_KV, keys), targets, self._settings.load_seconds)
        self._promises.read(_KV, keys)
        return [target if whole else None for target, whole in zip(targets, done, strict=True)]

    @_or_else(lambda _: False)
    def batch_set(
        self, keys: list[str], values: Any = None, target_locations: Any = None, target_sizes: Any = None
    ) -> bool:
        return all(self._flat_pages().put_flat(self._keys(_KV, keys), values, self._settings.save_seconds))

    def get(self, key: str, target_location: Any = None, target_sizes: Any = None) -> Any:
        return self.batch_get([key], None if target_location is None else [target_location])[0]

    def set(self, key: str, value: Any = None, target_location: Any = None, target_sizes: Any = None) -> bool:
        return self.batch_set([key], [value])

    def exists(self, key: str) -> bool:
        return self.batch_exists([key]) == 1

    def clear(self) -> None:
        """Begins a new epoch, which no other engine shares. The old entries stay for those that still use them."""
        self._promises.drop_all()
        self._epoch = secrets.token_hex(16)
        if self._config.is_rank_replicated and self._config.tp_size > 1:
            # These ranks read what the first one writes. Their schedulers all clear in the same step.
            self._epoch = get_parallel().attn_tp_group.broadcast_object(self._epoch)

    def close(self) -> None:
        self._promises.drop_all()
        self._store.close()
        self._bridge.close()

    def _register(self, name: str, pool: Any, zero_copy: bool) -> None:
        known = next((pages for pages, _ in self._pools.values() if pages.pool is pool), None)
        pages = known or (pages_of if zero_copy else FlatPages)(self._store, pool)
        self._pools[name] = pages, namespace_of(self._model, self._config, name, pages)

    def _flat_pages(self) -> FlatPages:
        pages = self._pools[_KV][0]
        if not isinstance(pages, FlatPages):
            raise kb.StateError("with interface_v1, pages move by their place in the host pool")
        return pages

    def _keys(self, pool: str, keys: Sequence[str]) -> Keys:
        namespace = self._pools[pool][1].scoped(tenant=self._settings.tenant, epoch=self._epoch)
        return namespace.keys_of_hashes([key.encode() for key in keys], loose=True)

    def _look_up(self, pool: str, keys: Sequence[str]) -> Prefix:
        settings = self._settings
        prefix = self._store.lookup(self._keys(pool, keys), settings.lookup_seconds, hold=settings.hold_seconds)
        prefix.wait()
        return prefix

    def _stored_ends(self, pool: str, keys: Sequence[str], pages: int) -> frozenset[int]:
        """The prefixes whose last pages the pool has."""
        found = self._store.peek_each(self._keys(pool, keys), self._settings.lookup_seconds)
        found.wait()
        ends, run = [], 0
        for end, stored in enumerate(found.done, 1):
            run = run + 1 if stored else 0
            if run >= min(pages, end):
                ends.append(end)
        return frozenset(ends)

    def _hold_tails(self, keys: Sequence[str], ends: list[int], tails: Sequence[tuple[str, int]]) -> list[int]:
        """Returns the ends up to the last one whose trailing pages could be held."""
        for count in range(len(ends), max(0, len(ends) - _MOST_ENDS_TRIED), -1):
            end = ends[count - 1]
            with ExitStack() as holds:
                wanted = [(pool, keys[max(0, end - pages) : end]) for pool, pages in tails]
                held = [(pool, tail, holds.enter_context(self._look_up(pool, tail))) for pool, tail in wanted]
                if all(prefix.length == len(tail) for _, tail, prefix in held):
                    for each in held:
                        self._promises.make(*each)
                    holds.pop_all()
                    return ends[:count]
        return []

    def _get(self, pool: str, keys: Sequence[str], indices: torch.Tensor) -> list[bool]:
        done = self._pools[pool][0].get(self._keys(pool, keys), indices, self._settings.load_seconds)
        self._promises.read(pool, keys)
        return done

    def _put(self, pool: str, keys: Sequence[str], indices: torch.Tensor) -> list[bool]:
        return self._pools[pool][0].put(self._keys(pool, keys), indices, self._settings.save_seconds)


def _is_trailing(transfer: PoolTransfer) -> bool:
    return bool(transfer.hit_policy == PoolHitPolicy.TRAILING_PAGES)


def _by_pool(transfers: list[PoolTransfer], move: Callable[[str, list[str], Any], list[bool]]) -> dict[str, list[bool]]:
    results: dict[str, list[bool]] = {}
    for each in transfers:
        results.setdefault(each.name, []).extend(move(each.name, each.keys, each.host_indices) if each.keys else [])
    return results


def _none_done(_pool: str, keys: list[str], _indices: object) -> list[bool]:
    return [False] * len(keys)
