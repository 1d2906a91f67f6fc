"""How an engine describes its cache: tensors with named axes, in groups that share a block table."""

import ctypes
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from . import _arguments, _memory


class CacheTensor:
    """One of an engine's cache tensors. Its address, type, shape and strides are taken from the tensor itself.

    Args:
        data: A torch tensor or a writable buffer, or any strided view of one.
        axes: A name for each axis. `block`, `layer`, `kv` (keys, then values), `head` and `token` have their plain
            meanings. Any other, such as `value`, must have the same name and size on both sides. Axes of one name are
            the digits of one index, outermost first.
        layers: The model's number of the layer, or one for each position of a `layer` axis.
        part: What it holds, such as `k`, `v` or `latent`. A tensor with a `kv` axis needs none.
        type: Names the values where their dtype does not say enough, as for a packed or quantized cache.
        split_by_head: The number of heads in the whole model, which the tensor-parallel ranks share evenly.
        first_head: For any other split, the model's number of this rank's first head.
        tokens_per_entry: For a compressed cache, how many tokens each position of the `token` axis stands for.
    """

    def __init__(
        self,
        data: Any,
        axes: Iterable[str],
        *,
        layers: int | Iterable[int],
        part: str | None = None,
        type: str | None = None,
        split_by_head: int | None = None,
        first_head: int | None = None,
        tokens_per_entry: int = 1,
    ) -> None:
        memory = _memory.memory_of(data, "a cache tensor")
        names = _arguments.texts(axes, "axes")
        if len(names) != len(memory.shape):
            raise ValueError(f"a cache tensor has the shape {memory.shape}, but its axes are named {names}")
        if first_head is not None and split_by_head is None:
            raise ValueError("first_head needs split_by_head, the number of heads in the whole model")
        self._memory = memory
        self._fields = {
            **_place(memory),
            "type": memory.type if type is None else type,
            "valueBytes": memory.value_bytes,
            "layers": _arguments.ints(layers if isinstance(layers, Iterable) else [layers], "layers").tolist(),
            "axes": [
                # An axis of one position may have any stride, even a negative one.
                {"name": name, "size": size, "strideBytes": abs(stride)}
                for name, size, stride in zip(names, memory.shape, memory.strides, strict=True)
            ],
            "part": part,
            "headsInModel": _arguments.optional_whole(split_by_head, "split_by_head"),
            "firstHead": _arguments.optional_whole(first_head, "first_head"),
            "tokensPerEntry": _arguments.whole(tokens_per_entry, "tokens_per_entry"),
        }


def _place(memory: _memory.Memory) -> dict[str, int]:
    if memory.gpu is not None:
        return {"gpu": memory.gpu._as_parameter_, "address": ctypes.c_int64(memory.address).value}
    start, length = memory.allocation or (memory.address, memory.span_bytes)
    return {"address": memory.address, "allocation": start, "allocationBytes": length}


@dataclass(frozen=True, eq=False)
class CacheGroup:
    """The tensors that one block table indexes. Make one with `full`, `window` or `state`.

    Groups may share an allocation, as long as a block id means the same bytes in each.
    """

    tensors: Sequence[CacheTensor]
    _fields: dict[str, Any]

    @staticmethod
    def full(block_tokens: int, tensors: Iterable[CacheTensor]) -> "CacheGroup":
        """Layers that keep every token."""
        return _group(tensors, kind="full", blockTokens=_arguments.whole(block_tokens, "block_tokens"))

    @staticmethod
    def window(block_tokens: int, last_tokens: int, tensors: Iterable[CacheTensor]) -> "CacheGroup":
        """Layers that need only a prompt's last tokens. Their table still counts blocks from the first token."""
        return _group(
            tensors,
            kind="window",
            blockTokens=_arguments.whole(block_tokens, "block_tokens"),
            lastTokens=_arguments.whole(last_tokens, "last_tokens"),
        )

    @staticmethod
    def state(tensors: Iterable[CacheTensor]) -> "CacheGroup":
        """Recurrent layers, which keep one block for each request. Their tensors have no `token` axis."""
        return _group(tensors, kind="state")

    def context_parallel(self, rank: int, size: int, interleave_tokens: int) -> "CacheGroup":
        """The same group where `size` ranks with the same heads take turns, `interleave_tokens` at a time."""
        split = {
            "contextRank": _arguments.whole(rank, "rank"),
            "contextSize": _arguments.whole(size, "size"),
            "interleaveTokens": _arguments.whole(interleave_tokens, "interleave_tokens"),
        }
        return CacheGroup(self.tensors, self._fields | split)


def _group(tensors: Iterable[CacheTensor], **fields: Any) -> CacheGroup:
    listed = tuple(_arguments.expect(tensor, CacheTensor, "each tensor") for tensor in tensors)
    return CacheGroup(listed, {**fields, "tensors": [tensor._fields for tensor in listed]})
