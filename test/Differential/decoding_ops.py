"""Draws for the ops of decoders and samplers: XLA's slices, tests of truth, running log-sums and shuffles."""

import tensorflow as tf
from draw import ANY, INDICES, WIDE_FLOATS, draws
from tensorflow.compiler.tf2xla.ops import gen_xla_ops


@draws("XlaDynamicSlice", "XlaDynamicUpdateSlice")
def dynamic_slice(d, _):
    shape, dtype, index_type = d.shape(1, 3, empty=False), d.pick([*WIDE_FLOATS, *INDICES, tf.bool]), d.pick(INDICES)
    x, sizes = d.tensor(shape, dtype), [d.between(1, size) for size in shape]
    start = d.operand([d.between(-1, size) for size in shape], index_type, constant=0.3)
    if d.op_name == "XlaDynamicSlice":
        return gen_xla_ops.xla_dynamic_slice(x, start, d.constant(sizes, index_type))
    return gen_xla_ops.xla_dynamic_update_slice(x, d.tensor(sizes, dtype), start)


@draws("ToBool")
def to_bool(d, op):
    dtype = d.pick([*WIDE_FLOATS, *INDICES, tf.bool])
    return op(input=d.operand(d.values(d.pick([[], [], [0], [2], [2, 0]]), dtype) * d.chance(), dtype))


@draws("CumulativeLogsumexp")
def cumulative_logsumexp(d, op):
    shape = d.shape(1)
    values = d.values(shape, tf.float32) * d.pick([1, 100])
    values[d.rng.random(shape) < 0.2] = float("-inf")
    x = d.operand(values, d.pick(WIDE_FLOATS))
    return op(x=x, axis=d.constant(d.axis(len(shape))), exclusive=d.chance(), reverse=d.chance())


@draws("RandomShuffle", "StatelessShuffle")
def shuffle(d, op):
    value = d.tensor(d.pick([d.shape(0, 3), [d.between(5, 40)]]), d.pick(ANY))
    if d.op_name == "RandomShuffle":
        return op(value=value, seed=d.between(1, 99), seed2=d.between(0, 99))
    return op(value=value, key=d.tensor([1], tf.uint64, edges=True), counter=d.tensor([2], tf.uint64), alg=1)
