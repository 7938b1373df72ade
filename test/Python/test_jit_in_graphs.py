"""spool.jit inside TensorFlow's graphs, where Spool runs it, and under XLA, vectorisation and export."""

import gc

import numpy as np
import pytest
import spool
from comparing import assert_same, floats, keras, like_tensorflow, tf


def smooth(samples, rate):
    levels, level = tf.TensorArray(tf.float32, tf.shape(samples)[0]), tf.zeros_like(samples[0])
    for i in tf.range(tf.shape(samples)[0]):
        level += rate * (samples[i] - level)
        levels = levels.write(i, level)
    return levels.stack()


def in_function(function, x):
    return tf.function(lambda x: function(x) + 1)(x)


def in_loop_and_branch(function, x):
    @tf.function
    def repeat(x):
        for i in tf.range(3):
            x = tf.ensure_shape(function(x), x.shape) if i > 0 else -x
        return x

    return repeat(x)


def in_dataset(function, x):
    rows = tf.data.Dataset.range(1, 4).map(lambda length: x[:length])
    rows = rows.map(function, num_parallel_calls=2).flat_map(lambda y: tf.data.Dataset.from_tensors(y).map(function))
    return list(rows.repeat(2))


def in_keras(function, x):
    model = keras.Sequential([keras.Input([]), keras.layers.Lambda(function, output_shape=())])
    return tf.constant(model.predict(x, verbose=0))


def with_unknown_rank(function, x):
    outer = tf.function(function, input_signature=[tf.TensorSpec(None)])
    return outer(x), outer(x[:, None])


places = pytest.mark.parametrize("place", [in_function, in_loop_and_branch, in_dataset, in_keras])


@pytest.mark.parametrize("place", [in_function, in_loop_and_branch, in_dataset, in_keras, with_unknown_rank])
def test_it_gives_tensorflows_answers(place, compiled):
    def scenario(decorate):
        rate, calls = tf.Variable(0.3), tf.Variable(0)
        function = decorate(lambda x: [calls.assign_add(1), smooth(x, rate)][1])
        return place(function, tf.constant(floats(1, 4, 2))), calls + 0

    like_tensorflow(scenario)
    assert compiled() > 0


@places
def test_it_is_spool_that_runs(place):
    """TensorFlow knows nothing of the limit."""
    function = spool.jit(lambda x: smooth(x, 0.3), memory_limit=1)
    with pytest.raises(tf.errors.ResourceExhaustedError, match="memory limit of 1 bytes"):
        place(function, tf.constant(floats(1, 4, 2)))


@pytest.mark.parametrize("place", [in_function, in_loop_and_branch])
@pytest.mark.parametrize("is_tape_in_graph", [False, True])
def test_gradients_pass_through_the_graph(place, is_tape_in_graph, compiled):
    def scenario(decorate):
        rate, table = tf.Variable(0.3), tf.Variable(tf.ones([100_000, 1]))
        function = decorate(lambda x: smooth(x * tf.gather(table, [7])[0], rate))

        def derive(x):
            with tf.GradientTape() as tape:
                tape.watch(x)
                y = place(function, x) ** 2
            return [tf.convert_to_tensor(each) for each in tape.gradient(y, [x, rate, table])]

        return (tf.function(derive) if is_tape_in_graph else derive)(tf.constant(floats(1, 4, 2)))

    like_tensorflow(scenario)
    assert compiled() == 2


