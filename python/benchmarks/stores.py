"""The stores that store_rate.py compares, each through its own zero-copy calls and with its own default settings."""

import asyncio
import importlib
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

import kvbridge as kb
from kvbridge.store import Keys, Namespace, StoreClient

_MOONCAKE_NODE = """
import signal, sys
from mooncake.store import MooncakeDistributedStore
store = MooncakeDistributedStore()
assert store.setup("127.0.0.1", "P2PHANDSHAKE", int(sys.argv[1]), 0, "tcp", "", sys.argv[2]) == 0
print("ready", flush=True)
signal.pause()
"""


class Store:
    """Row `i` of the buffer is entry `i`. A round's number makes its keys new ones."""

    package: str

    def __init__(self, stack: ExitStack, buffer: np.ndarray) -> None:
        self.buffer = buffer

    def prepare(self, buffer: np.ndarray) -> None:
        """Called, untimed, after the buffer was filled or wiped."""

    def put(self, number: int, batch: range) -> None:
        raise NotImplementedError

    def get(self, number: int, batch: range) -> None:
        raise NotImplementedError

    def holds(self, values: np.ndarray) -> bool:
        """Whether the gets gave these."""
        return bool(np.array_equal(self.buffer, values))

    def forget(self, number: int, batches: list[range]) -> None:
        """Deletes a round's entries, so that no put has to evict."""


class KvBridge(Store):
    package = "kvbridge"

    def __init__(self, stack: ExitStack, buffer: np.ndarray) -> None:
        super().__init__(stack, buffer)
        memory = f"--memory={2 * buffer.nbytes}"
        ready = _first_line(
            _start(stack, sys.executable, "-m", "kvbridge", "store", "serve", "--listen=127.0.0.1:0", memory)
        )
        bridge = stack.enter_context(kb.Bridge(paths="tcp"))
        self._store = stack.enter_context(StoreClient(bridge, ready.split()[-1], answer_timeout=30))
        self._view = bridge.adopt([buffer]).claim(range(len(buffer))).view
        self._namespace = Namespace("benchmark", entry_tokens=1, entry_bytes=buffer.shape[1])

    def put(self, number: int, batch: range) -> None:
        self._store.put(self._keys(number, batch), self._view.blocks(batch)).result()

    def get(self, number: int, batch: range) -> None:
        self._store.get(self._keys(number, batch), self._view.blocks(batch)).result()

    def forget(self, number: int, batches: list[range]) -> None:
        for batch in batches:
            self._store.remove(self._keys(number, batch)).result()

    def _keys(self, number: int, batch: range) -> Keys:
        return self._namespace.keys_of_hashes([b"%16d%16d" % (number, each) for each in batch])


class Mooncake(Store):
    """A master, one process that gives its memory, and a client that gives none."""

    package = "mooncake-transfer-engine-non-cuda"

    def __init__(self, stack: ExitStack, buffer: np.ndarray) -> None:
        super().__init__(stack, buffer)
        module = importlib.import_module("mooncake.store")
        port = _free_port()
        master = f"127.0.0.1:{port}"
        flags = ["--rpc_address=127.0.0.1", f"--rpc_port={port}", "--metrics_host=127.0.0.1"]
        _start(
            stack,
            str(Path(str(module.__file__)).with_name("mooncake_master")),
            *flags,
            f"--metrics_port={_free_port()}",
        )
        _await_port(port)
        _first_line(_start(stack, sys.executable, "-c", _MOONCAKE_NODE, str(max(2 * buffer.nbytes, 64 << 20)), master))
        self._store = module.MooncakeDistributedStore()
        stack.callback(self._store.close)
        _require(self._store.setup("127.0.0.1", "P2PHANDSHAKE", 0, 16 << 20, "tcp", "", master) == 0)
        _require(self._store.register_buffer(buffer.ctypes.data, buffer.nbytes) == 0)

    def put(self, number: int, batch: range) -> None:
        _require(not any(self._store.batch_put_from(*self._arguments(number, batch))))

    def get(self, number: int, batch: range) -> None:
        _require(min(self._store.batch_get_into(*self._arguments(number, batch))) > 0)

    def forget(self, number: int, batches: list[range]) -> None:
        self._store.remove_all(True)

    def _arguments(self, number: int, batch: range) -> tuple[list[str], list[int], list[int]]:
        size, base = self.buffer.shape[1], self.buffer.ctypes.data
        return [f"{number}-{each}" for each in batch], [base + each * size for each in batch], [size] * len(batch)


