"""The connectors' settings, from vLLM's `kv_connector_extra_config`. docs/vllm.md and vllm-store.md explain each."""

import pydantic

from kvbridge._engines.settings import Address, BridgeSettings, Seconds, StoreSettings


class Settings(BridgeSettings):
    listen: Address = "127.0.0.1:0"
    advertise: Address | None = None
    without_secret: bool = False
    allowed_hosts: list[str] = pydantic.Field(default=["127.0.0.1", "::1", "localhost"])
    connect_to: list[list[Address]] = pydantic.Field(default=[])
    hold_seconds: Seconds = 30
    load_seconds: Seconds = 30
    extra_backends: list[str] = pydantic.Field(default=[])


class StoreConnectorSettings(StoreSettings):
    entry_tokens: pydantic.PositiveInt | None = None
    extra_backends: list[str] = pydantic.Field(default=[])


def address_of_worker(address: str, worker: int) -> str:
    """Workers take consecutive ports. Port 0 lets each pick its own."""
    if "," in address:
        return ",".join(address_of_worker(each, worker) for each in address.split(","))
    host, _, port = address.rpartition(":")
    return f"{host}:{int(port) + worker}" if int(port) else address
