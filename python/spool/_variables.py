"""The variables of a loaded model, and their files."""

import contextlib
import os
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import BinaryIO

import numpy as np

from . import _native
from ._arrays import Array, to_array
from ._errors import Error
from ._executables import to_specs

StrPath = str | os.PathLike[str]

_FILE_ERROR_CODES: dict[type, str] = {FileNotFoundError: "NotFound", PermissionError: "PermissionDenied"}


class Variables(Mapping[str, Array]):
    """A model's variables by name. What is read is a copy, which is read-only lest a change to it seem to count."""

    def __init__(self, model: _native.Model) -> None:
        self._model = model
        self._dtypes = {spec.name: spec.dtype for spec in to_specs(model.variables)}

    def __iter__(self) -> Iterator[str]:
        return iter(self._dtypes)

    def __len__(self) -> int:
        return len(self._dtypes)

    def __contains__(self, name: object) -> bool:
        return name in self._dtypes

    def __getitem__(self, name: str) -> Array:
        self._check(name)
        (value,) = self._model.get_variables([name])
        value.flags.writeable = False
        return value

    def __setitem__(self, name: str, value: object) -> None:
        self.update({name: value})

    def update(self, values: Mapping[str, object]) -> None:
        """Set several variables between two calls, or else none of them. Each keeps its dtype and its shape."""
        for name in values:
            self._check(name)
        arrays = [to_array(value, f"variable '{name}'", self._dtypes[name]) for name, value in values.items()]
        self._model.set_variables(list(values), tuple(arrays))

    def __repr__(self) -> str:
        return f"<variables {', '.join(self)}>"

    def _check(self, name: str) -> None:
        if name not in self._dtypes:
            hint = "; a library has only those that it assigns, unless it was compiled with --keep-variables"
            raise KeyError(f"the model has no variable {name!r}{hint if self._model.is_library else ''}")


@contextlib.contextmanager
def _reporting_faults(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as cause:
        raise Error(_FILE_ERROR_CODES.get(type(cause), "FailedPrecondition"), f"{path}: {cause.strerror}") from cause


@contextlib.contextmanager
def _replace(path: StrPath) -> Iterator[BinaryIO]:
    """A new file, which takes the place of the one at `path` only once all of it is on the disk."""
    destination = os.path.realpath(path)
    if os.path.exists(destination) and not os.path.isfile(destination):
        raise Error("FailedPrecondition", f"{path} is not a file that can be replaced")
    temporary = os.path.join(os.path.dirname(destination), f".spool-{secrets.token_hex(8)}.tmp")
    try:
        with open(temporary, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(destination, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, destination)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(temporary)


def save(variables: Variables, path: StrPath) -> None:
    variables._model.check_is_spared(os.fsencode(path))
    values = variables._model.get_variables(list(variables))
    # np.savez would take some names for its own parameters.
    with _reporting_faults(path), _replace(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, value in zip(variables, values, strict=True):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, value, allow_pickle=False)


def load(variables: Variables, path: StrPath) -> None:
    values = {}
    try:
        with _reporting_faults(path), zipfile.ZipFile(path) as archive:
            for member in archive.namelist():
                with archive.open(member) as file:
                    values[member.removesuffix(".npy")] = np.lib.format.read_array(file, allow_pickle=False)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as cause:
        raise Error("DataLoss", f"{path} is not a whole .npz file: {cause}") from cause
    if missing := sorted(variables.keys() - values.keys()):
        raise Error("NotFound", f"{path} has no value for the variables {', '.join(missing)}")
    if unknown := sorted(values.keys() - variables.keys()):
        raise Error("NotFound", f"{path} has variables that the model lacks: {', '.join(unknown)}")
    for name, dtype in variables._dtypes.items():
        # The format has no bfloat16, and keeps it as raw bytes.
        if dtype == "bfloat16" and values[name].dtype == "V2":
            values[name] = values[name].view(dtype)
    variables.update(values)
