"""Draws for tensors of variants, counted loops, gradients of functions and the ops of early TensorFlow 1."""

import functools
import math

import numpy as np
import tensorflow as tf
from draw import ANY, INDICES, NUMBERS, WIDE_FLOATS, draws, raw
from graph_ops import after, read_after, resource, unique_name
from tensorflow.python.framework.function import Defun

# Tensors of lists


def lists(d, shape, row, dtype, declared):
    made = [
        raw.TensorListFromTensor(tensor=d.tensor([d.size(), *row], dtype), element_shape=d.constant(declared))
        for _ in range(math.prod(shape))
    ]
    return tf.reshape(tf.stack(made), d.constant(shape))


def contents(batch, count, dtype):
    handles = tf.unstack(tf.reshape(batch, [-1]), count)
    return [raw.TensorListStack(input_handle=handle, element_shape=-1, element_dtype=dtype) for handle in handles]


@draws("TensorListPushBackBatch")
def push_back_batch(d, op):
    count, row, dtype = d.between(1, 3), d.shape(0, 2), d.pick(ANY)
    news = d.tensor([count + d.chance(0.1), *(size + d.chance(0.1) for size in row)], dtype)
    return contents(op(input_handles=lists(d, [count], row, dtype, row), tensor=news), count, dtype)


@draws("TensorListConcatLists")
def concat_lists(d, op):
    shape, row, dtype = d.pick([[], [1], [3], [2, 1]]), d.shape(0, 2), d.pick(ANY)
    front, back = lists(d, shape, row, dtype, row), lists(d, shape, row, dtype, -1 if d.chance(0.15) else row)
    return contents(op(input_a=front, input_b=back, element_dtype=dtype), math.prod(shape), dtype)


# Ragged and sparse tensors as variants


def ragged(d, rank, dtype, splits_dtype):
    count, nested = d.between(1, 4), []
    for _ in range(rank):
        splits = np.cumsum([0, *d.rng.integers(0, 4, count)])
        nested.append(d.operand(splits, splits_dtype))
        count = int(splits[-1])
    return nested, d.tensor([count, *d.shape(0, 2)], dtype)


@draws("RaggedTensorFromVariant", "RaggedTensorToVariant", "RaggedTensorToVariantGradient")
def ragged_variant(d, op):
    rank, batched, splits_dtype = d.between(0, 3), d.chance(0.7), d.pick(INDICES)
    dtype = d.pick(WIDE_FLOATS if d.op_name.endswith("Gradient") else ANY)
    nested, values = ragged(d, rank, dtype, splits_dtype)
    encoded = raw.RaggedTensorToVariant(rt_nested_splits=nested, rt_dense_values=values, batched_input=batched)
    if d.op_name.endswith("Gradient"):
        # For a single dense row, TensorFlow leaves out the first dimension.
        shape = tf.shape(values)
        gradient = op(
            encoded_ragged_grad=encoded, row_splits=nested[0] if nested else 0, dense_values_shape=shape, Tvalues=dtype
        )
        return gradient if rank else tf.reshape(gradient, shape)
    if rank and d.chance(0.4):
        encoded, rank = tf.stack([encoded] * d.between(1, 2)), rank + 1
    return raw.RaggedTensorFromVariant(
        encoded_ragged=encoded,
        input_ragged_rank=-1,
        output_ragged_rank=rank + d.chance(0.1),
        Tvalues=tf.int16 if d.chance(0.05) else dtype,
        Tsplits=splits_dtype,
    )


def sparse(d, rank, dtype):
    shape = [d.between(1, 4) for _ in range(rank)]
    indices = np.argwhere(d.rng.random(shape) < d.pick([0, 0.4, 0.8]))
    if d.chance(0.1):
        indices = indices[::-1] if d.chance() else indices + 1
    return {
        "sparse_indices": d.operand(indices, tf.int64),
        "sparse_values": d.tensor([len(indices)], dtype),
        "sparse_shape": d.sizes(shape, tf.int64),
        "out_type": tf.variant,
    }


@draws("DeserializeSparse", "SerializeManySparse", "SerializeSparse")
def sparse_variant(d, op):
    rank, dtype = d.between(1, 3), d.pick(ANY)
    if d.op_name != "DeserializeSparse":
        encoded = op(**sparse(d, rank, dtype))
    else:
        encoded = tf.stack([raw.SerializeSparse(**sparse(d, rank + d.chance(0.05), dtype)) for _ in range(2)])
        encoded = tf.stack([encoded, encoded[::-1]]) if d.chance() else encoded
        dtype = tf.int16 if d.chance(0.05) else dtype
    return raw.DeserializeSparse(serialized_sparse=encoded, dtype=dtype)


# Functions


