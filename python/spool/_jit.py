"""`spool.jit`. TensorFlow is imported only when a function is decorated."""

import functools
import inspect
import os
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast, overload

from . import _native
from ._executables import Settings, TensorSpec
from ._profile import Profile

Result = TypeVar("Result")


class Function(Generic[Result]):
    """A function that TensorFlow traces and Spool compiles, made by `jit`."""

    def __init__(self, function: Callable[..., Result], settings: Settings, tracing: Mapping[str, object]) -> None:
        try:
            from ._tensorflow.dispatch import Dispatcher
        except ModuleNotFoundError as cause:
            if cause.name == "tensorflow":
                cause.add_note("spool.jit traces with TensorFlow: pip install tensorflow")
            raise
        # A callable object, such as a Keras model, keeps its attributes to itself.
        functools.update_wrapper(self, function, updated=())
        self.__wrapped__ = function
        self._options = settings, tracing
        self._dispatcher = Dispatcher.create(function, settings, tracing)
        self._methods: weakref.WeakKeyDictionary[object, Dispatcher] = weakref.WeakKeyDictionary()

    def __call__(self, /, *args: object, **kwargs: object) -> Result:
        """Run the function, tracing and compiling it first if these kinds of arguments are new.

        Raises:
            Error: A node fails, or the function needs something that Spool lacks. No variable has then changed. The
                exception is also of the class in `tf.errors` that has its code.
        """
        return cast(Result, self._dispatcher.call(args, kwargs))

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        if instance is None or not hasattr(self.__wrapped__, "__get__"):
            return self
        if instance not in self._methods:
            self._methods[instance] = self._dispatcher.bind(instance, owner)
        method = object.__new__(type(self))
        # Only the bound function keeps the instance alive. The dispatcher refers to it weakly.
        bound = self.__wrapped__.__get__(instance, owner)
        vars(method).update(vars(self), __wrapped__=bound, _dispatcher=self._methods[instance])
        return method

    def __reduce__(self) -> tuple[object, ...]:
        """A copy traces and compiles afresh, as one of a `tf.function` does."""
        return type(self), (self.__wrapped__, *self._options)

    def __repr__(self) -> str:
        return f"spool.jit({self.__wrapped__!r})"

    # tf.saved_model.save keeps the attributes that are instances of tf.function's class, skips all others without a
    # word, and has no hook. So this passes for the tf.function that traces it.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._dispatcher.traced)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if name.startswith("__") or name == "_dispatcher":
                raise AttributeError(f"a spool.jit function has no attribute {name!r}")
            return getattr(self._dispatcher.traced, name)

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self.__wrapped__)

    @property
    def input_signature(self) -> tuple[Any, ...] | None:
        """The specs that `jit` was given, or None."""
        return cast(tuple[Any, ...] | None, self._dispatcher.traced.input_signature)

    @property
    def python_function(self) -> Callable[..., Result]:
        """The function that `jit` was given. That of a method is bound."""
        return self.__wrapped__

    def ir(self, stage: str, /, *args: object, **kwargs: object) -> str:
        """The program for these arguments after `stage`, which is one of `STAGES`.

        A `tf.TensorSpec` may stand for a tensor. With an `input_signature` or only one trace, no arguments are needed.
        """
        return self._dispatcher.print_ir(stage, args, kwargs)

    def save_library(
        self,
        path: str | os.PathLike[str],
        /,
        *args: object,
        name: str | None = None,
        triple: str | None = None,
        cpu: str | None = None,
        keep_variables: bool = False,
    ) -> None:
        """Write a library and its C header, as `spool-compile` does, with the variables' current values.

        Args:
            path: Ends in `.so` or `.a`.
            args: The function's arguments, as for `ir`.
            name: What the C functions start with. By default it comes from `path`.
            triple: The system to compile for, such as `"aarch64-linux-gnu"`.
            cpu: The oldest CPU to run on. By default this one, or with `triple` the oldest of all.
            keep_variables: Let callers read and set the variables that the function does not assign.

        Raises:
            Error: The function needs an op that only TensorFlow runs. Neither file has then changed.
        """
        from ._tensorflow.export import export

        if b"\0" in os.fsencode(path):
            raise ValueError("the path has a null byte")
        with tempfile.TemporaryDirectory() as folder:
            inputs = export(self._dispatcher.find_trace(args, {}), folder)
            entry = _native.Entry([TensorSpec(each, None, None) for each in inputs], (), "")
            choices = name or "", triple or "", cpu or "", bool(keep_variables)
            _native.save_library(os.fsencode(folder), os.fsencode(path), entry, self._options[0].get_native(), *choices)

    def get_concrete_function(self, /, *args: object, **kwargs: object) -> Callable[..., Any]:
        """TensorFlow's trace for these arguments, as `tf.saved_model.save` takes it. TensorFlow runs it, not Spool."""
        return self._dispatcher.get_concrete_function(args, kwargs)


