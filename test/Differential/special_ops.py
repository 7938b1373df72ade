"""Draws for the special functions."""

import numpy as np
import tensorflow as tf
from draw import WIDE_FLOATS, draws

BESSEL = [f"Bessel{kind}" for kind in ["I0", "I0e", "I1", "I1e", "J0", "J1", "K0", "K0e", "K1", "K1e", "Y0", "Y1"]]


def mostly_positive(d, shape, dtype, scale=1):
    values = d.values(shape, dtype, edges=True)
    return d.operand(scale * (np.abs(values) if d.chance(0.8) else values), dtype)


def mostly_fractions(d, shape, dtype, low=0):
    values = d.rng.uniform(low, 1, shape) if d.chance(0.7) else d.values(shape, dtype, edges=True)
    return d.operand(values, dtype)


@draws(*BESSEL, "Dawsn", "Digamma", "Expint", "FresnelCos", "FresnelSin", "Spence")
def of_one_number(d, op):
    dtype = d.pick([*WIDE_FLOATS, tf.float64, tf.float16])
    x = mostly_positive(d, d.shape(0, 3), dtype, 1 if dtype == tf.float16 else d.pick([0.125, 1, 4, 14]))
    # Only in double precision does TensorFlow give the pole of Y1 as infinity.
    return op(x=tf.where(tf.equal(x, 0), x + 1, x) if d.op_name == "BesselY1" and dtype != tf.float64 else x)


@draws("Erfinv", "Ndtri")
def quantile(d, op):
    return op(x=mostly_fractions(d, d.shape(0, 3), d.pick(WIDE_FLOATS), -1 if d.op_name == "Erfinv" else 0))


@draws("Igamma", "IgammaGradA", "Igammac", "RandomGammaGrad")
def incomplete_gamma(d, op):
    shape, dtype, scale = d.shape(0, 3), d.pick(WIDE_FLOATS), d.pick([1, 1, 8])
    names = ["alpha", "sample"] if d.op_name == "RandomGammaGrad" else ["a", "x"]
    d.rng.shuffle(names)
    shapes = [shape, d.broadcastable(shape)]
    return op(**{name: mostly_positive(d, own, dtype, scale) for name, own in zip(names, shapes, strict=True)})


@draws("Polygamma", "Zeta")
def zeta(d, op):
    shape, dtype = d.shape(0, 3), d.pick(WIDE_FLOATS)
    order = d.operand(d.rng.choice([-1, 0, 1, 1, 2, 2, 3, 4, 1.5, 2.25], d.broadcastable(shape)), dtype)
    shift = mostly_positive(d, shape, dtype)
    return op(x=order, q=shift) if d.op_name == "Zeta" else op(a=order, x=shift)


@draws("Betainc")
def incomplete_beta(d, op):
    shape, dtype = d.shape(0, 3), d.pick(WIDE_FLOATS)
    a, b, x = (d.pick([shape] * 14 + [[]] * 5 + [[1] * len(shape)]) for _ in range(3))
    a, b = (d.operand(d.rng.uniform(-0.3, d.pick([2, 20]), own), dtype) for own in (a, b))
    return op(a=a, b=b, x=mostly_fractions(d, x, dtype))
