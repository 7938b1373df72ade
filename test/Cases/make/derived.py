"""Forward graphs whose gradients Spool is to derive itself, with TensorFlow's values."""

import json
from pathlib import Path

import numpy as np
import tensorflow as tf
from casefile import run_in_tensorflow, v1_graph, v2_graph, write_case

rng = np.random.default_rng(0)


def normal(*shape, dtype=np.float32):
    return (0.5 * rng.normal(size=shape)).astype(dtype)


def lstm(x, w, b):
    """An LSTM over a sequence of unknown length, with a bias in each step."""
    h = c = tf.zeros([2, 4])
    states = tf.TensorArray(tf.float32, tf.shape(x)[0])
    for t in tf.range(tf.shape(x)[0]):
        i, f, g, o = tf.split(tf.nn.bias_add(tf.concat([x[t], h], 1) @ w, b), 4, 1)
        c = tf.sigmoid(f) * c + tf.sigmoid(i) * tf.tanh(g)
        h = tf.sigmoid(o) * tf.tanh(c)
        states = states.write(t, h)
    return tf.reduce_sum(tf.square(states.stack()))


def tf1_scatter_and_reread(rows, order):
    """A TensorFlow 1 array is scattered to, then each slot is read twice, so its gradient array must add."""
    array = tf.TensorArray(tf.float32, 5, clear_after_read=False).scatter(order, rows)

    def step(t, total):
        return (t + 1, tf.tanh(total + array.read(t) * array.read(4 - t)))

    return tf.reduce_sum(tf.while_loop(lambda t, _: t < 5, step, (0, tf.zeros([3])))[1])


def tf1_split_and_concat(rows, lengths):
    """Ragged pieces of a TensorFlow 1 array are normalised one by one and joined again."""
    pieces = tf.TensorArray(tf.float32, 3, infer_shape=False).split(rows, lengths)

    def step(t, out):
        return (t + 1, out.write(t, tf.nn.softmax(tf.reshape(pieces.read(t), [-1, 2]), 0)))

    out = tf.while_loop(lambda t, _: t < 3, step, (0, tf.TensorArray(tf.float32, 3, infer_shape=False)))[1]
    return tf.reduce_sum(out.concat() * rows)


def adaptive_solver(y, a):
    """The data decides the number of steps, a branch rejects some, and an array grows with the rest."""
    path = tf.TensorArray(tf.float64, 0, dynamic_size=True)
    t, dt = tf.constant(0, tf.float64), tf.constant(0.5, tf.float64)
    while t < 2:
        slope = tf.tanh(tf.linalg.matvec(a, y))
        later = tf.tanh(tf.linalg.matvec(a, y + dt * slope))
        if tf.norm(later - slope) * dt > 0.01:
            dt *= 0.5
        else:
            y, t = y + 0.5 * dt * (slope + later), t + dt
            path = path.write(path.size(), y)
            dt *= 1.5
    return tf.reduce_mean(tf.square(path.stack()))


def nested_fixed_points(x, w):
    """Each step of the outer loop iterates until it settles."""
    state = tf.zeros([1, 3])
    for row in x:
        change = tf.constant(1.0)
        while change > 0.01:
            new = tf.tanh(0.5 * state @ w + row)
            change, state = tf.reduce_max(tf.abs(new - state)), new
    return tf.reduce_sum(state * state)


def kalman_likelihood(seen, f, q):
    """A Cholesky factor and its solves in each step."""
    mean, spread, total = tf.zeros([3, 1], tf.float64), tf.eye(3, dtype=tf.float64), tf.constant(0, tf.float64)
    for z in seen:
        mean, spread = f @ mean, f @ spread @ tf.transpose(f) + q @ tf.transpose(q)
        root = tf.linalg.cholesky(spread + tf.eye(3, dtype=tf.float64))
        miss = tf.linalg.triangular_solve(root, z[:, None] - mean)
        total += tf.reduce_sum(miss * miss) + 2 * tf.reduce_sum(tf.math.log(tf.linalg.diag_part(root)))
        gain = tf.transpose(tf.linalg.cholesky_solve(root, spread))
        mean, spread = mean + gain @ (z[:, None] - mean), spread - gain @ spread
    return total


def sparse_slice_product(values, indices, dense):
    """The gradient of a sparse slice's values."""
    part = tf.sparse.slice(tf.SparseTensor(indices, values, [4, 6]), [1, 1], [3, 4])
    return tf.reduce_sum(tf.tanh(tf.sparse.sparse_dense_matmul(part, dense)))


