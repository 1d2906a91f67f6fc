"""vllm-speed: time to first token with kvbridge and with vLLM's NIXL connector, and what kvbridge costs a worker."""

import importlib.util
import json
import statistics
import time
from collections.abc import Mapping
from typing import Any

from .processes import reserve_port, wait_until
from .servers import Server, Spec
from .trial import Trial, grows

COST_MARK = "kvbridge costs "
PROMPT_TOKENS = 700
WARM_UP_REQUESTS = 300
_TIMED = {"kv_connector": "TimedConnector", "kv_connector_module_path": f"{__package__}.timed"}
_NIXL: dict[str, Any] = {
    "kv_connector": "NixlConnector",
    "kv_connector_module_path": None,
    "kv_connector_extra_config": {},
}


def measure(trial: Trial, rounds: int) -> dict[str, Any]:
    """The connectors take turns, so that a drift in the machine's speed meets all alike."""
    address = f"127.0.0.1:{reserve_port()}"
    specs = {
        "kvbridge": (
            Spec("prefill", settings={"listen": address}, connector=_TIMED),
            Spec("decode", settings={"connect_to": [[address]]}, connector=_TIMED),
        ),
        "kvbridge/tcp": (Spec("prefill"), Spec("decode", settings={"paths": ["tcp"]})),
    }
    if importlib.util.find_spec("nixl"):
        specs["nixl"] = _nixl("prefill"), _nixl("decode")
    wanted = [Spec("alone")]
    for both in specs.values():
        for spec in both:
            wanted.append(spec)
            trial.fleet.servers(*wanted)  # One at a time, since a start is timed.
    trial.alone, *servers = trial.fleet.servers(*wanted)
    for server in servers:
        # vLLM has a slow first request of its own, whatever the connector.
        server.complete(trial.prompt(20))
    pairs = dict(zip(specs, zip(servers[::2], servers[1::2], strict=True), strict=True))
    figures = {"first": _measure(trial, pairs, 1), "early": _measure(trial, pairs, rounds)}
    for _ in range(WARM_UP_REQUESTS):
        prompt = trial.prompt(20)
        for prefill, decode in pairs.values():
            decode.complete(prompt, kv_transfer_params=prefill.offer(prompt), max_tokens=1)
    figures["warm"] = _measure(trial, pairs, rounds)
    return {
        "promptTokens": PROMPT_TOKENS,
        "rounds": rounds,
        "warmUpRequests": WARM_UP_REQUESTS,
        "firstToken": figures,
        "cost": _costs(pairs["kvbridge"][1]),
    }


def describe(figures: Mapping[str, Any]) -> list[str]:
    if not figures:
        return []
    rows = {f"{phase} {name}": row for phase, each in figures["firstToken"].items() for name, row in each.items()}
    rows["cost"] = figures["cost"]
    return [f"{name:19}" + ", ".join(f"{key} {value}" for key, value in row.items()) for name, row in rows.items()]


def _measure(trial: Trial, pairs: Mapping[str, tuple[Server, Server]], rounds: int) -> dict[str, dict[str, float]]:
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in pairs}
    for _ in range(rounds):
        prompt = trial.prompt(PROMPT_TOKENS)
        for name, pair in pairs.items():
            times[name].append(_first_token(trial, prompt, *pair))
    return {name: _summary(each) for name, each in times.items()}


def _nixl(role: str) -> Spec:
    environment = {
        "VLLM_NIXL_SIDE_CHANNEL_HOST": "127.0.0.1",
        "VLLM_NIXL_SIDE_CHANNEL_PORT": str(reserve_port()),
        "UCX_NET_DEVICES": "lo",
    }
    return Spec(role, connector=_NIXL, environment=environment)


def _first_token(trial: Trial, prompt: list[int], prefill: Server, decode: Server) -> tuple[float, float]:
    """Milliseconds for both of a router's calls, and for the second alone, which has the transfer in it."""
    # The NIXL connector loads the last token too, and vLLM then computes it again.
    loaded = len(prompt) if decode.spec.connector == _NIXL else len(prompt) - 1
    with grows(decode, loaded, "prompt_tokens_by_source_total", source="external_kv_transfer"):
        started = time.perf_counter()
        offer = prefill.offer(prompt)
        offered = time.perf_counter()
        reply = decode.complete(prompt, kv_transfer_params=offer, max_tokens=1)
        ended = time.perf_counter()
    trial.require_equal(prompt, reply)
    wait_until(lambda: prefill.metric("kv_cache_usage_perc") == 0, "prefill to free the prompt")
    return (ended - started) * 1000, (ended - offered) * 1000


def _summary(times: list[tuple[float, float]]) -> dict[str, float]:
    totals, decodes = zip(*times, strict=True)
    figures = {
        "medianMillis": statistics.median(totals),
        "decodeMedianMillis": statistics.median(decodes),
        "decodeLeastMillis": min(decodes),
        "decodeMostMillis": max(decodes),
    }
    return {name: round(value, 1) for name, value in figures.items()}


def _costs(server: Server) -> dict[str, float]:
    costs: dict[str, float] = {}
    for line in server.program.log.read_text().splitlines():
        if COST_MARK in line:
            costs |= json.loads(line.partition(COST_MARK)[2])
    return costs
