"""Real nodes of the store, on loopback."""

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import kvbridge as kb
from kvbridge.store import StoreClient

from .processes import PATIENCE_SECONDS, require, reserve_port, wait_until
from .relay import Relay

# The kvbridge command, after prctl(PR_SET_PDEATHSIG, SIGKILL), so that it cannot outlive the checks.
_SERVE = "import ctypes; ctypes.CDLL(None).prctl(1, 9); from kvbridge.__main__ import main; main()"
_DISK_MIB = 256


class Node:
    """It keeps its address over restarts, so that engines can outlive it. A relayed one is reached through `relay`."""

    _process: "subprocess.Popen[bytes]"

    def __init__(self, relayed: bool = False) -> None:
        self._port = reserve_port()
        self._relay = Relay(self._port) if relayed else None
        self.address = self._relay.address if self._relay else f"127.0.0.1:{self._port}"

    @property
    def relay(self) -> Relay:
        assert self._relay is not None
        return self._relay

    @contextmanager
    def running(self, folder: Path, memory: str = "512MiB", disk: bool = False) -> Iterator["Node"]:
        """Starts empty."""
        self._log = folder / f"node-{self._port}.log"
        self._disk = folder / f"node-{self._port}"
        self._arguments = [f"--listen=127.0.0.1:{self._port}", f"--advertise={self.address}", f"--memory={memory}"]
        if disk:
            self._arguments += [f"--disk={self._disk}", f"--disk-bytes={_DISK_MIB}MiB"]
        try:
            self.start()
            yield self
        finally:
            self.kill()
            shutil.rmtree(self._disk, ignore_errors=True)

    def start(self) -> None:
        with self._log.open("ab") as log:
            earlier = log.tell()
            command = [sys.executable, "-c", _SERVE, "store", "serve", *self._arguments]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)

        def ready() -> bool:
            require(self._process.poll() is None, f"a node ended as it started; see {self._log}")
            return b"listening on" in self._log.read_bytes()[earlier:]

        wait_until(ready, f"the node of {self._log}")

    def signal(self, number: int) -> None:
        self._process.send_signal(number)

    def stop(self) -> None:
        """The node first writes what it has to its disk."""
        self._process.terminate()
        require(self._process.wait(PATIENCE_SECONDS) == 0, f"a node did not stop cleanly; see {self._log}")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        if self._relay:
            self._relay.cut()

    def figure(self, name: str) -> int:
        with StoreClient(_bridge(), self.address, answer_timeout=60) as store:
            status = store.status(self.address, 60)
            status.result()
            return status.figures[name]

    def await_no_holds(self) -> None:
        wait_until(lambda: self.figure("heldEntries") == 0, f"the node {self.address} to hold no entry")

    def damage_files(self, every_bytes: int) -> None:
        """Inverts single bytes, at a distance that leaves most records' headers whole."""
        damaged = 0
        for path in (each for each in self._disk.rglob("*") if each.is_file()):
            with path.open("r+b") as file:
                for offset in range(every_bytes, path.stat().st_size, every_bytes):
                    byte = os.pread(file.fileno(), 1, offset)[0]
                    damaged += os.pwrite(file.fileno(), bytes([byte ^ 0xFF]), offset) if byte else 0
        require(damaged, "the node's files held nothing to damage")


@functools.cache
def _bridge() -> kb.Bridge:
    return kb.Bridge(secret=os.environ.get("KVBRIDGE_SECRET") or None, paths="tcp")
