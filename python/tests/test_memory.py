import array
import ctypes
import gc
import mmap
import weakref

import numpy as np
import pytest

import kvbridge as kb


@pytest.mark.parametrize(
    "make",
    [
        lambda: bytearray(64),
        lambda: array.array("f", [0] * 16),
        lambda: mmap.mmap(-1, 64),
        lambda: (ctypes.c_int32 * 16)(),
        lambda: np.zeros((2, 2, 8), np.float16),
        lambda: memoryview(bytearray(67))[3:],
    ],
)
def test_any_writable_buffer_is_adopted_without_a_copy(reader, make):
    memory = make()
    source = reader.adopt([bytearray(range(32))], block_bytes=32).claim([0])

    reader.copy(source.view, reader.adopt([memory], block_bytes=32).claim([1]).view).result()

    assert bytes(memory) == bytes(32) + bytes(range(32))


def test_planes_may_interleave(reader):
    values = np.arange(4 * 2 * 8, dtype=np.int32).reshape(4, 2, 8)
    expected = values.copy()
    expected[3, 1] = values[0, 0]
    pool = reader.adopt([values[:, 0], values[:, 1]])
    assert [(plane.block_bytes, plane.stride_bytes) for plane in pool.planes] == [(32, 64)] * 2

    reader.copy(pool.claim([0]).view.planes([0]), pool.claim([3]).view.planes([1])).result()

    assert np.array_equal(values, expected)


@pytest.mark.parametrize("end", ["retire", "close the bridge"])
def test_memory_lives_until_its_pool_has_retired(reader, end):
    values = np.zeros((4, 64), np.uint8)
    alive = weakref.ref(values)
    pool = reader.adopt([values])
    ending = pool.close if end == "retire" else reader.close
    del values, pool
    gc.collect()
    assert alive() is not None

    ending()

    assert alive() is None


def test_a_view_of_a_block_outlives_its_pool(reader):
    with reader.allocate(1, 4 << 20, 2) as pool:
        block = pool.block(0, 1)
        block[:2] = b"ok"
    gc.collect()

    assert block[:2] == b"ok"
    with pytest.raises(kb.StateError, match="retired"):
        pool.block(0, 0)


@pytest.mark.parametrize(
    ("planes", "block_bytes", "complaint"),
    [
        ([bytes(64)], 8, "read-only"),
        ([np.zeros((4, 8))[::-1]], None, "reversed"),
        ([np.zeros((4, 8))[:, ::2]], None, "gaps"),
        ([np.zeros((4, 8))[:, :4]], 32, "gaps"),
        ([np.zeros((0, 8))], None, "no blocks"),
        ([np.zeros((4, 8)), np.zeros((5, 8))], None, "5 blocks"),
        ([np.empty((4, 8), object)], None, "Python objects"),
        ([np.zeros((4, 8), [("a", "i8"), ("b", "O")])], None, "Python objects"),
        ([bytearray(64)], None, "block_bytes"),
        ([bytearray(64)], 48, "cannot be cut"),
        ([], None, "at least one plane"),
    ],
)
def test_memory_that_is_not_blocks_is_refused(reader, planes, block_bytes, complaint):
    with pytest.raises(ValueError, match=complaint):
        reader.adopt(planes, block_bytes=block_bytes)
