"""The half of the connector that runs in each of vLLM's workers, with the JVM.

vLLM frees a request's blocks once every worker has reported it, so a worker reports it once, when it has settled.
"""

import logging

import torch
from vllm.config import VllmConfig
from vllm.logger import init_logger
from vllm.v1.kv_cache_interface import KVCacheConfig

import kvbridge as kb

from ._messages import Load, Orders, Park, Remote
from ._rank import Rank, rank_in_engine
from ._settings import Settings, address_of_worker

_LOG = init_logger("vllm.kvbridge")
_CONNECT_SECONDS = 10


class WorkerHalf(Rank[Park | Load]):
    def __init__(
        self, config: VllmConfig, cache: KVCacheConfig, views: dict[str, torch.Tensor], settings: Settings
    ) -> None:
        roles, parallel = config.kv_transfer_config, config.parallel_config
        assert roles is not None
        ranks = parallel.tensor_parallel_size * parallel.pipeline_parallel_size
        worker = parallel.data_parallel_index * ranks + rank_in_engine()
        listens = roles.is_kv_producer
        super().__init__(
            config,
            cache,
            views,
            settings,
            listen=address_of_worker(settings.listen, worker) if listens else None,
            advertise=address_of_worker(settings.advertise, worker) if listens and settings.advertise else None,
            without_secret=settings.without_secret,
        )
        self._settings = settings
        self._loads: dict[str, kb.Operation] = {}
        # Decode can hear of a prompt a step before this worker does. An unknown key must not take all of its time.
        self._server = kb.PromptServer(self.cache, wait_for_park=settings.load_seconds / 3) if listens else None
        self._client = kb.PromptClient(self.cache, settings.allowed_hosts)
        for dialling in [self._client.connect(each, _CONNECT_SECONDS) for each in settings.connect_to]:
            if not (outcome := dialling.wait()).succeeded:
                _LOG.warning("A server of connect_to is left for its first request to dial: %s", outcome.detail)

    def start(self, orders: Orders) -> None:
        gate = self.gate_after_queued_work() if orders.parks or orders.loads else None
        for park in orders.parks:
            self._park(park, gate)
        for load in orders.loads:
            self._load(load, gate)
        for request_id in orders.aborts:
            if request_id in self._loads:
                self._loads[request_id].cancel()
        if self._rank == 0:
            for remote in orders.renewals:
                self._tell_prefill(remote, keep=True)
            for remote in orders.declines:
                self._tell_prefill(remote, keep=False)
        if orders.parks or orders.loads:
            self._report_held()

    def _park(self, park: Park, gate: kb.Gate | None) -> None:
        assert self._server is not None
        key = kb.PromptKey(park.key, park.prompt_hash)
        with self.cache.claim(park.tokens, self.layout.tables(park.tables)) as slots:
            self._watch(park, self._server.park(key, slots.after(gate) if gate else slots, self._settings.hold_seconds))

    def _load(self, load: Load, gate: kb.Gate | None) -> None:
        try:
            prompt = self._prompt(load.remote)
        except ValueError as error:
            self._report().record("load", "FORBIDDEN")
            self._fail(load, str(error))
            self._results.finished_recving.add(load.request_id)
            return
        with self.cache.claim(load.tokens, self.layout.tables(load.tables)) as slots:
            wanted = slots.skipping(load.cached_tokens)
            arrival = prompt.fetch(wanted.after(gate) if gate else wanted, self._settings.load_seconds)
        self._loads[load.request_id] = arrival
        self._watch(load, arrival)

    def _settled(self, order: Park | Load, outcome: kb.Outcome, seconds: float) -> None:
        self._report().record_outcome("park" if isinstance(order, Park) else "load", outcome, seconds)
        if isinstance(order, Park):
            self._results.finished_sending.add(order.request_id)
            return
        del self._loads[order.request_id]
        self._results.finished_recving.add(order.request_id)
        if not outcome.succeeded:
            self._fail(order, f"{outcome.reason}: {outcome.detail}", outcome.reason == "CANCELLED")
            if outcome.reason != "REFUSED":  # Then the key may be another request's, which will still come for it.
                self._tell_prefill(order.remote, keep=False)

    def _fail(self, load: Load, why: str, aborted: bool = False) -> None:
        self._results.failed_recving.add(load.request_id)
        _LOG.log(logging.DEBUG if aborted else logging.WARNING, "Could not load request %r: %s", load.request_id, why)

    def _tell_prefill(self, remote: Remote, keep: bool) -> None:
        """Nothing waits for the answer: if the word is lost, prefill's own deadline frees the prompt."""
        try:
            prompt = self._prompt(remote)
        except ValueError:
            return  # The load, if one follows, reports the address.
        if keep:
            prompt.renew()
        else:
            prompt.decline()

    def _prompt(self, remote: Remote) -> kb.RemotePrompt:
        return self._client.prompt(remote.offer.addresses, kb.PromptKey(remote.offer.key, remote.prompt_hash))
