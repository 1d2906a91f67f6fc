"""What several test files share."""

import os
import random
import subprocess
import sys
import textwrap
import time
from collections.abc import Callable
from pathlib import Path

import kvbridge as kb

PATIENCE_SECONDS = 120
BLOCK_BYTES = 4096


def filled(bridge: kb.Bridge, seed: int, blocks: int = 4) -> kb.Lease:
    """All of a new pool of two planes, with random bytes in it. The lease's `pool` is that pool."""
    pool = bridge.allocate(2, BLOCK_BYTES, blocks)
    source = random.Random(seed)
    for plane in range(2):
        for block in range(blocks):
            pool.block(plane, block)[:] = source.randbytes(BLOCK_BYTES)
    lease = pool.claim(range(blocks))
    lease.pool = pool
    return lease


def contents(lease: kb.Lease) -> list[list[bytes]]:
    return [[bytes(lease.pool.block(plane, block)) for block in lease.blocks] for plane in range(2)]


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)


def run_python(folder: Path, program: str, **environment: str) -> subprocess.CompletedProcess[str]:
    """Runs a program, which has `kb` and a few modules imported, in a fresh process."""
    script = folder / "program.py"
    script.write_text("import os, signal, sys, threading, time\nimport kvbridge as kb\n" + textwrap.dedent(program))
    return subprocess.run(
        [sys.executable, "-W", "ignore::DeprecationWarning", script],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(Path(kb.__file__).parent.parent), **environment},
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