def test_keras_fits_a_layer_with_state_and_dropout(compiled):
    def scenario(decorate):
        class Block(keras.layers.Layer):
            def __init__(self):
                super().__init__()
                layers = [keras.layers.GRU(4), keras.layers.BatchNormalization(), keras.layers.Dropout(0.3)]
                self.inner = keras.Sequential([keras.Input([5, 1]), *layers])
                self.run = decorate(lambda x, training: self.inner(x, training=training))

            def call(self, x, training=False):
                return self.run(x, training)

        model = keras.Sequential([keras.Input([5, 1]), Block(), keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        x = np.random.default_rng(0).normal(size=(20, 5, 1)).astype(np.float32)
        losses = model.fit(x, x.sum(1), batch_size=8, epochs=3, shuffle=False, verbose=0).history["loss"]
        return tf.constant(losses), tf.constant(model.predict(x, verbose=0)), [each + 0 for each in model.weights]

    like_tensorflow(scenario, 1e-4)
    assert compiled() >= 3


def test_effects_keep_their_order_and_streams_restart_with_the_seed():
    def scenario(decorate):
        total, log = tf.Variable(1.0), tf.Variable(tf.zeros([0]), shape=[None])

        @decorate
        def note(x):
            total.assign(total * x)
            log.assign(tf.concat([log, [total], tf.random.uniform([1], seed=3)], 0))

        @tf.function
        def outer():
            total.assign_add(1.0)
            note(tf.constant(3.0))
            total.assign_add(1.0)
            note(tf.constant(5.0))

        outer(), outer()
        tf.random.set_seed(0)
        outer()
        return total + 0, log + 0

    like_tensorflow(scenario)


def test_what_spool_lacks_is_an_error_when_the_graph_runs():
    outer = tf.function(spool.jit(lambda x: tf.strings.length(tf.io.encode_base64(tf.as_string(x)))))
    concrete = outer.get_concrete_function(tf.TensorSpec([]))
    with pytest.raises(tf.errors.UnimplementedError, match="EncodeBase64"):
        concrete(tf.constant(1.0))


def test_an_input_of_another_shape_than_was_promised_is_refused():
    function = spool.jit(lambda x: x + floats(1, 2), input_signature=[tf.TensorSpec([2])])
    outer = tf.function(lambda x: function(tf.ensure_shape(x, [None])), input_signature=[tf.TensorSpec(None)])
    with pytest.raises((tf.errors.InvalidArgumentError, TypeError), match=r"must be float32\[2\]|Binding inputs"):
        outer(floats(1, 2, 3))


class Learner(tf.Module):
    def __init__(self, decorate):
        self.gain, self.calls, self.large = tf.Variable(2.0), tf.Variable(1.0), tf.Variable(tf.ones(100_000))

        @decorate
        def forward(x):
            return tf.sin(x * self.gain) * self.calls.assign_add(1) * self.large[3]

        def step(x):
            with tf.GradientTape() as tape:
                y = forward(x)
            return y, self.gain.assign_sub(0.1 * tape.gradient(y, self.gain))

        self.step = tf.function(step, input_signature=[tf.TensorSpec([2])])


@pytest.mark.parametrize("was_traced", [False, True])
def test_under_xla_it_is_the_plain_function(was_traced, compiled):
    def scenario(decorate):
        learner = Learner(decorate)
        step = learner.step.get_concrete_function() if was_traced else learner.step
        fused = tf.function(lambda x: step(x), jit_compile=True)
        return fused(floats(1, 2)), tf.function(lambda x: fused(x))(floats(1, 2)), learner.calls + 0

    like_tensorflow(scenario)
    assert compiled() == 0


@pytest.mark.parametrize("was_traced", [False, True])
def test_vectorised_it_is_the_plain_function(was_traced, compiled):
    def scenario(decorate):
        gain = tf.Variable(2.0)
        function = decorate(lambda x: tf.sin(x * gain))

        @tf.function
        def slope(x):
            with tf.GradientTape() as tape:
                y = function(x)
            return y, tape.gradient(y, gain)

        each = slope.get_concrete_function(tf.TensorSpec([])) if was_traced else slope
        return tf.vectorized_map(each, tf.constant(floats(1, 2, 3)))

    like_tensorflow(scenario)
    # TensorFlow also runs the ops that it has vectorised, once, and drops their results.
    assert compiled() == (2 if was_traced else 0)


def test_a_graph_that_has_run_is_saved_as_plain_tensorflow(tmp_path, run_python):
    learner, reference, x = Learner(spool.jit), Learner(tf.function), tf.constant(floats(1, 2))
    assert_same(learner.step(x), reference.step(x))
    tf.saved_model.save(learner, tmp_path / "model", signatures=learner.step.get_concrete_function())
    saved = (tmp_path / "model/saved_model.pb").read_bytes()
    assert b"_spool_call" not in saved and b"spool-" not in saved

    wanted = reference.step(x)
    loaded = tf.saved_model.load(tmp_path / "model")
    assert_same(loaded.step(x), wanted)
    np.testing.assert_allclose(spool.load(tmp_path / "model")(x)[1], wanted[1], 1e-5)
    script = """
        import sys
        sys.modules["spool"] = None
        import tensorflow as tf
        loaded = tf.saved_model.load("model")
        print(loaded.signatures["serving_default"](tf.constant([1.0, 2.0]))["output_1"].numpy())
    """
    assert float(run_python(script)) == pytest.approx(wanted[1].numpy())


def test_a_graph_that_has_run_becomes_part_of_another_spool_function():
    learner, reference, x = Learner(spool.jit), Learner(tf.function), tf.constant(floats(1, 2))
    assert_same(learner.step(x), reference.step(x))
    assert_same(spool.jit(learner.step.get_concrete_function())(x), reference.step(x))


def test_a_graph_outlives_the_function_that_it_calls():
    def make():
        function = spool.jit(lambda x: x + 1)
        return tf.function(lambda x: function(x)).get_concrete_function(tf.TensorSpec([]))

    concrete = make()
    gc.collect()
    assert concrete(tf.constant(1.0)).numpy() == 2


def test_an_iterator_over_a_pure_function_can_be_saved(tmp_path):
    iterator = iter(tf.data.Dataset.range(5).map(spool.jit(lambda y: y * 2)))
    next(iterator)
    checkpoint = tf.train.Checkpoint(iterator=iterator)
    path = checkpoint.save(tmp_path / "state")
    next(iterator)
    checkpoint.restore(path)
    assert [int(each) for each in iterator] == [2, 4, 6, 8]
