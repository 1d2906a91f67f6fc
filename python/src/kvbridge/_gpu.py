"""GPUs, and the gates that make a transfer wait for the engine's work."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

from . import _arguments
from ._table import Handle, api
from ._threads import run_on_thread

# torch's names for devices, and kvbridge's.
KINDS = {"cuda": "cuda", "xpu": "level-zero"}

_lock = threading.Lock()


class Gpu(Handle):
    """One GPU, used through its driver's primary context. It stays open as long as the process lives."""

    def __init__(self, handle: int, kind: str, index: int) -> None:
        super().__init__(handle)
        described = self._describe()
        self.kind = kind
        self.index = index
        self.identity: dict[str, str] = described["identity"]
        self.simulated: bool = described["simulated"]

    @staticmethod
    def open(kind: str, index: int = 0) -> "Gpu":
        """The GPU of the kind `cuda` or `level-zero`. Raises UnavailableError if there is no such driver or device."""
        api.release(0)  # Raises in a forked child, where the lock may be held for ever.
        with _lock:
            return _open(_arguments.text(kind, "kind"), _arguments.whole(index, "index"))

    def after_stream(self, stream: int) -> "Gate":
        """Opens once the work now queued on a `CUstream`, or on a Level Zero immediate command list, is done."""
        return Gate._of(api.gate_after_stream(self, _arguments.whole(stream, "stream")))

    def after_event(self, event: int) -> "Gate":
        """As `after_stream`, for the driver's handle of a recorded event. Keep the event until the gate has opened."""
        return Gate._of(api.gate_after_event(self, _arguments.whole(event, "event")))

    @contextlib.contextmanager
    def capturing(self) -> Iterator[None]:
        """Put it around a graph capture. Forcing a NIXL read to stop synchronizes the device, so that then waits."""
        scope = Handle(api.gpu_capturing(self))
        try:
            yield
        finally:
            api.close(scope)

    def __repr__(self) -> str:
        return f"Gpu({self.kind!r}, {self.index})"


@functools.cache
def _open(kind: bytes, index: int) -> Gpu:
    return Gpu(api.gpu_open(kind, index), kind.decode(), index)


class Gate(Handle):
    """What a view waits for before its bytes are touched. `Gate()` is opened, or failed, by hand.

    The bridge cannot stop the work behind such a gate, so keep the lease open until that work is over.
    """

    def __init__(self) -> None:
        super().__init__(api.gate_new())

    @staticmethod
    def after_stream(stream: Any) -> "Gate":
        """Opens once the work now queued on a `torch.cuda.Stream` is done."""
        if not hasattr(stream, "cuda_stream"):
            raise TypeError(
                f"stream must be a torch.cuda.Stream, not {type(stream).__name__}; "
                "on other devices record an event, and use Gate.after(event.synchronize)"
            )
        return Gpu.open("cuda", stream.device.index).after_stream(stream.cuda_stream)

    @staticmethod
    def after(wait: Callable[[], object]) -> "Gate":
        """Calls `wait` on a thread of its own. The gate opens when that returns, and fails if it raises."""
        if not callable(wait):
            raise TypeError(f"wait must be callable, not {type(wait).__name__}")
        gate = Gate()
        run_on_thread("kvbridge-gate", gate._open_after, wait)
        return gate

    def open(self) -> None:
        """Only the first call of this or of `fail` counts."""
        api.gate_open(self)

    def fail(self, why: str) -> None:
        """Fails what waits for the gate, with the reason `GATE_FAILED`."""
        api.gate_fail(self, _arguments.text(why, "why"))

    def _open_after(self, wait: Callable[[], object]) -> None:
        try:
            wait()
        except BaseException as error:
            self.fail(ascii(error))
        else:
            self.open()
