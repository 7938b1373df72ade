"""Puts a callback in the place of each op that TensorFlow is to run.

Spool cannot hold TensorFlow's handles, datasets and the like. Such a value is called foreign, and travels as the number
under which `called.Session` keeps it. Any op that needs one is called too, unless it only passes it on.
"""

import functools
import graphlib
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from .. import _native
from .called import Site, is_foreign

NodeDef: TypeAlias = tf.compat.v1.NodeDef
# The sites that may have made a foreign value. It is None for any other value.
Makers: TypeAlias = frozenset[int] | None

_FORWARDERS = {"Identity", "IdentityN", "PreventGradient", "Snapshot", "StopGradient"}
_CALLS = {"PartitionedCall", "StatefulPartitionedCall"}
_BRANCHES = {"If", "StatelessIf", "Case", "StatelessCase"}
_LOOPS = {"While", "StatelessWhile"}
_PYTHON = {"EagerPyFunc", "PyFunc", "PyFuncStateless"}
# Spool holds what these give in a form of its own, which TensorFlow cannot read.
_ENCODERS = {"OptionalFromValue", "OptionalNone", "RaggedTensorToVariant", "SerializeManySparse", "SerializeSparse"}
# These run no code of the user's, and wait for no other thread, which might itself wait for a variable.
_SELF_CONTAINED = re.compile("Summary|Table|Print|File|Timestamp")


def _is_about_data(op: str) -> bool:
    return "Dataset" in op or "Iterator" in op


@functools.cache
def has_effect(op: str) -> bool:
    """Whether the op works on what only TensorFlow has, or on the world outside."""
    definition = op_def_registry.get(op)
    if definition is None:
        return False
    if op in _PYTHON or op in ("Print", "PrintV2", "ReadFile") or "HashTable" in op or _is_about_data(op):
        return True
    computes = op.startswith(("Resource", "Stateful")) or any(attr.name == "seed2" for attr in definition.attr)
    return definition.is_stateful and not computes and not _native.has_op(op)


def _get_attr(node: NodeDef, name: str) -> tf.compat.v1.AttrValue:
    if name in node.attr:
        return node.attr[name]
    return next(attr.default_value for attr in op_def_registry.get(node.op).attr if attr.name == name)


def _list_dtypes(node: NodeDef, argument: Any) -> list[tf.DType]:  # noqa: ANN401 - an ArgDef
    if argument.type_list_attr:
        return list(map(tf.as_dtype, _get_attr(node, argument.type_list_attr).list.type))
    dtype = tf.as_dtype(_get_attr(node, argument.type_attr).type if argument.type_attr else argument.type)
    return [dtype] * (_get_attr(node, argument.number_attr).i if argument.number_attr else 1)


def _list_callees(node: NodeDef) -> list[Any]:
    """The attributes that name the functions which Spool inlines. A loop's body is the last."""
    if node.op not in _CALLS | _BRANCHES | _LOOPS:
        return []
    if "branches" in node.attr:
        return list(node.attr["branches"].list.func)
    return [node.attr[name].func for name in ("f", "then_branch", "else_branch", "cond", "body") if name in node.attr]


def _join(choices: Iterable[Makers]) -> Makers:
    foreign = [makers for makers in choices if makers is not None]
    return frozenset().union(*foreign) if foreign else None


def _sort(nodes: Iterable[NodeDef]) -> Iterator[NodeDef]:
    named = {node.name: node for node in nodes}
    sources = {name: [each.partition(":")[0] for each in node.input] for name, node in named.items()}
    return (named[name] for name in graphlib.TopologicalSorter(sources).static_order() if name in named)


