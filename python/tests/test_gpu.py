"""Simulated: the drivers are those of scripts/gpu-doubles, and the tensors only look like torch's and CuPy's."""

import ctypes
import os
import sys
import types

import pytest
from support import BLOCK_BYTES, contents, filled

import kvbridge as kb


class Tensor:
    """What kvbridge asks of a torch tensor, over the memory of a plane. Its shape is [block][token][value]."""

    layout, dtype = "torch.strided", "torch.bfloat16"
    shape = (4, 16, BLOCK_BYTES // 32)

    def __init__(self, device, plane):
        self.device = types.SimpleNamespace(type=device, index=0)
        self.data_ptr = lambda: plane.address

    def untyped_storage(self):
        return types.SimpleNamespace(data_ptr=self.data_ptr, nbytes=lambda: 4 * BLOCK_BYTES)

    def element_size(self):
        return 2

    def stride(self):
        return BLOCK_BYTES // 2, BLOCK_BYTES // 32, 1


@pytest.fixture(autouse=True)
def simulated(monkeypatch):
    assert "KVBRIDGE_CUDA_LIBRARY" in os.environ, "run these tests under scripts/gpu-doubles"
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(Tensor=Tensor))


def device_planes(bridge, kind):
    gpu = kb.Gpu.open(kind)
    assert gpu.simulated
    return bridge.allocate(2, BLOCK_BYTES, 4, gpu=gpu).planes


def round_trip(bridge, pool):
    source, back, on_gpu = filled(bridge, 1), filled(bridge, 2), pool.claim(range(4))
    bridge.copy(source.view, on_gpu.view).result()
    bridge.copy(on_gpu.view, back.view).result()
    return contents(back) == contents(source)


@pytest.mark.parametrize(("device", "kind"), [("cuda", "cuda"), ("xpu", "level-zero")])
def test_a_tensor_is_adopted_on_its_device(owner, reader, device, kind):
    planes = device_planes(owner, kind)
    with reader.adopt([Tensor(device, plane) for plane in planes]) as pool:
        assert pool.planes == planes
        assert round_trip(reader, pool)
        with pytest.raises(kb.StateError, match="on a GPU"):
            pool.block(0, 0)


@pytest.mark.parametrize(("device", "kind"), [("cuda", "cuda"), ("xpu", "level-zero")])
def test_a_cache_is_adopted_on_its_device(owner, reader, device, kind):
    planes = device_planes(owner, kind)
    tensors = [
        kb.CacheTensor(Tensor(device, plane), ("block", "token", "value"), layers=layer, part="latent")
        for layer, plane in enumerate(planes)
    ]
    with kb.KvCache(reader, "m", [kb.CacheGroup.full(16, tensors)]) as cache:
        [pool] = cache.pools
        assert (pool.planes, pool.on_gpu) == (planes, True)
        assert round_trip(reader, pool)


def test_a_cuda_array_is_adopted(owner, reader):
    arrays = [
        types.SimpleNamespace(
            __cuda_array_interface__={"data": (plane.address, False), "shape": (4, BLOCK_BYTES // 2), "typestr": "<f2"}
        )
        for plane in device_planes(owner, "cuda")
    ]
    with reader.adopt(arrays) as pool:
        assert round_trip(reader, pool)


def test_copies_go_on_during_a_capture(reader):
    pool = reader.allocate(2, BLOCK_BYTES, 4, gpu=kb.Gpu.open("cuda"))
    with kb.Gpu.open("cuda").capturing():
        assert round_trip(reader, pool)


def test_a_host_address_is_refused_as_a_device_pointer(owner, reader):
    with pytest.raises(ValueError, match=r"(?i)memory|pointer"):
        reader.adopt([Tensor("cuda", owner.allocate(1, BLOCK_BYTES, 4).planes[0])])


def test_a_copy_waits_for_the_engines_stream(reader):
    driver = ctypes.CDLL(os.environ["KVBRIDGE_CUDA_LIBRARY"])
    source, destination = filled(reader, 1), filled(reader, 2)
    context, created = ctypes.c_void_p(), ctypes.c_void_p()
    kb.Gpu.open("cuda")
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxPushCurrent_v2(context) == 0
    assert driver.cuStreamCreateWithPriority(ctypes.byref(created), 1, 0) == 0
    stream = types.SimpleNamespace(cuda_stream=created.value, device=types.SimpleNamespace(index=0))
    driver.kvbridge_double_set(b"stalled", ctypes.c_int64(1))
    try:
        copy = reader.copy(source.view.after(kb.Gate.after_stream(stream)), destination.view)
        with pytest.raises(TimeoutError):
            copy.wait(0.05)
    finally:
        driver.kvbridge_double_set(b"stalled", ctypes.c_int64(0))

    copy.result()
    assert contents(destination) == contents(source)
