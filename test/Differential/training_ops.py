"""Draws for optimizers, the gradients of normalization, and quantization."""

import numpy as np
import tensorflow as tf
from draw import INDICES, WIDE_FLOATS, draws, raw
from graph_ops import after, read_after, unique_name
from tensorflow.python.framework import op_def_registry

SUMS_OF_SQUARES = {"accum", "accum_update", "gradient_squared_accumulator", "ms", "v", "vhat"}
OPTIMIZER_PREFIXES = ("Apply", "ResourceApply", "SparseApply", "ResourceSparseApply")


def variable(d, values, dtype, is_reference):
    value = d.operand(values, dtype)
    if is_reference:
        return raw.Assign(ref=raw.VariableV2(shape=values.shape, dtype=dtype, shared_name=unique_name()), value=value)
    handle = raw.VarHandleOp(dtype=dtype, shape=values.shape, shared_name=unique_name())
    # TensorFlow's update would otherwise write to the array that is fed.
    return after(raw.AssignVariableOp(resource=handle, value=value * 1), lambda: tf.identity(handle))


def setting(d, name):
    if name == "lr_power":
        return d.pick([-0.5, -0.5, -0.25, 0.0]) if d.chance(0.95) else 0.5
    if name in ("l1", "l2", "l2_shrinkage"):
        return d.pick([0.0, 0.25, 1.0]) if d.chance(0.97) else -0.125
    return d.pick([0.125, 0.5, 0.875])


@draws(*(name for name in dir(raw) if name.startswith(OPTIMIZER_PREFIXES)))
def optimizer(d, op):
    definition, is_sparse = op_def_registry.get(d.op_name), "Sparse" in d.op_name
    shape, count = d.shape(1, 3, empty=False) if is_sparse else d.shape(0, 3), d.size()
    # TensorFlow rounds 16-bit floats after each step, which shows in a result whose few elements all cancel.
    narrow = tf.float16 if np.prod(shape) >= 8 else tf.float32
    dtype = d.pick([*WIDE_FLOATS, tf.complex64, narrow])
    operands, variables = {}, []
    for argument in definition.input_arg:
        name = argument.name
        if argument.is_ref or argument.type == tf.resource:
            values = d.values(shape, dtype)
            values = np.abs(values) + 1 if name in SUMS_OF_SQUARES else values / 8
            operands[name] = variable(d, np.asarray(values), dtype, argument.is_ref)
            variables.append(operands[name])
        elif name in ("grad", "delta"):
            operands[name] = d.tensor([count, *shape[1:]] if is_sparse else shape, dtype)
        elif name == "indices":
            operands[name] = d.indices([count], shape[0])
        elif name == "global_step":
            operands[name] = d.operand(d.between(1, 4), tf.int64)
        else:
            operands[name] = d.operand(setting(d, name), dtype, constant=0.5)
    effect = op(**operands, **{flag.name: d.chance() for flag in definition.attr if flag.type == "bool"})
    if d.op_name.startswith("Resource"):
        return [read_after(effect, handle, dtype) for handle in variables]
    return [tf.identity(effect), *after(effect, lambda: [reference * 1 for reference in variables])]


@draws(*(f"Scatter{kind}" for kind in ["Add", "Div", "Max", "Min", "Mul", "Sub", "Update"]))
def scatter_to_reference(d, op):
    shape, outer = d.shape(1, 3), d.shape(0, 2)
    dtype = d.pick(WIDE_FLOATS if d.op_name.endswith("Div") else WIDE_FLOATS + INDICES)
    reference = variable(d, d.values(shape, dtype), dtype, is_reference=True)
    updates = d.tensor([] if d.chance(0.2) else outer + shape[1:], dtype)
    return tf.identity(op(ref=reference, indices=d.indices(outer, shape[0]), updates=updates))


