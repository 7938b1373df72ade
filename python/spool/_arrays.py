"""How a caller's values become the arrays that compiled code reads."""

from typing import Any, Protocol, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import Error

Array: TypeAlias = NDArray[Any]

_native.import_numpy()

# DLPack's numbers for the kinds of memory. The first set is what the CPU can read.
_HOST_DEVICES = {1, 3, 11}
_DEVICE_NAMES = {2: "CUDA", 4: "OpenCL", 7: "Vulkan", 8: "Metal", 10: "ROCm", 13: "CUDA", 14: "oneAPI"}


class _Shareable(Protocol):
    def __dlpack__(self, /, **options: object) -> object: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...


def _refuse(name: str, reason: str) -> Error:
    return Error("InvalidArgument", f"{name} {reason}")


def _from_dlpack(value: _Shareable, name: str) -> Array:
    kind, number = value.__dlpack_device__()
    if kind not in _HOST_DEVICES:
        device = _DEVICE_NAMES.get(kind, f"DLPack type {int(kind)}")
        raise _refuse(name, f"is on {device} device {number}; copy it to the host first")
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError) as cause:
        if (array := _native.view_bfloat16(value)) is None:
            raise _refuse(name, f"cannot be shared through DLPack: {cause}") from cause
        return array


def _from_numbers(value: object, name: str, dtype: str | None) -> Array:
    """Python's numbers have no dtype, so they take the input's if that loses no more than rounding does."""
    try:
        array = np.asarray(value)
    except ValueError as cause:
        raise _refuse(name, f"is not a tensor: {cause}") from cause
    if dtype not in _native.DTYPES or array.dtype.name not in _native.DTYPES:
        return array
    wanted = np.dtype(dtype)
    kinds = {"b": "b", "i": "iu", "u": "iu", "c": "iufc"}.get(wanted.kind, "iuf")
    if array.size and array.dtype.kind not in kinds:
        return array
    converted = array.astype(wanted)
    if wanted.kind in "iu" and np.any((converted != array) | ((converted < 0) != (array < 0))):
        raise _refuse(name, f"has a number that does not fit {dtype}")
    return converted


def _to_bytes(value: object, name: str) -> Array:
    """An array of objects that are all bytes. Text becomes UTF-8, as in TensorFlow."""

    def encode(item: object) -> bytes:
        if not isinstance(item, bytes | str):
            raise _refuse(name, f"must be a tensor of strings, but has a {type(item).__name__}")
        return item.encode() if isinstance(item, str) else item

    try:
        items = np.asarray(value, object)
        return np.fromiter(map(encode, items.ravel()), object, items.size).reshape(items.shape)
    except ValueError as cause:
        raise _refuse(name, f"is not a tensor of strings: {cause}") from cause


def get_dtype_name(dtype: np.dtype[Any]) -> str:
    """What Spool calls the dtype of an array that `to_array` gave."""
    return "string" if dtype.kind == "O" else dtype.name


def to_array(value: object, name: str, dtype: str | None) -> Array:
    """`value` as a contiguous, aligned array in the host's byte order, which is a copy only if it must be.

    Errors start with `name`, such as `input 'x'`.
    """
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise _refuse(name, "has masked entries; fill them first")
    if dtype == "string":
        return _to_bytes(value, name)
    if isinstance(value, bool | int | float | complex | list | tuple):
        array = _from_numbers(value, name, dtype)
    elif hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray | np.generic):
        array = _from_dlpack(cast(_Shareable, value), name)
    else:
        array = np.asarray(value)
    if array.dtype.name not in _native.DTYPES:
        raise _refuse(name, f"must be a tensor of numbers, but got {type(value).__name__} of dtype {array.dtype}")
    return np.require(array, array.dtype.newbyteorder("="), ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
