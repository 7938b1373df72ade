"""Programs that meet faults people have reported against other compilers: writes ../recorded/reports/.

Each program is our own; its summary names the public report that describes the same kind of fault.
Run with no arguments to record every case, or name the cases to record.
"""

import tensorflow as tf
from casefile import CASES, f32, i32, i64
from programs import Catalog, gradients, growing, noise

case = Catalog(CASES / "reports")


@case()
def growing_array_loses_writes(start=i32(11)):
    """A Collatz orbit appended to an array that starts empty: every write must survive (tensorflow/tensorflow#119375)."""
    orbit, n = growing(tf.int32), start
    while n != 1:
        n = tf.where(n % 2 == 0, n // 2, 3 * n + 1)
        orbit = orbit.write(orbit.size(), n)
    return orbit.stack()


@case()
def elements_differ_in_length(signal=noise(101, 16)):
    """The levels of an averaging pyramid, each half as long as the last, share one array (tensorflow/tensorflow#47170)."""
    levels = tf.TensorArray(tf.float32, 4, infer_shape=False, element_shape=[None])

    def halve(i, level, levels):
        level = (level[0::2] + level[1::2]) / 2
        return i + 1, level, levels.write(i, level)

    shapes = (tf.TensorShape([]), tf.TensorShape([None]), tf.TensorShape(None))
    return tf.while_loop(lambda i, *_: i < 4, halve, (0, signal, levels), shape_invariants=shapes)[2].concat()


@case()
def concat_of_data_dependent_length(readings=f32([0.5, -1.0, 2.0, -3.0, -0.25, 4.0, -6.0])):
    """An element's length comes from tf.where; concat must return that many rows and no padding (tensorflow/tensorflow#118384)."""
    positive = tf.gather(readings, tf.where(readings > 0)[:, 0])
    parts = tf.TensorArray(tf.float32, 2, infer_shape=False)
    return parts.write(0, positive).write(1, -positive).concat()


@case(fails=True, rows=[None, 2])
def split_lengths_do_not_add_up(rows=noise(102, 7, 2)):
    """Splitting seven rows into two pieces of three is an error, not a silent truncation (tensorflow/tensorflow#112186)."""
    return tf.TensorArray(tf.float32, 2).split(rows, i64([3, 3])).read(1)


@case(state=[None, 2])
def concat_gradient_inside_loop(state=noise(103, 3, 2), drive=noise(104, 3, 1)):
    """The gradient of a concat in a loop needs shapes that the forward loop saved (tensorflow/tensorflow#62861)."""
    with tf.GradientTape() as tape:
        tape.watch(drive)
        for _ in tf.range(5):
            state = tf.tanh(tf.concat([state[:, 1:], state[:, :1] * drive], 1) + 0.5)
        loss = tf.reduce_sum(state)
    return state, tape.gradient(loss, drive)


@case(frames=[None, 4])
def transducer_ids_without_element_shape(frames=noise(105, 9, 4), feedback=noise(106, 4, 4)):
    """A speech decoder emits non-blank ids into a growing array with no element shape, then gathers them (tensorflow/tensorflow#37134)."""
    ids, last = tf.TensorArray(tf.int32, 1, dynamic_size=True).write(0, 0), tf.constant(0)
    for frame in frames:
        guess = tf.argmax(frame + feedback[last], output_type=tf.int32)
        if guess != 0:
            ids, last = ids.write(ids.size(), guess), guess
    return ids.gather(tf.range(1, ids.size()))


@case()
def mask_width_computed_by_loop(amounts=i32([5, 300, 41])):
    """A loop counts binary digits, and the largest count sets the width of a mask (tensorflow/tensorflow#122057)."""
    digits = tf.zeros_like(amounts)
    while tf.reduce_any(amounts > 0):
        digits += tf.cast(amounts > 0, tf.int32)
        amounts //= 2
    return tf.sequence_mask(digits)


@case()
def gradient_through_sparse_slice(indices=i64([[0, 2], [1, 0], [1, 3], [2, 1], [2, 2], [3, 3]]), values=noise(107, 6)):
    """Entries outside a sparse slice get a zero gradient and those inside get their own (tensorflow/tensorflow#19373)."""
    inside = tf.sparse.slice(tf.SparseTensor(indices, values, [4, 4]), [1, 1], [2, 3]).values
    return inside, gradients(tf.reduce_sum(tf.exp(inside)), [values])


@case(tf1=True, x=[None, 2, 3])
def tf1_recurrent_graph_ahead_of_time(
    x=noise(108, 5, 2, 3), w=noise(109, 3, 4, scale=0.5), u=noise(110, 4, 4, scale=0.5)
):
    """A TensorFlow 1 recurrent loop over a time axis of unknown length, to be compiled ahead of time (tensorflow/tensorflow#11275)."""
    steps = tf.shape(x)[0]
    frames = tf.TensorArray(tf.float32, steps, element_shape=[2, 3]).unstack(x)

    def step(t, h, outputs):
        h = tf.tanh(frames.read(t) @ w + h @ u)
        return t + 1, h, outputs.write(t, h)

    return tf.while_loop(lambda t, *_: t < steps, step, (0, tf.zeros([2, 4]), tf.TensorArray(tf.float32, steps)))[
        2
    ].stack()


@case(x=[None, 3])
def bias_gradient_left_in_exported_graph(x=noise(111, 5, 3), w=noise(112, 3, 4), b=noise(113, 4)):
    """An exported graph still holds its training ops, BiasAddGrad among them (tensorflow/tensorflow#15837)."""
    hidden = tf.nn.relu(tf.nn.bias_add(x @ w, b))
    return hidden, gradients(tf.reduce_sum(tf.square(hidden)), [w, b])


if __name__ == "__main__":
    case.main()
