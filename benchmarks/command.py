"""What the benchmark scripts share: the checkout's own command, ratios from rounds, and a network of their own."""

import ctypes
import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

COMMAND = Path(__file__).resolve().parent.parent / "kvbridge"
CLONE_NEWNET = 0x40000000


def output(*words: object) -> str:
    return subprocess.check_output([str(word) for word in words], text=True).strip()


def kvbridge(*words: object) -> Any:
    done = subprocess.run([str(word) for word in (COMMAND, *words, "--json")], stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(f"kvbridge {words[0]} exited with {done.returncode}")
    return json.loads(done.stdout)


def compare(
    what: str, unit: str, rounds: int, ours: Callable[[], float], others: dict[str, Callable[[], float]]
) -> None:
    runs = [(ours(), {name: other() for name, other in others.items()}) for _ in range(rounds)]
    ratios = ", ".join(f"{median(mine / theirs[name] for mine, theirs in runs):.2f} of {name}" for name in others)
    print(f"{what}: {median(mine for mine, _ in runs):.2f} {unit}, {ratios}", flush=True)


def measure(field: str, *words: object) -> Callable[[], float]:
    return lambda: float(kvbridge(*words)[field])


def leave_the_network() -> None:
    """Moves this process, and all that it starts, to a new network namespace. It needs root."""
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET):
        sys.exit(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
