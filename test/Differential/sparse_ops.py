"""Draws for segments, bins, sets, and sparse and ragged tensors."""

import numpy as np
import tensorflow as tf
from array_ops import sparse_indices
from draw import ANY, INDICES, INTEGERS, REALS, WIDE_FLOATS, draws, raw

WIDE_REALS = WIDE_FLOATS + INDICES


def sorted_ids(d, count):
    ids = d.rng.integers(0, 5, count)
    return ids if d.chance(0.08) else np.sort(ids)


@draws("SegmentMax", "SegmentMean", "SegmentMin", "SegmentProd")
def segments(d, op):
    shape, is_extreme = d.shape(1), d.op_name.endswith(("Max", "Min"))
    values = d.tensor(shape, d.pick(REALS if is_extreme else [*WIDE_REALS, tf.complex64]))
    return op(data=values, segment_ids=d.operand(sorted_ids(d, shape[0]), d.pick(INDICES)))


@draws("UnsortedSegmentMin", "UnsortedSegmentProd")
def unsorted_segments(d, op):
    shape, count = d.shape(1), d.size()
    ids = d.indices(shape[: d.between(0, len(shape))], count)
    return op(data=d.tensor(shape, d.pick(WIDE_FLOATS + INTEGERS)), segment_ids=ids, num_segments=d.sizes(count))


@draws(*(name for name in dir(raw) if name.startswith("SparseSegment")))
def sparse_segments(d, op):
    shape, count = d.shape(1, 3, empty=False), d.size(empty="Grad" not in d.op_name)
    dtype = d.pick([*WIDE_FLOATS, tf.float16, tf.int32])
    operands = {"indices": d.indices([count], shape[0])}
    operands["segment_ids"] = d.operand(sorted_ids(d, count), d.pick(INDICES))
    if "Grad" in d.op_name:
        operands["dense_output_dim0" if d.op_name.endswith("V2") else "output_dim0"] = d.sizes(shape[0], tf.int32)
        return op(grad=d.tensor([d.pick([4, 5, 5, 5, 6, 6]), *shape[1:]], dtype), **operands)
    if d.op_name.endswith("Segments"):
        operands["num_segments"] = d.sizes(d.between(4, 7), tf.int32)
    return op(data=d.tensor(shape, dtype), **operands)


def row_splits(d, rows):
    return np.cumsum([0, *d.rng.integers(0, 4, rows)])


@draws("Bincount", "DenseBincount", "RaggedBincount", "SparseBincount")
def bincount(d, op):
    index_type = tf.int32 if d.op_name == "Bincount" else d.pick(INDICES)
    operands = {} if d.op_name == "Bincount" else {"binary_output": d.chance(0.3)}
    name, shape = "arr" if d.op_name == "Bincount" else "input", d.shape(1, 2)
    if d.op_name == "SparseBincount":
        indices = sparse_indices(d, shape)
        operands |= {"indices": d.operand(indices, tf.int64), "dense_shape": d.sizes(shape, tf.int64)}
        name, shape = "values", [len(indices)]
    elif d.op_name == "RaggedBincount":
        splits = row_splits(d, d.size(empty=False))
        operands["splits"] = d.operand(splits, tf.int64)
        name, shape = "values", [splits[-1]]
    # TensorFlow does not check every sparse value.
    lowest = -1 if d.op_name != "SparseBincount" and d.chance(0.1) else 0
    operands[name] = d.operand(d.rng.integers(lowest, 7, shape), index_type)
    weights = d.tensor(d.pick([shape, [0]]), d.pick(WIDE_REALS))
    return op(size=d.sizes(d.between(0, 9), index_type), weights=weights, **operands)


@draws("HistogramFixedWidth")
def histogram(d, op):
    dtype, low = d.pick(WIDE_REALS), d.between(-3, 1)
    values = np.round(d.values(d.shape(), dtype, edges=dtype.is_floating), 1)
    bounds = d.operand([low, low + d.between(0, 9)], dtype)
    count = d.sizes(d.pick([1, 3, 10, 30]), tf.int32)
    return op(values=d.operand(values, dtype), value_range=bounds, nbins=count, dtype=d.pick(INDICES))


@draws("Bucketize")
def bucketize(d, op):
    boundaries = np.sort(np.round(d.rng.normal(0, 4, d.size())) / 2)
    return op(input=d.tensor(d.shape(), d.pick(WIDE_REALS), edges=True), boundaries=boundaries.tolist())


