"""Time calls that do next to nothing, through the Python package and through XLA. Needs both installed."""

import functools
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import spool
import tensorflow as tf


def report(name: str, call: Callable[[], object]) -> None:
    call()
    print(f"{name:45} {min(timeit.repeat(call, number=500, repeat=20)) / 500 * 1e6:7.1f} us")


def negate(x: tf.Tensor) -> tf.Tensor:
    return -x


def main() -> None:
    array, tensor = np.ones(4, np.float32), tf.ones([4])
    variables = [tf.Variable(array) for _ in range(20)]

    def update(x: tf.Tensor) -> None:
        for variable in variables:
            variable.assign_add(x)

    with tempfile.TemporaryDirectory() as folder:
        graph = tf.function(negate).get_concrete_function(tf.TensorSpec([None])).graph
        tf.io.write_graph(graph, folder, "graph.pb", as_text=False)
        model, specialized = (spool.load(Path(folder, "graph.pb"), specialize=each) for each in (False, True))
    report("spool.load", lambda: model(array))
    report("spool.load, by name", lambda: model(x=array))
    report("spool.load, specialised", lambda: specialized(array))
    for name, decorate in [("spool.jit", spool.jit), ("XLA", tf.function(jit_compile=True))]:
        report(name, functools.partial(decorate(negate), tensor))
        report(f"{name}, assigning 20 variables", functools.partial(decorate(update), tensor))


if __name__ == "__main__":
    main()
