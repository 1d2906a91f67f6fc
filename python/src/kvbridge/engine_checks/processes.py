"""Starts and ends the programs of a check, each in a process group of its own."""

import contextlib
import importlib
import multiprocessing
import os
import runpy
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

# No usage statistics, and no socket beyond loopback: without a host address, vLLM looks for a route to a public one.
QUIET = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "no_proxy": "127.0.0.1",
}
PATIENCE_SECONDS = 600

_FORKS = multiprocessing.get_context("forkserver")
_preloaded: list[str] = []
_reserved_ports: list[socket.socket] = []


class CheckError(Exception):
    """Something that a case requires did not hold."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise CheckError(otherwise)


def wait_until(condition: Callable[[], object], what: str, seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        require(time.monotonic() < deadline, f"waited {seconds} s in vain for {what}")
        time.sleep(0.1)


def reserve_port() -> int:
    """A loopback port that stays bound, so that only a listener that names it and sets SO_REUSEADDR can get it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _reserved_ports.append(holder)
    return int(holder.getsockname()[1])


def preload(module: str) -> None:
    """Has every program start with `module` imported. Call it before the first one starts."""
    _preloaded.append(module)
    _FORKS.set_forkserver_preload(_preloaded)


class Program:
    """Runs `python -m module arguments`, with its output in `log`."""

    def __init__(self, module: str, arguments: Sequence[str], environment: Mapping[str, str], log: Path) -> None:
        self.log = log
        self._process = _FORKS.Process(target=_run, args=(_preloaded, module, list(arguments), dict(environment), log))
        self._process.start()

    @property
    def running(self) -> bool:
        return self._process.is_alive()

    def signal(self, number: int) -> None:
        """Signals the program and every process that it started."""
        assert self._process.pid is not None
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, number)

    def finish(self) -> None:
        self._process.join(PATIENCE_SECONDS)
        require(self._process.exitcode == 0, f"a program failed; see {self.log}")

    def terminate(self) -> None:
        """Asks the main process alone to stop, as a supervisor does."""
        self._process.terminate()

    def kill(self) -> None:
        self._process.kill()  # It may not have made its group yet.
        self.signal(signal.SIGKILL)
        self._process.join()


def _run(preloaded: list[str], module: str, arguments: list[str], environment: dict[str, str], log: Path) -> None:
    os.setsid()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with log.open("a") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    os.environ.update(environment)
    for each in preloaded:
        importlib.import_module(each)  # The fork server says nothing of an ImportError.
    sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__")


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.killpg(0, signal.SIGKILL)
