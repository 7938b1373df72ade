"""Gradients as users ask for them: by name, with spool.grad, and from PyTorch."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import spool

BIN = Path(sys.executable).parent
CUBE = """func.func @main(%x: tensor<?xf64> {spool.name = "x"}, %n: tensor<i64> {spool.name = "n"},
    %unused: tensor<?xf64> {spool.name = "unused"}) -> (tensor<?xf64> {spool.name = "y"}) {
  %square = arith.mulf %x, %x : tensor<?xf64>
  %y = arith.mulf %square, %x : tensor<?xf64>
  return %y : tensor<?xf64>
}"""
# A recurrent network whose steps draw numbers, print, and end when the data says so.
RECURRENT = """!v = tensor<64xf32>
func.func @main(%w: !v, %steps: tensor<i64>) -> tensor<f32> {
  %n = tensor.extract %steps[] : tensor<i64>
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %start = arith.constant dense<0.5> : !v
  %last:2 = scf.while (%i = %zero, %h = %start) : (i64, !v) -> (i64, !v) {
    %square = arith.muli %i, %i : i64
    %limit = arith.muli %n, %n : i64
    %more = arith.cmpi slt, %square, %limit : i64
    scf.condition(%more) %i, %h : i64, !v
  } do {
  ^bb0(%i: i64, %h: !v):
    %a = arith.mulf %h, %w : !v
    %b = math.cos %a : !v
    %next = arith.addi %i, %one : i64
    scf.yield %next, %b : i64, !v
  }
  %y = tensor.extract_slice %last#1[3] [1] [1] : !v to tensor<f32>
  return %y : tensor<f32>
}"""


@pytest.fixture
def cube(tmp_path):
    (tmp_path / "cube.mlir").write_text(CUBE)
    return tmp_path / "cube.mlir"


@pytest.fixture
def tf():
    return pytest.importorskip("tensorflow")


def load_onnx(text, inputs=None, **weights):
    onnx = pytest.importorskip("onnx")
    model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 21]>' + text)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(x), name) for name, x in weights.items())
    return spool.load(model, inputs=inputs)


def test_cotangents_and_unused_inputs(cube):
    y, by_x, by_unused = spool.grad(spool.load(cube), cotangent="dy")([1, 2], 0, [7, 8, 9], [1, 10])
    assert (y.tolist(), by_x.tolist(), by_unused.tolist()) == ([1, 8], [3, 120], [0, 0, 0])
    model = spool.load(cube, inputs=["b", "x", "n", "a", "unused"], outputs="grad(grad(y, x, a), x, b)")
    assert model([1, 10], [1, 2], 0, [2, 3], []).tolist() == [12, 360]
    with pytest.raises(spool.Error, match="b: has size 1 in dimension 0, where its output has 2"):
        model([1], [1, 2], 0, [2, 3], [])


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("grad(y,x)", "'y' is not a scalar"),
        ("grad(y,n,dy)", "'n' has no gradient"),
        ("grad(y,z,dy)", "no input 'z'"),
        ("grad(z,x)", "no output 'z'"),
        ("grad(y)", "expects grad"),
        ("grad(y,x,y)", "a further input"),
    ],
)
def test_bad_names(cube, name, reason):
    with pytest.raises(spool.Error, match=reason):
        spool.load(cube, outputs=name)


def test_a_real_tensor_wins(tmp_path):
    (tmp_path / "m.mlir").write_text(CUBE.replace('"y"', '"grad(x,x)"'))
    assert spool.load(tmp_path / "m.mlir", outputs="grad(x,x)")([2], 0, []).tolist() == [8]


def test_library(cube, tmp_path):
    subprocess.run([BIN / "spool-compile", cube, "--output=grad(y,x,dy)", "-o", tmp_path / "m.so"], check=True)
    assert spool.load(tmp_path / "m.so")(x=[2], n=0, unused=[], dy=[10]).tolist() == [120]


def test_a_budget_bounds_memory(tmp_path):
    (tmp_path / "m.mlir").write_text(RECURRENT)
    w = np.linspace(0.5, 1, 64, dtype=np.float32)
    wanted = spool.grad(spool.load(tmp_path / "m.mlir"))(w, 100_000)[1]
    small = spool.load(tmp_path / "m.mlir", memory_limit=2**21)
    assert wanted.any() and np.array_equal(spool.grad(small, budget=2**19)(w, 100_000)[1], wanted)
    with pytest.raises(spool.Error, match="ResourceExhausted"):
        spool.grad(small)(w, 100_000)


def test_checkpoints_repeat_no_effect(tf, capfd):
    @tf.function(input_signature=[tf.TensorSpec([50])])
    def walk(x):
        for step in tf.range(40):
            tf.print("step", step)
            x = tf.sin(x) * tf.random.uniform([50], 0.9, 1.1, seed=1)
        return tf.reduce_sum(x)

    x, function = np.ones(50, np.float32), walk.get_concrete_function()
    plain, saving = (spool.grad(spool.load(function), budget=budget)(x) for budget in (None, 2000))
    assert capfd.readouterr().err.count("step 7\n") == 2
    np.testing.assert_allclose(plain[1], saving[1], rtol=1e-5)


def test_variables_and_inner_tensors(tf, tmp_path):
    module = tf.Module()
    module.w, module.calls = tf.Variable([2.0, 3.0], name="w"), tf.Variable(0.0, name="calls")

    @tf.function(input_signature=[tf.TensorSpec([2], name="x")])
    def run(x):
        module.calls.assign_add(1)
        for _ in tf.range(2):
            x *= module.w
        return {"loss": tf.reduce_sum(x), "other": tf.reduce_sum(x * x)}

    tf.saved_model.save(module, tmp_path, signatures=run)
    model = spool.load(tmp_path, outputs=["grad(loss,w)", "grad(loss,x)", "grad(other,x)"])
    assert [each.tolist() for each in model([1, 1])] == [[4, 6], [4, 9], [32, 162]]
    assert model.variables["calls"] == 1
    model.variables["w"] = np.float32([1, 5])
    assert spool.grad(model, "w", of="loss")([1, 1])[1].tolist() == [2, 10]

    graph = tf.function(lambda x: tf.reduce_sum(tf.square(tf.exp(x, "inner")) + x, name="loss"))
    graph = graph.get_concrete_function(tf.TensorSpec([None])).graph.as_graph_def()
    _, inner, outer = spool.grad(spool.load(graph), ["inner", "x"], of="loss")([0, 0])
    assert (inner.tolist(), outer.tolist()) == ([2, 2], [3, 3])


@pytest.mark.parametrize("is_saved", [True, False])
def test_custom_gradient(tf, tmp_path, is_saved):
    @tf.custom_gradient
    def odd(x, n):
        power = tf.exp(x)
        return tf.round(power), lambda dy: (dy * (power + x), None)

    module = tf.Module()
    module.run = tf.function(lambda x: tf.reduce_sum(odd(x, 3) * 2 + odd(-x, 3)), input_signature=[tf.TensorSpec([2])])
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=is_saved)
    tf.saved_model.save(module, tmp_path, signatures=module.run, options=options)
    x, model = np.float32([0, 1]), spool.load(tmp_path)
    assert model(x) == 9
    subprocess.run([BIN / "spool-translate", tmp_path, "-o", tmp_path / "stored.mlir"], check=True)
    for each in model, spool.load(tmp_path / "stored.mlir"):
        if is_saved:
            np.testing.assert_allclose(spool.grad(each)(x)[1], 2 * (np.exp(x) + x) - (np.exp(-x) - x), rtol=1e-6)
        else:
            with pytest.raises(spool.Error, match=r"custom gradient .* was not saved"):
                spool.grad(each)


def test_prevented_gradient_is_an_error_only_if_needed(tf):
    function = tf.function(lambda x, y: tf.raw_ops.PreventGradient(input=x, message="not here") * y)
    model = spool.load(function.get_concrete_function(tf.TensorSpec([]), tf.TensorSpec([])))
    assert spool.grad(model, "y")(2, 3)[1] == 2
    with pytest.raises(spool.Error, match="not here"):
        spool.grad(model, "x")


@pytest.mark.parametrize(
    ("node", "slopes"),
    [
        ("Relu(x)", [0, 0, 1]),
        ("Max(x, zero)", [0, 1, 1]),
        ("Max(zero, x)", [0, 0, 1]),
        ("LeakyRelu <alpha = 0.5> (x)", [0.5, 0.5, 1]),
        ("Elu(x)", [0, 1, 1]),
        ("Sigmoid(x)", [0, 0.25, 0]),
        ("Softplus(x)", [0, 0.5, 1]),
        ("Abs(x)", [-1, 0, 1]),
        ("Sign(x)", [0, 0, 0]),
        ("Clip(x, zero)", [0, 1, 1]),
    ],
)
def test_kinks_in_onnx(node, slopes):
    model = load_onnx(f"g (float[3] x) => (float[3] y) {{ y = {node} }}", zero=np.float32(0))
    assert spool.grad(model, cotangent="dy")([-200, 0, 200], [1, 1, 1])[1].tolist() == slopes


def test_initializers_and_ties():
    text = """g (float[1, 1, 4] x) => (float y) {
      scaled = Conv(x, w)  pooled = MaxPool <kernel_shape = [2], strides = [2]> (scaled)
      y = ReduceMax <keepdims = 0> (pooled)
    }"""
    _, by_x, by_w = spool.grad(load_onnx(text, w=np.float32([[[2]]])), ["x", "w"])([[[3, 3, 1, 3]]])
    assert (by_x.tolist(), by_w.tolist()) == ([[[1, 0, 0, 1]]], [[[3]]])


def test_to_torch(cube):
    torch = pytest.importorskip("torch")
    function = spool.to_torch(spool.load(cube))
    x = torch.tensor([1.0, 2.0], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: function(x, 0, unused=x).sin(), x)
    with pytest.raises(spool.Error, match="no second derivative"):
        torch.autograd.functional.hessian(lambda x: function(x, 0, x).sum(), x)


def test_products_at_zero_and_underflow():
    model = load_onnx("g (float[3] x) => (float y) { y = ReduceProd <keepdims = 0> (x) }")
    np.testing.assert_allclose(spool.grad(model)([1e-30, 1e-30, 2])[1], [2e-30, 2e-30, 0], rtol=1e-6)
    assert spool.grad(model, of="grad(y,x)", cotangent="v")([0, 2, 3], [0, 1, 0])[1].tolist() == [3, 0, 0]


def test_many_reads_of_a_narrow_float():
    model = load_onnx("g (float16[2] x, int64[N] at) => (float16[N] y) { y = Gather(x, at) }")
    assert spool.grad(model, cotangent="dy")([1, 1], [0] * 5000, [1] * 5000)[1].tolist() == [5000, 0]


def test_an_output_of_unknown_rank():
    model = load_onnx("g (float[N, 2] x) => (float[] y) { s = Squeeze(x)  y = Mul(s, s) }")
    backward = spool.grad(model, cotangent="dy")
    assert backward([[1, 2], [3, 4]], np.ones((2, 2), np.float32))[1].tolist() == [[2, 4], [6, 8]]
    assert backward([[1, 2]], np.ones(2, np.float32))[1].tolist() == [[2, 4]]


def test_what_every_step_shares_is_not_recorded(tmp_path):
    text = RECURRENT.replace("%a = arith.mulf %h, %w", "%same = math.sin %w : !v\n%a = arith.mulf %h, %same")
    for name, model in ("plain.mlir", RECURRENT), ("shared.mlir", text):
        (tmp_path / name).write_text(model)
    plain, shared = (spool.grad(spool.load(tmp_path / name)).ir("normalize") for name in ("plain.mlir", "shared.mlir"))
    assert shared.count("list_push") == plain.count("list_push") > 0


@pytest.mark.parametrize(
    "name", ["packed_bidirectional_tagger", "streaming_denoiser", "viterbi", "state_space", "decoder"]
)
def test_exported_programs_match_pytorch(name, monkeypatch):
    torch = pytest.importorskip("torch")
    import onnx_programs
    import torch_loops

    torch.manual_seed(0)
    if hasattr(onnx_programs, name):
        export, seen = onnx_programs.export, []
        monkeypatch.setattr(
            onnx_programs, "export", lambda *args, **more: seen.append(args[0]) or export(*args, **more)
        )
        proto, feeds = getattr(onnx_programs, name)()
        module = seen[0]
    else:
        module, tensors, unknown = torch_loops.make(name, 12)
        proto, feeds = onnx_programs.export(module, {key: x.numpy() for key, x in tensors.items()}, unknown)
    given = {key: torch.tensor(x, requires_grad=x.dtype.kind == "f" and x.ndim > 0) for key, x in feeds.items()}
    # Exporting folds some parameters into others. An embedding stays as it is.
    kept = {key: x for key, x in module.named_parameters() if key == "embed.weight"}
    sources = [x for x in (given | kept).values() if x.requires_grad]
    compiled = spool.to_torch(spool.load(proto, inputs=[*given, *kept]))

    def differentiate(outputs):
        outputs = outputs if isinstance(outputs, tuple) else [outputs]
        return torch.autograd.grad(sum(x.sin().sum() for x in outputs if x.is_floating_point()), sources)

    for ours, theirs in zip(differentiate(compiled(**given, **kept)), differentiate(module(**given)), strict=True):
        assert theirs.any()
        torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-4)


def test_fine_tuning_example(root, run_python, tmp_path):
    onnx, random = pytest.importorskip("onnx"), np.random.default_rng(0)
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 21]>
    g (float[T, B, 1] x) => (float[T, B, 1] y) {
      states = GRU <hidden_size = 16, linear_before_reset = 1> (x, w, r, b)
      axis = Constant <value_ints = [1]> ()  rows = Squeeze(states, axis)  y = MatMul(rows, head)
    }""")
    for name, shape in {"w": (1, 48, 1), "r": (1, 48, 16), "b": (1, 96), "head": (16, 1)}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(random.normal(0, 0.2, shape).astype("f"), name))
    onnx.save(model, tmp_path / "gru.onnx")
    run_python((root / "examples/python/fine_tune.py").read_text(), "gru.onnx", "tuned.onnx")
    wave = np.sin(np.arange(41, dtype=np.float32) / 2)[:, None, None]
    before, after = (np.mean((spool.load(tmp_path / f)(wave[:-1]) - wave[1:]) ** 2) for f in ("gru.onnx", "tuned.onnx"))
    assert after < before / 10
