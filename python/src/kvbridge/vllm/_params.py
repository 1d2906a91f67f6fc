"""The `kv_transfer_params` that a router carries from prefill's reply to decode's request.

Any HTTP client can write them. They hold no ticket, and nothing in them is trusted.
"""

import hashlib
import json
import re
from array import array
from dataclasses import dataclass
from typing import Any

from vllm.v1.request import Request

VERSION = 1
MAX_RANKS = 1024
_KEY = re.compile(r"[A-Za-z0-9_-]{16,128}")
_ADDRESS = re.compile(r"[A-Za-z0-9_.:%\[\]-]{1,255}:[0-9]{1,5}")


@dataclass(frozen=True)
class Offer:
    """Where prefill keeps a prompt: its random key, and the address of each rank."""

    key: str
    addresses: tuple[str, ...]

    def to_params(self) -> dict[str, Any]:
        return {
            "do_remote_prefill": True,
            "do_remote_decode": False,
            "kvbridge": {"version": VERSION, "key": self.key, "addresses": list(self.addresses)},
        }

    @classmethod
    def from_params(cls, params: dict[str, Any]) -> "Offer":
        """Raises ValueError, with none of the client's text, unless `params` hold a well-formed offer."""
        offer = params.get("kvbridge")
        if not isinstance(offer, dict):
            raise ValueError("they have no 'kvbridge' object; does prefill use this connector?")
        if offer.get("version") != VERSION:
            raise ValueError(f"their version is not {VERSION}")
        key, addresses = offer.get("key"), offer.get("addresses")
        if not isinstance(key, str) or not _KEY.fullmatch(key):
            raise ValueError("their key is not 16 to 128 letters, digits, '-' and '_'")
        if not isinstance(addresses, list) or not 1 <= len(addresses) <= MAX_RANKS:
            raise ValueError(f"their addresses are not a list of 1 to {MAX_RANKS}")
        if not all(isinstance(each, str) and _ADDRESS.fullmatch(each) for each in addresses):
            raise ValueError("one of their addresses is not HOST:PORT")
        return cls(key, tuple(addresses))


def prompt_hash(request: Request) -> bytes:
    """A digest of everything in a request that decides what its cache holds, or who may share it."""
    adapter = request.lora_request.lora_name if request.lora_request else None
    media = [(each.identifier, each.mm_position.offset, each.mm_position.length) for each in request.mm_features]
    digest = hashlib.sha256(json.dumps([adapter, request.cache_salt, media]).encode())
    digest.update(array("q", request.prompt_token_ids or ()))
    return digest.digest()
