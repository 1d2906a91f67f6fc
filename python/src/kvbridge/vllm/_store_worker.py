"""The half of the store connector that runs in each of vLLM's workers. It reports a copy once, when it has settled."""

import logging
from collections.abc import Callable

import torch
from vllm.config import VllmConfig
from vllm.logger import init_logger
from vllm.v1.kv_cache_interface import KVCacheConfig

import kvbridge as kb
from kvbridge.store import Batch, Keys, Namespace

from ._rank import Rank
from ._settings import StoreConnectorSettings
from ._store_messages import Copy, Report, StoreOrders

_LOG = init_logger("vllm.kvbridge")


class StoreWorkerHalf(Rank[str | int]):
    _namespace: Namespace

    def __init__(
        self, config: VllmConfig, cache: KVCacheConfig, views: dict[str, torch.Tensor], settings: StoreConnectorSettings
    ) -> None:
        super().__init__(config, cache, views, settings, whole_windows=True)
        self._settings = settings
        self._store = settings.open_store(self.bridge)
        self._loads: dict[str, Batch] = {}
        self._unsent: Report | None = None
        self._shapes = {self._rank: self.cache.shape}

    def start(self, orders: StoreOrders) -> None:
        if orders.format:
            self._namespace = orders.format.namespace()
            self._shapes = {}
        gate = self.gate_after_queued_work() if orders.loads or orders.saves else None
        for request_id, load in orders.loads.items():
            self._loads[request_id] = self._copy(self._store.get, load, gate, self._settings.load_seconds)
            self._watch(request_id, self._loads[request_id])
        for number, save in orders.saves.items():
            self._watch(number, self._copy(self._store.put, save, gate, self._settings.save_seconds))
        for request_id in orders.aborts:
            if request_id in self._loads:
                self._loads[request_id].cancel()
        if orders.loads or orders.saves:
            self._report_held()

    def take_report(self) -> Report | None:
        report, self._unsent = self._unsent, None
        return Report(shapes=self._shapes) if self._shapes else report

    def _copy(
        self, call: Callable[[Keys, kb.Slots, float], Batch], copy: Copy, gate: kb.Gate | None, seconds: float
    ) -> Batch:
        with self.cache.claim(copy.end, self.layout.tables(copy.tables)) as slots:
            wanted = slots.skipping(copy.start)
            return call(copy.chain.keys(self._namespace), wanted.after(gate) if gate else wanted, seconds)

    def _settled(self, order: str | int, outcome: kb.Outcome, seconds: float) -> None:
        self._report().record_outcome("save" if isinstance(order, int) else "load", outcome, seconds)
        if isinstance(order, int):
            self._unsent = self._unsent or Report()
            self._unsent.settled_saves.append(order)
            return
        del self._loads[order]
        self._results.finished_recving.add(order)
        if not outcome.succeeded:
            self._results.failed_recving.add(order)
            level = logging.DEBUG if outcome.reason == "CANCELLED" else logging.WARNING
            _LOG.log(level, "Could not load request %r from the store: %s: %s", order, outcome.reason, outcome.detail)
