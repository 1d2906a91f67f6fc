"""The part of vLLM's connector interface that both connectors answer alike."""

import logging
from typing import Any, Protocol

import torch
from vllm.distributed.kv_transfer.kv_connector.v1.base import KVConnectorBase_V1, SupportsHMA
from vllm.v1.request import Request

import kvbridge as kb

from ._statistics import Statistics


class Half(Protocol):
    """A connector's part in the scheduler, or in a worker."""

    statistics: Statistics | None


class BaseConnector(KVConnectorBase_V1, SupportsHMA):
    """Whole requests move between steps, so the hooks of a forward pass have nothing to do."""

    _half: Half | None = None
    _bridge: kb.Bridge | None = None

    def get_loaded_kv_cache_group_ids(self, request: Request) -> tuple[int, ...]:
        """None, so that vLLM still zeroes new blocks: a load leaves the rest of its last block as it was."""
        return ()

    def request_finished(self, request: Request, block_ids: list[int]) -> tuple[bool, dict[str, Any] | None]:
        return self.request_finished_all_groups(request, (block_ids,))

    def start_load_kv(self, forward_context: Any, **kwargs: Any) -> None:
        """The loads have started already."""

    def wait_for_layer_load(self, layer_name: str) -> None:
        """A request is not scheduled until all of its layers have arrived."""

    def save_kv_layer(self, layer_name: str, kv_layer: torch.Tensor, attn_metadata: Any, **kwargs: Any) -> None:
        """Blocks are read where they are, in a later step."""

    def wait_for_save(self) -> None:
        """vLLM keeps such blocks until they are reported."""

    def shutdown(self) -> None:
        if self._bridge:
            self._bridge.close()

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


def send_logs_to_vllm() -> None:
    """vLLM configures only its own loggers."""
    ours, theirs = logging.getLogger("kvbridge"), logging.getLogger("vllm")
    if not ours.hasHandlers():
        ours.handlers = list(theirs.handlers)
        ours.setLevel(theirs.level)
