"""Checks Python values and converts them for the table. ctypes itself would pass nearly anything as a pointer."""

import json
import math
import numbers
import operator
from array import array
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from ._table import Handle

T = TypeVar("T")

_MOST_INT64 = (1 << 63) - 1


def expect(value: object, kind: type[T], what: str) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"{what} must be of the type {kind.__name__}, not {type(value).__name__}")
    return value


def whole(value: int, what: str) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{what} must be an integer, not {type(value).__name__}") from None
    if not -_MOST_INT64 - 1 <= number <= _MOST_INT64:
        raise ValueError(f"{what} is {number}, which does not fit in 64 bits")
    return number


def optional_whole(value: int | None, what: str) -> int | None:
    return None if value is None else whole(value, what)


def seconds(value: float, what: str) -> float:
    if not isinstance(value, (int, float, numbers.Real)):
        raise TypeError(f"{what} must be a number of seconds, not {type(value).__name__}")
    if math.isnan(value) or value < 0:
        raise ValueError(f"{what} must be 0 seconds or more, and is {value}")
    return value


def nanos(value: float, what: str) -> int:
    return round(min(seconds(value, what) * 1e9, _MOST_INT64))


def optional_nanos(value: float | None, what: str) -> int | None:
    return None if value is None else nanos(value, what)


def text(value: str, what: str) -> bytes:
    if "\0" in expect(value, str, what):
        raise ValueError(f"{what} has a NUL character")
    try:
        return value.encode()
    except UnicodeEncodeError:
        # That exception carries the text, which may be a secret.
        raise ValueError(f"{what} has a lone surrogate, so it is not valid Unicode") from None


def texts(values: str | Iterable[str], what: str) -> list[str]:
    """One string counts as a list of one, and not as its letters."""
    return [values] if isinstance(values, str) else [expect(value, str, f"each of {what}") for value in values]


def data(value: bytes | bytearray | memoryview, what: str) -> bytes:
    if not isinstance(value, (bytes, bytearray, memoryview)):
        raise TypeError(f"{what} must be bytes, not {type(value).__name__}")
    return bytes(value)


def ints(values: Iterable[int], what: str) -> "array[int]":
    if isinstance(values, (bytes, bytearray, str)):
        raise TypeError(f"{what} must be integers, not {type(values).__name__}")
    try:
        # One call converts a tensor, where iterating over it would make an object for each item.
        return array("i", values.tolist() if hasattr(values, "tolist") else values)
    except OverflowError:
        raise ValueError(f"one of {what} does not fit in 32 bits") from None
    except TypeError as error:
        raise TypeError(f"{what} must be integers: {error}") from None


def handles(values: Iterable[Handle], kind: type[Handle], what: str) -> bytes:
    """The caller keeps the objects alive during the call."""
    return array("q", [expect(value, kind, what)._as_parameter_ for value in values]).tobytes()


def numbered(values: Mapping[int, Handle], kind: type[Handle], what: str) -> bytes:
    """Pairs of a number and a handle. The caller keeps the objects alive during the call."""
    pairs = array("q")
    for number, value in values.items():
        pairs.extend((whole(number, f"the number of {what}"), expect(value, kind, what)._as_parameter_))
    return pairs.tobytes()


def as_json(**fields: Any) -> bytes:
    """Java takes a field that is None as absent, and checks the types of the rest."""
    return json.dumps(fields, allow_nan=False).encode()


def options(
    timeout: float | None,
    *,
    layout: str | None = None,
    require_path: str | Iterable[str] | None = None,
    readers: int | None = None,
    reusable: bool | None = None,
    note: str | None = None,
) -> bytes | None:
    fields = {
        "timeoutNanos": optional_nanos(timeout, "timeout"),
        "layout": layout,
        "requirePath": None if require_path is None else texts(require_path, "require_path"),
        "readers": optional_whole(readers, "readers"),
        "reusable": reusable,
        "note": note,
    }
    return None if all(value is None for value in fields.values()) else as_json(**fields)
