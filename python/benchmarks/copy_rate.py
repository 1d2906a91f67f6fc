"""Compares a copy from Python with `kvbridge bench`, which does the same from Java.

Each batch is one confirmed and settled read between shuffled slots of two pools in two processes. The two take turns,
each in fresh processes, and the median of the rounds' ratios counts.
"""

import argparse
import json
import multiprocessing
import random
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import kvbridge as kb

LIFETIME_SECONDS = 3600


def shuffled(bridge: kb.Bridge, options: argparse.Namespace, seed: int) -> tuple[kb.Pool, kb.Lease]:
    slots = options.pool_bytes // options.block_bytes
    pool = bridge.allocate(1, options.block_bytes, slots)
    return pool, pool.claim(random.Random(seed).sample(range(slots), slots - slots % options.blocks))


def content(position: int, length: int) -> bytes:
    return ((position + 1).to_bytes(8, "little") * (length // 8 + 1))[:length]


def serve(options: argparse.Namespace) -> str:
    """The bridge goes on serving until its process ends."""
    bridge = kb.Bridge("127.0.0.1:0", paths=options.transport)
    pool, lease = shuffled(bridge, options, 1)
    for position, block in enumerate(lease.blocks):
        pool.block(0, block)[:] = content(position, options.block_bytes)
    return bridge.grant_read(lease.view, timeout=LIFETIME_SECONDS, reusable=True).ticket.encode()


def read(options: argparse.Namespace, ticket: str) -> tuple[float, str]:
    with kb.Bridge(paths=options.transport) as bridge, bridge.open(ticket, timeout=LIFETIME_SECONDS) as transfer:
        pool, lease = shuffled(bridge, options, 2)
        remote, local, slots = transfer.part(0), lease.view, len(lease.blocks)

        def run(seconds: float) -> tuple[list[float], str]:
            times: list[float] = []
            deadline = time.perf_counter() + seconds
            while True:
                first = len(times) * options.blocks % slots
                batch = range(first, first + options.blocks)
                start = time.perf_counter()
                outcome = transfer.copy(remote.blocks(batch), local.blocks(batch), timeout=30).result()
                times.append(time.perf_counter() - start)
                if start >= deadline:
                    return times, outcome.path

        run(options.warmup_seconds)
        for block in lease.blocks:
            pool.block(0, block)[:] = bytes(options.block_bytes)
        times, path = run(options.seconds)
        for position, block in enumerate(lease.blocks[: len(times) * options.blocks]):
            if bytes(pool.block(0, block)) != content(position, options.block_bytes):
                raise RuntimeError(f"the block at position {position} has wrong bytes")
        return options.blocks * options.block_bytes / statistics.median(times) / 1e9, path


def from_python(options: argparse.Namespace) -> tuple[float, str]:
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as owner, ProcessPoolExecutor(1, spawn) as reader:
        return reader.submit(read, options, owner.submit(serve, options).result()).result()


def from_java(options: argparse.Namespace) -> tuple[float, str]:
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in vars(options).items() if name != "rounds"]
    report = json.loads(subprocess.check_output([sys.executable, "-m", "kvbridge", "bench", "--json", *flags]))
    return report["gbPerSecond"], report["path"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--transport", default="tcp", help="a transport or a path")
    parser.add_argument("--blocks", type=int, default=2048, help="in a batch")
    parser.add_argument("--block-bytes", type=int, default=32768, help="in a block")
    parser.add_argument("--pool-bytes", type=int, default=1 << 30, help="on each side")
    parser.add_argument("--seconds", type=float, default=3, help="to measure, in each run")
    parser.add_argument("--warmup-seconds", type=float, default=7, help="before that")
    parser.add_argument("--rounds", type=int, default=5, help="of one run from each language")
    options = parser.parse_args()
    ratios = []
    for _ in range(options.rounds):
        (java, java_path), (python, python_path) = from_java(options), from_python(options)
        ratios.append(python / java)
        print(f"Java {java:.2f} GB/s on {java_path}, Python {python:.2f} GB/s on {python_path}", flush=True)
    print(f"Python / Java: median {statistics.median(ratios):.2f}, from {min(ratios):.2f} to {max(ratios):.2f}")


if __name__ == "__main__":
    main()
