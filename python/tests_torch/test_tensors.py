"""Real torch tensors, on the CPU."""

import gc

import pytest
import torch
from torch.multiprocessing.reductions import StorageWeakRef

import kvbridge as kb


@pytest.fixture
def bridge():
    with kb.Bridge() as started:
        yield started


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float8_e4m3fn])
def test_a_tensor_is_adopted_without_a_copy(bridge, dtype):
    values = torch.rand(2, 4, 16, 8).to(dtype)
    expected = values.float().clone()
    expected[:, 3] = expected[:, 0]
    pool = bridge.adopt(list(values))

    bridge.copy(pool.claim(torch.tensor([0])).view, pool.claim([3]).view).result()

    assert torch.equal(values.float(), expected)


def test_storage_lives_until_its_pool_has_retired_even_if_the_tensor_gets_another(bridge):
    values = torch.zeros(4, 1024)
    storage = StorageWeakRef(values.untyped_storage())
    pool = bridge.adopt([values])
    values.set_(torch.zeros(1))
    gc.collect()
    assert not storage.expired()

    pool.close()

    assert storage.expired()


def cache_of(bridge, values):
    tensor = kb.CacheTensor(values, ("kv", "block", "token", "head", "value"), layers=0, split_by_head=2)
    return kb.KvCache(bridge, "m", [kb.CacheGroup.full(16, [tensor])])


def test_a_cache_takes_its_layout_from_the_strides(bridge):
    stored = torch.rand(2, 4, 16, 2, 8, dtype=torch.bfloat16)
    live = torch.zeros(4, 2, 16, 2, 8, dtype=torch.bfloat16).permute(3, 0, 2, 1, 4)
    source = cache_of(bridge, stored).claim(64, [range(4)])

    cache_of(bridge, live).claim(64, torch.tensor([[3, 2, 1, 0]])).restore_from(source).result()

    assert torch.equal(live.flip(1), stored)


def test_types_of_one_size_are_told_apart(bridge):
    shapes = [cache_of(bridge, torch.zeros(2, 4, 16, 2, 8, dtype=each)).shape for each in (torch.half, torch.bfloat16)]
    with pytest.raises(ValueError, match="bfloat16"):
        kb.Handoff(shapes[:1], shapes[1:])


def shrunk():
    values = torch.zeros(4, 8)
    values.untyped_storage().resize_(16)
    return values


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: torch.empty(4, 8, device="meta"), "meta"),
        (lambda: torch.eye(4).to_sparse(), "dense"),
        (lambda: torch.zeros(1, 8).expand(4, 8), "broadcast"),
        (shrunk, "resized"),
    ],
)
def test_a_tensor_without_plain_memory_is_refused(bridge, make, complaint):
    with pytest.raises(ValueError, match=complaint):
        bridge.adopt([make()])
