"""Draws for the ops that make, reshape, slice and index tensors."""

import numpy as np
import tensorflow as tf
from draw import ANY, INDICES, INTEGERS, NUMBERS, REALS, WIDE_FLOATS, draws

EXACT_SUMS = WIDE_FLOATS * 2 + INTEGERS


def data(d, shape):
    return d.tensor(shape, d.pick(ANY))


def resized(shape, axis, size):
    return [size if dim == axis % len(shape) else old for dim, old in enumerate(shape)]


@draws("Const", "Placeholder")
def leaf(d, _):
    shape, dtype = d.shape(), d.pick(ANY)
    if d.op_name == "Const" and d.chance():
        # From a list TensorFlow writes the typed fields, not tensor_content.
        return tf.constant(d.values([], dtype).item(), dtype, shape)
    return tf.identity(d.operand(d.values(shape, dtype, edges=True), dtype, constant=d.op_name == "Const"))


@draws("PlaceholderWithDefault", "EnsureShape")
def declared_shape(d, op):
    shape = d.shape()
    declared = [d.pick([size, None]) for size in shape]
    if d.op_name == "EnsureShape" and d.chance(0.2):
        declared = [size + 1 for size in shape]
    return op(input=data(d, shape), shape=declared)


@draws("IdentityN")
def identity_n(d, op):
    return op(input=[data(d, d.shape()) for _ in range(d.between(1, 3))])


@draws("Rank", "Shape", "ShapeN", "Size")
def measure(d, op):
    value = data(d, d.shape())
    flags = {} if d.op_name == "Rank" else {"out_type": d.pick(INDICES)}
    return op(input=[value, d.tensor(d.shape(), value.dtype)] if d.op_name == "ShapeN" else value, **flags)


@draws("Empty")
def empty(d, op):
    return op(shape=d.sizes(d.shape(), tf.int32), dtype=d.pick(ANY), init=True)


@draws("Fill")
def fill(d, op):
    return op(dims=d.sizes([-1] if d.chance(0.05) else d.shape()), value=data(d, []))


@draws("BroadcastArgs", "BroadcastGradientArgs")
def broadcast_args(d, op):
    shape, dtype = d.shape(), d.pick(INDICES)
    return op(s0=d.sizes(d.broadcastable(shape), dtype), s1=d.sizes(d.broadcastable(shape), dtype))


@draws("BroadcastTo")
def broadcast_to(d, op):
    shape = d.shape()
    return op(input=data(d, d.broadcastable(shape)), shape=d.sizes(shape))


@draws("Reshape")
def reshape(d, op):
    shape = d.shape()
    sizes = list(d.rng.permutation([*shape, 1]))
    cut = d.between(0, len(sizes))
    sizes = [np.prod(sizes[:cut]), *sizes[cut:]]
    sizes[d.between(0, len(sizes) - 1)] = d.pick([-1, -1, sizes[0]])
    return op(tensor=data(d, shape), shape=d.sizes(sizes))


@draws("ExpandDims")
def expand_dims(d, op):
    shape = d.shape()
    return op(input=data(d, shape), axis=d.constant(d.axis(len(shape) + 1)))


@draws("Squeeze")
def squeeze(d, op):
    shape = [d.pick([1, size]) for size in d.shape()]
    axes = [dim - d.pick([0, len(shape)]) for dim, size in enumerate(shape) if d.chance(0.7 if size == 1 else 0.05)]
    # Without axes, unknown dimensions would leave the rank unknown.
    return op(input=data(d, shape) if axes else tf.ensure_shape(data(d, shape), shape), axis=axes)


@draws("Transpose")
def transpose(d, op):
    shape = d.shape(0, 5)
    return op(x=data(d, shape), perm=d.constant(list(d.rng.permutation(len(shape)))))


@draws("InvertPermutation")
def invert_permutation(d, op):
    size = d.size()
    return op(x=d.indices([size], size) if d.chance(0.2) else d.operand(d.rng.permutation(size), d.pick(INDICES)))


@draws("Pack")
def pack(d, op):
    shape, dtype = d.shape(0, 3), d.pick(ANY)
    return op(values=[d.tensor(shape, dtype) for _ in range(d.between(1, 3))], axis=d.axis(len(shape) + 1))


@draws("Unpack")
def unpack(d, op):
    shape, count = d.shape(1), d.between(1, 3)
    axis = d.axis(len(shape))
    return op(value=data(d, resized(shape, axis, count + d.chance(0.1))), num=count, axis=axis)


