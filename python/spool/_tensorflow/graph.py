"""A trace as a GraphDef that Spool compiles, with its variables as further arguments and results."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.ops.handle_data_util import get_resource_handle_data

from .. import _native
from .._arrays import Array
from .._errors import Error
from .._executables import Entry, Executables, Settings, TensorSpec

Trace: TypeAlias = tf.types.experimental.ConcreteFunction

# Only an input of unknown rank needs more than one version.
_MAX_VERSIONS = 16


def _describe(name: str, dtype: tf.DType, shape: tf.TensorShape) -> TensorSpec:
    return TensorSpec(name, dtype.name, None if shape.rank is None else tuple(shape))


def _view(value: tf.Tensor) -> Array:
    """Unlike `numpy`, `_numpy` shares the memory of a tensor on the host."""
    return np.asarray(value if type(value) is np.ndarray else value._numpy())


def _get_seeding() -> object:
    """An object that `tf.random.set_seed` replaces. That also restarts the streams of TensorFlow's random ops."""
    return getattr(context.context(), "_rng", None)


def describe_variable(placeholder: tf.Tensor) -> TensorSpec | None:
    """What the variable behind an input holds. None for any other input, such as a tensor or a table."""
    if placeholder.dtype != tf.resource:
        return None
    held = get_resource_handle_data(placeholder).shape_and_type
    if len(held) != 1:
        return None
    spec = _describe(placeholder.op.name, tf.as_dtype(held[0].dtype), tf.TensorShape(held[0].shape))
    return spec if spec.dtype in _native.DTYPES else None


def _add_effects(graph_def: tf.compat.v1.GraphDef, graph: tf.Graph) -> str:
    """Adds a tensor that needs every op which the function runs for its effect, and gives its name."""
    node = graph_def.node.add(name=graph.unique_name("effects", mark_as_used=False), op="Const")
    node.input.extend(f"^{op.name}" for op in graph.control_outputs)
    node.attr["dtype"].type = tf.bool.as_datatype_enum
    node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(True))
    return str(node.name)


class Graph:
    """`aliases` pairs the position of an input with that of an earlier one which is the same variable."""

    def __init__(self, concrete: Trace, settings: Settings, aliases: Sequence[tuple[int, int]]) -> None:
        graph_def = concrete.graph.as_graph_def()
        nodes = {node.name: node for node in graph_def.node}
        originals = dict(aliases)
        tensors, variables = {}, {}
        for position, placeholder in enumerate(concrete.inputs):
            if (variable := describe_variable(placeholder)) is None:
                tensors[position] = _describe(placeholder.op.name, placeholder.dtype, placeholder.shape)
                continue
            node = nodes[variable.name]
            node.op = "VarHandleOp"
            node.attr["dtype"].type = tf.as_dtype(variable.dtype).as_datatype_enum
            node.attr["shared_name"].s = concrete.inputs[originals.get(position, position)].op.name.encode()
            if position not in originals:
                variables[position] = variable

        self._num_results = len(concrete.outputs)
        outputs = [output.name for output in concrete.outputs]
        if concrete.graph.control_outputs or not outputs:
            outputs.append(_add_effects(graph_def, concrete.graph))
        self._num_outputs = len(outputs)
        entry = Entry(_native.Source.parse(graph_def.SerializeToString()), settings, outputs, "", len(variables))

        # An input that nothing uses may be of any dtype.
        needed = {name for name, _, _ in entry.source.describe_inputs(entry.get_options([])) or ()}
        tensors = {position: spec for position, spec in tensors.items() if spec.name in needed}
        for spec in tensors.values():
            if spec.dtype not in _native.DTYPES:
                raise Error("Unimplemented", f"{spec.name}: inputs of {spec.dtype} are not supported", spec.name)

        self._positions = [*tensors, *variables]
        self._variable_positions = {spec.name: position for position, spec in variables.items()}
        declared = [*tensors.values(), *variables.values()]
        self._executables = Executables(entry, declared, specialize=False, capacity=_MAX_VERSIONS)
        self._only = entry.compile(declared) if all(spec.shape is not None for spec in declared) else None
        # The positions of the variables that a call assigns, unless that depends on the inputs' ranks.
        self.assigned = self._find_assigned(self._only) if self._only else None
        self._seeding = _get_seeding()

    @property
    def has_random_stream(self) -> bool:
        return any(each.has_variables for each in ([self._only] if self._only else self._executables.get_compiled()))

    def run(self, values: Sequence[Any]) -> tuple[list[Array], list[tuple[int, Array]]]:
        """The results for the values of all inputs, and the position and new value of each assigned variable."""
        arrays = tuple([_view(values[position]) for position in self._positions])
        executable = self._only or self._executables.find(arrays)
        if (seeding := _get_seeding()) is not self._seeding:
            self._seeding = seeding
            executable.reset_variables()
        outputs = executable.call(arrays)
        if outputs is None:
            outputs = executable.call(self._executables.convert(arrays))
            assert outputs is not None
        assigned = self._find_assigned(executable) if self.assigned is None else self.assigned
        return outputs[: self._num_results], list(zip(assigned, outputs[self._num_outputs :], strict=True))

    def print_ir(self, stage: str) -> str:
        return self._executables.entry.print_ir(stage, self._executables.declared)

    def _find_assigned(self, executable: _native.Executable) -> list[int]:
        return [self._variable_positions[name] for name, _, _ in executable.outputs[self._num_outputs :]]
