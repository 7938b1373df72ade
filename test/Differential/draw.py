"""The random choices that make up one use of an op, and the table of ops that can be drawn."""

import zlib

import numpy as np
import tensorflow as tf

raw, v1 = tf.raw_ops, tf.compat.v1

# Single precision is listed twice because models use it most.
WIDE_FLOATS = [tf.float32, tf.float32, tf.float64]
FLOATS = [*WIDE_FLOATS, tf.float16, tf.bfloat16]
INDICES = [tf.int32, tf.int64]
INTEGERS = [*INDICES, tf.int8, tf.int16, tf.uint8, tf.uint16, tf.uint32, tf.uint64]
REALS = FLOATS + INTEGERS
NUMBERS = [*REALS, tf.complex64, tf.complex128]
ANY = [*NUMBERS, tf.bool]

EDGE_FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, 6.0, np.inf, -np.inf, np.nan]

DRAWERS = {}


def draws(*names):
    """Register `function(draw, op)`, which calls `op` once and gives its results, for each op named."""

    def register(function):
        DRAWERS.update(dict.fromkeys(names, function))
        return function

    return register


class Draw:
    """Makes operands in the default graph. The same op, number and attempt always give the same ones."""

    def __init__(self, op_name, number, attempt):
        self.op_name = op_name
        self.rng = np.random.default_rng([zlib.crc32(op_name.encode()), number, attempt])
        self.feeds = {}

    def chance(self, probability=0.5):
        return bool(self.rng.random() < probability)

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def size(self, empty=True):
        """Usually small; sometimes zero, or long enough to fill a vector and leave a remainder."""
        if empty and self.chance(0.04):
            return 0
        return self.pick([9, 17, 35]) if self.chance(0.08) else self.between(1, 4)

    def shape(self, low=0, high=4, empty=True):
        while True:
            shape = [self.size(empty) for _ in range(self.between(low, high))]
            if np.prod(shape) <= 400:
                return shape

    def axis(self, rank):
        """Negative as often as not, and now and then out of range."""
        return rank if self.chance(0.03) or rank == 0 else self.between(-rank, rank - 1)

    def broadcastable(self, shape):
        """A shape that broadcasts to `shape`, or rarely one that does not."""
        if self.chance(0.4):
            return list(shape)
        kept = shape[self.between(0, len(shape)) :]
        return [size + 2 if self.chance(0.02) else self.pick([size, size, 1]) for size in kept]

    def values(self, shape, dtype, edges=False):
        """With `edges`, some values may be zeros, ties, infinities, NaN or the ends of an integer's range."""
        if dtype == tf.bool:
            return self.rng.random(shape) < 0.6
        if dtype.is_integer:
            values = np.asarray(self.rng.integers(0 if dtype.is_unsigned else -9, 10, shape), dtype.as_numpy_dtype)
            # The lowest value is left out because TensorFlow crashes on dividing it by -1.
            special = np.array([dtype.max, dtype.min + 1], dtype.as_numpy_dtype)
        else:
            values, special = np.round(self.rng.normal(0, 1.5, shape), 2), EDGE_FLOATS
        if edges and self.chance(0.4):
            values = np.where(self.rng.random(shape) < 0.3, self.rng.choice(special, shape), values)
        return values + 1j * self.values(shape, tf.float32) if dtype.is_complex else values

    def feed(self, values, dtype):
        """A placeholder for `values`, some of whose dimensions are declared unknown."""
        # A .npy file has no bfloat16.
        carrier = tf.float32 if dtype == tf.bfloat16 else dtype
        values = np.asarray(values).astype(carrier.as_numpy_dtype)
        placeholder = v1.placeholder(carrier, [None if self.chance() else size for size in values.shape])
        self.feeds[placeholder.name] = values
        return tf.cast(placeholder, dtype)

    def operand(self, values, dtype, constant=0.1):
        if self.chance(constant):
            return tf.constant(np.asarray(values).astype(dtype.as_numpy_dtype), dtype)
        return self.feed(values, dtype)

    def tensor(self, shape, dtype, edges=False):
        return self.operand(self.values(shape, dtype, edges), dtype)

    def sizes(self, values, dtype=None):
        """Integers such as a shape or offsets, which a model may know only at run time."""
        dtype = dtype or self.pick(INDICES)
        values = np.asarray(values, dtype.as_numpy_dtype)
        if self.chance(0.7):
            return tf.constant(values)
        placeholder = v1.placeholder(dtype, values.shape)
        self.feeds[placeholder.name] = values
        return placeholder

    def constant(self, values, dtype=None):
        return tf.constant(values, dtype or self.pick(INDICES))

    def indices(self, shape, limit, dtype=None):
        """Indices below `limit`, which may be one limit for each column; now and then one is out of range."""
        values = np.array(self.rng.integers(0, np.maximum(limit, 1), shape))
        if values.size and self.chance(0.08):
            values.flat[self.rng.integers(values.size)] = self.pick([-1, np.max(limit)])
        return self.operand(values, dtype or self.pick(INDICES), constant=0.3)
