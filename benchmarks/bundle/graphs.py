"""Write a workload's model and case.json, and TensorFlow's answers where NumPy does not work them out."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
import workloads

DTYPES = {"float32": "DT_FLOAT", "float16": "DT_HALF", "bfloat16": "DT_BFLOAT16"}


def write_single_op(workload: dict, folder: Path) -> list[str]:
    dtype = workloads.get_dtype(workload)

    def write_node(name: str, op: str, operands: list[str], key: str, extra: str = "") -> str:
        edges = "".join(f'input: "{operand}" ' for operand in operands)
        attributes = f'attr {{ key: "{key}" value {{ type: {DTYPES[dtype]} }} }} {extra}'
        return f'node {{ name: "{name}" op: "{op}" {edges}{attributes} }}\n'

    if workload["base"] == "product":
        names = ["left", "right"]
        result = write_node("result", "MatMul", names, "T")
    else:
        names, layout = ["backprop"], workload["base"][-4:].upper()
        result = write_node(
            "result", "BiasAddGrad", names, "T", f'attr {{ key: "data_format" value {{ s: "{layout}" }} }}'
        )
    (folder / "graph.pbtxt").write_text(
        "".join(write_node(name, "Placeholder", [], "dtype") for name in names) + result
    )
    (folder / "case.json").write_text(json.dumps({"inputs": names, "outputs": ["result"]}))
    return [f"{dtype}{workload['shape']}"] * len(names)


def record_dynamic_lstm(workload: dict, folder: Path) -> list[np.ndarray]:
    """The benchmark's LSTM takes its batch size from the static shape, so this is that with `tf.shape`."""
    import tensorflow as tf
    from tf_workloads import recur

    frozen, fed = workloads.make_inputs(workload)

    def lstm(xs: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> list[tf.Tensor]:
        def cell(x: tf.Tensor, state: tuple) -> tuple:
            i, f, g, o = tf.split(tf.nn.bias_add(tf.concat([x, state[0]], 1) @ kernel, bias), 4, 1)
            c = tf.sigmoid(f) * state[1] + tf.sigmoid(i) * tf.tanh(g)
            return tf.sigmoid(o) * tf.tanh(c), c

        zeros = tf.zeros([tf.shape(xs)[1], bias.shape[0] // 4])
        outputs = recur(cell, xs, (zeros, zeros))
        if frozen:
            return [outputs]
        loss = tf.reduce_mean(tf.square(outputs))
        return [loss, *tf.gradients(loss, [kernel, bias])]

    specs = [tf.TensorSpec(get_shape(workload, key, value), value.dtype, name=key) for key, value in fed.items()]
    function = tf.function(lambda *values: lstm(*values, *map(tf.constant, frozen.values())), autograph=False)
    traced = function.get_concrete_function(*specs)
    (folder / "graph.pb").write_bytes(traced.graph.as_graph_def().SerializeToString())
    names = {"inputs": [t.name for t in traced.inputs], "outputs": [t.name for t in traced.outputs]}
    (folder / "case.json").write_text(json.dumps(names))
    return traced(*map(tf.constant, fed.values()))


def get_shape(workload: dict, name: str, value: np.ndarray) -> list[int | None]:
    return [None, None, value.shape[2]] if "dynamic" in workload and name == "xs" else list(value.shape)


def write_workload(workload: dict, folder: Path) -> list[str]:
    """Give the inputs' types, as spool-compile takes them."""
    folder.mkdir()
    if "shape" in workload:
        return write_single_op(workload, folder)
    from compare import prepare_tensorflow

    if "dynamic" in workload:
        answers = record_dynamic_lstm(workload, folder)
    else:
        answers = prepare_tensorflow(workload["base"], folder, xla=False)()
    for index, value in enumerate(answers):
        np.save(folder / f"out{index}.npy", np.asarray(value))
    fed = workloads.make_inputs(workload)[1]
    return [f"{value.dtype}{get_shape(workload, key, value)}".replace("None", "?") for key, value in fed.items()]
