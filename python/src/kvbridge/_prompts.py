"""The rendezvous: prefill parks a prompt under a key, and decode fetches it. No ticket passes through a router."""

from collections.abc import Iterable

from . import _arguments
from ._cache import Arrival, KvCache, Slots
from ._operation import Operation, wait_slices
from ._table import Closeable, Handle, api


class PromptKey(Handle):
    """What a prompt is parked under. Only the name travels: each side hashes its own request.

    Args:
        name: 16 to 128 letters, digits, `-` or `_`, chosen at random.
        prompt_hash: 16 to 64 bytes that cover the tokens, and any images or adapter.
    """

    def __init__(self, name: str, prompt_hash: bytes) -> None:
        digest = _arguments.data(prompt_hash, "prompt_hash")
        super().__init__(api.key_of_hash(_arguments.text(name, "name"), digest, len(digest)))

    @staticmethod
    def of_tokens(tokens: Iterable[int], name: str | None = None) -> "PromptKey":
        """The key for these token ids. Without a name it gets a fresh, random one."""
        ids = _arguments.ints(tokens, "the tokens")
        encoded = None if name is None else _arguments.text(name, "name")
        return PromptKey._of(api.key_of_tokens(encoded, ids.tobytes(), len(ids)))

    @property
    def name(self) -> str:
        return str(self._describe()["name"])


class ParkedPrompt(Operation):
    """A prompt that waits for decode. Once it has settled, whatever the outcome, no peer reads its blocks.

    It succeeds when every decode rank has fetched it. A fetch that fails leaves it parked.
    """

    def add(self, slots: Slots) -> None:
        """Offers the next chunk, which ends where these slots end. They hold the prompt from its first token."""
        api.parked_add(self, _arguments.expect(slots, Slots, "slots"))


class PromptServer(Closeable):
    """Prefill's side, on one rank. Its address is its bridge's. Closing it fails the parked prompts.

    Args:
        wait_for_park: How long decode waits for an unknown key, which a scheduler may give out before it is parked.
    """

    def __init__(self, cache: KvCache, *, wait_for_park: float = 5) -> None:
        nanos = _arguments.nanos(wait_for_park, "wait_for_park")
        super().__init__(api.server_start(_arguments.expect(cache, KvCache, "cache"), nanos))

    def park(self, key: PromptKey, prompt: Slots | int, timeout: float) -> ParkedPrompt:
        """Parks the slots, which may close at once. Given a number of tokens instead, `add` offers each chunk.

        It fails if, for a whole `timeout`, no chunk is added and decode neither asks for one nor renews.
        """
        _arguments.expect(key, PromptKey, "key")
        nanos = _arguments.nanos(timeout, "timeout")
        if isinstance(prompt, Slots):
            return ParkedPrompt(api.server_park(self, key, prompt, nanos))
        tokens = _arguments.whole(prompt, "a prompt that is not Slots")
        return ParkedPrompt(api.server_park_chunks(self, key, tokens, nanos))

    @property
    def parked(self) -> int:
        """How many parked prompts have not settled."""
        return api.server_parked(self)

    def drain(self, timeout: float | None = None) -> bool:
        """Refuses new prompts, and waits for the parked ones. Returns whether they have all settled."""
        return any(api.server_drain(self, nanos) for nanos in wait_slices(timeout))


class RemotePrompt(Handle):
    """A prompt that a prefill engine has parked, as one decode rank sees it. It is only a name, and holds nothing."""

    def fetch(self, slots: Slots, timeout: float, *, keep: bool = False) -> Arrival:
        """Starts to load what the slots lack. They may close at once.

        Once every decode rank has succeeded, prefill lets go, unless they `keep` it. After a failure the prompt stays
        parked, so fetch again or decline.
        """
        _arguments.expect(slots, Slots, "slots")
        return Arrival(api.prompt_fetch(self, slots, _arguments.nanos(timeout, "timeout"), int(bool(keep))))

    def renew(self) -> Operation:
        """Restarts the prompt's timeout on every prefill rank, for a request that waits in decode's queue."""
        return Operation(api.prompt_renew(self))

    def decline(self) -> Operation:
        """Tells prefill to let go at once. One rank speaks for all, so it also fails the others' fetches."""
        return Operation(api.prompt_decline(self))


class PromptClient(Handle):
    """Decode's side, on one rank. It fetches from any engine's servers, and converts from their layout.

    Args:
        allowed_hosts: The only hosts that it dials: names, IP addresses, networks such as `10.0.0.0/8`, or `*`. No
            name is looked up, so a host that is addressed by name must be listed by name.
        require_path: Fetches fail unless they can use one of these paths.
    """

    def __init__(
        self, cache: KvCache, allowed_hosts: str | Iterable[str], *, require_path: str | Iterable[str] | None = None
    ) -> None:
        settings = _arguments.as_json(
            allowedHosts=_arguments.texts(allowed_hosts, "allowed_hosts"),
            requirePath=None if require_path is None else _arguments.texts(require_path, "require_path"),
        )
        super().__init__(api.client_new(_arguments.expect(cache, KvCache, "cache"), settings))

    def connect(self, addresses: str | Iterable[str], timeout: float) -> Operation:
        """Dials all of an engine's ranks and works out the conversion, ahead of the first request."""
        return Operation(api.client_connect(self, _engine(addresses), _arguments.nanos(timeout, "timeout")))

    def prompt(self, addresses: str | Iterable[str], key: PromptKey) -> RemotePrompt:
        """Names a prompt by all its engine's ranks, in order. Raises ValueError for a malformed or forbidden one."""
        return RemotePrompt(api.client_prompt(self, _engine(addresses), _arguments.expect(key, PromptKey, "key")))


def _engine(addresses: str | Iterable[str]) -> bytes:
    return _arguments.as_json(addresses=_arguments.texts(addresses, "the addresses"))
