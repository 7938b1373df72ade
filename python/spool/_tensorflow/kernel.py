"""The TensorFlow ops whose kernel is Spool's.

Eager calls run the op `SpoolCall`. A graph must also work where Spool does not: under XLA, when it is vectorised, and
once it is saved. So it holds a plain call of a function that has two definitions. Graphs, and so files and
`tf.vectorized_map`, see plain TensorFlow. The runtime sees a partitioned call with a mark in its
configuration. That selects Spool's kernel in this process. XLA ignores it, and compiles the function that the node
names.
"""

import uuid
from collections.abc import Sequence
from typing import Any

import tensorflow as tf
from tensorflow.core.framework.kernel_def_pb2 import KernelDef
from tensorflow.python.client import pywrap_tf_session
from tensorflow.python.eager import context
from tensorflow.python.eager.polymorphic_function.atomic_function import AtomicFunction, partitioned_call_op
from tensorflow.python.framework.c_api_util import ScopedTFFunction

from .. import _native
from .graph import Trace

HOST = "/job:localhost/replica:0/task:0/device:CPU:0"


def _register() -> bytes:
    """Gives the mark."""
    config = tf.compat.v1.ConfigProto()
    config.experimental.session_metadata.name = f"spool-{uuid.uuid4()}"
    mark = bytes(config.SerializeToString())
    _native.register_op()
    _native.register_kernel(KernelDef(op="SpoolCall", device_type="CPU").SerializeToString(), False)
    for op in "PartitionedCall", "StatefulPartitionedCall":
        marked = KernelDef(op=op, device_type="CPU", priority=1)
        marked.constraint.add(name="config_proto").allowed_values.list.s.append(mark)
        _native.register_kernel(marked.SerializeToString(), False)
    # This op only changes how a variable is stored, which means nothing to XLA. XLA would still refuse it.
    for device in "XLA_CPU_JIT", "XLA_GPU_JIT":
        idle = KernelDef(op="DisableCopyOnRead", device_type=device, priority=1)
        _native.register_kernel(idle.SerializeToString(), True)
    return mark


_MARK = _register()


def add_marked_call(call: _native.Call, for_xla: Trace, inputs: Sequence[Any]) -> list[Any]:
    """Adds a node that runs `call`, or else `for_xla`, which nothing else may use."""
    # The optimiser would put the function's body in the node's place, or drop inputs and outputs.
    definition = for_xla.function_def
    definition.attr["_noinline"].b = definition.attr["_nospecialize"].b = True
    context.remove_function(for_xla.name)
    context.context().add_function_def(definition)

    tf.compat.v1.get_default_graph()._add_function_recursive(for_xla.inference_fn)
    dtypes = [output.dtype.as_datatype_enum for output in for_xla.outputs]
    with tf.device("/device:CPU:0"):
        op = partitioned_call_op(for_xla.name, inputs, definition.signature.is_stateful, dtypes, _MARK)
    op._set_attr("_spool_call", tf.compat.v1.AttrValue(i=call.number))
    for output, own in zip(op.outputs, for_xla.outputs, strict=True):
        output.set_shape(own.shape)
    return list(op.outputs)


class TwoFacedFunction(AtomicFunction):
    """Runs as `executed`, and is `plain` to any graph that holds it. It keeps `call` alive."""

    def __init__(self, executed: Trace, plain: Trace, call: _native.Call) -> None:
        shown = plain.inference_fn
        super().__init__(
            executed.name, context.context(), shown.function_type, shown.children, shown.call_options, shown.graph
        )
        self._kept = executed, plain, call

    @property
    def definition(self) -> Any:  # noqa: ANN401 - a FunctionDef
        definition = self._kept[1].inference_fn.definition
        definition.signature.name = self.name
        return definition

    @property
    def _c_func(self) -> ScopedTFFunction:
        function = pywrap_tf_session.TF_FunctionImportFunctionDef(self.cached_definition.SerializeToString())
        return ScopedTFFunction(function, self.name)