@draws("UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2")
def unique(d, op):
    dtype, flags = d.pick([*REALS, tf.bool]), {"out_idx": d.pick(INDICES)}
    if d.op_name.endswith("V2") and d.chance(0.8):
        shape = d.shape(1, 3, empty=False)
        return op(x=d.operand(d.rng.integers(0, 2, shape), dtype), axis=d.sizes([d.axis(len(shape))]), **flags)
    flags |= {"axis": d.sizes([])} if d.op_name.endswith("V2") else {}
    # TensorFlow's table gives no stable answer for NaN.
    return op(x=d.operand(np.round(d.values([d.pick([0, 1, 5, 20, 40])], dtype)) + 0, dtype), **flags)


@draws("ListDiff")
def list_diff(d, op):
    dtype = d.pick(REALS)
    x, y = (d.operand(d.rng.integers(0, 9, d.pick([0, 1, 5, 20])), dtype) for _ in range(2))
    return op(x=x, y=y, out_idx=d.pick(INDICES))


@draws("ParallelDynamicStitch")
def parallel_stitch(d, op):
    rows, rest, dtype = d.size(empty=False), d.shape(0, 2), d.pick(ANY)
    parts = np.array_split(d.rng.permutation(rows), d.between(1, 3))
    indices = [d.operand(part, tf.int32, constant=0.5) for part in parts]
    return op(indices=indices, data=[d.tensor([len(part), *rest], dtype) for part in parts])


def sparse(d, shape, dtype, names, mixed=False):
    """The three operands of a sparse tensor, by their `names`. If `mixed`, its entries may be out of order."""
    indices = sparse_indices(d, shape)
    indices = d.rng.permutation(indices) if mixed and d.chance(0.7) else indices
    parts = d.operand(indices, tf.int64), d.tensor([len(indices)], dtype), d.sizes(shape, tf.int64)
    return dict(zip(names.split(), parts, strict=True))


@draws("SparseReorder")
def reorder(d, op):
    return op(**sparse(d, d.shape(1, 3), d.pick(ANY), "input_indices input_values input_shape", mixed=True))


@draws("SparseReshape")
def reshape(d, op):
    shape = d.shape(1, 3)
    new = [*d.rng.permutation(shape), 1] if d.chance() else [np.prod(shape[:2]), *shape[2:]]
    if d.chance():
        new[d.between(0, len(new) - 1)] = d.pick([-1, -1, -1, -1, 5])
    indices = d.operand(sparse_indices(d, shape), tf.int64)
    return op(input_indices=indices, input_shape=d.sizes(shape, tf.int64), new_shape=d.sizes(new, tf.int64))


@draws("SparseConcat")
def concat(d, op):
    shape, dtype, parts = d.shape(1, 3), d.pick(ANY), []
    axis = d.between(-len(shape), len(shape) - 1)
    for _ in range(d.between(2, 3)):
        shape[axis if d.chance(0.95) else 0] = d.between(1, 4)
        parts.append(sparse(d, shape, dtype, "indices values shapes"))
    return op(**{name: [part[name] for part in parts] for name in parts[0]}, concat_dim=axis)


@draws("RaggedFillEmptyRows", "SparseFillEmptyRows")
def fill_empty_rows(d, op):
    shape, count, dtype = d.shape(1, 3, empty=False), d.size(), d.pick(ANY)
    operands = {"values": d.tensor([count], dtype), "default_value": d.tensor([], dtype)}
    if d.op_name.startswith("Ragged"):
        return op(value_rowids=d.indices([count], shape[0], tf.int64), nrows=d.sizes(shape[0], tf.int64), **operands)
    indices = d.indices([count, len(shape)], shape, tf.int64)
    return op(indices=indices, dense_shape=d.sizes(shape, tf.int64), **operands)


@draws("RaggedFillEmptyRowsGrad", "SparseFillEmptyRowsGrad")
def fill_empty_rows_grad(d, op):
    count = d.size()
    places = d.indices([d.between(0, count)], count, tf.int64)
    return op(reverse_index_map=places, grad_values=d.tensor([count], d.pick(WIDE_REALS)))


@draws("SparseTensorDenseAdd")
def add_to_dense(d, op):
    shape, dtype, count, index_type = d.shape(1, 3), d.pick([*WIDE_REALS, tf.complex64]), d.size(), d.pick(INDICES)
    indices, values = d.indices([count, len(shape)], shape, index_type), d.tensor([count], dtype)
    return op(a_indices=indices, a_values=values, a_shape=d.sizes(shape, index_type), b=d.tensor(shape, dtype))


