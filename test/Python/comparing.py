"""Comparing spool.jit with tf.function."""

import numpy as np
import pytest
import spool

tf = pytest.importorskip("tensorflow")
keras = pytest.importorskip("keras")


def floats(*values):
    return np.array(values, np.float32)


def assert_same(got, wanted, tolerance=1e-5):
    tf.nest.assert_same_structure(got, wanted, expand_composites=True)
    for ours, theirs in zip(*(tf.nest.flatten(each, expand_composites=True) for each in (got, wanted)), strict=True):
        assert type(ours) is type(theirs)
        if theirs is not None:
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
            if theirs.dtype == tf.string:
                np.testing.assert_array_equal(ours.numpy(), theirs.numpy())
            else:
                np.testing.assert_allclose(*(x.numpy().astype(complex) for x in (ours, theirs)), tolerance, tolerance)


def like_tensorflow(scenario, tolerance=1e-5):
    """`scenario` takes the decorator, and returns all that it wants compared."""
    outcomes = []
    for decorate in (spool.jit, tf.function):
        keras.utils.set_random_seed(0)
        outcomes.append(scenario(decorate))
    assert_same(*outcomes, tolerance)
    return outcomes[0]


def normal(*shape):
    return tf.constant(np.random.default_rng(shape).normal(size=shape).astype(np.float32))


def integers(limit, *shape):
    return tf.constant(np.random.default_rng(shape).integers(limit, size=shape).astype(np.int32))


def compared(scenario):
    """Makes a test of a scenario for `like_tensorflow`, with the tolerance that a whole model needs."""

    def test():
        like_tensorflow(scenario, 2e-3)

    return test


def train(decorate, model, optimizer, loss, *batch):
    """The losses of a few steps. `loss` takes the batch."""

    @decorate
    def step(*batch):
        with tf.GradientTape() as tape:
            value = tf.reduce_mean(loss(*batch))
        slopes = tape.gradient(value, model.trainable_variables)
        optimizer.apply_gradients([x for x in zip(slopes, model.trainable_variables, strict=True) if x[0] is not None])
        return value

    return [step(*batch) for _ in range(3)]
