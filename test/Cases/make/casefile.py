"""Write a conformance case: a TensorFlow graph, its inputs, and what TensorFlow answers.

Needs TensorFlow. The folder format is described in docs/testing.md.
"""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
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


def plain_config() -> v1.ConfigProto:
    """Run graphs exactly as written: no Grappler rewrite may hide a kernel's behaviour."""
    config = v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    return config


def run_in_tensorflow(graph_def: v1.GraphDef, feeds: Feeds, fetches: Sequence[str]) -> list[np.ndarray]:
    with tf.Graph().as_default():
        v1.import_graph_def(graph_def, name="")
        with v1.Session(config=plain_config()) as session:
            return [np.asarray(value) for value in session.run(list(fetches), dict(feeds))]


def write_case(
    folder: Path, about: str, graph_def: v1.GraphDef, feeds: Feeds, fetches: Sequence[str], *, fails: bool = False
) -> None:
    """Record one case. `fails` says that TensorFlow must refuse it; a surprise either way raises."""
    case: dict[str, object] = {"about": about, "inputs": list(feeds), "outputs": list(fetches)}
    outputs: list[np.ndarray] = []
    try:
        outputs = run_in_tensorflow(graph_def, feeds, fetches)
    except tf.errors.OpError as error:
        if not fails:
            raise
        case["error"] = type(error).__name__.removesuffix("Error")
    else:
        if fails:
            raise AssertionError(f"{folder}: TensorFlow ran a case that was meant to fail")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "graph.pb").write_bytes(graph_def.SerializeToString(deterministic=True))
    for index, value in enumerate(feeds.values()):
        np.save(folder / f"in{index}.npy", value)
    for index, value in enumerate(outputs):
        np.save(folder / f"out{index}.npy", value)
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
