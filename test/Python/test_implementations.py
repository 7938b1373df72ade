"""Of several implementations of one function, Spool runs the one that TensorFlow picks on a CPU."""

import uuid

import numpy as np
import pytest
import spool
from comparing import floats, like_tensorflow, tf


def selecting(default, for_cpu):
    """As TensorFlow Probability and Keras 2 do it: call one function, and put its sibling in the library."""

    def call(*arguments):
        attributes = {"api_implements": str(uuid.uuid4())}
        results = tf.function(default, experimental_attributes=attributes)(*arguments)
        sibling = tf.function(for_cpu, experimental_attributes=attributes | {"api_preferred_device": "CPU"})
        concrete = sibling.get_concrete_function(*arguments)
        concrete.add_to_graph()
        concrete.add_gradient_functions_to_graph()
        return results

    return call


# These save different numbers of values for their gradients.
wave = selecting(lambda x: tf.sin(x), lambda x: tf.sin(x * x) * tf.exp(x))
X = floats(0.5, 1, 2)


def value_and_slope(function):
    def both(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        return y, tape.gradient(y, x)

    return both


def test_a_call_runs_the_cpus_function():
    result = like_tensorflow(lambda decorate: decorate(wave)(X))
    np.testing.assert_allclose(result, np.sin(X * X) * np.exp(X), 1e-5)


def test_forward_and_backward_functions_change_together():
    _, slope = like_tensorflow(lambda decorate: decorate(value_and_slope(wave))(tf.constant(X)))
    np.testing.assert_allclose(slope, (2 * X * np.cos(X * X) + np.sin(X * X)) * np.exp(X), 1e-5)


def test_a_sampler_with_its_own_gradient_under_a_persistent_tape():
    """Such a tape makes the sampler a forward function, whose saved values leave the function around it."""
    draw = tf.function(
        selecting(
            lambda alpha, seed: alpha * tf.random.stateless_uniform([3], seed),
            lambda alpha, seed: tf.random.stateless_poisson([3], seed, alpha, tf.float32) * alpha,
        )
    )

    def sample(alpha, seed):
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(alpha)
            y = tf.custom_gradient(lambda alpha: (draw(alpha, seed), lambda slope: 2 * slope))(alpha)
        return y, tape.gradient(y, alpha)

    alpha, seed = tf.constant(20 * X), tf.constant([1, 2])
    y, slope = spool.jit(sample)(alpha, seed)
    np.testing.assert_allclose(y, tf.random.stateless_poisson([3], seed, alpha, tf.float32) * alpha)
    np.testing.assert_allclose(slope, 2)


def test_a_gradient_in_another_function_is_still_right():
    square = tf.function(selecting(lambda x: tf.square(x), lambda x: tf.exp(2 * tf.math.log(x))))
    y, slope = spool.jit(value_and_slope(square))(tf.constant(X))
    np.testing.assert_allclose([y, slope], [X * X, 2 * X], 1e-5)


def test_a_device_index_picks_the_cpus_branch():
    def pick(x):
        def for_gpu():
            return tf.cast(tf.raw_ops.CollectiveReduceV3(input=x, communicator=handle, **reducing), tf.float32)

        handle = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[])
        reducing = {"group_assignment": tf.zeros([1, 1], tf.int32), "reduction": "Add"}
        return tf.__internal__.execute_fn_for_device({"GPU": for_gpu, "CPU": lambda: x * x}, lambda: x)

    np.testing.assert_allclose(spool.jit(pick)(X), X * X)


@pytest.mark.parametrize("function", [wave, value_and_slope(wave)], ids=["plain", "gradient"])
def test_a_loaded_model_runs_the_cpus_function(function, tmp_path):
    module = tf.Module()
    module.call = tf.function(lambda x: {"y": tf.stack(function(x))}, input_signature=[tf.TensorSpec([3])])
    tf.saved_model.save(module, tmp_path, module.call)
    np.testing.assert_allclose(spool.load(tmp_path)(x=X), module.call(X)["y"], 1e-5)
