"""One trace of a function, and its ties to TensorFlow's graphs and gradient tapes."""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context, record
from tensorflow.python.framework.ops import EagerTensor
from tensorflow.python.ops.gradients_util import PossibleTapeGradientTypes
from tensorflow.python.ops.resource_variable_ops import variable_accessed

from .._errors import Error
from .._executables import Settings, print_ir
from . import device, errors, gradient
from .call import Call
from .compiled import Compiled
from .graph import Trace, call_flat, find_device, is_for_others, trace
from .kernel import HOST

__all__ = ["EagerTensor", "Program"]

Made = TypeVar("Made")


@functools.cache
def _has_other_devices() -> bool:
    return len(tf.config.list_logical_devices()) > 1


class Program:
    """The gradient of a program is a program too. It has `frozen` variables, and so the further inputs that `gradient`
    describes."""

    def __init__(self, concrete: Trace, settings: Settings, frozen: gradient.Frozen | None = None) -> None:
        self.concrete = concrete
        self._settings = settings
        self._frozen = frozen
        self._compiled = Compiled(concrete if frozen is None else gradient.freeze_for_spool(concrete, frozen), settings)
        self._variables = self._compiled.variables
        self._handles = [position for position, each in enumerate(concrete.inputs) if each.dtype == tf.resource]
        self._num_results = len(concrete.function_type.flat_outputs)
        self._is_differentiable = any(map(gradient.is_differentiable, concrete.function_type.flat_outputs))
        self._returns_one_tensor = isinstance(concrete.structured_outputs, tf.Tensor)
        self._made: dict[object, Any] = {}
        self._lock = threading.RLock()
        self._may_stay_on_device = settings.target == "cuda" and frozen is None

    def call(self, arguments: list[Any], old_state: Sequence[Any] = ()) -> Any:  # noqa: ANN401 - the function decides
        inputs = arguments + self.concrete.captured_inputs
        is_eager = context.executing_eagerly()
        may_record = record.could_possibly_record()
        if may_record or not is_eager:
            for variable in self.concrete.graph.variables:
                variable_accessed(variable)
        if is_eager and not may_record:
            results = self._run(inputs, old_state, records=False)
        else:
            # Unlike the line above, this copies an array, which the caller may write to before it asks for a gradient.
            inputs = [tf.convert_to_tensor(each) for each in inputs]
            results = self._call_differentiably(inputs, list(old_state))
        return results[0] if self._returns_one_tensor else self.concrete.function_type.pack_output(results)

    def print_ir(self, stage: str) -> str:
        return print_ir(stage, self._compiled.native.print_ir)

    def _once(self, key: object, make: Callable[[], Made]) -> Made:
        with self._lock:
            if key not in self._made:
                self._made[key] = make()
            made: Made = self._made[key]
            return made

    def _get_call(self, inputs: Sequence[Any], records: bool, is_eager: bool) -> Call:
        """Ctrl-C cancels all runs of a `Call`, and only eager ones start again. So graphs have their own, as
        does the main thread if TensorFlow runs some ops."""
        elsewhere: tuple[int, ...] = ()
        if self._handles and _has_other_devices():
            elsewhere = tuple(position for position in self._handles if find_device(inputs[position]) != HOST)
        is_alone = self._compiled.called is not None and threading.current_thread() is threading.main_thread()
        stays = self._may_stay_on_device and is_eager and not records and self._has_any_on_gpu(inputs)
        key = records, is_eager, elsewhere, is_alone, stays
        return self._made.get(key) or self._once(key, lambda: self._make_call(records, elsewhere, stays))

    def _has_any_on_gpu(self, inputs: Sequence[Any]) -> bool:
        gpu = device.find_gpu(self._settings.device)
        return any(device.is_on_gpu(each, gpu) for each in inputs)

    def _make_call(self, records: bool, elsewhere: Sequence[int], stays_on_device: bool) -> Call:
        concrete, frozen = self.concrete, self._frozen

        def get_plain(for_xla: bool) -> Trace:
            return concrete if frozen is None else gradient.freeze_for_tensorflow(concrete, frozen, for_xla)

        if stays_on_device:
            return device.DeviceCall(self._compiled, get_plain, elsewhere, self._settings.device)
        return Call(self._compiled, get_plain, frozen is not None, records, elsewhere)

    def _run(self, inputs: list[Any], old_state: Sequence[Any], records: bool) -> list[Any]:
        for position, value in enumerate(inputs):
            if type(value) is np.ndarray:
                # This may share the array's memory.
                inputs[position] = tf.constant(value) if context.is_async() else EagerTensor(value, HOST)
        try:
            return self._get_call(inputs, records, is_eager=True).run([*inputs, *old_state])
        except Error as error:
            raise errors.for_tensorflow(error) from None

    def _call_differentiably(self, inputs: list[Any], old_state: list[Any]) -> list[Any]:
        first: dict[int, int] = {}
        aliases = tuple((x, y) for x in self._variables if (y := first.setdefault(id(inputs[x]), x)) != x)
        if aliases:
            merged = self._once(("merged", aliases), lambda: self._merge(dict(aliases)))
            return merged._call_differentiably(inputs, old_state)

        if not context.executing_eagerly():
            results = list(self._get_call(inputs, False, is_eager=False).function.call_flat(*inputs, *old_state))
            if not self._is_differentiable:
                return results
            op = results[0].op
            op._gradient_function = functools.partial(self._differentiate_node, inputs)

            def backward(*slopes: object) -> list[Any]:
                return list(op._gradient_function(op, *slopes))

        elif self._is_differentiable and PossibleTapeGradientTypes(inputs):
            if self._compiled.called and any(site.op == "EagerPyFunc" for site in self._compiled.called.sites):
                # A py_function keeps what its gradient needs only once that has been traced.
                self._get_gradient()
            outputs = self._run(inputs, old_state, records=True)
            results, new_state = outputs[: self._num_results], outputs[self._num_results :]
            backward = functools.partial(self._differentiate, inputs, old_state, results, new_state)
        else:
            return self._run(inputs, old_state, records=False)
        record.record_operation("SpoolCall", results, inputs, lambda *slopes: backward(*slopes)[: len(inputs)])
        return results

    def _merge(self, originals: dict[int, int]) -> "Program":
        """A gradient copies each variable, so one that comes twice, as an argument and a capture, must come once."""

        def body(inputs: list[Any]) -> list[Any]:
            return call_flat(self.concrete, [inputs[originals.get(x, x)] for x in range(len(inputs))])

        return Program(trace("spool_merged", self.concrete.inputs, body), self._settings, self._frozen)

    def _differentiate_node(self, given: list[Any], op: tf.Operation, *slopes: object) -> list[Any]:
        """Like TensorFlow, has a node record what its gradient needs only once that is asked for."""
        if len(op.outputs) == self._num_results:
            if self._frozen is None and is_for_others():
                op._gradient_function = self.concrete._get_gradient_function()
                return list(op._gradient_function(op, *slopes))
            function = self._get_call(given, True, is_eager=False).function
            outputs = function.function_type.flat_outputs
            op.graph._add_function_recursive(function)
            op._set_func_attr("f", function.name)
            op._set_type_list_attr("Tout", [each.dtype.as_datatype_enum for each in outputs])
            more = outputs[self._num_results :]
            op._add_outputs([each.dtype.as_datatype_enum for each in more], [each.shape for each in more])
        inputs, old_state = list(op.inputs[: len(given)]), list(op.inputs[len(given) :])
        results, new_state = op.outputs[: self._num_results], op.outputs[self._num_results :]
        return self._differentiate(inputs, old_state, results, new_state, *slopes) + [None] * len(old_state)

    def _differentiate(
        self, inputs: list[Any], old_state: list[Any], results: list[Any], new_state: list[Any], *given: object
    ) -> list[Any]:
        """The gradient for each of `inputs`, from those `given` for the results."""
        slopes = [
            tf.zeros_like(result) if slope is None else tf.convert_to_tensor(slope)
            for result, slope in zip(results, given, strict=False)
            if gradient.is_differentiable(result)
        ]
        return list(self._get_gradient().call([*inputs, *slopes], [*old_state[:-1], *new_state]))

    def _get_gradient(self) -> "Program":
        frozen = {**(self._frozen or {}), **self._variables}
        return self._once("gradient", lambda: Program(gradient.differentiate(self.concrete), self._settings, frozen))
