"""Tensors on a CUDA device, which come from other frameworks and go to them by DLPack."""

import contextlib
import functools
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._arrays import Array
from ._errors import Error

Key = TypeVar("Key")

# DLPack's numbers for kinds of memory, and for CUDA's default stream.
_HOST, _CUDA, _CUDA_MANAGED = 1, 2, 13
_DEFAULT_STREAM = 1


@functools.cache
def _get_dtype(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        import ml_dtypes  # noqa: F401 - this teaches NumPy the name
    return np.dtype(name)


class DeviceTensor:
    """An output on a CUDA device. It owns its memory, and is ready for any stream.

    Pass it to a model, or to a framework's `from_dlpack`, which shares the memory.
    """

    __slots__ = "_array", "_stream"

    def __init__(self, array: _native.DeviceArray, stream: int | None = None) -> None:
        self._array = array
        # A tensor that is borrowed for a call is ready only for this stream.
        self._stream = stream

    @property
    def shape(self) -> tuple[int, ...]:
        """The sizes of the dimensions."""
        return tuple(self._array.shape)

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self._array.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's dtype for the elements."""
        return _get_dtype(self._array.dtype)

    @property
    def device(self) -> int:
        """The number of the CUDA device."""
        return self._array.device

    def numpy(self) -> Array:
        """A copy on the host."""
        return self._array.to_host()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a tensor on a CUDA device cannot become an array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CUDA, self.device

    def __dlpack__(
        self,
        /,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if not isinstance(stream, int | None):
            raise TypeError(f"stream must be an integer or None, but is {stream!r}")
        is_versioned = max_version is not None and max_version[0] >= 1
        if dl_device is None or tuple(dl_device) == self.__dlpack_device__():
            return self._array.to_capsule(is_versioned, bool(copy))
        if dl_device[0] != _HOST or copy is False:
            raise BufferError(f"the tensor is on CUDA device {self.device}, and can only be copied to the host")
        # NumPy knows of versions since 2.1, and any consumer must take a capsule without one.
        return self.numpy().__dlpack__()

    def __repr__(self) -> str:
        return f"<spool.DeviceTensor {self.dtype.name}{list(self.shape)} on CUDA device {self.device}>"


def is_on_cuda(value: Any) -> bool:  # noqa: ANN401 - any framework's
    if isinstance(value, np.ndarray | np.generic | type) or not hasattr(value, "__dlpack_device__"):
        return False
    try:
        return value.__dlpack_device__()[0] in (_CUDA, _CUDA_MANAGED)
    except (BufferError, RuntimeError, ValueError):
        # It has no one device, as when JAX has spread it over several.
        return False


def _is_instance(value: object, module: str, name: str) -> bool:
    """Imports nothing."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


@contextlib.contextmanager
def _on_device_of(value: Any) -> Iterator[int | None]:  # noqa: ANN401 - any framework's
    """Gives the current stream of the value's framework, if that has one. Those that do export from their current
    device."""
    if _is_instance(value, "torch", "Tensor"):
        cuda = sys.modules["torch"].cuda
        with cuda.device(value.device):
            yield cuda.current_stream().cuda_stream
    elif _is_instance(value, "cupy", "ndarray"):
        with value.device:
            yield sys.modules["cupy"].cuda.get_current_stream().ptr
    else:
        yield None


def _choose_stream(values: Sequence[object]) -> int:
    for value in values:
        with _on_device_of(value) as stream:
            if stream is not None:
                # DLPack has no stream 0, and PyTorch refuses 2. The default stream waits for both.
                return stream if stream > 2 else _DEFAULT_STREAM
    return _DEFAULT_STREAM


def _export(value: Any, stream: int) -> object:  # noqa: ANN401 - any framework's
    """A capsule whose tensor is ready for work on `stream`."""
    if _is_instance(value, "tensorflow", "Tensor"):
        # TensorFlow takes no stream, and waits for its device instead.
        return value.__dlpack__()
    with _on_device_of(value):
        try:
            return value.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            return value.__dlpack__(stream=stream)


def borrow(values: Mapping[Key, tuple[str, Any]], device: int | None) -> dict[Key, DeviceTensor]:
    """Shares the tensors of one call, each of which `is_on_cuda` and comes with a name for errors.

    `device` is the model's, or None if it does not run on CUDA.
    """
    for name, value in values.values():
        kind, number = value.__dlpack_device__()
        if device is None:
            cure = "copy it to the host first, or use the target cuda"
            raise Error("InvalidArgument", f"{name} is on CUDA device {number}; {cure}")
        # TensorFlow has numbers of its own. The runtime asks the driver in any case.
        if number != device and kind == _CUDA and not _is_instance(value, "tensorflow", "Tensor"):
            raise Error("InvalidArgument", f"{name} is on CUDA device {number}, but the model is on device {device}")
    foreign = {key: each for key, each in values.items() if not isinstance(each[1], DeviceTensor)}
    borrowed = {key: value for key, (_, value) in values.items()}
    stream = _choose_stream([value for _, value in foreign.values()])
    for key, (name, value) in foreign.items():
        try:
            borrowed[key] = DeviceTensor(_native.DeviceArray.from_capsule(_export(value, stream)), stream)
        except (BufferError, RuntimeError) as cause:
            raise Error("InvalidArgument", f"{name} cannot be shared through DLPack: {cause}") from cause
    return borrowed


def get_stream(values: Sequence[object]) -> int:
    """The one for which `borrow` made these ready."""
    streams = (value._stream for value in values if isinstance(value, DeviceTensor))
    return next(filter(None, streams), _DEFAULT_STREAM)


def call(executable: _native.Executable, values: Sequence[object], device: int) -> list[object]:
    """Runs on arrays and on what `borrow` gave."""
    arrays = tuple(value._array if isinstance(value, DeviceTensor) else value for value in values)
    outputs = executable.call_on_device(arrays, device, get_stream(values))
    return [DeviceTensor(each) if isinstance(each, _native.DeviceArray) else each for each in outputs]
