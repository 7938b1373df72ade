"""The exception for any failure to load, compile or call a model."""

import re
import sys


class Error(Exception):
    """A failure to load, compile or call a model.

    Attributes:
        code: The name that TensorFlow has for the fault, such as `"InvalidArgument"`. `"Unimplemented"` marks what
            Spool does not support.
        node: The node of the graph that is at fault, if one is.
        message: What went wrong, without the code.
    """

    __module__ = "spool"

    # AutoGraph would turn it into an exception of its own.
    ag_pass_through = True
    code: str
    node: str | None

    def __init__(self, code: str, message: str | None = None, node: str | None = None) -> None:
        if message is None:
            # Keras raises an exception again as its type with only a longer message.
            cause = sys.exception()
            message = code
            code, node = (cause.code, cause.node) if isinstance(cause, Error) else ("Unknown", None)
        Exception.__init__(self, f"{code}: {message}")
        self.code, self._message, self.node = code, message, node

    @property
    def message(self) -> str:
        return self._message

    def __str__(self) -> str:
        return str(self.args[0])

    def __reduce__(self) -> tuple[object, ...]:
        return Error, (self.code, self.message, self.node)


def parse_error(text: bytes, path: bytes) -> Error:
    """The native module's errors read `Code: node: text` or `Code: node at file:line: text`, unless they begin with a
    path or with a sentence."""
    code, _, message = text.partition(b": ")
    named = re.match(rb"(\S+)(?: at .+?:\d+)?: ", message)
    named = named or re.search(rb"that Spool lacks: \S+ \(node (\S+)\)", message)
    node = named[1].decode(errors="replace") if named and not (path and named[1].startswith(path)) else None
    return Error(code.decode(), message.decode(errors="backslashreplace"), node)
