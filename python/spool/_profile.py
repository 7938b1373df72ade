"""`spool.Profile`."""

import os
from pathlib import Path
from typing import NamedTuple, Self

from . import _native


class Row(NamedTuple):
    """The runs of one kernel, routine or loop. `seconds` includes the rows that ran inside it."""

    node: str
    what: str
    runs: int
    seconds: float
    own_seconds: float
    flops: float
    bytes: float


class Profile:
    """Adds up where the time goes in the calls of each function or model that has it as its option `profile`.

    Printing it gives a table of the slowest nodes.
    """

    __module__ = "spool"

    def __init__(self) -> None:
        self._native = _native.Profile()

    @property
    def rows(self) -> list[Row]:
        """Those with the most time of their own come first."""
        return [Row(row[0].decode(errors="backslashreplace"), *row[1:]) for row in self._native.get_rows()]

    def write_trace(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON file that Perfetto opens."""
        Path(path).write_bytes(self._native.get_trace())

    def clear(self) -> None:
        """Forget the calls so far, such as one that warmed the caches."""
        self._native.clear()

    def __str__(self) -> str:
        return self._native.get_table().decode(errors="backslashreplace").rstrip()

    def __deepcopy__(self, _: object) -> Self:
        """A copy of a function goes on adding to it."""
        return self
