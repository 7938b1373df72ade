"""Draws for the Fourier transforms."""

import numpy as np
import tensorflow as tf
from draw import draws

PRECISIONS = [(tf.float32, tf.complex64), (tf.float64, tf.complex128)]


def draw_lengths(d):
    """One for each axis that the op transforms. One of them may be long, or have a large prime factor."""
    lengths = [d.between(1, 5) for _ in range({"2D": 2, "3D": 3}.get(d.op_name[-2:], 1))]
    lengths[d.between(0, len(lengths) - 1)] = d.pick([0, 1, 2, 6, 7, 8, 12, 15, 23, 29, 58, 64, 67, 116])
    return lengths


@draws("FFT", "FFT2D", "FFT3D", "IFFT", "IFFT2D", "IFFT3D")
def complex_transform(d, op):
    return op(input=d.tensor([d.between(1, 2)] * d.between(0, 2) + draw_lengths(d), d.pick(PRECISIONS)[1]))


@draws("RFFT", "RFFT2D", "RFFT3D", "IRFFT", "IRFFT2D", "IRFFT3D")
def real_transform(d, op):
    (real, wide), lengths, is_inverse = d.pick(PRECISIONS), draw_lengths(d), d.op_name.startswith("I")
    sizes = [*lengths[:-1], lengths[-1] // 2 + 1] if is_inverse else lengths
    # TensorFlow leaves the result uninitialised if only the input is empty, and may crash if only the result is.
    sizes = [max(size + d.pick([0] * 14 + [1, 1, 2, 3, -1]), 1) for size in sizes]
    batch = [d.between(0 if d.chance(0.1) else 1, 3)] * d.between(0, 1) if all(lengths) else [0]
    lengths = d.sizes(np.negative(lengths) if d.chance(0.04) else lengths, tf.int32)
    if is_inverse:
        return op(input=d.tensor(batch + sizes, wide), fft_length=lengths, Treal=real)
    return op(input=d.tensor(batch + sizes, real), fft_length=lengths, Tcomplex=wide)
