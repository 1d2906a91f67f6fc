"""Every case of vllm-handoff, in an order that lets neighbours share servers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from . import fault_cases as faults
from .handoff_cases import (
    DECODE,
    DECODE_BY_TCP,
    PREFILL,
    both_ways,
    cached_prefix,
    crowd,
    equal,
    several_choices,
    streamed_chat,
)
from .servers import MAIN_MODEL, Spec
from .trial import Trial

TRAINED_MODEL = "distilbert/distilgpt2"


@dataclass(frozen=True)
class Case:
    """`quick` cases are the slice that CI runs. `cpu_only` ones use seeded models, which no GPU kernel takes."""

    name: str
    run: Callable[[Trial], None]
    quick: bool = False
    cpu_only: bool = False


def _equal(prefill: Spec, decode: Spec) -> Callable[[Trial], None]:
    return partial(equal, prefill=prefill, decode=decode, path="tcp" if "paths" in decode.settings else "local")


def _cached_prefix(prefill: Spec, decode: Spec) -> Callable[[Trial], None]:
    return partial(cached_prefix, prefill=prefill, decode=decode)


def _mismatch(prefill: Spec, decode: Spec) -> Callable[[Trial], None]:
    return partial(faults.mismatch, prefill_spec=prefill, decode_spec=decode)


def _of(model: str, prefill_ranks: int = 1, decode_ranks: int = 1) -> tuple[Spec, Spec]:
    return Spec("prefill", model, prefill_ranks), Spec("decode", model, decode_ranks)


def _laid_out(spec: Spec, layout: str) -> Spec:
    return replace(spec, environment={"VLLM_KV_CACHE_LAYOUT": layout})


_TWO_PREFILLS = replace(PREFILL, ranks=2)
_TWO_DECODES = replace(DECODE, ranks=2)
_SAME_SHAPE_OTHER_WEIGHTS = replace(PREFILL, model="dense-twin")
# vLLM's CPU worker wants a memory node for each replica, unless that variable is set.
_TWO_REPLICAS = replace(
    PREFILL, arguments=("--data-parallel-size=2", "--api-server-count=1"), environment={"VLLM_CPU_SIM_MULTI_NUMA": "0"}
)
_LARGE_BLOCKS = replace(PREFILL, block_tokens=64)
_CHANNELS_FIRST = replace(_of("recurrent")[1], environment={"VLLM_SSM_CONV_STATE_LAYOUT": "DS"})

CASES = (
    Case("ranks/1-to-1/same-host", _equal(PREFILL, DECODE), quick=True),
    Case("cached-prefix", _cached_prefix(PREFILL, DECODE), quick=True),
    Case("several-choices", several_choices, quick=True),
    Case("streamed-chat", streamed_chat, quick=True, cpu_only=True),
    Case("crowd/same-host", partial(crowd, prefill_spec=PREFILL, decode_spec=DECODE), quick=True),
    Case("refused/other-prompt", faults.other_prompt, quick=True),
    Case("refused/bad-params", faults.bad_params, quick=True),
    Case("refused/other-model", _mismatch(_SAME_SHAPE_OTHER_WEIGHTS, DECODE), quick=True, cpu_only=True),
    Case("refused/other-secret", faults.other_secret),
    Case("ranks/2-to-1/same-host", _equal(_TWO_PREFILLS, DECODE), quick=True),
    Case("ranks/2-to-1/tcp", _equal(_TWO_PREFILLS, DECODE_BY_TCP)),
    Case("ranks/1-to-1/tcp", _equal(PREFILL, DECODE_BY_TCP)),
    Case("ranks/1-to-2/same-host", _equal(PREFILL, _TWO_DECODES)),
    Case("ranks/1-to-2/tcp", _equal(PREFILL, replace(DECODE_BY_TCP, ranks=2))),
    Case("crowd/1-to-2/tcp", partial(crowd, prefill_spec=PREFILL, decode_spec=replace(DECODE_BY_TCP, ranks=2))),
    Case("ranks/4-to-1/repeated-heads", _equal(*_of(MAIN_MODEL, 4)), cpu_only=True),
    Case("stages/2-to-1", _equal(replace(PREFILL, stages=2), DECODE)),
    Case("stages/1-to-2", _equal(PREFILL, replace(DECODE, stages=2))),
    Case("blocks/16-to-32", _equal(PREFILL, replace(DECODE, block_tokens=32))),
    Case("blocks/64-to-16", _equal(_LARGE_BLOCKS, DECODE)),
    Case(
        "blocks/16-to-64/1-to-2/heads-first/tcp",
        _equal(PREFILL, _laid_out(replace(DECODE_BY_TCP, ranks=2, block_tokens=64), "LBHNC")),
        quick=True,
    ),
    Case("layouts/BLHNC-to-LHBNC", _equal(_laid_out(PREFILL, "BLHNC"), _laid_out(DECODE, "LHBNC")), cpu_only=True),
    Case("layouts/BHLNC-to-BLNHC", _equal(_laid_out(PREFILL, "BHLNC"), _laid_out(DECODE, "BLNHC")), cpu_only=True),
    Case("data-parallel/2-to-1", _equal(_TWO_REPLICAS, DECODE), cpu_only=True),
    Case("both-ways", both_ways),
    Case("expired", faults.expired),
    Case("renewed", faults.renewed, cpu_only=True),
    Case("control/skipped-transfer", faults.skipped_transfer, quick=True),
    Case("gates/simulated", faults.gates, quick=True, cpu_only=True),
    Case("mid-copy/client-leaves", faults.client_leaves, quick=True),
    Case("mid-copy/frozen", faults.frozen, quick=True),
    Case("mid-copy/killed-and-restarted", faults.killed_and_restarted, quick=True),
    Case("control/hidden-failure", faults.hidden_failure, quick=True),
    Case("quarantine", faults.quarantine, quick=True),
    Case("refused/forbidden-host", faults.forbidden_host, quick=True),
    Case("connected-ahead", faults.connected_ahead),
    Case("mid-copy/terminated", faults.terminated),
    Case("refused/unknown-backend", faults.unknown_backend, cpu_only=True),
    Case("latent/1-to-1", _equal(*_of("latent")), cpu_only=True),
    Case("latent/2-to-1", _equal(*_of("latent", 2)), cpu_only=True),
    Case("latent/1-to-2", _equal(*_of("latent", 1, 2)), cpu_only=True),
    Case("sliding/1-to-1", _equal(*_of("sliding")), quick=True, cpu_only=True),
    Case("sliding/cached-prefix", _cached_prefix(*_of("sliding")), quick=True, cpu_only=True),
    Case(
        "sliding/other-blocks", _mismatch(Spec("prefill", "sliding", block_tokens=32), _of("sliding")[1]), cpu_only=True
    ),
    Case("sliding/1-to-2-stages", _equal(_of("sliding")[0], Spec("decode", "sliding", stages=2)), cpu_only=True),
    Case("sliding/2-to-1", _equal(*_of("sliding", 2)), cpu_only=True),
    Case("recurrent/1-to-1", _equal(*_of("recurrent")), cpu_only=True),
    Case("recurrent/cached-prefix", _cached_prefix(*_of("recurrent")), cpu_only=True),
    Case("recurrent/1-to-2", _equal(*_of("recurrent", 1, 2)), cpu_only=True),
    Case("recurrent/2-to-1/channels-first", _equal(_of("recurrent", 2)[0], _CHANNELS_FIRST), quick=True, cpu_only=True),
    Case("delta-net/1-to-1", _equal(*_of("delta-net")), cpu_only=True),
    Case("delta-net/2-to-1", _equal(*_of("delta-net", 2)), cpu_only=True),
    Case("trained/1-to-1", _equal(*_of(TRAINED_MODEL)), cpu_only=True),
    Case("trained/2-to-1", _equal(*_of(TRAINED_MODEL, 2)), cpu_only=True),
)
