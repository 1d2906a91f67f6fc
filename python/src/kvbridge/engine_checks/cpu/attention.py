"""Paged attention in plain torch, over the cache layouts that vLLM's GPU backends use."""

from typing import Any, ClassVar

import torch
from vllm.v1.attention.backend import AttentionBackend, AttentionImpl, AttentionMetadataBuilder


class PagedBackend(AttentionBackend):
    """Takes any layout. As on a GPU, vLLM splits a larger block into kernel blocks."""

    forward_includes_kv_cache_update = False
    supported_dtypes: ClassVar[list[torch.dtype]] = [torch.float32, torch.bfloat16]

    @staticmethod
    def get_name() -> str:
        return "CUSTOM"

    @staticmethod
    def get_supported_kernel_block_sizes(kv_cache_spec: Any = None) -> list[int]:
        return [16, 32]

    @classmethod
    def supports_sliding_window(cls) -> bool:
        return True

    @staticmethod
    def get_impl_cls() -> type["PagedAttention"]:
        return PagedAttention

    @staticmethod
    def get_builder_cls() -> type["BatchBuilder"]:
        return BatchBuilder


class BatchBuilder(AttentionMetadataBuilder):
    """The description of a batch that all backends share is enough here."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)

    def build(self, common_prefix_len: int, common_attn_metadata: Any, fast_build: bool = False) -> Any:
        return common_attn_metadata


class PagedAttention(AttentionImpl):
    """A layer's cache is [block][head][token][key, then value], with any strides."""

    def __init__(
        self,
        num_heads: int,
        head_size: int,
        scale: float,
        num_kv_heads: int,
        alibi_slopes: list[float] | None,
        sliding_window: int | None,
        kv_cache_dtype: str,
        logits_soft_cap: float | None = None,
        *others: Any,
    ) -> None:
        if alibi_slopes or logits_soft_cap:
            raise NotImplementedError("the test platform has no ALiBi and no soft cap")
        self.num_heads = num_heads
        self.head_size = head_size
        self.scale = scale
        self.num_kv_heads = num_kv_heads
        self.sliding_window = sliding_window
        self.kv_cache_dtype = kv_cache_dtype

    def do_kv_cache_update(
        self,
        layer: Any,
        key: torch.Tensor,
        value: torch.Tensor,
        kv_cache: torch.Tensor,
        slot_mapping: torch.Tensor,
    ) -> None:
        used = slot_mapping >= 0
        slots = slot_mapping[used]
        block_tokens = kv_cache.shape[2]
        fused = torch.cat([key, value], dim=-1)[: len(used)]
        kv_cache[slots // block_tokens, :, slots % block_tokens] = fused[used]

    def forward(
        self,
        layer: Any,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        kv_cache: torch.Tensor,
        attn_metadata: Any,
        output: torch.Tensor,
        **others: Any,
    ) -> torch.Tensor:
        if attn_metadata is None:
            return output.zero_()
        starts = attn_metadata.query_start_loc.tolist()
        for row, length in enumerate(attn_metadata.seq_lens.tolist()):
            new = slice(starts[row], starts[row + 1])
            table = attn_metadata.block_table_tensor[row]
            output[new] = self._attend(query[new], kv_cache, table, length)
        return output

    def _attend(self, query: torch.Tensor, cache: torch.Tensor, table: torch.Tensor, length: int) -> torch.Tensor:
        window = self.sliding_window or length
        asking = torch.arange(length - len(query), length)[:, None]
        seen = torch.arange(max(0, length - len(query) - window + 1), length)
        block_tokens = cache.shape[2]
        fused = cache[table[seen // block_tokens], :, seen % block_tokens].transpose(0, 1)[None]
        return torch.nn.functional.scaled_dot_product_attention(
            query.transpose(0, 1)[None],
            fused[..., : self.head_size],
            fused[..., self.head_size :],
            attn_mask=(seen <= asking) & (seen > asking - window),
            scale=self.scale,
            enable_gqa=True,
        )[0].transpose(0, 1)
