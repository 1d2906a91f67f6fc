"""vllm-store-speed: a hit's time to first token, and what the store costs a workload that reuses nothing."""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .servers import Server, Spec
from .store_trial import await_store, compute, engine, forget, loads, node
from .trial import Trial, grows

_REQUESTS, _CLIENTS, _PROMPT_TOKENS, _ANSWER_TOKENS = 16, 8, 256, 16
_LONGEST = ("--max-model-len=-1", "--max-num-batched-tokens=2048")
_BLOCKS = 1024


def measure(trial: Trial, rounds: int) -> dict[str, Any]:
    """A server with the connector and one with none take turns, so that a drift in the machine's speed meets both."""
    with node().running(trial.fleet.folder, memory="2GiB"):
        specs = Spec("alone", blocks=_BLOCKS, arguments=_LONGEST), engine(blocks=_BLOCKS, arguments=_LONGEST)
        trial.alone, server = trial.fleet.servers(*specs)
        await_store(trial, server)
        return {
            "rounds": rounds,
            "firstToken": _first_token(trial, server, rounds),
            "noReuse": _no_reuse(trial, server, rounds),
        }


def describe(figures: dict[str, Any]) -> list[str]:
    rows = {name: figures[name] for name in ("firstToken", "noReuse") if name in figures}
    return [f"{name:12}" + ", ".join(f"{key} {value}" for key, value in row.items()) for name, row in rows.items()]


def _first_token(trial: Trial, server: Server, rounds: int) -> dict[str, float]:
    tokens = json.loads(server.call("/v1/models"))["data"][0]["max_model_len"] - 1
    recomputed, hit = [], []
    for _ in range(rounds + 1):
        prompt: list[int] = []
        while len(prompt) < tokens:
            prompt += trial.prompt(tokens - len(prompt))
        recomputed.append(_seconds(trial.alone, prompt)[0])
        compute(server, prompt, max_tokens=1)
        forget(server)
        with loads(server, min(tokens - 1, tokens // 16 * 16)):
            seconds, reply = _seconds(server, prompt)
        hit.append(seconds)
        trial.require_equal(prompt, reply)
    return {
        "promptTokens": tokens,
        "recomputeMillis": round(statistics.median(recomputed[1:]) * 1000, 1),
        "hitMillis": round(statistics.median(hit[1:]) * 1000, 1),
        "firstHitMillis": round(hit[0] * 1000, 1),
        "ratio": round(statistics.median(hit[1:]) / statistics.median(recomputed[1:]), 3),
    }


def _seconds(server: Server, prompt: list[int]) -> tuple[float, Any]:
    started = time.perf_counter()
    reply = server.complete(prompt, max_tokens=1)
    return time.perf_counter() - started, reply


def _no_reuse(trial: Trial, server: Server, rounds: int) -> dict[str, float]:
    rates: dict[Server, list[float]] = {trial.alone: [], server: []}
    before = node().figure("entries") + node().figure("evictedEntriesTotal")
    for number in range(rounds + 1):
        prompts = [trial.prompt(_PROMPT_TOKENS) for _ in range(_REQUESTS)]
        with grows(server, 0, "prompt_tokens_by_source_total", source="external_kv_transfer"):
            for each in list(rates)[:: 1 if number % 2 else -1]:
                rates[each].append(_tokens_per_second(each, prompts))
    stored = node().figure("entries") + node().figure("evictedEntriesTotal") - before
    without, within = (each[1:] for each in rates.values())
    losses = [100 * (1 - ours / theirs) for ours, theirs in zip(within, without, strict=True)]
    return {
        "tokensPerSecondWithout": round(statistics.median(without), 1),
        "tokensPerSecondWith": round(statistics.median(within), 1),
        "lostPercent": round(statistics.median(losses), 1),
        "leastLostPercent": round(min(losses), 1),
        "mostLostPercent": round(max(losses), 1),
        "storedPercent": round(100 * stored * 16 / ((rounds + 1) * _REQUESTS * _PROMPT_TOKENS), 1),
    }


def _tokens_per_second(server: Server, prompts: list[list[int]]) -> float:
    with ThreadPoolExecutor(_CLIENTS) as clients:
        started = time.perf_counter()
        list(clients.map(lambda prompt: server.complete(prompt, max_tokens=_ANSWER_TOKENS, logprobs=None), prompts))
        seconds = time.perf_counter() - started
    server.await_no_blocks()
    return len(prompts) * (_PROMPT_TOKENS + _ANSWER_TOKENS) / seconds
