"""Print each op that the gradient of a supported op needs and that Spool lacks. Needs TensorFlow.

Usage: gradients.py OPS.md, with what `spool-translate --list-ops` prints.
"""

import re
import sys
from pathlib import Path

import record  # Registers every op's draws.
import tensorflow as tf
from draw import DRAWERS, Draw
from tensorflow.python.framework.ops import _gradient_registry

# A gradient function may choose its ops by dtype, attributes, or what is known of shapes.
NUM_GRADIENTS = 2


def has_gradient(op_name):
    return op_name in _gradient_registry.list() and _gradient_registry.lookup(op_name) is not None


def list_ops(graph):
    definition = graph.as_graph_def()
    functions = definition.library.function
    nodes = [*definition.node, *(node for function in functions for node in function.node_def)]
    return {node.op for node in nodes} - {function.signature.name for function in functions}


def is_inexact(tensor):
    return tensor.dtype.is_floating or tensor.dtype.is_complex


def find_gradient_ops(op_name, number):
    """The ops that the gradient of a draw adds to its graph, or None if it has none."""
    with tf.Graph().as_default() as graph:
        try:
            results = tf.nest.flatten(DRAWERS[op_name](Draw(op_name, number, 0), getattr(tf.raw_ops, op_name, None)))
            results = list(filter(is_inexact, results))
            sources = [op.outputs[0] for op in graph.get_operations() if op.type in ("Const", "Placeholder")]
            before = list_ops(graph)
            gradients = tf.gradients(results, list(filter(is_inexact, sources)), list(map(tf.ones_like, results)))
        # The draw is invalid, has an op without a gradient, or is a loop that tf.while_loop did not make.
        except (AttributeError, LookupError, NotImplementedError, TypeError, ValueError):
            return None
    return list_ops(graph) - before if any(gradient is not None for gradient in gradients) else None


def main():
    supported = set(re.findall(r"`(\w+)`", Path(sys.argv[1]).read_text().partition("## Ops that Spool lacks")[0]))
    differentiated = 0
    for op_name in filter(has_gradient, sorted(record.DRAWERS)):
        needs = []
        for number in range(5 * NUM_GRADIENTS):
            if len(needs) < NUM_GRADIENTS and (ops := find_gradient_ops(op_name, number)) is not None:
                needs.append(ops)
        differentiated += bool(needs)
        for lacking in sorted(set().union(*needs) - supported):
            print(f"the gradient of {op_name} needs {lacking}")
    print(f"{differentiated} ops differentiated")


if __name__ == "__main__":
    main()
