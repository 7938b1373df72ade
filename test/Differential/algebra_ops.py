"""Draws for linear systems, decompositions and main diagonals."""

import numpy as np
import tensorflow as tf
from draw import ANY, INDICES, NUMBERS, WIDE_FLOATS, draws, v1

COMPLEX = [tf.complex64, tf.complex128]
FIELDS = WIDE_FLOATS + COMPLEX


def adjoint(values):
    return np.swapaxes(values, -1, -2).conj()


def invertible(d, dtype, shuffles=True):
    """Well-conditioned square matrices, whose rows are shuffled so that solving needs pivots."""
    size = min(d.size(), 9)
    values = d.values([*d.shape(0, 1), size, size], dtype) / max(size, 1) + 4 * np.eye(size)
    return values[..., d.rng.permutation(size), :] if shuffles else values


def sometimes_singular(d, values, dtype):
    return d.operand(values * d.chance(0.92), dtype)


def sometimes_oblong(d, values, dtype):
    return d.operand(values[..., 1:] if d.chance(0.05) else values, dtype)


def any_matrices(d, dtype):
    return d.values([*d.shape(0, 1), min(d.size(), 17), min(d.size(), 17)], dtype)


def without_phases(vectors):
    """Rounding decides the phase of a complex vector, so this makes each column's first entry positive."""
    return vectors * tf.math.conj(tf.sign(vectors[..., :1, :]))


@draws("Cholesky")
def cholesky(d, op):
    dtype = d.pick(FIELDS)
    factor = invertible(d, dtype)
    # Only the lower triangle counts.
    values = factor @ adjoint(factor) + np.triu(factor, 1)
    result = op(input=d.operand(values, dtype) if dtype.is_complex else sometimes_singular(d, values, dtype))
    # Where it fails, TensorFlow gives a triangle of NaN and leaves the rest uninitialised.
    failed = tf.math.is_nan(tf.math.real(result[..., :1, :1]))
    return tf.where(failed, tf.linalg.band_part(result, -1, 0), result)


@draws("CholeskyGrad")
def cholesky_gradient(d, op):
    dtype = d.pick(WIDE_FLOATS)
    factor = invertible(d, dtype, shuffles=False)
    return op(l=d.operand(factor, dtype), grad=sometimes_oblong(d, d.values(factor.shape, dtype), dtype))


@draws("MatrixInverse")
def inverse(d, op):
    dtype = d.pick(FIELDS)
    return op(input=sometimes_singular(d, invertible(d, dtype), dtype), adjoint=d.chance())


@draws("MatrixSolve", "MatrixTriangularSolve")
def solve(d, op):
    is_triangular = d.op_name == "MatrixTriangularSolve"
    dtype = d.pick(FIELDS)
    values = invertible(d, dtype, shuffles=not is_triangular)
    batch, flags = list(values.shape[:-2]), {"adjoint": d.chance()}
    if is_triangular:
        batch, flags["lower"] = d.broadcastable(batch), d.chance()
    # Libraries differ in what a complex number divided by zero is.
    matrix = d.operand(values, dtype) if is_triangular and dtype.is_complex else sometimes_singular(d, values, dtype)
    return op(matrix=matrix, rhs=d.tensor([*batch, values.shape[-1], d.size()], dtype), **flags)


@draws("BandedTriangularSolve")
def banded_solve(d, op):
    dtype, batch, size, lower = d.pick(FIELDS), d.shape(0, 2), d.size(), d.chance()
    bands = d.values([*batch, d.between(1, 4), size], dtype) / 3
    bands[..., 0 if lower else -1, :] += 3
    rhs = d.tensor([*d.broadcastable(batch), size + d.chance(0.03), d.size()], dtype)
    return op(matrix=sometimes_singular(d, bands, dtype), rhs=rhs, lower=lower, adjoint=d.chance())


@draws("TridiagonalSolve")
def tridiagonal_solve(d, op):
    dtype, batch, size, pivots = d.pick(FIELDS), d.shape(0, 1), d.size(), d.chance(0.7)
    diagonals = d.values([*batch, 3, size], dtype) / 4
    if pivots and size % 2 == 0:
        # Rows trade places in pairs.
        diagonals[..., 0, ::2] += 3
        diagonals[..., 2, 1::2] += 3
    else:
        diagonals[..., 1, :] += 3
    perturbs = d.chance(0.3 if pivots else 0.1)
    return op(
        diagonals=d.operand(diagonals * (perturbs or dtype.is_complex or d.chance(0.9)), dtype),
        rhs=d.tensor([*batch, size + d.chance(0.03), d.size(empty=False)], dtype),
        partial_pivoting=pivots,
        perturb_singular=perturbs,
    )


@draws("TridiagonalMatMul")
def tridiagonal_product(d, op):
    dtype, batch, size = d.pick(FIELDS), d.shape(0, 2), d.size(empty=False)
    diagonals = {
        name: d.tensor([*batch, 1, size + d.chance(0.02)], dtype) for name in ("superdiag", "maindiag", "subdiag")
    }
    return op(rhs=d.tensor([*batch, size, d.size()], dtype), **diagonals)


