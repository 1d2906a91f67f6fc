"""What the JVM costs an engine's worker: start-up, memory, an idle step, and the first request.

Each round starts a prefill and a decode process. They do what a connector does, for a cache of 32 layers.
"""

import argparse
import multiprocessing
import statistics
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import kvbridge as kb

LAYERS, BLOCKS, BLOCK_TOKENS, HEADS, HEAD_BYTES = 32, 32, 16, 8, 256
REQUESTS = 50
TIMEOUT_SECONDS = 600


def resident_mib() -> float:
    return int(Path("/proc/self/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024


def key(request: int) -> kb.PromptKey:
    return kb.PromptKey(f"request-{request:08}", bytes(32))


class Worker:
    def __init__(self, options: argparse.Namespace) -> None:
        shape = (BLOCKS, BLOCK_TOKENS, HEADS, 2, HEAD_BYTES)
        size = BLOCKS * BLOCK_TOKENS * HEADS * 2 * HEAD_BYTES
        layers = [memoryview(bytearray(b"\1") * size).cast("B", shape) for _ in range(LAYERS)]
        self.mib_before, start = resident_mib(), time.perf_counter()
        self.bridge = kb.Bridge("127.0.0.1:0", paths=options.transport)
        axes = ("block", "token", "head", "kv", "value")
        tensors = [kb.CacheTensor(layer, axes, layers=n, split_by_head=HEADS) for n, layer in enumerate(layers)]
        self.cache = kb.KvCache(self.bridge, "benchmark", [kb.CacheGroup.full(BLOCK_TOKENS, tensors)])
        self.server = kb.PromptServer(self.cache)
        self.client = kb.PromptClient(self.cache, "127.0.0.1")
        self.queue = kb.CompletionQueue()
        if not options.cold:
            kb.warm_up()
        self.start_seconds = time.perf_counter() - start

    def slots(self) -> kb.Slots:
        return self.cache.claim(BLOCKS * BLOCK_TOKENS, [range(BLOCKS)])


def prefill(options: argparse.Namespace) -> str:
    """The bridge goes on serving until its process ends."""
    worker = Worker(options)
    for request in range(REQUESTS):
        with worker.slots() as slots:
            worker.server.park(key(request), slots, TIMEOUT_SECONDS)
    return str(worker.bridge.address)


def decode(options: argparse.Namespace, address: str) -> dict[str, float]:
    worker = Worker(options)
    millis = []
    for request in range(REQUESTS):
        start = time.perf_counter()
        with worker.slots() as slots:
            worker.queue.watch(request, worker.client.prompt(address, key(request)).fetch(slots, TIMEOUT_SECONDS))
        [completion] = worker.queue.poll(None)
        millis.append((time.perf_counter() - start) * 1e3)
        if not completion.outcome.succeeded:
            raise kb.OperationError(completion.outcome)
    with worker.slots() as slots:
        worker.queue.watch(0, worker.server.park(key(0), slots, TIMEOUT_SECONDS))
    polls = [timeit.timeit(worker.queue.poll, number=1000) * 1e3 for _ in range(200)]
    return {
        "Start-up, s": worker.start_seconds,
        "Added memory after the requests, MiB": resident_mib() - worker.mib_before,
        "Idle poll, the first 1,000, µs": polls[0],
        "Idle poll, median, µs": statistics.median(polls),
        "First request of 64 MiB, with connecting, ms": millis[0],
        "Second request, ms": millis[1],
        "Median request, ms": statistics.median(millis),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--transport", help="a transport or a path, in place of all")
    parser.add_argument("--cold", action="store_true", help="leave out warm_up()")
    parser.add_argument("--rounds", type=int, default=5, help="of which the median counts")
    options = parser.parse_args()
    spawn = multiprocessing.get_context("spawn")
    rounds = []
    for _ in range(options.rounds):
        with ProcessPoolExecutor(1, spawn) as first, ProcessPoolExecutor(1, spawn) as second:
            rounds.append(second.submit(decode, options, first.submit(prefill, options).result()).result())
    for name in rounds[0]:
        print(f"{name:<48}{statistics.median(each[name] for each in rounds):8.2f}")


if __name__ == "__main__":
    main()
