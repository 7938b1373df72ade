"""Loops that are large enough for threads and for sunk gradients: writes recorded/batches/.

Run with no arguments to record every case, or name the cases to record.
"""

import numpy as np
import tensorflow as tf
from casefile import CASES, i32
from programs import Catalog, gradients, noise

case = Catalog(CASES / "batches")


def coarse(stream, *shape, scale=1.0):
    """Noise with few distinct values, which packs small."""
    return (np.round(2 * noise(stream, *shape)) * scale / 2).astype(np.float32)


def states(cell, xs, start, steps=None):
    """The first part of the state after each step."""
    inputs = tf.TensorArray(xs.dtype, tf.shape(xs)[0]).unstack(xs)
    steps = tf.shape(xs)[0] if steps is None else steps

    def step(t, state, outputs):
        state = cell(t, inputs.read(t), *state)
        return t + 1, state, outputs.write(t, state[0])

    outputs = tf.TensorArray(xs.dtype, steps, element_shape=start[0].shape)
    return tf.while_loop(lambda t, *_: t < steps, step, (0, start, outputs))[2].stack()


def train_lstm(xs, kernel, bias, lengths=None, steps=None):
    def cell(t, x, h, c):
        i, f, g, o = tf.split(tf.nn.bias_add(tf.concat([x, h], 1) @ kernel, bias), 4, 1)
        next_c = tf.sigmoid(f) * c + tf.sigmoid(i) * tf.tanh(g)
        next_h = tf.sigmoid(o) * tf.tanh(next_c)
        if lengths is None:
            return next_h, next_c
        alive = (t < lengths)[:, None]
        return tf.where(alive, next_h, h), tf.where(alive, next_c, c)

    start = tf.fill([xs.shape[1], bias.shape[0] // 4], 0.25)
    loss = tf.reduce_sum(tf.square(states(cell, xs, (start, -start), steps)))
    from_xs, from_kernel, from_bias = gradients(loss, [xs, kernel, bias])
    return loss, tf.reduce_sum(from_xs, 2), tf.reduce_sum(from_kernel, 0), tf.reduce_sum(from_kernel, 1), from_bias


XS, KERNEL, BIAS = coarse(1, 130, 5, 7), coarse(2, 44, 148, scale=0.15), coarse(3, 148, scale=0.1)


@case()
def lstm_with_uneven_groups(xs=XS, kernel=KERNEL, bias=BIAS):
    """Five rows of 37 units, and more steps than one block of the sunk product holds."""
    return train_lstm(xs, kernel, bias)


@case(tf1=True)
def tf1_lstm(xs=XS, kernel=KERNEL, bias=BIAS):
    """The same with stacks and gradient accumulators."""
    return train_lstm(xs, kernel, bias)


@case(xs=[None, 5, 7])
def lstm_with_lengths(xs=XS, kernel=KERNEL, bias=BIAS, lengths=i32([130, 1, 77, 0, 129]), steps=i32(111)):
    """Rows stop at their own lengths, and the loop stops before its inputs do."""
    return train_lstm(xs, kernel, bias, lengths, steps)


@case(xs=[None, 5, 7])
def lstm_of_no_steps(xs=XS, kernel=KERNEL, bias=BIAS, steps=i32(0)):
    """Neither loop runs."""
    return train_lstm(xs, kernel, bias, steps=steps)


@case(fails=True)
def lstm_runs_past_its_inputs(xs=XS, kernel=KERNEL, bias=BIAS):
    """The read of the last step fails, although threads make no checks."""
    return train_lstm(xs, kernel, bias, steps=131)


@case(fails=True)
def bound_is_too_high_to_store(xs=XS, steps=i32(2**31 - 1)):
    """The inputs run out, and that is the error, not the memory that so many steps would take."""
    inputs = tf.TensorArray(xs.dtype, tf.shape(xs)[0]).unstack(xs)

    def step(t, h):
        return t + 1, tf.sin(h * tf.reduce_sum(inputs.read(t)))

    start = tf.fill([300, 300], xs[0, 0, 0])
    return gradients(tf.while_loop(lambda t, _: t < steps, step, (0, start))[1], [xs])


@case()
def lstm_with_a_total_for_each_group(xs=coarse(4, 9, 35, 7), kernel=KERNEL, bias=BIAS):
    """Too many rows to sink the gradients, in groups of two sizes."""
    return train_lstm(xs, kernel, bias)


@case()
def lstm_with_divided_weights(xs=coarse(5, 3, 13, 7), kernel=coarse(6, 257, 10, scale=0.05), bias=coarse(7, 1000)):
    """Weights so large that threads share each product instead of the rows."""
    return train_lstm(xs, tf.tile(kernel, [1, 100]), bias)


@case()
def lstm_whose_sharing_depends_on_the_threads(
    xs=coarse(12, 3, 33, 7), kernel=coarse(6, 257, 10, scale=0.05), bias=coarse(7, 1000)
):
    """Two threads take groups of rows, and more than two divide the weights."""
    return train_lstm(xs, tf.tile(kernel, [1, 100]), bias)


@case()
def crf_with_exponentials_worked_out_again(scores=coarse(8, 40, 9, 25), transitions=coarse(9, 25, 25)):
    """The largest value of a step is cheaper to compute again than to store."""

    def cell(_, score, total):
        return (score + tf.reduce_logsumexp(total[:, :, None] + transitions, 1),)

    loss = tf.reduce_sum(tf.reduce_logsumexp(states(cell, scores[1:], (scores[0],))[-1], 1))
    from_scores, from_transitions = gradients(loss, [scores, transitions])
    return loss, from_scores[:, :, 3], from_transitions


@case()
def rows_know_their_numbers(xs=coarse(10, 50, 18, 64)):
    """Each row adds its own number, which must not start again in each group."""
    outputs = states(lambda t, x, h: (tf.tanh(h + x + tf.one_hot(tf.range(18) + t, 64)),), xs, (xs[0],))
    return tf.reduce_sum(outputs, 2)


@case()
def rows_mix_through_their_mean(xs=coarse(11, 50, 18, 64)):
    """A mean over the batch ties the rows together."""
    outputs = states(lambda _, x, h: (tf.tanh(x + h - tf.reduce_mean(h, 0)),), xs, (xs[0],))
    return tf.reduce_sum(outputs, 2)


if __name__ == "__main__":
    case.main()
