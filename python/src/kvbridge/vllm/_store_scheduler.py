"""The half of the store connector that runs in vLLM's scheduler. It looks prefixes up for all ranks, and never waits.

A request goes from looking up (the nodes then hold what it found) through loading to computing. What a step computes
is ordered saved with the next step, by when the work that writes it is queued on every rank.
"""

import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from vllm.config import VllmConfig
from vllm.distributed.kv_transfer.kv_connector.v1.base import KVConnectorMetadata
from vllm.logger import init_logger
from vllm.v1.core.kv_cache_utils import resolve_kv_cache_block_sizes
from vllm.v1.kv_cache_interface import FullAttentionSpec, KVCacheConfig, MambaSpec, iter_layer_specs
from vllm.v1.request import Request, RequestStatus

from kvbridge.store import Namespace, Prefix

from ._identity import adapter_identity
from ._messages import NoOrders, Tables
from ._settings import StoreConnectorSettings
from ._statistics import Statistics
from ._store_messages import Chain, Copy, EntryFormat, Report, StoreOrders
from ._store_saves import Saves

_LOG = init_logger("vllm.kvbridge")
_NO_ORDERS = NoOrders()
_COMPUTED = (RequestStatus.FINISHED_LENGTH_CAPPED, RequestStatus.FINISHED_STOPPED)


@dataclass
class _Tracked:
    request: Request
    adapter: str
    prefix: Prefix | None = None
    asked_at: float = 0
    asked_again: bool = False
    offered_tokens: int = 0
    stored_tokens: int = 0
    loading: bool = False
    may_load: bool = True

    def let_go(self) -> None:
        if self.prefix is not None:
            self.prefix.close()
            self.prefix = None


