"""The real connectors, with deliberate faults that a request's id picks. Other requests meet none of them."""

import threading
import time
from dataclasses import replace
from typing import Any

import torch
from vllm.distributed.kv_transfer.kv_connector.v1.base import KVConnectorMetadata, KVConnectorTransferResults

import kvbridge as kb
from kvbridge.vllm import KvBridgeConnector, KvBridgeStoreConnector
from kvbridge.vllm._messages import Load, Orders, Park
from kvbridge.vllm._store_messages import StoreOrders

_KERNEL_SECONDS = 2


class FaultyConnector(KvBridgeConnector):
    def __init__(self, vllm_config: Any, role: Any, kv_cache_config: Any) -> None:
        super().__init__(vllm_config, role, kv_cache_config)
        self._skipped: set[str] = set()
        self._kernel: threading.Thread | None = None

    def register_kv_caches(self, kv_caches: dict[str, torch.Tensor]) -> None:
        super().register_kv_caches(kv_caches)
        self._views = list(kv_caches.values())
        self._real_gate = self._worker.gate_after_queued_work
        self._worker.gate_after_queued_work = self._gate

    def bind_connector_metadata(self, connector_metadata: KVConnectorMetadata) -> None:
        if isinstance(connector_metadata, Orders):
            orders: list[Park | Load] = [*connector_metadata.parks, *connector_metadata.loads]
            if any("queue-a-kernel" in each.request_id for each in orders):
                self._queue_a_kernel()
            connector_metadata = self._without_skipped_loads(connector_metadata)
        super().bind_connector_metadata(connector_metadata)

    def get_transfer_results(self, finished_req_ids: set[str]) -> KVConnectorTransferResults:
        if any("never-stop-writing" in each for each in finished_req_ids):
            self._never_stop_writing()
        if self._kernel:
            self._kernel.join()  # On a stream, the next forward pass would come after it.
            self._kernel = None
        results = super().get_transfer_results(finished_req_ids)
        skipped, self._skipped = self._skipped, set()
        return replace(
            results,
            finished_recving=results.finished_recving | skipped,
            failed_recving={each for each in results.failed_recving if "hide-the-failure" not in each},
        )

    def _without_skipped_loads(self, orders: Orders) -> Orders:
        skipped = [each for each in orders.loads if "skip-the-transfer" in each.request_id]
        self._skipped.update(each.request_id for each in skipped)
        return replace(
            orders,
            loads=[each for each in orders.loads if each not in skipped],
            declines=orders.declines + [each.remote for each in skipped],
        )

    def _queue_a_kernel(self) -> None:
        """Simulates a stream that lags: the cache is zero until a thread writes what it should hold."""
        wanted = [each.clone() for each in self._views]
        for view in self._views:
            view.zero_()

        @torch.inference_mode()  # type: ignore[untyped-decorator]
        def write() -> None:
            time.sleep(_KERNEL_SECONDS)
            for view, values in zip(self._views, wanted, strict=True):
                view.copy_(values)

        self._kernel = threading.Thread(target=write)
        self._kernel.start()

    def _gate(self) -> kb.Gate | None:
        return kb.Gate.after(self._kernel.join) if self._kernel else self._real_gate()

    def _never_stop_writing(self) -> None:
        """A pool that retires during a write that does not end is quarantined."""
        pool = self._worker.cache.pools[0]
        self._lease = pool.claim([0])
        self._writing = self._lease.writing()
        pool.retire()


class FaultyStoreConnector(KvBridgeStoreConnector):
    _corrupting = False

    def on_new_request(self, request: Any) -> None:
        self._corrupting = "corrupt-the-entries" in request.request_id
        super().on_new_request(request)

    def build_connector_meta(self, scheduler_output: Any) -> KVConnectorMetadata:
        """Stores other blocks' bytes under the right keys, which no check of the store's can notice."""
        orders = super().build_connector_meta(scheduler_output)
        if self._corrupting and isinstance(orders, StoreOrders):
            for number, save in orders.saves.items():
                own = save.tables[0]
                others = [each for each in range(1, self._kv_cache_config.num_blocks) if each not in own]
                orders.saves[number] = replace(save, tables=(others[: len(own)],))
        return orders
