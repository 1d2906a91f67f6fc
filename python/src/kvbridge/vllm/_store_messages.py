"""What the store connector's scheduler half and its workers tell each other."""

from dataclasses import dataclass, field

from vllm.distributed.kv_transfer.kv_connector.v1.base import KVConnectorMetadata, KVConnectorWorkerMetadata

from kvbridge.store import Keys, Namespace

from ._messages import Tables


@dataclass(frozen=True)
class EntryFormat:
    """From this, every process of an engine makes the same namespace."""

    shapes: tuple[bytes, ...]
    entry_tokens: int
    tenant: str

    def namespace(self) -> Namespace:
        return Namespace.of_shapes(self.shapes, entry_tokens=self.entry_tokens).scoped(
            tenant=self.tenant, engine="vllm"
        )


@dataclass(frozen=True)
class Chain:
    """Names a request's entries. vLLM's hashes cover the tokens, the salt, media, embeddings and an adapter's name."""

    epoch: str
    adapter: str
    hashes: list[bytes]

    def keys(self, namespace: Namespace) -> Keys:
        return namespace.scoped(epoch=self.epoch, adapter=self.adapter).keys_of_hashes(self.hashes)


@dataclass(frozen=True)
class Copy:
    """The tokens from `start` up to `end` of a request, whose tables count from its first token."""

    chain: Chain
    start: int
    end: int
    tables: Tables


@dataclass
class StoreOrders(KVConnectorMetadata):
    """One step's work for every worker. A load goes by its request's id, and a save by a number."""

    format: EntryFormat | None = None
    loads: dict[str, Copy] = field(default_factory=dict)
    saves: dict[int, Copy] = field(default_factory=dict)
    aborts: list[str] = field(default_factory=list)


@dataclass
class Report(KVConnectorWorkerMetadata):
    """The shapes, by rank, come until the format is known. vLLM's handshake carries only one connector's word."""

    shapes: dict[int, bytes] = field(default_factory=dict)
    settled_saves: list[int] = field(default_factory=list)

    def aggregate(self, other: KVConnectorWorkerMetadata) -> "Report":
        assert isinstance(other, Report)
        return Report(self.shapes | other.shapes, self.settled_saves + other.settled_saves)
