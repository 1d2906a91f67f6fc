"""The kernels that vLLM's CPU build compiles, as far as the checks' models need them.

Each has the name and the positional arguments of the operator in `torch.ops._C` that it replaces.
`starts` gives each request's first token in the batch, then the batch's length.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor


def init_cpu_memory_env(nodes: list[int]) -> None:
    """Tests need no binding to a memory node."""


def compute_slot_mapping_kernel_impl(
    starts: Tensor, positions: Tensor, tables: Tensor, slots: Tensor, block_tokens: int
) -> None:
    rows = torch.repeat_interleave(starts.diff())
    at = positions[: len(rows)]
    slots[: len(at)] = tables[rows, at // block_tokens] * block_tokens + at % block_tokens


def gelu_new(out: Tensor, x: Tensor) -> None:
    out.copy_(torch.nn.functional.gelu(x, approximate="tanh"))


def greedy_argmax(logits: Tensor) -> Tensor:
    return logits.argmax(dim=-1)


def fused_gumbel_argmax(logits: Tensor, seeds: Tensor) -> Tensor:
    """Samples, but ignores the requests' seeds."""
    return torch.multinomial(logits.softmax(dim=-1), 1).flatten()


def mla_decode_kvcache(
    out: Tensor, query: Tensor, cache: Tensor, scale: float, tables: Tensor, lengths: Tensor
) -> None:
    block_tokens = cache.shape[-2]
    for row, length in enumerate(lengths.tolist()):
        blocks = tables[row, : -(-length // block_tokens)]
        latents = cache[blocks].flatten(0, -2)[:length]
        weights = (query[row] @ latents.T * scale).softmax(dim=-1)
        out[row] = weights @ latents[:, : out.shape[-1]]


def causal_conv1d_update_cpu_vec(
    x: Tensor,
    states: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    activation: str | None,
    blocks: Tensor,
    *others: Any,
) -> Tensor:
    blocks = blocks.flatten()
    inputs = torch.cat([states[blocks], x[..., None]], dim=-1)
    states[blocks] = inputs[..., 1:]
    out = (inputs * weight).sum(dim=-1) + (0 if bias is None else bias)
    return torch.nn.functional.silu(out) if activation else out


def _advance(state: Tensor, x: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """One token of Mamba-2's recurrence. A state is [head][value][dimension]."""
    heads_per_group = x.shape[-2] // b.shape[-2]
    b, c = (each.repeat_interleave(heads_per_group, dim=-2)[..., None, :] for each in (b, c))
    state = state * (dt[..., None] * a).exp() + (dt * x)[..., None] * b
    return state, (state * c).sum(dim=-1)


def selective_state_update_cpu(
    states: Tensor,
    x: Tensor,
    dt: Tensor,
    a: Tensor,
    b: Tensor,
    c: Tensor,
    d: Tensor,
    z: None,
    dt_bias: Tensor,
    softplus: bool,
    blocks: Tensor,
    new_blocks: Tensor | None,
    null_block: int,
    out: Tensor,
    *others: Any,
) -> None:
    dt = torch.nn.functional.softplus(dt + dt_bias) if softplus else dt + dt_bias
    targets = blocks if new_blocks is None else new_blocks
    states[targets.flatten()], y = _advance(states[blocks.flatten()], x, dt, a, b, c)
    out.copy_(y + d * x)


def mamba_chunk_scan_fwd_cpu(
    out: Tensor,
    states: Tensor,
    x: Tensor,
    dt: Tensor,
    a: Tensor,
    b: Tensor,
    c: Tensor,
    d: Tensor,
    z: None,
    starts: Tensor,
) -> None:
    for row, (start, end) in enumerate(pairwise(starts.tolist())):
        for t in range(start, end):
            states[row], y = _advance(states[row], x[t], dt[t, :, None], a[:, None, None], b[t], c[t])
            out[t] = y + d.view(len(y), -1) * x[t]


ALL: tuple[Callable[..., object], ...] = (
    init_cpu_memory_env,
    compute_slot_mapping_kernel_impl,
    gelu_new,
    greedy_argmax,
    fused_gumbel_argmax,
    mla_decode_kvcache,
    causal_conv1d_update_cpu_vec,
    selective_state_update_cpu,
    mamba_chunk_scan_fwd_cpu,
)