@overload
def jit(
    function: Callable[..., Result],
    /,
    *,
    input_signature: Sequence[Any] | None = None,
    autograph: bool = True,
    reduce_retracing: bool = False,
    jit_compile: bool | None = None,
    fallback: bool = False,
    optimize: bool = True,
    threads: int | None = None,
    target: str = "cpu",
    device: int = 0,
    gpu_arch: str | None = None,
    tf32: bool = False,
    memory_limit: float | None = None,
    timeout: float | None = None,
    profile: Profile | None = None,
) -> Function[Result]: ...
@overload
def jit(
    *,
    input_signature: Sequence[Any] | None = None,
    autograph: bool = True,
    reduce_retracing: bool = False,
    jit_compile: bool | None = None,
    fallback: bool = False,
    optimize: bool = True,
    threads: int | None = None,
    target: str = "cpu",
    device: int = 0,
    gpu_arch: str | None = None,
    tf32: bool = False,
    memory_limit: float | None = None,
    timeout: float | None = None,
    profile: Profile | None = None,
) -> Callable[[Callable[..., Result]], Function[Result]]: ...
def jit(
    function: Callable[..., Result] | None = None,
    /,
    *,
    input_signature: Sequence[Any] | None = None,
    autograph: bool = True,
    reduce_retracing: bool = False,
    jit_compile: bool | None = None,
    fallback: bool = False,
    optimize: bool = True,
    threads: int | None = None,
    target: str = "cpu",
    device: int = 0,
    gpu_arch: str | None = None,
    tf32: bool = False,
    memory_limit: float | None = None,
    timeout: float | None = None,
    profile: Profile | None = None,
) -> Function[Result] | Callable[[Callable[..., Result]], Function[Result]]:
    """Compile a function, a method or a Keras model with Spool, in place of `tf.function(jit_compile=True)`.

    Arguments and results are those of `tf.function`. A call is one TensorFlow op, which assigns all of its
    variables or none. Ops whose effects are in TensorFlow, such as summaries, are called there. Any other that Spool
    cannot compile is an error, unless `fallback` is set.

    Args:
        function: What to compile. Without it, the result is a decorator.
        input_signature: As for `tf.function`. One compiled version serves every size of a dimension that is `None`.
        autograph: As for `tf.function`.
        reduce_retracing: As for `tf.function`.
        jit_compile: Accepted so that a `tf.function` needs only its name changed. Spool compiles whatever it is.
        fallback: Have TensorFlow run the ops that Spool lacks, and log which they are.
        optimize: False gives the reference code, as `spool-run -O0` does.
        threads: How many threads a call may use. By default one for each CPU that the process may use.
        target: Where to run: `"cpu"`, `"cuda"` or `"opencl"`. Only `"cuda"` takes tensors on its device.
        device: Which GPU to use.
        gpu_arch: What to compile for, such as `"sm_90"`, instead of the device's own architecture.
        tf32: Let large `float32` products on a GPU round their operands to TensorFloat-32, which is faster.
        memory_limit: How many bytes a call may hold at one time. Past that it fails with `ResourceExhausted`.
        timeout: How many seconds a call may take, not counting compilation. Past that it fails with
            `DeadlineExceeded`.
        profile: Gets the time of each node in each call.
    """
    settings = Settings(
        optimize, threads, target, device, gpu_arch, tf32, memory_limit, timeout, profile, bool(fallback)
    )
    tracing = {"input_signature": input_signature, "autograph": autograph, "reduce_retracing": reduce_retracing}

    def decorate(function: Callable[..., Result]) -> Function[Result]:
        return Function(function, settings, tracing)

    return decorate if function is None else decorate(function)
