"""An engine's answers must not change when the store fails, and the control shows that they could."""

import json
import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import Any

from .processes import require, wait_until
from .servers import Server, Spec
from .store_trial import OPERATIONS, await_store, compute, engine, forget, loads, node, require_hit, require_miss, use
from .trial import Trial, grows

_FAULTY = {"kv_connector": "FaultyStoreConnector", "kv_connector_module_path": f"{__package__}.controls"}


def _relayed(model: str) -> Spec:
    """It waits 8 s for a frozen node."""
    seconds = dict.fromkeys(("lookup_seconds", "load_seconds", "save_seconds"), 8)
    return engine(model, ["relayed"], settings={"paths": ["tcp"], **seconds}, connector=_FAULTY)


@contextmanager
def _in_mid_load(trial: Trial, model: str) -> Iterator[tuple[Server, list[int], HTTPConnection]]:
    """Gives the server, a prompt and its connection, once half of the prompt's entries have crossed."""
    with node("relayed").running(trial.fleet.folder) as running:
        (server,) = use(trial, _relayed(model))
        prompt = trial.prompt(600)
        require_miss(server, prompt, max_tokens=1)
        forget(server)
        before = server.metric("kvbridge_store_loaded_bytes_total")
        require_hit(trial, server, prompt, 592)
        forget(server)
        running.relay.stall_after(int(server.metric("kvbridge_store_loaded_bytes_total") - before) // 2)
        with closing(server.begin(prompt)) as connection:
            running.relay.await_stall()
            yield server, prompt, connection
        server.await_no_blocks()


def _reply(connection: HTTPConnection) -> Any:
    reply = connection.getresponse()
    require(reply.status == 200, f"the server answered with HTTP {reply.status}")
    return json.load(reply)


def killed(trial: Trial, model: str) -> None:
    """The store is then down for a while, and is used again once it is back."""
    with _in_mid_load(trial, model) as (server, prompt, connection):
        with (
            grows(server, 1, OPERATIONS, operation="load"),
            grows(server, 0, OPERATIONS, operation="load", result="OK"),
        ):
            node("relayed").kill()
            trial.require_equal(prompt, _reply(connection))
        for each in (prompt, trial.prompt(100), trial.prompt(300)):
            trial.require_equal(each, compute(server, each))
        node("relayed").start()
        await_store(trial, server)


def frozen(trial: Trial, model: str) -> None:
    """When the node wakes, the rest of the old copy is sent to blocks that the engine has filled by itself."""
    with _in_mid_load(trial, model) as (server, prompt, connection):
        with grows(server, 1, OPERATIONS, operation="load", result="TIMED_OUT"):
            node("relayed").signal(signal.SIGSTOP)
            trial.require_equal(prompt, _reply(connection))
        others = [trial.prompt(700) for _ in range(6)]
        for other in others:
            server.complete(other, max_tokens=1)
        node("relayed").signal(signal.SIGCONT)
        node("relayed").relay.resume()
        await_store(trial, server)
        for other in others[2:]:
            trial.require_equal(other, server.complete(other, max_tokens=2))


def client_leaves(trial: Trial, model: str) -> None:
    with _in_mid_load(trial, model) as (server, prompt, connection):
        with grows(server, 1, OPERATIONS, operation="load", result="CANCELLED"):
            connection.close()
        node("relayed").relay.resume()
        trial.require_equal(prompt, compute(server, prompt))
        node("relayed").await_no_holds()


def slow_save(trial: Trial, model: str) -> None:
    """While a save waits for a frozen node, other requests go through all of the cache but the save's blocks."""
    with node().running(trial.fleet.folder) as running:
        (server,) = use(trial, engine(model))
        prompt = trial.prompt(250)
        # A request for the prompt's log-probabilities looks nothing up, so it does not wait for the node.
        running.signal(signal.SIGSTOP)
        server.complete(prompt, max_tokens=1, prompt_logprobs=0)
        wait_until(lambda: server.metric("kvbridge_store_held_blocks"), "the save to begin")
        for _ in range(7):
            server.complete(trial.prompt(700), max_tokens=1, prompt_logprobs=0)
        running.signal(signal.SIGCONT)
        forget(server)
        require_hit(trial, server, prompt, 240)


def damaged_files(trial: Trial, model: str) -> None:
    with node().running(trial.fleet.folder, disk=True) as running:
        (server,) = use(trial, engine(model))
        prompt = trial.prompt(700)
        require_miss(server, prompt)
        running.stop()
        running.damage_files(every_bytes=20011)
        running.start()
        await_store(trial, server)
        forget(server)
        with loads(server, 0):
            trial.require_equal(prompt, compute(server, prompt))
        forget(server)
        require_hit(trial, server, prompt, 688)


def corrupt_entries(trial: Trial, model: str) -> None:
    with node("relayed").running(trial.fleet.folder):
        (server,) = use(trial, _relayed(model))
        prompt = trial.prompt(100)
        trial.require_equal(prompt, require_miss(server, prompt, request_id="corrupt-the-entries"))
        forget(server)
        with loads(server, 96):
            trial.require_other_tokens(prompt, compute(server, prompt))
