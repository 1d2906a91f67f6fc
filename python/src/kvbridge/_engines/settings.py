"""The settings that every plug-in has, and the bridge and the store's client that they describe."""

import logging
import os
from collections.abc import Mapping
from typing import Annotated, Any, NoReturn, TypeVar

import pydantic

import kvbridge as kb
from kvbridge.store import Namespace, StoreClient

Seconds = Annotated[float, pydantic.Field(gt=0, le=86400)]
Address = Annotated[str, pydantic.Field(pattern=r"^.+:[0-9]{1,5}$")]
SettingsT = TypeVar("SettingsT", bound="BridgeSettings")

QUARANTINE_EXIT_CODE = 70
_LOG = logging.getLogger("kvbridge")
_DEFAULT_NODE = "127.0.0.1:7410"


class BridgeSettings(pydantic.BaseModel):
    """The secret is not among them, since engines log their configuration."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, protected_namespaces=())

    paths: list[str] | None = None
    tls_cert: str | None = None
    tls_key: str | None = None
    tls_ca: str | None = None
    tls_name: str | None = None
    model_id: str | None = None
    options: dict[str, str | int | bool] = {}

    @classmethod
    def read(cls: type[SettingsT], config: Mapping[str, Any], where: str = "kv_connector_extra_config") -> SettingsT:
        try:
            return cls.model_validate(config)
        except pydantic.ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            raise ValueError(
                f"kvbridge cannot use {where} ({faults}). Its settings are "
                f"{', '.join(cls.model_fields)}. An address is HOST:PORT, and the secret goes in KVBRIDGE_SECRET."
            ) from None

    def start_bridge(self, **listening: Any) -> kb.Bridge:
        return kb.Bridge(
            secret=os.environ.get("KVBRIDGE_SECRET") or None,
            tls_cert=self.tls_cert,
            tls_key=self.tls_key,
            tls_ca=self.tls_ca,
            tls_name=self.tls_name,
            paths=self.paths,
            options={name: _text(value) for name, value in self.options.items()},
            on_quarantine=end_process,
            **listening,
        )


class StoreSettings(BridgeSettings):
    nodes: str | list[str] | None = None
    dns: Address | None = None
    tenant: str = ""
    epoch: str = ""
    lookup_seconds: Seconds = 2
    hold_seconds: Seconds = 30
    load_seconds: Seconds = 10
    save_seconds: Seconds = 10

    def open_store(self, bridge: kb.Bridge) -> StoreClient:
        nodes = _DEFAULT_NODE if self.nodes is None and self.dns is None else self.nodes
        return StoreClient(
            bridge,
            nodes.split(",") if isinstance(nodes, str) else nodes,
            dns=self.dns,
            answer_timeout=self.lookup_seconds,
        )

    def greet(self, store: StoreClient) -> None:
        """Refuses a bad tenant or epoch, and dials the nodes ahead of the first request."""
        trial = Namespace("start", entry_tokens=1, entry_bytes=1).scoped(tenant=self.tenant, epoch=self.epoch)
        if not (outcome := store.peek(trial.keys(range(1024))).wait()).succeeded:
            _LOG.warning("Requests go without the store until it answers: %s", outcome.detail)


def end_process(why: str) -> NoReturn:
    """Something may still write to the cache, and only the end of the process is sure to stop it."""
    _LOG.critical("kvbridge quarantined cache blocks, so this worker ends: %s", why)
    os._exit(QUARANTINE_EXIT_CODE)


def _text(option: str | int | bool) -> str:
    return str(option).lower() if isinstance(option, bool) else str(option)
