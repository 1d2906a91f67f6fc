"""vLLM's connector interface. vLLM builds it once in the scheduler and once in each worker."""

import logging
from typing import Any

import torch
from vllm.config import VllmConfig
from vllm.distributed import get_pp_group, get_tp_group
from vllm.distributed.kv_transfer.kv_connector.v1.base import (
    KVConnectorBase_V1,
    KVConnectorHandshakeMetadata,
    KVConnectorMetadata,
    KVConnectorRole,
    KVConnectorTransferResults,
    SupportsHMA,
)
from vllm.logger import init_logger
from vllm.v1.core.kv_cache_manager import KVCacheBlocks
from vllm.v1.kv_cache_interface import KVCacheConfig
from vllm.v1.metrics.cache_hit_source import CacheHitSource
from vllm.v1.outputs import KVConnectorOutput
from vllm.v1.request import Request

from ._identity import model_identity
from ._layout import Layout, window_blocks
from ._messages import Listening, Orders, Tables
from ._scheduler import SchedulerHalf
from ._settings import Settings
from ._statistics import Meters, Statistics
from ._worker import WorkerHalf

_LOG = init_logger("vllm.kvbridge")


class KvBridgeConnector(KVConnectorBase_V1, SupportsHMA):
    """Prefill parks each finished prompt under a random key, and decode fetches it between its steps."""

    _cache_hit_source = CacheHitSource.P2P
    _scheduler: SchedulerHalf
    _worker: WorkerHalf

    def __init__(self, vllm_config: VllmConfig, role: KVConnectorRole, kv_cache_config: KVCacheConfig) -> None:
        super().__init__(vllm_config, role, kv_cache_config)
        self._settings = Settings.read(self._kv_transfer_config.kv_connector_extra_config)
        self._half: SchedulerHalf | WorkerHalf | None = None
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

    def get_loaded_kv_cache_group_ids(self, request: Request) -> tuple[int, ...]:
        """None, so that vLLM still zeroes new blocks: a load leaves the rest of its last block as it was."""
        return ()

    def update_state_after_alloc(self, request: Request, blocks: KVCacheBlocks, num_external_tokens: int) -> None:
        self._scheduler.allocated(request, blocks.get_block_ids() if num_external_tokens else (), num_external_tokens)

    def build_connector_meta(self, scheduler_output: Any) -> KVConnectorMetadata:
        return self._scheduler.take_orders()

    def update_connector_output(self, connector_output: KVConnectorOutput) -> None:
        if connector_output.finished_recving:
            self._scheduler.loads_settled(connector_output.finished_recving)

    def request_finished(self, request: Request, block_ids: list[int]) -> tuple[bool, dict[str, Any] | None]:
        return self.request_finished_all_groups(request, (block_ids,))

    def request_finished_all_groups(self, request: Request, block_ids: Tables) -> tuple[bool, dict[str, Any] | None]:
        params = self._scheduler.finished(request, block_ids)
        return params is not None, params

    # In a worker

    def register_kv_caches(self, kv_caches: dict[str, torch.Tensor]) -> None:
        _send_logs_to_vllm()
        config = self._vllm_config
        layout = Layout(config, self._kv_cache_config, kv_caches, self._settings.extra_backends)
        model = model_identity(config, self._settings.model_id) + window_blocks(self._kv_cache_config)
        device = next(iter(kv_caches.values())).device
        self._half = self._worker = WorkerHalf(
            config, self._settings, layout, model, device, get_tp_group().rank_in_group, get_pp_group().rank_in_group
        )
        _LOG.info("kvbridge has the cache of %s, and listens on %s", model, self._worker.bridge.address or "no port")

    def get_handshake_metadata(self) -> Listening | None:
        address = self._worker.bridge.address
        return Listening(address) if address else None

    def bind_connector_metadata(self, connector_metadata: KVConnectorMetadata) -> None:
        """Starts the step's work before its forward pass is queued, so that no gate waits for that pass."""
        self._connector_metadata = connector_metadata
        if type(connector_metadata) is Orders:
            self._worker.start(connector_metadata)

    def start_load_kv(self, forward_context: Any, **kwargs: Any) -> None:
        """The loads have started already."""

    def wait_for_layer_load(self, layer_name: str) -> None:
        """A request is not scheduled until all of its layers have arrived."""

    def save_kv_layer(self, layer_name: str, kv_layer: torch.Tensor, attn_metadata: Any, **kwargs: Any) -> None:
        """Decode reads the blocks where they are."""

    def wait_for_save(self) -> None:
        """vLLM keeps a parked prompt's blocks until it is reported."""

    def get_transfer_results(self, finished_req_ids: set[str]) -> KVConnectorTransferResults:
        return self._worker.take_results()

    # In both, and in the API server

    def shutdown(self) -> None:
        if isinstance(self._half, WorkerHalf):
            self._half.bridge.close()

    def get_kv_connector_stats(self) -> Statistics | None:
        if self._half is None:
            return None
        statistics, self._half.statistics = self._half.statistics, None
        return statistics

    @classmethod
    def supports_sleep_mode(cls, kv_transfer_config: Any) -> bool:
        """Sleep unmaps the cache, which peers and network cards have mapped."""
        return False

    @classmethod
    def build_kv_connector_stats(cls, data: dict[str, Any] | None = None) -> Statistics:
        return Statistics(data or {})

    @classmethod
    def build_prom_metrics(
        cls,
        vllm_config: VllmConfig,
        metric_types: Any,
        labelnames: list[str],
        per_engine_labelvalues: dict[int, list[object]],
    ) -> Meters:
        return Meters(vllm_config, metric_types, labelnames, per_engine_labelvalues)


def _send_logs_to_vllm() -> None:
    """vLLM configures only its own loggers."""
    ours, theirs = logging.getLogger("kvbridge"), logging.getLogger("vllm")
    if not ours.hasHandlers():
        ours.handlers = list(theirs.handlers)
        ours.setLevel(theirs.level)
