"""Calls the entries of `kvbridge.h`, turns their errors into exceptions, and owns their handles."""

import ctypes
import functools
import json
import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from . import _jvm
from ._errors import ConflictError, Error, QuarantinedError, StateError, UnavailableError

HandleT = TypeVar("HandleT", bound="Handle")
CloseableT = TypeVar("CloseableT", bound="Closeable")

_EXCEPTIONS: dict[str, type[Exception]] = {
    "argument": ValueError,
    "conflict": ConflictError,
    "io": OSError,
    "memory": MemoryError,
    "quarantined": QuarantinedError,
    "state": StateError,
    "unavailable": UnavailableError,
}
_FIRST_HANDLE = 1 << 48
_UNDESCRIBED_ERROR = -1
_USUAL_RESULT_BYTES = 1024


class _Head(ctypes.Structure):
    _fields_ = (("version", ctypes.c_int64), ("count", ctypes.c_int64), ("directory", ctypes.c_char_p))


class _Table(threading.local):
    """An attribute for each entry. Each argument is an int, bytes, a ctypes array, a Handle, or None for 0.

    The attributes are each thread's own, so only a thread's first call checks that it may enter the JVM.
    """

    def __getattr__(self, name: str) -> Callable[..., int]:
        if name.startswith("_"):
            raise AttributeError(name)
        function_type = ctypes.PYFUNCTYPE if self is api_keeping_gil else ctypes.CFUNCTYPE
        entries = _entries(_jvm.table_address(), function_type)
        vars(self).update(entries)
        return entries[name]

    if TYPE_CHECKING:

        def __getattribute__(self, name: str) -> Callable[..., int]: ...


api = _Table()

# For calls that never wait. To get the GIL back from a busy thread would take milliseconds.
api_keeping_gil = _Table()


def _forget_entries() -> None:
    """The next call then goes through __getattr__, which refuses a child. So no other call checks the process id."""
    vars(api).clear()
    vars(api_keeping_gil).clear()


if hasattr(os, "register_at_fork"):
    # Before the fork too, because the child may collect a handle before its own hooks run.
    os.register_at_fork(before=_forget_entries, after_in_child=_forget_entries)


@functools.cache
def _entries(address: int, function_type: Callable[..., Any]) -> dict[str, Callable[..., int]]:
    head = _Head.from_address(address)
    functions = (ctypes.c_void_p * head.count).from_address(address + ctypes.sizeof(head))
    entries = {}
    for function, listed in zip(functions, head.directory.decode().split(), strict=True):
        name, parameters = listed.split("/")
        entries[name] = function_type(ctypes.c_int64, *[ctypes.c_void_p] * int(parameters))(function)
        entries[name].errcheck = _check
    return entries


def _check(result: int, _function: object, _arguments: object) -> int:
    if result >= 0:
        return result
    if result == _UNDESCRIBED_ERROR:
        raise MemoryError("the JVM's heap is full; raise -Xmx in KVBRIDGE_JAVA_OPTIONS")
    error = take_json(-result)
    raise _EXCEPTIONS.get(error["kind"], Error)(error["message"])


def take_bytes(handle: int) -> bytes:
    """Reads and releases a result."""
    capacity = _USUAL_RESULT_BYTES
    while True:
        buffer = ctypes.create_string_buffer(capacity)
        length = api_keeping_gil.take(handle, buffer, capacity)
        if length <= capacity:
            return buffer.raw[:length]
        capacity = length


def take_text(handle: int) -> str:
    return take_bytes(handle).decode()


def take_json(handle: int) -> Any:
    return json.loads(take_bytes(handle))


class Handle:
    """Keeps a Java object reachable. Collecting it neither closes nor cancels that object."""

    # ctypes passes this in the object's place, and keeps the object alive during the call.
    _as_parameter_ = 0

    def __init__(self, handle: int) -> None:
        if not isinstance(handle, int) or handle < _FIRST_HANDLE:
            raise TypeError(f"a {type(self).__name__} is not made directly: get one from a method that returns it")
        self._as_parameter_ = handle

    @classmethod
    def _of(cls: type[HandleT], handle: int) -> HandleT:
        """Wraps a handle, for a class whose constructor would make a new one."""
        wrapped = cls.__new__(cls)
        Handle.__init__(wrapped, handle)
        return wrapped

    def _describe(self) -> Any:
        return take_json(api.describe(self))

    def __del__(self, entries: _Table = api_keeping_gil) -> None:
        # Module globals may be gone at exit, hence the default.
        try:
            if self._as_parameter_:
                entries.release(self._as_parameter_)
        except Exception:
            pass  # This thread may not enter the JVM, as after a fork or late in the exit.

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled; send an encoded ticket instead")


class Closeable(Handle):
    """A context manager that closes. Closing twice is harmless."""

    def close(self) -> None:
        api.close(self)

    def __enter__(self: CloseableT) -> CloseableT:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
