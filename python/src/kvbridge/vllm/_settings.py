"""The connector's settings, from vLLM's `kv_connector_extra_config`."""

from collections.abc import Mapping
from typing import Annotated, Any

import pydantic

_Seconds = Annotated[float, pydantic.Field(gt=0, le=86400)]
_Address = Annotated[str, pydantic.Field(pattern=r"^.+:[0-9]{1,5}$")]


class Settings(pydantic.BaseModel):
    """docs/vllm.md explains each. The secret is not among them, since vLLM logs its configuration."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, protected_namespaces=())

    listen: _Address = "127.0.0.1:0"
    advertise: _Address | None = None
    without_secret: bool = False
    tls_cert: str | None = None
    tls_key: str | None = None
    tls_ca: str | None = None
    tls_name: str | None = None
    allowed_hosts: list[str] = ["127.0.0.1", "::1", "localhost"]
    connect_to: list[list[_Address]] = []
    paths: list[str] | None = None
    hold_seconds: _Seconds = 30
    load_seconds: _Seconds = 30
    model_id: str | None = None
    extra_backends: list[str] = []
    options: dict[str, str | int | bool] = {}

    @classmethod
    def read(cls, extra_config: Mapping[str, Any]) -> "Settings":
        try:
            return cls.model_validate(extra_config)
        except pydantic.ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            raise ValueError(
                f"kvbridge cannot use kv_connector_extra_config ({faults}). Its settings are "
                f"{', '.join(cls.model_fields)}. An address is HOST:PORT, and the secret goes in KVBRIDGE_SECRET."
            ) from None


def address_of_worker(address: str, worker: int) -> str:
    """Workers take consecutive ports. Port 0 lets each pick its own."""
    if "," in address:
        return ",".join(address_of_worker(each, worker) for each in address.split(","))
    host, _, port = address.rpartition(":")
    return f"{host}:{int(port) + worker}" if int(port) else address
