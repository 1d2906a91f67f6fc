"""What the cases of vllm-store share: the nodes, the servers that use them, and what a hit and a miss look like."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from .nodes import Node
from .processes import wait_until
from .servers import MAIN_MODEL, Server, Spec
from .trial import Trial, grows

OPERATIONS = "kvbridge_store_operations_total"
# vLLM serves /reset_prefix_cache only with this.
_RESETTABLE = {"VLLM_SERVER_DEV_MODE": "1"}
_NODES: dict[str, Node] = {}


def node(name: str = "main") -> Node:
    """Each name has one address for the whole run, so that cases can share servers."""
    if name not in _NODES:
        _NODES[name] = Node(relayed=name == "relayed")
    return _NODES[name]


def engine(model: str = MAIN_MODEL, nodes: Sequence[str] = ("main",), **changes: Any) -> Spec:
    settings = {"nodes": [node(name).address for name in nodes], **changes.pop("settings", {})}
    environment = _RESETTABLE | changes.pop("environment", {})
    return replace(Spec("store", model, settings=settings, environment=environment), **changes)


def use(trial: Trial, *specs: Spec) -> list[Server]:
    trial.alone, *servers = trial.fleet.servers(Spec("alone", specs[0].model), *specs)
    for server in servers:
        await_store(trial, server)
    return servers


def await_store(trial: Trial, server: Server) -> None:
    """A server skips a node that was away, in its scheduler and in each worker, until the node has answered again."""

    def counts() -> list[float]:
        wanted = ("lookup", "MISS"), ("save", "OK")
        return [server.metric(OPERATIONS, operation=operation, result=result) for operation, result in wanted]

    def misses_and_saves() -> bool:
        before = counts()
        compute(server, trial.prompt(100), max_tokens=1)
        misses, saves = (new - old for new, old in zip(counts(), before, strict=True))
        return misses > 0 and saves >= server.spec.ranks * server.spec.stages

    wait_until(misses_and_saves, f"{server.program.log.stem} to use the store")


def compute(server: Server, prompt: Sequence[int], /, **fields: Any) -> Any:
    """Returns once the saves have settled, since they hold blocks until then."""
    reply = server.complete(prompt, **fields)
    server.await_no_blocks()
    return reply


def forget(server: Server, new_epoch: bool = False) -> None:
    """Empties vLLM's own prefix cache."""
    server.await_no_blocks()
    server.call(f"/reset_prefix_cache?reset_external={str(new_epoch).lower()}", {})


def loads(server: Server, tokens: int) -> AbstractContextManager[None]:
    """By vLLM's own count, and not the connector's."""
    return grows(server, tokens, "prompt_tokens_by_source_total", source="external_kv_transfer")


def require_hit(trial: Trial, server: Server, prompt: Sequence[int], tokens: int, tier: str = "memory") -> None:
    with (
        loads(server, tokens),
        grows(server, 1, OPERATIONS, operation="lookup", result="HIT", path=tier),
        grows(server, server.spec.ranks * server.spec.stages, OPERATIONS, operation="load", result="OK"),
    ):
        trial.require_equal(prompt, compute(server, prompt))


def require_miss(server: Server, prompt: Sequence[int], /, **fields: Any) -> Any:
    with loads(server, 0), grows(server, 1, OPERATIONS, operation="lookup", result="MISS"):
        return compute(server, prompt, **fields)
