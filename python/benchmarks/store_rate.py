"""Puts and gets from Python over loopback TCP, with kvbridge's store and with each other store that is installed.

Each store keeps its entries in another process. In a round, the stores take turns to put new entries and then get
them, one batch at a time, from and to one buffer. Making the keys is timed too, and every byte is checked afterwards.
With another store it runs in a network namespace of its own, so it needs `unshare` and `ip`.
"""

import argparse
import importlib.metadata
import json
import os
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
from stores import STORES, Store

_IN_NAMESPACE = "KVBRIDGE_BENCHMARK_NAMESPACE"


def one_round(store: Store, number: int, batches: list[range], values: np.ndarray, buffer: np.ndarray) -> list[float]:
    """Gigabytes a second, of the puts and of the gets."""
    rates = []
    for move, content in ((store.put, values), (store.get, 0)):
        buffer[:] = content
        store.prepare(buffer)
        started = time.perf_counter()
        for batch in batches:
            move(number, batch)
        rates.append(buffer.nbytes / (time.perf_counter() - started) / 1e9)
    if not store.holds(values):
        raise SystemExit(f"{store.package} gave other bytes back")
    store.forget(number, batches)
    return rates


def measure(options: argparse.Namespace, entry_bytes: int, kinds: list[type[Store]]) -> list[dict[str, object]]:
    entries = max(1, options.round_bytes // entry_bytes)
    batches = [range(first, min(entries, first + options.batch)) for first in range(0, entries, options.batch)]
    values = np.random.default_rng(0).integers(0, 256, (entries, entry_bytes), np.uint8)
    buffers = [np.zeros_like(values) for _ in kinds]
    rates: list[list[list[float]]] = [[] for _ in kinds]
    with ExitStack() as stack:
        stores = [kind(stack, buffer) for kind, buffer in zip(kinds, buffers, strict=True)]
        for number in range(options.warmup_rounds + options.rounds):
            values[:, 0] = number
            for turn in range(len(stores)):
                index = (number + turn) % len(stores)
                rates[index].append(one_round(stores[index], number, batches, values, buffers[index]))
    timed = [np.array(each[options.warmup_rounds :]) for each in rates]
    return [
        {
            "store": f"{kind.package} {importlib.metadata.version(kind.package)}",
            "entryBytes": entry_bytes,
            "operation": operation,
            "gbPerSecond": round(statistics.median(own[:, column]), 2),
            "least": round(own[:, column].min(), 2),
            "most": round(own[:, column].max(), 2),
            "kvbridgeOverThis": round(statistics.median(timed[0][:, column] / own[:, column]), 2),
        }
        for column, operation in enumerate(("put", "get"))
        for kind, own in zip(kinds, timed, strict=True)
    ]


def installed(kind: type[Store]) -> bool:
    try:
        return bool(importlib.metadata.version(kind.package))
    except importlib.metadata.PackageNotFoundError:
        print(f"{kind.package} is not installed, and is left out", file=sys.stderr)
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entry-bytes", type=int, nargs="+", default=[128 << 10, 2 << 20])
    parser.add_argument("--batch", type=int, default=64, help="the entries in one call")
    parser.add_argument("--round-bytes", type=int, default=256 << 20)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--warmup-rounds", type=int, default=12)
    options = parser.parse_args()
    if min(*options.entry_bytes, options.batch, options.round_bytes, options.rounds, options.warmup_rounds + 1) < 1:
        parser.error("every size and count must be at least 1")
    kinds = [kind for kind in STORES if kind is STORES[0] or installed(kind)]
    if len(kinds) > 1 and _IN_NAMESPACE not in os.environ:
        # The other stores listen on every address, or report their use.
        inside = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        quiet = {_IN_NAMESPACE: "1", "LMCACHE_TRACK_USAGE": "false", "DO_NOT_TRACK": "1"}
        sys.exit(subprocess.call([*inside, sys.executable, *sys.argv], env=os.environ | quiet))
    for entry_bytes in options.entry_bytes:
        for row in measure(options, entry_bytes, kinds):
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
