"""A wrong call raises a fitting exception. It never crashes, hangs, or shows a secret."""

import copy
import inspect
import math

import numpy as np
import pytest
from support import filled

import kvbridge as kb

WRONG = [None, -1, 1 << 31, 1 << 70, 1.5, math.nan, "", "\0", "\ud800", b"x", [None], [-1], {None: None}, object()]
FITTING = (TypeError, ValueError, MemoryError, kb.StateError, kb.ConflictError, kb.UnavailableError)


def calls(bridge):
    """Right calls of the methods that take arguments, as the method and the arguments."""
    lease = filled(bridge, 1)
    view, pool, gate = lease.view, lease.pool, kb.Gate()
    ticket = bridge.grant_read(view, reusable=True).ticket
    other = filled(bridge, 2).view
    transfer = bridge.open(ticket)
    values = np.zeros((8, 4, 8), np.uint8)
    tensor = kb.CacheTensor(values, ("block", "token", "value"), layers=0, part="k")
    group = kb.CacheGroup.full(4, [tensor])
    cache = kb.KvCache(bridge, "m", [group])
    slots, key = cache.claim(4, [[0]]), kb.PromptKey.of_tokens([1])
    server, client = kb.PromptServer(cache), kb.PromptClient(cache, "127.0.0.1")
    handoff = kb.Handoff([cache.shape], [cache.shape])
    return [
        (bridge.allocate, 1, 1, 1),
        (bridge.adopt, [values]),
        (bridge.grant_read, view),
        (bridge.grant_write, other),
        (bridge.read, ticket, other),
        (bridge.write, ticket, view),
        (bridge.open, ticket),
        (bridge.copy, view, other),
        (pool.lease, 1),
        (pool.claim, [0]),
        (pool.block, 0, 0),
        (pool.dump, 0),
        (pool.being_written, 0),
        (view.blocks, [0]),
        (view.planes, [0]),
        (view.bytes, 0, 1, 1, 1),
        (view.after, gate),
        (ticket.part, 0),
        (kb.Ticket.decode, ticket.encode()),
        (transfer.copy, transfer.part(0), other),
        (kb.Gate.after_stream, None),
        (kb.Gpu.open, "no such kind", 0),
        (kb.CacheGroup.window, 4, 4, [tensor]),
        (kb.KvCache, bridge, "m", [group]),
        (cache.claim, 4, [[1]]),
        (slots.skipping, 0),
        (slots.chunk, 0, 1),
        (slots.after, gate),
        (slots.layerwise, {0: gate}),
        (slots.lease, 0),
        (slots.restore_from, slots),
        (kb.PromptKey, "k" * 16, bytes(16)),
        (kb.PromptKey.of_tokens, [1], None),
        (server.park, key, slots, 1),
        (kb.PromptClient, cache, "127.0.0.1"),
        (client.connect, bridge.address, 1),
        (client.prompt, bridge.address, key),
        (client.prompt(bridge.address, key).fetch, slots, 1),
        (kb.CompletionQueue().watch, 0, transfer),
        (kb.Handoff, [cache.shape], [cache.shape]),
        (handoff.sources, 0),
        (handoff.grant_read, slots),
        (handoff.read, {0: ticket}, slots),
    ]


def unfitting(function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except FITTING:
        pass
    except Exception as error:
        return [f"{function.__qualname__}{arguments}{keywords}: {error!r}"]
    return []


def test_wrong_arguments_raise_fitting_exceptions(owner):
    found = []
    for function, *right in calls(owner):
        keywords = [p.name for p in inspect.signature(function).parameters.values() if p.kind == p.KEYWORD_ONLY]
        for wrong in [*WRONG, kb.CompletionQueue()]:
            if function == owner.allocate and wrong == 1 << 31:
                continue  # That would be a right call, for 2 GiB.
            for position in range(len(right)):
                found += unfitting(function, *right[:position], wrong, *right[position + 1 :])
            for keyword in keywords:
                found += unfitting(function, *right, **{keyword: wrong})
    assert found == []
    assert owner.healthy


def test_calls_after_the_bridge_has_closed_raise_or_fail(owner):
    right = calls(owner)
    owner.close()

    assert [fault for call in right for fault in unfitting(*call)] == []
    with pytest.raises(kb.StateError, match="closed"):
        owner.allocate(1, 64, 1)


def test_a_closed_lease_cannot_be_granted(owner):
    with filled(owner, 1) as lease:
        view = lease.view
    lease.close()
    with pytest.raises(kb.StateError, match="closed"):
        owner.grant_read(view)


def test_a_handle_cannot_be_copied_so_it_is_released_once(owner):
    with pytest.raises(TypeError, match="copied"):
        copy.copy(owner)


@pytest.mark.parametrize("secret", ["hunter2", "hunter2-hunter2-hunter2\ud800", ["hunter2"]])
def test_an_error_never_quotes_the_secret(secret):
    with pytest.raises((TypeError, ValueError)) as raised:
        kb.Bridge(secret=secret, paths=[])
    assert "hunter2" not in repr(raised.value)


def test_a_taken_port_is_an_os_error(owner):
    with pytest.raises(OSError, match=owner.address.rpartition(":")[2]):
        kb.Bridge(owner.address)


def test_a_misspelt_option_is_named():
    with pytest.raises(ValueError, match=r"tcp\.lanse"):
        kb.Bridge(options={"tcp.lanse": 2})


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [(kb.Pool, (2, 4096, 16)), (kb.Lease, (4,)), (kb.Slots, (16,)), (kb.Ticket, ("text",)), (kb.Gpu, (0, "cuda", 0))],
)
def test_what_only_a_method_can_make_refuses_to_be_made_directly(kind, arguments):
    with pytest.raises(TypeError, match="not made directly"):
        kind(*arguments)