def joinable_shapes(d):
    shape = d.shape(1)
    axis = d.axis(len(shape))
    return [resized(shape, axis + d.chance(0.04), d.size()) for _ in range(d.between(2, 3))], axis


@draws("Concat", "ConcatV2")
def concat(d, op):
    (shapes, axis), dtype = joinable_shapes(d), d.pick(ANY)
    values = [d.tensor(shape, dtype) for shape in shapes]
    if d.op_name == "Concat":
        return op(concat_dim=axis, values=values)
    return op(values=values, axis=d.constant(axis))


@draws("ConcatOffset")
def concat_offset(d, op):
    shapes, axis = joinable_shapes(d)
    return op(concat_dim=axis, shape=[d.sizes(shape, tf.int32) for shape in shapes])


@draws("Split")
def split(d, op):
    shape, count = d.shape(1), d.between(1, 3)
    axis = d.axis(len(shape))
    return op(axis=axis, value=data(d, resized(shape, axis, count * d.size() + d.chance(0.1))), num_split=count)


@draws("SplitV")
def split_v(d, op):
    shape, sizes = d.shape(1), [d.size() for _ in range(d.between(1, 3))]
    axis = d.axis(len(shape))
    value = data(d, resized(shape, axis, sum(sizes) + d.chance(0.1)))
    if d.chance():
        sizes[d.between(0, len(sizes) - 1)] = -1
    return op(value=value, size_splits=d.sizes(sizes), axis=axis, num_split=len(sizes))


