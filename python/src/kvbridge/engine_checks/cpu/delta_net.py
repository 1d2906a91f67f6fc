"""The gated delta rule in plain torch, a token at a time, on the states as vLLM lays them out."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize, silu, softplus
from vllm.forward_context import get_forward_context
from vllm.model_executor.layers.mamba.mamba_utils import is_conv_state_dim_first
from vllm.model_executor.layers.mamba.ops.cpu import gdn_attention
from vllm.utils.torch_utils import LayerNameType, _resolve_layer_name


def install() -> None:
    gdn_attention.cpu_gdn_attention_core = _core


def _core(mixed_qkv: Tensor, b: Tensor, a: Tensor, core_attn_out: Tensor, layer_name: LayerNameType) -> None:
    context = get_forward_context()
    if context.attn_metadata is None:
        return
    layer = context.no_compile_layers[_resolve_layer_name(layer_name)]
    batch = context.attn_metadata[layer.prefix]
    convolutions, recurrences = layer.kv_cache
    if not is_conv_state_dim_first():
        convolutions = convolutions.transpose(1, 2)
    for row, (start, end) in enumerate(pairwise(batch.non_spec_query_start_loc.tolist())):
        block = batch.non_spec_state_indices_tensor[row]
        if batch.has_initial_state is not None and not batch.has_initial_state[row]:
            convolutions[block], recurrences[block] = 0, 0
        for t in range(start, end):
            inputs = torch.cat([convolutions[block], mixed_qkv[t, :, None]], dim=1)
            convolutions[block] = inputs[:, 1:]
            mixed = silu((inputs * layer.conv1d.weight[:, 0]).sum(dim=1))
            recurrences[block], core_attn_out[t] = _advance(layer, recurrences[block], mixed, a[t], b[t])


def _advance(layer: Any, state: Tensor, mixed: Tensor, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """A state is [head][value][key]."""
    heads, value_size, key_size = state.shape
    queries_and_keys = normalize(mixed[: -heads * value_size].view(2, -1, key_size), dim=-1)
    query, key = queries_and_keys.repeat_interleave(heads // queries_and_keys.shape[1], dim=1)[..., None]
    value = mixed[-heads * value_size :].view(heads, value_size, 1)
    state = state * (-layer.A_log.exp() * softplus(a + layer.dt_bias)).exp()[:, None, None]
    state = state + b.sigmoid()[:, None, None] * (value - state @ key) @ key.mT
    return state, (state @ query)[..., 0] * key_size**-0.5
