"""What the cases of sglang-hicache do."""

import functools
import itertools
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch

from ..nodes import Node
from ..processes import PATIENCE_SECONDS, require, wait_until
from .host import Contents, Host, join
from .pools import PAGE_TOKENS

_PROMPTS = itertools.count(1)
_RELAYED = {"paths": ["tcp"], "lookup_seconds": 8, "load_seconds": 8, "save_seconds": 8}


@functools.cache
def start(folder: Path) -> None:
    rendezvous = folder / "rendezvous"
    rendezvous.unlink(missing_ok=True)
    join(rendezvous)


def prompt(pages: int) -> list[int]:
    return [next(_PROMPTS), *range(1, pages * PAGE_TOKENS)]


def saved(host: Host, tokens: list[int]) -> Contents:
    whole, contents = host.save(tokens)
    require(whole, "the controller did not count the pages as stored")
    return contents


def layouts(folder: Path, kind: str, names: tuple[str, ...], **settings: Any) -> None:
    """A second controller restores what the first stored, in two of SGLang's batches, and changes no other slot."""
    tokens = prompt(140)
    with Node().running(folder) as node:
        settings["nodes"] = node.address
        for layout in names:
            with Host(folder, kind, layout, settings) as writer, Host(folder, kind, layout, settings) as reader:
                require(not reader.load(tokens), f"{layout} hit the entries of another layout")
                contents = saved(writer, tokens)
                for pool in reader.pools.values():
                    pool.alloc(2 * pool.page_size)  # These stand for a running request's.
                before = reader.everything()
                require(reader.load(tokens + prompt(2)) == contents, f"{layout} came back with other bytes")
                for name, pages in reader.everything().items():
                    changed = [place for place, page in enumerate(pages) if page != before[name][place]]
                    wanted = list(range(2, 2 + len(contents[name])))
                    require(changed == wanted, f"{layout}: a load wrote outside its slots in the pool {name}")
                node.await_no_holds()


def last_state(folder: Path) -> None:
    """A hit ends where a state was stored, and not where the attention's pages end."""
    with Node().running(folder) as node, Host(folder, "recurrent", "page_first", {"nodes": node.address}) as host:
        tokens = prompt(20)
        early = saved(host, tokens[: 7 * PAGE_TOKENS])
        saved(host, tokens)
        require(host.load(tokens[: 19 * PAGE_TOKENS]) == early, "the hit did not end at the earlier state")
        require(not host.load(tokens[: 6 * PAGE_TOKENS]), "a prefix with no state hit")
        node.await_no_holds()


def promise_is_kept(folder: Path) -> None:
    """Between the look-up and the read, the node is given several times what it can hold."""
    with (
        Node().running(folder, memory="4MiB") as node,
        Host(folder, "recurrent", "page_first", {"nodes": node.address}) as host,
    ):
        tokens, unpromised = prompt(20), prompt(20)
        contents = saved(host, tokens)
        saved(host, unpromised)
        first, second = host.look_up(tokens), host.look_up(tokens)
        for prefetch in (first, second):
            for _ in range(12):
                host.scramble()
                pressure = prompt(30)
                host.save(pressure)
                host.load(pressure)
                host.load(pressure)
            host.scramble()
            host.begin_load(prefetch)
            require(host.end_load(prefetch) == contents, "pages that a look-up had promised could not be read")
        require(not host.load(unpromised), "the node evicted nothing")


def kept_apart(folder: Path) -> None:
    with Node().running(folder) as node, Host(folder, "heads", "page_first", {"nodes": node.address}) as host:
        tokens = prompt(4)
        contents = saved(host, tokens)
        for settings, weights in (({}, 1), ({"tenant": "other"}, 0), ({"epoch": "other"}, 0)):
            with Host(folder, "heads", "page_first", {"nodes": node.address, **settings}, weights) as other:
                require(not other.load(tokens), f"an engine with {settings or 'other weights'} hit")
        require(host.load(tokens) == contents, "the pages came back with other bytes")
        host.controller.clear_storage_backend()
        require(not host.load(tokens), "a cleared backend hit")
        require(saved(host, tokens) == host.load(tokens), "a cleared backend does not store")


