"""Describes vLLM's cache to kvbridge, from its tensors and cache groups, and refuses any that it does not know.

vLLM gives each layer a view [block][head][token][content] with the strides of its layout. A recurrent layer's
view is [block][1][1][bytes], in which its states follow each other.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import torch
from vllm.config import VllmConfig
from vllm.model_executor.layers.mamba.mamba_utils import is_conv_state_dim_first
from vllm.v1.kv_cache_interface import (
    FullAttentionSpec,
    KVCacheConfig,
    KVQuantMode,
    MambaSpec,
    MLAAttentionSpec,
    SlidingWindowSpec,
    UniformTypeKVCacheSpecs,
    iter_layer_specs,
)

import kvbridge as kb

from ._messages import Tables

# These keep a token's key and value, or its latent, where the view says. Others, such as CPU_ATTN and the sparse
# indexers, arrange a block in their own way behind the same shape, so a part of a block cannot be copied.
KNOWN_BACKENDS = {
    "FLASH_ATTN",
    "FLASH_ATTN_DIFFKV",
    "FLASHINFER",
    "FLEX_ATTENTION",
    "TRITON_ATTN",
    "TRITON_ATTN_DIFFKV",
    "CPU_MLA",
    "CUTLASS_MLA",
    "FLASH_ATTN_MLA",
    "FLASHINFER_MLA",
    "FLASHMLA",
    "TRITON_MLA",
}
_LAYER_NUMBER = re.compile(r"(?<=\.)[0-9]+(?:\.|$)")


class Layout:
    """One worker's cache groups, and the way from vLLM's block tables to theirs.

    `whole_windows` rounds each window up to whole blocks, for copies that end where a block does. The store keeps only
    a window's own tokens, and vLLM's prefix cache would serve a first block that was loaded in part as whole.
    """

    def __init__(
        self,
        config: VllmConfig,
        cache: KVCacheConfig,
        views: Mapping[str, torch.Tensor],
        extra_backends: Iterable[str],
        whole_windows: bool = False,
    ) -> None:
        parallel = config.parallel_config
        if parallel.decode_context_parallel_size > 1 or parallel.prefill_context_parallel_size > 1:
            raise _unknown("a cache under context parallelism")
        self._config = config
        self._backends = KNOWN_BACKENDS.union(extra_backends)
        self._blocks = cache.num_blocks
        self._ranks = parallel.tensor_parallel_size
        self._specs: dict[int, Any] = {}
        self.groups: list[kb.CacheGroup] = []
        owners = {name for tensor in cache.kv_cache_tensors for name in tensor.layers}
        for number, group in enumerate(cache.kv_cache_groups):
            if group.host_resident or not group.enable_kv_transfer:
                raise _unknown("a cache that is partly in host memory")
            # A layer that reads another's cache owns none, and a pipeline stage may have no layer of a group.
            specs = {name: _spec_of(group.kv_cache_spec, name) for name in group.layer_names if name in owners}
            if specs:
                self._specs[number] = next(iter(specs.values()))
                tensors = [each for name, spec in specs.items() for each in self._tensors(name, spec, views[name])]
                self.groups.append(_group(self._specs[number], tensors, whole_windows))

    def tables(self, tables: Tables) -> list[list[int]]:
        """A recurrent group's running state is its last block before those for speculation."""
        return [
            [tables[number][max(0, len(tables[number]) - 1 - spec.num_speculative_blocks)]]
            if isinstance(spec, MambaSpec)
            else tables[number]
            for number, spec in self._specs.items()
        ]

    def _tensors(self, name: str, spec: Any, view: torch.Tensor) -> Iterator[kb.CacheTensor]:
        number = _LAYER_NUMBER.search(name)
        if number is None or view.dim() != 4 or view.shape[0] % self._blocks:
            raise _unknown(f"the cache of {name}, of shape {tuple(view.shape)}")
        layer, part = int(number[0].rstrip(".")), (name[: number.start()] + name[number.end() :]).rstrip(".")
        if type(spec) is MambaSpec:
            for suffix, state in _states(spec, view):
                axes = ("block", "head", *(f"value{each}" for each in range(state.dim() - 2)))
                heads = None if spec.tp_replicated else state.shape[1] * self._ranks
                if heads is None:
                    axes = ("block", "value", *axes[2:])
                yield kb.CacheTensor(state, axes, layers=layer, part=f"{part}.{suffix}", split_by_head=heads)
        else:
            self._check_attention(name, spec, view)
            # vLLM may split each of its blocks into several of the size that the kernel wants.
            blocks = view.unflatten(0, (self._blocks, -1))
            kind = f"{view.dtype} {self._config.cache_config.cache_dtype}" if spec.kv_quant_mode else None
            axes = ("block", "token", "head", "token", "value")
            if isinstance(spec, MLAAttentionSpec):
                yield kb.CacheTensor(blocks[:, :, 0], axes[:2] + axes[3:], layers=layer, part=part, type=kind)
            else:
                yield kb.CacheTensor(blocks, axes, layers=layer, part=part, split_by_head=self._heads(spec), type=kind)

    def _check_attention(self, name: str, spec: Any, view: torch.Tensor) -> None:
        if type(spec) not in (FullAttentionSpec, SlidingWindowSpec, MLAAttentionSpec):
            raise _unknown(f"the {type(spec).__name__} of {name}", "--disable-hybrid-kv-cache-manager may avoid it")
        backend = self._config.compilation_config.static_forward_context[name].get_attn_backend().get_name()
        if backend not in self._backends:
            raise _unknown(
                f"how {backend} arranges the cache of {name}",
                f"--attention-backend can choose one of {', '.join(sorted(KNOWN_BACKENDS))}",
            )
        if spec.kv_quant_mode not in (KVQuantMode.NONE, KVQuantMode.FP8_PER_TENSOR):
            raise _unknown(f"a cache quantized as {spec.kv_quant_mode.name}", "--kv-cache-dtype can be auto or fp8")
        _, heads, tokens, values = view.shape
        found = heads, tokens * view.shape[0] // self._blocks, values
        plain = spec.num_kv_heads, spec.block_size, spec.head_size + spec.head_size_v
        if found != plain or (isinstance(spec, MLAAttentionSpec) and heads != 1):
            raise _unknown(f"the cache of {name}, whose heads, tokens and values are {found} and not {plain}")

    def _heads(self, spec: Any) -> int:
        """The model's heads. Only a rank with a single head can be repeating another rank's."""
        if spec.num_kv_heads > 1:
            return int(spec.num_kv_heads * self._ranks)
        if spec.is_draft and self._config.speculative_config:
            model = self._config.speculative_config.draft_model_config
        else:
            model = self._config.model_config
        # Where layers differ, the model's one figure may not be this layer's. Taking every rank's head as its own
        # is safe: it is right between equal ranks, and refused between others.
        if model.get_num_kv_heads(self._config.parallel_config) != 1:
            return int(self._ranks)
        return int(min(self._ranks, model.get_total_num_kv_heads()))


