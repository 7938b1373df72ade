"""From the arguments of a call to the program that serves them."""

import inspect
import threading
import weakref
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.autograph.operators import control_flow
from tensorflow.python.eager.polymorphic_function.function_type_utils import canonicalize_function_inputs

from .._device import DeviceTensor
from .._executables import Settings
from .._recompiling import Watch
from . import device
from .graph import Trace, is_for_others, is_tracing, tracing
from .program import EagerTensor, Program

_MAX_SHORTCUTS = 256
_ARRAY_TYPES = np.ndarray, DeviceTensor
_PLAIN_TYPES = {bool, int, float, str, type(None)}
_CURE = (
    "Apply spool.jit once, outside any loop; pass tensors in place of Python numbers; and for shapes that vary, give "
    "input_signature with None for those sizes, or reduce_retracing=True."
)

# By a function's code, which stays the same when the function is defined and decorated anew.
_watches: weakref.WeakKeyDictionary[object, Watch] = weakref.WeakKeyDictionary()


def _get_watch(function: Callable[..., Any]) -> Watch:
    watch = Watch(f"The spool.jit function {getattr(function, '__qualname__', type(function).__qualname__)}", _CURE)
    return _watches.setdefault(function.__code__, watch) if inspect.isfunction(function) else watch


def _compile_loops_over_datasets() -> None:
    """AutoGraph moves the body of such a loop into the dataset, where TensorFlow would run all of it."""
    loops = control_flow.for_loop_registry._registry
    usual = loops[tf.data.Dataset]

    def loop(dataset: tf.data.Dataset, *rest: object) -> None:
        if is_tracing.get():
            control_flow.for_stmt(iter(dataset), *rest)
        else:
            usual(dataset, *rest)

    loops[tf.data.Dataset] = loop


_compile_loops_over_datasets()


class _Opaque(Exception):
    """Only TensorFlow can tell which trace serves an argument."""


def _describe(value: object, leaves: list[Any]) -> object:
    """A key that is equal only for values which share a trace. Adds the tensors to `leaves`, in `tf.nest`'s order."""
    kind = type(value)
    if isinstance(value, EagerTensor):
        leaves.append(value)
        return kind, value._datatype_enum(), value._shape_tuple()
    if isinstance(value, _ARRAY_TYPES) and kind in _ARRAY_TYPES:
        leaves.append(value)
        return kind, value.dtype, value.shape
    if kind in _PLAIN_TYPES:
        return kind, value
    if type(value) is tuple or type(value) is list or (isinstance(value, tuple) and hasattr(value, "_fields")):
        return kind, *[_describe(item, leaves) for item in value]
    if type(value) is dict and all(type(name) is str for name in value):
        return kind, *[(name, _describe(value[name], leaves)) for name in sorted(value)]
    # Modules, Keras models and optimizers, which TensorFlow tells apart by identity.
    is_module = isinstance(value, tf.__internal__.tracking.AutoTrackable) and kind.__hash__ is object.__hash__
    if is_module and not hasattr(value, "__tf_tracing_type__"):
        return weakref.ref(value)
    raise _Opaque


