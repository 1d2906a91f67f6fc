"""vLLM's connector interface, for the store. vLLM builds it once in the scheduler and once in each worker."""

from typing import Any

import torch
from vllm.config import VllmConfig
from vllm.distributed.kv_transfer.kv_connector.v1.base import (
    KVConnectorMetadata,
    KVConnectorRole,
    KVConnectorTransferResults,
)
from vllm.logger import init_logger
from vllm.v1.core.kv_cache_manager import KVCacheBlocks
from vllm.v1.kv_cache_interface import KVCacheConfig
from vllm.v1.outputs import KVConnectorOutput
from vllm.v1.request import Request

from ._base import BaseConnector, send_logs_to_vllm
from ._messages import Tables
from ._settings import StoreConnectorSettings
from ._statistics import StoreMeters
from ._store_messages import Report, StoreOrders
from ._store_saves import Saves
from ._store_scheduler import StoreSchedulerHalf
from ._store_worker import StoreWorkerHalf

_LOG = init_logger("vllm.kvbridge")


class KvBridgeStoreConnector(BaseConnector):
    """Saves the prefixes that this engine computes, and loads those that any engine has saved."""

    _scheduler: StoreSchedulerHalf
    _worker: StoreWorkerHalf

    def __init__(self, vllm_config: VllmConfig, role: KVConnectorRole, kv_cache_config: KVCacheConfig) -> None:
        super().__init__(vllm_config, role, kv_cache_config)
        send_logs_to_vllm()
        self._settings = StoreConnectorSettings.read(self._kv_transfer_config.kv_connector_extra_config)
        if role == KVConnectorRole.SCHEDULER:
            self._half = self._scheduler = StoreSchedulerHalf(vllm_config, kv_cache_config, self._settings)
            self._bridge = self._scheduler.bridge

    @property
    def requires_kv_delivery(self) -> bool:
        return False

    # In the scheduler

    def bind_gpu_block_pool(self, gpu_block_pool: Any) -> None:
        ranks = self._vllm_config.parallel_config.world_size
        self._scheduler.saves = Saves(self._kv_cache_config, gpu_block_pool, ranks)

    def on_new_request(self, request: Request) -> None:
        self._scheduler.add(request)

    def get_num_new_matched_tokens(self, request: Request, num_computed_tokens: int) -> tuple[int | None, bool]:
        tokens = self._scheduler.loadable_tokens(request, num_computed_tokens)
        return tokens, bool(tokens)

    def update_state_after_alloc(self, request: Request, blocks: KVCacheBlocks, num_external_tokens: int) -> None:
        self._scheduler.allocated(request, blocks.get_block_ids() if num_external_tokens else (), num_external_tokens)

    def build_connector_meta(self, scheduler_output: Any) -> KVConnectorMetadata:
        return self._scheduler.take_orders(scheduler_output)

    def update_connector_output(self, connector_output: KVConnectorOutput) -> None:
        if connector_output.finished_recving:
            self._scheduler.loads_settled(connector_output.finished_recving, connector_output.failed_recving)
        if isinstance(report := connector_output.kv_connector_worker_meta, Report):
            self._scheduler.reported(report)

    def request_finished_all_groups(self, request: Request, block_ids: Tables) -> tuple[bool, dict[str, Any] | None]:
        self._scheduler.finished(request, block_ids)
        return False, None

    def has_pending_push_work(self) -> bool:
        return self._scheduler.busy

    def reset_cache(self) -> bool:
        self._scheduler.new_epoch()
        return True

    # In a worker

    def register_kv_caches(self, kv_caches: dict[str, torch.Tensor]) -> None:
        self._half = self._worker = StoreWorkerHalf(self._vllm_config, self._kv_cache_config, kv_caches, self._settings)
        self._bridge = self._worker.bridge
        _LOG.info("kvbridge stores the prefixes of %s", self._worker.model)

    def bind_connector_metadata(self, connector_metadata: KVConnectorMetadata) -> None:
        """Starts the step's work before its forward pass is queued, so that no gate waits for that pass."""
        self._connector_metadata = connector_metadata
        if type(connector_metadata) is StoreOrders:
            self._worker.start(connector_metadata)

    def get_transfer_results(self, finished_req_ids: set[str]) -> KVConnectorTransferResults:
        return self._worker.take_results()

    def build_connector_worker_meta(self) -> Report | None:
        return self._worker.take_report()

    # In the API server

    @classmethod
    def build_prom_metrics(
        cls,
        vllm_config: VllmConfig,
        metric_types: Any,
        labelnames: list[str],
        per_engine_labelvalues: dict[int, list[object]],
    ) -> StoreMeters:
        return StoreMeters(vllm_config, metric_types, labelnames, per_engine_labelvalues)
