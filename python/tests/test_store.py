"""The store's client, against a real node in another process."""

import asyncio
import gc
import random
import socket
import weakref

import numpy as np
import pytest
from support import BLOCK_BYTES, PATIENCE_SECONDS, contents, eventually, filled

import kvbridge as kb
from kvbridge.store import Namespace, StoreClient

ENTRY_BYTES = 2 * BLOCK_BYTES


@pytest.fixture
def store(reader, node):
    with StoreClient(reader, node, answer_timeout=PATIENCE_SECONDS) as client:
        yield client


@pytest.fixture
def space(request):
    return Namespace(request.node.name, entry_tokens=4, entry_bytes=ENTRY_BYTES)


def hits(store, keys):
    prefix = store.peek(keys)
    prefix.result()
    return prefix.length


def held(store, node):
    status = store.status(node)
    status.result()
    return status.figures["heldEntries"]


def test_a_hit_is_the_bytes_that_were_put(store, space, node):
    source, destination = filled(store.bridge, 1), filled(store.bridge, 2)
    keys = space.keys(range(18))
    assert store.put(keys[:3], source.view.blocks(range(3))).result().bytes == 3 * ENTRY_BYTES

    with store.lookup(keys) as prefix:
        prefix.result()
        assert (len(keys), prefix.length, prefix.tokens, prefix.tiers) == (4, 3, 12, ("memory",) * 3)
        assert held(store, node) == 3
        batch = store.get(keys, destination.view)
        assert (batch.wait().reason, batch.done, batch.leading) == ("MISSED", [True, True, True, False], 3)

    assert [plane[:3] for plane in contents(destination)] == [plane[:3] for plane in contents(source)]
    eventually(lambda: held(store, node) == 0)


def test_plain_buffers_are_adopted_for_one_call(store, space):
    keys, data = space.keys(range(8)), random.Random(1).randbytes(2 * ENTRY_BYTES)
    store.put(keys, data).result()
    buffer = bytearray(len(data))
    for _ in range(2):
        store.get(keys, buffer).result()
    assert buffer == data
    with pytest.raises(ValueError, match="the keys are for 1 entries"):
        store.get(keys[:1], buffer)
    store.get(keys, buffer).result()


def test_a_buffer_is_let_go_even_if_nobody_waits(store, space):
    values = np.ones(ENTRY_BYTES, np.uint8)
    alive = weakref.ref(values)
    store.put(space.keys(range(4)), values)
    del values
    eventually(lambda: gc.collect() is not None and alive() is None)
    assert hits(store, space.keys(range(4))) == 1


