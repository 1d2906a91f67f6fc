"""Finds where a tensor or a buffer lies, without copying it, and keeps it alive while Java may touch it."""

import contextlib
import ctypes
import math
import mmap
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ._gpu import KINDS, Gpu

_HUGE_PAGE_BYTES = 2 << 20
_PYBUF_RECORDS_RO = 0x1C

# By the buffer protocol's format. The names are torch's, so that a tensor and an array can exchange values.
_TYPE_FAMILIES = {
    **dict.fromkeys("bhilq", "int"),
    **dict.fromkeys("BHILQc", "uint"),
    **dict.fromkeys("efd", "float"),
}
_ARRAY_INTERFACE_FAMILIES = {"i": "int", "u": "uint", "f": "float"}


@dataclass(frozen=True)
class Memory:
    """An array of values. Strides are in bytes."""

    owner: object
    """Keeps the memory where it is."""
    gpu: Gpu | None
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    value_bytes: int
    type: str
    allocation: tuple[int, int] | None = None
    """The address and the length of all that the array is a view of, if that is known."""

    @property
    def span_bytes(self) -> int:
        """From the first byte to the last."""
        return self.value_bytes + sum(
            (size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)
        )

    def has(self, address: int) -> bool:
        return 0 <= address - self.address < self.span_bytes

    def dense_bytes(self, first_axis: int) -> int | None:
        """How many bytes the axes from this one on fill, in any order; None if they leave gaps or overlap."""
        filled = self.value_bytes
        for stride, size in sorted(zip(self.strides[first_axis:], self.shape[first_axis:], strict=True)):
            if size > 1 and stride != filled:
                return None
            filled *= size
        return filled


def memory_of(data: Any, what: str) -> Memory:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(data, torch.Tensor):
        memory = _of_tensor(data, what)
    elif hasattr(data, "__cuda_array_interface__"):
        memory = _of_cuda_array(data, what)
    else:
        memory = _of_buffer(data, what)
    if 0 in memory.shape or not memory.shape:
        raise ValueError(f"{what} has the shape {memory.shape}, so it has no blocks")
    if any(stride <= 0 and size > 1 for size, stride in zip(memory.shape, memory.strides, strict=True)):
        raise ValueError(f"{what} is reversed or broadcast: its strides are {memory.strides} bytes")
    if memory.allocation is not None and memory.address + memory.span_bytes > sum(memory.allocation):
        raise ValueError(f"{what} reaches past the end of its storage, which has been resized")
    return memory


def _of_tensor(tensor: Any, what: str) -> Memory:
    device = tensor.device
    if device.type != "cpu" and device.type not in KINDS:
        raise ValueError(f"{what} is on the device '{device.type}'; kvbridge takes cpu, cuda and xpu")
    if str(tensor.layout) != "torch.strided":
        raise ValueError(f"{what} has the layout {tensor.layout}; kvbridge takes dense tensors")
    # The storage, since a tensor can be given another one.
    storage = tensor.untyped_storage()
    return Memory(
        owner=storage,
        gpu=None if device.type == "cpu" else Gpu.open(KINDS[device.type], device.index),
        address=tensor.data_ptr(),
        shape=tuple(tensor.shape),
        strides=tuple(stride * tensor.element_size() for stride in tensor.stride()),
        value_bytes=tensor.element_size(),
        type=str(tensor.dtype).removeprefix("torch."),
        allocation=(storage.data_ptr(), storage.nbytes()),
    )


