"""An engine's cache, and the slots that a request holds in it."""

from array import array
from collections.abc import Iterable, Mapping

from . import _arguments
from ._bridge import Bridge
from ._description import CacheGroup
from ._gpu import Gate
from ._operation import Operation, Stage
from ._pool import Lease, Pool
from ._table import Closeable, api, take_bytes


class Arrival(Operation):
    """A request on its way into one rank's slots. After a failure their bytes are undefined."""

    def layer(self, layer: int) -> Operation:
        """The copies that fill one layer, by the model's number. Once they have succeeded, the engine may read it."""
        return Operation(api.arrival_layer(self, _arguments.whole(layer, "layer")))


class Slots(Closeable):
    """The blocks that one request holds on one rank. Close them: a handoff in flight goes on, and keeps them held.

    `skipping`, `chunk`, `after` and `layerwise` share the same holds, so one close serves for all.
    """

    @property
    def tokens(self) -> int:
        """The length of the whole prompt, a cached prefix included."""
        return int(self._describe()["tokens"])

    @property
    def skipped_tokens(self) -> int:
        """How many of the first tokens a handoff leaves out of the full-attention layers."""
        return int(self._describe()["skippedTokens"])

    def skipping(self, tokens: int) -> "Slots":
        """The same slots, of which a handoff leaves out the whole blocks within this many first tokens."""
        return Slots(api.slots_skipping(self, _arguments.whole(tokens, "tokens")))

    def chunk(self, start: int, stop: int) -> "Slots":
        """The same slots, of which a handoff moves only the tokens in `range(start, stop)`."""
        return Slots(api.slots_chunk(self, _arguments.whole(start, "start"), _arguments.whole(stop, "stop")))

    def after(self, gate: Gate) -> "Slots":
        """The same slots, which a handoff leaves alone until the gate opens. They stay held until it opens or fails."""
        return Slots(api.slots_after(self, _arguments.expect(gate, Gate, "gate")))

    def layerwise(self, gates: Mapping[int, Gate]) -> "Slots":
        """As `after`, with a gate for each layer by the model's number. Each layer moves once its own gate opens."""
        kept = dict(gates)
        return Slots(api.slots_layerwise(self, _arguments.numbered(kept, Gate, "each gate"), len(kept)))

    def lease(self, group: int) -> Lease:
        """The lease on the blocks of one group, for instance to declare a write. The slots close it."""
        return Lease(api.slots_lease(self, _arguments.whole(group, "group")))

    def restore_from(self, stored: "Slots", *, timeout: float | None = None) -> Arrival:
        """Starts to fill these slots from another cache of the same bridge, such as host memory behind a GPU."""
        return Arrival(api.slots_restore(self, _arguments.expect(stored, Slots, "stored"), _arguments.options(timeout)))

    @property
    def released(self) -> Stage[None]:
        """Comes once the slots are closed and nothing can touch them. Only then may the blocks be reused."""
        return Stage(api.slots_released(self), lambda _: None)


class KvCache(Closeable):
    """One rank's cache, adopted without a copy. The bridge keeps the tensors alive until the pools have retired.

    Args:
        model: What tells these weights from others of the same shape, such as their name, revision and adapter.
            Caches of different models never exchange blocks.
        groups: In the order in which `claim` takes their block tables.
        tensor_rank: This rank's place among the tensor-parallel ranks of its stage, and their number.
        stage: This rank's pipeline stage, and the number of stages. An engine's ranks count stage after stage.
    """

    def __init__(
        self,
        bridge: Bridge,
        model: str,
        groups: Iterable[CacheGroup],
        *,
        tensor_rank: tuple[int, int] = (0, 1),
        stage: tuple[int, int] = (0, 1),
    ) -> None:
        self.bridge = _arguments.expect(bridge, Bridge, "bridge")
        listed = [_arguments.expect(group, CacheGroup, "each group") for group in groups]
        description = _arguments.as_json(
            model=_arguments.expect(model, str, "model"),
            groups=[group._fields for group in listed],
            **_place(tensor_rank, "tensor_rank", "tensorRank", "tensorSize"),
            **_place(stage, "stage", "stage", "stages"),
        )
        memory = [tensor._memory for group in listed for tensor in group.tensors]
        with bridge._loans.adopting(memory):
            super().__init__(api.cache_adopt(bridge, description))
            self.pools = tuple(
                Pool(api.cache_pool(self, index), bridge._loans, memory) for index in range(self._describe()["pools"])
            )
            """Groups that share an allocation share a pool."""

    @property
    def shape(self) -> bytes:
        """Where each value lies in this rank's blocks, for a peer that makes a `Handoff`. It holds no secret."""
        return take_bytes(api.cache_shape(self))

    @property
    def held_blocks(self) -> int:
        """How many blocks are held, in all the pools."""
        return sum(pool.held_blocks for pool in self.pools)

    def claim(self, tokens: int, tables: Iterable[Iterable[int]]) -> Slots:
        """Holds the blocks that the engine has chosen for a prompt: one block table for each group.

        A table counts from the prompt's first token. Its entries before a window, and spare ones at its end, are
        ignored. Raises ConflictError, and holds nothing, if an earlier load may still write to a block.
        """
        blocks, lengths = array("i"), array("i")
        for table in tables:
            ids = _arguments.ints(table, "each group's block table")
            blocks += ids
            lengths.append(len(ids))
        count = _arguments.whole(tokens, "tokens")
        return Slots(api.cache_claim(self, count, blocks.tobytes(), lengths.tobytes(), len(lengths)))

    def close(self) -> None:
        """Retires the pools, and waits."""
        for retirement in [pool.retire() for pool in self.pools]:
            retirement.wait()


def _place(place: tuple[int, int], what: str, index_field: str, count_field: str) -> dict[str, int]:
    if not isinstance(place, (tuple, list)) or len(place) != 2:
        raise TypeError(f"{what} must be a pair of an index and a count, such as (0, 1)")
    return {index_field: _arguments.whole(place[0], what), count_field: _arguments.whole(place[1], what)}
