"""Compiling one model for the types that its calls bring."""

import dataclasses
import math
import numbers
import operator
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from . import _device, _native
from ._arrays import Array, get_dtype_name, to_array
from ._device import DeviceTensor
from ._errors import Error
from ._profile import Profile
from ._recompiling import Watch

STAGES: tuple[str, ...] = tuple(_native.STAGES)
"""The stages of compilation, for `Model.ir` and `Function.ir`. Only the target `cuda` has `ptx`."""

_MAX_THREADS = 1024


class TensorSpec(NamedTuple):
    """What a model says of an input or an output. `None` stands for what it leaves unknown."""

    name: str
    dtype: str | None
    shape: tuple[int | None, ...] | None


def to_specs(specs: Iterable[tuple[str, str | None, Sequence[int | None] | None]]) -> tuple[TensorSpec, ...]:
    found = tuple(TensorSpec(name, dtype, None if shape is None else tuple(shape)) for name, dtype, shape in specs)
    if any(spec.dtype == "bfloat16" for spec in found):
        # This teaches NumPy the name. It is slow, so other models go without.
        import ml_dtypes  # noqa: F401
    return found


@dataclasses.dataclass(frozen=True)
class Settings:
    """The options that `load` and `jit` share."""

    optimize: bool
    threads: int | None
    target: str
    device: int
    gpu_arch: str | None
    tf32: bool = False
    memory_limit: float | None = None
    timeout: float | None = None
    profile: Profile | None = None
    fallback: bool = False

    def __post_init__(self) -> None:
        if self.threads is not None and not 1 <= operator.index(self.threads) <= _MAX_THREADS:
            raise ValueError(f"threads must be from 1 to {_MAX_THREADS}, but is {self.threads}")
        if not 0 <= operator.index(self.device) < 2**31:
            raise ValueError(f"device must be a number from 0, but is {self.device}")
        if not isinstance(self.profile, Profile | None):
            raise TypeError(f"profile must be a spool.Profile, but is {self.profile!r}")
        for name, unit, value in ("memory_limit", "bytes", self.memory_limit), ("timeout", "seconds", self.timeout):
            if value is not None and not isinstance(value, numbers.Real):
                raise TypeError(f"{name} must be a number of {unit}, but is {value!r}")
            if value is not None and not value > 0:
                raise ValueError(f"{name} must be a positive number of {unit}, or None for no limit, but is {value}")

    def get_native(self) -> _native.Options:
        limits = math.ceil(min(self.memory_limit or 0, sys.maxsize)), float(self.timeout or 0)
        target = self.target, self.device, self.gpu_arch or "", bool(self.tf32)
        options = _native.Options(bool(self.optimize), self.threads or 0, *target, *limits)
        if self.profile:
            options.set_profile(self.profile._native)
        return options


def to_budget(budget: float | None) -> int:
    if budget is not None and not budget > 0:
        raise ValueError(f"a gradient's budget must be a positive number of bytes, or None, but is {budget}")
    return math.ceil(min(budget or 0, sys.maxsize))


def print_ir(stage: str, printer: Callable[[str], bytes]) -> str:
    if stage not in STAGES:
        raise ValueError(f"there is no stage {stage!r}; the stages are {', '.join(STAGES)}")
    if not (text := printer(stage)):
        raise Error("FailedPrecondition", f"the model does not pass through the stage '{stage}'")
    return text.decode(errors="backslashreplace")


@dataclasses.dataclass
class Entry:
    """One way into a model."""

    model: _native.Model
    signature: str = ""
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    gradient_budget: int = 0

    def get_native(self, types: Sequence[TensorSpec] | None = None) -> _native.Entry:
        chosen = [TensorSpec(name, None, None) for name in self.inputs] if types is None else types
        return _native.Entry(chosen, self.outputs, self.signature, self.gradient_budget)

    def compile(self, types: Sequence[TensorSpec]) -> _native.Executable:
        return self.model.compile(self.get_native(types))


class Executables:
    """The code for an entry, for each of the `capacity` kinds of arguments that were used last.

    With `specialize`, a kind is a list of shapes. Otherwise it is only the ranks that `declared` lacks.
    """

    def __init__(self, entry: Entry, declared: Sequence[TensorSpec], specialize: bool, capacity: int) -> None:
        self.entry = entry
        self.declared = declared
        self.takes_strings = any(spec.dtype == "string" for spec in declared)
        self._specialize = specialize
        self._capacity = capacity
        self._cache: OrderedDict[object, _native.Executable] = OrderedDict()
        self._compiling = threading.Lock()
        cure = "Leave out specialize=True, or pad the inputs to a few shapes and raise cache_size to their number."
        self._watch = Watch(f"The model with the inputs {', '.join(spec.name for spec in declared)}", cure)

    def convert(self, values: Sequence[object]) -> tuple[Array | DeviceTensor, ...]:
        inputs = [(f"input '{spec.name}'", value) for value, spec in zip(values, self.declared, strict=True)]
        on_device = {position: each for position, each in enumerate(inputs) if _device.is_on_cuda(each[1])}
        borrowed = _device.borrow(on_device, self.entry.model.cuda_device) if on_device else {}
        return tuple(
            borrowed[position] if position in borrowed else to_array(value, name, self.declared[position].dtype)
            for position, (name, value) in enumerate(inputs)
        )

    def call(self, executable: _native.Executable, values: Sequence[object]) -> Sequence[object]:
        """For values that are not all arrays that can be used as they are."""
        converted = self.convert(values)
        if (arrays := executable.call(converted)) is not None:
            return arrays
        assert self.entry.model.cuda_device is not None
        return _device.call(executable, converted, self.entry.model.cuda_device)

    def get_types(self, arrays: Sequence[Array | DeviceTensor]) -> list[TensorSpec]:
        """The types to compile for. The compiler refuses those that the model does not accept."""
        types = []
        for array, spec in zip(arrays, self.declared, strict=True):
            if self._specialize:
                types.append(TensorSpec(spec.name, get_dtype_name(array.dtype), array.shape))
            elif spec.shape is None:
                types.append(TensorSpec(spec.name, get_dtype_name(array.dtype), (None,) * array.ndim))
            else:
                types.append(spec)
        return types

    def get_compiled(self) -> list[_native.Executable]:
        return list(self._cache.values())

    def find(self, arrays: Sequence[Array | DeviceTensor]) -> _native.Executable:
        if self._specialize:
            self._watch.calls += 1
            key = tuple([(array.dtype, array.shape) for array in arrays])
        else:
            pairs = zip(arrays, self.declared, strict=True)
            key = tuple([(array.dtype, (array.ndim,)) for array, spec in pairs if spec.shape is None])
        try:
            self._cache.move_to_end(key)
            return self._cache[key]
        except KeyError:
            pass
        with self._compiling:
            if (executable := self._cache.get(key)) is None:
                if self._specialize:
                    self._watch.note_compilation()
                executable = self._cache[key] = self.entry.compile(self.get_types(arrays))
                if len(self._cache) > self._capacity:
                    self._cache.popitem(last=False)
            return executable