@draws("SparseDenseCwiseAdd", "SparseDenseCwiseDiv", "SparseDenseCwiseMul")
def with_dense(d, op):
    shape, dtype = d.shape(1, 3), d.pick(WIDE_REALS)
    dense = d.values(d.broadcastable(shape), dtype)
    # TensorFlow crashes on dividing an integer by zero.
    dense = d.operand(np.where(dense == 0, 1, dense), dtype)
    return op(**sparse(d, shape, dtype, "sp_indices sp_values sp_shape", mixed=True), dense=dense)


@draws("SparseReduceMax", "SparseReduceMaxSparse", "SparseReduceSum", "SparseReduceSumSparse")
def reduce(d, op):
    shape = d.shape(1, 3)
    operands = sparse(d, shape, d.pick(WIDE_REALS), "input_indices input_values input_shape", mixed=True)
    axes = d.sizes([d.axis(len(shape)) for _ in range(d.between(0, 2))], tf.int32)
    return op(**operands, reduction_axes=axes, keep_dims=d.chance())


@draws("SparseSoftmax")
def softmax(d, op):
    return op(**sparse(d, d.shape(2, 3), d.pick(WIDE_FLOATS), "sp_indices sp_values sp_shape", mixed=True))


@draws("SparseAdd", "SparseAddGrad", "SparseSparseMaximum", "SparseSparseMinimum")
def combine(d, op):
    shape, dtype = d.shape(1, 3), d.pick([*WIDE_REALS, tf.complex64])
    operands = sparse(d, shape, dtype, "a_indices a_values a_shape")
    shape[0] += d.chance(0.05)
    operands |= sparse(d, shape, dtype, "b_indices b_values b_shape")
    if d.op_name.startswith("SparseSparse"):
        return op(**operands)
    total = raw.SparseAdd(**operands, thresh=d.operand(d.pick([0, 1.005, 3.005]), dtype.real_dtype))
    if d.op_name == "SparseAdd":
        return total
    indices = {name: operands[name] for name in ("a_indices", "b_indices")}
    return op(backprop_val_grad=total.sum_values, sum_indices=total.sum_indices, **indices)


@draws("RaggedRange")
def ragged_range(d, op):
    rows, dtype = d.size(), d.pick(WIDE_REALS)
    starts, limits = (d.tensor(d.pick([[rows], [rows], []]), dtype) for _ in range(2))
    steps = d.rng.choice([-2, -1, 1, 1.5, 3] if d.chance(0.9) else [0], d.pick([[rows], []]))
    return op(starts=starts, limits=limits, deltas=d.operand(steps, dtype), Tsplits=d.pick(INDICES))


@draws("RaggedGather")
def ragged_gather(d, op):
    rows, index_type = d.size(), d.pick(INDICES)
    nested = [row_splits(d, rows)]
    for _ in range(d.between(0, 2)):
        nested.append(row_splits(d, nested[-1][-1]))
    shape = d.shape(0, 3)
    return op(
        params_nested_splits=[d.operand(splits, index_type) for splits in nested],
        params_dense_values=d.tensor([nested[-1][-1], *d.shape(0, 1)], d.pick(ANY)),
        indices=d.indices(shape, rows),
        OUTPUT_RAGGED_RANK=len(nested) + len(shape) - 1,
    )


@draws("RaggedTensorToSparse", "RaggedTensorToTensor")
def ragged_conversion(d, op):
    nested, inner, dtype, index_type = [row_splits(d, d.size())], d.shape(0, 2, False), d.pick(ANY), d.pick(INDICES)
    if d.chance():
        nested.append(row_splits(d, nested[0][-1]))
    values = d.tensor([nested[-1][-1], *inner], dtype)
    if d.op_name == "RaggedTensorToSparse":
        nested[0][0] += d.chance(0.1)
        return op(rt_nested_splits=[d.operand(splits, index_type) for splits in nested], rt_dense_values=values)
    parts = []
    for splits in nested:
        if d.chance():
            parts.append(("ROW_SPLITS", splits))
        else:
            parts += [] if parts else [("FIRST_DIM_SIZE", len(splits) - 1)]
            parts.append(("VALUE_ROWIDS", np.repeat(range(len(splits) - 1), np.diff(splits))))
    shape = [d.pick([-1, 1, 2, 5]) for _ in range(len(nested) + 1)] + [d.pick([-1, size]) for size in inner]
    return op(
        shape=d.sizes(d.pick([-1, shape]), index_type),
        values=values,
        default_value=d.tensor(inner[d.between(0, len(inner)) :], dtype),
        row_partition_tensors=[d.operand(part, index_type) for _, part in parts],
        row_partition_types=[kind for kind, _ in parts],
    )
