"""Tickets, grants and transfers."""

from collections.abc import Iterable
from typing import Any

from . import _arguments
from ._operation import Operation, Stage
from ._pool import Part, View
from ._table import Handle, api, take_text


class Ticket(Handle):
    """A grant as a short string. It is a secret, so `repr` and `str` hide it. It can be pickled."""

    @staticmethod
    def decode(text: str) -> "Ticket":
        return Ticket(api.ticket_decode(_arguments.text(text, "a ticket")))

    def encode(self) -> str:
        """The text to send, in URL-safe ASCII. Keep it out of logs."""
        return take_text(api.ticket_encode(self))

    @property
    def address(self) -> str:
        """Where the owner listens."""
        return str(self._describe()["address"])

    @property
    def writable(self) -> bool:
        return bool(self._describe()["writable"])

    @property
    def part_count(self) -> int:
        return int(self._describe()["parts"])

    def part(self, index: int) -> Part:
        """The whole of one of the grant's views."""
        return Part(api.ticket_part(self, _arguments.whole(index, "index")))

    def __reduce__(self) -> tuple[Any, ...]:
        return Ticket.decode, (self.encode(),)


def ticket_of(ticket: Ticket | str) -> Ticket:
    return Ticket.decode(ticket) if isinstance(ticket, str) else _arguments.expect(ticket, Ticket, "ticket")


class Grant(Operation):
    """A right to read or to fill some views, whose blocks it holds until it has settled. `cancel` revokes it."""

    @property
    def ticket(self) -> Ticket:
        return Ticket(api.grant_ticket(self))

    @property
    def notes(self) -> Stage[list[str]]:
        """The notes of the transfers that succeeded. They come once the grant has settled."""
        return Stage(api.grant_notes(self), lambda described: list(described["notes"]))


class Transfer(Operation):
    """The use of a ticket: any number of copies, then `finish`. It succeeds if all its copies did.

    Leaving a `with` block waits until it has settled. It is cancelled first after an exception, or if not finished.
    """

    def __init__(self, handle: int, ticket: Ticket) -> None:
        super().__init__(handle)
        self._ticket = ticket

    def part(self, index: int) -> Part:
        """The whole of one of the grant's views."""
        return self._ticket.part(index)

    def copy(
        self,
        source: Part | View,
        destination: View | Part,
        *,
        timeout: float | None = None,
        require_path: str | Iterable[str] | None = None,
    ) -> Operation:
        """Reads a part into a view, or writes a view to a part. After a failure the destination is undefined."""
        reads = isinstance(source, Part)
        _arguments.expect(source, Part if reads else View, "the source")
        _arguments.expect(destination, View if reads else Part, "the destination")
        options = _arguments.options(timeout, require_path=require_path)
        return Operation(api.transfer_copy(self, source, destination, options))

    def finish(self, note: str | None = None) -> "Transfer":
        """Says that no copy follows. The owner gets the note after every byte."""
        api.transfer_finish(self, None if note is None else _arguments.text(note, "note"))
        return self

    def _leave(self, failing: bool) -> None:
        if failing:
            self.cancel()
        else:
            api.close(self)