class Rewriter:
    """Changes `graph_def`, in which `is_called` chooses nodes and the placeholders `foreign` have those numbers.

    Attributes:
        sites: The ops that are called, by the numbers that their callbacks give.
        sees_variables: Whether one of them may use, or wait for a user of, a variable that is not foreign.
    """

    def __init__(
        self, graph_def: tf.compat.v1.GraphDef, foreign: Mapping[str, int], is_called: Callable[[NodeDef], bool]
    ) -> None:
        self.sites: list[Site] = []
        self.sees_variables = False
        self._library = graph_def.library.function
        self._functions = {function.signature.name: function for function in self._library}
        self._is_called = is_called
        self._has_called = functools.cache(self._find_called)
        for node in graph_def.node:
            node.input[:] = [name if ":" in name or name[0] == "^" else f"{name}:0" for name in node.input]
            if node.name in foreign:
                node.op = "Const"
                node.attr.clear()
                node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(foreign[node.name], tf.int64))
        self.values: dict[str, Makers] = {f"{name}:0": frozenset() for name in foreign}
        self._rewrite(graph_def.node, self.values, "")

    def _find_called(self, name: str) -> bool:
        return any(
            self._is_called(node) or any(self._has_called(callee.name) for callee in _list_callees(node))
            for node in self._functions[name].node_def
        )

    def _rewrite(self, nodes: Sequence[NodeDef], values: dict[str, Makers], path: str) -> dict[str, str]:
        """Adds the foreign tensors to `values`, and gives the new names of the outputs of called nodes."""
        renamed: dict[str, str] = {}
        encoded = {name.partition(":")[0] for node in nodes if self._is_called(node) for name in node.input}
        for node in _sort(nodes):
            inputs = [values.get(name) for name in node.input if name[0] != "^"]
            node.input[:] = [renamed.get(name, name) for name in node.input]
            is_called = self._is_called(node) or (node.op in _ENCODERS and node.name in encoded)
            if not is_called and not _list_callees(node) and _join(inputs) is None:
                continue
            # In a function, an output is known by its name in the op's definition.
            names = [
                f"{node.name}:{argument.name}:{index}"
                for argument in op_def_registry.get(node.op).output_arg
                for index in range(len(_list_dtypes(node, argument)))
            ]
            if not path:
                names = [f"{node.name}:{index}" for index in range(len(names))]
            if not is_called and node.op in _FORWARDERS:
                outputs = inputs
            elif not is_called and _list_callees(node):
                outputs = self._rewrite_callees(node, inputs, path)
            else:
                outputs = self._replace(node, inputs, path)
                if path:
                    renamed |= {name: f"{node.name}:output:{index}" for index, name in enumerate(names)}
            values.update(zip(names, outputs, strict=False))
        return renamed

    def _rewrite_callees(self, node: NodeDef, inputs: list[Makers], path: str) -> list[Makers]:
        arguments = inputs[1:] if node.op in _BRANCHES else inputs
        first = len(self.sites)
        results = [
            self._rewrite_function(callee, arguments, f"{path}{node.name}:{index}:")
            for index, callee in enumerate(_list_callees(node))
        ]
        if node.op in _LOOPS:
            for number in _join(results[-1]) or ():
                self.sites[number].outlives_step |= number >= first
            results = [inputs, results[-1]]
        return [_join(choices) for choices in itertools.zip_longest(*results)]

    def _rewrite_function(self, callee: Any, arguments: Sequence[Makers], path: str) -> list[Makers]:  # noqa: ANN401
        """Each call gets a copy, so that a site has one full name."""
        if _join(arguments) is None and not self._has_called(callee.name):
            return []
        function = self._library.add()
        function.CopyFrom(self._functions[callee.name])
        function.signature.name = callee.name = f"{callee.name}_spool_{len(self._library)}"
        # The importer would choose another implementation, which has not been rewritten.
        function.attr.pop("api_implements", None)
        values = {each.name: makers for each, makers in zip(function.signature.input_arg, arguments, strict=True)}
        renamed = self._rewrite(function.node_def, values, path)
        results = [values.get(function.ret[each.name]) for each in function.signature.output_arg]
        function.ret.update({result: renamed.get(name, name) for result, name in function.ret.items()})
        return results

    def _replace(self, node: NodeDef, inputs: list[Makers], path: str) -> list[Makers]:
        definition = op_def_registry.get(node.op)
        taken, given = (
            [dtype for argument in side for dtype in _list_dtypes(node, argument)]
            for side in (definition.input_arg, definition.output_arg)
        )
        self.sees_variables |= (
            (has_effect(node.op) and not _SELF_CONTAINED.search(node.op))
            or _is_about_data(node.op)
            or any("func" in attr.type for attr in definition.attr)
            or any(dtype == tf.resource and makers is None for dtype, makers in zip(taken, inputs, strict=True))
        )
        number = len(self.sites)
        self.sites.append(Site(node, path + node.name, taken, given, definition.is_stateful))

        node.op = "_SpoolCallback"
        for name in [name for name in node.attr if not name.startswith("_")]:
            del node.attr[name]
        node.attr["number"].i = number
        dtypes, shapes = node.attr["Tout"].list, node.attr["_output_shapes"].list.shape
        dtypes.SetInParent()
        for index, dtype in enumerate(given):
            dtypes.type.append((tf.int64 if is_foreign(dtype) else dtype).as_datatype_enum)
            if index >= len(shapes):
                shapes.add(unknown_rank=True)
            if is_foreign(dtype):
                shapes[index].Clear()
        return [frozenset([number]) if is_foreign(dtype) else None for dtype in given]
