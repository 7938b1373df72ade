"""`spool.load`, and the models that it gives."""

import operator
import os
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, SupportsIndex

import numpy as np

from . import _native
from ._errors import Error
from ._executables import Entry, Executables, Settings, TensorSpec, to_specs


def _index_names(specs: Sequence[TensorSpec]) -> dict[str, int]:
    """As in a graph, `x` and `x:0` are one name."""
    positions = {}
    for position, spec in enumerate(specs):
        short = spec.name.removesuffix(":0")
        positions[short] = positions[f"{short}:0"] = position
    return positions


class Outputs(tuple[Any, ...]):
    """The arrays of a model with several outputs: a tuple whose names work with `[]`, `in` and `dict`."""

    __slots__ = ()
    # Each model has a subclass with its own names.
    _names: ClassVar[tuple[str, ...]] = ()
    _positions: ClassVar[Mapping[str, int]] = {}

    def __getitem__(self, key: str | SupportsIndex | slice, /) -> Any:  # noqa: ANN401 - an array, or a tuple for a slice
        return tuple.__getitem__(self, self._positions[key] if isinstance(key, str) else key)

    def __contains__(self, name: object, /) -> bool:
        return isinstance(name, str) and name in self._positions

    def keys(self) -> tuple[str, ...]:
        """The names, in order."""
        return self._names

    def __reduce__(self) -> tuple[object, ...]:
        return _restore_outputs, (self._names, tuple(self))


def _make_outputs_type(specs: Sequence[TensorSpec]) -> type[Outputs]:
    names = tuple(spec.name for spec in specs)
    return type("Outputs", (Outputs,), {"__slots__": (), "_names": names, "_positions": _index_names(specs)})


def _restore_outputs(names: Sequence[str], arrays: Sequence[Any]) -> Outputs:
    return _make_outputs_type([TensorSpec(name, None, None) for name in names])(arrays)


class Model:
    """A compiled model, made by `load`. Any number of threads may call it at once."""

    def __init__(self, entry: Entry, inputs: Sequence[str], specialize: bool, cache_size: int) -> None:
        chosen = [TensorSpec(name, None, None) for name in inputs]
        self._general: _native.Executable | None = None
        if (declared := entry.source.describe_inputs(entry.get_options(chosen))) is None:
            self._general = entry.compile(chosen)
            declared = self._general.inputs
        self._inputs = to_specs(declared)
        if not self._general and not specialize and all(spec.shape is not None for spec in self._inputs):
            self._general = entry.compile(self._inputs)
        # The one executable that serves every call, if there is one.
        self._only = None if specialize else self._general
        self._executables = Executables(entry, self._inputs, specialize, cache_size)
        self._positions = _index_names(self._inputs)
        self._outputs_type: type[Outputs] | None = None

    @property
    def inputs(self) -> tuple[TensorSpec, ...]:
        """The inputs, in the order in which a call takes them."""
        return self._inputs

    @property
    def outputs(self) -> tuple[TensorSpec, ...]:
        """The outputs, in order. If the model leaves an input's rank unknown, they are those of the latest call."""
        if not self._general and any(spec.shape is None for spec in self._inputs):
            if not (compiled := self._executables.get_compiled()):
                raise Error("FailedPrecondition", "the outputs depend on an input's rank, so call the model first")
            return to_specs(compiled[-1].outputs)
        self._general = self._general or self._executables.entry.compile(self._inputs)
        return to_specs(self._general.outputs)

    def __call__(self, /, *args: object, **kwargs: object) -> Any:  # noqa: ANN401 - the model decides
        """Run the model on its inputs, which are given by position or by name.

        An input is a NumPy array, a tensor on the host that supports DLPack, or Python numbers. Only the last are
        converted to the input's dtype.

        Returns:
            An array if the model has one output, and otherwise `Outputs`.

        Raises:
            TypeError: An input is missing, unknown or given twice.
            Error: An input has the wrong type, or a node fails. The model's variables are then as they were.
        """
        if kwargs or len(args) != len(self._inputs):
            args = self._bind(args, kwargs)
        executable = self._only
        if executable is None:
            if not all([type(value) is np.ndarray for value in args]):  # noqa: C419 - faster than a generator
                args = self._executables.convert(args)
            executable = self._executables.find(args)
        arrays = executable.call(args)
        if arrays is None:
            arrays = executable.call(self._executables.convert(args))
            assert arrays is not None
        if len(arrays) == 1:
            return arrays[0]
        if self._outputs_type is None:
            self._outputs_type = _make_outputs_type(to_specs(executable.outputs))
        return self._outputs_type(arrays)

    def ir(self, stage: str, /, *args: object, **kwargs: object) -> str:
        """The program after `stage`, which is one of `STAGES`. Given inputs, it is the version that would run them."""
        types: Sequence[TensorSpec] = self._inputs
        if args or kwargs:
            types = self._executables.get_types(self._executables.convert(self._bind(args, kwargs)))
        return self._executables.entry.print_ir(stage, types)

    def reset_variables(self) -> None:
        """Give the variables the values that they were saved with."""
        for executable in [self._only] if self._only else self._executables.get_compiled():
            executable.reset_variables()

    def __repr__(self) -> str:
        def describe(spec: TensorSpec) -> str:
            sizes = "..." if spec.shape is None else ", ".join("?" if n is None else str(n) for n in spec.shape)
            return f"{spec.name}: {spec.dtype or '?'}[{sizes}]"

        return f"<spool.Model({', '.join(map(describe, self._inputs))})>"

    def _bind(self, args: tuple[object, ...], kwargs: Mapping[str, object]) -> tuple[object, ...]:
        values = dict(enumerate(args))
        for name, value in kwargs.items():
            if (position := self._positions.get(name)) is None:
                raise TypeError(f"{self!r} has no input '{name}'")
            if position in values:
                raise TypeError(f"{self!r} got two values for the input '{name}'")
            values[position] = value
        if len(values) > len(self._inputs):
            raise TypeError(f"{self!r} takes {len(self._inputs)} inputs, but got {len(values)}")
        try:
            return tuple([values[position] for position in range(len(self._inputs))])
        except KeyError as missing:
            raise TypeError(f"{self!r} got no value for the input '{self._inputs[missing.args[0]].name}'") from None