class StoreSchedulerHalf:
    saves: Saves

    def __init__(self, config: VllmConfig, cache: KVCacheConfig, settings: StoreConnectorSettings) -> None:
        assert config.kv_transfer_config is not None
        self.statistics: Statistics | None = None
        self._settings = settings
        self._saving = config.kv_transfer_config.is_kv_producer
        self._loading = config.kv_transfer_config.is_kv_consumer
        self._ranks = config.parallel_config.world_size
        self._block_tokens, self._hash_tokens = resolve_kv_cache_block_sizes(cache, config)
        self._entry_tokens: int = settings.entry_tokens or self._block_tokens
        specs = [list(iter_layer_specs(group.kv_cache_spec)) for group in cache.kv_cache_groups]
        self._state_groups = [number for number, each in enumerate(specs) if isinstance(each[0], MambaSpec)]
        # A window or a recurrent state serves only the prefix that it was stored for.
        self._exact_ends = not all(isinstance(spec, FullAttentionSpec) for each in specs for spec in each)
        # The engine computes the last token itself, to sample from it, and any that a draft model looks ahead to.
        self._tail_tokens = max(1, config.num_prefill_lookahead_tokens - 1)
        self._check(config, self._block_tokens)

        self._epoch = settings.epoch
        self._namespace: Namespace | None = None
        self._shapes: dict[int, bytes] = {}
        self._adapters: dict[tuple[int, str], str | None] = {}
        self._requests: dict[str, _Tracked] = {}
        self._orders: StoreOrders | None = None
        self.bridge = settings.start_bridge()
        self._store = settings.open_store(self.bridge)
        settings.greet(self._store)

    def _check(self, config: VllmConfig, block_tokens: int) -> None:
        assert config.kv_transfer_config is not None
        if self._loading and config.kv_transfer_config.kv_load_failure_policy != "recompute":
            raise ValueError(
                'kvbridge\'s store connector needs "kv_load_failure_policy": "recompute" beside "kv_connector", '
                "or vLLM would fail a request whose load failed"
            )
        if self._entry_tokens % block_tokens or (self._state_groups and self._entry_tokens != block_tokens):
            rule = "equal to" if self._state_groups else "a multiple of"
            raise ValueError(f"entry_tokens is {self._entry_tokens}, and must be {rule} the block size, {block_tokens}")
        needs_caching = self._state_groups or not config.model_config.is_prefix_caching_supported
        if needs_caching and not config.cache_config.enable_prefix_caching:
            raise ValueError("kvbridge can store this model's prefixes only with vLLM's --enable-prefix-caching")

    @property
    def busy(self) -> bool:
        """Whether vLLM must go on stepping, to carry orders and reports."""
        return self._namespace is None or self._orders is not None or self.saves.pending

    def add(self, request: Request) -> None:
        adapter = self._adapter(request)
        if adapter is None or request.resumable:  # A resumable request's tokens change later.
            return
        tracked = self._requests[request.request_id] = _Tracked(request, adapter)
        tracked.may_load = self._loading and not request.skip_reading_prefix_cache
        if tracked.may_load and self._namespace and self._most_loadable(request) >= self._block_tokens:
            self._look_up(tracked, self._namespace)

    def loadable_tokens(self, request: Request, cached_tokens: int) -> int | None:
        """The tokens that a load would add to those cached, or None to be asked again."""
        tracked = self._requests.get(request.request_id)
        most = self._most_loadable(request)
        if tracked is None or not tracked.may_load or most - cached_tokens < self._block_tokens:
            return 0
        if self._namespace is None:
            return None
        prefix = tracked.prefix or self._look_up(tracked, self._namespace)
        if prefix.poll() is None:
            return None
        tokens = prefix.tokens
        # The hold may have run out in the queue. Asking again each time could starve a request behind slow steps.
        expired = time.monotonic() - tracked.asked_at > self._settings.hold_seconds
        if expired and tokens > cached_tokens and not tracked.asked_again:
            tracked.asked_again = True
            self._look_up(tracked, self._namespace)
            return None
        tracked.offered_tokens = 0 if self._exact_ends and tokens > most else min(tokens, most)
        return max(0, tracked.offered_tokens - cached_tokens)

    def allocated(self, request: Request, tables: Tables, external_tokens: int) -> None:
        tracked = self._requests.get(request.request_id)
        if tracked is None or (prefix := tracked.prefix) is None:
            return
        if (outcome := prefix.poll()) is not None:
            tracked.stored_tokens = prefix.tokens
            result = "HIT" if prefix.length else "MISS" if outcome.succeeded else outcome.reason
            self._report().record("lookup", result, prefix.tiers[-1] if prefix.length else "")
        if external_tokens == 0:
            tracked.let_go()
            return
        tracked.loading = True
        end = tracked.offered_tokens
        self._next().loads[request.request_id] = Copy(self._chain(tracked, end), end - external_tokens, end, tables)

    def loads_settled(self, request_ids: Iterable[str], failed: set[str]) -> None:
        for request_id in request_ids:
            if (tracked := self._requests.get(request_id)) and tracked.loading:
                tracked.loading = False
                tracked.let_go()
                if request_id in failed:
                    tracked.may_load, tracked.stored_tokens = False, 0

    def reported(self, report: Report) -> None:
        self.saves.settled(report.settled_saves)
        self._shapes |= report.shapes
        if self._namespace is None and len(self._shapes) == self._ranks:
            entries = EntryFormat(tuple(self._shapes.values()), self._entry_tokens, self._settings.tenant)
            self._namespace = entries.namespace()
            self._next().format = entries

    def finished(self, request: Request, tables: Tables) -> None:
        """Saves the answer too, for the conversation's next turn. vLLM itself keeps the blocks of a pending load."""
        if (tracked := self._requests.pop(request.request_id, None)) is None:
            return
        tracked.let_go()
        if tracked.loading:
            self._next().aborts.append(request.request_id)
        elif request.status in _COMPUTED and not self._state_groups:
            computed = min(request.num_computed_tokens - request.num_in_flight_tokens, request.num_tokens - 1)
            self._save(tracked, computed, tables)

    def take_orders(self, step: Any) -> KVConnectorMetadata:
        orders, self._orders = self._orders, None
        blocks = step.kv_connector_block_state
        if self._state_groups:
            for request_id, states in blocks.boundary_state_offloads.items():
                if tracked := self._requests.get(request_id):
                    self._save_states(tracked, states, blocks.get_block_ids(request_id))
        else:
            for request_id, scheduled in step.num_scheduled_tokens.items():
                if tracked := self._requests.get(request_id):
                    request = tracked.request
                    prompt = request.num_prompt_tokens - (self._tail_tokens if self._exact_ends else 0)
                    end = min(request.num_computed_tokens + scheduled, prompt)
                    if end - tracked.stored_tokens >= self._entry_tokens:
                        self._save(tracked, end, blocks.get_block_ids(request_id))
        return orders or _NO_ORDERS

    def new_epoch(self) -> None:
        """It is random, since a count would repeat after a restart, for other weights."""
        self._epoch = secrets.token_hex(16)
        self._adapters.clear()
        for request_id, tracked in list(self._requests.items()):
            tracked.let_go()
            tracked.stored_tokens = 0
            if tracked.request.num_computed_tokens:  # With the old weights.
                del self._requests[request_id]
        _LOG.info("kvbridge's store connector began a new epoch, which no other engine shares")

    def _look_up(self, tracked: _Tracked, namespace: Namespace) -> Prefix:
        tracked.let_go()
        keys = self._chain(tracked, self._most_loadable(tracked.request)).keys(namespace)
        tracked.asked_at = time.monotonic()
        tracked.prefix = self._store.lookup(keys, self._settings.lookup_seconds, hold=self._settings.hold_seconds)
        return tracked.prefix

    def _most_loadable(self, request: Request) -> int:
        most = max(0, request.num_tokens - self._tail_tokens)
        return min(self._whole_entries(request, most if self._exact_ends else request.num_tokens), most)

    def _whole_entries(self, request: Request, tokens: int) -> int:
        """The tokens in the whole entries among these, as far as vLLM has hashed them."""
        hashed = len(request.block_hashes) * self._hash_tokens
        return int(min(tokens, hashed) // self._entry_tokens * self._entry_tokens)

    def _chain(self, tracked: _Tracked, tokens: int) -> Chain:
        step, entries = self._entry_tokens // self._hash_tokens, -(-tokens // self._entry_tokens)
        return Chain(self._epoch, tracked.adapter, list(tracked.request.block_hashes[step - 1 : entries * step : step]))

    def _save_states(self, tracked: _Tracked, states: Iterable[tuple[int, int, int]], tables: Tables) -> None:
        """vLLM names the blocks in which it keeps a state at the end of a block, one for each group."""
        by_end: dict[int, dict[int, int]] = {}
        for group, block, end in states:
            by_end.setdefault(end, {})[group] = block
        for end, kept in sorted(by_end.items()):
            whole = len(kept) == len(self._state_groups) and end == self._whole_entries(tracked.request, end)
            if whole and not tracked.loading:
                exact = tuple([kept[group]] if group in kept else table for group, table in enumerate(tables))
                self._save(tracked, end, exact)

    def _save(self, tracked: _Tracked, computed_tokens: int, tables: Tables) -> None:
        end = self._whole_entries(tracked.request, computed_tokens)
        if not self._saving or self._namespace is None or end <= tracked.stored_tokens or self.saves.full:
            return
        copy = Copy(self._chain(tracked, end), tracked.stored_tokens, end, tables)
        if (number := self.saves.begin(copy)) is not None:
            self._next().saves[number] = copy
            tracked.stored_tokens = end

    def _adapter(self, request: Request) -> str | None:
        """The store outlives the engine, so a name and a path are not enough to tell adapters apart."""
        if (lora := request.lora_request) is None:
            return ""
        name = lora.lora_int_id, lora.lora_path
        if name not in self._adapters or lora.load_inplace:
            self._adapters[name] = adapter_identity(lora.lora_path)
            if self._adapters[name] is None:
                _LOG.warning("The adapter %r goes without the store: it has no safetensors files", lora.lora_name)
        return self._adapters[name]

    def _next(self) -> StoreOrders:
        self._orders = self._orders or StoreOrders()
        return self._orders

    def _report(self) -> Statistics:
        self.statistics = self.statistics or Statistics()
        return self.statistics
