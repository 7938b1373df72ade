"""Loops that a GPU should run as one kernel: any batch, weights for a whole chip, and caches that grow."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from casefile import CASES, i32, v1_graph, v2_graph, write_case
from derived import write_gradient_case

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "benchmarks"))

import tf_workloads

rng = np.random.default_rng(3)


def normal(*shape, scale=1.0):
    """Coarse numbers, which the archive stores in little space."""
    return (rng.integers(-2, 3, shape) * scale).astype(np.float32)


def weights(rows, columns):
    """Rows that repeat every 7, shifted, for the same reason."""
    seeds = normal(7, columns, scale=2.0 ** -round(np.log2(rows) / 2 + 0.5))
    return np.stack([np.roll(seeds[row % 7], row // 7) for row in range(rows)])


def record(name, about, function, shapes={}, *, graph=v2_graph, fails=False, **inputs):
    write_case(CASES / "loops" / name, about, *graph(function, inputs, shapes), fails=fails)


def thinned(function):
    """Gives every 13th column of the large results, again to save space."""

    def run(*inputs):
        return [y[..., ::13] if y.shape.rank > 1 else y for y in function(*inputs)]

    return run


def recurrent_inputs(gates, steps, batch, features, hidden):
    kernel = weights(features + hidden, gates * hidden)
    return {"xs": normal(steps, batch, features), "kernel": kernel, "bias": normal(gates * hidden, scale=0.125)}


for name, gates in ("lstm", 4), ("lstm_train", 4), ("gru_train", 3):
    record(
        f"{name}_any_batch",
        f"{name} with an unknown batch",
        getattr(tf_workloads, name),
        {"xs": [None, None, 8]},
        **recurrent_inputs(gates, 5, 7, 8, 16),
    )
    record(
        f"{name}_wide",
        f"{name} with weights too large for one group",
        thinned(getattr(tf_workloads, name)),
        {"xs": [None, 6, 8]},
        **recurrent_inputs(gates, 3, 6, 8, 160),
    )
    record(
        f"{name}_wide_any_batch",
        f"{name} with large weights and an unknown batch",
        thinned(getattr(tf_workloads, name)),
        {"xs": [None, None, 8]},
        **recurrent_inputs(gates, 3, 11, 8, 150),
    )
record(
    "crf_train_any_batch",
    "crf_train with an unknown batch",
    tf_workloads.crf_train,
    {"scores": [None, None, 9]},
    scores=normal(6, 5, 9),
    transitions=normal(9, 9),
)
for name, width in ("returns_any_batch", 70), ("returns_broadcast", 1):
    record(
        name,
        "returns with two inputs of unknown batch",
        tf_workloads.returns,
        {"rewards": [None, None], "alive": [None, None]},
        rewards=normal(9, 70),
        alive=np.abs(normal(9, width, scale=0.5)),
    )
for name, steps, batch in ("many_rows", 2, 300), ("no_rows", 3, 0):
    record(
        f"lstm_wide_{name}",
        "more rows than the teams take at once, or none",
        thinned(tf_workloads.lstm),
        {"xs": [None, None, 1]},
        **recurrent_inputs(4, steps, batch, 1, 112),
    )
record(
    "lstm_no_steps",
    "no step gives the outputs a shape",
    tf_workloads.lstm,
    {"xs": [None, None, 8]},
    fails=True,
    **recurrent_inputs(4, 0, 3, 8, 16),
)
record(
    "lstm_train_v1_any_batch",
    "TensorFlow 1's loops and arrays",
    tf_workloads.lstm_train,
    {"xs": [None, None, 8]},
    graph=v1_graph,
    **recurrent_inputs(4, 5, 7, 8, 16),
)


def masked_rnn(xs, mask, first, from_input, from_state):
    def step(h, inputs):
        x, keeps = inputs
        return keeps[:, None] * tf.tanh(x @ from_input + h @ from_state) + (1 - keeps[:, None]) * h

    ys = tf.scan(step, (xs, mask), first)
    return [ys, *tf.gradients(tf.reduce_sum(tf.square(ys)), [first, from_state])]


record(
    "masked_rnn_any_batch",
    "a mask and a first state, each with an unknown batch of its own",
    masked_rnn,
    {"xs": [None, None, 8], "mask": [None, None], "first": [None, 32]},
    xs=normal(18, 5, 8),
    mask=np.abs(normal(18, 5, scale=0.5)),
    first=normal(5, 32, scale=0.25),
    from_input=weights(8, 32),
    from_state=weights(32, 32),
)

tf.keras.utils.set_random_seed(3)
for kind in tf.keras.layers.LSTM, tf.keras.layers.GRU:
    layer = kind(16, return_sequences=True)
    layer.build((None, None, 8))
    record(
        f"keras_{kind.__name__.lower()}_any_batch",
        "a Keras layer with an unknown batch",
        lambda xs, layer=layer: layer(xs),
        {"xs": [None, None, 8]},
        xs=normal(3, 5, 8),
    )


def two_layers(xs, first, second, narrow):
    """Three products of different widths, with a sum over all columns between them."""

    def step(h, x):
        wide = tf.tanh(h @ first + x)
        wide -= tf.reduce_mean(wide, 1, keepdims=True)
        return tf.tanh(wide @ second) * tf.sigmoid(tf.reduce_sum(wide @ narrow, 1, keepdims=True))

    return tf.scan(step, xs, tf.zeros([3, 170]))


record(
    "two_layers_wide",
    "a team exchanges several buffers in a step",
    two_layers,
    xs=normal(4, 3, 203),
    first=weights(170, 203),
    second=weights(203, 170),
    narrow=weights(203, 5),
)


def settle(h, field):
    def step(count, h, _):
        after = 0.5 * tf.tanh(h @ field) + 0.25
        return count + 1, after, tf.reduce_max(tf.abs(after - h))

    return tf.while_loop(lambda count, h, change: change > 1e-3, step, (0, h, 1.0))[:2]


record("settle_wide", "a team runs a loop of unknown length", settle, h=normal(1, 240), field=weights(240, 240))

decoder = {"embedding": normal(40, 8), "qkv": weights(8, 24), "projection": weights(8, 40)}
record("decode_long", "the cache outgrows its first room", tf_workloads.decode, limit=i32(300), **decoder)
record("decode_nothing", "no step at all", tf_workloads.decode, limit=i32(0), **decoder)


record(
    "decode_wide",
    "a team shares a cache in memory",
    tf_workloads.decode,
    limit=i32(5),
    embedding=np.tile(normal(13, 72), (170, 1)),
    qkv=weights(72, 216),
    projection=weights(72, 2210),
)


def attend_until(state, field, end):
    """A batch that attends to its own past, until its clock runs out."""

    def step(t, clock, h, past):
        past = past.write(t, h)
        seen = past.stack()
        attention = tf.nn.softmax(tf.einsum("tbh,bh->bt", seen, h))
        return t + 1, clock + 0.75, tf.tanh(tf.einsum("bt,tbh->bh", attention, seen) @ field), past

    past = tf.TensorArray(tf.float32, 0, dynamic_size=True, clear_after_read=False, element_shape=state.shape)
    return tf.while_loop(lambda t, clock, *_: clock < end, step, (0, 0.0, state, past))[3].stack()


record(
    "attend_until",
    "a cache of rows in a loop of unknown length",
    attend_until,
    state=normal(3, 40),
    field=weights(40, 40),
    end=np.float32(9),
)


def delayed(start, lag, steps):
    """Writes every other slot, and reads back one that may be unset or missing."""

    def step(t, y, past):
        past = past.write(2 * t, y)
        return t + 1, tf.sin(y + past.read(2 * t - tf.minimum(t, 1) * lag)), past

    past = tf.TensorArray(tf.float32, 0, dynamic_size=True, clear_after_read=False, element_shape=start.shape)
    return tf.while_loop(lambda t, *_: t < steps, step, (0, start, past))[2].stack()


for name, lag in ("set", 2), ("unset", 1), ("missing", -1):
    record(
        f"delayed_{name}",
        f"a step reads a slot that is {name}",
        delayed,
        fails=lag < 0,
        start=normal(5),
        lag=i32(lag),
        steps=i32(7),
    )


def shuffle(value, put, take, more):
    array = tf.TensorArray(value.dtype, 6, dynamic_size=True, element_shape=value.shape[1:])
    array = array.scatter(put, value).write(1, value[0]).scatter(more, 2 * value[:2])
    return array.gather(take), array.stack()


for name, put, take in (
    ("repeated", [5, 0, 5, 2, 5], [6, 5, 3, 0, 5]),
    ("missing", [5, 0, 1, 2, 3], [7]),
    ("negative", [5, 0, -2, 2, 3], [0]),
):
    record(
        f"shuffle_{name}",
        f"scatters and a gather with a slot that is {name}",
        shuffle,
        fails=name != "repeated",
        value=normal(5, 3),
        put=i32(put),
        take=i32(take),
        more=i32([6, 0]),
    )


def read_out(xs, kernel, last):
    """Spool's own gradient of a step that slices its weights, and whose results are reshaped."""

    def step(h, x):
        keeps = tf.sigmoid(x + h @ kernel[:, :32])
        return keeps * h + tf.tanh(x + (keeps * h) @ kernel[:, 32:])

    states = tf.scan(step, xs, tf.zeros(tf.shape(xs)[1:]))
    return tf.reduce_sum(tf.square(tf.reshape(states, [-1, 32]) @ last))


