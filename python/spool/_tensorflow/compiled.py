"""Divides a trace between Spool and TensorFlow, and hands Spool its part."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from .. import _native
from .._errors import Error
from .._executables import Settings, TensorSpec
from .called import CalledOps, is_foreign
from .graph import Trace, find_variables, list_nodes
from .origins import mark_origins
from .rewrite import NodeDef, Rewriter, has_effect

_ADVICE = "; spool.jit(..., fallback=True) has TensorFlow run what Spool lacks"

_logger = logging.getLogger("spool")


def _get_kind(node: NodeDef) -> object:
    """Equal for nodes that Spool takes or refuses alike."""
    attrs = [(name, attr.SerializeToString(deterministic=True)) for name, attr in node.attr.items() if name[0] != "_"]
    return node.op, *sorted(attrs)


class Compiled:
    """What Spool makes of a trace.

    Attributes:
        variables: Those that Spool holds during a call, by their positions among the inputs. There are none if an op
            that TensorFlow runs may use one, and each op on a variable is then called too.
        called: The ops that TensorFlow runs, if there are any.
    """

    def __init__(self, concrete: Trace, settings: Settings) -> None:
        self.concrete, self._settings = concrete, settings
        self._refused: set[object] = set()
        self._divide()
        while settings.fallback and self._add_refused():
            self._divide()
        self._report()

    def _is_lacking(self, node: NodeDef) -> bool:
        if not self._settings.fallback:
            return False
        return not _native.has_op(node.op) or (bool(self._refused) and _get_kind(node) in self._refused)

    def _add_refused(self) -> bool:
        """Only an import shows which dtypes and attributes of an op Spool lacks. Gives whether it found a new one."""
        try:
            self.native.print_ir("import")
        except Error as error:
            nodes = list_nodes(self.concrete.graph.as_graph_def()) if error.code == "Unimplemented" else []
            kinds = {_get_kind(x) for x in nodes if x.name == error.node and x.op not in ("Const", "Placeholder")}
            if not kinds <= self._refused:
                self._refused |= kinds
                return True
        return False

    def _divide(self) -> None:
        def is_called(node: NodeDef) -> bool:
            return has_effect(node.op) or self._is_lacking(node)

        variables = find_variables(self.concrete)
        graph_def, rewriter = self._rewrite(variables, is_called)
        if rewriter and rewriter.sees_variables:
            variables = {}
            graph_def, rewriter = self._rewrite(variables, lambda node: node.op == "VarHandleOp" or is_called(node))
        self.variables = variables
        self.called = CalledOps(rewriter.sites, self._find_foreign(variables)) if rewriter and rewriter.sites else None
        self.native = self._make_native(graph_def, rewriter.values if rewriter else {})

    def _find_foreign(self, variables: Mapping[int, tf.TensorSpec]) -> list[int]:
        return [
            position
            for position, each in enumerate(self.concrete.inputs)
            if is_foreign(each.dtype) and position not in variables and each.consumers()
        ]

    def _rewrite(
        self, variables: Mapping[int, tf.TensorSpec], is_called: Callable[[NodeDef], bool]
    ) -> tuple[tf.compat.v1.GraphDef, Rewriter | None]:
        graph, positions = self.concrete.graph, self._find_foreign(variables)
        graph_def = graph.as_graph_def()
        is_divided = bool(positions) or any(map(is_called, list_nodes(graph_def)))
        if is_divided:
            graph_def = graph.as_graph_def(add_shapes=True)
        mark_origins(graph_def, graph)
        foreign = {self.concrete.inputs[position].op.name: number for number, position in enumerate(positions)}
        return graph_def, Rewriter(graph_def, foreign, is_called) if is_divided else None

    def _make_native(self, graph_def: tf.compat.v1.GraphDef, foreign: Mapping[str, Any]) -> _native.Trace:
        concrete = self.concrete
        nodes = {node.name: node for node in graph_def.node}
        inputs = []
        for position, placeholder in enumerate(concrete.inputs):
            name, held = placeholder.op.name, self.variables.get(position, placeholder)
            spec = TensorSpec(name, held.dtype.name, None if held.shape.rank is None else tuple(held.shape))
            inputs.append((spec, held.dtype.as_datatype_enum, position in self.variables))
            if position in self.variables:
                nodes[name].op = "VarHandleOp"
                nodes[name].attr["dtype"].type = held.dtype.as_datatype_enum
                nodes[name].attr["shape"].shape.CopyFrom(held.shape.as_proto())

        effects = graph_def.node.add(name=concrete.graph.unique_name("effects", mark_as_used=False), op="NoOp")
        effects.input.extend(f"^{op.name}" for op in concrete.graph.control_outputs)
        # Taking the gradient of a trace adds outputs to its graph.
        results = concrete.outputs[: len(concrete.function_type.flat_outputs)]
        for result in results:
            if foreign.get(result.name) is not None:
                # The importer then refuses the result, if a graph ever runs it in Spool.
                node = nodes[result.op.name]
                node.op = "OptionalNone"
                del node.input[:]
        fetches, settings = [result.name for result in results], self._settings
        advice = "" if settings.fallback else _ADVICE
        return _native.Trace(
            graph_def.SerializeToString(), inputs, fetches, effects.name, settings.get_native(), advice
        )

    def _report(self) -> None:
        nodes = {site.op: site.name for site in reversed(self.called.sites)} if self.called else {}
        lacking = {op for op in nodes if self._settings.fallback and not has_effect(op)}
        for level, ops in (logging.WARNING, lacking), (logging.INFO, nodes.keys() - lacking):
            if ops:
                listed = ", ".join(f"{op} (node {nodes[op]})" for op in sorted(ops))
                _logger.log(level, "remark: TensorFlow runs these ops of %s: %s", self.concrete.graph.name, listed)
