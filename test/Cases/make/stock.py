"""Programs whose IR upstream's passes would get wrong as it is first built: writes ../recorded/stock/."""

import tensorflow as tf
from casefile import CASES, f32, i32, i64
from programs import Catalog

case = Catalog(CASES / "stock")


@case(fails=True)
def invariant_lookup(table=f32([1, 2, 3]), at=i64(1 << 40), steps=i32(3)):
    """Every step looks up the same entry, which is far past the end of the table."""
    return tf.while_loop(lambda t, _: t < steps, lambda t, total: (t + 1, total + table[at]), (0, 0.0))[1]


@case()
def lookup_in_no_step(table=f32([1, 2, 3]), at=i64(1 << 40), steps=i32(0)):
    """That is no error if the loop takes no step."""
    return invariant_lookup(table, at, steps)


@case(fails=True)
def invariant_remainder(numbers=i32([7, 8, 9] * 30), divisor=i32(0), steps=i32(3)):
    """Every step divides by the same zero."""

    def step(t, total):
        return t + 1, total + tf.reduce_sum(numbers % divisor)

    return tf.while_loop(lambda t, _: t < steps, step, (0, 0))[1]


@case(fails=True)
def invariant_size(size=i32(-5), steps=i32(3)):
    """Every step makes a tensor of the same negative size."""

    def step(t, total):
        return t + 1, total + tf.reduce_sum(tf.cumsum(tf.fill([size], 1.0)))

    return tf.while_loop(lambda t, _: t < steps, step, (0, 0.0))[1]


@case()
def doubling_state(x=f32([1])):
    """The size of a state that doubles in each of three steps."""
    shapes = (tf.TensorShape([]), tf.TensorShape([None]))
    _, state = tf.while_loop(lambda t, _: t < 3, lambda t, s: (t + 1, tf.concat([s, s], 0)), (0, x), shapes)
    return tf.size(state)


@case(tf1=True)
def tf1_branch_in_condition(x=f32([1, 0])):
    """A loop's condition branches on its own outcome, and the body uses that branch's result twice."""
    found = []

    def condition(a, b):
        goes_on = tf.reduce_sum(a) < 5
        chosen = tf.cond(goes_on, lambda: a * 2, lambda: b)
        found[:] = chosen, tf.identity(chosen)
        with tf.control_dependencies(found):
            return tf.identity(goes_on)

    def body(a, b):
        with tf.control_dependencies([a, b]):
            return tf.identity(found[0]), tf.identity(found[1])

    return tf.while_loop(condition, body, (x, x))


@case()
def transposed_products(a=f32([[1, 2], [3, 4]]), b=f32([[5, 6], [7, 9]])):
    """Products of square matrices, where only the answer shows that a transposition was lost."""
    return tf.matmul(a, b, transpose_a=True), tf.matmul(a, b, transpose_b=True)


if __name__ == "__main__":
    case.main()
