"""Random tensors of a wanted shape. Each form keeps values of about 1 near that size, so all stay finite."""

import math

import numpy as np
import tensorflow as tf

UNARY = [
    tf.tanh,
    tf.sigmoid,
    tf.negative,
    lambda x: 0.5 * x,
    lambda x: 1 - x,
    lambda x: tf.square(tf.tanh(x)),
    lambda x: tf.exp(-tf.square(x)),
    lambda x: x * tf.math.rsqrt(1 + x * x),
    tf.nn.relu,
    tf.nn.softplus,
    tf.sin,
    tf.stop_gradient,
]
BINARY = [tf.add, tf.subtract, lambda x, y: x * tf.tanh(y), lambda x, y: x * tf.sigmoid(y), tf.maximum]


def leaf(scope, draw, shape, _=0):
    known = scope.recall(draw, lambda other: other == shape)
    return known.tensor if known and not draw.chance("new", 0.07) else scope.program.noise(draw, shape)


def unary(scope, draw, shape, depth):
    return draw.pick("op", UNARY)(expression(scope, draw / "x", shape, depth))


def binary(scope, draw, shape, depth):
    other = shape
    if shape and draw.chance("broadcast", 0.3):
        other = draw.pick("other", [shape[1:], (*shape[:-1], 1), (1, *shape[1:]), ()])
    x, y = expression(scope, draw / "x", shape, depth), expression(scope, draw / "y", other, depth)
    return draw.pick("op", BINARY)(x, y)


def weigh(scope, draw, x, inner, columns):
    """`x` times weights, which may be transposed or shared with an earlier product."""
    flipped = draw.chance("flipped", 0.2)
    shape = (columns, inner) if flipped else (inner, columns)
    shared = scope.program.weights.get(shape)
    if shared is None or not draw.chance("shared", 0.3):
        shared = scope.program.weights[shape] = scope.program.noise(draw / "w", shape, 0.8 / math.sqrt(inner or 1))
    return tf.matmul(x, shared, transpose_b=flipped)


def dense(scope, draw, shape, depth):
    rows, columns = shape
    parts, inner = [], 0
    for part in [draw / "first", *draw.some("part", 2, 0.3)]:
        like = scope.recall(part, lambda other: len(other) == 2 and other[0] == rows)
        width = like.shape[1] if like else scope.program.depth
        parts.append(expression(scope, part / "x", (rows, width), depth - 1))
        inner += width
    product = weigh(scope, draw, tf.concat(parts, 1) if len(parts) > 1 else parts[0], inner, columns)
    if draw.chance("bias", 0.5):
        product = draw.pick("add", [tf.add, tf.nn.bias_add])(product, scope.program.noise(draw / "b", (columns,), 0.3))
    return product


def gates(scope, draw, shape, depth):
    count = draw.pick("count", [2, 3])
    first, second, *rest = tf.split(dense(scope, draw / "x", (shape[0], count * shape[1]), depth), count, 1)
    mixed = tf.sigmoid(first) * tf.tanh(second)
    return mixed + tf.sigmoid(rest[0]) * leaf(scope, draw, shape) if rest else mixed


def product(scope, draw, shape, depth):
    """Of two computed matrices."""
    p = scope.program
    inner = draw.pick("inner", [p.rows, p.width, p.depth])
    flip_x, flip_y = draw.chance("flip x", 0.5), draw.chance("flip y", 0.4)
    x = expression(scope, draw / "x", (inner, shape[0]) if flip_x else (shape[0], inner), depth - 1)
    y = expression(scope, draw / "y", (shape[1], inner) if flip_y else (inner, shape[1]), depth - 1)
    return tf.tanh(tf.matmul(x, y, flip_x, flip_y) / (1.0 + inner))


def reduce(draw, x, axis, size, keepdims=False):
    ops = [lambda *args: tf.reduce_sum(*args) / (1.0 + size)]
    if size:
        ops += [tf.reduce_mean, tf.reduce_max, tf.reduce_logsumexp]
    return draw.pick("reduce", ops)(x, axis, keepdims)


