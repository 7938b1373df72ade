"""What spool.jit says when something is wrong or slow."""

import inspect

import numpy as np
import pytest
import spool
from comparing import keras, tf


@tf.function
def first(table, index):
    return tf.gather(table, index)


@tf.function
def second(table, index):
    return tf.gather(table, index)


def find_line(function, text):
    lines, start = inspect.getsourcelines(function)
    return f"{__file__}:{start + next(number for number, line in enumerate(lines) if text in line)}:"


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function])
def test_an_error_names_the_line_of_python(wrap):
    def walk(table, here, there):
        total = 0
        for step in tf.range(3):
            total += first(table, step + here) + second(table, step + there)
        return total

    compiled = wrap(spool.jit(walk))
    for culprit, shifts in (first, (1, 0)), (second, (0, 1)):
        with pytest.raises(tf.errors.InvalidArgumentError) as caught:
            compiled(tf.range(3), *map(tf.constant, shifts))
        assert f"GatherV2 at {find_line(culprit.python_function, 'tf.gather')}" in str(caught.value)


def test_an_error_in_a_layer_names_the_users_line():
    embedding = keras.layers.Embedding(4, 2)

    def embed(ids):
        return embedding(ids)

    with pytest.raises(spool.Error) as caught:
        spool.jit(embed)(tf.constant([9]))
    assert find_line(embed, "return") in caught.value.message and caught.value.node.endswith("GatherV2")


def test_compiling_again_and_again_is_a_warning(caplog):
    def total(x):
        return tf.reduce_sum(x)

    steady = spool.jit(lambda x: x + 1)
    for length in range(6):
        for _ in range(4):
            steady(tf.ones(length))
    assert not caplog.text
    compiled = spool.jit(total)
    for length in range(7):
        compiled(tf.ones(length))
    assert len(caplog.messages) == 1 and "total" in caplog.text and "input_signature" in caplog.text


def test_decorating_again_and_again_is_a_warning(caplog):
    for _ in range(5):

        @spool.jit
        def double(x):
            return 2 * x

        double(tf.ones(2))
    assert "double" in caplog.text and "outside any loop" in caplog.text


def test_specializing_again_and_again_is_a_warning(caplog):
    model = spool.load(tf.function(tf.square).get_concrete_function(tf.TensorSpec([None])), specialize=True)
    for length in range(5):
        model(np.ones(length, np.float32))
    assert "specialize=True" in caplog.text
