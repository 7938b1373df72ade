"""Writes a trace as a SavedModel, which is what `spool.load` and the writer of libraries read."""

import itertools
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


def _name_inputs(concrete: Trace, arguments: list[tf.Tensor]) -> list[str]:
    """Only the signature names a tensor after its key in a dictionary."""
    leaves = tf.nest.flatten(concrete.structured_input_signature, expand_composites=True)
    given = [leaf.name for leaf in leaves if isinstance(leaf, tf.TensorSpec)]
    names: dict[str, None] = {}
    for position, argument in enumerate(arguments):
        stem = re.sub(r"\W", "_", (len(given) == len(arguments) and given[position]) or argument.op.name)
        choices = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(1)))
        names[next(name for name in choices if name not in names)] = None
    return list(names)


def _find_owners(concrete: Trace) -> list[object]:
    """The variables and tables that the trace captures."""
    owners = list(concrete.variables)
    handles = {id(variable.handle) for variable in owners}
    for capture in concrete.captured_inputs:
        if (owner := getattr(capture, "_parent_trackable", lambda: None)()) is not None:
            owners.append(owner)
        elif capture.dtype in (tf.resource, tf.variant) and id(capture) not in handles:
            raise Error(
                "Unimplemented", "the function uses a summary writer, dataset or the like, which needs spool.jit"
            )
    return owners


def export(concrete: Trace, folder: str) -> list[str]:
    """Saves the trace with the variables and tables that it captures. Gives the names of its inputs, in order."""
    captures = concrete.captured_inputs
    arguments = concrete.inputs[: len(concrete.inputs) - len(captures)]
    for argument in arguments:
        if argument.dtype in (tf.resource, tf.variant):
            raise Error("Unimplemented", f"{argument.op.name}: a variable, table or dataset cannot be an argument here")
    if not concrete.function_type.flat_outputs:
        raise Error("InvalidArgument", "the function returns no tensor, but a model needs an output")
    names = _name_inputs(concrete, arguments)

    def flat(*inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs = call_flat(concrete, [*inputs, *captures])
        return dict(zip(_name_outputs(concrete, len(outputs)), outputs, strict=True))

    root = tf.Module()
    root.captured = _find_owners(concrete)
    specs = [tf.TensorSpec(each.shape, each.dtype, name) for each, name in zip(arguments, names, strict=True)]
    with tracing():
        tf.saved_model.save(root, folder, tf.function(flat, autograph=False).get_concrete_function(*specs))
    return names
