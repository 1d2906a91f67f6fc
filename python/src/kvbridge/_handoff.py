"""Handoffs for engines that carry shapes and tickets on a channel of their own."""

from collections.abc import Callable, Iterable, Mapping

from . import _arguments
from ._cache import Arrival, Slots
from ._operation import Operation
from ._table import Handle, api, take_json
from ._transfer import Grant, Ticket, ticket_of


class Handoff(Handle):
    """Works out which rank sends what to which, from the `KvCache.shape` of every rank of each side, in order.

    To pull, prefill ranks call `grant_read` and decode ranks `read`. To push, decode ranks call `grant_write` and
    prefill ranks `write`. The slots may close at once. Raises ValueError if one cache cannot be converted to the other.
    """

    def __init__(self, prefill: Iterable[bytes], decode: Iterable[bytes]) -> None:
        sources, destinations = _shapes(prefill), _shapes(decode)
        arrays = [_arguments.handles(shapes, Handle, "each shape") for shapes in (sources, destinations)]
        super().__init__(api.handoff_new(arrays[0], len(sources), arrays[1], len(destinations)))

    def sources(self, decode_rank: int) -> list[int]:
        """The prefill ranks that a decode rank gets its bytes from."""
        return list(take_json(api.handoff_sources(self, _arguments.whole(decode_rank, "decode_rank"))))

    def destinations(self, prefill_rank: int) -> list[int]:
        """The decode ranks that get bytes from a prefill rank. It has none if other ranks hold the same heads."""
        return list(take_json(api.handoff_destinations(self, _arguments.whole(prefill_rank, "prefill_rank"))))

    def grant_read(self, slots: Slots, *, timeout: float | None = None) -> Grant | None:
        """Lets this prefill rank's destinations read a prompt, each once. None if it has no destinations."""
        grant = api.handoff_grant_read(self, _arguments.expect(slots, Slots, "slots"), _arguments.options(timeout))
        return Grant(grant) if grant else None

    def grant_write(self, slots: Slots, *, timeout: float | None = None) -> Grant:
        """Lets this decode rank's sources fill the blocks that it lacks."""
        _arguments.expect(slots, Slots, "slots")
        return Grant(api.handoff_grant_write(self, slots, _arguments.options(timeout)))

    def read(
        self,
        tickets: Mapping[int, Ticket | str],
        slots: Slots,
        *,
        timeout: float | None = None,
        require_path: str | Iterable[str] | None = None,
    ) -> Arrival:
        """Starts to pull the blocks that this decode rank lacks, given the tickets by prefill rank."""
        options = _arguments.options(timeout, require_path=require_path)
        return Arrival(self._start(api.handoff_read, tickets, slots, options))

    def write(
        self,
        tickets: Mapping[int, Ticket | str],
        slots: Slots,
        *,
        timeout: float | None = None,
        require_path: str | Iterable[str] | None = None,
    ) -> Operation:
        """Starts to push this prefill rank's slices, given the tickets by decode rank."""
        options = _arguments.options(timeout, require_path=require_path)
        return Operation(self._start(api.handoff_write, tickets, slots, options))

    def _start(
        self, entry: Callable[..., int], tickets: Mapping[int, Ticket | str], slots: Slots, options: bytes | None
    ) -> int:
        decoded = {rank: ticket_of(ticket) for rank, ticket in dict(tickets).items()}
        pairs = _arguments.numbered(decoded, Ticket, "each ticket")
        return entry(self, pairs, len(decoded), _arguments.expect(slots, Slots, "slots"), options)


def _shapes(encoded: Iterable[bytes]) -> list[Handle]:
    shapes = [_arguments.data(shape, "each rank's shape") for shape in encoded]
    return [Handle(api.shape_decode(shape, len(shape))) for shape in shapes]
