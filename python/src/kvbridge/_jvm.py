"""Starts the JVM in this process through JNI, once, and finds the table of entry points in it."""

import ctypes
import locale
import os
import signal
import sys
import threading
from concurrent.futures import Future
from ctypes import c_char_p, c_int32, c_int64, c_uint8, c_void_p
from pathlib import Path
from typing import Any

from . import _faulthandler, _threads
from ._errors import StateError, UnavailableError

_TABLE_VERSION = 1
_JNI_VERSION = 21 << 16
_JNI_EEXIST = -5

# Positions in jni.h's two tables of functions.
_FIND_CLASS = 6
_EXCEPTION_DESCRIBE = 16
_GET_STATIC_METHOD_ID = 113
_CALL_STATIC_LONG_METHOD_A = 134
_EXCEPTION_CHECK = 228
_DETACH_CURRENT_THREAD = 5
_ATTACH_CURRENT_THREAD_AS_DAEMON = 7

_MIB = 1 << 20
_LEAST_STACK_BYTES = 1 * _MIB
_MOST_STACK_BYTES = 256 * _MIB

_lock = threading.Lock()
_started: "Future[tuple[int, int]] | None" = None
_process = 0


class _Option(ctypes.Structure):
    _fields_ = (("text", c_char_p), ("extra", c_void_p))


class _InitArguments(ctypes.Structure):
    _fields_ = (
        ("version", c_int32),
        ("count", c_int32),
        ("options", ctypes.POINTER(_Option)),
        ("ignore_unrecognized", c_uint8),
    )


def bundle() -> Path:
    """The folder of the jars, the Java runtime and the command."""
    folder = Path(__file__).resolve().parent / "_bundle"
    if sys.platform != "linux":
        raise UnavailableError(f"the kvbridge package runs on Linux, and this is {sys.platform}")
    if not folder.is_dir():
        raise UnavailableError(f"{folder} is missing: install the package with pip, or run python/build-bundle")
    return folder


def table_address() -> int:
    """Each thread calls this before its first entry. It starts the JVM if need be."""
    if _process and _process != os.getpid():
        raise StateError(
            "this process was forked after kvbridge had started, and a JVM does not survive a fork: "
            "use multiprocessing's 'spawn' or 'forkserver' method, or fork before the first use of kvbridge"
        )
    jvm, table = (_started or _start_once()).result()
    if threading.get_ident() == threading.main_thread().ident:
        # If the first call attached it, exit() would detach it, and that can hang in a forked child.
        _call(jvm, _ATTACH_CURRENT_THREAD_AS_DAEMON, c_int32, ctypes.pointer(c_void_p()), c_void_p())
    else:
        _threads.require_enough_stack()
    return table


def _start_once() -> "Future[tuple[int, int]]":
    """A process gets one try, since a JVM cannot start twice."""
    global _process, _started
    with _lock:
        if _started is None:
            folder = bundle()
            options = _options(folder)
            _faulthandler.keep_installed()
            _process = os.getpid()
            _started = Future()
            try:
                # On a thread of its own, so that Ctrl-C cannot leave it half done.
                _threads.run_on_thread("kvbridge-start", _start, _started, folder, options, daemon=False)
            except RuntimeError as error:
                _started.set_exception(UnavailableError(f"the JVM did not start: {error}"))
        return _started


def _options(folder: Path) -> list[str]:
    import resource  # Not on every platform, and the package can be imported on all.

    if os.pathsep in str(folder):
        raise UnavailableError(f"Java cannot load from {folder}, whose name has a '{os.pathsep}': install it elsewhere")
    # The JVM cuts the main thread's stack down to -Xss.
    stack_bytes = resource.getrlimit(resource.RLIMIT_STACK)[0]
    if stack_bytes == resource.RLIM_INFINITY:
        stack_bytes = _MOST_STACK_BYTES
    shared_with_command = (folder / "jvm.options").read_text().splitlines()
    return [
        *(line for line in shared_with_command if line.startswith("-")),
        "-Djava.class.path=" + os.pathsep.join(sorted(str(jar) for jar in (folder / "lib").glob("*.jar"))),
        f"-Xss{min(max(stack_bytes, _LEAST_STACK_BYTES), _MOST_STACK_BYTES)}",
        "-Xrs",  # Leaves SIGINT, SIGTERM, SIGHUP and SIGQUIT to Python.
        "-XX:+DisableAttachMechanism",  # With -Xrs, every process would leave a socket in /tmp.
        "-Xms32m",
        "-Xmx1g",
        *os.environ.get("KVBRIDGE_JAVA_OPTIONS", "").split(),
    ]


def _start(started: "Future[tuple[int, int]]", folder: Path, options: list[str]) -> None:
    try:
        jvm, env = _create(folder, options)
        try:
            table = _open_table(env)
        finally:
            _call(jvm, _DETACH_CURRENT_THREAD, c_int32)
        started.set_result((jvm, table))
    except Exception as error:
        started.set_exception(UnavailableError(f"the JVM did not start: {error}"))


def _create(folder: Path, options: list[str]) -> tuple[int, int]:
    library = ctypes.CDLL(str(folder / "runtime/lib/server/libjvm.so"), ctypes.RTLD_GLOBAL)
    encoded = [os.fsencode(option) for option in options]
    arguments = _InitArguments(_JNI_VERSION, len(encoded), (_Option * len(encoded))(*map(_Option, encoded)), 0)
    jvm, env = c_void_p(), c_void_p()
    # The JVM would take SIGUSR2 for itself, and leave the process in the environment's locale.
    os.environ.setdefault("_JAVA_SR_SIGNUM", str(signal.SIGRTMAX - 3))
    locale_before = locale.setlocale(locale.LC_ALL)
    status = library.JNI_CreateJavaVM(ctypes.byref(jvm), ctypes.byref(env), ctypes.byref(arguments))
    locale.setlocale(locale.LC_ALL, locale_before)
    if status == _JNI_EEXIST:
        raise OSError("this process already has one")
    if status != 0 or jvm.value is None or env.value is None:
        raise OSError(f"JNI gave the status {status}; see standard error, and check KVBRIDGE_JAVA_OPTIONS")
    return jvm.value, env.value


def _open_table(env: int) -> int:
    def checked(position: int, result_type: Any, *arguments: Any) -> int:
        result = _call(env, position, result_type, *arguments)
        if _call(env, _EXCEPTION_CHECK, c_uint8):
            _call(env, _EXCEPTION_DESCRIBE, None)
            raise OSError("Java threw the exception that is on standard error")
        return result

    table_class = c_void_p(checked(_FIND_CLASS, c_void_p, c_char_p(b"io/kvbridge/embed/Table")))
    method = c_void_p(checked(_GET_STATIC_METHOD_ID, c_void_p, table_class, c_char_p(b"open"), c_char_p(b"(I)J")))
    version = (c_int32 * 2)(_TABLE_VERSION)  # A jvalue is a union of 8 bytes.
    table = checked(_CALL_STATIC_LONG_METHOD_A, c_int64, table_class, method, ctypes.pointer(version))
    if table == 0:
        raise OSError(f"its jars have no table of version {_TABLE_VERSION}; reinstall the package")
    return table


def _call(interface: int, position: int, result_type: Any, *arguments: Any) -> int:
    """Calls a function of a JavaVM or a JNIEnv, each of which points to its table of functions."""
    functions = ctypes.POINTER(c_void_p).from_address(interface)
    prototype = ctypes.CFUNCTYPE(result_type, c_void_p, *map(type, arguments))
    result: int = prototype(functions[position])(interface, *arguments)
    return result


def _after_fork() -> None:
    global _lock
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
