"""What can be waited for, by a thread or by asyncio."""

import contextlib
import math
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Any, Generic, NoReturn, TypeVar

from . import _arguments
from ._errors import OperationError, QuarantinedError
from ._events import events
from ._table import Handle, api

T = TypeVar("T")
OperationT = TypeVar("OperationT", bound="Operation")

WAITING, SUCCEEDED, FAILED, QUARANTINED = range(4)

# Python runs signal handlers only between calls, so no call waits longer than this.
_SLICE_SECONDS = 0.05


@dataclass(frozen=True)
class Outcome:
    """How an operation ended. Where the two ends differ, the destination's outcome is the one that counts."""

    succeeded: bool
    reason: str
    """`NONE` after a success; else a name such as `TIMED_OUT` or `PEER_LOST`. Later versions may add more."""
    detail: str
    """A sentence for people, whose wording may change."""
    path: str
    """What carried the bytes, such as `tcp` or `local/ring`."""
    bytes: int

    def __bool__(self) -> NoReturn:
        raise TypeError("an Outcome is neither true nor false: test its `succeeded`, or compare it with None")


def outcome_of(fields: dict[str, Any]) -> Outcome:
    return Outcome(fields["succeeded"], fields["reason"], fields["detail"], fields["path"], fields["bytes"])


def wait_slices(timeout: float | None) -> Iterator[int]:
    """Cuts a wait into at least one short one, in nanoseconds."""
    left = math.inf if timeout is None else _arguments.seconds(timeout, "timeout")
    deadline = time.monotonic() + left
    while True:
        yield int(min(left, _SLICE_SECONDS) * 1e9)
        left = deadline - time.monotonic()
        if left <= 0:
            return


def wait_for(pending: Handle, timeout: float | None = None) -> int:
    """Returns the state in which it ended."""
    for nanos in wait_slices(timeout):
        if (state := api.wait_for(pending, nanos)) != WAITING:
            return state
    raise TimeoutError(f"it has not ended after {timeout} s, and goes on")


async def _wait_in_loop(pending: Handle, on_cancel: Callable[[], None] | None = None) -> None:
    """With `on_cancel`, a cancelled task calls it, and still waits for the end before it raises."""
    import asyncio  # It is slow to import, and only its users get here.

    if api.wait_for(pending, 0) != WAITING:
        return
    loop = asyncio.get_running_loop()
    ended = asyncio.Event()

    def wake() -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(ended.set)

    events().watch(pending, wake)
    cancelled = None
    while not ended.is_set():
        try:
            await ended.wait()
        except asyncio.CancelledError as error:
            if on_cancel is None:
                raise
            cancelled = error
            on_cancel()
    if cancelled is not None and api.wait_for(pending, 0) != QUARANTINED:
        raise cancelled


class Stage(Handle, Generic[T]):
    """A value that comes later. Call `wait`, or await it."""

    def __init__(self, handle: int, convert: Callable[[Any], T]) -> None:
        super().__init__(handle)
        self._convert = convert

    def done(self) -> bool:
        return api.wait_for(self, 0) != WAITING

    def wait(self, timeout: float | None = None) -> T:
        """Raises TimeoutError if the value has not come in time."""
        wait_for(self, timeout)
        return self._convert(self._describe())

    def __await__(self) -> Generator[Any, None, T]:
        yield from _wait_in_loop(self).__await__()
        return self.wait()


class Operation(Handle):
    """Anything that ends in an outcome. It runs whether or not anybody waits for it, or keeps this object.

    It has settled once nothing can touch its memory any more. Leaving a `with` block cancels it, and waits for that.
    `await` is like `result`; if the task is cancelled, so is the operation, and the task ends once that has settled.
    """

    _outcome: Outcome | None = None

    def poll(self) -> Outcome | None:
        """The outcome, if it has settled."""
        if self._outcome is None and api.wait_for(self, 0) in (SUCCEEDED, FAILED):
            return self._settled()
        return self._outcome

    def wait(self, timeout: float | None = None) -> Outcome:
        """Waits until it has settled, and returns the outcome, of a failure too.

        After TimeoutError or KeyboardInterrupt it still runs. QuarantinedError means that it cannot be proved to have
        stopped.
        """
        if self._outcome is not None:
            return self._outcome
        if wait_for(self, timeout) == QUARANTINED:
            verdict = outcome_of(self._describe())
            raise QuarantinedError(
                f"there is no proof that the operation has stopped, so its blocks stay held ({verdict.reason}: "
                f"{verdict.detail})"
            )
        return self._settled()

    def result(self, timeout: float | None = None) -> Outcome:
        """As `wait`, but raises OperationError if it failed."""
        outcome = self.wait(timeout)
        if not outcome.succeeded:
            raise OperationError(outcome)
        return outcome

    @property
    def verdict(self) -> Stage[Outcome]:
        """The early word on the outcome. The memory is not yet safe to reuse."""
        return Stage(api.verdict(self), outcome_of)

    def cancel(self) -> None:
        """Fails it unless it has a verdict, and returns at once. Its memory is safe only once it has settled."""
        api.cancel(self)

    def _settled(self) -> Outcome:
        self._outcome = outcome_of(self._describe())
        return self._outcome

    def _leave(self, failing: bool) -> None:
        self.cancel()

    def __await__(self) -> Generator[Any, None, Outcome]:
        yield from _wait_in_loop(self, self.cancel).__await__()
        return self.result()

    def __enter__(self: OperationT) -> OperationT:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._leave(kind is not None)
        self.wait()

    async def __aenter__(self: OperationT) -> OperationT:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._leave(kind is not None)
        await _wait_in_loop(self, self.cancel)
        self.wait()
