"""What the benchmark scripts share: the checkout's own command, and a network of their own."""

import ctypes
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

COMMAND = Path(__file__).resolve().parent.parent / "kvbridge"
CLONE_NEWNET = 0x40000000


def kvbridge(*words: object) -> Any:
    done = subprocess.run([str(word) for word in (COMMAND, *words, "--json")], stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(f"kvbridge {words[0]} exited with {done.returncode}")
    return json.loads(done.stdout)


def leave_the_network() -> None:
    """Moves this process, and all that it starts, to a new network namespace. It needs root."""
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET):
        sys.exit(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
