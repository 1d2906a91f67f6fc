"""What Mooncake's Transfer Engine and NIXL do for a scattered block batch, called from Python as engines call them.

    baseline.py mooncake-read|mooncake-write|nixl-tcp|nixl-shm BLOCKS BLOCK_BYTES [SECONDS]

The work is that of ../yardstick/baseline.c: each batch moves BLOCKS blocks between shuffled slots of two 1 GiB pools in
two processes, and one batch is in flight. Lists of addresses are made outside the timed part, and the last batch is
verified. Prints "<GB/s> <median microseconds per batch>".

Both libraries open listeners on every interface, so this runs only in a network namespace with only loopback.
"""

import mmap
import multiprocessing
import os
import socket
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

POOL_BYTES = 1 << 30
WARM_UP_BATCHES = 2
Slots = NDArray[np.int32]


class Side:
    """One process's pool, in which word `i` of a source holds `i`."""

    def __init__(self, source: bool, block_bytes: int) -> None:
        memory = mmap.mmap(-1, POOL_BYTES, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        memory.madvise(mmap.MADV_HUGEPAGE)
        self.words = np.frombuffer(memory, np.int64)
        self.words[:] = np.arange(len(self.words)) if source else -1
        self.address: int = self.words.ctypes.data
        self.block_bytes = block_bytes

    def addresses(self, base: int, slots: Slots) -> NDArray[np.int64]:
        return base + slots.astype(np.int64) * self.block_bytes

    def holds(self, slots: Slots, source_slots: Slots) -> bool:
        ends = [self.addresses(self.block_bytes - 8, each) // 8 for each in (slots, source_slots)]
        return bool((self.words[ends[0]] == ends[1]).all())

    def describe(self) -> Any:
        raise NotImplementedError

    def connect(self, peer: Any) -> None:
        raise NotImplementedError

    def batch(self, own: Slots, other: Slots) -> Callable[[], bool]:
        """Prepares one batch, and returns what moves it."""
        raise NotImplementedError


class Mooncake(Side):
    def __init__(self, mode: str, source: bool, block_bytes: int) -> None:
        super().__init__(source, block_bytes)
        # By default a batch of more than about 2,000 blocks overflows the queue of its TCP transport, and fails.
        os.environ.update(MC_TCP_MAX_QUEUED_TRANSFERS_PER_PEER="65535", MC_TCP_MAX_PENDING_ADMISSIONS_PER_PEER="65535")
        os.environ.update(MC_TCP_ADMISSION_TIMEOUT_MS="60000")
        os.environ.update(MC_FORCE_TCP="1", MC_TE_METRIC="0", MC_LOG_LEVEL="ERROR", GLOG_minloglevel="2")
        from mooncake.engine import TransferEngine  # type: ignore[import-not-found]

        self.engine = TransferEngine()
        if self.engine.initialize("127.0.0.1", "P2PHANDSHAKE", "tcp", "") or self.engine.register_memory(
            self.address, POOL_BYTES
        ):
            sys.exit("Mooncake did not start")
        self.move = self.engine.batch_transfer_sync_write if source else self.engine.batch_transfer_sync_read

    def describe(self) -> Any:
        return f"127.0.0.1:{self.engine.get_rpc_port()}", self.address

    def connect(self, peer: Any) -> None:
        self.peer, self.peer_address = peer

    def batch(self, own: Slots, other: Slots) -> Callable[[], bool]:
        here, there = self.addresses(self.address, own).tolist(), self.addresses(self.peer_address, other).tolist()
        lengths = [self.block_bytes] * len(own)
        return lambda: bool(self.move(self.peer, here, there, lengths) == 0)


class Nixl(Side):
    def __init__(self, mode: str, source: bool, block_bytes: int) -> None:
        super().__init__(source, block_bytes)
        os.environ.update(UCX_TLS="tcp,self" if mode == "tcp" else "sm,tcp,self", UCX_NET_DEVICES="lo")
        os.environ.update(NIXL_TELEMETRY_ENABLE="n", NIXL_LOG_LEVEL="ERROR", UCX_LOG_LEVEL="error")
        from nixl_cu12._api import nixl_agent  # type: ignore[import-not-found]

        self.agent = nixl_agent("source" if source else "destination")
        self.agent.register_memory([(self.address, POOL_BYTES, 0, "")], "DRAM")

    def describe(self) -> Any:
        return self.agent.get_agent_metadata(), self.address

    def connect(self, peer: Any) -> None:
        self.own = self.prepared("NIXL_INIT_AGENT", self.address)
        self.other = self.prepared(self.agent.add_remote_agent(peer[0]), peer[1])

    def prepared(self, agent: str, base: int) -> Any:
        blocks = np.zeros((POOL_BYTES // self.block_bytes, 3), np.uint64)
        blocks[:, 0] = self.addresses(base, np.arange(len(blocks), dtype=np.int32))
        blocks[:, 1] = self.block_bytes
        return self.agent.prep_xfer_dlist(agent, blocks, "DRAM")

    def batch(self, own: Slots, other: Slots) -> Callable[[], bool]:
        def move() -> bool:
            request = self.agent.make_prepped_xfer("READ", self.own, own, self.other, other)
            state = self.agent.transfer(request)
            while state == "PROC":
                state = self.agent.check_xfer_state(request)
            self.agent.release_xfer_handle(request)
            return bool(state == "DONE")

        return move


def start(contender: str, source: bool, block_bytes: int) -> Side:
    library, mode = contender.split("-")
    return (Mooncake if library == "mooncake" else Nixl)(mode, source, block_bytes)


def serve(contender: str, source: bool, block_bytes: int, driver: Connection) -> None:
    side = start(contender, source, block_bytes)
    driver.send(side.describe())
    while True:
        driver.send(side.holds(*driver.recv()))


def measure(contender: str, blocks: int, block_bytes: int, seconds: float, peer: Connection) -> float:
    writes = contender.endswith("write")
    side = start(contender, writes, block_bytes)
    side.connect(peer.recv())
    slots = POOL_BYTES // block_bytes
    orders = [np.random.default_rng(seed).permutation(slots).astype(np.int32) for seed in (1, 2)]
    samples: list[float] = []
    timed = 0.0
    while timed < seconds:
        first = len(samples) % (slots // blocks) * blocks
        own, other = (order[first : first + blocks] for order in orders)
        move = side.batch(own, other)
        began = time.perf_counter()
        if not move():
            sys.exit(f"{contender} failed a batch")
        samples.append(time.perf_counter() - began)
        timed += samples[-1] if len(samples) > WARM_UP_BATCHES else 0
    if writes:
        peer.send((other, own))
    if not (peer.recv() if writes else side.holds(own, other)):
        sys.exit(f"{contender} delivered wrong bytes")
    return median(samples[WARM_UP_BATCHES:])


def main() -> None:
    if len(sys.argv) < 4 or sys.argv[1] not in ("mooncake-read", "mooncake-write", "nixl-tcp", "nixl-shm"):
        sys.exit(__doc__)
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("run this in a network namespace of its own, as benchmarks/compare-peers does")
    contender, blocks, block_bytes = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    ours, theirs = multiprocessing.Pipe()
    peer = multiprocessing.Process(target=serve, args=(contender, not contender.endswith("write"), block_bytes, theirs))
    peer.start()
    theirs.close()
    try:
        batch_seconds = measure(contender, blocks, block_bytes, float([*sys.argv, "2"][4]), ours)
    finally:
        peer.kill()
    print(f"{blocks * block_bytes / batch_seconds / 1e9:.3f} {batch_seconds * 1e6:.1f}", flush=True)
    # Neither library shuts down cleanly once its peer has gone.
    os._exit(0)


if __name__ == "__main__":
    main()
