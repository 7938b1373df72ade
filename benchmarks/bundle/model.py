"""Call a precompiled model through the C interface of spool-c/Library.h."""

from __future__ import annotations

import ctypes as c
from pathlib import Path

import numpy as np
from cuda_device import Device

# In the order of SpoolDType, from 1. NumPy sees bfloat16 as raw bytes.
DTYPES = [
    np.dtype(name)
    for name in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "V2", "f4", "f8", "c8", "c16")
]
CODES = {
    1: "Cancelled",
    3: "InvalidArgument",
    4: "DeadlineExceeded",
    5: "NotFound",
    7: "PermissionDenied",
    8: "ResourceExhausted",
    9: "FailedPrecondition",
    10: "Aborted",
    11: "OutOfRange",
    12: "Unimplemented",
    13: "Internal",
    14: "Unavailable",
    15: "DataLoss",
}
COUNTS = "launches", "uploads", "uploaded_bytes", "downloads", "downloaded_bytes", "synchronizations"


class Tensor(c.Structure):
    _fields_ = (
        ("dtype", c.c_int32),
        ("rank", c.c_int32),
        ("shape", c.POINTER(c.c_int64)),
        ("data", c.c_void_p),
        ("owner", c.c_void_p),
    )


class Failure(c.Structure):
    _fields_ = ("code", c.c_int32), ("message", c.c_char * 4092)


class Placement(c.Structure):
    _fields_ = ("stream", c.c_void_p), ("host_inputs", c.c_char_p), ("host_outputs", c.c_int32)


class Library(c.Structure):
    _fields_ = (
        ("version", c.c_int32),
        *((name, c.c_char_p) for name in ("name", "signature", "target", "triple", "cpu")),
        *((name, c.c_size_t) for name in ("num_inputs", "inputs", "num_outputs", "outputs", "num_variables")),
        ("create", c.CFUNCTYPE(c.c_int32, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)),
        ("destroy", c.CFUNCTYPE(None, c.c_void_p)),
        ("call", c.CFUNCTYPE(c.c_int32, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_size_t, c.c_void_p)),
        ("release", c.CFUNCTYPE(None, c.c_void_p)),
        ("reset", c.CFUNCTYPE(None, c.c_void_p)),
        ("cancel", c.CFUNCTYPE(None, c.c_void_p)),
        ("get_stats", c.CFUNCTYPE(None, c.c_void_p, c.c_void_p)),
        *((name, c.c_void_p) for name in ("stop_transfers", "set_limits")),
        *((name, c.c_size_t) for name in ("num_signatures", "signatures", "num_named_variables", "named_variables")),
        *((name, c.c_void_p) for name in ("call_signature", "get_variables", "set_variables")),
        ("call_on_device", c.CFUNCTYPE(c.c_int32, *[c.c_void_p, c.c_size_t] * 3, c.c_void_p, c.c_void_p)),
    )


class SpoolError(Exception):
    def __init__(self, failure: Failure) -> None:
        self.code = CODES[failure.code]
        super().__init__(f"{self.code}: {failure.message.decode(errors='replace')}")


class Model:
    """One model with its inputs. Use it in a `with` statement."""

    def __init__(self, path: Path | str, symbol: str, inputs: list[np.ndarray], device: int) -> None:
        accessor = getattr(c.CDLL(str(path)), f"{symbol}_library")
        accessor.restype = c.POINTER(Library)
        self.library = accessor().contents
        self.handle, self.failure = c.c_void_p(), Failure()
        options = (c.c_int32 * 2)(1, device)
        if self.library.create(c.byref(self.library), options, c.byref(self.handle), c.byref(self.failure)):
            raise SpoolError(self.failure)
        self.arrays = [np.asarray(array, array.dtype.newbyteorder("="), order="C") for array in inputs]
        self.inputs = (Tensor * len(inputs))(
            *(
                Tensor(
                    DTYPES.index(array.dtype) + 1, array.ndim, (c.c_int64 * array.ndim)(*array.shape), array.ctypes.data
                )
                for array in self.arrays
            )
        )
        self.outputs = (Tensor * self.library.num_outputs)()
        self.device: Device | None = None
        self.placement = Placement()
        self.uploaded: list[int | None] = []

    def __enter__(self) -> Model:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
        self.library.destroy(self.handle)
        if self.device:
            for address in self.uploaded:
                self.device.free(address)

    def move_to_device(self, device: Device, keeps_scalars: bool = False) -> None:
        """From now on, calls take and give device pointers."""
        self.device = device
        stays = bytes(keeps_scalars and array.ndim == 0 for array in self.arrays)
        self.placement = Placement(None, stays, False)
        for tensor, array, on_host in zip(self.inputs, self.arrays, stays, strict=True):
            if not on_host:
                self.uploaded.append(device.upload(array))
                tensor.data = self.uploaded[-1]

    def reset(self) -> None:
        self.library.reset(self.handle)

    def release(self) -> None:
        for output in self.outputs:
            self.library.release(c.byref(output))

    def call(self) -> None:
        """Leaves the outputs in the library's memory."""
        self.release()
        arguments = self.inputs, len(self.inputs), self.outputs, len(self.outputs)
        if self.device:
            code = self.library.call_on_device(
                self.handle, 0, *arguments, c.byref(self.placement), c.byref(self.failure)
            )
        else:
            code = self.library.call(self.handle, *arguments, c.byref(self.failure))
        if code:
            raise SpoolError(self.failure)

    def copy_outputs(self) -> list[np.ndarray]:
        arrays = [np.empty(output.shape[: output.rank], DTYPES[output.dtype - 1]) for output in self.outputs]
        for array, output in zip(arrays, self.outputs, strict=True):
            if self.device and array.nbytes:
                self.device.download(array, output.data)
            else:
                c.memmove(array.ctypes.data, output.data, array.nbytes)
        return arrays

    def get_stats(self) -> dict[str, int]:
        counts = (c.c_int64 * len(COUNTS))()
        self.library.get_stats(self.handle, counts)
        return dict(zip(COUNTS, counts, strict=True))
