from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

# A name, a dtype's name and a shape.
_Spec = tuple[str, str | None, Sequence[int | None] | None]

VERSION: str
DTYPES: list[str]
STAGES: list[str]

def import_numpy() -> None: ...
def view_bfloat16(value: object, /) -> NDArray[Any] | None: ...
def spool_compile(arguments: Sequence[bytes], /) -> int: ...
def spool_opt(arguments: Sequence[bytes], /) -> int: ...
def spool_run(arguments: Sequence[bytes], /) -> int: ...

class Options:
    def __init__(
        self,
        inputs: Sequence[_Spec],
        variables: Sequence[_Spec],
        outputs: Sequence[str],
        signature: str,
        optimize: bool,
        threads: int,
        target: str,
        device: int,
        gpu_arch: str,
        memory_limit: int,
        timeout: float,
        /,
    ) -> None: ...

class Executable:
    @property
    def has_variables(self) -> bool: ...
    @property
    def inputs(self) -> list[_Spec]: ...
    @property
    def outputs(self) -> list[_Spec]: ...
    def call(self, values: tuple[object, ...], /) -> list[NDArray[Any]] | None:
        """None if a value is not an array that can be used as it is."""
    def reset_variables(self) -> None: ...

class Source:
    @staticmethod
    def open(path: bytes, /) -> Source: ...
    @staticmethod
    def parse(graph_def: bytes, /) -> Source: ...
    @property
    def is_library(self) -> bool: ...
    def describe_inputs(self, options: Options, /) -> list[_Spec] | None:
        """None if only compiling can tell."""
    def compile(self, options: Options, /) -> Executable: ...
    def print_ir(self, options: Options, stage: str, /) -> bytes: ...
