"""kvbridge's own exceptions. A wrong argument raises TypeError or ValueError, and a failed system call OSError."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._operation import Outcome


class Error(Exception):
    """The base of kvbridge's own exceptions."""


class StateError(Error):
    """The object is closed or finished, or this process or thread may not call: it is a fork, or has a tiny stack."""


class ConflictError(Error):
    """Another operation may still touch the same bytes. Nothing was started."""


class QuarantinedError(Error):
    """There is no proof that an operation has stopped, so its blocks stay held. Do not reuse that memory."""


class UnavailableError(Error):
    """The JVM, a path or a device is not here, and trying again will not help."""


class OperationError(Error):
    """An operation failed. It has settled, so its memory is safe to reuse."""

    def __init__(self, outcome: "Outcome") -> None:
        super().__init__(outcome)
        self.outcome = outcome

    def __str__(self) -> str:
        return f"{self.outcome.reason}: {self.outcome.detail}"
