"""Real vLLM servers and routers on loopback, and a client for them."""

import json
import os
import re
import urllib.error
import urllib.request
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from .processes import PATIENCE_SECONDS, CheckError, Program, require, reserve_port, wait_until

MAIN_MODEL = "main"
MAX_TOKENS = 768
_MOST_SERVERS = 5
_SAMPLE = re.compile(r"^(vllm:\w+)\{(.*)\} (\S+)$", re.MULTILINE)
_ROLES = {"prefill": "kv_producer", "decode": "kv_consumer", "both": "kv_both", "store": "kv_both"}


class NotRunError(Exception):
    """The machine lacks what a case needs."""


@dataclass(frozen=True)
class Spec:
    """What distinguishes one server from another. The role is prefill, decode, both, store, or alone (no connector)."""

    role: str
    model: str = MAIN_MODEL
    ranks: int = 1
    stages: int = 1
    block_tokens: int = 16
    blocks: int = 256
    settings: Mapping[str, Any] = field(default_factory=dict)
    connector: Mapping[str, Any] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)
    arguments: Sequence[str] = ()


class Endpoint:
    """A program that answers HTTP."""

    def __init__(self, program: Program, port: int) -> None:
        self.program = program
        self.port = port

    def await_ready(self) -> None:
        def ready() -> bool:
            require(self.program.running, f"a server ended as it started; see {self.program.log}")
            try:
                self.call("/health")
            except (OSError, CheckError):
                return False
            return True

        wait_until(ready, f"the server of {self.program.log}", PATIENCE_SECONDS)

    def call(self, path: str, body: Mapping[str, Any] | None = None) -> str:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}{path}", data, {"Content-Type": "application/json"}
        )
        try:
            with urllib.request.urlopen(request, timeout=PATIENCE_SECONDS) as reply:
                return str(reply.read().decode())
        except urllib.error.HTTPError as error:
            raise CheckError(f"HTTP {error.code} from {self.program.log.stem}: {error.read(300)!r}") from None

    def complete(self, prompt: Sequence[int], /, **fields: Any) -> Any:
        return json.loads(self.call("/v1/completions", _completion(prompt, fields)))

    def begin(self, prompt: Sequence[int], **fields: Any) -> HTTPConnection:
        """Sends a request without waiting. Closing the connection aborts it."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        body = json.dumps(_completion(prompt, fields))
        connection.request("POST", "/v1/completions", body, {"Content-Type": "application/json"})
        return connection


class Server(Endpoint):
    def __init__(self, program: Program, port: int, spec: Spec) -> None:
        super().__init__(program, port)
        self.spec = spec

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples of vllm:NAME that have labels which begin with these values."""
        wanted = [f'{label}="{value}' for label, value in labels.items()]
        return sum(
            float(value)
            for found, text, value in _SAMPLE.findall(self.call("/metrics"))
            if found == f"vllm:{name}" and all(each in text for each in wanted)
        )

    def operations(self, operation: str, **labels: str) -> float:
        return self.metric("kvbridge_operations_total", operation=operation, **labels)

    def offer(self, prompt: Sequence[int], **fields: Any) -> Any:
        """A router's first call: prefill computes the prompt, and answers with the params for decode."""
        params = {"do_remote_decode": True, "do_remote_prefill": False, "remote_host": None}
        return self.complete(prompt, max_tokens=1, kv_transfer_params=params, **fields)["kv_transfer_params"]

    def await_no_blocks(self) -> None:
        names = ("kv_cache_usage_perc", "kvbridge_held_blocks", "kvbridge_store_held_blocks")
        wait_until(lambda: not any(map(self.metric, names)), f"{self.program.log.stem} to free every block")


