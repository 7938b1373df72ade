#!/usr/bin/env python3
"""Measure how the cost of ordinary jobs grows with their size.

Run it with a Python that has TensorFlow and Spool's package. Each job is timed at its usual size and at ten times that,
in CPU time on one thread, and its answer is checked against TensorFlow's.
"""

import argparse
import functools
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import spool
import tensorflow as tf

Function = Callable[[tf.Tensor], tf.Tensor]
Binary = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
# Spool's milliseconds, and XLA's if it ran.
Times = tuple[float, float | None]

WIDTH = 64
jit = functools.partial(spool.jit, threads=1, autograph=False)


def milliseconds(call: Callable[[], object], repeats: int = 5) -> float:
    times: list[float] = []
    while len(times) < repeats and (not times or sum(times) < 2):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def normal(*shape: int) -> tf.Tensor:
    return tf.constant(np.random.default_rng(0).normal(size=shape), tf.float32)


def check(got: object, wanted: object) -> None:
    for ours, theirs in zip(tf.nest.flatten(got), tf.nest.flatten(wanted), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3)


def time_call(function: Function, x: tf.Tensor, is_dynamic: bool, with_xla: bool = False) -> Times:
    signature = [tf.TensorSpec([None, *x.shape[1:]])] if is_dynamic else None
    compiled = jit(function, input_signature=signature)
    plain = tf.function(function, autograph=False, jit_compile=with_xla)
    check(compiled(x), plain(x))
    return milliseconds(lambda: compiled(x)), milliseconds(lambda: plain(x)) if with_xla else None


def repeat(
    count: int | tf.Tensor, body: Binary, start: tf.Tensor, invariants: tf.TensorShape | None = None
) -> tf.Tensor:
    """`body` takes the step and the state."""
    return tf.while_loop(
        lambda i, _: i < count,
        lambda i, state: (i + 1, body(i, state)),
        (0, start),
        (tf.TensorShape([]), invariants) if invariants is not None else None,
        maximum_iterations=count,
    )[1]


def add_three_rows(x: tf.Tensor, i: tf.Tensor) -> tf.Tensor:
    return repeat(3, lambda j, total: total + x[i + j], tf.zeros(WIDTH))


