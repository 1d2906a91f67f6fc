"""Moves LLM KV-cache blocks between processes.

When a block comes back to its owner, no transfer can write to it any more. When a transfer succeeds, every byte
arrived and was the granted data.

The package hosts the Java library in this process. The JVM starts in the first call that needs it, not on import.
Any thread may call anything. Times are in seconds.
"""

from ._bridge import Bridge
from ._cache import Arrival, KvCache, Slots
from ._completions import Completion, CompletionQueue
from ._description import CacheGroup, CacheTensor
from ._errors import ConflictError, Error, OperationError, QuarantinedError, StateError, UnavailableError
from ._gpu import Gate, Gpu
from ._handoff import Handoff
from ._operation import Operation, Outcome, Stage
from ._pool import Lease, Part, Plane, Pool, Slice, View, Writing
from ._prompts import ParkedPrompt, PromptClient, PromptKey, PromptServer, RemotePrompt
from ._reports import Availability, Series, availability
from ._transfer import Grant, Ticket, Transfer
from ._warm_up import warm_up

__all__ = [
    "Arrival",
    "Availability",
    "Bridge",
    "CacheGroup",
    "CacheTensor",
    "Completion",
    "CompletionQueue",
    "ConflictError",
    "Error",
    "Gate",
    "Gpu",
    "Grant",
    "Handoff",
    "KvCache",
    "Lease",
    "Operation",
    "OperationError",
    "Outcome",
    "ParkedPrompt",
    "Part",
    "Plane",
    "Pool",
    "PromptClient",
    "PromptKey",
    "PromptServer",
    "QuarantinedError",
    "RemotePrompt",
    "Series",
    "Slice",
    "Slots",
    "Stage",
    "StateError",
    "Ticket",
    "Transfer",
    "UnavailableError",
    "View",
    "Writing",
    "availability",
    "warm_up",
]
