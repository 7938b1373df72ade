"""Draws for the ops of neural networks."""

import numpy as np
import tensorflow as tf
from draw import FLOATS, NUMBERS, WIDE_FLOATS, draws, raw


@draws("BiasAdd", "BiasAddV1")
def bias_add(d, op):
    shape, dtype = d.shape(2, 5), d.pick(NUMBERS)
    flags = {"data_format": "NCHW"} if d.op_name == "BiasAdd" and d.chance() else {}
    channels = shape[1 if flags else -1] + d.chance(0.05)
    return op(value=d.tensor(shape, dtype), bias=d.tensor([channels], dtype), **flags)


@draws("BiasAddGrad")
def bias_add_grad(d, op):
    return op(out_backprop=d.tensor(d.shape(2, 5), d.pick(NUMBERS)), data_format=d.pick(["NHWC", "NCHW"]))


@draws("LogSoftmax", "Softmax")
def softmax(d, op):
    shape = d.shape(1)
    return op(logits=d.tensor(shape, d.pick(FLOATS if shape[-1] <= 4 else WIDE_FLOATS), edges=True))


@draws("SoftmaxCrossEntropyWithLogits")
def cross_entropy(d, op):
    shape, dtype = d.shape(2, 2), d.pick(WIDE_FLOATS)
    return op(features=d.tensor(shape, dtype), labels=d.tensor([d.pick([shape[0], shape[0], 1]), shape[1]], dtype))


