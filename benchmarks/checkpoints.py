#!/usr/bin/env python3
"""What a gradient's budget saves and costs, on an LSTM of 100,000 steps. Needs TensorFlow and Spool's package."""

import timeit
from collections.abc import Callable

import numpy as np
import spool
import tensorflow as tf

STEPS, BATCH, FEATURES, UNITS, BUDGET = 100_000, 2, 8, 64, 4 << 20


def make_lstm(is_counted: bool) -> object:
    def loss(xs: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        h = c = tf.zeros([BATCH, UNITS])
        total, step = tf.constant(0.0), tf.constant(0)
        while step < tf.shape(xs)[0] and (is_counted or total < 1e30):
            i, f, g, o = tf.split(tf.concat([xs[step], h], 1) @ kernel, 4, 1)
            c = tf.sigmoid(f) * c + tf.sigmoid(i) * tf.tanh(g)
            h = tf.sigmoid(o) * tf.tanh(c)
            total, step = total + tf.reduce_sum(h * h), step + 1
        return total

    specs = tf.TensorSpec([None, BATCH, FEATURES]), tf.TensorSpec([FEATURES + UNITS, 4 * UNITS])
    return tf.function(loss).get_concrete_function(*specs)


def find_memory(call: Callable[[float], object]) -> float:
    """The least memory limit under which `call` succeeds, to within 3%."""
    low, high = 1e3, 1e10
    while high > 1.03 * low:
        middle = (low * high) ** 0.5
        try:
            call(middle)
            high = middle
        except spool.Error as error:
            if error.code != "ResourceExhausted":
                raise
            low = middle
    return high


def measure(function: object, budget: int | None, *inputs: np.ndarray) -> tuple[float, float, np.ndarray]:
    def compile_gradient(limit: float | None) -> spool.Signature:
        return spool.grad(spool.load(function, memory_limit=limit, threads=1), "kernel", budget=budget)

    gradient = compile_gradient(None)
    seconds = min(timeit.repeat(lambda: gradient(*inputs), number=1, repeat=7))
    return seconds, find_memory(lambda limit: compile_gradient(limit)(*inputs)), gradient(*inputs)[1]


def main() -> None:
    random = np.random.default_rng(0)
    xs = random.normal(size=(STEPS, BATCH, FEATURES)).astype(np.float32)
    kernel = random.normal(scale=0.1, size=(FEATURES + UNITS, 4 * UNITS)).astype(np.float32)
    for name, is_counted in ("counted", True), ("ends on data", False):
        plain, saving = (measure(make_lstm(is_counted), budget, xs, kernel) for budget in (None, BUDGET))
        assert np.linalg.norm(saving[2] - plain[2]) <= 1e-3 * np.linalg.norm(plain[2])
        print(
            f"{name}: {plain[1] / 1e6:.1f} MB in {1e3 * plain[0]:.0f} ms; with a budget {saving[1] / 1e6:.1f} MB in "
            f"{1e3 * saving[0]:.0f} ms: {plain[1] / saving[1]:.0f}x less for {saving[0] / plain[0]:.2f}x the time"
        )


if __name__ == "__main__":
    main()
