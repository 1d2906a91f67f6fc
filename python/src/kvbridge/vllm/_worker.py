"""The half of the connector that runs in each of vLLM's workers, with the JVM.

vLLM frees a request's blocks once every worker has reported it, so a worker reports it once, when it has settled.
"""

import itertools
import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

import torch
from vllm.config import VllmConfig
from vllm.distributed.kv_transfer.kv_connector.v1.base import KVConnectorTransferResults
from vllm.logger import init_logger

import kvbridge as kb

from ._layout import Layout
from ._messages import Load, Orders, Park, Remote
from ._settings import Settings, address_of_worker
from ._statistics import Statistics

_LOG = init_logger("vllm.kvbridge")
QUARANTINE_EXIT_CODE = 70
_CONNECT_SECONDS = 10


@dataclass
class _Pending:
    order: Park | Load
    operation: kb.Operation
    started: float


class WorkerHalf:
    def __init__(
        self,
        config: VllmConfig,
        settings: Settings,
        layout: Layout,
        model: str,
        device: torch.device,
        tensor_rank: int,
        stage: int,
    ) -> None:
        roles, parallel = config.kv_transfer_config, config.parallel_config
        assert roles is not None
        ranks, stages = parallel.tensor_parallel_size, parallel.pipeline_parallel_size
        self.statistics: Statistics | None = None
        self._settings = settings
        self._layout = layout
        self.gate_after_queued_work: Callable[[], kb.Gate | None] = partial(_gate_after_queued_work, device)
        self._rank = stage * ranks + tensor_rank
        self._ids = itertools.count()
        self._pending: dict[int, _Pending] = {}
        self._loads: dict[str, kb.Operation] = {}
        self._results = KVConnectorTransferResults()

        worker = parallel.data_parallel_index * ranks * stages + self._rank
        listens = roles.is_kv_producer
        kb.warm_up()
        self.bridge = kb.Bridge(
            listen=address_of_worker(settings.listen, worker) if listens else None,
            advertise=address_of_worker(settings.advertise, worker) if listens and settings.advertise else None,
            secret=os.environ.get("KVBRIDGE_SECRET") or None,
            without_secret=settings.without_secret,
            tls_cert=settings.tls_cert,
            tls_key=settings.tls_key,
            tls_ca=settings.tls_ca,
            tls_name=settings.tls_name,
            paths=settings.paths,
            options={name: _text(value) for name, value in settings.options.items()},
            on_quarantine=_end_process,
        )
        self.cache = kb.KvCache(
            self.bridge, model, layout.groups, tensor_rank=(tensor_rank, ranks), stage=(stage, stages)
        )
        self._queue = kb.CompletionQueue()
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
            self._report().record_held(self._rank, self.cache.held_blocks)

    def take_results(self) -> KVConnectorTransferResults:
        if self._pending and (events := self._queue.poll()):
            for event in events:
                if event.quarantined:
                    _end_process(event.outcome.detail)
                if event.settled:
                    self._settled(self._pending.pop(event.id), event.outcome)
            self._report().record_held(self._rank, self.cache.held_blocks)
        results, self._results = self._results, KVConnectorTransferResults()
        return results

    def _park(self, park: Park, gate: kb.Gate | None) -> None:
        assert self._server is not None
        key = kb.PromptKey(park.key, park.prompt_hash)
        with self.cache.claim(park.tokens, self._layout.tables(park.tables)) as slots:
            self._watch(park, self._server.park(key, slots.after(gate) if gate else slots, self._settings.hold_seconds))

    def _load(self, load: Load, gate: kb.Gate | None) -> None:
        try:
            prompt = self._prompt(load.remote)
        except ValueError as error:
            self._report().record("load", "FORBIDDEN")
            self._fail(load, str(error))
            self._results.finished_recving.add(load.request_id)
            return
        with self.cache.claim(load.tokens, self._layout.tables(load.tables)) as slots:
            wanted = slots.skipping(load.cached_tokens)
            arrival = prompt.fetch(wanted.after(gate) if gate else wanted, self._settings.load_seconds)
        self._loads[load.request_id] = arrival
        self._watch(load, arrival)

    def _watch(self, order: Park | Load, operation: kb.Operation) -> None:
        number = next(self._ids)
        self._pending[number] = _Pending(order, operation, time.monotonic())
        self._queue.watch(number, operation)

    def _settled(self, pending: _Pending, outcome: kb.Outcome) -> None:
        order = pending.order
        self._report().record(
            "park" if isinstance(order, Park) else "load",
            "OK" if outcome.succeeded else outcome.reason,
            outcome.path or "",
            outcome.bytes,
            time.monotonic() - pending.started,
        )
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

    def _report(self) -> Statistics:
        self.statistics = self.statistics or Statistics()
        return self.statistics


def _gate_after_queued_work(device: torch.device) -> kb.Gate | None:
    """Kernels that are already queued may still write the blocks: they compute a prompt, or zero new blocks."""
    if device.type == "cpu":
        return None
    if device.type == "cuda":
        return kb.Gate.after_stream(torch.cuda.current_stream(device))
    return kb.Gate.after(torch.accelerator.current_stream(device).record_event().synchronize)


def _text(option: str | int | bool) -> str:
    return str(option).lower() if isinstance(option, bool) else str(option)


def _end_process(why: str) -> NoReturn:
    """Something may still write to the cache, and only the end of the process is sure to stop it."""
    _LOG.critical("kvbridge quarantined cache blocks, so this worker ends: %s", why)
    os._exit(QUARANTINE_EXIT_CODE)