def reduction(scope, draw, shape, depth):
    def find_axis(whole):
        return next((axis for axis in range(len(whole)) if whole[:axis] + whole[axis + 1 :] == shape), None)

    like = scope.recall(draw, lambda whole: find_axis(whole) is not None)
    whole = like.shape if like else (*shape, 3)
    axis = find_axis(whole)
    return reduce(draw, expression(scope, draw / "x", whole, depth - 1), axis, whole[axis])


def along_axis(scope, draw, shape, depth):
    """Elements meet along one axis. If that has the rows, they are no longer independent."""
    axis = draw.pick("axis", range(len(shape))[::-1])
    x, size = expression(scope, draw / "x", shape, depth), shape[axis]

    def part(start, stop):
        return x[(slice(None),) * axis + (slice(start, stop),)]

    forms = [
        lambda: tf.reverse(x, [axis]),
        lambda: x - reduce(draw, x, axis, size, keepdims=True),
        lambda: tf.roll(x, 1, axis),
        lambda: tf.cumsum(x, axis, reverse=draw.chance("reverse", 0.5)) / (1.0 + size),
        lambda: tf.concat([part(1, None), part(0, 1)], axis),
        lambda: tf.concat([tf.tanh(part(size // 2, None)), -part(0, size // 2)], axis),
        lambda: x + part(size - 1, size),
        lambda: tf.gather(x, scope.program.indices(draw, size, size), axis=axis),
        lambda: tf.nn.softmax(x, axis),
    ]
    return draw.pick("form", forms if size else forms[:2])()


def rearranged(scope, draw, shape, depth):
    x = expression(scope, draw / "x", shape[::-1], depth)
    return tf.reshape(x, shape) if draw.chance("reshape", 0.4) else tf.transpose(x)


def resized(scope, draw, shape, depth):
    """Cut from a larger tensor, or put together from smaller ones."""
    axis = draw.pick("axis", range(len(shape))[::-1])
    size, before = shape[axis], (slice(None),) * axis

    def make(name, length):
        return expression(scope, draw / name, (*shape[:axis], length, *shape[axis + 1 :]), depth)

    def pad(count):
        return [[count * (other == axis), 0] for other in range(len(shape))]

    forms = [
        lambda: make("x", size + 3)[(*before, slice(1, size + 1))],
        lambda: tf.concat([make("x", size // 3), make("y", size - size // 3)], axis),
        lambda: tf.concat([make("x", size), make("y", size)], axis)[(*before, slice(None, None, 2))],
        lambda: tf.unstack(tf.tanh(tf.stack([make("x", size), make("y", size)], axis)), 2, axis)[1],
        lambda: tf.pad(make("x", size - size // 2), pad(size // 2)),
        lambda: tf.broadcast_to(make("x", 1), shape),
        lambda: tf.gather(make("x", size + 7), tf.range(size) + scope.number(draw) % 7, axis=axis),
        lambda: make("x", size + 7)[(*before, slice(first := scope.number(draw) % 7, first + size))],
    ]
    return draw.pick("form", forms)()


def attended(scope, draw, shape, depth):
    """Each row weighs the rows that it has in a sequence."""
    known = scope.recall(draw, lambda other: other[1:] == shape and other[0] > 0)
    keys = known.tensor if known else scope.program.noise(draw, (3, *shape))
    query = expression(scope, draw / "x", shape, depth) / (1.0 + shape[1])
    if draw.chance("einsum", 0.5):
        return tf.einsum("bt,tbh->bh", tf.nn.softmax(tf.einsum("tbh,bh->bt", keys, query)), keys)
    return tf.reduce_sum(tf.nn.softmax(tf.reduce_sum(keys * query, 2, True), 0) * keys, 0)


def masked(scope, draw, shape, depth):
    """Each row stops at its own length."""
    lengths = scope.program.indices(draw, shape[0], scope.steps + 2)
    alive = tf.reshape((1 if scope.step is None else scope.step) < lengths, [shape[0]] + [1] * (len(shape) - 1))
    return tf.where(alive, expression(scope, draw / "x", shape, depth), leaf(scope, draw / "y", shape))


def numbered(scope, draw, shape, depth):
    """Brings in integers, the positions of elements, and other dtypes."""
    x, number = expression(scope, draw / "x", shape, depth), scope.number(draw)
    dtype = draw.pick("dtype", ["int32", "int64", "uint8", "float16", "float64", "bool"])
    if len(shape) == 2 and shape[1] and draw.chance("one hot", 0.5):
        return x + tf.cast(tf.cast(tf.one_hot((tf.range(shape[0]) + number) % shape[1], shape[1]), dtype), x.dtype)
    return x * (1 - 0.125 * tf.cast(tf.cast(number % 5, dtype), x.dtype))


def row_updated(scope, draw, shape, depth):
    at = [[scope.number(draw) % shape[0] + shape[0] * scope.misuse(draw, "past")]]
    update = draw.pick("op", [tf.tensor_scatter_nd_update, tf.tensor_scatter_nd_add])
    return update(leaf(scope, draw / "x", shape), at, expression(scope, draw / "row", shape[1:], depth)[None])


def embedded(scope, draw, shape, _):
    """Rows of a table times weights. With one row and constants, the product is taken when compiling."""
    p, count = scope.program, draw.pick("count", [7, 1, 12])
    table = p.noise(draw / "table", (count, p.depth), constant=0.85)
    weights = p.noise(draw / "w", (p.depth, shape[1]), 1 / math.sqrt(p.depth or 1), constant=0.85)
    token = scope.number(draw) % (count + scope.misuse(draw, "past"))
    if shape[0] != 1:
        return tf.gather(table, (token + np.arange(shape[0], dtype=np.int32)) % count) @ weights
    rows = [lambda: tf.gather(table, token)[None], lambda: tf.gather(table, [token]), lambda: table[token][None]]
    return draw.pick("lookup", rows)() @ weights


def positioned(scope, draw, shape, depth):
    """What an element becomes depends on where it is."""
    x, (rows, columns) = expression(scope, draw / "x", shape, depth), shape
    p, places = scope.program, tf.range(rows)[:, None] + tf.range(columns)

    def picks(*sizes):
        return p.indices(draw, sizes, columns)

    forms = [
        lambda: tf.linalg.band_part(x, draw.pick("below", [0, -1, min(rows, 5)]), draw.pick("above", [-1, 0])),
        lambda: x * tf.cast(places % 3, x.dtype),
        lambda: x + tf.one_hot(p.indices(draw, columns, rows), rows, axis=0, dtype=x.dtype),
        lambda: tf.gather(x, picks(rows, columns), batch_dims=1),
        lambda: tf.reverse_sequence(x, picks(rows), 1, 0),
        lambda: tf.where(tf.random.stateless_uniform(shape, [scope.number(draw), 1]) < 0.8, x, -x),
        lambda: tf.math.unsorted_segment_sum(x, p.indices(draw, rows, rows), rows) / 2,
        lambda: x - tf.nn.sparse_softmax_cross_entropy_with_logits(picks(rows), x)[:, None] / 4,
        lambda: tf.tile(x[: (rows + 1) // 2], [2, 1])[:rows],
    ]
    return draw.pick("form", forms)()


def numbered_rows(scope, draw, shape, depth):
    """The rows stay independent, but each knows its number."""
    x = dense(scope, draw / "x", shape, depth)
    return tf.linalg.band_part(x, draw.pick("below", [0, -1, min(shape[0], 5)]), draw.pick("above", [1, 0]))


def windowed(scope, draw, shape, depth):
    """Each row is a signal with one channel."""
    x = expression(scope, draw / "x", shape, depth)[:, None, :, None]
    width = draw.pick("width", [3, 1, 2])
    if draw.chance("pool", 0.3):
        return tf.nn.avg_pool2d(x, [1, width], 1, "SAME")[:, 0, :, 0]
    taps = scope.program.noise(draw / "taps", (1, width, 1, 2), 0.4)
    return tf.reduce_sum(tf.nn.conv2d(x, tf.ensure_shape(taps, (1, width, 1, 2)), 1, "SAME"), [1, 3])


def sparse_part(scope, draw, shape, depth):
    """A window of a sparse tensor, whose values are the elements of a dense one."""
    x, (rows, columns) = expression(scope, draw / "x", shape, depth), shape
    indices = np.argwhere(np.ones(shape)) * 2
    whole = tf.SparseTensor(indices, tf.reshape(x, [rows * columns]), [2 * rows + 2, 2 * columns + 2])
    first = tf.cast(scope.number(draw) % 3, tf.int64)
    return tf.reshape(tf.sparse.to_dense(tf.sparse.slice(whole, [first, 1], shape)), shape)


def branch(scope, draw, shape, depth):
    taken = scope.number(draw) % 3
    count = 3 if not scope.program.tf1 and draw.chance("case", 0.2) else 2
    arms = [lambda i=i: expression(scope.inner(), draw / f"arm{i}", shape, depth) for i in range(count)]
    return tf.cond(taken > 0, *arms) if count == 2 else tf.switch_case(taken, arms)


def centred(scope, draw, shape, depth):
    x = expression(scope, draw / "x", shape, depth)
    return x - reduce(draw, x, None, math.prod(shape))


def smoothed(scope, draw, shape, depth):
    """Each element weighs a grid of points by their distance, which takes a temporary of many megabytes."""
    x, count = expression(scope, draw / "x", shape, depth), math.prod(shape)
    grid = tf.cast(tf.linspace(-1.0, 1.0, 3_000_000 // count), x.dtype)
    return tf.reduce_sum(tf.nn.softmax(-tf.square(tf.ensure_shape(x, shape)[..., None] - grid)) * grid, -1)


THEME_FORMS = {"long sums": centred, "decoder": embedded, "numbered rows": numbered_rows, "streamed weights": dense}


def expression(scope, draw, shape, depth):
    if depth <= 0:
        return leaf(scope, draw, shape)
    if scope.step is None and 200 <= math.prod(shape) <= 50_000 and draw.chance("smoothed", 0.04):
        return smoothed(scope, draw / "smoothed", shape, depth - 1)
    odd, is_matrix = 2 * scope.program.oddness, len(shape) == 2
    is_wide = is_matrix and shape[1] > max(scope.program.width, scope.program.depth)
    forms = {
        leaf: 2,
        unary: 3,
        binary: 5,
        dense: 5 * is_matrix,
        gates: 2 * (is_matrix and not is_wide),
        embedded: is_matrix * (2 if shape[:1] == (1,) else odd / 2),
        product: is_matrix * odd,
        reduction: odd if is_matrix else 4 * (len(shape) < 2),
        along_axis: bool(shape) * (0.7 + 2 * odd),
        rearranged: (len(shape) > 1) * (1.5 if scope.program.size == "square" else odd),
        resized: bool(shape) * (0.3 + odd),
        attended: is_matrix * 0.4,
        masked: bool(shape) * 0.7,
        numbered: 0.7,
        positioned: (is_matrix and all(shape)) * (0.8 + odd),
        windowed: (is_matrix and all(shape)) * 0.2,
        sparse_part: (is_matrix and all(shape) and scope.program.is_small) * 0.4,
        row_updated: bool(shape and all(shape)) * odd,
        branch: (scope.nesting < 3) * (0.1 + odd + (scope.program.size in ("large", "tall"))),
    }
    favourite = THEME_FORMS.get(scope.program.theme)
    if favourite and is_matrix and all(shape):
        forms[favourite] = 15
    return draw.weigh("form", forms)(scope, draw / "of", shape, depth - 1)