write_gradient_case(
    CASES / "loops/derived_any_batch",
    read_out,
    {"xs": normal(3, 5, 32), "kernel": weights(32, 64), "last": weights(32, 3)},
    {"xs": [None, None, 32]},
    tf1=False,
)


def repeat(count, step, *state):
    return tf.while_loop(lambda t, *_: t < count, lambda t, *now: (t + 1, *step(t, *now)), (0, *state))[1:]


def sum_suffixes(xs, h):
    return repeat(tf.shape(xs)[0], lambda t, h: [tf.tanh(h + tf.reduce_max(tf.nn.softmax(xs[t:] * h), 0))], h)


record("suffixes", "a size that shrinks with the steps", sum_suffixes, {"xs": [None, 4]}, xs=normal(7, 4), h=normal(4))

raw = tf.raw_ops
ITEM = {"element_shape": [3], "element_dtype": tf.float32}


def pop_and_resize(start, sizes):
    def step(t, total, items):
        seen = raw.TensorListStack(input_handle=items, **ITEM)
        items, last = raw.TensorListPopBack(input_handle=items, **ITEM)
        return total + last + tf.reduce_sum(seen + 1, 0), raw.TensorListResize(input_handle=items, size=sizes[t])

    return repeat(2, step, start, raw.TensorListReserve(num_elements=2, **ITEM))[0]


