"""ONNX's sequences and optionals, which compiled code takes and gives as plain tensors.

`kShapesSuffix` in ModelSource.h describes those.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ._arrays import Array, to_array
from ._errors import Error
from ._executables import TensorSpec
from ._native import PRESENT_SUFFIX, SHAPES_SUFFIX


def flatten(items: object, spec: TensorSpec) -> tuple[Array, Array]:
    """The elements and the shapes of a sequence, whose items `spec` describes."""
    if not isinstance(items, list | tuple):
        raise Error("InvalidArgument", f"input '{spec.name}' must be a list, but got {type(items).__name__}")
    arrays = [to_array(item, f"an item of input '{spec.name}'", spec.dtype) for item in items]
    shapes = np.zeros((len(arrays), 1 + max((array.ndim for array in arrays), default=0)), np.int64)
    for row, array in zip(shapes, arrays, strict=True):
        if array.dtype.name != spec.dtype:
            raise Error("InvalidArgument", f"the items of input '{spec.name}' must be {spec.dtype}, not {array.dtype}")
        row[: 1 + array.ndim] = array.ndim, *array.shape
    return np.concatenate([np.zeros(0, spec.dtype), *(array.ravel() for array in arrays)]), shapes


def _unflatten(elements: Array, shapes: Array) -> list[Array]:
    items, start = [], 0
    for rank, *sizes in shapes.tolist():
        end = start + math.prod(sizes[:rank])
        items.append(elements[start:end].reshape(sizes[:rank]))
        start = end
    return items


def assemble(specs: Sequence[TensorSpec], arrays: Sequence[Any]) -> list[object]:
    """The outputs of a model, from what its code gave."""
    outputs: list[object] = []
    for position, (spec, array) in enumerate(zip(specs, arrays, strict=True)):
        if spec.name.endswith(SHAPES_SUFFIX):
            outputs[-1] = _unflatten(np.asarray(arrays[position - 1]), np.asarray(array))
        elif not spec.name.endswith(PRESENT_SUFFIX):
            outputs.append(array)
        elif not array:
            outputs[-1] = None
    return outputs


def describe(specs: Iterable[TensorSpec]) -> list[TensorSpec]:
    """The outputs that `assemble` gives. A sequence has the dtype of its items, and no shape."""
    outputs: list[TensorSpec] = []
    for spec in specs:
        if spec.name.endswith(SHAPES_SUFFIX):
            outputs[-1] = outputs[-1]._replace(shape=None)
        elif not spec.name.endswith(PRESENT_SUFFIX):
            outputs.append(spec)
    return outputs
