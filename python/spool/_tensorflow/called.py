"""Runs the ops that compiled code leaves to TensorFlow.

A gradient runs the function again, but must not repeat its effects. So the first run keeps a log of what each op gave,
and the second is answered from that.
"""

import contextlib
import itertools
import marshal
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf
from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import context, core, executor
from tensorflow.python.framework.ops import EagerTensor

from .. import _native

# A tensor's bytes, or its strings.
Data: TypeAlias = bytes | list[bytes]
# With its dtype and shape.
Value: TypeAlias = tuple[str, tuple[int, ...], Data]

REPEAT_SCOPE = "spool_again"
_HOST = "/job:localhost/replica:0/task:0/device:CPU:0"
# The number of a foreign value that the log could not keep.
_LOST = -1
_VARIABLE_OPS = {
    "ReadVariableOp": _native.VariableOp.READ,
    "AssignVariableOp": _native.VariableOp.ASSIGN,
    "AssignAddVariableOp": _native.VariableOp.ADD,
    "AssignSubVariableOp": _native.VariableOp.SUBTRACT,
}


def is_foreign(dtype: tf.DType) -> bool:
    """Whether Spool has no tensors of it."""
    return dtype.name not in _native.DTYPES and dtype != tf.string


def _convert_attr(attr: tf.compat.v1.AttrValue) -> object:
    """To the form that an eager op takes."""

    def convert(kind: str, value: Any) -> object:  # noqa: ANN401 - `kind` decides
        if kind == "shape":
            return None if value.unknown_rank else [dim.size for dim in value.dim]
        return value.name if kind == "func" else value

    if (kind := attr.WhichOneof("value")) not in (None, "list"):
        return convert(kind, getattr(attr, kind))
    return [convert(field.name, value) for field, values in attr.list.ListFields() for value in values]


class Site:
    """One op that is called, at one place in the trace.

    Attributes:
        outlives_step: Whether a foreign output may still be needed when the op runs again.
    """

    def __init__(
        self,
        node: tf.compat.v1.NodeDef,
        full_name: str,
        taken: list[tf.DType],
        given: list[tf.DType],
        is_stateful: bool,
    ) -> None:
        self.op, self.name, self.taken, self.given, self.is_stateful = node.op, node.name, taken, given, is_stateful
        public = {name: _convert_attr(attr) for name, attr in node.attr.items() if not name.startswith("_")}
        self.attrs = tuple(itertools.chain.from_iterable(public.items()))
        self.key = node.op, _native.hash_name(full_name)
        # The whole of a gradient is in one such scope, and what it repeats in another.
        callers = full_name.split(":")[::2]
        self.is_repeated = len(callers) > 2 and all(name.startswith(REPEAT_SCOPE) for name in callers[:2])
        self.takes_strings = [dtype == tf.string for dtype in taken]
        self.outlives_step = False


class CalledOps:
    """Those of one trace. `foreign` has the positions of the inputs that Spool cannot hold."""

    def __init__(self, sites: Sequence[Site], foreign: Sequence[int]) -> None:
        self.sites, self.foreign = sites, foreign
        self.number = next(_numbers)
        _traces[self.number] = self

    def describe(self, on_host: Mapping[int, tf.TensorSpec]) -> _native.CalledOps:
        """For the kernel, which itself runs some ops on the variables that are `on_host`."""
        dtypes = {position: (spec.dtype.as_datatype_enum, spec.dtype.name) for position, spec in on_host.items()}
        ops = [_VARIABLE_OPS.get(site.op, _native.VariableOp.NONE) for site in self.sites]
        return _native.CalledOps(ops, [(position, *dtypes.get(position, (0, ""))) for position in self.foreign])

    @contextlib.contextmanager
    def issue_ticket(self, inputs: Sequence[Any]) -> Iterator[EagerTensor]:
        """For an eager call. An exception that is no op's failure, such as a signal's, is raised here."""
        session = Session(self, [inputs[position] for position in self.foreign])
        ticket = next(_numbers)
        _waiting[ticket] = session
        try:
            yield EagerTensor(ticket, _HOST, tf.int64.as_datatype_enum)
        except BaseException:
            _waiting.pop(ticket, None)
            if session.interruption:
                raise session.interruption from None
            raise

    def add_ticket(self, inputs: Sequence[Any]) -> tf.Tensor:
        """For a call in a graph. Only `py_function` can bring a handle from there to Python."""
        number = tf.constant(self.number, tf.int64)
        if not self.foreign:
            return number
        return tf.py_function(_issue_in_graph, [number, *(inputs[position] for position in self.foreign)], tf.int64)


_numbers = itertools.count()
_traces: weakref.WeakValueDictionary[int, CalledOps] = weakref.WeakValueDictionary()
_waiting: dict[int, "Session"] = {}


def _issue_in_graph(number: tf.Tensor, *foreign: tf.Tensor) -> np.int64:
    ticket = next(_numbers)
    _waiting[ticket] = Session(_traces[int(number)], foreign)
    return np.int64(ticket)


