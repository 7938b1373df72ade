"""Programs with Fourier transforms, decompositions and special functions: writes recorded/algebra/.

Run with no arguments to record every case, or name the cases to record.
"""

import numpy as np
import tensorflow as tf
from casefile import CASES, f64
from programs import Catalog, noise

case = Catalog(CASES / "algebra")


def with_slopes(function, *inputs):
    """The results, and the gradient of the sum of their sines."""
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        results = tf.nest.flatten(function(*inputs))
        loss = sum(tf.reduce_sum(tf.sin(result)) for result in results)
    return results, tape.gradient(loss, inputs)


@case(audio=[None, None])
def spectral_gate(audio=noise(1, 2, 160)):
    """A short-time transform, a mask and the inverse, with the gradient."""

    def gate(audio):
        spectrum = tf.signal.stft(audio, 32, 8)
        return tf.signal.inverse_stft(spectrum * tf.cast(tf.sigmoid(tf.abs(spectrum) - 3), tf.complex64), 32, 8)

    return with_slopes(gate, audio)


@case(field=[None, None])
def spectral_diffusion(field=noise(2, 6, 37)):
    """A loop that transforms at every step, along an axis of prime length among others."""
    for _ in tf.range(5):
        spectrum = tf.signal.rfft2d(tf.tanh(field))
        field = tf.reshape(tf.signal.irfft2d(0.9 * spectrum, tf.shape(field)), tf.shape(field))
    return field, tf.signal.dct(field)


@case()
def long_transforms(step=f64(0.37)):
    """Enough rows for several threads, at a prime length that would take minutes if time were quadratic."""
    waves = tf.sin(step * tf.reshape(tf.range(2 * 200_003, dtype=tf.float64) ** 1.25, [2, -1]))
    return tf.signal.rfft(waves)[:, ::5000]


@case()
def decompositions(x=noise(3, 2, 5, 3, dtype=np.float64)):
    """QR, SVD, eigenvectors and determinants, with their gradients."""

    def decompose(x):
        gram = tf.matmul(x, x, transpose_a=True)
        return tf.linalg.qr(x), tf.linalg.svd(x), tf.linalg.eigh(gram), tf.linalg.det(gram) / 9, tf.linalg.sqrtm(gram)

    return with_slopes(decompose, x)


@case()
def large_decompositions(x=noise(4, 70, 50, dtype=np.float64)):
    """Sizes at which Eigen works in blocks, and a matrix of low rank."""
    low = tf.sign(x[:, :3]) @ tf.sign(x[:3])
    lu, order = tf.linalg.lu(x[:50])
    fit = tf.linalg.lstsq(low, x[:, :2], fast=False)
    return tf.linalg.qr(x).r[-3:], tf.linalg.pinv(x)[:3], tf.linalg.svd(low, compute_uv=False), fit, lu[-3:], order


@case()
def equal_singular_values(x=noise(9, 24, 33, 33) > 1.8):
    """Sparse matrices of ones and scaled rotations, which Eigen's fast method can get wrong."""
    x = tf.cast(x, tf.float64)
    x = tf.concat([x, tf.linalg.qr(tf.sin(tf.cumsum(x, 1) + tf.eye(33, dtype=tf.float64))).q * x[:, :1]], 0)
    s, u, v = tf.linalg.svd(x)
    product = tf.matmul(u * s[:, None], v, adjoint_b=True)
    errors = [product - x, tf.matmul(u, u, adjoint_a=True) - tf.eye(33, dtype=tf.float64)]
    return tf.linalg.svd(x, compute_uv=False), tf.reduce_max(tf.abs(errors), [2, 3]) < 1e-10


@case()
def banded_systems(bands=noise(5, 3, 12, scale=0.3), rhs=noise(6, 12, 2)):
    """Tridiagonal and banded systems with their gradients, and inverse iteration on singular ones."""

    def solve(bands, rhs):
        solution = tf.linalg.tridiagonal_solve(tf.add(bands, [[0], [2], [0]]), rhs)
        product = tf.linalg.tridiagonal_matmul(bands, rhs)
        return solution, product, tf.linalg.banded_triangular_solve(tf.add(bands, [[2], [0], [0]]), rhs)

    singular = tf.constant([[1.0, 1, 0], [1, 2, 1], [0, 1, 1]])
    null = tf.linalg.tridiagonal_solve(singular, rhs[:3], perturb_singular=True)
    return with_slopes(solve, bands, rhs), null / null[0]


@case()
def special_gradients(x=noise(7, 6, dtype=np.float64)):
    """The special functions and their gradients, which use further ones."""

    def apply(x):
        p, a, special = tf.sigmoid(x), 0.5 + tf.exp(x), tf.math.special
        results = [tf.math.lgamma(a), tf.math.digamma(a), tf.math.igamma(a, 2 * p), tf.math.erfinv(p)]
        results += [tf.math.betainc(f64(2), f64(3), p), tf.math.zeta(f64(2.5), a), tf.math.ndtri(p)]
        others = [special.bessel_i1e, special.bessel_k0, special.bessel_y1, special.dawsn, special.expint]
        return results + [function(a) for function in [*others, special.fresnel_cos, special.spence]]

    return with_slopes(apply, x)


@case()
def special_ranges(x=np.geomspace(1e-6, 600, 120)):
    """Across the joins between series, scaled so that each value is compared to its own size."""
    special = tf.math.special
    waves = special.fresnel_cos(x), tf.math.log(special.fresnel_sin(x)), special.spence(x)
    poles = tf.math.polygamma(f64([[1], [2]]), -x[-20:]), tf.math.digamma(-x[-40:]), tf.math.zeta(3 * x[-9:], 9)
    return tf.math.log(special.dawsn(x)), special.expint(x) * tf.exp(-x), waves, poles


if __name__ == "__main__":
    case.main()