def window_blocks(cache: KVCacheConfig) -> str:
    """Goes into the model's name, so that two sides with other sizes exchange nothing.

    Between them a window's first block would arrive in part, and vLLM's prefix cache would serve it as whole.
    """
    specs = (spec for group in cache.kv_cache_groups for spec in iter_layer_specs(group.kv_cache_spec))
    sizes = sorted({spec.block_size for spec in specs if isinstance(spec, SlidingWindowSpec)})
    return "".join(f" with windows in blocks of {size}" for size in sizes)


def _group(spec: Any, tensors: list[kb.CacheTensor], whole_windows: bool) -> kb.CacheGroup:
    if isinstance(spec, MambaSpec):
        return kb.CacheGroup.state(tensors)
    if isinstance(spec, SlidingWindowSpec):
        spare = -spec.num_retained_tokens % spec.block_size if whole_windows else 0
        return kb.CacheGroup.window(spec.block_size, spec.num_retained_tokens + spare, tensors)
    return kb.CacheGroup.full(spec.block_size, tensors)


def _states(spec: MambaSpec, view: torch.Tensor) -> Iterator[tuple[str, torch.Tensor]]:
    """Names each state of a recurrent layer, as [block][what ranks divide][the rest]."""
    states, start = [], 0
    for shape, dtype in zip(spec.shapes, spec.dtypes, strict=True):
        end = start + math.prod(shape) * dtype.itemsize
        states.append(view[:, 0, 0, start:end].view(dtype).unflatten(1, shape))
        start = end
    design = spec.mamba_type.name
    if design not in ("MAMBA2", "GDN_ATTN") or len(states) != 2:
        # With one head for each rank, these go only between equal numbers of ranks.
        order = "channels" if is_conv_state_dim_first() else "inputs"
        yield from ((f"{order}{number}", state[:, None]) for number, state in enumerate(states))
        return
    convolution, recurrence = states
    if not is_conv_state_dim_first():
        convolution = convolution.transpose(1, 2)
    # The convolution's channels are three sections, and each is divided among the ranks by itself: one with the
    # recurrence's heads (Mamba's x, the delta rule's V), and two alike (B and C, or Q and K).
    _, heads, head_size, state_size = recurrence.shape
    groups = (convolution.shape[1] - heads * head_size) // (2 * state_size)
    wide, narrow = (heads, head_size), (groups, state_size)
    sections = (wide, narrow, narrow) if design == "MAMBA2" else (narrow, narrow, wide)
    channels = convolution.split([math.prod(each) for each in sections], dim=1)
    for number, (section, shape) in enumerate(zip(channels, sections, strict=True)):
        yield f"convolution{number}", section.unflatten(1, shape)
    yield "recurrence", recurrence


def _spec_of(spec: Any, layer_name: str) -> Any:
    return spec.kv_cache_specs[layer_name] if isinstance(spec, UniformTypeKVCacheSpecs) else spec


def _unknown(what: str, advice: str = "") -> ValueError:
    return ValueError(f"kvbridge does not understand {what}" + (f"; {advice}" if advice else ""))
