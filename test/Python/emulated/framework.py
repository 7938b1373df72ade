"""A small framework for CUDA, which gives and takes tensors by DLPack as the real ones do.

It never waits for its own work, so the emulator stops at any use of a tensor that is not ordered after that.
"""

import contextlib
import ctypes as c

import numpy as np

driver = c.CDLL("libcuda.so.1")
CODES = {"i": 0, "u": 1, "f": 2, "V": 4, "c": 5, "b": 6}
READ_ONLY = 1


class Description(c.Structure):
    _fields_ = (
        ("data", c.c_uint64),
        ("device", c.c_int32 * 2),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


Deleter = c.CFUNCTYPE(None, c.c_void_p)


class Unversioned(c.Structure):
    NAME, USED = b"dltensor", b"used_dltensor"
    _fields_ = ("tensor", Description), ("context", c.c_void_p), ("deleter", Deleter)


class Versioned(c.Structure):
    NAME, USED = b"dltensor_versioned", b"used_dltensor_versioned"
    _fields_ = (
        ("version", c.c_uint32 * 2),
        ("context", c.c_void_p),
        ("deleter", Deleter),
        ("flags", c.c_uint64),
        ("tensor", Description),
    )


def _bind(name, result, *parameters):
    return c.PYFUNCTYPE(result, *parameters)((name, c.pythonapi))


new_capsule = _bind("PyCapsule_New", c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)
get_pointer = _bind("PyCapsule_GetPointer", c.c_void_p, c.py_object, c.c_char_p)
rename = _bind("PyCapsule_SetName", c.c_int, c.py_object, c.c_char_p)

# The exports whose deleter has not been called, by address.
exported = {}
_delete = Deleter(lambda address: exported.pop(address) and None)


def call(name, *arguments):
    words = [c.c_uint64(each) if isinstance(each, int) else each for each in arguments]
    assert getattr(driver, name)(*words) == 0, name


def make(name, *arguments):
    result = c.c_uint64()
    call(name, c.byref(result), *arguments)
    return result.value


@contextlib.contextmanager
def on_device(number=0):
    call("cuInit", 0)
    call("cuCtxPushCurrent_v2", make("cuDevicePrimaryCtxRetain", make("cuDeviceGet", number)))
    try:
        yield
    finally:
        make("cuCtxPopCurrent_v2")


def make_stream(device=0):
    with on_device(device):
        return make("cuStreamCreate", 1)


def count_free_bytes():
    with on_device():
        return make("cuMemGetInfo_v2", c.byref(c.c_uint64()))


def download(address, like, stream):
    array = np.empty_like(like)
    if array.size:
        with on_device():
            call("cuMemcpyDtoHAsync_v2", array.ctypes.data, address, array.nbytes, stream)
            call("cuStreamSynchronize", stream)
    return array


class Tensor:
    """Starts `offset` bytes into its allocation. `streams` has those that consumers asked for."""

    def __init__(self, values, *, offset=0, strides=None, device=0, is_versioned=True):
        self.values, self.offset, self.strides = np.array(values, order="C"), offset, strides
        self.number, self.is_versioned = device, is_versioned
        self.stream, self.streams, self.start = make_stream(device), [], 0
        if self.values.size:
            with on_device(device):
                self.start = make("cuMemAlloc_v2", offset + self.values.nbytes)
                source = self.values.ctypes.data
                call("cuMemcpyHtoDAsync_v2", self.start + offset, source, self.values.nbytes, self.stream)

    def read(self):
        return download(self.start + self.offset, self.values, self.stream)

    def clear(self):
        with on_device():
            call("cuMemsetD8Async", self.start + self.offset, 0, self.values.nbytes, self.stream)

    def __dlpack_device__(self):
        return 2, self.number

    def __dlpack__(self, *, stream=None, **options):
        if options and not self.is_versioned:
            raise TypeError("unexpected keyword argument")
        assert stream not in (0, 2), "PyTorch refuses these"
        self.streams.append(stream)
        with on_device(self.number):
            event = make("cuEventCreate", 2)
            call("cuEventRecord", event, self.stream)
            call("cuStreamWaitEvent", stream or 1, event, 0)
            call("cuEventDestroy_v2", event)
        shape, dtype = self.values.shape, self.values.dtype
        sizes = (c.c_int64 * len(shape))(*shape)
        strides = self.strides and (c.c_int64 * len(shape))(*self.strides)
        managed = Versioned((1, 1), flags=READ_ONLY) if options.get("max_version") else Unversioned()
        element = CODES[dtype.kind], 8 * dtype.itemsize, 1
        managed.tensor = Description(self.start, (2, self.number), len(shape), *element, sizes, strides, self.offset)
        managed.deleter = _delete
        exported[c.addressof(managed)] = managed, sizes, strides
        return new_capsule(c.addressof(managed), managed.NAME, None)


class View:
    """What `from_dlpack` gives. It uses the tensor on a stream of its own."""

    def __init__(self, source, kind=Versioned, **options):
        self.stream = make_stream()
        if kind is Versioned:
            options["max_version"] = 1, 0
        capsule = source.__dlpack__(stream=self.stream, **options) if hasattr(source, "__dlpack__") else source
        self.managed = kind.from_address(get_pointer(capsule, kind.NAME))
        rename(capsule, kind.USED)
        self.tensor = tensor = self.managed.tensor
        self.address = tensor.data + tensor.byte_offset
        self.shape, self.strides = tuple(tensor.shape[: tensor.ndim]), tuple(tensor.strides[: tensor.ndim])

    def read(self):
        kind = next(kind for kind, code in CODES.items() if code == self.tensor.code)
        return download(self.address, np.empty(self.shape, f"{kind}{self.tensor.bits // 8}"), self.stream)

    def drop_while_writing(self):
        """Frameworks free a tensor as soon as its last work has been queued."""
        with on_device():
            call("cuMemsetD8Async", self.address, 0, 4, self.stream)
        self.drop()

    def drop(self):
        self.managed.deleter(c.addressof(self.managed))
