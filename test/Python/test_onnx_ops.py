"""ONNX's ops against ONNX's own tests, and against ONNX Runtime on random uses. SPOOL_DRAWS sets how many of those."""

import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import spool

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
onnxruntime.set_default_logger_severity(4)

from onnx_draws import DRAWS, Dice, make_model  # noqa: E402

OUT_OF_SCOPE = re.compile(
    r"(float[468]\w*|int[24]|strings?) (are|is) not supported|has opset 1,"
    r"|lacks: (ai\.onnx\.|DequantizePacked|ImageDecoder|Pack|RegexFullMatch|String|TfIdfVectorizer|Unpack)"
)


def assert_same(got, want, tolerance, message):
    if isinstance(want, list):
        assert isinstance(got, list) and len(got) == len(want), message
        for pair in zip(got, want, strict=True):
            assert_same(*pair, tolerance, message)
    elif want is None:
        assert got is None, message
    else:
        want = onnx.numpy_helper.to_array(want) if isinstance(want, onnx.TensorProto) else np.asarray(want)
        assert (got.dtype, got.shape) == (want.dtype, want.shape), message
        found, wanted = got.astype(np.complex128), want.astype(np.complex128)
        if want.dtype.kind not in "biu" and want.dtype.itemsize <= 2:
            tolerance = 1e-2
        if want.dtype.kind in "biu" and tolerance < 1e-2:
            np.testing.assert_array_equal(got, want, err_msg=message)
        else:
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
            np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance * scale, err_msg=message)


def call(model, feeds, count):
    outputs = model(**feeds)
    return list(outputs) if count > 1 else [outputs]


def test_node_tests():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        cases = [case for case in collect_testcases(None) if not re.search("bernoulli|training_dropout", case.name)]
    right = 0
    for case in cases:
        graph, (inputs, wanted) = case.model.graph, case.data_sets[0]
        plain = [onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x for x in inputs]
        try:
            model = spool.load(case.model, threads=1)
        except spool.Error as error:
            assert error.code == "Unimplemented" and OUT_OF_SCOPE.search(str(error)), case.name
            continue
        feeds = dict(zip((value.name for value in graph.input), plain, strict=True))
        assert_same(call(model, feeds, len(graph.output)), list(wanted), max(case.rtol, 1e-5), case.name)
        right += 1
    assert right >= 1890


def load_translated(model, folder):
    """Stored IR cannot be compiled again, so it makes no guess about sizes."""
    onnx.save(model, folder / "draw.onnx")
    command = [Path(sys.executable).with_name("spool-translate"), "draw.onnx", "-o", "draw.mlir"]
    subprocess.run(command, cwd=folder, check=True)
    return spool.load(folder / "draw.mlir")


@pytest.mark.parametrize("family", DRAWS)
def test_draws(family, tmp_path):
    ways = [
        spool.load,
        lambda model: spool.load(model, specialize=True),
        lambda model: spool.load(model, optimize=False),
        lambda model: load_translated(model, tmp_path),
    ]
    count, compared = int(os.environ.get("SPOOL_DRAWS", 16)), 0
    for seed in range(count):
        node = DRAWS[family](Dice(seed))
        model, feeds = make_model(node)
        try:
            wanted = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)
        except Exception:  # It lacks some dtypes and combinations.
            continue
        message = f"seed {seed}: {onnx.printer.to_text(model.graph)[-600:]}"
        assert_same(call(ways[seed % len(ways)](model), feeds, node.outputs), wanted, node.tolerance, message)
        compared += 1
    assert compared > count // 2
