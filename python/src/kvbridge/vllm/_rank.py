"""What both connectors have in each of vLLM's workers: a bridge that has adopted the rank's cache."""

import itertools
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar

import torch
from vllm.config import VllmConfig
from vllm.distributed import get_pp_group, get_tp_group
from vllm.distributed.kv_transfer.kv_connector.v1.base import KVConnectorTransferResults
from vllm.v1.kv_cache_interface import KVCacheConfig

import kvbridge as kb
from kvbridge._engines.settings import end_process

from ._identity import model_identity
from ._layout import Layout, window_blocks
from ._settings import Settings, StoreConnectorSettings
from ._statistics import Statistics

OrderT = TypeVar("OrderT")


def rank_in_engine() -> int:
    return int(get_pp_group().rank_in_group * get_tp_group().world_size + get_tp_group().rank_in_group)


class Rank(Generic[OrderT]):
    def __init__(
        self,
        config: VllmConfig,
        cache: KVCacheConfig,
        views: dict[str, torch.Tensor],
        settings: Settings | StoreConnectorSettings,
        *,
        whole_windows: bool = False,
        **listening: Any,
    ) -> None:
        self.layout = Layout(config, cache, views, settings.extra_backends, whole_windows)
        self.model = model_identity(config, settings.model_id) + window_blocks(cache)
        self.statistics: Statistics | None = None
        device = next(iter(views.values())).device
        self.gate_after_queued_work: Callable[[], kb.Gate | None] = partial(_gate_after_queued_work, device)
        self._rank = rank_in_engine()
        self._ids = itertools.count()
        self._pending: dict[int, tuple[OrderT, kb.Operation, float]] = {}
        self._results = KVConnectorTransferResults()

        kb.warm_up()
        self.bridge = settings.start_bridge(**listening)
        ranks, stages = get_tp_group(), get_pp_group()
        self.cache = kb.KvCache(
            self.bridge,
            self.model,
            self.layout.groups,
            tensor_rank=(ranks.rank_in_group, ranks.world_size),
            stage=(stages.rank_in_group, stages.world_size),
        )
        self._queue = kb.CompletionQueue()

    def take_results(self) -> KVConnectorTransferResults:
        if self._pending and (events := self._queue.poll()):
            for event in events:
                if event.quarantined:
                    end_process(event.outcome.detail)
                if event.settled:
                    order, _, started = self._pending.pop(event.id)
                    self._settled(order, event.outcome, time.monotonic() - started)
            self._report_held()
        results, self._results = self._results, KVConnectorTransferResults()
        return results

    def _settled(self, order: OrderT, outcome: kb.Outcome, seconds: float) -> None:
        raise NotImplementedError

    def _watch(self, order: OrderT, operation: kb.Operation) -> None:
        number = next(self._ids)
        self._pending[number] = order, operation, time.monotonic()
        self._queue.watch(number, operation)

    def _report(self) -> Statistics:
        self.statistics = self.statistics or Statistics()
        return self.statistics

    def _report_held(self) -> None:
        self._report().record_held(self._rank, self.cache.held_blocks)


def _gate_after_queued_work(device: torch.device) -> kb.Gate | None:
    """Kernels that are already queued may still write the blocks: they compute a prompt, or zero new blocks."""
    if device.type == "cpu":
        return None
    if device.type == "cuda":
        return kb.Gate.after_stream(torch.cuda.current_stream(device))
    return kb.Gate.after(torch.accelerator.current_stream(device).record_event().synchronize)
