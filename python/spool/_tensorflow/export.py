"""Writes a trace as a SavedModel, which is what `spool.load` and the writer of libraries read."""

import re

import tensorflow as tf

from .._errors import Error
from .graph import Trace, call_flat, tracing


def _name_outputs(concrete: Trace, count: int) -> list[str]:
    structure = concrete.structured_outputs
    is_named = isinstance(structure, dict) and all(isinstance(x, str) and tf.is_tensor(structure[x]) for x in structure)
    # A sparse or ragged value has several tensors.
    if is_named and len(structure) == count:
        return sorted(structure)
    return [f"output_{index}" for index in range(count)]


def export(concrete: Trace, folder: str) -> list[str]:
    """Saves the trace with the variables and tables that it captures. Gives the names of its inputs, in order."""
    captures = concrete.captured_inputs
    arguments = concrete.inputs[: len(concrete.inputs) - len(captures)]
    for argument in arguments:
        if argument.dtype in (tf.resource, tf.variant):
            raise Error("Unimplemented", f"{argument.op.name}: a variable, table or dataset cannot be an argument here")
    names = [re.sub(r"\W", "_", argument.op.name) for argument in arguments]

    def flat(*inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs = call_flat(concrete, [*inputs, *captures])
        return dict(zip(_name_outputs(concrete, len(outputs)), outputs, strict=True))

    root = tf.Module()
    owners = (each._parent_trackable() for each in captures if hasattr(each, "_parent_trackable"))
    root.captured = [*concrete.variables, *(owner for owner in owners if owner is not None)]
    specs = [tf.TensorSpec(each.shape, each.dtype, name) for each, name in zip(arguments, names, strict=True)]
    with tracing():
        tf.saved_model.save(root, folder, tf.function(flat, autograph=False).get_concrete_function(*specs))
    return names
