"""Draws for the parts of complex numbers, and for complex operands of ops that other files draw with real ones."""

import tensorflow as tf
from draw import NUMBERS, WIDE_FLOATS, draws, raw

COMPLEX = [tf.complex64, tf.complex128]

UNARY = "Acos Acosh Asin Asinh Atan Atanh Cos Cosh Exp Expm1 Inv Log Log1p Neg Reciprocal Rsqrt Sigmoid Sign Sin Sinh"
UNARY += " Sqrt Square Tan Tanh"
BINARY = "Div DivNoNan Mul MulNoNan Pow RealDiv SquaredDifference Sub Xdivy Xlog1py Xlogy"
GRADIENTS = "InvGrad ReciprocalGrad RsqrtGrad SigmoidGrad SqrtGrad TanhGrad"


@draws("Angle", "ComplexAbs", "Imag", "Real")
def part(d, op):
    dtype = d.pick(COMPLEX)
    name = "x" if d.op_name == "ComplexAbs" else "input"
    return op(Tout=dtype.real_dtype, **{name: d.tensor(d.shape(), dtype, edges=True)})


@draws("ConjugateTranspose")
def conjugate_transpose(d, op):
    shape = d.shape()
    return op(x=d.tensor(shape, d.pick(COMPLEX * 4 + NUMBERS)), perm=d.sizes(d.rng.permutation(len(shape))))


@draws("Complex")
def arithmetic(d, op):
    """Besides the numbers, gives what each op of arithmetic makes of them."""
    shape, dtype = d.shape(0, 2), d.pick(WIDE_FLOATS)
    wide = tf.complex64 if dtype == tf.float32 else tf.complex128
    x = op(real=d.tensor(shape, dtype), imag=d.tensor(d.broadcastable(shape), dtype), Tout=wide)
    y = d.tensor(shape, wide)
    results = [x, tf.cast(x, dtype), tf.cast(x, d.pick(COMPLEX)), tf.reduce_sum(x), tf.reduce_mean(x)]
    results += [getattr(raw, name)(x=x) for name in UNARY.split()]
    results += [getattr(raw, name)(x=x, y=y) for name in BINARY.split()]
    results += [getattr(raw, name)(y=x, dy=y) for name in GRADIENTS.split()]
    if shape:
        results += [tf.cumsum(x), tf.math.cumprod(x), tf.reduce_prod(x, 0)]
    if len(shape) == 2:
        results += [tf.matmul(x, y, adjoint_b=True), tf.einsum("ij,ik->jk", x, y)]
    return results
