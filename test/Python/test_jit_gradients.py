"""A GradientTape outside spool.jit, eagerly and in a graph."""

import numpy as np
import pytest
import spool
from comparing import assert_same, floats, like_tensorflow, tf

everywhere = pytest.mark.parametrize("outer", [lambda function: function, tf.function], ids=["eager", "graph"])


@everywhere
def test_first_and_second_gradients(outer, compiled):
    def scenario(decorate):
        weight, rows, calls = tf.Variable([0.5, -0.3]), tf.Variable(tf.eye(2)), tf.Variable(0.0, trainable=False)

        @decorate
        def function(x, steps):
            for _ in tf.range(steps):
                x = tf.sin(x) * weight + tf.gather(rows, 1)
            return {"y": x * calls.assign_add(1), "steps": steps, "unused": x * x}

        @outer
        def derive(x):
            with tf.GradientTape() as second:
                with tf.GradientTape() as tape:
                    tape.watch(x)
                    y = function(function(x, tf.constant(2))["y"], tf.constant(1))["y"]
                    y = tf.gather(y, [1, 1, 0])
                slopes = tape.gradient(y, [x, weight, rows])
            return [tf.convert_to_tensor(each) for each in slopes], second.gradient(slopes[0], weight)

        return derive(tf.constant([1.0, 2.0])), calls + 0

    like_tensorflow(scenario)
    assert compiled() == 3


@everywhere
def test_the_gradient_of_a_lookup_stays_sparse(outer):
    def scenario(decorate):
        table = tf.Variable(np.arange(12, dtype=np.float32).reshape(6, 2))
        loss = decorate(lambda ids: tf.reduce_sum(tf.nn.embedding_lookup(table, ids) ** 2))

        @outer
        def derive(ids):
            with tf.GradientTape() as tape:
                value = loss(ids)
            return tape.gradient(value, table)

        return derive(tf.constant([4, 1, 4]))

    slope = like_tensorflow(scenario)
    assert isinstance(slope, tf.IndexedSlices) and slope.indices.numpy().tolist() == [4, 1, 4]


@everywhere
def test_custom_gradients_use_variables_as_they_are_by_then(outer):
    def scenario(decorate):
        weight, strength, uses = tf.Variable([2.0, 3.0]), tf.Variable(0.3, trainable=False), tf.Variable(0)

        @tf.custom_gradient
        def reverse(x):
            return tf.identity(x), lambda slope: -strength * slope * tf.cast(uses.assign_add(1), tf.float32)

        function = decorate(lambda x: reverse(x * weight * weight) * strength)

        @outer
        def derive(x):
            with tf.GradientTape() as tape:
                y = function(x)
            strength.assign_add(1)
            weight.assign_add([1, 1])
            return tape.gradient(y, weight)

        return [derive(tf.constant([1.0, 5.0])) for _ in range(2)], uses + 0

    like_tensorflow(scenario)


@everywhere
@pytest.mark.parametrize("is_inside", [False, True])
def test_recompute_grad(outer, is_inside):
    def scenario(decorate):
        weight = tf.Variable([2.0, 3.0])

        def block(x):
            return tf.tanh(x * weight)

        function = decorate(tf.recompute_grad(block)) if is_inside else tf.recompute_grad(decorate(block))

        @outer
        def derive(x):
            with tf.GradientTape() as tape:
                tape.watch(x)
                y = function(x)
            return tape.gradient(y, [x, weight])

        return derive(tf.constant([0.1, -0.2]))

    like_tensorflow(scenario)


@everywhere
@pytest.mark.parametrize("seed", [None, 7])
def test_a_gradient_sees_the_numbers_that_the_call_drew(outer, seed):
    tf.random.set_seed(seed)
    weight = tf.Variable(tf.ones(8))

    @spool.jit
    def noisy(steps):
        total = tf.nn.dropout(weight * weight, 0.5)
        for _ in tf.range(steps):
            total += weight * weight * tf.random.normal([8])
        return total

    @outer
    def derive():
        with tf.GradientTape() as second:
            with tf.GradientTape() as tape:
                first, other = noisy(tf.constant(3)), noisy(tf.constant(2))
            slope = tape.gradient(first, weight)
        return first, other, slope, second.gradient(slope, weight)

    seen = []
    for _ in range(2):
        first, other, slope, curvature = derive()
        assert_same([slope, curvature], [2 * first, 2 * first])
        seen += [first.numpy().tobytes(), other.numpy().tobytes()]
    assert len(set(seen)) == 4


