"""The gradient of a trace, for a tape outside it.

Spool cannot give TensorFlow the lists in which a loop keeps its steps. So the gradient runs the function again, on the
values that its variables had and with the same random numbers. Such variables are called frozen. What a custom gradient
reads for itself is not frozen, and has its current value as under `tf.function`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.ops import gen_resource_variable_ops as variable_ops
from tensorflow.python.ops.handle_data_util import copy_handle_data

from .call import TABLE
from .called import REPEAT_SCOPE
from .graph import Trace, call_flat, find_assigned, list_nodes, trace
from .rewrite import has_effect

Frozen = Mapping[int, tf.TensorSpec]

_ADVICE = "TensorFlow cannot take this gradient of a spool.jit function in Spool's place; move the GradientTape inside"


def is_differentiable(tensor: tf.Tensor) -> bool:
    return bool(tensor.dtype.is_floating or tensor.dtype.is_complex)


def _call_again(concrete: Trace, inputs: Sequence[Any]) -> list[Any]:
    # The kernel knows the random and called ops that are repeated by this name.
    with tf.name_scope(REPEAT_SCOPE):
        return call_flat(concrete, inputs)


def differentiate(concrete: Trace) -> Trace:
    """A trace from the inputs and the results' gradients to the inputs' gradients, which may be `tf.IndexedSlices`."""
    split = len(concrete.inputs)

    def backward(inputs: list[Any]) -> list[Any]:
        results = list(filter(is_differentiable, _call_again(concrete, inputs[:split])))
        return list(tf.gradients(results, inputs[:split], inputs[split:]))

    results = concrete.outputs[: len(concrete.function_type.flat_outputs)]
    return trace("spool_gradient", [*concrete.inputs, *filter(is_differentiable, results)], backward)


def _trace_frozen(concrete: Trace, frozen: Frozen, body: Callable[[list[Any], dict[int, Any]], list[Any]]) -> Trace:
    """A trace whose inputs are those of `concrete`, the frozen variables' values, and a table of random states."""
    split = len(concrete.inputs)
    likes = [*concrete.inputs, *frozen.values(), TABLE]
    return trace("spool_frozen", likes, lambda xs: body(xs[:split], dict(zip(frozen, xs[split:-1], strict=True))))


def freeze_for_spool(concrete: Trace, frozen: Frozen) -> Trace:
    """Gives each frozen variable a copy that lives for one call."""

    def body(inputs: list[Any], values: dict[int, Any]) -> list[Any]:
        for position, spec in frozen.items():
            handle = variable_ops.var_handle_op(spec.dtype, spec.shape, shared_name=context.anonymous_name())
            copy_handle_data(inputs[position], handle)
            variable_ops.assign_variable_op(handle, values[position])
            inputs[position] = handle
        return _call_again(concrete, inputs)

    return _trace_frozen(concrete, frozen, body)


def freeze_for_tensorflow(concrete: Trace, frozen: Frozen, for_xla: bool) -> Trace:
    """Neither XLA nor vectorisation can make a variable, so this lends the real ones their old values.

    Vectorisation cannot assign one either. So but for XLA, which drops assertions, those that are only read are left
    alone, and must not have changed. Random ops and effects cannot be repeated, and are an error.
    """
    lent = frozen.keys() if for_xla else find_assigned(concrete, frozen)
    nodes = list_nodes(concrete.graph.as_graph_def())

    def body(inputs: list[Any], values: dict[int, Any]) -> list[Any]:
        checks = []
        if any("seed2" in node.attr or has_effect(node.op) for node in nodes):
            # XLA can neither run this op nor leave it out, and shows its name.
            time = tf.timestamp(name="spool_gradient_cannot_repeat_random_ops_or_effects")
            checks.append(tf.Assert(time < 0, [f"the function has random ops or effects, so {_ADVICE}"]))
        current = {x: variable_ops.read_variable_op(inputs[x], spec.dtype) for x, spec in frozen.items()}
        for position, now in current.items():
            if position in lent:
                variable_ops.assign_variable_op(inputs[position], values[position])
            else:
                is_same = tf.reduce_all(tf.equal(now, values[position]) | tf.not_equal(now, now))
                checks.append(tf.Assert(is_same, [f"a variable has changed since the call, so {_ADVICE}"]))
        with tf.control_dependencies(checks):
            results = call_flat(concrete, inputs)
        for position in lent:
            variable_ops.assign_variable_op(inputs[position], current[position])
        return results

    return _trace_frozen(concrete, frozen, body)
