"""The connector's figures, in vLLM's log and on its /metrics."""

from collections import Counter
from typing import Any

from vllm.distributed.kv_transfer.kv_connector.v1.metrics import KVConnectorPromMetrics, KVConnectorStats

import kvbridge as kb

_BUCKET_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Statistics(KVConnectorStats):
    """What has settled since the last report. `data` holds only lists and plain values, so that it can be sent."""

    def record(self, operation: str, result: str, path: str = "", size: int = 0, seconds: float = 0) -> None:
        self.data.setdefault("operations", []).append((operation, result, path, size, seconds))

    def record_outcome(self, operation: str, outcome: kb.Outcome, seconds: float) -> None:
        self.record(
            operation, "OK" if outcome.succeeded else outcome.reason, outcome.path or "", outcome.bytes, seconds
        )

    def record_held(self, rank: int, blocks: int) -> None:
        self.data.setdefault("held", []).append((rank, blocks))

    def reset(self) -> None:
        self.data.clear()

    def is_empty(self) -> bool:
        return not self.data

    def aggregate(self, other: KVConnectorStats) -> KVConnectorStats:
        for name, rows in other.data.items():
            self.data.setdefault(name, []).extend(rows)
        return self

    def reduce(self) -> dict[str, int | float]:
        rows = self.data.get("operations", ())
        figures: dict[str, int | float] = dict(Counter(f"{operation} {result}" for operation, result, *_ in rows))
        if loads := [(size, seconds) for *kind, _, size, seconds in rows if kind == ["load", "OK"]]:
            figures["loaded MiB"] = round(sum(size for size, _ in loads) / 2**20, 1)
            figures["mean load ms"] = round(sum(seconds for _, seconds in loads) / len(loads) * 1000, 1)
        return figures


class Meters(KVConnectorPromMetrics):
    prefix = "vllm:kvbridge"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        labels = self._labelnames
        self._operations: Any = self._counter_cls(
            name=f"{self.prefix}_operations",
            documentation="Operations that have ended. Those that move blocks count once for each rank.",
            labelnames=[*labels, "operation", "result", "path"],
        )
        self._bytes: Any = self._counter_cls(
            name=f"{self.prefix}_loaded_bytes",
            documentation="Bytes of the loads that succeeded.",
            labelnames=[*labels, "path"],
        )
        self._seconds: Any = self._histogram_cls(
            name=f"{self.prefix}_operation_seconds",
            documentation="From the start of an operation to the step that found it settled.",
            labelnames=[*labels, "operation"],
            buckets=_BUCKET_SECONDS,
        )
        self._held: Any = self._gauge_cls(
            name=f"{self.prefix}_held_blocks",
            documentation="Blocks that kvbridge has not yet released.",
            labelnames=[*labels, "rank"],
            multiprocess_mode="mostrecent",
        )

    def observe(self, transfer_stats_data: dict[str, Any], engine_idx: int = 0) -> None:
        engine = self.per_engine_labelvalues[engine_idx]
        for operation, result, path, size, seconds in transfer_stats_data.get("operations", ()):
            self._operations.labels(*engine, operation, result, path).inc()
            if seconds:
                self._seconds.labels(*engine, operation).observe(seconds)
            if (operation, result) == ("load", "OK"):
                self._bytes.labels(*engine, path).inc(size)
        for rank, blocks in transfer_stats_data.get("held", ()):
            self._held.labels(*engine, rank).set(blocks)


class StoreMeters(Meters):
    prefix = "vllm:kvbridge_store"
