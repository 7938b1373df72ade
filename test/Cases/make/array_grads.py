"""Cases for gradient TensorArrays and for the gradients TensorFlow 1 builds from them: writes ../recorded/array_grad/."""

import numpy as np
import tensorflow as tf
from arrays import NUMBERS, Array, Group, ramp
from casefile import CASES, f32, i32, i64

case = Group(CASES / "array_grad")

# The accumulator, driven by hand


@case()
def writes_are_summed(n=i32(2), i=i32(1), x=ramp(2), g=ramp(3, 2, start=10)):
    """Writes to one gradient slot add up, leaving the written values and the forward slot as they were."""
    a = Array(n).write(i, x)
    first = g[0]
    total = a.grad().write(i, first).write(i, g[1]).write(i, g[2]).read(i)
    return total, total - first, a.read(i)


@case()
def sum_in_every_dtype(n=i32(1), to=i32([0, 0, 0]), i=i32(0), g=f32([[100, 1], [100, 2], [100, 3]])):
    """Accumulation uses the array's own dtype, so narrow integers wrap."""
    return [Array(n, tf.as_dtype(dtype)).grad().scatter(to, tf.cast(g, dtype)).read(i) for dtype in NUMBERS]


@case()
def half_sum_rounds_each_step(
    n=i32(2), to=i32([0] * 4 + [1] * 4), g=np.float16([2048, 1, 1, -2048, 1, 1, 2048, -2048])
):
    """Scatter adds rows in index order and rounds to float16 after each one: 0 in one slot, 2 in the other."""
    return Array(n, tf.float16).grad().scatter(to, g).gather(tf.range(n))


@case()
def same_source_shares(n=i32(1), i=i32(0), x=ramp(2), g=ramp(2, start=10), h=ramp(2, start=100)):
    """Grad ops with one source return one accumulator; a later lookup does not reset it."""
    a = Array(n).write(i, x)
    a.grad("gradients").write(i, g)
    a.grad("gradients").write(i, h)
    return a.grad("gradients").read(i)


@case()
def two_sources_are_separate(n=i32(1), i=i32(0), x=ramp(2), g=ramp(2, start=10), h=ramp(2, start=100)):
    """Each source string, the empty one included, has its own accumulator."""
    a = Array(n).write(i, x)
    accumulators = a.grad("gradients").write(i, g), a.grad("gradients_1").write(i, h), a.grad("")
    return [accumulator.read(i) for accumulator in accumulators]


@case()
def one_source_two_arrays(n=i32(1), i=i32(0), g=ramp(2, start=10), h=ramp(2, start=100)):
    """Two arrays with the same tensor_array_name and source still get separate accumulators."""
    first = Array(n, tensor_array_name="same").grad().write(i, g)
    second = Array(n, tensor_array_name="same").grad().write(i, h)
    with tf.control_dependencies([first.flow, second.flow]):
        return first.read(i), second.read(i)


@case()
def size_taken_after_growth(n=i32(0), i=i32(3), j=i32(1), x=ramp(2)):
    """The accumulator takes the size the array has grown to; forward writes within that size stay legal."""
    a = Array(n, dynamic_size=True).write(i, x)
    return a.grad().size(), a.write(j, x * 2).read(j)


@case(fails=True)
def grad_locks_forward_size(n=i32(1), i=i32(1), x=ramp(2)):
    """Once Grad has run, a dynamic forward array can no longer grow."""
    a = Array(n, dynamic_size=True)
    a.grad()
    return a.write(i, x).size()


@case(loose="x y", rankless="z")
def zeros_take_forward_shapes(n=i32(3), at=i32([0, 1, 2]), x=ramp(2, 3), y=ramp(4), z=f32(5)):
    """An unwritten gradient slot is zeros shaped like its forward slot, even one already read and cleared."""
    a = Array(n).write(at[0], x).write(at[1], y).write(at[2], z)
    forward = a.read(at[0])
    g = a.grad()
    return forward, [g.read(at[k]) for k in range(3)]


@case(fails=True, loose="x")
def shapes_are_a_snapshot(n=i32(1), i=i32(0), x=ramp(2)):
    """A forward write made after the accumulator exists gives it no shape, even through a second lookup."""
    a = Array(n)
    a.grad()
    return a.write(i, x).grad().read(i)


@case(loose="x")
def inherits_identical_shapes(n=i32(3), i=i32(0), x=ramp(2, 2, dtype=np.float64)):
    """The accumulator inherits identical_element_shapes, so its own first write fixes the shape of its zeros."""
    return Array(n, tf.float64, identical_element_shapes=True).grad().write(i, x).gather(tf.range(n))


@case()
def read_past_end_grows(n=i32(1), i=i32(3), j=i32(2), g=ramp(2)):
    """Reading past the end of an accumulator gives zeros and grows it; the forward array keeps its size."""
    a = Array(n, element_shape=[2])
    accumulator = a.grad()
    return accumulator.read(i), accumulator.size(), accumulator.write(j, g).read(j), a.size()


@case(fails=True)
def accumulator_always_clears(n=i32(1), i=i32(0), j=i32(0), x=ramp(2)):
    """An accumulator clears on read whatever the forward array's clear_after_read says."""
    g = Array(n, clear_after_read=False).write(i, x).grad().write(i, x)
    return g.read(i), g.read(j)


@case(fails=True, loose="x g")
def gradient_shape_must_match(n=i32(1), i=i32(0), x=ramp(2), g=ramp(1)):
    """Even the first gradient write must have the forward slot's exact shape; nothing broadcasts."""
    return Array(n).write(i, x).grad().write(i, g).size()