@everywhere
@pytest.mark.parametrize("seed", [None, 3])
def test_dropout_in_loops_branches_and_calls_is_repeated_under_one_tape(outer, seed):
    tf.random.set_seed(seed)
    drop = tf.function(lambda y: tf.nn.dropout(y, 0.1))

    @spool.jit
    def noisy(y):
        for _ in tf.range(2):
            y = drop(tf.nn.dropout(y, 0.1))
            if tf.size(y) > 0:
                y = drop(y)
        for _ in tf.range(2):
            y *= tf.random.uniform([100])
        if y[0] >= 0:
            y = tf.nn.dropout(y, 0.1)
        return drop(drop(y)) * tf.raw_ops.RandomUniform(shape=[100], dtype=tf.float32, name="noise")

    @outer
    def derive(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = [noisy(x), noisy(x)][1]
        return tape.gradient(y, x), y

    assert_same(*derive(tf.ones(100)))


def test_dropout_that_was_traced_earlier_has_its_gradient_under_xla():
    noisy, x = spool.jit(lambda x: tf.nn.dropout(x, 0.5)), tf.ones(100)
    forward = tf.function(lambda x: noisy(x))
    forward(x)

    def derive(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = forward(x)
        return tape.gradient(y, x), y

    assert_same(*tf.function(derive, jit_compile=True)(x))
    assert_same(*derive(x))

    # Here the gradient is Spool's op already.
    recorded = tf.function(lambda x: slope_of(noisy, x))
    recorded(x)
    with pytest.raises(tf.errors.InvalidArgumentError, match="cannot_repeat_random_ops"):
        tf.function(lambda x: recorded(x), jit_compile=True)(x)


def slope_of(function, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.gradient(y, x)


@everywhere
def test_a_scatter_after_the_call_does_not_reach_its_gradient(outer):
    def scenario(decorate):
        memory, weight = tf.Variable(tf.ones([3, 2]), trainable=False), tf.Variable(0.5)
        step = decorate(lambda state: tf.tanh(weight * state * tf.reduce_mean(memory, 0)))

        @outer
        def derive(state):
            with tf.GradientTape() as tape:
                for index in range(4):
                    state = step(state)
                    memory.scatter_update(tf.IndexedSlices(5 * tf.stop_gradient(state)[None], [index % 3]))
            return tape.gradient(state, weight)

        return derive(tf.constant([1.0, 2.0]))

    like_tensorflow(scenario)


@everywhere
def test_a_variable_that_is_an_argument_and_a_capture(outer):
    weight = tf.Variable(3.0)

    @spool.jit
    def function(given):
        return given.assign_add(1.0) * 0 + given * given + weight

    function(tf.Variable(0.0))

    @outer
    def derive():
        with tf.GradientTape() as tape:
            y = function(weight)
        return tape.gradient(y, weight)

    assert derive().numpy() == 9 and weight.numpy() == 4


def test_an_array_may_change_before_the_gradient():
    weight, x = tf.Variable(tf.ones(1024)), np.full(1024, 2, np.float32)
    with tf.GradientTape() as tape:
        y = spool.jit(lambda x: x * weight)(x)
    x.fill(0)
    assert set(tape.gradient(y, weight).numpy()) == {2}


@everywhere
def test_jacobians_and_forward_mode(outer):
    def scenario(decorate):
        weight = tf.Variable([2.0, 5.0])
        function = decorate(lambda x: x * x * weight)

        @outer
        def derive(x):
            with tf.GradientTape(persistent=True) as tape:
                tape.watch(x)
                y = function(x)
            with tf.autodiff.ForwardAccumulator(x, tf.ones_like(x)) as forward:
                z = function(x)
            return tape.jacobian(y, [x, weight]), tape.jacobian(y, x, experimental_use_pfor=False), forward.jvp(z)

        return derive(tf.constant([2.0, 3.0]))

    like_tensorflow(scenario)


def test_a_jacobian_that_tensorflow_would_get_wrong_is_refused():
    weight, x = tf.Variable([2.0, 5.0]), tf.constant(floats(1, 2))
    with tf.GradientTape(persistent=True) as tape:
        noisy = spool.jit(lambda: weight * tf.random.uniform([2]))()
        square = spool.jit(lambda: x * weight * weight)()
    with pytest.raises(tf.errors.InvalidArgumentError, match="has random ops"):
        tape.jacobian(noisy, weight)
    weight.assign([0, 0])
    with pytest.raises(tf.errors.InvalidArgumentError, match="a variable has changed"):
        tape.jacobian(square, weight)
    assert tape.jacobian(square, weight, experimental_use_pfor=False).numpy().tolist() == [[4, 0], [0, 20]]


@pytest.mark.parametrize("steps", [None, 3])
def test_a_scatter_is_not_lost_in_a_large_total(steps):
    def count(total, ids):
        def add(total):
            return total + tf.math.unsorted_segment_sum(tf.ones_like(ids, tf.float32), ids, 512)

        if steps is None:
            return add(total)
        for _ in tf.range(steps):
            total = add(total)
        return total

    total = spool.jit(count)(tf.fill([512], 2.0**24), tf.zeros([100_000], tf.int32))
    assert total.numpy()[:2].tolist() == [2**24 + 100_000 * (steps or 1), 2**24]
