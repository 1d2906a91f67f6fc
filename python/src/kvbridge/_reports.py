"""What a bridge and this machine say about themselves."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from . import _arguments
from ._events import logs
from ._table import api, take_json


@dataclass(frozen=True)
class Series:
    """The operations of one kind that have settled with one peer, path and reason."""

    operation: str
    peer: str
    path: str
    reason: str
    count: int
    bytes: int
    total_seconds: float
    histogram: Mapping[float, int]
    """How many settled within each bound, in seconds."""


def series_of(fields: dict[str, Any]) -> Series:
    return Series(
        **{name: fields[name] for name in ("operation", "peer", "path", "reason", "count", "bytes")},
        total_seconds=fields["totalNanos"] / 1e9,
        histogram={nanos / 1e9: count for nanos, count in fields["histogram"]},
    )


@dataclass(frozen=True)
class Availability:
    """Whether a path or a kind of GPU can be used on this machine."""

    name: str
    available: bool
    reason: str
    """What was found; or else why it cannot be used, and the fix."""
    simulated: bool


def availability(
    *, paths: str | Iterable[str] | None = None, options: Mapping[str, str | int] | None = None
) -> list[Availability]:
    """Tries every path that a bridge with these settings could use, and every kind of GPU."""
    settings = _arguments.as_json(**path_settings(paths, options))
    logs().follow_level()
    return [
        Availability(found["name"], found["available"], found["reason"], found["simulated"])
        for found in take_json(api.availability(settings))
    ]


def path_settings(paths: str | Iterable[str] | None, options: Mapping[str, str | int] | None) -> dict[str, Any]:
    return {
        "paths": None if paths is None else _arguments.texts(paths, "paths"),
        "options": {
            name: str(value).lower() if isinstance(value, int) else _arguments.expect(value, str, f"the option {name}")
            for name, value in dict(options or {}).items()
        },
    }
