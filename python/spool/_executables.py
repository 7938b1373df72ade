"""Compiling one model for the types that its calls bring."""

import dataclasses
import math
import numbers
import operator
import sys
import threading
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from . import _native
from ._arrays import Array, to_array
from ._errors import Error

STAGES: tuple[str, ...] = ("import", *_native.STAGES, "ptx")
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
    memory_limit: float | None = None
    timeout: float | None = None

    def __post_init__(self) -> None:
        if self.threads is not None and not 1 <= operator.index(self.threads) <= _MAX_THREADS:
            raise ValueError(f"threads must be from 1 to {_MAX_THREADS}, but is {self.threads}")
        if not 0 <= operator.index(self.device) < 2**31:
            raise ValueError(f"device must be a number from 0, but is {self.device}")
        for name, unit, value in ("memory_limit", "bytes", self.memory_limit), ("timeout", "seconds", self.timeout):
            if value is not None and not isinstance(value, numbers.Real):
                raise TypeError(f"{name} must be a number of {unit}, but is {value!r}")
            if value is not None and not value > 0:
                raise ValueError(f"{name} must be a positive number of {unit}, or None for no limit, but is {value}")

    def get_native(self) -> tuple[bool, int, str, int, str, int, float]:
        limits = math.ceil(min(self.memory_limit or 0, sys.maxsize)), float(self.timeout or 0)
        return bool(self.optimize), self.threads or 0, self.target, self.device, self.gpu_arch or "", *limits


@dataclasses.dataclass
class Entry:
    """One way into a model. Its arguments are its inputs and then `num_variables` variables that the caller holds."""

    source: _native.Source
    settings: Settings
    outputs: Sequence[str] = ()
    signature: str = ""
    num_variables: int = 0

    def get_options(self, arguments: Sequence[TensorSpec]) -> _native.Options:
        split = len(arguments) - self.num_variables
        inputs, variables = arguments[:split], arguments[split:]
        return _native.Options(inputs, variables, self.outputs, self.signature, *self.settings.get_native())

    def compile(self, arguments: Sequence[TensorSpec]) -> _native.Executable:
        return self.source.compile(self.get_options(arguments))

    def print_ir(self, stage: str, arguments: Sequence[TensorSpec]) -> str:
        if stage not in STAGES:
            raise ValueError(f"there is no stage {stage!r}; the stages are {', '.join(STAGES)}")
        if self.source.is_library:
            raise Error("FailedPrecondition", "a library holds native code, and no IR")
        if not (text := self.source.print_ir(self.get_options(arguments), stage)):
            raise Error("FailedPrecondition", f"the model does not pass through the stage '{stage}'")
        return text.decode(errors="backslashreplace")


class Executables:
    """The code for an entry, for each of the `capacity` kinds of arguments that were used last.

    With `specialize`, a kind is a list of shapes. Otherwise it is only the ranks that `declared` lacks.
    """

    def __init__(self, entry: Entry, declared: Sequence[TensorSpec], specialize: bool, capacity: int) -> None:
        self.entry = entry
        self.declared = declared
        self._specialize = specialize
        self._capacity = capacity
        self._cache: OrderedDict[object, _native.Executable] = OrderedDict()
        self._compiling = threading.Lock()

    def convert(self, values: Sequence[object]) -> tuple[Array, ...]:
        pairs = zip(values, self.declared, strict=True)
        return tuple(to_array(value, spec.name, spec.dtype) for value, spec in pairs)

    def get_types(self, arrays: Sequence[Array]) -> list[TensorSpec]:
        """The types to compile for. The compiler refuses those that the model does not accept."""
        types = []
        for array, spec in zip(arrays, self.declared, strict=True):
            if self._specialize:
                types.append(TensorSpec(spec.name, array.dtype.name, array.shape))
            elif spec.shape is None:
                types.append(TensorSpec(spec.name, array.dtype.name, (None,) * array.ndim))
            else:
                types.append(spec)
        return types

    def get_compiled(self) -> list[_native.Executable]:
        return list(self._cache.values())

    def find(self, arrays: Sequence[Array]) -> _native.Executable:
        if self._specialize:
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
                executable = self._cache[key] = self._compile(self.get_types(arrays))
                if len(self._cache) > self._capacity:
                    self._cache.popitem(last=False)
            return executable

    def _compile(self, types: Sequence[TensorSpec]) -> _native.Executable:
        executable = self.entry.compile(types)
        # Each version would have variables of its own, and calls would see different ones.
        if self._cache and any(each.has_variables for each in [executable, *self.get_compiled()]):
            advice = "load it without specialize=True" if self._specialize else "its inputs must keep their ranks"
            reason = "the model keeps variables or a random stream from call to call, so it is compiled only once"
            raise Error("Unimplemented", f"{reason}; {advice}")
        return executable