@draws("For")
def counted_loop(d, op):
    value = d.tensor(d.shape(1), d.pick(WIDE_FLOATS + INDICES))
    body = tf.function(lambda number, x, y: (x + y * tf.cast(number, x.dtype), x), autograph=False)
    traced = body.get_concrete_function(tf.TensorSpec([], tf.int32), *[tf.TensorSpec(value.shape, value.dtype)] * 2)
    traced.add_to_graph()
    start, delta = d.between(-3, 3), d.between(-3, 3)
    limit = start + d.between(-1, 6) * (-1 if delta < 0 else 1)
    start, limit, delta = (d.operand(bound, tf.int32, constant=0.3) for bound in (start, limit, delta))
    return op(start=start, limit=limit, delta=delta, input=[value, value], body=traced)


def image(x):
    return tf.reshape(x, [1, 2, 3, 1])


UNARY = "Abs Acos Asin Atan Atanh Cos Cosh Exp Expm1 Floor Inv Log Log1p"
UNARY += " Neg Reciprocal Rsqrt Sigmoid Sign Sin Sinh Sqrt Square Tan Tanh"
BINARY = "Add AddV2 Div DivNoNan Maximum Minimum Mul MulNoNan Pow RealDiv SquaredDifference Sub Xdivy Xlog1py Xlogy"
WINDOW = {"strides": [1, 1, 1, 1], "padding": "SAME"}

# Functions of a 2 by 3 matrix and a vector of 3, whose elements are between 0 and 1.
DIFFERENTIABLE = [
    *(lambda x, _, name=name: getattr(raw, name)(x=x) for name in UNARY.split()),
    *(lambda x, v, name=name: getattr(raw, name)(x=x, y=v) for name in BINARY.split()),
    *(lambda x, v, f=f: f(x * v, 1) for f in (tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min)),
    *(lambda x, v, f=f: f(x - v) for f in (tf.nn.relu, tf.nn.relu6, tf.transpose, tf.stop_gradient)),
    *(lambda x, v, f=f: f(logits=x - v) for f in (raw.Softmax, raw.LogSoftmax)),
    *(lambda x, v, a=a: raw.MatMul(a=x, b=x * v, transpose_a=a, transpose_b=not a) for a in (False, True)),
    *(lambda x, v, a=a: raw.MatMul(a=x, b=tf.transpose(x * v), transpose_a=a, transpose_b=a) for a in (False, True)),
    lambda x, v: raw.BatchMatMulV2(x=tf.stack([x, x * v]), y=x, adj_y=True),
    lambda x, v: tf.cast(tf.cast(x, tf.float64) * tf.cast(v, tf.float64), x.dtype),
    lambda x, v: raw.Select(condition=x > v, x=x, y=x * v),
    lambda x, v: tf.concat([x, tf.expand_dims(v, 0)], 0),
    lambda x, v: tf.unstack(x, 2)[1] * v,
    lambda x, v: tf.split(x, 3, 1)[1] * v,
    lambda x, v: tf.slice(x, [0, 1], [2, 2]) * v[::2],
    lambda x, v: tf.reverse(x, [1]) * tf.fill([2, 3], v[0]),
    lambda x, v: tf.gather_nd(x, [[1], [1], [0]]) * tf.squeeze(v[None]),
    lambda x, v: raw.BiasAdd(value=x, bias=v),
    lambda x, v: raw.Conv2D(input=image(x), filter=tf.reshape(v, [1, 3, 1, 1]), **WINDOW),
    lambda x, v: raw.MaxPool(input=image(x * v), ksize=[1, 2, 2, 1], **WINDOW),
    lambda x, v: raw.AvgPool(value=image(x * v), ksize=[1, 2, 2, 1], **WINDOW),
]


def defun(function, dtype, name):
    # Defun refuses a function whose arguments have defaults.
    return Defun(dtype, dtype, func_name=name)(lambda x, v: function(x, v))


@draws("SymbolicGradient")
def symbolic_gradient(d, _):
    dtype = d.pick(WIDE_FLOATS)
    x, v = (d.feed(d.rng.uniform(0.1, 0.9, shape), dtype) for shape in ([2, 3], [3]))
    gradients = []
    for index in d.rng.choice(len(DIFFERENTIABLE), 12, replace=False):
        name = unique_name().replace("/", "_")
        y = defun(DIFFERENTIABLE[index], dtype, name)(x, v)
        gradients += tf.gradients(tf.sin(y), [x, v])
    return gradients


# Stacks and references


@draws("Stack", "StackClose", "StackPop", "StackPush")
def stack(d, _):
    dtype = d.pick(ANY)
    last = handle = raw.Stack(elem_type=dtype)
    pushes, popped = d.between(1, 3), []
    for _ in range(pushes):
        last = after(last, functools.partial(raw.StackPush, handle=handle, elem=d.tensor(d.shape(), dtype)))
    for _ in range(pushes + d.chance(0.1)):
        last = after(last, lambda: raw.StackPop(handle=handle, elem_type=dtype))
        popped.append(last)
    return after(after(last, lambda: raw.StackClose(handle=handle)), lambda: raw.IdentityN(input=popped))