@draws("FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3")
def batch_norm_grad(d, op):
    is_latest = d.op_name.endswith("V3")
    layout = d.pick(["NHWC", "NCHW", "NDHWC", "NCDHW"] if is_latest else ["NHWC", "NCHW"])
    shape, dtype = d.shape(len(layout), len(layout), empty=False), d.pick([tf.float32, tf.float32, tf.float16])
    # With the channels first, TensorFlow's CPU kernel takes only the gradient for training.
    channels, is_training = [shape[layout.index("C")]], layout[1] == "C" or d.chance()
    x, scale = d.tensor(shape, dtype), d.tensor(channels, tf.float32)
    flags = {"epsilon": d.pick([0.01, 0.1]), "data_format": layout, "is_training": is_training}
    statistics = d.tensor(channels, tf.float32), d.operand(np.abs(d.values(channels, tf.float32)), tf.float32)
    forward = raw.FusedBatchNormV3(x=x, scale=scale, offset=scale, mean=statistics[0], variance=statistics[1], **flags)
    saved = (*(forward[3:5] if is_training else statistics), forward[5])
    spaces = {f"reserve_space_{index + 1}": saved[index] for index in range(2 + is_latest)}
    # The other results are unused, and their shapes depend on how TensorFlow was built.
    return op(y_backprop=d.tensor(shape, dtype), x=x, scale=scale, **spaces, **flags)[:3]


@draws("LRN", "LRNGrad")
def local_response(d, op):
    shape = d.shape(4, 4, empty=False)
    flags = {"depth_radius": d.between(0, 5), "bias": d.pick([1.0, 2.0]), "alpha": d.pick([0.1, 1.0])}
    flags["beta"] = d.pick([0.5, 0.75, 1.0])
    x = d.tensor(shape, tf.float32)
    y = raw.LRN(input=x, **flags)
    if d.op_name == "LRN":
        return y
    return op(input_grads=d.tensor(shape, tf.float32), input_image=x, output_image=y, **flags)


def ranges(d, shape):
    """Most hold zero, some lie to one side of it, and some are nothing but zero."""
    low = np.round(d.rng.normal(-1.5, 1, shape), 2)
    high, is_set = low + np.round(d.rng.uniform(0.5, 5, shape), 2), d.rng.random(shape) < 0.9
    return low * is_set, high * is_set


@draws(*(name for name in dir(raw) if name.startswith("FakeQuant")))
def fake_quant(d, op):
    has_channels = "PerChannel" in d.op_name
    shape = d.shape(1, 2) if has_channels else d.shape()
    low, high = ranges(d, shape[-1:] if has_channels else [])
    if "Args" in d.op_name:
        operands = {"min": float(low), "max": float(high)}
    else:
        operands = {"min": d.operand(low, tf.float32), "max": d.operand(high, tf.float32)}
    if d.op_name.endswith("Gradient"):
        operands["gradients"] = d.tensor(shape, tf.float32)
    return op(inputs=d.tensor(shape, tf.float32), num_bits=d.pick([2, 4, 8, 16]), narrow_range=d.chance(), **operands)


@draws(*(f"QuantizeAndDequantize{version}" for version in ["V2", "V3", "V4", "V4Grad"]))
def quantize(d, op):
    shape, dtype = d.shape(1), d.pick(WIDE_FLOATS)
    axis = d.between(-1, len(shape) - 1)
    low, high = ranges(d, [] if axis < 0 else [shape[axis]])
    low, high = (high, low) if axis < 0 and d.chance(0.1) else (low, high)
    operands = {"input": d.tensor(shape, dtype), "input_min": d.operand(low, dtype), "axis": axis}
    operands["input_max"] = d.operand(high, dtype)
    if d.op_name.endswith("Grad"):
        return op(gradients=d.tensor(shape, dtype), **operands)
    bits = d.pick([2, 4, 8, 16])
    if d.op_name.endswith("V3"):
        operands["num_bits"] = d.sizes(bits, tf.int32)
    else:
        operands |= {"num_bits": bits, "round_mode": d.pick(["HALF_UP", "HALF_TO_EVEN"])}
    # Only the third version's CPU kernel takes a range for each channel.
    is_given = d.chance() and (axis < 0 or d.op_name.endswith("V3"))
    return op(signed_input=d.chance(0.7), range_given=is_given, narrow_range=d.chance(), **operands)


@draws("NextAfter")
def next_after(d, op):
    shape, dtype = d.shape(), d.pick(WIDE_FLOATS)
    result = op(x1=d.tensor(shape, dtype, edges=True), x2=d.tensor(d.broadcastable(shape), dtype, edges=True))
    # Floats are compared with a tolerance, which would hide the step.
    bits = tf.bitcast(result, tf.int32 if dtype == tf.float32 else tf.int64)
    return result, tf.where(tf.math.is_nan(result), tf.zeros_like(bits), bits)
