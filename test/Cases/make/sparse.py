"""Cases for SparseSlice and SparseSliceGrad: writes ../recorded/sparse/."""

import numpy as np
import tensorflow as tf
from arrays import NUMBERS, Group, ramp, raw
from casefile import CASES, i64

case = Group(CASES / "sparse")

POINTS = i64([[0, 0], [0, 3], [1, 1], [1, 4], [2, 2], [3, 1], [3, 3]])  # sorted, within [4, 5]
SHAPE = i64([4, 5])


def cut(indices, values, shape, start, size):
    return list(raw.SparseSlice(indices=indices, values=values, shape=shape, start=start, size=size))


def grad(backprop, indices, start, kept):
    return raw.SparseSliceGrad(
        backprop_val_grad=backprop, input_indices=indices, input_start=start, output_indices=kept
    )


def cut_and_grad(indices, values, shape, start, size):
    """The slice, then its own values sent back as the gradient."""
    kept, picked, found = cut(indices, values, shape, start, size)
    return kept, picked, found, grad(picked, indices, start, kept)


# SparseSlice, with its gradient where that adds something


@case(loose="at x")
def window(at=POINTS, x=ramp(7), shape=SHAPE, start=i64([1, 1]), size=i64([2, 3])):
    """The window is half open, kept indices are shifted by start, and dropped entries get a zero gradient."""
    return cut_and_grad(at, x, shape, start, size)


@case()
def window_is_clipped(at=POINTS, x=ramp(7, dtype=np.bool_), shape=SHAPE, start=i64([2, 1]), size=i64([9, 9])):
    """The output shape is clipped to the input shape; false values are entries like any other."""
    return cut(at, x, shape, start, size)


@case()
def window_outside(at=POINTS, x=ramp(7), shape=SHAPE, start=i64([6, 1]), size=i64([2, 2])):
    """A window past the end is empty in that dimension only, and the gradient is all zeros."""
    return cut_and_grad(at, x, shape, start, size)


@case()
def negative_start(at=POINTS, x=ramp(7), shape=SHAPE, start=i64([-1, -2]), size=i64([3, 9])):
    """A negative start pads at the front, so the output can be larger than the input."""
    return cut_and_grad(at, x, shape, start, size)


@case(loose="at x")
def no_entries(at=POINTS[:0], x=ramp(0), shape=SHAPE, start=i64([1, 1]), size=i64([2, 0])):
    """A tensor without entries, and a size of zero, are legal."""
    return cut_and_grad(at, x, shape, start, size)


@case()
def unsorted_duplicates(
    at=i64([[3, 1], [1, 1], [0, 0], [3, 1], [1, 2]]), x=ramp(5), shape=SHAPE, start=i64([1, 1]), size=i64([3, 3])
):
    """Entries keep their input order; repeats are neither merged nor refused."""
    return cut_and_grad(at, x, shape, start, size)


@case()
def indices_are_not_checked(at=i64([[-1], [2], [7]]), x=ramp(3), shape=i64([4]), start=i64([1]), size=i64([50])):
    """Selection uses the unclipped window, so an index outside the shape can be kept."""
    return cut_and_grad(at, x, shape, start, size)


@case()
def wide_coordinates(
    at=i64([[0, 5, 1], [1, 2**40, 0], [1, 2**40 + 3, 1], [1, 2**41, 1]]),
    x=ramp(4, dtype=np.float64),
    shape=i64([2, 2**42, 2]),
    start=i64([1, 2**40, 0]),
    size=i64([1, 2**33, 2]),
):
    """Coordinates are 64-bit and the dense shape is never allocated."""
    return cut_and_grad(at, x, shape, start, size)


@case()
def every_dtype(at=POINTS, x=ramp(7), shape=SHAPE, start=i64([0, 2]), size=i64([3, 3])):
    """Both ops work for every numeric dtype."""
    return [cut_and_grad(at, tf.cast(x, dtype), shape, start, size)[1::2] for dtype in NUMBERS]


@case(fails=True)
def negative_size(at=POINTS, x=ramp(7), shape=SHAPE, start=i64([0, 0]), size=i64([2, -1])):
    """A size of -1 does not mean "to the end"; it is refused."""
    return cut(at, x, shape, start, size)


@case(fails=True, loose="at x")
def values_count_mismatch(at=POINTS, x=ramp(6), shape=SHAPE, start=i64([0, 0]), size=i64([2, 2])):
    """There must be one value for each row of indices."""
    return cut(at, x, shape, start, size)


# SparseSliceGrad on its own


@case(loose="g kept")
def grad_any_subsequence(g=ramp(3, start=10), at=POINTS, start=i64([0, 1]), kept=i64([[0, -1], [1, 3], [3, 0]])):
    """The output indices need not come from a window: any in-order subsequence of the input will do."""
    return grad(g, at, start, kept)


@case()
def grad_first_duplicate_wins(g=ramp(2, start=10), at=i64([[2], [5], [2], [2]]), start=i64([2]), kept=i64([[0], [0]])):
    """Each output row claims the earliest matching input row not yet passed; nothing is summed."""
    return grad(g, at, start, kept)


@case()
def grad_through_two_slices(at=POINTS, x=ramp(7), shape=SHAPE, start=i64([1, 0]), size=i64([3, 4])):
    """tf.gradients chains one SparseSliceGrad for each slice."""
    values = cut(*cut(at, x, shape, start, size), start, size)[1]
    return values, tf.gradients(values * values, x)


@case(fails=True)
def grad_out_of_order(g=ramp(2), at=POINTS, start=i64([1, 1]), kept=i64([[1, 1], [0, 0]])):
    """Matching is one forward pass, so rows that all exist but are out of order fail, with code Internal."""
    return grad(g, at, start, kept)


@case(fails=True, loose="g kept")
def grad_count_mismatch(g=ramp(3), at=POINTS, start=i64([1, 1]), kept=i64([[0, 0], [1, 1]])):
    """There must be one gradient for each row of output indices."""
    return grad(g, at, start, kept)


@case(fails=True, loose="start")
def grad_start_wrong_length(g=ramp(1), at=POINTS, start=i64([1]), kept=i64([[0, 0]])):
    """input_start must have one entry for each dimension."""
    return grad(g, at, start, kept)


if __name__ == "__main__":
    case.write()
