"""Making and examining traces.

A trace's inputs are its flat arguments and then its captures. A variable is among them as its handle.
"""

import contextlib
import contextvars
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import tensorflow as tf
from tensorflow.python.framework.auto_control_deps_utils import get_read_only_resource_input_indices_graph
from tensorflow.python.framework.ops import EagerTensor
from tensorflow.python.ops.control_flow_util import GraphOrParentsInXlaContext
from tensorflow.python.ops.handle_data_util import get_resource_handle_data
from tensorflow.python.ops.parallel_for.control_flow_ops import _pfor_impl
from tensorflow.python.saved_model.save_context import in_save_context

from .. import _native

Trace: TypeAlias = tf.types.experimental.ConcreteFunction

# Set while Spool has TensorFlow trace, so that a function which is called meanwhile joins that trace.
is_tracing = contextvars.ContextVar("is_tracing", default=False)


@contextlib.contextmanager
def tracing() -> Iterator[None]:
    token = is_tracing.set(True)
    try:
        yield
    finally:
        is_tracing.reset(token)


def is_for_others() -> bool:
    """Whether the graph being built is known to be for a file, XLA, a session or vectorisation."""
    return (
        in_save_context()
        or GraphOrParentsInXlaContext(tf.compat.v1.get_default_graph())
        or not tf.compat.v1.executing_eagerly_outside_functions()
        or any(frame.f_code is _pfor_impl.__code__ for frame, _ in traceback.walk_stack(None))
    )


def find_device(tensor: tf.Tensor) -> str:
    """Follows a capture out of the graphs that it is in. It is empty for an argument."""
    while not isinstance(tensor, EagerTensor):
        outer = [outer for outer, inner in getattr(tensor.graph, "captures", ()) if inner is tensor]
        if not outer:
            break
        tensor = outer[0]
    return str(tensor.device)


def trace(name: str, likes: Sequence[tf.Tensor], body: Callable[[list[Any]], object]) -> Trace:
    """Traces `body` on a list of tensors that have the types of `likes`."""

    def function(*inputs: tf.Tensor) -> object:
        return body(list(inputs))

    function.__name__ = name
    with tf.device(None), tracing():
        return tf.function(function, autograph=False).get_concrete_function(*likes)


def call_flat(concrete: Trace, inputs: Sequence[Any]) -> list[Any]:
    """Has TensorFlow call a trace, given all its inputs."""
    split = len(concrete.inputs) - len(concrete.captured_inputs)
    outputs = concrete._call_flat(list(inputs[:split]), captured_inputs=list(inputs[split:]))
    return [each for each in tf.nest.flatten(outputs, expand_composites=True) if tf.is_tensor(each)]


def find_variables(concrete: Trace) -> dict[int, tf.TensorSpec]:
    """What each variable holds, by its position among the inputs. Tables are handles too, and are left out."""
    variables = {}
    for position, placeholder in enumerate(concrete.inputs):
        held = get_resource_handle_data(placeholder).shape_and_type if placeholder.dtype == tf.resource else []
        if len(held) == 1 and tf.as_dtype(held[0].dtype).name in _native.DTYPES and placeholder.consumers():
            variables[position] = tf.TensorSpec(tf.TensorShape(held[0].shape), held[0].dtype)
    return variables


def list_nodes(graph_def: tf.compat.v1.GraphDef) -> list[Any]:
    return [*graph_def.node, *(node for function in graph_def.library.function for node in function.node_def)]


def find_assigned(concrete: Trace, positions: Iterable[int]) -> set[int]:
    """Of the variables at these positions, those that may be assigned."""
    variables = set(positions)
    # TensorFlow overlooks the assignments of a call that also gets the same handle as one that it only reads.
    for node in list_nodes(concrete.graph.as_graph_def()) if variables else ():
        if "_read_only_resource_inputs" in node.attr:
            read = set(node.attr["_read_only_resource_inputs"].list.i)
            if {node.input[x] for x in read} & {name for x, name in enumerate(node.input) if x not in read}:
                return variables
    return variables - set(get_read_only_resource_input_indices_graph(concrete.graph))