def reference(d, shape, dtype):
    variable = raw.VariableV2(shape=shape, dtype=dtype, shared_name=unique_name())
    return raw.Assign(ref=variable, value=d.tensor(shape, dtype))


@draws("RefExit", "RefIdentity", "RefMerge", "RefNextIteration")
def reference_in_a_loop(d, _):
    shape, dtype, frame = d.shape(), d.pick(WIDE_FLOATS + INDICES), unique_name()
    step, limit = (
        raw.Enter(data=value, frame_name=frame, is_constant=True)
        for value in (d.tensor(shape, dtype), d.operand(d.between(0, 3), tf.int32))
    )
    one = raw.Enter(data=tf.constant(1), frame_name=frame, is_constant=True)
    count = raw.Merge(inputs=[raw.Enter(data=tf.constant(0), frame_name=frame)] * 2).output
    ref = raw.RefMerge(inputs=[raw.RefEnter(data=reference(d, shape, dtype), frame_name=frame)] * 2).output
    going = raw.LoopCond(input=count < limit)
    done, inside = raw.RefSwitch(data=ref, pred=going)
    count.op._update_input(1, raw.NextIteration(data=raw.Switch(data=count, pred=going)[1] + one))
    ref.op._update_input(1, raw.RefNextIteration(data=raw.AssignAdd(ref=raw.RefIdentity(input=inside), value=step)))
    return tf.identity(raw.AssignSub(ref=raw.RefExit(data=done), value=d.tensor(shape, dtype)))


@draws("RefSelect")
def select_reference(d, op):
    dtype, count = d.pick(NUMBERS), d.between(1, 3)
    return tf.identity(
        op(index=d.indices([], count, tf.int32), inputs=[reference(d, d.shape(), dtype) for _ in range(count)])
    )


@draws("ScatterNdNonAliasingAdd", *(f"ScatterNd{kind}" for kind in ["Add", "Max", "Min", "Sub", "Update"]))
def scatter_into_reference(d, op):
    shape, outer, dtype = d.shape(1, 3), d.shape(1, 2), d.pick(WIDE_FLOATS + INDICES)
    depth = d.between(1, len(shape))
    indices, updates = d.indices([*outer, depth], shape[:depth]), d.tensor(outer + shape[depth:], dtype)
    if d.op_name == "ScatterNdNonAliasingAdd":
        return op(input=d.tensor(shape, dtype), indices=indices, updates=updates)
    return tf.identity(op(ref=reference(d, shape, dtype), indices=indices, updates=updates))


@draws("StridedSliceAssign")
def assign_slice(d, op):
    shape, dtype = d.shape(1, 3, empty=False), d.pick(ANY)
    begin, end, stride = d.between(-shape[0], shape[0]), d.between(-shape[0], shape[0]), d.pick([1, 1, 2, -1])
    # TensorFlow does not look at the value for an empty slice.
    part = [len(range(shape[0])[begin:end:stride]), *shape[1:]]
    value = d.tensor(d.broadcastable(part) if part[0] else part, dtype)
    begins, ends, strides = (d.sizes([entry], tf.int32) for entry in (begin, end, stride))
    return tf.identity(op(ref=reference(d, shape, dtype), begin=begins, end=ends, strides=strides, value=value))


@draws("CountUpTo", "ResourceCountUpTo")
def count_up_to(d, op):
    dtype, limit = d.pick(INDICES), d.between(0, 15)
    if d.op_name == "CountUpTo":
        counter = reference(d, [], dtype)
        before = op(ref=counter, limit=limit)
        return before, after(before, lambda: tf.identity(counter))
    counter = resource(d, [], dtype)
    before = op(resource=counter, limit=limit, T=dtype)
    return before, read_after(before, counter, dtype)


@draws("IsVariableInitialized", "VarIsInitializedOp")
def is_initialized(d, op):
    shape, dtype = d.shape(empty=False), d.pick(ANY)
    value = d.tensor(shape, dtype)
    if d.op_name == "IsVariableInitialized":
        variable = raw.VariableV2(shape=shape, dtype=dtype, shared_name=unique_name())
        ask, assign = functools.partial(op, ref=variable), functools.partial(raw.Assign, ref=variable)
    else:
        variable = raw.VarHandleOp(dtype=dtype, shape=shape, shared_name=unique_name())
        ask, assign = (functools.partial(each, resource=variable) for each in (op, raw.AssignVariableOp))
    before = ask()
    return before, after(after(before, lambda: assign(value=value)), ask)


@draws("DestroyTemporaryVariable", "TemporaryVariable")
def temporary(d, _):
    shape, dtype, name = d.shape(), d.pick(WIDE_FLOATS + INDICES), unique_name()
    variable = raw.Assign(
        ref=raw.TemporaryVariable(shape=shape, dtype=dtype, var_name=name), value=d.tensor(shape, dtype)
    )
    return raw.DestroyTemporaryVariable(ref=raw.AssignAdd(ref=variable, value=d.tensor(shape, dtype)), var_name=name)
