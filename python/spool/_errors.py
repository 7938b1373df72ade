"""The exception for any failure to load, compile or call a model."""

import re


class Error(Exception):
    """A failure to load, compile or call a model.

    Attributes:
        code: The name that TensorFlow has for the fault, such as `"InvalidArgument"`. `"Unimplemented"` marks what
            Spool does not support.
        node: The node of the graph that is at fault, if one is.
        message: What went wrong, without the code.
    """

    __module__ = "spool"

    def __init__(self, code: str, message: str, node: str | None = None) -> None:
        Exception.__init__(self, code, message, node)

    @property
    def code(self) -> str:
        return str(self.args[0])

    @property
    def message(self) -> str:
        return str(self.args[1])

    @property
    def node(self) -> str | None:
        return None if self.args[2] is None else str(self.args[2])

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"

    def __reduce__(self) -> tuple[object, ...]:
        return Error, self.args


def parse_error(text: bytes, path: bytes) -> Error:
    """The native module's errors read `Code: node: text`, unless they begin with a path or with a sentence."""
    code, _, message = text.partition(b": ")
    named = re.match(rb"(\S+): ", message) or re.search(rb"that Spool lacks: \S+ \(node (\S+)\)", message)
    node = named[1].decode(errors="replace") if named and not (path and named[1].startswith(path)) else None
    return Error(code.decode(), message.decode(errors="backslashreplace"), node)
