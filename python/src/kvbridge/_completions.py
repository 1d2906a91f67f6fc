"""Tells a scheduler what has become of its operations."""

from dataclasses import dataclass

from . import _arguments
from ._operation import Operation, Outcome, outcome_of, wait_slices
from ._table import Handle, api, api_keeping_gil, take_json


@dataclass(frozen=True)
class Completion:
    """One that is neither settled nor quarantined is early word of a failure, whose blocks are still held."""

    id: int
    outcome: Outcome
    settled: bool
    """True for an operation's last event: nothing can touch its memory any more."""
    quarantined: bool
    """True if there is no proof that the operation has stopped. Its blocks stay held, perhaps for good."""


class CompletionQueue(Handle):
    """Reports operations by ids of the caller's own. A poll costs the same however many are pending."""

    def __init__(self) -> None:
        super().__init__(api.completions_new())

    def watch(self, id: int, operation: Operation) -> None:
        """The operation gives exactly one settled event, after any other."""
        api.completions_watch(self, _arguments.whole(id, "id"), _arguments.expect(operation, Operation, "operation"))

    def poll(self, timeout: float | None = 0) -> list[Completion]:
        """Takes all that has happened since the last poll, oldest first, after waiting this long for a first event."""
        if timeout == 0:
            batch = api_keeping_gil.completions_poll(self._as_parameter_, 0)
        else:
            batch = next(filter(None, (api.completions_poll(self, nanos) for nanos in wait_slices(timeout))), 0)
        if not batch:
            return []
        return [
            Completion(event["id"], outcome_of(event["outcome"]), event["settled"], event["quarantined"])
            for event in take_json(batch)
        ]

    @property
    def pending(self) -> int:
        """How many watched operations a poll has not yet reported as settled."""
        return api.completions_pending(self)
