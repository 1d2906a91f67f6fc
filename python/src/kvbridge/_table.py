"""Calls the entries of `kvbridge.h`, turns their errors into exceptions, and owns their handles."""

import ctypes
import json
import os
from collections.abc import Callable
from typing import Any, TypeVar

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
_UNDESCRIBED_ERROR = -1
_USUAL_RESULT_BYTES = 1024


class _Head(ctypes.Structure):
    _fields_ = (("version", ctypes.c_int64), ("count", ctypes.c_int64), ("directory", ctypes.c_char_p))


class _Table:
    """An attribute for each entry. Each argument is an int, bytes, a ctypes array, a Handle, or None for 0."""

    def __getattr__(self, name: str) -> Callable[..., int]:
        if name.startswith("_"):
            raise AttributeError(name)
        _bind(_jvm.table_address())
        found: Callable[..., int] = object.__getattribute__(self, name)
        return found


api = _Table()

# For calls that never wait. To get the GIL back from a busy thread would take milliseconds.
api_keeping_gil = _Table()

if hasattr(os, "register_at_fork"):
    # The next call then goes through __getattr__, which refuses it. So no other call has to check the process id.
    os.register_at_fork(after_in_child=vars(api).clear)
    os.register_at_fork(after_in_child=vars(api_keeping_gil).clear)


def _bind(address: int) -> None:
    head = _Head.from_address(address)
    functions = (ctypes.c_void_p * head.count).from_address(address + ctypes.sizeof(head))
    for function, listed in zip(functions, head.directory.decode().split(), strict=True):
        name, parameters = listed.split("/")
        for table, function_type in ((api_keeping_gil, ctypes.PYFUNCTYPE), (api, ctypes.CFUNCTYPE)):
            entry: Any = function_type(ctypes.c_int64, *[ctypes.c_void_p] * int(parameters))(function)
            entry.errcheck = _check
            setattr(table, name, entry)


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
        # Module globals may be gone at exit, hence the default. After a fork there is nothing to release.
        if self._as_parameter_ and "release" in entries.__dict__:
            entries.release(self._as_parameter_)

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
