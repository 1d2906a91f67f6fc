"""What the connector's scheduler half and its workers tell each other."""

from dataclasses import dataclass, field

from vllm.distributed.kv_transfer.kv_connector.v1.base import KVConnectorHandshakeMetadata, KVConnectorMetadata

from ._params import Offer

# One list of block ids for each of vLLM's cache groups.
Tables = tuple[list[int], ...]


@dataclass(frozen=True)
class Remote:
    """A prompt that prefill offered, with the hash of the prompt that decode was sent."""

    offer: Offer
    prompt_hash: bytes


@dataclass(frozen=True)
class Park:
    """Keep a computed prompt for decode."""

    request_id: str
    key: str
    prompt_hash: bytes
    tokens: int
    tables: Tables


@dataclass(frozen=True)
class Load:
    """Fetch the first `tokens` of a prompt, but for the first `cached_tokens`."""

    request_id: str
    remote: Remote
    tokens: int
    cached_tokens: int
    tables: Tables


@dataclass
class Orders(KVConnectorMetadata):
    """One step's work for every worker."""

    parks: list[Park] = field(default_factory=list)
    loads: list[Load] = field(default_factory=list)
    aborts: list[str] = field(default_factory=list)
    renewals: list[Remote] = field(default_factory=list)
    declines: list[Remote] = field(default_factory=list)


class NoOrders(KVConnectorMetadata):
    """A step with nothing to start."""


@dataclass
class Listening(KVConnectorHandshakeMetadata):
    """Where a prefill worker can be reached."""

    address: str