@draws("MatrixSolveLs")
def least_squares(d, op):
    dtype, is_fast = d.pick(FIELDS), d.chance()
    *batch, rows, columns = shape = [*d.shape(0, 1), d.between(1, 6), d.between(1, 6)]
    values = d.values(shape, dtype) / 3 + 3 * np.eye(rows, columns)
    if not is_fast and d.chance(0.4):
        values[..., -1] = values[..., 0]
    return op(
        matrix=sometimes_singular(d, values, dtype) if is_fast else d.operand(values, dtype),
        rhs=d.tensor([*batch, rows + d.chance(0.03), d.size()], dtype),
        l2_regularizer=d.operand(d.pick([0] * 5 + [0.5] * 4 + [-1]), tf.float64, constant=0.5),
        fast=is_fast,
    )


@draws("Qr")
def qr(d, op):
    dtype = d.pick(FIELDS)
    return op(input=d.operand(any_matrices(d, dtype), dtype), full_matrices=d.chance())


@draws("Svd")
def svd(d, op):
    dtype, has_vectors = d.pick(FIELDS), d.chance(0.8)
    values = any_matrices(d, dtype)
    if values.size and d.chance(0.08):
        values.flat[0] = d.pick([np.nan, np.inf])
        dtype, values = dtype.real_dtype, values.real
    s, u, v = op(input=d.operand(values, dtype), compute_uv=has_vectors, full_matrices=d.chance())
    if not has_vectors:
        return s
    if dtype.is_complex or values.shape[-1] >= 16:
        count = min(values.shape[-2:])
        product = tf.matmul(u[..., :count] * s[..., None, :], v[..., :count], adjoint_b=True)
        return s, product, tf.matmul(u, u, adjoint_a=True), tf.matmul(v, v, adjoint_a=True)
    return s, u, v


def with_distinct_eigenvalues(d, dtype):
    values = invertible(d, dtype, shuffles=False)
    values += np.diag(d.rng.permutation(values.shape[-1]) - 6.0)
    if values.size and d.chance(0.06):
        values[..., -1, 0] = np.nan
    return sometimes_oblong(d, values, dtype)


@draws("SelfAdjointEigV2", "Eig")
def eigenvalues(d, op):
    dtype, has_vectors = d.pick(FIELDS), d.chance(0.8)
    types = {"Tout": tf.complex64 if dtype.real_dtype == tf.float32 else tf.complex128} if d.op_name == "Eig" else {}
    e, v = op(input=with_distinct_eigenvalues(d, dtype), compute_v=has_vectors, **types)
    if d.op_name == "Eig" and not dtype.is_complex:
        # Versions of Eigen differ in their order.
        order = tf.argsort(tf.math.real(e) + tf.math.imag(e) / 8)
        e = tf.gather(e, order, batch_dims=e.shape.rank - 1)
        v = has_vectors and tf.gather(v, order, axis=-1, batch_dims=e.shape.rank - 1)
    if not has_vectors:
        return e
    return e, without_phases(v) if v.dtype.is_complex else v


@draws("SelfAdjointEig")
def packed_eigenvalues(d, op):
    # Later versions of GraphDef may not have this op.
    v1.import_graph_def(v1.GraphDef(versions={"producer": 10}))
    return op(input=with_distinct_eigenvalues(d, d.pick(WIDE_FLOATS)))


@draws("Lu")
def lu(d, op):
    dtype = d.pick(FIELDS)
    return op(input=sometimes_singular(d, invertible(d, dtype), dtype), output_idx_type=d.pick(INDICES))


@draws("LogMatrixDeterminant", "MatrixDeterminant")
def determinant(d, op):
    dtype = d.pick(FIELDS)
    return op(input=sometimes_oblong(d, invertible(d, dtype) * d.chance(0.9), dtype))


@draws("MatrixLogarithm", "MatrixSquareRoot")
def matrix_function(d, op):
    dtype = d.pick(FIELDS if d.op_name == "MatrixSquareRoot" else COMPLEX)
    values = invertible(d, dtype, shuffles=dtype.is_complex) * d.pick([1, 1, 0.01, 50])
    # A negative eigenvalue leaves a real matrix without a real root.
    values[..., :1, :1] *= d.pick([1] * 7 + [-1])
    return op(input=sometimes_oblong(d, values, dtype))


@draws("Diag", "MatrixDiag")
def from_main_diagonal(d, op):
    return op(diagonal=d.tensor([d.between(0, 4) for _ in range(d.between(1, 2))], d.pick(ANY)))


@draws("DiagPart")
def tensor_diagonal(d, op):
    half = [d.between(0, 4) for _ in range(d.between(1, 2))]
    return op(input=d.tensor([*half, *half[:-1], half[-1] + d.chance(0.1)], d.pick(NUMBERS)))


@draws("MatrixDiagPart", "MatrixSetDiag")
def main_diagonal(d, op):
    shape, dtype = d.shape(2, 3), d.pick(ANY)
    if d.op_name == "MatrixDiagPart":
        return op(input=d.tensor(shape, dtype))
    diagonal = d.tensor([*shape[:-2], min(shape[-2:]) + d.chance(0.05)], dtype)
    return op(input=d.tensor(shape, dtype), diagonal=diagonal)