record("pop_and_resize", "a list outgrows its room by one", pop_and_resize, start=normal(3), sizes=i32([259, 4]))


def stack_machine(rows, steps):
    def pop(_, total, items):
        items, last = raw.TensorListPopBack(input_handle=items, **ITEM)
        return tf.sin(total + last), items

    def step(_, items):
        total, items = repeat(2, pop, raw.TensorListGetItem(input_handle=items, index=0, **ITEM), items)
        return [raw.TensorListPushBack(input_handle=items, tensor=total)]

    (items,) = repeat(steps, step, raw.TensorListFromTensor(tensor=rows, element_shape=[3]))
    return raw.TensorListStack(input_handle=items, **ITEM)


record("stack_machine", "a push follows an inner loop's pops", stack_machine, rows=normal(5, 3), steps=i32(4))


def uneven_lists(start, stride):
    def step(t, h, sparse, wide):
        wide = wide.write(t, h)
        return tf.sin(h + wide.read(t // 2)), sparse.write(t * stride, h[0]), wide

    lists = [
        tf.TensorArray(tf.float32, 0, dynamic_size=True, clear_after_read=False, element_shape=shape)
        for shape in ([], start.shape)
    ]
    _, sparse, wide = repeat(4, step, start, *lists)
    return sparse.stack(), wide.stack()[:, ::97]


record("uneven_lists", "one list grows far faster than another", uneven_lists, start=normal(2048), stride=i32(10000))


def last_state(xs, widen):
    first = tf.zeros([tf.shape(xs)[1], 64])
    return repeat(tf.shape(xs)[0], lambda t, h: [tf.tanh(xs[t] @ widen + 0.5 * h)], first)


record(
    "last_state",
    "the inputs' products for all steps would be far larger than the inputs",
    last_state,
    {"xs": [None, None, 1]},
    xs=np.tile(normal(5, 16, 1), (100, 1, 1)),
    widen=normal(1, 64),
)
