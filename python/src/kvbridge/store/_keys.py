"""Namespaces, and the keys that come from them."""

import ctypes
import functools
from array import array
from collections.abc import Iterable, Mapping
from typing import Any

from .. import _arguments
from .._table import Handle, api


class Keys(Handle):
    """The keys of entries that follow each other in a prompt. A slice of them still knows what comes before it."""

    @functools.cached_property
    def _facts(self) -> Any:
        return self._describe()

    @property
    def entry_bytes(self) -> int:
        return int(self._facts["entryBytes"])

    def __len__(self) -> int:
        return int(self._facts["count"])

    def __getitem__(self, positions: slice) -> "Keys":
        start, stop, step = _arguments.expect(positions, slice, "an index of keys").indices(len(self))
        if step != 1:
            raise ValueError(f"a slice of keys must have a step of 1, not {step}")
        return Keys(api.keys_range(self, start, max(start, stop)))


class Namespace(Handle):
    """All that an entry's bytes depend on, but for the prompt. Keys of different namespaces never meet.

    Args:
        model: Names the model, the cache's type and the order of the bytes, which the store treats as plain.
        entry_bytes: Up to 1 GiB.
    """

    def __init__(self, model: str, *, entry_tokens: int, entry_bytes: int) -> None:
        tokens, size = _arguments.whole(entry_tokens, "entry_tokens"), _arguments.whole(entry_bytes, "entry_bytes")
        super().__init__(api.namespace_of_bytes(_arguments.text(model, "model"), tokens, size))

    @staticmethod
    def of_shapes(shapes: Iterable[bytes], *, entry_tokens: int) -> "Namespace":
        """For `Slots`. Engines that differ in their ranks, block sizes and layouts can read each other's entries.

        Args:
            shapes: The `KvCache.shape` of one rank of each pipeline stage, or of more.
        """
        encoded = [_arguments.data(shape, "each shape") for shape in shapes]
        decoded = [Handle(api.shape_decode(shape, len(shape))) for shape in encoded]
        handles = _arguments.handles(decoded, Handle, "each shape")
        tokens = _arguments.whole(entry_tokens, "entry_tokens")
        return Namespace._of(api.namespace_of_shapes(handles, len(decoded), tokens))

    def scoped(
        self,
        *,
        revision: str | None = None,
        adapter: str | None = None,
        tenant: str | None = None,
        epoch: str | None = None,
        **others: str | None,
    ) -> "Namespace":
        """A copy with these terms set. None leaves a term as it is, and an empty text takes it out.

        Args:
            revision: That of the model's weights.
            adapter: Something that changes when the adapter's weights do.
            tenant: Whose quota the entries count against, in up to 64 bytes.
            epoch: A new one makes all earlier entries stale at once.
            others: Anything else that the bytes depend on, such as `salt`.
        """
        terms = _arguments.as_json(revision=revision, adapter=adapter, tenant=tenant, epoch=epoch, others=others)
        return Namespace._of(api.namespace_with(self, terms))

    def keys(self, tokens: Iterable[int], inputs: Mapping[int, bytes] | None = None) -> Keys:
        """A key for each whole entry of a prompt.

        Args:
            inputs: The hash of each image or embedding, by the position of its first token.
        """
        ids = _arguments.ints(tokens, "the tokens")
        fields, buffers = array("q"), []
        for position, value in (inputs or {}).items():
            digest = _arguments.data(value, "the hash of each input")
            buffers.append(ctypes.create_string_buffer(digest))
            fields.extend((_arguments.whole(position, "a position"), ctypes.addressof(buffers[-1]), len(digest)))
        return Keys(api.keys_of_tokens(self, ids.tobytes(), len(ids), fields.tobytes(), len(buffers)))

    def keys_of_hashes(self, hashes: Iterable[bytes], *, loose: bool = False) -> Keys:
        """Keys from an engine's own hashes, of equal length. Each must cover all of the prompt before it.

        Args:
            loose: For hashes that may begin anywhere in a prompt. These keys are other ones, and a call with them asks
                more nodes.
        """
        listed = [_arguments.data(each, "each hash") for each in hashes]
        lengths = set(map(len, listed)) or {1}
        if len(lengths) > 1:
            raise ValueError(f"the hashes must be of one length, but have {sorted(lengths)} bytes")
        return Keys(api.keys_of_hashes(self, b"".join(listed), lengths.pop(), len(listed), int(bool(loose))))