class LmCache(Store):
    """Its `lm://` server, through its own connector and allocator. The server can delete nothing."""

    package = "lmcache"

    def __init__(self, stack: ExitStack, buffer: np.ndarray) -> None:
        super().__init__(stack, buffer)

        def named(module: str, name: str) -> Any:
            return getattr(importlib.import_module(f"lmcache.{module}"), name)

        port, torch = _free_port(), importlib.import_module("torch")
        _start(stack, sys.executable, "-m", "lmcache.v1.server", "127.0.0.1", str(port))
        _await_port(port)
        self._type, values = torch.float16, buffer.shape[1] // 4
        metadata = named("v1.metadata", "LMCacheMetadata")(
            "benchmark", 1, 1, 0, 0, self._type, (1, 2, 1, 1, values), chunk_size=1
        )
        config = named("v1.config", "LMCacheEngineConfig").from_defaults(chunk_size=1)
        memory = named("v1.memory_management", "HostMemoryAllocator")(3 * buffer.nbytes)
        backend = named("v1.storage_backend.local_cpu_backend", "LocalCPUBackend")(
            config, metadata, memory_allocator=memory
        )
        self._key = named("utils", "CacheEngineKey")
        self._loop = asyncio.new_event_loop()
        stack.callback(self._loop.close)
        connector = named("v1.storage_backend.connector.lm_connector", "LMCServerConnector")
        self._connector = connector("127.0.0.1", port, self._loop, backend)
        self._sources = [backend.allocate(torch.Size([2, 1, 1, values]), self._type) for _ in buffer]
        self._got: list[Any] = []

    def prepare(self, buffer: np.ndarray) -> None:
        for source, row in zip(self._sources, buffer, strict=True):
            np.frombuffer(source.byte_array, np.uint8)[:] = row

    def put(self, number: int, batch: range) -> None:
        async def put_all() -> None:
            for each in batch:
                await self._connector.put(self._name(number, each), self._sources[each])
            # A put has no answer. The server answers this once it has taken them all.
            _require(await self._connector.exists(self._name(number, batch[-1])))

        self._loop.run_until_complete(put_all())

    def get(self, number: int, batch: range) -> None:
        async def get_all() -> None:
            self._got += [await self._connector.get(self._name(number, each)) for each in batch]

        self._loop.run_until_complete(get_all())

    def holds(self, values: np.ndarray) -> bool:
        rows = (np.frombuffer(each.byte_array, np.uint8) for each in self._got)
        return all(np.array_equal(row, wanted) for row, wanted in zip(rows, values, strict=True))

    def forget(self, number: int, batches: list[range]) -> None:
        while self._got:
            self._got.pop().ref_count_down()

    def _name(self, number: int, entry: int) -> Any:
        return self._key("benchmark", 1, 0, number << 32 | entry, self._type)


STORES: list[type[Store]] = [KvBridge, Mooncake, LmCache]


def _start(stack: ExitStack, *command: str) -> "subprocess.Popen[str]":
    process = stack.enter_context(
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    )
    stack.callback(process.kill)
    return process


def _first_line(process: "subprocess.Popen[str]") -> str:
    line = process.stdout.readline() if process.stdout else ""
    if not line:
        raise SystemExit(f"a store ended as it started: {process.args!r}")
    return line


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _await_port(port: int) -> None:
    for _ in range(3000):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise SystemExit("a store did not start to listen")


def _require(succeeded: bool) -> None:
    if not succeeded:
        raise RuntimeError("a store reported a failure")