def convolution_and_biases(image, kernel, bias, scale):
    """A strided convolution, pooling, and biases in both layouts."""
    features = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(image, kernel, 2, "SAME"), bias))
    pooled = tf.transpose(tf.nn.max_pool2d(features, 2, 1, "VALID"), [0, 3, 1, 2])
    return tf.reduce_sum(tf.square(tf.nn.bias_add(pooled, scale, "NCHW")))


def embedding_with_repeats(table, words):
    """Rows that are gathered more than once, a running sum, and a cross-entropy."""
    logits = tf.cumsum(tf.gather(table, words)) @ tf.transpose(table)
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(words[1:], logits[:-1]))


def kinks_ties_and_stops(x):
    """TensorFlow's choices at zero, at ties and far out, and a value that must not be differentiated."""
    terms = [tf.nn.relu(x), tf.maximum(x, 0.0), tf.abs(x), tf.sigmoid(x), tf.nn.elu(x), tf.nn.softplus(x)]
    terms += [tf.clip_by_value(x, -1, 1), 0.01 * x * tf.stop_gradient(x)]
    return tf.reduce_sum(tf.stack(terms) * tf.range(1.0, 9.0)[:, None]) + tf.reduce_max(x)


def write_gradient_case(folder, function, inputs, shapes, *, tf1):
    """Record a graph that holds only `function`, and TensorFlow's gradient of its scalar for each float input."""
    trace = v1_graph if tf1 else v2_graph
    wrt = [name for name, value in inputs.items() if value.dtype.kind == "f"]

    def with_gradients(*values, **named):
        named.update(zip(inputs, values, strict=False))
        loss = function(*(named[name] for name in inputs))
        gradients = tf.gradients(loss, [named[name] for name in wrt], unconnected_gradients="zero")
        return [loss, *map(tf.convert_to_tensor, gradients)]

    answers = run_in_tensorflow(*trace(with_gradients, inputs, shapes))
    assert all(np.isfinite(answer).all() for answer in answers) and any(answer.any() for answer in answers[1:])
    forward, feeds, (loss,) = trace(function, inputs, shapes)
    write_case(folder, function.__doc__, forward, feeds, [loss])
    case = json.loads((folder / "case.json").read_text())
    case["outputs"] += [f"grad({loss},{name}:0)" for name in wrt]
    for index, answer in enumerate(answers):
        np.save(folder / f"out{index}.npy", answer)
    (folder / "case.json").write_text(json.dumps(case, indent=1) + "\n")


if __name__ == "__main__":
    indices = np.array([[0, 1], [1, 0], [1, 2], [2, 4], [2, 5], [3, 1]])
    for function, inputs, shapes in (
        (lstm, {"x": normal(7, 2, 3), "w": normal(7, 16), "b": normal(16)}, {"x": [None, 2, 3]}),
        (tf1_scatter_and_reread, {"rows": normal(5, 3), "order": np.int32([3, 0, 4, 1, 2])}, {}),
        (tf1_split_and_concat, {"rows": normal(9, 2), "lengths": np.array([2, 4, 3])}, {}),
        (adaptive_solver, {"y": normal(4, dtype=float), "a": normal(4, 4, dtype=float)}, {}),
        (nested_fixed_points, {"x": normal(5, 3), "w": normal(3, 3)}, {"x": [None, 3]}),
        (
            kalman_likelihood,
            {"seen": normal(6, 3, dtype=float), "f": normal(3, 3, dtype=float), "q": normal(3, 3, dtype=float)},
            {},
        ),
        (sparse_slice_product, {"values": normal(6), "indices": indices, "dense": normal(4, 2)}, {}),
        (
            convolution_and_biases,
            {"image": normal(2, 7, 6, 3), "kernel": normal(3, 3, 3, 4), "bias": normal(4), "scale": normal(4)},
            {},
        ),
        (embedding_with_repeats, {"table": normal(6, 4), "words": np.int32([1, 4, 1, 1, 5, 0])}, {"words": [None]}),
        (kinks_ties_and_stops, {"x": np.float32([-100, -1, 0, 1, 100, 100])}, {}),
    ):
        folder = Path(__file__).resolve().parents[1] / "recorded/derived" / function.__name__
        write_gradient_case(folder, function, inputs, shapes, tf1=function.__name__.startswith("tf1_"))
