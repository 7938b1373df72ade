"""One way to call a loaded model."""

import functools
import re
import threading
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, SupportsIndex

import numpy as np

from . import _native, _sequences
from ._errors import Error
from ._executables import Entry, Executables, TensorSpec, print_ir, to_specs


def index_names(specs: Sequence[TensorSpec]) -> dict[str, int]:
    """As in a graph, `x` and `x:0` are one name."""
    positions = {}
    for position, spec in enumerate(specs):
        short = spec.name.removesuffix(":0")
        positions[short] = positions[f"{short}:0"] = position
    return positions | {spec.name: position for position, spec in enumerate(specs)}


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
    return type("Outputs", (Outputs,), {"__slots__": (), "_names": names, "_positions": index_names(specs)})


def _restore_outputs(names: Sequence[str], arrays: Sequence[Any]) -> Outputs:
    return _make_outputs_type([TensorSpec(name, None, None) for name in names])(arrays)


def _count_numerically(name: str) -> list[str | int]:
    """A key by which `output_2` precedes `output_10`."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name))]


class Signature:
    """A function of a loaded model, which is compiled when it is first used. Any number of threads may call it."""

    def __init__(self, entry: Entry, specialize: bool, cache_size: int) -> None:
        self._entry = entry
        self._specialize = specialize and not entry.model.is_library
        self._cache_size = cache_size
        self._preparing = threading.Lock()
        self._is_ready = False

    def _prepare(self) -> None:
        with self._preparing:
            if self._is_ready:
                return
            entry = self._entry
            self._order = entry.model.describe_order(entry.get_native())
            self._inputs = to_specs(entry.model.describe_inputs(entry.get_native()))
            self._general: _native.Executable | None = None
            if entry.model.is_library or (not self._specialize and all(x.shape is not None for x in self._inputs)):
                self._general = entry.compile(self._inputs)
            # The one executable that serves every call, if there is one.
            self._only = self._general
            self._executables = Executables(entry, self._inputs, self._specialize, self._cache_size)
            self._positions = index_names(self._inputs)
            # A call with this many arguments by position needs no binding.
            self._arity = -1 if self._order.is_input_order_unknown else len(self._inputs)
            self._layout: tuple[type[Outputs], list[int]] | None = None
            self._is_ready = True

    @property
    def inputs(self) -> tuple[TensorSpec, ...]:
        """The inputs, in order."""
        self._prepare()
        return self._inputs

    @property
    def outputs(self) -> tuple[TensorSpec, ...]:
        """The outputs, in order. If the model leaves an input's rank unknown, they are those of the latest call."""
        self._prepare()
        if self._general or all(spec.shape is not None for spec in self._inputs):
            executable = self._general = self._general or self._entry.compile(self._inputs)
        elif compiled := self._executables.get_compiled():
            executable = compiled[-1]
        else:
            raise Error("FailedPrecondition", "the outputs depend on an input's rank, so call the model first")
        specs = _sequences.describe(to_specs(executable.outputs))
        return tuple(specs[position] for position in self._sort_outputs(specs))

    def __call__(self, /, *args: object, **kwargs: object) -> Any:  # noqa: ANN401 - the model decides
        """Run the model on its inputs, which are given by position or by name.

        An input is a NumPy array, a tensor that supports DLPack, or Python numbers. Only the last are converted to the
        input's dtype. Strings go in as `bytes` or `str`, and come out as `bytes`. An ONNX sequence is a list, and an
        empty optional is None. The target `cuda` takes tensors on its device, and then gives each as a `DeviceTensor`.

        Returns:
            An array if the model has one output, and otherwise `Outputs`.

        Raises:
            TypeError: An input is missing, unknown or given twice, or is given by position though the order in which
                the saved function took its inputs is not known to be that of `inputs`.
            Error: An input has the wrong type, or a node fails. The model's variables are then as they were.
        """
        if not self._is_ready:
            self._prepare()
        if kwargs or len(args) != self._arity:
            args = self._bind(args, kwargs)
        executable = self._only
        if executable is None:
            are_arrays = all([type(value) is np.ndarray for value in args])  # noqa: C419 - faster than a generator
            if not are_arrays or self._executables.takes_strings:
                args = self._executables.convert(args)
            executable = self._executables.find(args)
        arrays: Sequence[object] | None = executable.call(args)
        if arrays is None:
            arrays = self._executables.call(executable, args)
        if len(arrays) == 1:
            return arrays[0]
        if self._layout is None or len(arrays) != len(self._layout[1]):
            specs = to_specs(executable.outputs)
            arrays = _sequences.assemble(specs, arrays)
            if len(arrays) == 1:
                return arrays[0]
            if self._layout is None:
                wholes = _sequences.describe(specs)
                order = self._sort_outputs(wholes)
                self._layout = _make_outputs_type([wholes[position] for position in order]), order
        outputs_type, order = self._layout
        return outputs_type([arrays[position] for position in order])

    def ir(self, stage: str, /, *args: object, **kwargs: object) -> str:
        """The program after `stage`, which is one of `STAGES`. Given inputs, it is the version that would run them."""
        types: Sequence[TensorSpec] | None = None
        if args or kwargs:
            self._prepare()
            types = self._executables.get_types(self._executables.convert(self._bind(args, kwargs)))
        return print_ir(stage, functools.partial(self._entry.model.print_ir, self._entry.get_native(types)))

    def __repr__(self) -> str:
        return f"<spool.Signature{self._describe()}>"

    def _describe(self) -> str:
        def describe(spec: TensorSpec) -> str:
            sizes = "..." if spec.shape is None else ", ".join("?" if n is None else str(n) for n in spec.shape)
            return f"{spec.name}: {spec.dtype or '?'}[{sizes}]"

        return f"({', '.join(map(describe, self._inputs)) if self._is_ready else '...'})"

    def _sort_outputs(self, specs: Sequence[TensorSpec]) -> list[int]:
        positions = list(range(len(specs)))
        if self._order.are_outputs_sorted:
            positions.sort(key=lambda position: _count_numerically(specs[position].name))
        return positions

    def _refuse_positions(self) -> TypeError:
        saved = self._order.saved_order
        names = saved or [spec.name for spec in self._inputs]
        if all(name.isidentifier() for name in names):
            call = ", ".join(f"{name}=..." for name in names)
        else:
            call = "**{" + ", ".join(f"{name!r}: ..." for name in names) + "}"
        reason = "was saved with its inputs in another order" if saved else "does not say how its inputs were ordered"
        advice = f"the order, as in inputs={saved}" if saved else "the order that you mean, as inputs=[...]"
        return TypeError(f"{self!r} {reason}; call it by name, as in model({call}), or give spool.load {advice}")

    def _bind(self, args: tuple[object, ...], kwargs: Mapping[str, object]) -> tuple[object, ...]:
        if args and self._order.is_input_order_unknown:
            raise self._refuse_positions()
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