def _list_names(names: str | Sequence[str] | None) -> list[str]:
    listed = [names] if isinstance(names, str) else list(names or ())
    if not all(isinstance(name, str) for name in listed):
        raise TypeError(f"expects names as strings, but got {names!r}")
    return listed


def load(
    path: str | bytes | os.PathLike[str] | os.PathLike[bytes],
    *,
    signature: str | None = None,
    inputs: str | Sequence[str] | None = None,
    outputs: str | Sequence[str] | None = None,
    specialize: bool = False,
    cache_size: int = 16,
    optimize: bool = True,
    threads: int | None = None,
    target: str = "cpu",
    device: int = 0,
    gpu_arch: str | None = None,
    memory_limit: float | None = None,
    timeout: float | None = None,
) -> Model:
    """Compile a model for this machine. This needs no TensorFlow.

    Args:
        path: A SavedModel folder, a GraphDef, a `.mlir` or `.mlirbc` file, or a library from `spool-compile`.
        signature: The SavedModel's signature or the MLIR function. By default `serving_default` or `main`, or else
            the only one.
        inputs: The tensors to feed, in the order in which a call takes them. By default the signature's inputs in
            alphabetical order, or the placeholders that the outputs need.
        outputs: The tensors to fetch. By default the signature's outputs in alphabetical order, or the graph's final
            tensors.
        specialize: Compile on the first call with each set of shapes, which gives faster code. By default the model is
            compiled once, here, and dimensions that it leaves unknown stay dynamic.
        cache_size: How many compiled versions to keep. The one that was used least recently goes first.
        optimize: False gives the reference code, as `spool-run -O0` does.
        threads: How many threads a call may use. By default one for each CPU that the process may run on.
        target: Where to run: `"cpu"`, `"cuda"` or `"opencl"`. Inputs and outputs are on the host in any case.
        device: Which GPU to use.
        gpu_arch: What to compile for, such as `"sm_90"`, instead of the device's own architecture.
        memory_limit: How many bytes a call may hold at one time. Past that it fails with `ResourceExhausted`.
        timeout: How many seconds a call may take, not counting compilation. Past that it fails with
            `DeadlineExceeded`.

    Raises:
        Error: The model cannot be read, or needs something that Spool lacks.
    """
    settings = Settings(optimize, threads, target, device, gpu_arch, memory_limit, timeout)
    if operator.index(cache_size) < 1:
        raise ValueError(f"cache_size must be at least 1, but is {cache_size}")
    if b"\0" in os.fsencode(path):
        raise ValueError("the path has a null byte")
    # Some kinds of model are read again later, perhaps from another working directory.
    source = _native.Source.open(os.fsencode(os.path.abspath(path)))
    entry = Entry(source, settings, _list_names(outputs), signature or "")
    return Model(entry, _list_names(inputs), specialize and not source.is_library, cache_size)
