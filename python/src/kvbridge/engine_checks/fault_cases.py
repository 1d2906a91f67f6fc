"""Handoffs that must fail safely, and the controls that show what would happen if they did not."""

import functools
import json
import signal
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from typing import Any

from .handoff_cases import DECODE, PREFILL, TCP
from .processes import CheckError, require, reserve_port, wait_until
from .relay import Relay
from .servers import Server, Spec
from .trial import Trial, grows

_FAULTY = {"kv_connector": "FaultyConnector", "kv_connector_module_path": f"{__package__}.controls"}
# It waits 10 s for a frozen prefill.
IMPATIENT = Spec("decode", settings={**TCP, "load_seconds": 10}, connector=_FAULTY)
_PROMPT_TOKENS = 600


@functools.cache
def _relayed() -> tuple[Spec, Relay]:
    port = reserve_port()
    relay = Relay(port)
    settings = {**TCP, "load_seconds": 10, "listen": f"127.0.0.1:{port}", "advertise": relay.address}
    return Spec("prefill", settings=settings, connector=_FAULTY), relay


@contextmanager
def _in_mid_copy(trial: Trial, decode_spec: Spec = IMPATIENT, **fields: Any) -> Iterator[tuple[list[int], Any, Relay]]:
    """Gives a prompt, decode's connection and the relay, once half of the prompt's cache has crossed."""
    spec, relay = _relayed()
    prefill, decode = trial.use(spec, decode_spec)
    before = decode.metric("kvbridge_loaded_bytes_total")
    trial.require_handoff(trial.prompt(_PROMPT_TOKENS), "tcp")
    size = decode.metric("kvbridge_loaded_bytes_total") - before
    prompt = trial.prompt(_PROMPT_TOKENS)
    offer = prefill.offer(prompt)
    relay.stall_after(int(size) // 2)
    try:
        with closing(decode.begin(prompt, kv_transfer_params=offer, **fields)) as connection:
            relay.await_stall()
            yield prompt, connection, relay
    finally:
        relay.resume()


def _reply(connection: Any) -> Any:
    reply = connection.getresponse()
    require(reply.status == 200, f"decode answered with HTTP {reply.status}")
    return json.load(reply)


def _load_ends(decode: Server, result: str, loads: int = 1) -> AbstractContextManager[None]:
    return grows(decode, loads, "kvbridge_operations_total", operation="load", result=result)


def _require_cache_is_clean(trial: Trial, prompt: list[int]) -> None:
    """The same prompt again, this time from decode's prefix cache."""
    trial.require_equal(prompt, trial.decode.complete(prompt))


def frozen(trial: Trial) -> None:
    """When prefill wakes, the rest of the old copy is sent to blocks that decode has filled by itself."""
    with _in_mid_copy(trial) as (prompt, connection, relay):
        trial.prefill.program.signal(signal.SIGSTOP)
        trial.require_equal(prompt, _reply(connection))
        require(trial.decode.operations("load", result="TIMED_OUT"), "the load did not time out")
        trial.decode.await_no_blocks()
        # Another prompt takes over the cache, so that a late write would land in blocks that hold other values.
        others = [trial.prompt(700) for _ in range(6)]
        for other in others:
            trial.decode.complete(other, max_tokens=1)
        trial.prefill.program.signal(signal.SIGCONT)
        relay.resume()
    trial.require_handoff(trial.prompt(100), "tcp")
    for other in others[1:]:
        _require_cache_is_clean(trial, other)
    trial.require_no_blocks()


def killed_and_restarted(trial: Trial) -> None:
    """The new prefill has the old one's address, and knows none of its prompts."""
    with _in_mid_copy(trial) as (prompt, connection, relay):
        stale_prompt = trial.prompt(100)
        stale = trial.prefill.offer(stale_prompt)
        trial.prefill.program.kill()
        relay.cut()
        trial.require_equal(prompt, _reply(connection))
    _require_cache_is_clean(trial, prompt)
    _, decode = trial.use(_relayed()[0], IMPATIENT)
    with _load_ends(decode, "STALE_TICKET"):
        trial.require_equal(stale_prompt, decode.complete(stale_prompt, kv_transfer_params=stale))
    trial.require_handoff(trial.prompt(100), "tcp")
    trial.require_no_blocks()


def client_leaves(trial: Trial) -> None:
    with _in_mid_copy(trial) as (prompt, connection, _), _load_ends(trial.decode, "CANCELLED"):
        connection.close()
    trial.require_no_blocks()
    _require_cache_is_clean(trial, prompt)


def hidden_failure(trial: Trial) -> None:
    with _in_mid_copy(trial, request_id="hide-the-failure") as (prompt, connection, relay):
        relay.cut()
        trial.require_other_tokens(prompt, _reply(connection))
    trial.require_no_blocks()


def skipped_transfer(trial: Trial) -> None:
    prefill, decode = trial.use(_relayed()[0], IMPATIENT)
    prompt = trial.prompt(100)
    reply = decode.complete(prompt, kv_transfer_params=prefill.offer(prompt), request_id="skip-the-transfer")
    trial.require_other_tokens(prompt, reply)
    trial.require_no_blocks()


def expired(trial: Trial) -> None:
    """An idle prefill frees a prompt that nobody comes for."""
    prefill, decode = trial.use(replace(PREFILL, settings={"hold_seconds": 1}), IMPATIENT)
    prompt = trial.prompt(100)
    with grows(prefill, 1, "kvbridge_operations_total", operation="park", result="TIMED_OUT"):
        offer = prefill.offer(prompt)
    prefill.await_no_blocks()
    with _load_ends(decode, "STALE_TICKET"):
        trial.require_equal(prompt, decode.complete(prompt, kv_transfer_params=offer))


def renewed(trial: Trial) -> None:
    """A request that waits in decode's queue outlasts prefill's hold. A stalled load fills decode's cache meanwhile."""
    hold = {"hold_seconds": 6}
    brief, small = replace(PREFILL, settings=hold), replace(DECODE, settings={**TCP, **hold})
    *_, prefill = trial.fleet.servers(Spec("alone"), _relayed()[0], small, brief)
    with _in_mid_copy(trial, small) as (first, stalled, relay), _load_ends(trial.decode, "OK", 2):
        prompt = trial.prompt(_PROMPT_TOKENS)
        with closing(trial.decode.begin(prompt, kv_transfer_params=prefill.offer(prompt))) as queued:
            time.sleep(2 * hold["hold_seconds"])
            relay.resume()
            trial.require_equal(first, _reply(stalled))
            trial.require_equal(prompt, _reply(queued))
    prefill.await_no_blocks()


def gates(trial: Trial) -> None:
    """Simulated: a thread stands in for a kernel that is still queued when a park, and then a load, is ordered."""
    prefill, decode = trial.use(_relayed()[0], IMPATIENT)
    for at_prefill, at_decode in (("queue-a-kernel", "plain"), ("plain", "queue-a-kernel")):
        prompt = trial.prompt(100)
        with _load_ends(decode, "OK"):
            offer = prefill.offer(prompt, request_id=at_prefill)
            trial.require_equal(prompt, decode.complete(prompt, kv_transfer_params=offer, request_id=at_decode))
    trial.require_no_blocks()


def quarantine(trial: Trial) -> None:
    _, decode = trial.use(_relayed()[0], IMPATIENT)
    decode.complete(trial.prompt(20), request_id="never-stop-writing")
    wait_until(lambda: not decode.program.running, "the server to end")
    require("kvbridge quarantined cache blocks" in decode.program.log.read_text(), "the log gives no reason")


def terminated(trial: Trial) -> None:
    """SIGTERM ends each server, though one is loading and the other has prompts parked."""
    with _in_mid_copy(trial):
        trial.prefill.offer(trial.prompt(100))
        for server in (trial.decode, trial.prefill):
            server.program.terminate()
            server.program.finish()
            require("quarantined" not in server.program.log.read_text(), f"see {server.program.log}")


def other_secret(trial: Trial) -> None:
    prefill, decode = trial.use(PREFILL, replace(DECODE, environment={"KVBRIDGE_SECRET": "another secret " * 3}))
    prompt = trial.prompt(100)
    with _load_ends(decode, "UNAUTHENTICATED"):
        trial.require_equal(prompt, decode.complete(prompt, kv_transfer_params=prefill.offer(prompt)))
    decode.await_no_blocks()
    prefill.program.kill()


def other_prompt(trial: Trial) -> None:
    """A key opens only the prompt that it was made for, and a request with another cannot take that prompt away."""
    prefill, decode = trial.use(PREFILL, DECODE)
    for fields in ({}, {"cache_salt": "another tenant"}):
        offered = trial.prompt(100)
        asked = offered if fields else trial.prompt(100)
        offer = prefill.offer(offered)
        with _load_ends(decode, "REFUSED"):
            trial.require_equal(asked, decode.complete(asked, kv_transfer_params=offer, **fields))
        with _load_ends(decode, "OK"):
            trial.require_equal(offered, decode.complete(offered, kv_transfer_params=offer))
    trial.require_no_blocks()


def mismatch(trial: Trial, prefill_spec: Spec, decode_spec: Spec) -> None:
    prefill, decode = trial.use(prefill_spec, decode_spec)
    prompt = trial.prompt(100)
    with _load_ends(decode, "LAYOUT_MISMATCH"):
        trial.require_equal(prompt, decode.complete(prompt, kv_transfer_params=prefill.offer(prompt)))
    trial.require_no_blocks()


def bad_params(trial: Trial) -> None:
    prefill, decode = trial.use(PREFILL, DECODE)
    prompt = trial.prompt(100)
    offer = prefill.offer(prompt)
    good = offer["kvbridge"]
    for bad in (None, "text", {**good, "version": 2}, {**good, "key": 7}, {**good, "addresses": ["no port"]}):
        with grows(decode, 1, "kvbridge_operations_total", operation="params"):
            trial.require_equal(prompt, decode.complete(prompt, kv_transfer_params={**offer, "kvbridge": bad}))
    for addresses in (["127.0.0.1:99999"], [f"127.0.0.1:{reserve_port()}"], [f"127.0.0.1:{prefill.port}"]):
        other, params = trial.prompt(100), {**offer, "kvbridge": {**good, "addresses": addresses}}
        with _load_ends(decode, ""):
            trial.require_equal(other, decode.complete(other, kv_transfer_params=params))
    # vLLM rejects this one before it is scheduled, and prefill must still hear that decode will not come.
    try:
        decode.complete(prompt, kv_transfer_params=offer, max_tokens=10**6)
    except CheckError:
        trial.require_no_blocks()
    else:
        raise CheckError("vLLM took a request for more tokens than the model has")


def forbidden_host(trial: Trial) -> None:
    """Under vLLM's default policy, a load that fails ends the request with an error."""
    spec, relay = _relayed()
    strict = Spec("decode", settings={"allowed_hosts": ["127.0.0.2"]}, connector={"kv_load_failure_policy": "fail"})
    prefill, decode = trial.use(spec, strict)
    prompt = trial.prompt(100)
    offer = prefill.offer(prompt)
    connections = relay.connections
    with _load_ends(decode, "FORBIDDEN"), closing(decode.begin(prompt, kv_transfer_params=offer)) as connection:
        require(connection.getresponse().status == 500, "the request did not fail")
    require(relay.connections == connections, "decode dialled a host that is not allowed")
    decode.await_no_blocks()
    _require_cache_is_clean(trial, prompt)
    prefill.program.kill()


def connected_ahead(trial: Trial) -> None:
    """Decode dials one prefill server as it starts, and starts though another is down."""
    spec, relay = _relayed()
    trial.fleet.servers(Spec("alone"), spec)
    before = relay.connections
    trial.use(spec, Spec("decode", settings={**TCP, "connect_to": [[f"127.0.0.1:{reserve_port()}"], [relay.address]]}))
    require(relay.connections > before, "decode did not dial as it started")
    trial.require_handoff(trial.prompt(100), "tcp")


def unknown_backend(trial: Trial) -> None:
    server = trial.fleet.start(replace(DECODE, settings={"extra_backends": []}))
    wait_until(lambda: not server.program.running, "the server to refuse its cache")
    require("kvbridge does not understand how CUSTOM" in server.program.log.read_text(), "the log gives no reason")