def _of_cuda_array(array: Any, what: str) -> Memory:
    interface = array.__cuda_array_interface__
    address, read_only = interface["data"]
    if read_only:
        raise ValueError(f"{what} is read-only")
    shape = tuple(interface["shape"])
    typestr = interface["typestr"]
    value_bytes = int(typestr[2:])
    family = _ARRAY_INTERFACE_FAMILIES.get(typestr[1]) if typestr[0] != ">" else None
    dense = (value_bytes * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    return Memory(
        owner=array,
        # The interface names no device, but CuPy's arrays do. Adopting checks the pointer with the driver.
        gpu=Gpu.open("cuda", getattr(getattr(array, "device", None), "id", 0)),
        address=address,
        shape=shape,
        strides=tuple(interface.get("strides") or dense),
        value_bytes=value_bytes,
        type=f"{family}{8 * value_bytes}" if family else typestr,
    )


def _of_buffer(buffer: Any, what: str) -> Memory:
    try:
        # While this view lives, a bytearray cannot be resized, and an mmap cannot be closed.
        view = memoryview(buffer)
    except TypeError:
        raise TypeError(f"{what} must be a torch tensor or a writable buffer, not {type(buffer).__name__}") from None
    if view.readonly:
        raise ValueError(f"{what} is read-only")
    if view.suboffsets:
        raise ValueError(f"{what} is an array of pointers, not one piece of memory")
    if "O" in re.sub(":[^:]*:", "", view.format):  # Between colons stand the names of a structure's fields.
        raise ValueError(f"{what} holds Python objects, not values")
    family = _TYPE_FAMILIES.get(view.format.lstrip("@=<"))
    return Memory(
        owner=view,
        gpu=None,
        address=_address_of(view),
        shape=view.shape or (),
        strides=view.strides or (),
        value_bytes=view.itemsize,
        type=f"{family}{8 * view.itemsize}" if family else view.format,
        allocation=_allocation_of(view),
    )


def _allocation_of(view: memoryview) -> tuple[int, int] | None:
    """The buffer that a memoryview, or a NumPy array, was cut from. The view keeps it alive."""
    root: Any = view.obj
    while getattr(root, "base", None) is not None:
        root = root.base
    try:
        whole = memoryview(root)
    except TypeError:
        return None
    return (_address_of(whole), whole.nbytes) if whole.contiguous else None


def _address_of(view: memoryview) -> int:
    """ctypes' own `from_buffer` takes only contiguous buffers."""
    py_buffer = (ctypes.c_void_p * 16)()  # More than a Py_buffer, whose first field is the address.
    ctypes.pythonapi.PyObject_GetBuffer(ctypes.py_object(view), py_buffer, _PYBUF_RECORDS_RO)
    address: int = py_buffer[0] or 0
    ctypes.pythonapi.PyBuffer_Release(py_buffer)
    return address


def allocate(size_bytes: int) -> memoryview:
    """Zeroed host memory on huge pages, where the kernel gives them. It is unmapped when its last view has gone."""
    alignment = _HUGE_PAGE_BYTES if size_bytes >= _HUGE_PAGE_BYTES else 1
    try:
        mapping = mmap.mmap(-1, size_bytes + alignment - 1, mmap.MAP_PRIVATE)
    except (OSError, OverflowError) as error:
        raise MemoryError(f"there is not enough host memory for {size_bytes} bytes") from error
    with contextlib.suppress(OSError):  # It is only advice.
        mapping.madvise(mmap.MADV_HUGEPAGE)
    whole = memoryview(mapping)
    start = -_address_of(whole) % alignment
    # Fault the pages in now, and not under the first transfer.
    ctypes.memset(_address_of(whole) + start, 0, size_bytes)
    return whole[start : start + size_bytes]


class Loans:
    """The memory that one bridge may touch."""

    def __init__(self) -> None:
        self._lent: dict[object, Sequence[Memory]] = {}

    def begin(self, memory: Sequence[Memory]) -> object:
        loan = object()
        self._lent[loan] = memory
        return loan

    def memory(self, loan: object) -> Sequence[Memory] | None:
        return self._lent.get(loan)

    def end(self, loan: object) -> None:
        self._lent.pop(loan, None)

    def end_all(self) -> None:
        self._lent.clear()

    @contextlib.contextmanager
    def adopting(self, memory: Sequence[Memory]) -> Iterator[None]:
        """Covers the time until each pool has a loan of its own. After Ctrl-C it lasts until the bridge closes."""
        loan = self.begin(memory)
        try:
            yield
        except Exception:
            self.end(loan)
            raise
        self.end(loan)
