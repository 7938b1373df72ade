"""Spool's errors as TensorFlow's too, so that code which catches those goes on working."""

import functools
import sys
from typing import Any

import tensorflow as tf

from .._errors import Error, parse_error


@functools.cache
def _get_type(code: str) -> type[Error]:
    theirs = getattr(tf.errors, f"{code}Error", tf.errors.UnknownError)

    def initialize(self: Error, node_def: object, op: object, message: str, error_code: int | None = None) -> None:
        """Keras and AutoGraph raise a `tf.errors.OpError` again through these parameters."""
        cause = sys.exception()
        Error.__init__(self, code, message, cause.node if isinstance(cause, Error) else None)

    members = {"__module__": "spool", "__init__": initialize, "error_code": theirs(None, None, "").error_code}
    return type("Error", (Error, theirs), members | {"op": None, "node_def": None, "experimental_payloads": {}})


def for_tensorflow(error: Error) -> Error:
    kind: Any = _get_type(error.code)
    converted: Error = kind(None, None, error.message)
    converted.node = error.node
    return converted


def find_own(error: tf.errors.OpError) -> Error | None:
    """The error of Spool's kernel that this stands for, if there is one."""
    text = error.experimental_payloads.get(b"spool")
    return None if text is None else parse_error(text, b"")