class Fleet:
    """Starts servers as cases ask for them, and keeps the latest few for the next case."""

    def __init__(self, folder: Path, models: Mapping[str, str], gpus: int, arguments: Sequence[str]) -> None:
        self.gpus = gpus
        self.folder = folder
        self.models = models
        self._arguments = arguments
        self._servers: list[Server] = []
        self._routers: list[Endpoint] = []
        self._started = 0

    def servers(self, *specs: Spec) -> list[Server]:
        for spec in specs:
            if self.gpus and spec.ranks * spec.stages > self.gpus:
                raise NotRunError(f"it needs {spec.ranks * spec.stages} GPUs")
        live = [each for each in self._servers if each.program.running]
        others = [each for each in live if each.spec not in specs]
        spare = 0 if self.gpus else max(0, _MOST_SERVERS - len(specs))
        kept = others[max(0, len(others) - spare) :]
        for server in self._servers:
            if server not in kept and (server not in live or server.spec not in specs):
                server.program.kill()
        wanted = [next((each for each in live if each.spec == spec), None) or self.start(spec) for spec in specs]
        self._servers = kept + wanted
        for server in wanted:
            server.await_ready()
        return wanted

    def start(self, spec: Spec) -> Server:
        """A server that may not be ready yet."""
        port = reserve_port()
        arguments = ["serve", self.models.get(spec.model, spec.model), *self._flags(spec, port)]
        arguments += [*spec.arguments, *self._arguments]
        program = self._program(spec.role, "vllm.entrypoints.cli.main", arguments, self._environment(spec))
        self._servers.append(Server(program, port, spec))
        return self._servers[-1]

    def router(self, prefill: Server, decode: Server) -> Endpoint:
        port = reserve_port()
        arguments = (
            f"--vllm-pd-disaggregation --prefill http://127.0.0.1:{prefill.port} --decode http://127.0.0.1:{decode.port}"
            f" --host 127.0.0.1 --port {port} --prometheus-host 127.0.0.1 --prometheus-port {reserve_port()}"
            " --worker-startup-check-interval 1 --disable-retries"
        )
        router = Endpoint(self._program("router", "vllm_router.launch_router", arguments.split(), {}), port)
        self._routers.append(router)
        router.await_ready()
        return router

    def end_routers(self) -> None:
        while self._routers:
            self._routers.pop().program.kill()

    def end_all(self) -> None:
        self.end_routers()
        while self._servers:
            self._servers.pop().program.kill()

    def _program(self, name: str, module: str, arguments: Sequence[str], environment: Mapping[str, str]) -> Program:
        self._started += 1
        return Program(module, arguments, environment, self.folder / f"{self._started}-{name}.log")

    def _flags(self, spec: Spec, port: int) -> list[str]:
        flags = (
            f"--served-model-name model --host 127.0.0.1 --port {port} --max-model-len {MAX_TOKENS} --max-num-seqs 64"
            f" --tensor-parallel-size {spec.ranks} --pipeline-parallel-size {spec.stages}"
            f" --block-size {spec.block_tokens} --num-gpu-blocks-override {spec.blocks}"
            f" --kv-cache-memory-bytes {2**30} --gpu-memory-utilization 0.1"
            " --max-num-batched-tokens 256 --disable-uvicorn-access-log"
        ).split()
        if not self.gpus:
            flags += ["--dtype", "float32", "--enforce-eager"]
            flags += ["--no-async-scheduling"] if spec.stages > 1 else []
        if spec.role != "alone":
            flags += ["--kv-transfer-config", json.dumps(self.connector(spec))]
        return flags

    def connector(self, spec: Spec) -> dict[str, Any]:
        settings = {
            "hold_seconds": PATIENCE_SECONDS,
            "load_seconds": PATIENCE_SECONDS / 2,
            "extra_backends": [] if self.gpus else ["CUSTOM"],
            **({"lookup_seconds": 60, "save_seconds": 120} if spec.role == "store" else {}),
            **spec.settings,
        }
        return {
            "kv_connector": "KvBridgeStoreConnector" if spec.role == "store" else "KvBridgeConnector",
            "kv_connector_module_path": "kvbridge.vllm",
            "kv_role": _ROLES[spec.role],
            "kv_load_failure_policy": "recompute",
            "kv_connector_extra_config": settings,
            **spec.connector,
        }

    def _environment(self, spec: Spec) -> dict[str, str]:
        environment = dict(spec.environment)
        if self.gpus > 1 and spec.role == "decode":
            # Decode takes GPUs from the other end, so that blocks cross between devices.
            for name in ("CUDA_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"):
                devices = os.environ[name].split(",") if name in os.environ else list(map(str, range(self.gpus)))
                environment[name] = ",".join(reversed(devices))
        return environment


def _completion(prompt: Sequence[int], fields: Mapping[str, Any]) -> dict[str, Any]:
    greedy = {"temperature": 0, "max_tokens": 12, "ignore_eos": True, "logprobs": 2, "return_tokens_as_token_ids": True}
    return {"model": "model", "prompt": list(prompt), **greedy, **fields}
