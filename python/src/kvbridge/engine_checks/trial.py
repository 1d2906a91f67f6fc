"""A prefill server, a decode server, and one engine alone that says what they must answer."""

import json
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from .processes import require, wait_until
from .servers import MAX_TOKENS, Endpoint, Fleet, Server, Spec

_WORDS = (
    "the a river stone carries under bright cold morning engine letter seven walks between old market and quiet "
    "harbour green writes before every small window north bread travels slowly over paper mountain"
)
# How far a log-probability may move when the same sums are made in another order: in float32, and in 16 bits.
_CPU_TOLERANCE = 2e-3
_GPU_TOLERANCE = 0.25


class Trial:
    def __init__(self, fleet: Fleet, seed: str) -> None:
        self.fleet = fleet
        self.near_ties = 0
        self._random = random.Random(seed)
        self._tolerance = _GPU_TOLERANCE if fleet.gpus else _CPU_TOLERANCE

    def use(self, prefill: Spec, decode: Spec) -> tuple[Server, Server]:
        self.alone, self.prefill, self.decode = self.fleet.servers(Spec("alone", decode.model), prefill, decode)
        return self.prefill, self.decode

    def prompt(self, tokens: int) -> list[int]:
        """Words that no server has seen."""
        words = self._random.choices(_WORDS.split(), k=min(tokens, MAX_TOKENS))
        text = " ".join([f"{self._random.getrandbits(48):x}", *words])
        found: list[int] = []
        for start in range(0, len(text), 512):
            body = {"prompt": text[start : start + 512], "add_special_tokens": False}
            found += json.loads(self.alone.call("/tokenize", body))["tokens"]
            if len(found) >= tokens:
                break
        return found[:tokens]

    def hand_over(self, prompt: Sequence[int], router: Endpoint | None = None) -> Any:
        if router:
            return router.complete(prompt)
        return self.decode.complete(prompt, kv_transfer_params=self.prefill.offer(prompt))

    def require_equal(self, prompt: Sequence[int], reply: Any) -> None:
        """Equal greedy tokens and log-probabilities. Only where the two best tokens tie may the other be chosen."""
        for choice in reply["choices"]:
            got = choice["logprobs"]
            wanted = self._expected(prompt, len(got["tokens"]))
            for place, token in enumerate(got["tokens"]):
                best, alone = wanted["token_logprobs"][place], wanted["top_logprobs"][place].get(token)
                require(
                    alone is not None
                    and best - alone <= self._tolerance
                    and abs(got["token_logprobs"][place] - alone) <= self._tolerance,
                    f"after a prompt of {len(prompt)}, token {place} is {token} at {got['token_logprobs'][place]}, "
                    f"and one engine alone gives {wanted['tokens'][place]} at {best}",
                )
                if token != wanted["tokens"][place]:
                    self.near_ties += 1
                    break

    def require_other_tokens(self, prompt: Sequence[int], reply: Any) -> None:
        got = reply["choices"][0]["logprobs"]["tokens"]
        require(got != self._expected(prompt, len(got))["tokens"], "a wrong cache gave the right tokens")

    def require_handoff(self, prompt: Sequence[int], path: str = "", router: Endpoint | None = None) -> None:
        """Decode answers as one engine alone does, and vLLM's own counters say that it computed one token."""
        loads = self.decode.spec.ranks * self.decode.spec.stages
        with (
            grows(self.decode, 1, "prompt_tokens_by_source_total", source="local_compute"),
            grows(self.decode, loads, "kvbridge_operations_total", operation="load", result="OK", path=path),
        ):
            self.require_equal(prompt, self.hand_over(prompt, router))

    def require_no_blocks(self) -> None:
        for server in (self.prefill, self.decode):
            server.await_no_blocks()

    def _expected(self, prompt: Sequence[int], tokens: int) -> Any:
        return self.alone.complete(prompt, max_tokens=tokens)["choices"][0]["logprobs"]


@contextmanager
def grows(server: Server, by: float, name: str, **labels: str) -> Iterator[None]:
    before = server.metric(name, **labels)
    yield
    wait_until(lambda: server.metric(name, **labels) >= before + by, f"{name} {labels} to grow by {by}", 30)
    grown = server.metric(name, **labels) - before
    require(grown == by, f"{name} {labels} grew by {grown}, not {by}")
