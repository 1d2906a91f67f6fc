"""vLLM's connector interface. vLLM builds it once in the scheduler and once in each worker."""

from typing import Any

import torch
from vllm.config import VllmConfig
from vllm.distributed.kv_transfer.kv_connector.v1.base import (
    KVConnectorHandshakeMetadata,
    KVConnectorMetadata,
    KVConnectorRole,
    KVConnectorTransferResults,
)
from vllm.logger import init_logger
from vllm.v1.core.kv_cache_manager import KVCacheBlocks
from vllm.v1.kv_cache_interface import KVCacheConfig
from vllm.v1.metrics.cache_hit_source import CacheHitSource
from vllm.v1.outputs import KVConnectorOutput
from vllm.v1.request import Request

from ._base import BaseConnector, send_logs_to_vllm
from ._messages import Listening, Orders, Tables
from ._scheduler import SchedulerHalf
from ._settings import Settings
from ._statistics import Meters
from ._worker import WorkerHalf

_LOG = init_logger("vllm.kvbridge")


class KvBridgeConnector(BaseConnector):
    """Prefill parks each finished prompt under a random key, and decode fetches it between its steps."""

    _cache_hit_source = CacheHitSource.P2P
    _scheduler: SchedulerHalf
    _worker: WorkerHalf

    def __init__(self, vllm_config: VllmConfig, role: KVConnectorRole, kv_cache_config: KVCacheConfig) -> None:
        super().__init__(vllm_config, role, kv_cache_config)
        self._settings = Settings.read(self._kv_transfer_config.kv_connector_extra_config)
        if role == KVConnectorRole.SCHEDULER:
            self._half = self._scheduler = SchedulerHalf(vllm_config, kv_cache_config, self._settings)

    # In the scheduler

    def set_xfer_handshake_metadata_pp_aware(
        self, metadata: dict[tuple[int, int], KVConnectorHandshakeMetadata]
    ) -> None:
        by_rank = (metadata[stage_and_rank] for stage_and_rank in sorted(metadata))
        self._scheduler.addresses = [each.address for each in by_rank if isinstance(each, Listening)]

    def on_new_request(self, request: Request) -> None:
        self._scheduler.add(request)

    def get_num_new_matched_tokens(self, request: Request, num_computed_tokens: int) -> tuple[int | None, bool]:
        tokens = self._scheduler.loadable_tokens(request, num_computed_tokens)
        return tokens, bool(tokens)

    def update_state_after_alloc(self, request: Request, blocks: KVCacheBlocks, num_external_tokens: int) -> None:
        self._scheduler.allocated(request, blocks.get_block_ids() if num_external_tokens else (), num_external_tokens)

    def build_connector_meta(self, scheduler_output: Any) -> KVConnectorMetadata:
        return self._scheduler.take_orders()

    def update_connector_output(self, connector_output: KVConnectorOutput) -> None:
        if connector_output.finished_recving:
            self._scheduler.loads_settled(connector_output.finished_recving)

    def request_finished_all_groups(self, request: Request, block_ids: Tables) -> tuple[bool, dict[str, Any] | None]:
        params = self._scheduler.finished(request, block_ids)
        return params is not None, params

    # In a worker

    def register_kv_caches(self, kv_caches: dict[str, torch.Tensor]) -> None:
        send_logs_to_vllm()
        self._half = self._worker = WorkerHalf(self._vllm_config, self._kv_cache_config, kv_caches, self._settings)
        self._bridge = self._worker.bridge
        address = self._bridge.address or "no port"
        _LOG.info("kvbridge has the cache of %s, and listens on %s", self._worker.model, address)

    def get_handshake_metadata(self) -> Listening | None:
        address = self._worker.bridge.address
        return Listening(address) if address else None

    def bind_connector_metadata(self, connector_metadata: KVConnectorMetadata) -> None:
        """Starts the step's work before its forward pass is queued, so that no gate waits for that pass."""
        self._connector_metadata = connector_metadata
        if type(connector_metadata) is Orders:
            self._worker.start(connector_metadata)

    def get_transfer_results(self, finished_req_ids: set[str]) -> KVConnectorTransferResults:
        return self._worker.take_results()

    # In the API server

    @classmethod
    def build_prom_metrics(
        cls,
        vllm_config: VllmConfig,
        metric_types: Any,
        labelnames: list[str],
        per_engine_labelvalues: dict[int, list[object]],
    ) -> Meters:
        return Meters(vllm_config, metric_types, labelnames, per_engine_labelvalues)
