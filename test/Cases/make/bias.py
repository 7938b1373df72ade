"""Cases for BiasAdd, BiasAddV1 and BiasAddGrad: writes ../recorded/bias/."""

import numpy as np
import tensorflow as tf
from arrays import NUMBERS, Group, ramp, raw
from casefile import CASES, f32

case = Group(CASES / "bias")


def add(value, bias, layout="NHWC"):
    return raw.BiasAdd(value=value, bias=bias, data_format=layout)


def grad(backprop, layout="NHWC"):
    return raw.BiasAddGrad(out_backprop=backprop, data_format=layout)


def drop_data_format(graph_def):
    for node in graph_def.node:
        node.attr.pop("data_format", None)


@case(edit=drop_data_format)
def default_is_last_dimension(x=ramp(2, 3, 3, 3), b=f32([100, 200, 300])):
    """With no data_format attribute the channel is the last dimension, as it always is for BiasAddV1."""
    return add(x, b), raw.BiasAddV1(value=x, bias=b), grad(x)


@case()
def nhwc_ranks(x2=ramp(3, 2), x3=ramp(2, 4, 2), x5=ramp(2, 1, 3, 2, 2), b=f32([100, 200])):
    """NHWC accepts any rank from 2 up; the gradient sums over all dimensions but the last."""
    return [(add(x, b), grad(x)) for x in (x2, x3, x5)]


@case()
def nchw_rank4(x=ramp(2, 3, 4, 5), b=f32([100, 200, 300])):
    """At rank 4 the NCHW channel is dimension 1."""
    return add(x, b, "NCHW"), grad(x, "NCHW")


@case()
def nchw_rank3(x=ramp(3, 3, 3), b=f32([100, 200, 300])):
    """At rank 3 the NCHW channel is dimension 1, not the third from last."""
    return add(x, b, "NCHW"), grad(x, "NCHW")


@case()
def nchw_rank5_and_6(x5=ramp(2, 2, 2, 3, 2), x6=ramp(2, 2, 1, 2, 3, 2), b=f32([100, 200])):
    """Above rank 4 the NCHW channel is still dimension 1, not the third from last."""
    return [(add(x, b, "NCHW"), grad(x, "NCHW")) for x in (x5, x6)]


@case(rankless="x")
def nchw_rank2_at_run_time(x=ramp(2, 3), b=f32([100, 200, 300])):
    """The kernels accept NCHW at rank 2, which shape inference would refuse had it known the rank."""
    return add(x, b, "NCHW"), grad(x, "NCHW")


@case(loose="x y b")
def empty_batch(x=ramp(0, 3), y=ramp(2, 3, 0), b=ramp(3)):
    """With nothing to sum, the gradient is one zero for each channel."""
    return add(x, b), grad(x), add(y, b, "NCHW"), grad(y, "NCHW")


@case(loose="x y b")
def no_channels(x=ramp(2, 0), y=ramp(2, 0, 3), b=ramp(0)):
    """Zero channels are legal and give an empty gradient."""
    return add(x, b), grad(x), add(y, b, "NCHW"), grad(y, "NCHW")


@case(loose="x b")
def odd_channel_count(x=ramp(3, 67, 2) % 11, b=ramp(67)):
    """A channel count that fits no vector width, in both layouts."""
    moved = tf.transpose(x, [0, 2, 1])
    return add(x, b, "NCHW"), grad(x, "NCHW"), add(moved, b), grad(moved)


@case()
def every_dtype(x=f32([[[100, 1], [90, 2]], [[120, 3], [80, 4]]]), b=f32([100, 7])):
    """All numeric dtypes work in both layouts, and narrow integers wrap."""
    typed = [(tf.cast(x, dtype), tf.cast(b, dtype)) for dtype in NUMBERS]
    return [(add(value, bias), grad(value), grad(value, "NCHW")) for value, bias in typed]


@case()
def half_sums_in_float(x=np.float16([[2048, 1]] + [[1, 1]] * 400)):
    """A float16 NHWC gradient is summed in float32 and rounded once: 2448, not 2048."""
    return grad(x)


@case()
def non_finite_values(x=f32([[np.inf, np.inf, np.nan, 1], [1, -np.inf, 1, 2]]), b=f32([-np.inf, 1, 1, 1])):
    """Infinities and NaNs follow IEEE rules and stay within their channel."""
    return add(x, b), grad(x)


@case(loose="x")
def gradient_of_gradient(x=ramp(2, 3, 2, dtype=np.float64), b=ramp(3, dtype=np.float64)):
    """BiasAdd's gradient is BiasAddGrad, whose own gradient broadcasts back along the channel."""
    first = tf.gradients(tf.square(add(x, b, "NCHW")), b)[0]
    return first, tf.gradients(first * b, x)


@case(fails=True, loose="x b")
def bias_does_not_broadcast(x=ramp(2, 3), b=ramp(1)):
    """The bias length must equal the channel count; length 1 does not broadcast."""
    return add(x, b)


@case(fails=True, loose="x b")
def nchw_bias_fits_wrong_dimension(x=ramp(2, 3, 2), b=ramp(2)):
    """A bias that fits the third-from-last and last dimensions, but not dimension 1, is refused."""
    return add(x, b, "NCHW")


@case(fails=True, rankless="x")
def grad_of_vector(x=ramp(3)):
    """BiasAddGrad needs rank 2 or more."""
    return grad(x)


if __name__ == "__main__":
    case.write()
