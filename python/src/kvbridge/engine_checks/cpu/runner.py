"""What vLLM's eager CPU runner lacks: checkpoints within a prompt, zeroing of split blocks, and pipeline stages."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from vllm.model_executor.layers.mamba import mamba_mixer2
from vllm.model_executor.layers.mamba.ops.ssd_combined import mamba_chunk_scan_combined_varlen
from vllm.v1.kv_cache_interface import FullAttentionSpec
from vllm.v1.worker.cpu_model_runner import CPUModelRunner

_LOAD_MODEL = CPUModelRunner.load_model


def install() -> None:
    mamba_mixer2.mamba_chunk_scan_combined_varlen = _scan
    mamba_mixer2.store_prefill_checkpoint = _store
    CPUModelRunner._zero_block_ids = _zero
    CPUModelRunner.load_model = _load_model


def _load_model(runner: Any, *args: Any, **options: Any) -> None:
    _LOAD_MODEL(runner, *args, **options)
    if runner.parallel_config.pipeline_parallel_size > 1:
        make = runner.model.make_empty_intermediate_tensors
        runner.intermediate_tensors = make(runner.max_num_tokens, runner.model_config.dtype, runner.device)


def _zero(runner: Any, blocks: list[int]) -> None:
    cache = runner.kv_cache_config
    for group in cache.kv_cache_groups:
        if isinstance(group.kv_cache_spec, FullAttentionSpec):
            for name in group.layer_names:
                view = runner.compilation_config.static_forward_context[name].kv_cache
                view.unflatten(0, (cache.num_blocks, -1))[blocks] = 0


def _scan(x: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor, **options: Any) -> Any:
    """Returns the state after every chunk, if that is asked for."""
    if not options["return_intermediate_states"]:
        return mamba_chunk_scan_combined_varlen(x, dt, a, b, c, **options)
    initial, rows = options["initial_states"], options["seq_idx"].tolist()
    states: list[Tensor] = []
    for chunk, (start, end) in enumerate(pairwise(options["cu_chunk_seqlens"].tolist())):
        row, part = rows[chunk], slice(start, end)
        first = None if initial is None else initial[row : row + 1]
        changed = {
            "initial_states": states[-1] if chunk and rows[chunk - 1] == row else first,
            "cu_seqlens": torch.tensor([0, end - start]),
            "out": options["out"][part],
        }
        states.append(mamba_chunk_scan_combined_varlen(x[part], dt[part], a, b[part], c[part], **options | changed))
    return torch.cat(states)


def _store(
    checkpoint: Any,
    chunks: Tensor,
    x: Tensor,
    convolutions: Tensor,
    chunk_states: Tensor,
    recurrences: Tensor,
    starts: Tensor,
    *,
    state_len: int,
) -> None:
    for row, offset in enumerate(checkpoint.checkpoint_offsets.tolist()):
        if offset > 0:
            block, end = checkpoint.state_indices[row], starts[row] + offset
            convolutions[block, :, :state_len] = x[:, end - state_len : end]
            recurrences[block] = chunk_states[chunks[row]]
