from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Any

from numpy.typing import NDArray

# A name, a dtype's name and a shape.
_Spec = tuple[str, str | None, Sequence[int | None] | None]

VERSION: str
DTYPES: list[str]
STAGES: list[str]
SHAPES_SUFFIX: str
PRESENT_SUFFIX: str

def import_numpy() -> None: ...
def view_bfloat16(value: object, /) -> NDArray[Any] | None: ...
def spool_compile(arguments: Sequence[bytes], /) -> int: ...
def spool_opt(arguments: Sequence[bytes], /) -> int: ...
def spool_run(arguments: Sequence[bytes], /) -> int: ...
def spool_translate(arguments: Sequence[bytes], /) -> int: ...
def register_op() -> None: ...
def register_kernel(definition: bytes, is_idle: bool, /) -> None: ...
def has_op(name: str, /) -> bool: ...
def hash_name(full_name: str, /) -> int: ...
def save_library(
    model: bytes, path: bytes, entry: Entry, options: Options, name: str, triple: str, cpu: str, keeps: bool, /
) -> None: ...

class Profile:
    def clear(self) -> None: ...
    def get_rows(self) -> list[tuple[bytes, str, int, float, float, float, float]]: ...
    def get_table(self) -> bytes: ...
    def get_trace(self) -> bytes: ...

class Options:
    def set_profile(self, profile: Profile) -> None: ...
    def __init__(
        self,
        optimize: bool,
        threads: int,
        target: str,
        device: int,
        gpu_arch: str,
        tf32: bool,
        memory_limit: int,
        timeout: float,
        /,
    ) -> None: ...

class Entry:
    def __init__(self, inputs: Sequence[_Spec], outputs: Sequence[str], signature: str, budget: int = 0, /) -> None: ...

class Order:
    key: str
    is_input_order_unknown: bool
    saved_order: list[str]
    are_outputs_sorted: bool
    # With whether each is a sequence, is optional, and has a default.
    forms: list[tuple[_Spec, bool, bool, bool]]

class DeviceArray:
    device: int
    dtype: str
    shape: list[int]
    @staticmethod
    def from_capsule(capsule: object, /) -> DeviceArray:
        """Raises BufferError for a tensor that Spool cannot use as it is."""
    def to_capsule(self, is_versioned: bool, copies: bool, /) -> object: ...
    def to_host(self) -> NDArray[Any]: ...

class Executable:
    @property
    def transferred_bytes(self) -> int:
        """To and from a GPU, by the call that ended last."""
    @property
    def assigns_variables(self) -> bool: ...
    @property
    def outputs(self) -> list[_Spec]: ...
    def call(self, values: tuple[object, ...], /) -> list[NDArray[Any]] | None:
        """None if a value is not an array that can be used as it is."""
    def call_on_device(self, values: tuple[object, ...], device: int, stream: int, /) -> list[object]:
        """Gives a `DeviceArray` for each output but strings."""

class Model:
    cuda_device: int | None
    is_library: bool
    keys: list[str]
    variables: list[_Spec]
    def __init__(self, path: bytes, options: Options, /) -> None: ...
    def describe_inputs(self, entry: Entry, /) -> list[_Spec]: ...
    def describe_order(self, entry: Entry, /) -> Order: ...
    def compile(self, entry: Entry, /) -> Executable: ...
    def print_ir(self, entry: Entry, stage: str, /) -> bytes: ...
    def get_variables(self, names: Sequence[str], /) -> list[NDArray[Any]]: ...
    def set_variables(self, names: Sequence[str], values: tuple[NDArray[Any], ...], /) -> None: ...
    def reset_variables(self) -> None: ...
    def check_is_spared(self, output: bytes, /) -> None:
        """Raises if writing to this path would overwrite the model."""

class Access(Enum):
    VALUE = auto()
    READ = auto()
    UPDATE = auto()
    READ_VALUE = auto()
    UPDATE_VALUE = auto()
    REPLAY = auto()

class VariableOp(Enum):
    NONE = auto()
    READ = auto()
    ASSIGN = auto()
    ADD = auto()
    SUBTRACT = auto()

class CalledOps:
    def __init__(self, ops: Sequence[VariableOp], foreign_inputs: Sequence[tuple[int, int, str]], /) -> None:
        """Each input has a position, and if it is a variable on the host, its dtype's number and name."""

class Trace:
    num_compiled: int
    def __init__(
        self,
        graph_def: bytes,
        inputs: Sequence[tuple[_Spec, int, bool]],
        fetches: Sequence[str],
        target: str,
        options: Options,
        advice: str,
        /,
    ) -> None:
        """With each input come TensorFlow's number for its dtype, and whether it is a variable."""
    def print_ir(self, stage: str, /) -> bytes: ...

class Exchange:
    address: int
    def __init__(
        self, stream: int, keeps_outputs: bool, inputs: dict[int, DeviceArray], identities: dict[int, str], /
    ) -> None: ...
    def take_outputs(self) -> dict[int, DeviceArray]: ...

class Call:
    number: int
    def __init__(
        self, trace: Trace, accesses: Sequence[Access], records: bool, called: CalledOps | None, exchanges: bool, /
    ) -> None: ...
    def execute(self, function: Callable[..., Any], /, *arguments: object) -> Any:  # noqa: ANN401 - that of `function`
        """Calls `function`, in which Ctrl-C cancels this call."""
