import asyncio
import secrets

import numpy as np
import pytest
from support import PATIENCE_SECONDS

import kvbridge as kb

LAYERS, BLOCKS, HEADS, VALUES, TOKENS = 2, 12, 4, 8, 37
PROMPT = np.random.default_rng(1).integers(1, 1 << 15, (LAYERS, TOKENS, HEADS, 2, VALUES), np.int16)


class Rank:
    """A cache that reads as [layer][block][token][head][kv][value], whatever its order in memory."""

    def __init__(self, bridge, *, block_tokens=8, rank=(0, 1), heads_first=False, model="m"):
        heads = HEADS // rank[1]
        self.heads = slice(rank[0] * heads, (rank[0] + 1) * heads)
        self.block_tokens = block_tokens
        if heads_first:
            self.values = np.zeros((BLOCKS, LAYERS, 2, heads, block_tokens, VALUES), np.int16).transpose(
                1, 0, 4, 3, 2, 5
            )
        else:
            self.values = np.zeros((LAYERS, BLOCKS, block_tokens, heads, 2, VALUES), np.int16)
        axes = ("block", "token", "head", "kv", "value")
        tensors = [kb.CacheTensor(self.values[n], axes, layers=n, split_by_head=HEADS) for n in range(LAYERS)]
        self.cache = kb.KvCache(bridge, model, [kb.CacheGroup.full(block_tokens, tensors)], tensor_rank=rank)
        self.table = np.random.default_rng(block_tokens).permutation(BLOCKS)

    def computed(self):
        for token in range(TOKENS):
            block, offset = divmod(token, self.block_tokens)
            self.values[:, self.table[block], offset] = PROMPT[:, token, self.heads]
        return self

    def slots(self):
        return self.cache.claim(TOKENS, [self.table])

    def prompt(self):
        return self.values[:, self.table].reshape(LAYERS, -1, *self.values.shape[3:])[:, :TOKENS]

    def has_prompt(self):
        return np.array_equal(self.prompt(), PROMPT[:, :, self.heads])


def remote(decode, key, *owners):
    return kb.PromptClient(decode.cache, "127.0.0.1").prompt([owner.address for owner in owners], key)


def test_two_ranks_hand_a_prompt_to_one_with_another_layout(owner, reader):
    kb.warm_up()
    key = kb.PromptKey.of_tokens(range(TOKENS))
    decode = Rank(reader, block_tokens=16, heads_first=True)
    queue = kb.CompletionQueue()
    with kb.Bridge("127.0.0.1:0") as second:
        prefill = [Rank(bridge, rank=(number, 2)).computed() for number, bridge in enumerate((owner, second))]
        for number, rank in enumerate(prefill):
            with rank.slots() as slots:
                queue.watch(number, kb.PromptServer(rank.cache).park(key, slots, PATIENCE_SECONDS))
        assert (queue.poll(), queue.poll(0.01), queue.pending) == ([], [], 2)

        same_key = kb.PromptKey.of_tokens(np.arange(TOKENS), key.name)
        with decode.slots() as slots:
            queue.watch(-(1 << 63), remote(decode, same_key, owner, second).fetch(slots, PATIENCE_SECONDS))
        events = []
        while queue.pending:
            events += queue.poll(None)

    assert sorted(event.id for event in events) == [-(1 << 63), 0, 1]
    assert all(event.settled and event.outcome.succeeded and not event.quarantined for event in events)
    assert decode.has_prompt()
    slots.released.wait()
    assert decode.cache.held_blocks == 0


def test_a_cached_prefix_is_left_alone_and_a_kept_prompt_stays_until_declined(owner, reader):
    prefill, decode = Rank(owner).computed(), Rank(reader)
    key = kb.PromptKey(secrets.token_urlsafe(), bytes(32))
    with kb.PromptServer(prefill.cache) as server, decode.slots() as slots:
        with prefill.slots() as computed:
            parked = server.park(key, computed, PATIENCE_SECONDS)
        prompt, lacking = remote(decode, key, owner), slots.skipping(20)
        assert (lacking.tokens, lacking.skipped_tokens, slots.lease(0).blocks) == (TOKENS, 16, tuple(decode.table[:5]))

        prompt.fetch(lacking, PATIENCE_SECONDS, keep=True).result()

        assert not decode.prompt()[:, :16].any()
        assert np.array_equal(decode.prompt()[:, 16:], PROMPT[:, 16:])
        prompt.renew().result()
        assert (server.parked, server.drain(0.01), prefill.cache.held_blocks) == (1, False, 5)
        prompt.decline().result()
        assert (parked.wait().reason, server.drain()) == ("PEER_CANCELLED", True)


def test_each_layer_arrives_once_its_gate_has_opened(owner, reader):
    prefill, decode = Rank(owner), Rank(reader)
    key, gates = kb.PromptKey.of_tokens([1]), {layer: kb.Gate() for layer in range(LAYERS)}
    with prefill.slots() as slots:
        kb.PromptServer(prefill.cache).park(key, slots.layerwise(gates), PATIENCE_SECONDS)

    async def main():
        arrival = remote(decode, key, owner).fetch(decode.slots(), PATIENCE_SECONDS)
        prefill.computed()
        gates[0].open()
        await arrival.layer(0)
        assert np.array_equal(decode.prompt()[0], PROMPT[0])
        assert not decode.prompt()[1].any()
        gates[1].open()
        await arrival

    asyncio.run(main())
    assert decode.has_prompt()


