"""`spool.load`, and the models that it gives."""

import operator
import os
import pathlib
import tempfile
import types
from collections.abc import Mapping, Sequence
from typing import Any

from . import _native, _variables
from ._errors import Error
from ._executables import Entry, Settings, TensorSpec, to_budget
from ._forms import FormSignature
from ._profile import Profile
from ._signature import Signature
from ._variables import StrPath, Variables


class Model:
    """A model and its variables, made by `load`. It stands for the signature that `load` chose."""

    def __init__(self, chosen: Signature, signatures: Mapping[str, Signature], variables: Variables) -> None:
        self._chosen = chosen
        self._signatures = types.MappingProxyType(signatures)
        self._variables = variables

    @property
    def signatures(self) -> Mapping[str, Signature]:
        """The signatures of a SavedModel or a library, or the functions of MLIR. All work on the same variables."""
        return self._signatures

    @property
    def variables(self) -> Variables:
        """The variables by name, to read and to set."""
        return self._variables

    @property
    def inputs(self) -> tuple[TensorSpec, ...]:
        """See `Signature.inputs`."""
        return self._chosen.inputs

    @property
    def outputs(self) -> tuple[TensorSpec, ...]:
        """See `Signature.outputs`."""
        return self._chosen.outputs

    def __call__(self, /, *args: object, **kwargs: object) -> Any:  # noqa: ANN401 - the model decides
        """See `Signature.__call__`."""
        return self._chosen.__call__(*args, **kwargs)

    def ir(self, stage: str, /, *args: object, **kwargs: object) -> str:
        """See `Signature.ir`."""
        return self._chosen.ir(stage, *args, **kwargs)

    def reset_variables(self) -> None:
        """Give the variables the values that they were saved with."""
        self._variables._model.reset_variables()

    def save_variables(self, path: StrPath) -> None:
        """Write the variables to an `.npz` file, which is replaced whole or not at all."""
        _variables.save(self._variables, path)

    def load_variables(self, path: StrPath) -> None:
        """Set the variables from an `.npz` file that has all of them and nothing else. A failure changes none."""
        _variables.load(self._variables, path)

    def __repr__(self) -> str:
        return f"<spool.Model{self._chosen._describe()}>"


def _has_all_ops(entry: Entry) -> bool:
    try:
        entry.model.describe_inputs(entry.get_native())
    except Error:
        return False
    return True


def _list_names(names: str | Sequence[str] | None) -> list[str]:
    listed = [names] if isinstance(names, str) else list(names or ())
    if not all(isinstance(name, str) for name in listed):
        raise TypeError(f"expects names as strings, but got {names!r}")
    return listed


def _open(source: Any, settings: Settings) -> tuple[_native.Model, list[str]]:  # noqa: ANN401 - see `load`
    """Also gives the names of a function's inputs, in order."""
    if isinstance(source, str | bytes | os.PathLike):
        if b"\0" in os.fsencode(source):
            raise ValueError("the path has a null byte; a model in memory must be a ModelProto or a GraphDef")
        return _native.Model(os.fsencode(os.path.abspath(source)), settings.get_native()), []
    with tempfile.TemporaryDirectory() as folder:
        if name := {"GraphDef": "graph.pb", "ModelProto": "model.onnx"}.get(type(source).__name__):
            path = pathlib.Path(folder, name)
            path.write_bytes(source.SerializeToString())
            try:
                return _open(path, settings)
            except Error as error:
                if error.code != "NotFound":
                    raise
                missing = error.message.removeprefix(folder + os.sep)
                raise Error(
                    "NotFound", f"a model in memory must hold its weights, so load its file: {missing}"
                ) from None
        if not hasattr(type(source), "captured_inputs"):
            raise TypeError(f"expects a path, a ModelProto, a concrete function or a GraphDef, but got {source!r}")
        from ._tensorflow.export import export

        inputs = export(source, folder)
        return _open(folder, settings)[0], inputs


def load(
    path: str | bytes | os.PathLike[str] | os.PathLike[bytes] | object,
    *,
    signature: str | None = None,
    inputs: str | Sequence[str] | None = None,
    outputs: str | Sequence[str] | None = None,
    specialize: bool = False,
    cache_size: int = 16,
    optimize: bool = True,
    threads: int | None = None,
    target: str = "cpu",
    device: int = 0,
    gpu_arch: str | None = None,
    tf32: bool = False,
    memory_limit: float | None = None,
    timeout: float | None = None,
    profile: Profile | None = None,
    gradient_budget: float | None = None,
) -> Model:
    """Compile a model for this machine. This needs no TensorFlow.

    Args:
        path: A SavedModel folder, a GraphDef, a `.onnx`, `.mlir` or `.mlirbc` file, or a library from `spool-compile`.
            Or a `ModelProto`, a `GraphDef` object, or a concrete function, of whose variables the model gets a copy.
        signature: The SavedModel's signature or the MLIR function. By default `serving_default` or `main`, or else
            the only one.
        inputs: The tensors to feed, in the order in which a call takes them. By default the signature's inputs,
            which a call may have to name, or the placeholders that the outputs need.
        outputs: The tensors to fetch. By default the signature's outputs, sorted with numbers in numeric order, or the
            graph's final tensors.
        specialize: Compile on the first call with each set of shapes, which gives faster code. By default the model is
            compiled once, here, and dimensions that it leaves unknown stay dynamic.
        cache_size: How many compiled versions to keep. The one that was used least recently goes first.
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
        gradient_budget: For outputs such as `grad(loss,w)`: a loop that would record more bytes keeps checkpoints.

    Raises:
        Error: The model cannot be read, or needs something that Spool lacks. If no signature was asked for and another
            may run, an error in the default one waits for its first use.
    """
    settings = Settings(optimize, threads, target, device, gpu_arch, tf32, memory_limit, timeout, profile)
    if operator.index(cache_size) < 1:
        raise ValueError(f"cache_size must be at least 1, but is {cache_size}")
    model, order = _open(path, settings)
    # An empty key would stand for the default signature.
    entries = {key: Entry(model, key) for key in model.keys if key or len(model.keys) == 1}
    signatures = {key: Signature(entry, specialize, cache_size) for key, entry in entries.items()}
    entry = Entry(
        model, signature or "", _list_names(inputs) or order, _list_names(outputs), to_budget(gradient_budget)
    )
    chosen = Signature(entry, specialize, cache_size)
    try:
        found = model.describe_order(entry.get_native())
        if found.forms:
            chosen = FormSignature(entry, specialize, cache_size)
        elif not entry.inputs and not entry.outputs:
            chosen = signatures.get(found.key, chosen)
            entries.pop(found.key, None)
        chosen._prepare()
    except Error:
        if entry != Entry(model, "", [], []) or not any(map(_has_all_ops, entries.values())):
            raise
    return Model(chosen, signatures, Variables(model))
