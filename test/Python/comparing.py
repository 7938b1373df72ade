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
            np.testing.assert_allclose(*(x.numpy().astype(complex) for x in (ours, theirs)), tolerance, tolerance)


def like_tensorflow(scenario, tolerance=1e-5):
    """`scenario` takes the decorator, and returns all that it wants compared."""
    outcomes = []
    for decorate in (spool.jit, tf.function):
        keras.utils.set_random_seed(0)
        outcomes.append(scenario(decorate))
    assert_same(*outcomes, tolerance)
    return outcomes[0]
