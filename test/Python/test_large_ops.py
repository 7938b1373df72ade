"""Ops at sizes where they go by another method than in the recorded cases, which are small."""

import numpy as np
import pytest
import spool
from comparing import assert_same, integers, normal, tf


@pytest.fixture(params=["static", "dynamic"])
def check(request):
    def check(function, *arguments, tolerance=2e-3):
        specs = [tf.TensorSpec([None] * x.shape.rank, x.dtype) for x in arguments]
        compiled = spool.jit(function, input_signature=specs if request.param == "dynamic" else None)
        assert_same(compiled(*arguments), tf.function(function)(*arguments), tolerance)

    return check


@pytest.mark.parametrize(
    ("image", "taps", "strides", "padding", "dilations"),
    [
        ((2, 13, 14, 40), (3, 3, 40, 70), [1, 1], "SAME", 1),
        ((2, 17, 12, 24), (3, 4, 24, 50), [2, 2], "SAME", 1),
        ((1, 23, 20, 3), (7, 1, 3, 64), [3, 2], "VALID", 1),
        ((2, 11, 10, 33), (2, 5, 33, 20), [2, 3], [[0, 0], [1, 0], [3, 4], [0, 0]], 1),
        ((1, 16, 15, 20), (3, 2, 20, 36), [1, 1], "SAME", 2),
        ((2, 9, 10, 48), (3, 3, 16, 60), [1, 1], "SAME", 1),
        ((3, 150, 30), (8, 30, 45), [4], "SAME", 1),
        ((1, 6, 7, 8, 18), (3, 2, 3, 18, 34), [2, 1, 2], "SAME", 1),
    ],
)
def test_convolutions_and_their_gradients(check, image, taps, strides, padding, dilations):
    weights = normal(*taps) / 10

    def function(x):
        x = tf.ensure_shape(x, [*[None] * (len(image) - 1), image[-1]])
        with tf.GradientTape() as tape:
            tape.watch([x, weights])
            if len(image) == 4:
                y = tf.nn.conv2d(x, weights, strides, padding, dilations=dilations)
            else:
                y = tf.nn.convolution(x, weights, strides, padding)
            loss = tf.reduce_sum(tf.sin(y))
        return y, tape.gradient(loss, [x, weights])

    check(function, normal(*image))


@pytest.mark.parametrize("rows", [1, 4, 40])
def test_weights_that_stay_narrow(check, rows):
    halves, small = tf.cast(normal(600, 900), tf.float16), tf.cast(integers(200, 600, 900) - 100, tf.int8)

    def function(x, halves, small):
        for _ in tf.range(2):
            y = x @ tf.cast(halves, tf.float32) + x @ (tf.cast(small, tf.float32) * normal(900))
            x = tf.ensure_shape(x + y[:, :600] / 3000, x.shape)
        return x

    check(function, normal(rows, 600), halves, small)


@pytest.mark.parametrize("length", [700, 1009])
def test_attention_holds_few_of_its_scores(length):
    def attend(q, k, v):
        scores = tf.einsum("bqhd,bkhd->bhqk", q, k) / 4 + tf.linalg.band_part(tf.ones([length, length]), 0, -1) * -9
        return tf.einsum("bhqk,bkhd->bqhd", tf.nn.softmax(scores), v)

    arguments = tf.unstack(normal(3, 2, length, 6, 16))
    # All the scores would take at least 23 MB.
    assert_same(spool.jit(attend, memory_limit=16e6)(*arguments), attend(*arguments), 1e-4)


@pytest.mark.parametrize("dtype", [tf.float32, tf.float64, tf.complex64])
@pytest.mark.parametrize("size", [0, 33, 100])
def test_linear_systems(check, dtype, size):
    def function(a, b):
        lower = tf.linalg.cholesky(tf.matmul(a, a, adjoint_b=True))
        triangles = [tf.linalg.triangular_solve(lower, b, adjoint=adjoint) for adjoint in (False, True)]
        return tf.linalg.solve(a, b), tf.linalg.inv(a, adjoint=True), lower, triangles

    # Rows out of order, so that each needs a pivot.
    a = (normal(2, size, size) / 30 + tf.eye(size))[:, ::-1]
    a = tf.complex(a, normal(size, size) / 30) if dtype.is_complex else tf.cast(a, dtype)
    check(function, a, tf.cast(normal(2, size, 19), dtype), tolerance=1e-10 if dtype == tf.float64 else 1e-4)


def test_a_late_block_finds_that_a_matrix_is_singular():
    with pytest.raises(tf.errors.InvalidArgumentError, match="not invertible"):
        spool.jit(tf.linalg.inv)(tf.linalg.diag(tf.range(70.0) - 50))


@pytest.mark.parametrize("dtype", [tf.float16, tf.float32, tf.float64, tf.int8, tf.uint32, tf.int32, tf.int64])
def test_sorting_and_finding_repeats(check, dtype):
    def function(x):
        tops = [tuple(tf.math.top_k(x, count)) for count in (3, 200, tf.shape(x)[1])]
        return [(tf.cast(x, tf.float64), ids) for x, ids in [*tops, tf.unique(x[0], tf.int64)]]

    edges = [-np.inf, np.inf, 0.0, -0.0] if dtype.is_floating else [dtype.min, dtype.max, 0, 1]
    # TensorFlow hashes the bits of a float16, so its two zeros mostly differ.
    edges = edges[:3] if dtype == tf.float16 else edges
    values = tf.cast(integers(120, 2, 777) - (0 if dtype.is_unsigned else 60), dtype)
    check(function, tf.concat([values, tf.constant([edges] * 2, dtype)], 1), tolerance=0)


def test_each_nan_is_unique(check):
    check(lambda x: tuple(tf.unique_with_counts(x)), tf.constant([np.nan, 1] * 3000))


def test_the_number_of_threads_changes_no_bit_of_a_blocked_product():
    def function(state, weights):
        for _ in tf.range(20):
            state = tf.tanh(tf.einsum("bhi,hij->bhj", state, weights))
        return state

    arguments = normal(32, 4, 256), normal(4, 256, 256) / 16
    assert_same(*(spool.jit(function, threads=threads)(*arguments) for threads in (1, 3)), tolerance=0)


@pytest.mark.parametrize("window", [3, 20, 3000])
def test_pooling_costs_only_what_is_inside_the_image(window):
    def function(x):
        options = {"ksize": [1, window, window, 1], "strides": [1, 2, 3, 1], "padding": "SAME"}
        y, places = tf.raw_ops.MaxPoolWithArgmax(input=x, **options)
        return [
            places,
            tf.raw_ops.AvgPool(value=x, **options),
            tf.raw_ops.MaxPoolGrad(orig_input=x, orig_output=y, grad=y + 1, **options),
            tf.raw_ops.MaxPoolGradGrad(orig_input=x, orig_output=tf.minimum(y, 2), grad=x + 1, **options),
        ]

    x = normal(2, 23, 9, 4)
    assert_same(spool.jit(function, memory_limit=1e6)(x), function(x))
