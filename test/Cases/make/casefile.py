"""Write a conformance case: a TensorFlow graph, its inputs, and what TensorFlow answers.

Needs TensorFlow. The folder format is described in docs/testing.md.
"""

from __future__ import annotations

import contextlib
import json
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import (
    convert_variables_to_constants_v2,
)

CASES = Path(__file__).resolve().parents[1] / "recorded"
v1 = tf.compat.v1
Feeds = Mapping[str, np.ndarray]


def f32(value):
    return np.array(value, np.float32)


def f64(value):
    return np.array(value, np.float64)


def i32(value):
    return np.array(value, np.int32)


def i64(value):
    return np.array(value, np.int64)


def save_array(path: Path, value) -> None:
    """TensorFlow's strings are objects, which a .npy file could only hold as a pickle."""
    value = np.asarray(value)
    np.save(path, value.astype(bytes) if value.dtype == object else value)


def plain_config() -> v1.ConfigProto:
    """Run graphs exactly as written: no Grappler rewrite may hide a kernel's behaviour."""
    config = v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    return config


@contextlib.contextmanager
def open_session(graph_def: v1.GraphDef) -> Iterator[v1.Session]:
    with tf.Graph().as_default():
        v1.import_graph_def(graph_def, name="")
        with v1.Session(config=plain_config()) as session:
            yield session


def run_in_tensorflow(graph_def: v1.GraphDef, feeds: Feeds, fetches: Sequence[str]) -> list[np.ndarray]:
    with open_session(graph_def) as session:
        return [np.asarray(value) for value in session.run(list(fetches), dict(feeds))]


def get_code(error: tf.errors.OpError) -> str:
    return type(error).__name__.removesuffix("Error")


def get_node(error: tf.errors.OpError, fetches: Sequence[str] = ()) -> str | None:
    """The node that TensorFlow blames. For a fetch from a branch that was not taken, it gives only the position."""
    if dead := re.search(r"Retval\[(\d+)\] does not have value", error.message):
        return fetches[int(dead[1])].split(":")[0]
    named = re.search(r"\{\{node (.*?)\}\}", error.message)
    return named and named[1]


def is_outermost(op: tf.Operation) -> bool:
    return op._control_flow_context is None and op.graph.is_fetchable(op)


def find_failures(session: v1.Session, feeds: Feeds, fetches: Sequence[str]) -> set[tuple[str | None, str]]:
    """The node and the code of each misuse that the fetches can meet first.

    A run stops at one misuse, though there may be others that no edge puts after it. So each node also runs by
    itself. Those in a loop or a function cannot, so of two such misuses in one body, this may find only one.
    """
    failures = set()
    needed = v1.graph_util.extract_sub_graph(session.graph.as_graph_def(), [name.split(":")[0] for name in fetches])
    ops = (session.graph.get_operation_by_name(node.name) for node in needed.node if node.input)
    for target in [list(fetches), *filter(is_outermost, ops)]:
        try:
            session.run(target, dict(feeds), options=v1.RunOptions(timeout_in_ms=2000))
        except tf.errors.DeadlineExceededError:
            continue  # Without the misuse that stops it, a loop may run on and on.
        except tf.errors.OpError as error:
            failures.add((get_node(error, fetches), get_code(error)))
    return failures


def describe_failure(graph_def: v1.GraphDef, feeds: Feeds, fetches: Sequence[str]) -> dict[str, object]:
    """The `error` and the `nodes` of a case that TensorFlow refuses."""
    with open_session(graph_def) as session:
        failures = find_failures(session, feeds, fetches)
    nodes, codes = map(set, zip(*failures, strict=True))
    if len(codes) > 1 or None in nodes:
        raise AssertionError(f"a case must fail with one code, at nodes that have names, but this has {failures}")
    return {"error": codes.pop(), "nodes": sorted(nodes)}


def write_case(
    folder: Path, about: str, graph_def: v1.GraphDef, feeds: Feeds, fetches: Sequence[str], *, fails: bool = False
) -> None:
    """Record one case. `fails` says that TensorFlow must refuse it; a surprise either way raises."""
    case: dict[str, object] = {"about": about, "inputs": list(feeds), "outputs": list(fetches)}
    outputs: list[np.ndarray] = []
    try:
        outputs = run_in_tensorflow(graph_def, feeds, fetches)
    except tf.errors.OpError:
        if not fails:
            raise
        case |= describe_failure(graph_def, feeds, fetches)
    else:
        if fails:
            raise AssertionError(f"{folder}: TensorFlow ran a case that was meant to fail")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "graph.pb").write_bytes(graph_def.SerializeToString(deterministic=True))
    for index, value in enumerate(feeds.values()):
        save_array(folder / f"in{index}.npy", value)
    for index, value in enumerate(outputs):
        save_array(folder / f"out{index}.npy", value)
    (folder / "case.json").write_text(json.dumps(case, indent=1) + "\n")


def v1_graph(build: Callable[..., object], inputs: Feeds, shapes: Mapping[str, Sequence[int | None]] = {}):
    """Build a TensorFlow 1 graph (Enter/Merge/Switch loops, TensorArrayV3) on named placeholders."""
    was_v2 = v1.control_flow_v2_enabled()
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            placeholders = {
                name: v1.placeholder(value.dtype, shapes.get(name, value.shape), name=name)
                for name, value in inputs.items()
            }
            results = tf.nest.flatten(build(**placeholders))
            fetches = [tf.identity(tf.convert_to_tensor(r), name=f"out{i}").name for i, r in enumerate(results)]
    finally:
        if was_v2:
            v1.enable_control_flow_v2()
    return graph.as_graph_def(), {f"{name}:0": value for name, value in inputs.items()}, fetches


def v2_graph(function: Callable[..., object], inputs: Feeds, shapes: Mapping[str, Sequence[int | None]] = {}):
    """Trace a tf.function (While/If with a function library, TensorList ops) and freeze its variables."""
    specs = [tf.TensorSpec(shapes.get(name, value.shape), value.dtype, name=name) for name, value in inputs.items()]
    concrete = tf.function(function).get_concrete_function(*specs)
    if concrete.captured_inputs:
        concrete = convert_variables_to_constants_v2(concrete, lower_control_flow=False)
    feeds = {tensor.name: value for tensor, value in zip(concrete.inputs, inputs.values(), strict=False)}
    return concrete.graph.as_graph_def(), feeds, [tensor.name for tensor in concrete.outputs]