def test_a_prompt_can_be_parked_chunk_by_chunk(owner, reader):
    prefill, decode = Rank(owner).computed(), Rank(reader)
    key = kb.PromptKey.of_tokens([1])
    parked = kb.PromptServer(prefill.cache).park(key, TOKENS, PATIENCE_SECONDS)
    arrival = remote(decode, key, owner).fetch(decode.slots(), PATIENCE_SECONDS)
    with prefill.slots() as slots:
        parked.add(slots.chunk(0, 20))
        assert arrival.poll() is None
        parked.add(slots)

    arrival.result()
    assert decode.has_prompt()


def test_slots_behind_a_gate_stay_held_until_it_ends(owner):
    prefill, gate = Rank(owner), kb.Gate()
    with prefill.slots() as slots:
        parked = kb.PromptServer(prefill.cache).park(kb.PromptKey.of_tokens([1]), slots.after(gate), PATIENCE_SECONDS)
    parked.cancel()
    assert parked.verdict.wait().reason == "CANCELLED"
    assert (parked.poll(), slots.released.done()) == (None, False)

    gate.fail("the engine gave up")

    slots.released.wait()


def test_another_model_and_a_forbidden_host_get_nothing(owner, reader):
    prefill, decode = Rank(owner).computed(), Rank(reader, model="another")
    key = kb.PromptKey.of_tokens([1])
    kb.PromptServer(prefill.cache).park(key, prefill.slots(), PATIENCE_SECONDS)
    client = kb.PromptClient(decode.cache, ["127.0.0.0/8"], require_path="tcp")

    assert client.connect(owner.address, PATIENCE_SECONDS).wait().reason == "LAYOUT_MISMATCH"
    assert client.prompt(owner.address, key).fetch(decode.slots(), PATIENCE_SECONDS).wait().reason == "LAYOUT_MISMATCH"
    assert not decode.values.any()
    with pytest.raises(ValueError, match="may dial"):
        kb.PromptClient(decode.cache, "127.0.0.2").prompt(owner.address, key)


@pytest.mark.parametrize("push", [False, True])
def test_a_handoff_moves_a_prompt_by_tickets(owner, reader, push):
    prefill = Rank(reader if push else owner).computed()
    decodes = [Rank(owner if push else reader, rank=(number, 2), block_tokens=4) for number in range(2)]
    handoff = kb.Handoff([prefill.cache.shape], [decode.cache.shape for decode in decodes])
    assert (handoff.sources(1), handoff.destinations(0)) == ([0], [0, 1])

    if push:
        arrivals = [handoff.grant_write(decode.slots()) for decode in decodes]
        sent = handoff.write({rank: grant.ticket for rank, grant in enumerate(arrivals)}, prefill.slots())
    else:
        sent = handoff.grant_read(prefill.slots())
        arrivals = [handoff.read({0: sent.ticket.encode()}, decode.slots(), require_path="tcp") for decode in decodes]

    assert all(operation.wait().succeeded for operation in (sent, *arrivals))
    assert all(decode.has_prompt() for decode in decodes)


def test_windows_and_states_are_restored_from_another_cache(reader):
    def cache(window, state):
        tokens = kb.CacheTensor(window, ("layer", "block", "token", "value"), layers=[0, 2], part="latent")
        recurrence = kb.CacheTensor(state, ("block", "value"), layers=1, part="state")
        return kb.KvCache(reader, "m", [kb.CacheGroup.window(4, 6, [tokens]), kb.CacheGroup.state([recurrence])])

    windows, states = np.zeros((2, 2, 4, 4, 8), np.float32), np.zeros((2, 3, 16), np.float32)
    windows[0], states[0] = (np.random.default_rng(1).random(each.shape[1:]) for each in (windows, states))
    with cache(windows[0], states[0]) as stored, cache(windows[1], states[1]) as live:
        with stored.claim(16, [range(4), [2]]) as source, live.claim(16, [range(4), [0]]) as slots:
            slots.restore_from(source).result()
        assert len(live.pools) == 2
        assert bytes(live.pools[1].block(0, 0)) == states[0, 2].tobytes()

    by_token = windows.reshape(2, 2, 16, 8)
    assert np.array_equal(by_token[1, :, -6:], by_token[0, :, -6:])
    assert not windows[1, :, :2].any()


@pytest.mark.parametrize(
    ("axes", "settings", "complaint"),
    [
        (("block", "token"), {}, "shape .* axes are named"),
        (("page", "token", "value"), {}, "block"),
        (("block", "token", "value"), {"first_head": 1}, "needs split_by_head"),
        (("block", "token", "value"), {"part": 7}, "part .* must be a string"),
        (("block", "token", "value"), {"tokens_per_entry": 1 << 40}, "32 bits"),
    ],
)
def test_a_wrong_description_is_refused_and_holds_no_memory(reader, axes, settings, complaint):
    memory = bytearray(4 * 8 * 16)

    def adopt():
        tensor = kb.CacheTensor(memoryview(memory).cast("B", (4, 8, 16)), axes, layers=0, **{"part": "k", **settings})
        kb.KvCache(reader, "m", [kb.CacheGroup.full(8, [tensor])])

    with pytest.raises(ValueError, match=complaint):
        adopt()
    memory.clear()