READS = {
    "row": lambda x, i: x[i],
    "two rows": lambda x, i: x[i] - 0.5 * x[i + 1],
    "element": lambda x, i: x[i, 3],
    "element of a row": lambda x, i: x[i][3],
    "window": lambda x, i: tf.reduce_mean(tf.ensure_shape(x[i : i + 3], [3, WIDTH]), 0),
    "tf.slice": lambda x, i: tf.reduce_mean(tf.slice(x, [i, 0], [3, WIDTH]), 0),
    "flat window": lambda x, i: tf.ensure_shape(tf.reshape(x, [-1])[i * WIDTH : (i + 1) * WIDTH], [WIDTH]),
    "embedding": lambda x, i: tf.reduce_sum(tf.gather(x, [i, i // 2]), 0),
    "embedding and row": lambda x, i: tf.gather(x, i) * x[i + 2],
    "gather of a column": lambda x, i: tf.gather(tf.reshape(x, [1, -1, WIDTH]), i, axis=1)[0],
    "embedding of many": lambda x, i: tf.reduce_mean(tf.gather(x, tf.range(i % 3 + 1) + i), 0),
    "gather_nd": lambda x, i: tf.gather_nd(x, [[i]])[0],
    "row in a branch": lambda x, i: tf.cond(i % 2 == 0, lambda: x[i], lambda: tf.ones(WIDTH)),
    "rows in an inner loop": add_three_rows,
}


def time_gradient(read: Binary, is_dynamic: bool, size: int) -> Times:
    def slope(x: tf.Tensor) -> tf.Tensor:
        steps = (x.shape[0] or tf.shape(x)[0]) - 3
        with tf.GradientTape() as tape:
            tape.watch(x)
            state = repeat(steps, lambda i, state: tf.tanh(state + read(x, i)), tf.zeros(WIDTH))
        return tf.convert_to_tensor(tape.gradient(state, x))

    with_xla = not is_dynamic and read in (READS["row"], READS["tf.slice"], READS["embedding"])
    return time_call(slope, normal(size, WIDTH), is_dynamic, with_xla)


def drain(take: Function) -> Function:
    def function(x: tf.Tensor) -> tf.Tensor:
        def body(rest: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            return take(rest), total + rest[0] + rest[-1]

        return tf.while_loop(
            lambda rest, _: tf.shape(rest)[0] > 1,
            body,
            (x, tf.zeros(WIDTH)),
            (tf.TensorShape([None, WIDTH]), tf.TensorShape([WIDTH])),
        )[1]

    return function


def grow(extend: Callable[..., tf.Tensor], shape: tuple[int | None, ...] = (None, WIDTH)) -> Function:
    def function(x: tf.Tensor) -> tf.Tensor:
        start = tf.zeros([size or 1 for size in shape])
        return repeat(tf.shape(x)[0], lambda i, cache: extend(cache, x[i], i), start, tf.TensorShape(shape))

    return function


def append(cache: tf.Tensor, row: tf.Tensor, _: object) -> tf.Tensor:
    return tf.concat([cache, [row + 0.5 * cache[-1]]], 0)


def append_until_long(x: tf.Tensor) -> list[tf.Tensor]:
    return tf.while_loop(
        lambda cache: tf.shape(cache)[0] < tf.shape(x)[0] + tf.cast(cache[-1, 0] > 1e30, tf.int32),
        lambda cache: [append(cache, x[tf.shape(cache)[0]], None)],
        [x[:1]],
        [tf.TensorShape([None, WIDTH])],
    )


def differentiate(function: Function) -> Function:
    def slope(x: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        return tape.gradient(y, x)

    return slope


def assert_after_update(x: tf.Tensor) -> tf.Tensor:
    def step(i: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        old = rows[i]
        rows = tf.tensor_scatter_nd_update(rows, [[i]], [old + 1])
        with tf.control_dependencies(
            [tf.debugging.assert_greater(rows[i], old - 1), tf.Assert(rows[i, 0] < 99, [old[0]])]
        ):
            return tf.identity(rows)

    return repeat(tf.shape(x)[0], step, x)


CARRIED = {
    "assertions that show what was overwritten": assert_after_update,
    "rest[1:]": drain(lambda rest: rest[1:]),
    "rest[1:], and its gradient": differentiate(drain(lambda rest: rest[1:])),
    "rest[:-1]": drain(lambda rest: rest[:-1]),
    "rest[1:] in a branch": drain(lambda rest: tf.cond(rest[0, 0] > 0, lambda: rest[1:], lambda: rest[2:])),
    "append": grow(append),
    "append until the data says stop": append_until_long,
    "append, and its gradient": differentiate(grow(lambda cache, row, _: tf.concat([cache, [tf.tanh(row)]], 0))),
    "pad and write": grow(
        lambda cache, row, i: tf.tensor_scatter_nd_update(tf.pad(cache, [[0, 1], [0, 0]]), [[i]], [row])
    ),
    "prepend": grow(lambda cache, row, _: tf.concat([[row], cache], 0)),
    "append to axis 1": grow(lambda cache, row, _: tf.concat([cache, tf.reshape(row, [4, 1, 16])], 1), (4, None, 16)),
    "append in a branch": grow(lambda cache, row, i: tf.cond(row[0] > 0, lambda: append(cache, row, i), lambda: cache)),
    "append in an inner loop": grow(
        lambda cache, row, i: repeat(2, lambda _, inner: append(inner, row, i), cache, tf.TensorShape([None, WIDTH]))
    ),
    "queue": grow(lambda queue, row, _: tf.concat([queue[1:], [row, row + 0.5 * queue[0]]], 0)),
}


class Table(tf.Module):
    def __init__(self, rows: int) -> None:
        self.rows = tf.Variable(tf.zeros([rows, 256]))

    def store(self, index: tf.Tensor) -> tf.Tensor:
        old = self.rows[index]
        self.rows.scatter_nd_update([[index]], [old + 1])
        return 2 * old

    def look_up(self, index: tf.Tensor) -> tf.Tensor:
        return tf.gather(self.rows, index)


def time_row(way: str, name: str, size: int) -> Times:
    table, index = Table(size), tf.constant(5)
    plain = {key: tf.function(getattr(table, key), [tf.TensorSpec([], tf.int32)]) for key in ("store", "look_up")}
    function: Callable[..., object]
    if way == "spool.jit":
        function = jit(getattr(table, name))
    elif way == "tf.function around spool.jit":
        function = tf.function(jit(getattr(table, name)))
    else:
        with tempfile.TemporaryDirectory() as path:
            tf.saved_model.save(table, path, signatures=plain)
            if way == "library":
                command = [f"{Path(sys.executable).parent}/spool-compile", path, "-o", path := f"{path}/libtable.so"]
                subprocess.run([*command, "--signature=store", "--signature=look_up"], check=True)
            model = spool.load(path, threads=1)
        model.signatures["store"](np.int32(0))
        function, index = model.signatures[name], np.asarray(index)
    # TensorFlow stores a variable differently once it has gathered from it.
    plain["look_up"](index)
    check(function(index), np.zeros(256))
    return milliseconds(lambda: [function(index) for _ in range(20)]) / 20, None


def write_all(x: tf.Tensor, count: int) -> tf.Tensor:
    array = tf.TensorArray(tf.float32, count)
    for i in range(count):
        array = array.write(i, x[i] * 2)
    return array.stack()


def update_all(x: tf.Tensor, count: int) -> tf.Tensor:
    for i in range(count - 1):
        x = tf.tensor_scatter_nd_update(x, [[i + 1]], [x[i] * 0.5])
    return x


def stack_states(x: tf.Tensor, count: int) -> tf.Tensor:
    states = [x[0]]
    for i in range(count):
        states.append(tf.tanh(states[-1] + x[i]))
    return tf.stack(states)


PIECES = {
    "stack": lambda x, count: tf.stack(tf.unstack(x)[::-1]),
    "concat": lambda x, count: tf.concat([x[i : i + 1] * float(i) for i in range(count)], 1),
    "stack of states": stack_states,
    "array writes": write_all,
    "scatters": update_all,
    "scatters in a loop": lambda x, count: repeat(
        tf.cast(x[0, 0] * 0 + 2, tf.int32), lambda _, y: update_all(y, count), x
    ),
}


def time_compiling(build: Callable[[tf.Tensor, int], tf.Tensor], size: int) -> Times:
    x, compiled = normal(size, WIDTH), jit(lambda x: build(x, size))
    compiled.get_concrete_function(x)
    taken = milliseconds(lambda: compiled(x), repeats=1)
    check(compiled(x), build(x, size))
    return taken, None


def list_jobs() -> Iterator[tuple[str, int, Callable[..., Times]]]:
    """Names, usual sizes, and functions from a size to Spool's time and XLA's."""
    for suffix, is_dynamic in ("", False), (", length unknown", True):
        for name, read in READS.items():
            yield f"gradient: {name}{suffix}", 400, functools.partial(time_gradient, read, is_dynamic)
    for name, function in CARRIED.items():
        yield f"loop: {name}", 800, lambda size, function=function: time_call(function, normal(size, WIDTH), True)
    for way in "spool.jit", "tf.function around spool.jit", "spool.load", "library":
        for name in "store", "look_up":
            yield f"variable: {name}, {way}", 6554, functools.partial(time_row, way, name)
    for name, build in PIECES.items():
        yield f"compiling: {name}", 100, functools.partial(time_compiling, build)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="picks jobs by name")
    parser.add_argument("--check", action="store_true", help="only check the answers, at the usual size")
    options = parser.parse_args()
    print("| job | size | ms | at ten times the size | ratio | XLA there |\n| --- | ---: | ---: | ---: | ---: | ---: |")
    for name, size, measure in list_jobs():
        if not re.search(options.pattern, name):
            continue
        usual, _ = measure(size)
        if options.check:
            print(f"right: {name}")
            continue
        large, xla = measure(10 * size)
        peer = "" if xla is None else f"{xla:.3g}"
        print(f"| {name} | {size} | {usual:.3g} | {large:.4g} | {large / usual:.1f} | {peer} |", flush=True)


if __name__ == "__main__":
    main()
