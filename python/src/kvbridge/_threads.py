"""Java runs on its caller's stack, and ends the process if that is too small to enter."""

import ctypes
import threading
from collections.abc import Callable

from ._errors import StateError

LEAST_STACK_BYTES = 512 << 10


def run_on_thread(name: str, function: Callable[..., object], *arguments: object, daemon: bool = True) -> None:
    """Its stack is large enough, whatever the program has set."""
    asked = threading.stack_size()  # This also resets it.
    try:
        if asked:
            threading.stack_size(max(asked, LEAST_STACK_BYTES))
        threading.Thread(target=function, args=arguments, name=name, daemon=daemon).start()
    finally:
        if asked:
            threading.stack_size(asked)


def require_enough_stack() -> None:
    libc = ctypes.CDLL(None)
    attributes = (ctypes.c_long * 16)()  # More than a pthread_attr_t.
    if libc.pthread_getattr_np(ctypes.c_ulong(threading.get_ident()), attributes) != 0:
        raise MemoryError("there is no memory to look up this thread's stack")
    size = ctypes.c_size_t()
    libc.pthread_attr_getstacksize(attributes, ctypes.byref(size))
    libc.pthread_attr_destroy(attributes)
    if size.value < LEAST_STACK_BYTES:
        raise StateError(
            f"this thread's stack has {size.value >> 10} KiB, and kvbridge needs {LEAST_STACK_BYTES >> 10}: "
            "raise threading.stack_size(), or call from another thread"
        )