def test_every_call_can_be_awaited(store, space):
    async def main():
        keys, values = space.keys(range(12)), np.arange(3 * ENTRY_BYTES // 4, dtype=np.int32)
        await store.put(keys, values)
        async with store.lookup(keys) as prefix:
            await prefix
            loaded = np.zeros_like(values)
            await store.get(keys[: prefix.length], loaded)
        assert np.array_equal(loaded, values)
        await store.will_not_return(keys[2:])
        await store.remove(keys[1:2])
        found = store.peek_each(keys)
        await found
        assert found.done == [True, False, True]

    asyncio.run(main())


def test_keys_depend_on_every_term_and_input(store, space):
    tokens, hashes = range(8), [b"a" * 32, b"b" * 32]
    makers = [
        lambda: space.keys(tokens),
        lambda: space.keys(tokens, {1: b"image"}),
        lambda: space.keys(tokens, {1: b"image\0"}),
        lambda: space.keys(tokens, {2: b"image"}),
        lambda: space.keys_of_hashes(hashes),
        lambda: space.keys_of_hashes(hashes, loose=True),
        *(
            lambda term=term: space.scoped(**{term: "x"}).keys(tokens)
            for term in ("revision", "adapter", "tenant", "epoch", "salt")
        ),
    ]
    for make in makers:
        assert hits(store, make()) == 0
        store.put(make(), bytes(2 * ENTRY_BYTES)).result()
        assert hits(store, make()) == 2
    assert hits(store, space.scoped(salt="y").scoped(salt="", adapter=None).keys(tokens)) == 2


def test_two_ranks_store_what_one_rank_of_another_layout_loads(store):
    def cache_of(values, rank, ranks):
        axes = ("layer", "block", "token", "kv", "head", "value")
        tensor = kb.CacheTensor(values, axes, layers=range(2), split_by_head=4)
        group = kb.CacheGroup.full(values.shape[2], [tensor])
        return kb.KvCache(store.bridge, "two-ranks", [group], tensor_rank=(rank, ranks))

    whole = np.random.default_rng(0).random((2, 2, 16, 2, 4, 8), np.float32)
    halves = [cache_of(whole[..., 2 * rank : 2 * rank + 2, :].copy(), rank, 2) for rank in range(2)]
    for half in halves:
        with half.claim(32, [[0, 1]]) as slots:
            store.put(Namespace.of_shapes([half.shape], entry_tokens=16).keys(range(32)), slots).result()

    loaded = np.zeros((2, 1, 32, 2, 4, 8), np.float32)
    cache = cache_of(loaded, 0, 1)
    with cache.claim(32, [[0]]) as slots:
        store.get(Namespace.of_shapes([cache.shape], entry_tokens=16).keys(range(32)), slots).result()
    assert np.array_equal(loaded.ravel(), whole.ravel())


def test_a_silent_node_is_a_miss_and_results_wait_for_settlement(reader, space):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        store = StoreClient(reader, f"127.0.0.1:{silent.getsockname()[1]}", answer_timeout=PATIENCE_SECONDS)
        prefix, batch = store.lookup(space.keys(range(4))), store.get(space.keys(range(4)), bytearray(ENTRY_BYTES))
        for read in (lambda: prefix.length, lambda: batch.done):
            with pytest.raises(kb.StateError, match="has not settled"):
                read()
    assert (prefix.wait().succeeded, prefix.length) == (False, 0)
    assert (batch.wait().succeeded, batch.done) == (False, [False])
    store.close()
    with pytest.raises(kb.StateError):
        store.peek(space.keys(range(4)))


@pytest.mark.parametrize(
    ("misuse", "kind", "complaint"),
    [
        (lambda store, space: StoreClient(store.bridge), ValueError, "exactly one of"),
        (lambda store, space: StoreClient(store.bridge, "a:1", dns="b:1"), ValueError, "exactly one of"),
        (lambda store, space: StoreClient(store.bridge, dns="no-port"), ValueError, "NAME:PORT"),
        (lambda store, space: StoreClient(store.bridge, []), ValueError, "at least one node"),
        (lambda store, space: store.peek([b"key"]), TypeError, "keys must be"),
        (lambda store, space: store.get(space.keys(range(4)), bytes(ENTRY_BYTES)), ValueError, "read-only"),
        (lambda store, space: store.put(space.keys(range(4)), bytes(5)), ValueError, "cannot be cut"),
        (lambda store, space: space.keys(range(8))[::2], ValueError, "step of 1"),
        (lambda store, space: space.keys(range(8))[0], TypeError, "slice"),
        (lambda store, space: space.keys(range(8), {8: b"x"}), ValueError, "within the prompt"),
        (lambda store, space: space.keys_of_hashes([b"a", b"bc"]), ValueError, "one length"),
        (lambda store, space: space.keys_of_hashes([b""]), ValueError, "at least one byte"),
        (lambda store, space: space.scoped(salt=1), ValueError, "must be a string"),
        (lambda store, space: Namespace("m", entry_tokens=1, entry_bytes=2**31), ValueError, "1 GiB"),
    ],
)
def test_misuse_is_named(store, space, misuse, kind, complaint):
    with pytest.raises(kind, match=complaint):
        misuse(store, space)