@draws("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(d, op):
    rows, classes = d.shape(2, 2)
    return op(features=d.tensor([rows, classes], d.pick(WIDE_FLOATS)), labels=d.indices([rows], classes))


def spatial(d, high):
    return [1, d.between(1, high), d.between(1, high), 1]


def image_shape(d, channels):
    return [d.between(1, 2), d.between(3, 8), d.between(3, 8), channels]


def padding(d, explicit):
    kind = d.pick(["SAME", "VALID", "EXPLICIT"] if explicit else ["SAME", "VALID"])
    if kind != "EXPLICIT":
        return {"padding": kind}
    return {"padding": kind, "explicit_paddings": [0, 0, *(d.between(0, 1) for _ in range(4)), 0, 0]}


@draws("Conv2D", "Conv2DBackpropFilter", "Conv2DBackpropInput")
def convolution(d, op):
    dtype, groups = d.pick(WIDE_FLOATS), 2 if d.op_name == "Conv2D" and d.chance(0.2) else 1
    kernel = [d.between(1, 3), d.between(1, 3), d.between(1, 3), groups * d.size(empty=False)]
    image = image_shape(d, groups * kernel[2])
    flags = {"strides": spatial(d, 3), **padding(d, explicit=True)}
    if d.op_name == "Conv2D":
        return op(input=d.tensor(image, dtype), filter=d.tensor(kernel, dtype), dilations=spatial(d, 2), **flags)
    gradient = d.tensor(raw.Conv2D(input=tf.zeros(image), filter=tf.zeros(kernel), **flags).shape.as_list(), dtype)
    if d.op_name == "Conv2DBackpropInput":
        return op(input_sizes=d.sizes(image, tf.int32), filter=d.tensor(kernel, dtype), out_backprop=gradient, **flags)
    return op(input=d.tensor(image, dtype), filter_sizes=d.sizes(kernel, tf.int32), out_backprop=gradient, **flags)


@draws("DepthwiseConv2dNative", "DepthwiseConv2dNativeBackpropFilter", "DepthwiseConv2dNativeBackpropInput")
def depthwise(d, op):
    dtype, stride = d.pick(WIDE_FLOATS), d.between(1, 2)
    kernel = [d.between(1, 3), d.between(1, 3), d.size(empty=False), d.between(1, 2)]
    shape = image_shape(d, kernel[2])
    image, weights = d.tensor(shape, dtype), d.tensor(kernel, dtype)
    flags = {"strides": [1, stride, stride, 1], **padding(d, explicit=True)}
    if d.op_name == "DepthwiseConv2dNative":
        return op(input=image, filter=weights, **flags)
    output = raw.DepthwiseConv2dNative(input=tf.zeros(shape), filter=tf.zeros(kernel), **flags)
    gradient = d.tensor(output.shape.as_list(), dtype)
    if d.op_name.endswith("Input"):
        return op(input_sizes=d.sizes(shape, tf.int32), filter=weights, out_backprop=gradient, **flags)
    return op(input=image, filter_sizes=d.sizes(kernel, tf.int32), out_backprop=gradient, **flags)


@draws("AvgPool", "AvgPoolGrad", "MaxPool", "MaxPoolGrad")
def pool(d, op):
    shape, dtype = image_shape(d, d.between(1, 3)), d.pick(WIDE_FLOATS)
    flags = {"ksize": spatial(d, 3), "strides": spatial(d, 3), **padding(d, explicit=d.op_name == "MaxPool")}
    if d.op_name == "AvgPool":
        return op(value=d.tensor(shape, dtype), **flags)
    # Whole numbers tie for the maximum.
    image = d.operand(np.round(d.values(shape, dtype)), dtype)
    pooled = raw.MaxPool(input=image, **flags)
    if d.op_name == "MaxPool":
        return pooled
    gradient = d.tensor(raw.MaxPool(input=tf.zeros(shape), **flags).shape.as_list(), dtype)
    if d.op_name == "AvgPoolGrad":
        return op(orig_input_shape=d.sizes(shape, tf.int32), grad=gradient, **flags)
    return op(orig_input=image, orig_output=pooled, grad=gradient, **flags)


@draws("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
def batch_norm(d, op):
    shape, layout = d.shape(4, 4, empty=False), d.pick(["NHWC", "NCHW"])
    channels = [shape[layout.index("C")]]
    results = op(
        x=d.tensor(shape, tf.float32),
        **{name: d.tensor(channels, tf.float32) for name in ("scale", "offset", "mean")},
        variance=d.operand(np.abs(d.values(channels, tf.float32)), tf.float32),
        epsilon=d.pick([0.001, 0.1]),
        exponential_avg_factor=d.pick([1.0, 0.25]),
        data_format=layout,
        is_training=d.chance(),
    )
    # The other results are scratch space for the gradient.
    return results[:3]


def float_operands(d, **shapes):
    return {name: d.tensor(shape, tf.float32) for name, shape in shapes.items()}


@draws("GRUBlockCell")
def gru_cell(d, op):
    batch, inputs, units = (d.size(empty=False) for _ in range(3))
    weights = float_operands(d, w_ru=[inputs + units, 2 * units], w_c=[inputs + units, units])
    return op(**weights, **float_operands(d, x=[batch, inputs], h_prev=[batch, units], b_ru=[2 * units], b_c=[units]))


@draws("BlockLSTM", "BlockLSTMV2", "LSTMBlockCell")
def lstm(d, op):
    steps, batch, inputs, units = d.between(1, 4), *(d.size(empty=False) for _ in range(3))
    operands = float_operands(d, cs_prev=[batch, units], h_prev=[batch, units], w=[inputs + units, 4 * units])
    operands |= float_operands(d, wci=[units], wcf=[units], wco=[units], b=[4 * units])
    operands |= {"cell_clip": d.pick([-1.0, 0.5, 3.0]), "use_peephole": d.chance()}
    if d.op_name != "BlockLSTMV2":
        operands["forget_bias"] = d.pick([0.0, 1.0])
    if d.op_name == "LSTMBlockCell":
        return op(x=d.tensor([batch, inputs], tf.float32), **operands)
    length = d.between(1, steps)
    results = op(seq_len_max=d.sizes(length, tf.int64), x=d.tensor([steps, batch, inputs], tf.float32), **operands)
    # Past the length TensorFlow fills only the cell state and the output.
    return [result if index in (1, 6) else result[:length] for index, result in enumerate(results)]


@draws("BlockLSTMGrad", "BlockLSTMGradV2")
def lstm_grad(d, op):
    steps, batch, inputs, units = d.between(1, 4), *(d.size(empty=False) for _ in range(3))
    operands = float_operands(d, cs_prev=[batch, units], h_prev=[batch, units], w=[inputs + units, 4 * units])
    operands |= float_operands(d, wci=[units], wcf=[units], wco=[units], b=[4 * units], x=[steps, batch, inputs])
    operands |= {"seq_len_max": d.sizes(d.between(0, steps), tf.int64), "use_peephole": d.chance()}
    saved = (raw.BlockLSTMV2 if d.op_name.endswith("V2") else raw.BlockLSTM)(**operands)._asdict()
    return op(**operands, **saved, **float_operands(d, cs_grad=[steps, batch, units], h_grad=[steps, batch, units]))
