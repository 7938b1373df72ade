"""Tells the importer which line of Python made each node, for its errors."""

import functools
import os
import site
import sysconfig
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

_INSTALLED = tuple(
    os.path.join(folder, "")
    for folder in (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))
)
_FRAMEWORKS = tuple(os.path.join(os.path.dirname(path), "") for path in (tf.__file__, os.path.dirname(__file__)))


@functools.cache
def _rank(path: str) -> int:
    """The user's own code says most, and TensorFlow's and Spool's least."""
    return 2 if path.startswith(_FRAMEWORKS) or "__autograph_generated_" in path else int(path.startswith(_INSTALLED))


def _mark(nodes: Iterable[tf.compat.v1.NodeDef], graph: Any) -> None:  # noqa: ANN401 - a FuncGraph or None
    ops = {op.name: op for op in graph.get_operations()} if graph else {}
    for node in nodes:
        stack = ops[node.name].traceback if node.name in ops and node.op != "Const" else None
        frame = min(reversed(stack or ()), key=lambda frame: _rank(frame.filename), default=None)
        if frame:
            node.attr["_spool_file"].s = os.fsencode(frame.filename)
            node.attr["_spool_line"].i = frame.lineno


def mark_origins(graph_def: tf.compat.v1.GraphDef, graph: tf.Graph) -> None:
    _mark(graph_def.node, graph)
    for function in graph_def.library.function:
        _mark(function.node_def, getattr(graph._get_function(function.signature.name), "graph", None))
