"""Draws for sets, tallies, edit distance, and picking by rank."""

import numpy as np
import tensorflow as tf
from array_ops import sparse_indices
from draw import ANY, INDICES, REALS, WIDE_FLOATS, draws
from sparse_ops import row_splits, sparse

MEMBERS = [*INDICES, tf.int8, tf.int16, tf.uint8, tf.uint16]


def few_values(d, shape, dtype):
    return d.operand(d.rng.integers(0 if dtype.is_unsigned else -2, 4, shape), dtype)


def sparse_groups(d, name, groups, dtype, mixed=False):
    shape = [*groups, d.size()]
    indices = sparse_indices(d, shape)
    return {
        f"{name}_indices": d.operand(indices[::-1] if mixed else indices, tf.int64),
        f"{name}_values": few_values(d, [len(indices)], dtype),
        f"{name}_shape": d.sizes(shape, tf.int64),
    }


@draws("DenseToDenseSetOperation", "DenseToSparseSetOperation", "SparseToSparseSetOperation")
def set_operation(d, op):
    groups, dtype, operands = d.shape(1, 2), d.pick(MEMBERS), {}
    for name, kind in zip(["set1", "set2"], d.op_name.split("To"), strict=True):
        own = [size + d.chance(0.03) for size in groups]
        if kind.startswith("Dense"):
            operands[name] = few_values(d, [*own, d.size()], dtype)
        else:
            operands |= sparse_groups(d, name, own, dtype, mixed=d.chance(0.05))
    return op(set_operation=d.pick(["a-b", "b-a", "intersection", "union"]), **operands)


@draws("SetSize")
def set_size(d, op):
    return op(**sparse_groups(d, "set", d.shape(1, 2), d.pick(MEMBERS), mixed=d.chance(0.1)))


@draws("EditDistance")
def edit_distance(d, op):
    groups, dtype = d.shape(1, 2, empty=False), d.pick(INDICES + WIDE_FLOATS)
    hypothesis = sparse_groups(d, "hypothesis", [size + d.chance(0.2) for size in groups], dtype)
    return op(normalize=d.chance(), **hypothesis, **sparse_groups(d, "truth", groups, dtype))


@draws("DenseCountSparseOutput", "RaggedCountSparseOutput", "SparseCountSparseOutput")
def tally(d, op):
    shape, operands = d.shape(1, 2, empty=False), {}
    if d.op_name.startswith("Ragged"):
        splits = row_splits(d, shape[0])
        shape, operands = [splits[-1]], {"splits": d.operand(splits, tf.int64)}
    elif d.op_name.startswith("Sparse"):
        indices = sparse_indices(d, shape)
        operands = {"indices": d.operand(indices, tf.int64), "dense_shape": d.sizes(shape, tf.int64)}
        shape = [len(indices)]
    return op(
        values=d.indices(shape, 6),
        weights=d.tensor(d.pick([shape, [0]]), d.pick(WIDE_FLOATS + INDICES)),
        binary_output=d.chance(0.3),
        minlength=d.pick([-1, 3, 9]),
        maxlength=d.pick([-1, -1, 3, 9]),
        **operands,
    )


@draws("SparseSplit")
def sparse_split(d, op):
    shape = d.shape(1, 3, empty=False)
    operands = sparse(d, shape, d.pick(ANY), "indices values shape", mixed=True)
    return op(split_dim=d.sizes(d.axis(len(shape)), tf.int64), num_split=d.pick([1, 2, 2, 3]), **operands)


@draws("NthElement")
def nth_element(d, op):
    shape = d.shape(1, 3)
    return op(input=d.tensor(shape, d.pick(REALS)), n=d.indices([], shape[-1], tf.int32), reverse=d.chance())


@draws("InTopK")
def in_top_k(d, op):
    rows, classes = d.size(), d.size()
    scores = d.tensor([rows, classes], tf.float32, edges=True)
    return op(predictions=scores, targets=d.indices([rows], classes), k=d.between(0, 5))


@draws("UnravelIndex")
def unravel_index(d, op):
    shape, dtype = d.shape(1, 3), d.pick(INDICES)
    return op(indices=d.indices(d.shape(0, 1), int(np.prod(shape)), dtype), dims=d.sizes(shape, dtype))
