"""checks.py CHECK [--rehearse]: tries the Python package beside PyTorch on a real GPU.

It exits 3 if PyTorch, the GPU or the path is missing. A rehearsal uses host tensors and no graph, and also exits 3.
"""

import contextlib
import importlib
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import kvbridge as kb

REHEARSAL = "--rehearse" in sys.argv
DEVICE = "cpu" if REHEARSAL else "cuda"
BLOCK_BYTES = 32768
BLOCKS = 2048 if REHEARSAL else 32768


def not_run(why: str) -> NoReturn:
    print(why)
    sys.exit(3)


def require(holds: object, otherwise: str) -> None:
    if not holds:
        print(otherwise)
        sys.exit(1)


def wait_for_gpu(torch: Any) -> None:
    if not REHEARSAL:
        torch.cuda.synchronize()


def empty_cache(torch: Any) -> Any:
    cache = torch.zeros((BLOCKS, BLOCK_BYTES), dtype=torch.uint8, device=DEVICE)
    wait_for_gpu(torch)
    return cache


def serve() -> None:
    """The source's process. For each line of its input it grants a host pool whose block i holds i % 251 + 1."""
    with kb.Bridge("127.0.0.1:0") as bridge:
        pool = bridge.allocate(1, BLOCK_BYTES, BLOCKS)
        for block in range(BLOCKS):
            pool.block(0, block)[:] = bytes([block % 251 + 1]) * BLOCK_BYTES
        with pool.claim(range(BLOCKS)) as lease:
            for _ in sys.stdin:
                print(bridge.grant_read(lease.view, timeout=30).ticket.encode(), flush=True)


@contextlib.contextmanager
def source() -> Iterator[tuple[int, Callable[[], str]]]:
    """Gives its process id, and a function that returns a fresh ticket."""
    command = [sys.executable, __file__, "serve", *sys.argv[2:]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:

        def ticket() -> str:
            assert child.stdin
            assert child.stdout
            print(file=child.stdin, flush=True)
            return str(child.stdout.readline().strip())

        try:
            yield child.pid, ticket
        finally:
            child.kill()


def device_pointers(torch: Any) -> str:
    """Another process's blocks arrive in shuffled blocks of a tensor."""
    cache, order = empty_cache(torch), torch.randperm(BLOCKS)
    with source() as (_, ticket), kb.Bridge() as bridge, bridge.adopt([cache]).claim(order.tolist()) as lease:
        path = bridge.read(ticket(), lease.view).result().path
    expected = (torch.arange(BLOCKS) % 251 + 1).to(torch.uint8)[:, None]
    require((cache.cpu()[order] == expected).all(), "wrong bytes arrived")
    return f"every byte arrived over {path}"


def busy_gpu(torch: Any) -> str:
    """Times a copy from pinned memory on an idle GPU, and behind matrix products that fill it."""
    cache = empty_cache(torch)
    host = torch.ones((BLOCKS, BLOCK_BYTES), dtype=torch.uint8, pin_memory=not REHEARSAL)
    side = 64 if REHEARSAL else 8192
    matrix = torch.zeros((side, side), dtype=torch.bfloat16, device=DEVICE)
    product = matrix @ matrix
    with (
        kb.Bridge() as bridge,
        bridge.adopt([host]).claim(range(BLOCKS)) as stored,
        bridge.adopt([cache]).claim(torch.randperm(BLOCKS).tolist()) as slots,
    ):

        def rate(products: int) -> float:
            for _ in range(products):
                torch.matmul(matrix, matrix, out=product)
            start = time.perf_counter()
            bridge.copy(stored.view, slots.view).result()
            seconds = time.perf_counter() - start
            if products and not REHEARSAL:
                require(
                    not torch.cuda.current_stream().query(), f"the copy took {seconds:.2f} s, and outlasted the work"
                )
            wait_for_gpu(torch)
            return BLOCKS * BLOCK_BYTES / seconds / 1e9

        idle = statistics.median(rate(0) for _ in range(15))
        busy = statistics.median(rate(600) for _ in range(3))
    require((cache == 1).all(), "wrong bytes arrived")
    return f"{idle:.1f} GB/s on an idle GPU, {busy:.1f} GB/s on a busy one"


@contextlib.contextmanager
def capturing(torch: Any, counter: Any) -> Iterator[None]:
    """Adds 1 to the counter, by way of a graph that is captured around the block."""
    if REHEARSAL:
        yield
        counter += 1
        return
    graph = torch.cuda.CUDAGraph()
    with kb.Gpu.open("cuda").capturing(), torch.cuda.graph(graph):
        counter += 1
        yield
    graph.replay()


def capture(torch: Any, path: str) -> str:
    """Freezes the source in mid-copy and cancels, all during a graph capture."""
    cache, counter = empty_cache(torch), torch.zeros(1, device=DEVICE)
    with source() as (pid, ticket), kb.Bridge() as bridge, bridge.adopt([cache]).claim(range(BLOCKS)) as lease:
        first = bridge.read(ticket(), lease.view, require_path=path).wait()
        if first.reason == "NO_PATH":
            not_run(first.detail)
        require(first.succeeded, f"an undisturbed read failed: {first}")
        start = time.perf_counter()
        bridge.read(ticket(), lease.view, require_path=path).result()
        whole, granted = time.perf_counter() - start, ticket()
        with capturing(torch, counter):
            read = bridge.read(granted, lease.view, require_path=path)
            time.sleep(whole / 4)
            os.kill(pid, signal.SIGSTOP)
            read.cancel()
            time.sleep(0.5)  # Long enough for the stop to be forced.
        outcome = read.wait()
        require(not outcome.succeeded, "the read ended before the cancel, so this shows nothing")
        require(counter.item() == 1, "the graph did not run once")
        cache.zero_()
        wait_for_gpu(torch)
        os.kill(pid, signal.SIGCONT)
        time.sleep(0.5)
        require(not cache.any(), "bytes landed after the read had settled")
    return f"a read over {first.path} was stopped, the graph ran, and no byte came late"


def main() -> None:
    checks: dict[str, Callable[[Any], str]] = {
        "device-pointers": device_pointers,
        "busy-gpu": busy_gpu,
        "capture": lambda torch: capture(torch, "tcp"),
        "capture-over-nixl": lambda torch: capture(torch, "nixl"),
    }
    if sys.argv[1:2] == ["serve"]:
        serve()
        return
    if len(sys.argv) < 2 or sys.argv[1] not in checks:
        print(f"usage: checks.py {'|'.join(checks)} [--rehearse]", file=sys.stderr)
        sys.exit(2)
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        not_run("python3 has no PyTorch")
    if not REHEARSAL and not torch.cuda.is_available():
        not_run("PyTorch finds no GPU")
    seen = checks[sys.argv[1]](torch)
    if REHEARSAL:
        not_run(f"it held in a rehearsal: {seen}")
    print(seen)


if __name__ == "__main__":
    main()
