"""The half of the connector that runs in vLLM's scheduler. It starts no JVM.

A decode request goes from queued (prefill is asked to keep waiting) to loading, and is then forgotten, so that
vLLM computes it locally after a failed load or a preemption. A prefill request is parked when it finishes.
"""

import secrets
import time
from collections.abc import Iterable, Sequence
from typing import Any

from vllm.config import VllmConfig
from vllm.distributed.kv_transfer.kv_connector.v1.base import KVConnectorMetadata
from vllm.logger import init_logger
from vllm.v1.kv_cache_interface import FullAttentionSpec, KVCacheConfig, iter_layer_specs
from vllm.v1.request import Request, RequestStatus

from ._messages import Load, NoOrders, Orders, Park, Remote, Tables
from ._params import Offer, prompt_hash
from ._settings import Settings
from ._statistics import Statistics

_LOG = init_logger("vllm.kvbridge")
_NO_ORDERS = NoOrders()
_COMPUTED = (RequestStatus.FINISHED_LENGTH_CAPPED, RequestStatus.FINISHED_STOPPED)


class SchedulerHalf:
    def __init__(self, config: VllmConfig, cache: KVCacheConfig, settings: Settings) -> None:
        assert config.kv_transfer_config is not None
        self.addresses: Sequence[str] = ()
        self.statistics: Statistics | None = None
        self._produces = config.kv_transfer_config.is_kv_producer
        self._consumes = config.kv_transfer_config.is_kv_consumer
        # Decode computes the last token itself, to sample from it, and any that a draft model looks ahead to.
        self._tail_tokens = max(1, config.num_prefill_lookahead_tokens - 1)
        # A window or a recurrent state cannot be wound back, so there prefill must stop where decode takes over.
        self._stops_early = self._tail_tokens > 1 or not all(
            isinstance(spec, FullAttentionSpec)
            for group in cache.kv_cache_groups
            for spec in iter_layer_specs(group.kv_cache_spec)
        )
        self._renew_seconds = settings.hold_seconds / 4
        self._renew_at = 0.0
        self._orders: Orders | None = None
        # By request id: the hash and the tokens to park; the prompt to fetch; the one that is being fetched.
        self._computing: dict[str, tuple[bytes, int]] = {}
        self._queued: dict[str, Remote] = {}
        self._loading: dict[str, Remote] = {}
        # The choices of one request (n > 1) share a prompt. The first fetches it, and the others wait for its blocks.
        self._wanted: set[Remote] = set()
        self._following: dict[str, Remote] = {}

    def add(self, request: Request) -> None:
        params = request.kv_transfer_params
        if not isinstance(params, dict):
            return
        if params.get("do_remote_prefill"):
            self._add_to_decode(request, params)
        elif params.get("do_remote_decode"):
            self._add_to_prefill(request)

    def loadable_tokens(self, request: Request, cached_tokens: int) -> int | None:
        """The tokens that a load would add to those cached, or None to be asked again."""
        if request.request_id in self._queued:
            return max(0, self._handed_tokens(request) - cached_tokens)
        return None if self._following.get(request.request_id) in self._wanted else 0

    def allocated(self, request: Request, tables: Tables, external_tokens: int) -> None:
        remote = self._queued.pop(request.request_id, None)
        if remote is None:
            return
        if external_tokens == 0:
            self._decline(remote)
            return
        tokens = self._handed_tokens(request)
        self._loading[request.request_id] = remote
        self._next().loads.append(Load(request.request_id, remote, tokens, tokens - external_tokens, tables))

    def loads_settled(self, request_ids: Iterable[str]) -> None:
        for request_id in request_ids:
            if (remote := self._loading.pop(request_id, None)) is not None:
                self._wanted.remove(remote)

    def finished(self, request: Request, tables: Tables) -> dict[str, Any] | None:
        """Returns the params for decode if the prompt is parked. vLLM itself keeps the blocks of a pending load."""
        request_id = request.request_id
        self._following.pop(request_id, None)
        if (remote := self._queued.pop(request_id, None)) is not None:
            self._decline(remote)
        if request_id in self._loading:
            self._next().aborts.append(request_id)
        if (computing := self._computing.pop(request_id, None)) is None or request.status not in _COMPUTED:
            return None
        digest, tokens = computing
        computed = request.num_computed_tokens
        if computed < tokens or (self._stops_early and computed != tokens):
            return None
        offer = Offer(secrets.token_urlsafe(24), tuple(self.addresses))
        self._next().parks.append(Park(request_id, offer.key, digest, tokens, tables))
        return offer.to_params()

    def take_orders(self) -> KVConnectorMetadata:
        if self._queued and (now := time.monotonic()) >= self._renew_at:
            self._renew_at = now + self._renew_seconds
            self._next().renewals.extend(self._queued.values())
        orders, self._orders = self._orders, None
        return orders or _NO_ORDERS

    def _add_to_decode(self, request: Request, params: dict[str, Any]) -> None:
        if not self._consumes:
            self._ignore(request, "they ask for a load, and this server's kv_role is kv_producer")
            return
        try:
            remote = Remote(Offer.from_params(params), prompt_hash(request))
        except ValueError as error:
            self._ignore(request, str(error))
            return
        if remote in self._wanted:
            self._following[request.request_id] = remote
        else:
            self._wanted.add(remote)
            self._queued[request.request_id] = remote

    def _add_to_prefill(self, request: Request) -> None:
        if not self._produces:
            self._ignore(request, "they ask to keep the prompt, and this server's kv_role is kv_consumer")
            return
        tokens = self._handed_tokens(request)
        cuts_media = any(each.mm_position.offset + each.mm_position.length > tokens for each in request.mm_features)
        if tokens == 0 or (self._stops_early and cuts_media):
            return
        self._computing[request.request_id] = prompt_hash(request), tokens
        if self._stops_early:
            _shorten(request, tokens)

    def _handed_tokens(self, request: Request) -> int:
        # The hash does not cover embeddings, and a request for the prompt's log-probabilities reads no cache.
        if request.prompt_embeds is not None or request.skip_reading_prefix_cache or request.resumable:
            return 0
        return int(max(0, request.num_prompt_tokens - self._tail_tokens))

    def _decline(self, remote: Remote) -> None:
        self._wanted.remove(remote)
        self._next().declines.append(remote)

    def _ignore(self, request: Request, why: str) -> None:
        _LOG.warning("Ignoring the kv_transfer_params of request %r: %s", request.request_id, why)
        self.statistics = self.statistics or Statistics()
        self.statistics.record("params", "REFUSED")

    def _next(self) -> Orders:
        self._orders = self._orders or Orders()
        return self._orders


def _shorten(request: Request, tokens: int) -> None:
    """Cuts the prompt, which vLLM has no call for. The token that prefill then samples is of no use to anyone."""
    assert request.prompt_token_ids is not None
    request.prompt_token_ids = request.prompt_token_ids[:tokens]
    del request._all_token_ids[tokens:]
    request.num_prompt_tokens = tokens
    request.max_tokens = 1
    request.block_hashes.clear()
    request.update_block_hashes()