@draws("Slice")
def plain_slice(d, op):
    shape, dtype = d.shape(), d.pick(INDICES)
    begin = [d.between(0, size // 2) for size in shape]
    sizes = [d.pick([-1, d.between(0, size - at) + d.chance(0.1)]) for size, at in zip(shape, begin, strict=True)]
    return op(input=data(d, shape), begin=d.sizes(begin, dtype), size=d.sizes(sizes, dtype))


@draws("StridedSlice", "StridedSliceGrad")
def strided_slice(d, op):
    shape, dtype = d.shape(1), d.pick(INDICES)
    count = d.between(1, len(shape))

    def mask(probability):
        return sum(d.chance(probability) << bit for bit in range(count))

    masks = {"begin_mask": mask(0.4), "end_mask": mask(0.4), "new_axis_mask": mask(0.15), "shrink_axis_mask": mask(0.2)}
    masks["ellipsis_mask"] = d.chance(0.3) << d.between(0, count - 1)
    shrinks = [masks["shrink_axis_mask"] >> bit & 1 for bit in range(count)]
    bounds = {
        "begin": [d.between(-2, 1) if shrink else d.between(-5, 3) for shrink in shrinks],
        "end": [d.between(-5, 6) for _ in shrinks],
        "strides": [1 if shrink else d.pick([1, 1, 1, 2, 3, -1, -2]) for shrink in shrinks],
    }
    operands = {name: d.sizes(values, dtype) for name, values in bounds.items()}
    if d.op_name == "StridedSlice":
        return op(input=data(d, shape), **operands, **masks)
    sliced = tf.raw_ops.StridedSlice(input=tf.zeros(shape), **bounds, **masks)
    return op(shape=d.sizes(shape, dtype), dy=data(d, sliced.shape.as_list()), **operands, **masks)


@draws("Tile")
def tile(d, op):
    shape = d.shape(0, 3)
    return op(input=data(d, shape), multiples=d.sizes([d.pick([0, 1, 1, 1, 2, 2, 3]) for _ in shape]))


@draws("MirrorPad", "Pad", "PadV2")
def pad(d, op):
    shape = d.shape()
    value = data(d, shape)
    widths = np.reshape([d.between(0, min(size, 3)) for size in shape for _ in range(2)], [-1, 2])
    extra = {"MirrorPad": {"mode": d.pick(["REFLECT", "SYMMETRIC"])}, "Pad": {}}.get(d.op_name)
    if extra is None:
        extra = {"constant_values": d.tensor([], value.dtype)}
    return op(input=value, paddings=d.sizes(widths), **extra)


@draws("ReverseV2")
def reverse(d, op):
    shape = d.shape(1)
    return op(tensor=data(d, shape), axis=d.constant([d.axis(len(shape)) for _ in range(d.between(0, 2))]))


@draws("ReverseSequence")
def reverse_sequence(d, op):
    shape = d.shape(2)
    batch, time = (int(dim) for dim in d.rng.permutation(len(shape))[:2])
    return op(
        input=data(d, shape), seq_lengths=d.indices([shape[batch]], shape[time] + 1), seq_dim=time, batch_dim=batch
    )


@draws("Roll")
def roll(d, op):
    shape, count = d.shape(1), d.pick([[], [1], [3]])
    axes = np.reshape([d.axis(len(shape)) for _ in range(int(np.prod(count)))], count)
    return op(input=data(d, shape), shift=d.sizes(d.values(count, tf.int32)), axis=d.constant(axes))


@draws("BatchToSpaceND", "SpaceToBatchND")
def space_and_batch(d, op):
    blocks, rest = [d.between(1, 3) for _ in range(d.between(1, 2))], d.shape(0, 1)
    margins = [[d.between(0, 1), d.between(0, 1)] for _ in blocks]
    tiles = [d.between(2, 3) for _ in blocks]
    if d.op_name == "BatchToSpaceND":
        value = data(d, [d.between(1, 2) * int(np.prod(blocks)), *tiles, *rest])
        return op(input=value, block_shape=d.constant(blocks), crops=d.sizes(margins))
    space = np.multiply(tiles, blocks) - np.sum(margins, 1) + d.chance(0.05)
    return op(input=data(d, [d.size(), *space, *rest]), block_shape=d.constant(blocks), paddings=d.sizes(margins))


@draws("Gather")
def gather(d, op):
    shape = d.shape(1, 3)
    return op(params=data(d, shape), indices=d.indices(d.shape(0, 2), shape[0]))


@draws("GatherV2")
def gather_v2(d, op):
    shape = d.shape(1)
    axis = d.between(0, len(shape) - 1)
    batch = d.between(0, axis)
    indices = d.indices(shape[:batch] + d.shape(0, 1), shape[axis])
    return op(params=data(d, shape), indices=indices, axis=d.constant(axis - d.pick([0, len(shape)])), batch_dims=batch)


@draws("GatherNd", "ScatterNd", "TensorScatterAdd", "TensorScatterSub", "TensorScatterUpdate")
def index_nd(d, op):
    shape, outer = d.shape(1, 3), d.shape(0 if d.op_name == "GatherNd" else 1, 2)
    depth = d.between(1, len(shape))
    indices = d.indices([*outer, depth], shape[:depth])
    if d.op_name == "GatherNd":
        return op(params=data(d, shape), indices=indices)
    updates = d.tensor(outer + shape[depth:], d.pick(ANY if d.op_name.endswith("Update") else EXACT_SUMS))
    if d.op_name == "ScatterNd":
        return op(indices=indices, updates=updates, shape=d.sizes(shape, indices.dtype))
    return op(tensor=d.tensor(shape, updates.dtype), indices=indices, updates=updates)


@draws("DynamicPartition")
def partition(d, op):
    shape, count = d.shape(), d.between(1, 3)
    parts = d.indices(shape[: d.between(0, len(shape))], count, tf.int32)
    return op(data=data(d, shape), partitions=parts, num_partitions=count)


@draws("DynamicStitch")
def stitch(d, op):
    # TensorFlow leaves a row that no index names uninitialised, so the first part names them all.
    rows, rest, dtype = d.size(empty=False), d.shape(0, 2), d.pick(ANY)
    parts = [d.rng.permutation(rows)] + [d.rng.integers(0, rows, d.shape(0, 1)) for _ in range(d.between(0, 2))]
    indices = [d.operand(part, tf.int32, constant=0.5) for part in parts]
    return op(indices=indices, data=[d.tensor([*part.shape, *rest], dtype) for part in parts])


@draws("OneHot")
def one_hot(d, op):
    shape, depth, on = d.shape(0, 3), d.size(), data(d, [])
    indices = d.indices(shape, depth + 1, d.pick([*INDICES, tf.uint8]))
    axis = d.between(-1, len(shape))
    return op(indices=indices, depth=d.sizes(depth, tf.int32), on_value=on, off_value=d.tensor([], on.dtype), axis=axis)


@draws("Where")
def where(d, op):
    return op(condition=d.tensor(d.shape(1), d.pick([tf.bool] * 6 + REALS), edges=True))


@draws("Unique")
def unique(d, op):
    return op(x=d.tensor([d.pick([0, 1, 5, 20, 40])], d.pick([*REALS, tf.bool]), edges=True), out_idx=d.pick(INDICES))


@draws("TopKV2")
def top_k(d, op):
    shape, dtype = d.shape(1), d.pick(REALS)
    count = d.sizes(d.between(0, shape[-1]) + d.chance(0.1), tf.int32)
    return op(input=d.operand(np.round(d.values(shape, dtype)) + 0, dtype), k=count)


@draws("MatrixBandPart")
def band_part(d, op):
    shape, dtype = d.shape(2), d.pick(INDICES)
    lower, upper = (d.sizes(d.between(-1, 2), dtype) for _ in range(2))
    return op(input=data(d, shape), num_lower=lower, num_upper=upper)


@draws("MatrixDiagPartV2", "MatrixDiagPartV3", "MatrixDiagV2", "MatrixDiagV3", "MatrixSetDiagV2", "MatrixSetDiagV3")
def diagonals(d, op):
    *batch, rows, columns = shape = d.shape(2, 3, empty=False)
    low = d.between(1 - rows, columns - 1) * d.chance()
    high = d.between(low, columns - 1) if d.chance() else low
    length = min(rows + min(high, 0), columns - max(low, 0))
    band = [*batch, length] if low == high else [*batch, high - low + 1, length]
    common = {
        "k": d.constant(low if low == high else [low, high], tf.int32),
        "align": d.pick(["LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT"]),
    }
    if d.op_name.endswith("V2"):
        del common["align"]
    dtype = d.pick(ANY)
    if "Set" in d.op_name:
        return op(input=d.tensor(shape, dtype), diagonal=d.tensor(band, dtype), **common)
    common["padding_value"] = d.tensor([], dtype)
    if "Part" in d.op_name:
        return op(input=d.tensor(shape, dtype), **common)
    return op(diagonal=d.tensor(band, dtype), num_rows=d.pick([rows, -1]), num_cols=d.pick([columns, -1]), **common)


def sparse_indices(d, shape):
    """The positions, in order, of about half the entries."""
    return np.argwhere(d.rng.random(shape) < 0.5)


@draws("SparseToDense")
def sparse_to_dense(d, op):
    shape, dtype, index_type = d.shape(1, 3), d.pick([*REALS, tf.bool]), d.pick(INDICES)
    indices = sparse_indices(d, shape)
    indices = d.rng.permutation(indices) if d.chance(0.2) else indices + d.chance(0.1)
    return op(
        sparse_indices=d.operand(indices[:, 0] if len(shape) == 1 and d.chance() else indices, index_type),
        output_shape=d.sizes(shape, index_type),
        sparse_values=d.tensor(d.pick([[len(indices)], []]), dtype),
        default_value=d.tensor([], dtype),
        validate_indices=d.chance(),
    )


@draws("SparseTensorDenseMatMul")
def sparse_matmul(d, op):
    shape, dtype, flip_a, flip_b = d.shape(2, 2), d.pick(WIDE_FLOATS), d.chance(), d.chance()
    indices, dense = sparse_indices(d, shape) + d.chance(0.1), [shape[not flip_a], d.size()]
    return op(
        a_indices=d.operand(indices, d.pick(INDICES)),
        a_values=d.tensor([len(indices)], dtype),
        a_shape=d.sizes(shape, tf.int64),
        b=d.tensor(dense[::-1] if flip_b else dense, dtype),
        adjoint_a=flip_a,
        adjoint_b=flip_b,
    )


@draws("SparseSlice", "SparseSliceGrad")
def sparse_slice(d, op):
    shape, dtype = d.shape(1, 3), d.pick(NUMBERS)
    indices = sparse_indices(d, shape)
    indices = d.rng.permutation(indices) if d.chance(0.3) else indices
    start, size = (np.array([d.between(low, 3) for _ in shape]) for low in (-1, 1))
    at, first = d.operand(indices, tf.int64), d.sizes(start, tf.int64)
    if d.op_name == "SparseSlice":
        values = d.tensor([len(indices)], dtype)
        return op(indices=at, values=values, shape=d.sizes(shape, tf.int64), start=first, size=d.sizes(size, tf.int64))
    kept = indices[np.all((indices >= start) & (indices < start + size), 1)] - start + d.chance(0.1)
    gradient = d.tensor([len(kept)], dtype)
    return op(backprop_val_grad=gradient, input_indices=at, input_start=first, output_indices=d.operand(kept, tf.int64))
