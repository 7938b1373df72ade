"""From a function in memory to a library or a loaded model."""

import numpy as np
import pytest
import spool
from comparing import floats, tf


def test_a_function_is_saved_as_a_library(tmp_path):
    scale, calls = tf.Variable(2.0, name="scale"), tf.Variable(0, name="calls")

    @spool.jit
    def step(z, a, power):
        calls.assign_add(1)
        return {"sum": z * scale + a**power, "calls": calls + 0}

    step(floats(1, 2), floats(3, 4), 2)
    step.save_library(tmp_path / "libstep.so")
    model = spool.load(tmp_path / "libstep.so")
    found = model(z=floats(1, 2), a=floats(3, 4))
    assert (found["sum"].tolist(), found["calls"], calls.numpy()) == ([11, 20], 2, 1)
    header = (tmp_path / "step.h").read_text()
    assert header.index("in_z") < header.index("in_a") and str(tmp_path.parent) not in header
    assert __file__.encode() not in (tmp_path / "libstep.so").read_bytes()

    spec = tf.TensorSpec([None])
    step.save_library(tmp_path / "libany.so", spec, spec, 3, keep_variables=True)
    model = spool.load(tmp_path / "libany.so")
    model.variables["scale"] = 10
    assert model(z=floats(1), a=floats(2))["sum"] == 18


def test_a_library_cannot_call_python(tmp_path):
    with pytest.raises(spool.Error, match="PyFunc"):
        spool.jit(lambda x: tf.py_function(abs, [x], x.dtype)).save_library(tmp_path / "libf.so", tf.TensorSpec([]))
    assert not list(tmp_path.iterdir())


def test_a_concrete_function_loads():
    offset = tf.Variable(1.0, name="offset")
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([5], [0.5]), 0.0)
    function = tf.function(lambda z, a: (z - a["x"] + offset, [table.lookup(a["id"])]))
    model = spool.load(function.get_concrete_function(tf.TensorSpec([None]), {"x": 0 * offset, "id": tf.constant(0)}))
    offset.assign(100)
    assert [each.tolist() for each in model(floats(5, 6), 5, 2)] == [[4, 5], 0.5]
    assert model.variables["offset"] == 1


def test_a_graph_def_loads():
    with tf.Graph().as_default() as graph:
        tf.square(tf.compat.v1.placeholder(tf.int32, [None], "x"), "y")
    assert spool.load(graph.as_graph_def(), outputs="y")(np.int32([2, 3])).tolist() == [4, 9]


def test_other_objects_are_refused():
    with pytest.raises(TypeError, match="a path, a ModelProto, a concrete function or a GraphDef"):
        spool.load(tf.function(tf.square))
    with pytest.raises(spool.Error, match="cannot be an argument"):
        spool.load(tf.function(lambda v: v + 1).get_concrete_function(tf.Variable(1)))


def test_inputs_are_named_after_their_keys(tmp_path):
    function = spool.jit(lambda batch, p, q: batch["mask"] * 100 + batch["ids"] * 10 + p - q)
    spec = tf.TensorSpec([])
    named = tf.TensorSpec([], name="x/y"), tf.TensorSpec([], name="x_y")
    function.save_library(tmp_path / "libf.so", {"mask": spec, "ids": spec}, *named)
    assert spool.load(tmp_path / "libf.so")(batch_mask=1, batch_ids=2, x_y=4, x_y_1=1) == 123


def test_what_a_library_cannot_hold_is_named(tmp_path):
    writer, total = tf.summary.create_file_writer(str(tmp_path / "logs")), tf.Variable(0.0)

    def log(x):
        with writer.as_default():
            return tf.summary.write("x", x, step=0)

    def add(x):
        total.assign_add(x)

    for function, cause in (log, "summary writer"), (add, "returns no tensor"):
        with pytest.raises(spool.Error, match=cause):
            spool.jit(function).save_library(tmp_path / "libf.so", tf.TensorSpec([]))


def test_large_weights_are_shared_by_signatures_and_may_be_set(tmp_path, monkeypatch):
    monkeypatch.setenv("SPOOL_CACHE_DIR", str(tmp_path / "cache"))
    x = np.ones([2, 1500], np.float32)

    def save(scale):
        module, table = tf.Module(), tf.fill([100, 1500], scale) + tf.range(100.0)[:, None]
        module.weights = tf.Variable(tf.fill([1500, 1500], scale), name="weights")
        trace = tf.function(input_signature=[tf.TensorSpec([None, 1500])])
        signatures = {
            "serving_default": trace(lambda x: x @ module.weights + table[3]),
            "back": trace(lambda x: tf.matmul(x, module.weights, transpose_b=True)),
        }
        tf.saved_model.save(module, tmp_path / "model", signatures)

    for scale in 1.0, 2.0:
        save(scale)
        model = spool.load(tmp_path / "model")
        assert (model(x) == 1501 * scale + 3).all() and (model.signatures["back"](x) == 1500 * scale).all()
    assert len(model.ir("llvm-ir")) < 1_000_000 and "dense_resource" not in model.ir("fuse")
    model.variables["weights"] = np.zeros([1500, 1500], np.float32)
    assert (model(x) == 5).all()
