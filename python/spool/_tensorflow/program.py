"""One trace of a function, compiled, and its ties to TensorFlow's variables and gradient tapes.

A trace's inputs are its flat arguments and then its captures. A variable is among them as its handle.
"""

import contextlib
import functools
import threading
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import record
from tensorflow.python.framework.ops import EagerTensor
from tensorflow.python.ops.resource_variable_ops import variable_accessed

from .._arrays import Array
from .._errors import Error
from .._executables import Settings
from .graph import Graph, Trace, describe_variable

__all__ = ["EagerTensor", "Program"]

# By the id of a variable's handle, for as long as a call uses the lock.
_variable_locks: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_variable_locks_lock = threading.Lock()


def _get_locks(handles: Sequence[Any]) -> list[Any]:
    """In an order that all threads share."""
    with _variable_locks_lock:
        return [_variable_locks.setdefault(key, threading.RLock()) for key in sorted(map(id, handles))]


def _is_differentiable(tensor: tf.Tensor) -> bool:
    return bool(tensor.dtype.is_floating or tensor.dtype.is_complex)


class Program:
    def __init__(self, concrete: Trace, settings: Settings) -> None:
        self.concrete = concrete
        self._settings = settings
        specs = enumerate(map(describe_variable, concrete.inputs))
        self._variable_dtypes = {position: tf.as_dtype(spec.dtype) for position, spec in specs if spec}
        self._num_arguments = len(concrete.inputs) - len(concrete.captured_inputs)
        self._returns_one_tensor = isinstance(concrete.structured_outputs, tf.Tensor)
        self._get_graph = functools.cache(functools.partial(Graph, concrete, settings))
        self._lock = threading.Lock()
        self._gradient: Program | None = None

    def call(self, arguments: list[Any]) -> object:
        inputs = arguments + self.concrete.captured_inputs
        graph = self._find_graph(inputs)
        if graph.assigned == []:
            results = self._run(graph, inputs, self._read(inputs))[0]
        else:
            # Otherwise two calls could read the same old value, and one of their updates be lost.
            with contextlib.ExitStack() as locks:
                for lock in _get_locks([inputs[position] for position in graph.assigned or self._variable_dtypes]):
                    locks.enter_context(lock)
                results, updates = self._run(graph, inputs, self._read(inputs))
                for position, value in updates:
                    tf.raw_ops.AssignVariableOp(resource=inputs[position], value=tf.constant(value))
        return results[0] if self._returns_one_tensor else self.concrete.function_type.pack_output(results)

    def print_ir(self, stage: str) -> str:
        return self._get_graph(()).print_ir(stage)

    def _find_graph(self, inputs: Sequence[Any]) -> Graph:
        """A variable can be several inputs, as when it is an argument and is captured too."""
        first: dict[int, int] = {}
        pairs = [(position, first.setdefault(id(inputs[position]), position)) for position in self._variable_dtypes]
        with self._lock:
            return self._get_graph(tuple([pair for pair in pairs if pair[0] != pair[1]]))

    def _read(self, inputs: list[Any]) -> list[Any]:
        """The inputs with each variable's value in place of its handle. A later assignment leaves that as it is."""
        values = inputs.copy()
        if self._variable_dtypes:
            with record.stop_recording():
                for position, dtype in self._variable_dtypes.items():
                    values[position] = tf.raw_ops.ReadVariableOp(resource=inputs[position], dtype=dtype)
        return values

    def _run(self, graph: Graph, inputs: list[Any], values: list[Any]) -> tuple[list[Any], list[tuple[int, Array]]]:
        arrays, updates = graph.run(values)
        results = [tf.constant(array) for array in arrays]
        if record.could_possibly_record():
            self._record(graph, inputs, values, results)
        return results, updates

    def _record(self, graph: Graph, inputs: list[Any], values: list[Any], results: list[Any]) -> None:
        """Tell the tapes that are recording how to get the gradient."""
        for variable in self.concrete.graph.variables:
            variable_accessed(variable)
        # The caller may write to its own arrays before it asks for the gradient.
        inputs, values = (
            [tf.constant(x.copy()) if type(x) is np.ndarray else x for x in xs] for xs in (inputs, values)
        )
        outputs = [result for result in results if _is_differentiable(result)]

        def backward(*given: tf.Tensor) -> object:
            if not tf.executing_eagerly():
                raise Error(
                    "Unimplemented",
                    "a gradient from outside spool.jit was asked for while TensorFlow builds a graph, as "
                    "GradientTape.jacobian does; give that experimental_use_pfor=False, or move the tape inside",
                )
            if graph.has_random_stream:
                raise Error(
                    "Unimplemented",
                    "a gradient from outside spool.jit runs the function again, and its tf.random ops would draw other "
                    "numbers; move the GradientTape inside, or use a tf.random.Generator or stateless ops",
                )
            # The variables have their values of that time, and what this assigns is dropped.
            slopes = [tf.convert_to_tensor(slope) for slope in given]
            gradient = self._get_gradient(inputs)
            extended = [*inputs, *slopes]
            found = gradient._run(gradient._find_graph(extended), extended, [*values, *slopes])[0]
            return gradient.concrete.function_type.pack_output(found)

        if outputs:
            record.record_operation("SpoolCall", outputs, inputs, backward)

    def _get_gradient(self, inputs: Sequence[Any]) -> "Program":
        """A program from the inputs and the outputs' gradients to the inputs' gradients."""

        def differentiate(inputs: list[Any], slopes: list[Any]) -> list[Any]:
            split = self._num_arguments
            outputs = self.concrete._call_flat(inputs[:split], captured_inputs=inputs[split:])
            flat = [each for each in tf.nest.flatten(outputs, expand_composites=True) if tf.is_tensor(each)]
            found = tf.gradients([each for each in flat if _is_differentiable(each)], inputs, slopes)
            return [None if each is None else tf.convert_to_tensor(each) for each in found]

        if self._gradient is None:
            pairs = zip(self.concrete.inputs, inputs, strict=True)
            specs = [
                given if given.dtype == tf.resource else tf.TensorSpec(own.shape, own.dtype) for own, given in pairs
            ]
            slope_specs = [
                tf.TensorSpec(own.shape, own.dtype) for own in self.concrete.outputs if _is_differentiable(own)
            ]
            concrete = tf.function(differentiate, autograph=False).get_concrete_function(specs, slope_specs)
            self._gradient = Program(concrete, self._settings)
        return self._gradient
