"""One way to run a trace as an op: what goes into it, and what is left to do after it."""

import contextlib
import functools
import operator
import signal
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import context, core, record
from tensorflow.python.ops import gen_resource_variable_ops as variable_ops

from .. import _native
from .._native import Access
from . import errors
from .compiled import Compiled
from .graph import Trace, call_flat, find_assigned, find_variables, trace
from .kernel import HOST, TwoFacedFunction, add_marked_call

# TensorFlow may copy a variable before a kernel gets it. From this size on, that costs more than the ops that avoid it.
_LARGE_BYTES = 256 << 10
_CANCELLED = "the call was cancelled"
# The columns of the table of random states.
TABLE = tf.TensorSpec([None, 4], tf.int64)

# By the id of a variable's handle, for as long as a call uses the lock.
_variable_locks: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_variable_locks_lock = threading.Lock()


def _get_locks(handles: Sequence[Any]) -> list[Any]:
    """In an order that all threads share."""
    with _variable_locks_lock:
        return [_variable_locks.setdefault(key, threading.RLock()) for key in sorted(map(id, handles))]


def _is_large(spec: tf.TensorSpec) -> bool:
    count = spec.shape.num_elements()
    return count is None or count * spec.dtype.size >= _LARGE_BYTES


class Call:
    """`Call` in native/TensorFlow/Call.h describes the op.

    Args:
        divided: What Spool runs.
        get_plain: Gives a trace of the same inputs and results for TensorFlow to run, or for XLA if its argument holds.
        replays: Whether the last input is a table of random states.
        records: Whether to give the variables' old values and such a table after the results.
        elsewhere: The positions of the handles that may not be on the host.
    """

    # Whether the op takes an `Exchange`.
    _exchanges = False

    def __init__(
        self,
        divided: Compiled,
        get_plain: Callable[[bool], Trace],
        replays: bool,
        records: bool,
        elsewhere: Sequence[int],
    ) -> None:
        self._compiled = compiled = divided.concrete
        self._called, self._get_plain, self._records = divided.called, get_plain, records
        self._variables = variables = divided.variables
        assigned = find_assigned(compiled, variables)
        self._large = [
            position for position in variables if _is_large(variables[position]) and position not in elsewhere
        ]
        self._by_value = sorted({*self._large} - assigned | {*elsewhere} & variables.keys())
        # What the op may leave for others to assign.
        self._left = [x for x in sorted(assigned) if x in elsewhere or not variables[x].shape.is_fully_defined()]
        self._is_on_host = self._exchanges or not elsewhere

        accesses = [Access.VALUE] * len(compiled.inputs)
        for position in variables:
            kinds = (
                (Access.READ_VALUE, Access.UPDATE_VALUE) if position in self._by_value else (Access.READ, Access.UPDATE)
            )
            accesses[position] = kinds[position in assigned]
        if replays:
            accesses[-1] = Access.REPLAY
        on_host = {x: spec for x, spec in find_variables(compiled).items() if x not in elsewhere}
        called = self._called.describe(on_host) if self._called else None
        self._native = _native.Call(divided.native, accesses, records, called, self._exchanges)

        self._num_results = len(compiled.function_type.flat_outputs)
        inputs = [*compiled.inputs, *(variables[position] for position in self._by_value)]
        inputs += [tf.TensorSpec([], tf.int64)] if self._called else []
        outputs = compiled.outputs[: self._num_results]
        outputs += [each for position in self._left for each in (variables[position], tf.TensorSpec([], tf.bool))]
        outputs += [*variables.values(), TABLE] if records else []
        input_dtypes, output_dtypes = ([each.dtype.as_datatype_enum for each in side] for side in (inputs, outputs))
        self._attributes = "Tin", input_dtypes, "Tout", output_dtypes, "call", self._native.number
        self._num_outputs = len(outputs)

    def run(self, inputs: list[Any]) -> list[Any]:
        """Runs eagerly. A call that was cancelled has had no effect, so it can start again if the signal was meant for
        another thread's call, or its handler raises nothing. That does not hold if TensorFlow runs some ops."""
        while True:
            try:
                return self._run_op(inputs) if self._is_on_host and not self._left else self._run_in_steps(inputs)
            except (core._NotOkStatusException, tf.errors.OpError) as caught:
                error = caught if isinstance(caught, tf.errors.OpError) else core._status_to_exception(caught)
            own = errors.find_own(error)
            if own is None or self._called or own.code != "Cancelled" or not own.message.endswith(_CANCELLED):
                raise own or error

    def _get_executor(self) -> Callable[..., Any]:
        """A call that cannot start again is cancelled only if Ctrl-C is sure to raise an exception."""
        if self._called and signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            return operator.call
        return self._native.execute

    def _run_op(self, inputs: list[Any]) -> list[Any]:
        if self._large or self._by_value:
            with record.stop_recording():
                inputs = inputs + self._read(inputs)
        if self._called is None:
            return self._execute_op(self._native.execute, inputs)
        with self._called.issue_ticket(inputs) as ticket:
            return self._execute_op(self._get_executor(), [*inputs, ticket])

    def _execute_op(self, execute: Callable[..., Any], inputs: list[Any]) -> list[Any]:
        handle = context.context()._handle
        outputs = execute(
            pywrap_tfe.TFE_Py_Execute, handle, HOST, b"SpoolCall", inputs, self._attributes, self._num_outputs
        )
        return outputs or []

    def _run_in_steps(self, inputs: list[Any]) -> list[Any]:
        # Otherwise two calls could read the same old value, and one of their updates be lost.
        with contextlib.ExitStack() as locks, record.stop_recording():
            for lock in _get_locks([inputs[position] for position in self._left]):
                locks.enter_context(lock)
            if self._is_on_host:
                return self._get_executor()(self._run_and_assign, inputs)
            # Only a function can have inputs on several devices.
            call, count = context.context().call_function, self._num_outputs - 2 * len(self._left)
            return self._get_executor()(call, self.function.name, inputs, count) or []

    def _run_and_assign(self, inputs: list[Any]) -> list[Any]:
        outputs = self._run_op(inputs)
        for position in self._left:
            value, is_left = outputs.pop(self._num_results), outputs.pop(self._num_results)
            if is_left:
                variable_ops.assign_variable_op(inputs[position], value)
        return outputs

    def _read(self, inputs: Sequence[Any]) -> list[Any]:
        """Once TensorFlow has gathered from a variable or scattered to it, it copies all of it for any other use."""
        for position in self._large:
            variable_ops.disable_copy_on_read(inputs[position])
        return self._read_values(inputs, self._by_value)

    def _read_values(self, inputs: Sequence[Any], positions: Sequence[int]) -> list[Any]:
        return [variable_ops.read_variable_op(inputs[x], self._variables[x].dtype) for x in positions]

    def _call_plain(self, inputs: list[Any], for_xla: bool) -> list[Any]:
        old = self._read_values(inputs, list(self._variables)) if self._records else []
        outputs = call_flat(self._get_plain(for_xla), inputs[: len(self._compiled.inputs)])
        if for_xla:
            outputs += [each for value in self._read_values(inputs, self._left) for each in (value, tf.constant(False))]
        if self._records:
            table = tf.compat.v1.placeholder_with_default(tf.zeros([0, TABLE.shape[1]], TABLE.dtype), TABLE.shape)
            outputs += [*old, table]
        return outputs

    def _call_kernel(self, inputs: list[Any]) -> list[Any]:
        inputs = inputs + self._read(inputs) + ([self._called.add_ticket(inputs)] if self._called else [])
        for_xla = trace("spool_for_xla", inputs, functools.partial(self._call_plain, for_xla=True))
        outputs = add_marked_call(self._native, for_xla, inputs)
        for position in self._left:
            value, is_left = outputs.pop(self._num_results), outputs.pop(self._num_results)
            assign = functools.partial(variable_ops.assign_variable_op, inputs[position], value)
            tf.cond(is_left, lambda assign=assign: [assign(), None][1], lambda: None)
        return outputs

    @functools.cached_property
    def function(self) -> TwoFacedFunction:
        """What a graph calls."""
        likes = self._compiled.inputs
        plain = self._get_plain(False)
        if self._records:
            plain = trace("spool_plain", likes, functools.partial(self._call_plain, for_xla=False))
        return TwoFacedFunction(trace("spool_kernel", likes, self._call_kernel), plain, self._native)