def open_session(ticket: int, replayed: bytes, records: bool) -> "Session":
    """The kernel calls this. The ticket of a trace that needs no foreign input may be the trace's number."""
    session = _waiting.pop(ticket, None) or Session(_traces[ticket], ())
    session.start(marshal.loads(replayed) if replayed else {}, records)
    return session


def _refuse_gradient(cause: str) -> tf.errors.OpError:
    message = f"a gradient from outside spool.jit {cause}; move the GradientTape inside"
    return tf.errors.UnimplementedError(None, None, message)


class Session:
    """The called ops of one call, and the foreign values that they share."""

    def __init__(self, called: CalledOps, foreign: Sequence[Any]) -> None:
        self.interruption: BaseException | None = None
        self._sites = called.sites
        self._foreign = list(foreign)
        # Where each site's output is kept, if only the latest is needed.
        self._places: dict[tuple[int, int], int] = {}

    def start(self, replayed: dict[object, list[list[Value]] | None], records: bool) -> None:
        self._replayed = replayed
        self._replaying: dict[int, Iterator[list[Value]]] = {}
        self._logs: dict[int, list[list[Value]]] | None = {} if records else None

    def find_strings(self, number: int) -> list[bool]:
        return self._sites[number].takes_strings

    def run(self, number: int, inputs: Sequence[tuple[Sequence[int], Data]]) -> tuple[int, list[Value] | str]:
        """Gives an error code, and the outputs or the message."""
        site = self._sites[number]
        try:
            if site.is_repeated and (site.is_stateful or site.key in self._replayed):
                outputs = self._replay(number, site)
            else:
                outputs = self._execute(number, site, inputs)
            if self._logs is not None:
                self._record(self._logs.setdefault(number, []), site, outputs)
            return tf.errors.OK, outputs
        except core._NotOkStatusException as error:
            return error.code, error.message
        except tf.errors.OpError as error:
            return error.error_code, error.message
        except BaseException as error:
            self.interruption = error
            return tf.errors.UNKNOWN, repr(error)

    def get_log(self) -> bytes:
        by_key: dict[object, list[list[Value]] | None] = {}
        for number, log in (self._logs or {}).items():
            key = self._sites[number].key
            by_key[key] = None if key in by_key else log
        return marshal.dumps(by_key)

    def _record(self, log: list[list[Value]], site: Site, outputs: list[Value]) -> None:
        kept = [_to_number(_LOST) if is_foreign(dtype) else x for dtype, x in zip(site.given, outputs, strict=True)]
        # A weight that is read in each step is then stored once.
        log.append(log[-1] if log and log[-1] == kept else kept)

    def _replay(self, number: int, site: Site) -> list[Value]:
        if number not in self._replaying:
            if (log := self._replayed.get(site.key, [])) is None:
                raise _refuse_gradient("cannot tell this op from another, unless each is in a tf.name_scope")
            self._replaying[number] = iter(log)
        if (outputs := next(self._replaying[number], None)) is None:
            raise _refuse_gradient("would have to run this op again")
        return outputs

    def _execute(self, number: int, site: Site, inputs: Sequence[tuple[Sequence[int], Data]]) -> list[Value]:
        tensors = [self._to_tensor(dtype, *value) for dtype, value in zip(site.taken, inputs, strict=True)]
        eager = context.context()
        # An op that joined the queue of an asynchronous executor would wait for this call.
        with context.executor_scope(executor.new_executor(False)) if eager.is_async() else contextlib.nullcontext():
            outputs = pywrap_tfe.TFE_Py_Execute(eager._handle, "", site.op, tensors, site.attrs, len(site.given))
        return [self._to_value(tensor, number, index) for index, tensor in enumerate(outputs or ())]

    def _to_tensor(self, dtype: tf.DType, shape: Sequence[int], data: Data) -> EagerTensor:
        if isinstance(data, list):
            return EagerTensor(np.array(data, object).reshape(shape), _HOST, dtype.as_datatype_enum)
        if not is_foreign(dtype):
            # TensorFlow may share an array's memory, and write to it.
            return EagerTensor(np.frombuffer(data, dtype.as_numpy_dtype).reshape(shape).copy(), _HOST)
        if (place := int(np.frombuffer(data, np.int64)[0])) == _LOST:
            raise _refuse_gradient("cannot get this op's input again")
        return self._foreign[place]

    def _to_value(self, tensor: EagerTensor, number: int, index: int) -> Value:
        if tensor.dtype == tf.string:
            return "string", tensor._shape_tuple(), np.array(tensor._numpy(), object).ravel().tolist()
        if not is_foreign(tensor.dtype):
            return tensor.dtype.name, tensor._shape_tuple(), tensor._numpy().tobytes()
        place = len(self._foreign)
        if not self._sites[number].outlives_step:
            place = self._places.setdefault((number, index), place)
        self._foreign[place : place + 1] = [tensor]
        return _to_number(place)


def _to_number(place: int) -> Value:
    return "int64", (), np.int64(place).tobytes()
