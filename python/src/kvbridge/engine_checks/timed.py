"""The real connector, which also logs what it costs the process that it runs in."""

import json
import time
import timeit
from collections.abc import Callable
from typing import Any

import psutil
import torch
from vllm.distributed.kv_transfer.kv_connector.v1.base import KVConnectorRole

from kvbridge.vllm import KvBridgeConnector
from kvbridge.vllm._messages import NoOrders

from .speed import COST_MARK

_CALLS = 20_000


class TimedConnector(KvBridgeConnector):
    def __init__(self, vllm_config: Any, role: Any, kv_cache_config: Any) -> None:
        super().__init__(vllm_config, role, kv_cache_config)
        if role == KVConnectorRole.SCHEDULER:
            _log(idleSchedulerStepMicros=_micros(self._idle_scheduler_step))

    def register_kv_caches(self, kv_caches: dict[str, torch.Tensor]) -> None:
        resident, started = psutil.Process().memory_info().rss, time.monotonic()
        super().register_kv_caches(kv_caches)
        _log(
            addedStartSeconds=time.monotonic() - started,
            addedMiB=(psutil.Process().memory_info().rss - resident) / 2**20,
        )
        self._no_orders, self._none_finished = NoOrders(), set[str]()
        _log(idleWorkerStepMicros=_micros(self._idle_worker_step), emptyPollMicros=_micros(self._worker._queue.poll))

    def _idle_scheduler_step(self) -> None:
        self.build_connector_meta(None)
        self.get_kv_connector_stats()

    def _idle_worker_step(self) -> None:
        """The calls of vLLM's step that this connector overrides."""
        self.bind_connector_metadata(self._no_orders)
        self.start_load_kv(None)
        self.wait_for_save()
        self.get_transfer_results(self._none_finished)
        self.get_kv_connector_stats()


def _micros(call: Callable[[], object]) -> float:
    return sorted(timeit.repeat(call, number=_CALLS, repeat=9))[4] / _CALLS * 1e6


def _log(**figures: float) -> None:
    print(COST_MARK + json.dumps({name: round(value, 2) for name, value in figures.items()}), flush=True)