class Dispatcher:
    """TensorFlow decides which trace serves a call. That takes far longer than a small program, so the decision is
    remembered as a shortcut: the program, and which of the call's tensors each of its arguments is."""

    def __init__(self, traced: tf.types.experimental.PolymorphicFunction, settings: Settings, watch: Watch) -> None:
        self.traced = traced
        self._settings = settings
        self._watch = watch
        self._programs: dict[object, Program] = {}
        self._shortcuts: dict[object, tuple[Program, list[int]] | None] = {}
        self._lock = threading.RLock()

    @classmethod
    def create(cls, function: Callable[..., Any], settings: Settings, options: Mapping[str, object]) -> "Dispatcher":
        return cls(tf.function(function, **options), settings, _get_watch(function))

    def bind(self, instance: object, owner: type | None) -> "Dispatcher":
        return Dispatcher(self.traced.__get__(instance, owner), self._settings, self._watch.copy())

    @tf.autograph.experimental.do_not_convert
    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> object:
        is_eager = tf.executing_eagerly()
        if tf.config.functions_run_eagerly() or (not is_eager and (is_tracing.get() or is_for_others())):
            return self.traced(*args, **kwargs)
        self._watch.calls += 1
        if is_eager:
            program, arguments = self._resolve(args, kwargs)
            return program.call(arguments)
        program = self._trace(args, kwargs)
        return program.call(self._flatten(program, args, kwargs))

    def print_ir(self, stage: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
        if not args and not kwargs and len(self._programs) == 1:
            return next(iter(self._programs.values())).print_ir(stage)
        return self._trace(args, kwargs).print_ir(stage)

    def find_trace(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Trace:
        """Without arguments, the only one so far."""
        if not args and not kwargs and len(self._programs) == 1:
            return next(iter(self._programs.values())).concrete
        return self.get_concrete_function(args, kwargs)

    def get_concrete_function(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Trace:
        with tracing():
            return self.traced.get_concrete_function(*args, **kwargs)

    def _resolve(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], has_borrowed: bool = False
    ) -> tuple[Program, list[Any]]:
        leaves: list[Any] = []
        try:
            key = _describe((args, kwargs) if kwargs else args, leaves), bool(kwargs)
        except _Opaque:
            key = None
        # Each replica of a strategy has its own trace.
        if tf.distribute.has_strategy():
            key = None
        if shortcut := self._shortcuts.get(key):
            return shortcut[0], [leaves[position] for position in shortcut[1]]
        if not has_borrowed and (borrowed := device.borrow_arguments((args, kwargs), self._settings)):
            return self._resolve(borrowed[0], borrowed[1], has_borrowed=True)
        originals: dict[int, Any] = {}
        if has_borrowed:
            (args, kwargs), originals = device.make_stand_ins((args, kwargs))
        elif any(type(leaf) is DeviceTensor for leaf in leaves):
            # On another target, TensorFlow copies it to the host each time.
            key = None
        program = self._trace(args, kwargs)
        arguments = device.restore(self._flatten(program, args, kwargs), originals)
        if key is not None and key not in self._shortcuts:
            if len(self._shortcuts) >= _MAX_SHORTCUTS:
                self._shortcuts.clear()
            self._shortcuts[key] = self._find_shortcut(program, args, kwargs)
        return program, arguments

    def _trace(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Program:
        if self.traced.input_signature is not None:
            args, kwargs = (), {}
        with self._lock:
            concrete = self.get_concrete_function(args, kwargs)
            if concrete not in self._programs:
                self._watch.note_compilation()
                self._programs[concrete] = Program(concrete, self._settings)
            return self._programs[concrete]

    def _flatten(self, program: Program, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        # The function's type has the defaults, and the trace's type has the conversions.
        bound = canonicalize_function_inputs(args, kwargs, self.traced.function_type, self.traced._default_values)
        trace_type = program.concrete.function_type
        return list(trace_type.unpack_inputs(canonicalize_function_inputs(bound.args, bound.kwargs, trace_type)))

    def _find_shortcut(
        self, program: Program, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Program, list[int]] | None:
        """Follows a distinct tensor from each leaf. There is no shortcut if TensorFlow converts or adds any."""
        positions: dict[int, int] = {}

        def mark(leaf: object) -> object:
            if type(leaf) is EagerTensor or type(leaf) is np.ndarray:
                leaf = tf.identity(leaf)
                positions[id(leaf)] = len(positions)
            return leaf

        try:
            marked = tf.nest.map_structure(mark, (args, kwargs))
            return program, [positions[id(tensor)] for tensor in self._flatten(program, *marked)]
        except (KeyError, TypeError, ValueError):
            return None