def bad_calls(folder: Path) -> None:
    with Node().running(folder) as node, Host(folder, "heads", "page_first", {"nodes": node.address}) as host:
        backend, before = host.controller.storage_backend, host.everything()
        require(backend.batch_set_v1(["a"], torch.arange(PAGE_TOKENS)) == [True], "a page was not stored")
        for slots in (torch.arange(5), torch.arange(PAGE_TOKENS) + 1, torch.arange(PAGE_TOKENS) + 2**30, None):
            require(backend.batch_get_v1(["a"], slots) == [False], "a page was read into slots that are no page")
        require(host.everything() == before, "a refused call wrote to the pool")
        require(backend.batch_exists([]) == 0, "no keys hit")


def in_mid_load(folder: Path, frozen: bool) -> None:
    """Once the call has returned, nothing may write to the pool, not even a node that wakes."""
    with (
        Node(relayed=True).running(folder) as node,
        Host(folder, "recurrent", "page_first", {"nodes": node.address, **_RELAYED}) as host,
    ):
        tokens = prompt(40)
        contents = saved(host, tokens)
        prefetch = host.look_up(tokens)
        node.relay.stall_after(sum(map(len, contents["kv"])) // 2)
        host.begin_load(prefetch)
        node.relay.await_stall()
        if frozen:
            node.signal(signal.SIGSTOP)
        else:
            node.kill()
        require(not any(host.end_load(prefetch).values()), "a load that was cut short was reported")
        require(not host.load(tokens) and not host.save(prompt(2))[0], "a store that is away hit, or stored")
        before = host.everything()
        if frozen:
            node.signal(signal.SIGCONT)
            node.relay.resume()
        else:
            node.start()
        wait_until(lambda: host.controller.storage_backend.batch_set_v1(["a"], torch.arange(PAGE_TOKENS))[0], "a put")
        require(host.everything() == before, "the pool changed after the failed load had returned")
        tokens = prompt(10)
        require(saved(host, tokens) == host.load(tokens), "the store is not used again")


def from_disk(folder: Path) -> None:
    """The node restarts twice, the second time with its files damaged."""
    with Node().running(folder, disk=True) as node:
        settings = {"nodes": node.address}
        tokens = prompt(40)
        with Host(folder, "recurrent", "page_first", settings) as writer:
            contents = saved(writer, tokens)
        for damaged in (False, True):
            node.stop()
            if damaged:
                node.damage_files(every_bytes=20011)
            node.start()
            with Host(folder, "recurrent", "page_first", settings) as reader:
                loaded = reader.load(tokens)
                require(not loaded if damaged else loaded == contents, "the disk gave other bytes")


def three_nodes(folder: Path) -> None:
    with Node().running(folder) as one, Node().running(folder) as two, Node().running(folder) as three:
        nodes = one, two, three
        with Host(folder, "heads", "page_first", {"nodes": [each.address for each in nodes]}) as host:
            tokens = prompt(90)
            contents = saved(host, tokens)
            require(all(each.figure("entries") for each in nodes), "a node got no share of the entries")
            require(host.load(tokens) == contents, "the pages came back with other bytes")
            two.kill()
            host.scramble()
            left = host.load(tokens).get("kv", [])
            require(len(left) < 90 and left == contents["kv"][: len(left)], "a lost node did not just shorten the hit")


def corrupt_entry(folder: Path) -> None:
    """The control: other bytes under the right key, which no check of the store's can notice, must show here."""
    with Node().running(folder) as node, Host(folder, "heads", "page_first", {"nodes": node.address}) as host:
        tokens = prompt(4)
        saved(host, tokens[:PAGE_TOKENS])
        contents = saved(host, tokens)["kv"]
        same = [ours == theirs for ours, theirs in zip(host.load(tokens)["kv"], contents, strict=True)]
        require(same == [False, True, True, True], "the comparison missed a corrupt entry")


def two_ranks(folder: Path) -> None:
    rendezvous = folder / "rendezvous-of-two"
    rendezvous.unlink(missing_ok=True)
    with Node().running(folder) as node, (folder / "ranks.log").open("w") as log:
        command = [sys.executable, "-m", f"{__package__}.ranks", str(rendezvous), node.address]
        ranks = [subprocess.Popen([*command, str(rank)], stdout=log, stderr=log) for rank in range(2)]
        try:
            wait_until(
                lambda: any(each.poll() for each in ranks) or all(each.poll() == 0 for each in ranks),
                "the ranks",
                PATIENCE_SECONDS,
            )
            require(all(each.poll() == 0 for each in ranks), f"a rank failed; see {log.name}")
        finally:
            for each in ranks:
                each.kill()
                each.wait()