@case(fails=True)
def grad_of_accumulator(n=i32(1), i=i32(0), x=ramp(2)):
    """Grad refuses the handle of an accumulator."""
    return Array(n).write(i, x).grad().grad("gradients_1").size()


@case()
def accumulator_outlives_forward(n=i32(2), to=i32([0, 1]), i=i32(1), x=ramp(2, 2), g=ramp(2, start=10)):
    """Closing the forward array leaves an existing accumulator usable."""
    a = Array(n).scatter(to, x)
    accumulator = a.grad()
    a.close()
    return accumulator.write(i, g).gather(to)


@case(loose="x")
def concat_stops_at_split_size(n=i32(0), lengths=i64([1, 2]), i=i32(2), x=ramp(3, 2), y=ramp(4, 2)):
    """Concat on an accumulator covers only the slots that the forward Split made, not those written later."""
    g = Array(n, dynamic_size=True).split(x, lengths).write(i, y).grad()
    return g.size(), g.write(i - 1, x[1:]).write(i, y).concat()


@case(loose="prefix g")
def with_shape_prepends(n=i32(3), i=i32(0), prefix=i32([3]), x=ramp(2), g=ramp(3, 2)):
    """GradWithShape puts the prefix before each slot's shape and before the element shape."""
    accumulator = Array(n, element_shape=[2]).write(i, x).write(i + 1, x).grad(prepend=prefix)
    return accumulator.write(i, g).write(i, g).gather(tf.range(n))


@case(loose="prefix x")
def with_shape_first_lookup_wins(n=i32(1), i=i32(0), prefix=i32([2, 3]), x=ramp(2)):
    """Grad and GradWithShape share accumulators by source, and whichever runs first decides the shapes."""
    a = Array(n).write(i, x)
    a.grad("plain")
    a.grad("wide", prepend=prefix)
    return a.grad("plain", prepend=prefix).read(i), a.grad("wide").read(i)


# Graphs made by tf.gradients


@case()
def scatter_gather_gradient(to=i32([3, 0, 2]), at=i32([2, 2, 3]), x=ramp(3, 2), up=ramp(3, 2, start=10)):
    """A row gathered twice gets the sum of both gradients, and a row never gathered gets zeros."""
    y = tf.TensorArray(tf.float32, 4, clear_after_read=False).scatter(to, x).gather(at)
    return y, tf.gradients(y, x, up)


@case(loose="x")
def split_concat_gradient(lengths=i64([2, 0, 1]), x=ramp(3, 2, dtype=np.float64)):
    """Split and Concat are each other's gradients, empty pieces included."""
    a = tf.TensorArray(tf.float64, 3, clear_after_read=False, infer_shape=False).split(x, lengths)
    return tf.gradients(tf.reduce_sum(a.concat() * x) + tf.reduce_sum(a.read(2)), x)


@case()
def two_gradient_calls(i=i32(1), x=ramp(3, 2)):
    """Two tf.gradients calls through one array use two sources and do not mix."""
    a = tf.TensorArray(tf.float32, 3).unstack(x)
    p, q = a.read(i), a.read(i + 1)
    return tf.gradients(p * q, x), tf.gradients(p + 3 * q, x)


def recurrence(x, w, start):
    """Every state of state = state * w + x[i], through two TensorArrays."""
    steps = tf.shape(x)[0]
    rows = tf.TensorArray(x.dtype, steps, element_shape=start.shape).unstack(x)

    def body(i, state, states):
        state = state * w + rows.read(i)
        return i + 1, state, states.write(i, state)

    states = tf.TensorArray(x.dtype, steps, element_shape=start.shape)
    _, last, states = tf.while_loop(lambda i, *_: i < steps, body, (0, start, states))
    return last, states.stack()


@case(loose="x")
def loop_gradient_uses_stacks(x=ramp(4, 2), w=f32([2, -3]), start=f32([1, 3])):
    """The backward loop pops from StackV2 the values that the forward loop pushed."""
    _, states = recurrence(x, w, start)
    return states, tf.gradients(states, [x, w, start])


@case(loose="x")
def zero_trip_gradient(x=ramp(0, 2), w=f32([2, -1]), start=f32([1, 3])):
    """With no iterations the gradient passes straight to the initial state and is zero for the weights."""
    last, _ = recurrence(x, w, start)
    return last, tf.gradients(last, [w, start])


@case(loose="x")
def cond_in_loop_gradient(x=f32([2, -3, 1, -1, 4]), start=f32(1)):
    """Each branch of a cond in a loop pushes only when taken, and the backward loop replays the choices."""
    rows = tf.TensorArray(tf.float32, tf.size(x), element_shape=[]).unstack(x)

    def body(i, state):
        value = rows.read(i)
        return i + 1, tf.cond(value > 0, lambda: state * value, lambda: state + value * value)

    y = tf.while_loop(lambda i, _: i < tf.size(x), body, (0, start))[1]
    return y, tf.gradients(y, [x, start])


@case()
def nested_loop_gradient(n=i32(4), x=ramp(4, dtype=np.float64)):
    """Inner loops of varying length read the same slots many times, and all their gradients add up."""
    a = tf.TensorArray(tf.float64, n, clear_after_read=False).unstack(x)

    def outer(i, total):
        inner = lambda j, t: (j + 1, t + a.read(i) * a.read(j))  # noqa: E731
        return i + 1, tf.while_loop(lambda j, _: j < i, inner, (0, total))[1]

    y = tf.while_loop(lambda i, _: i < n, outer, (0, tf.zeros([], tf.float64)))[1]
    return y, tf.gradients(y, x)


if __name__ == "__main__":
    case.write()
