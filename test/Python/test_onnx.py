"""ONNX models as a whole: their files, functions, inputs, control flow and errors."""

import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import spool

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
onnxruntime.set_default_logger_severity(4)

BIN = Path(sys.executable).parent
WAYS = [{}, {"optimize": False}, {"specialize": True}]
RNG = np.random.default_rng(0)


def parse(text, opset=21, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}, "own" : 1]>' + text)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(x), name) for name, x in weights.items())
    return model


def floats(*shape):
    return np.asarray(RNG.normal(size=shape), np.float32)


def assert_agrees(model, *calls, atol=1e-5):
    """With ONNX Runtime, on each call's inputs by name."""
    session = onnxruntime.InferenceSession(model.SerializeToString())
    for way in WAYS:
        loaded = spool.load(model, **way)
        for feeds in calls:
            wanted, got = session.run(None, feeds), loaded(**feeds)
            for mine, theirs in zip(got if len(wanted) > 1 else [got], wanted, strict=True):
                for pair in zip(mine, theirs, strict=True) if isinstance(theirs, list) else [(mine, theirs)]:
                    np.testing.assert_allclose(*pair, rtol=1e-5, atol=atol, strict=True)


def refusal(code, match):
    return pytest.raises(spool.Error, match=f"(?s){code}.*{match}")


def save_with_weights(folder, location="weights.bin"):
    """A model that adds 0, 1, 2, 3, which are at an offset in another file."""
    model = parse("g (float[4] x) => (float[4] y) { y = Add(x, w) }")
    weights = model.graph.initializer.add(name="w", dims=[4], data_type=1, data_location=1)
    for key, value in ("location", location), ("offset", "3"), ("length", "16"):
        weights.external_data.add(key=key, value=value)
    folder.mkdir(exist_ok=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    (folder / "weights.bin").write_bytes(b"pad" + np.arange(4, dtype=np.float32).tobytes())
    return folder / "model.onnx"


def test_external_weights_are_read_once(tmp_path):
    model = spool.load(save_with_weights(tmp_path), specialize=True)
    (tmp_path / "weights.bin").write_bytes(bytes(19))
    assert model([1, 1, 1, 1]).tolist() == [1, 2, 3, 4]


def test_links_as_in_a_hub_cache(tmp_path):
    save_with_weights(tmp_path / "blobs")
    (tmp_path / "snapshot").mkdir()
    for name in "model.onnx", "weights.bin":
        (tmp_path / "snapshot" / name).symlink_to(f"../blobs/{name}")
    assert spool.load(tmp_path / "snapshot/model.onnx")([0, 0, 0, 0]).tolist() == [0, 1, 2, 3]


def test_weights_outside_the_folder_are_refused(tmp_path):
    outside = save_with_weights(tmp_path / "model_other").with_name("weights.bin")
    for location in str(outside), "../model_other/weights.bin", "a/../weights.bin":
        with refusal("InvalidArgument", "relative path"):
            spool.load(save_with_weights(tmp_path / "model", location))
    (tmp_path / "model/link").symlink_to(outside)
    (tmp_path / "model/folder").symlink_to(outside.parent)
    for location in "link", "folder/weights.bin":
        with refusal("InvalidArgument", "leads out"):
            spool.load(save_with_weights(tmp_path / "model", location))


def test_weights_that_are_missing_or_short(tmp_path):
    with refusal("NotFound", "absent.bin"):
        spool.load(save_with_weights(tmp_path, "absent.bin"))
    path = save_with_weights(tmp_path)
    with refusal("", "weights.bin"):
        spool.load(onnx.load(path, load_external_data=False))
    (tmp_path / "weights.bin").write_bytes(bytes(18))
    with refusal("InvalidArgument", "past the end"):
        spool.load(path)


def test_damaged_files(tmp_path):
    whole = parse("g (float[4] x) => (float[4] y) { y = Add(x, w) }", w=floats(4)).SerializeToString()
    path = tmp_path / "model.onnx"
    for contents, reason in (b"", "no graph"), (whole[:40], "cut short"), (b"version https://git-lfs", "LFS"):
        path.write_bytes(contents)
        with refusal("InvalidArgument", reason):
            spool.load(path)
    with path.open("wb") as file:
        file.truncate(2**31)
    with refusal("", "model.onnx"):
        spool.load(path)
    huge = onnx.load_from_string(whole)
    huge.graph.initializer[0].dims[0] = 2**40
    with refusal("", "'w'"):
        spool.load(huge)


def test_one_error_lists_every_missing_op():
    model = parse("""g (float[2] x, bool c) => (float[2] y) {
      a = own.Fused(x)
      y = If(c) <then_branch = t () => (float[2] r) { r = StringSplit(a) },
                 else_branch = e () => (float[2] r) { r = Mystery(a) }>
    }""")
    with pytest.raises(spool.Error, match="Unimplemented") as caught:
        spool.load(model)
    assert all(op in str(caught.value) for op in ("own.Fused", "StringSplit", "Mystery"))


@pytest.mark.parametrize(
    ("text", "opset", "code", "reason"),
    [
        ("g (float[2] x) => (float[2] y) { y = Neg(x) }", 6, "Unimplemented", "opset 6"),
        ("g (string[2] x) => (string[2] y) { y = Identity(x) }", 21, "Unimplemented", "string"),
        ("g (float[2] x) => (int4[2] y) { y = Cast <to = 22> (x) }", 21, "Unimplemented", "int4"),
        ("g (float[2] x) => (float[2] y) { y = Add(x, z) z = Neg(y) }", 21, "InvalidArgument", "itself"),
        ("g (float[2] x) => (float[2] y) { y = Add(x, nowhere) }", 21, "", "nowhere"),
    ],
)
def test_refusals_name_the_cause(text, opset, code, reason):
    with refusal(code, reason):
        spool.load(parse(text, opset))


def test_local_functions():
    model = parse("""g (float[N] x) => (float[N] y) { a = own.Twice <slope = 0.5> (x)  y = own.Leak(a) }
      <domain: "own", opset_import: ["" : 21]>
      Leak <k: float = 0.25> (x) => (y) { y = LeakyRelu <alpha: float = @k> (x) }
      <domain: "own", opset_import: ["" : 21, "own" : 1]>
      Twice <slope> (x) => (y) { a = own.Leak <k: float = @slope> (x)  y = own.Leak <k: float = @slope> (a) }""")
    assert spool.load(model)([-16, 3]).tolist() == [-1, 3]
    endless = parse("""g (float[N] x) => (float[N] y) { y = own.F(x) }
      <domain: "own", opset_import: ["own" : 1]> F (x) => (y) { y = own.F(x) }""")
    with refusal("", "calls itself"):
        spool.load(endless)


def test_inputs_keep_their_order_and_defaults():
    text = "g (float z, float bias, float a) => (float y) { d = Sub(z, a)  y = Add(d, bias) }"
    model = spool.load(parse(text, bias=np.float32(100)))
    assert [spec.name for spec in model.inputs] == ["z", "a"]
    assert (model(5, 3), model(5, 3, bias=10), model(a=5, z=3)) == (102, 12, 98)


def test_sparse_initializer():
    model = parse("g (float[2, 2] x) => (float[2, 2] y) { y = Add(x, w) }")
    values, places = onnx.numpy_helper.from_array(np.float32([7]), "w"), onnx.numpy_helper.from_array(np.int64([2]))
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, places, [2, 2]))
    assert spool.load(model)(np.ones((2, 2), np.float32)).tolist() == [[1, 1], [8, 1]]


def test_optionals():
    model = spool.load(
        parse("""g (float[N] x, optional(float[N]) state) => (float[N] y, optional(float[N]) same) {
          has = OptionalHasElement(state)
          y = If(has) <then_branch = t () => (float[N] r) { s = OptionalGetElement(state)  r = Add(x, s) },
                       else_branch = e () => (float[N] r) { r = Neg(x) }>
          same = Identity(state)
        }""")
    )
    for y, same in model([1]), model([1], None):
        assert y.tolist() == [-1] and same is None
    assert [each.tolist() for each in model([1], [2])] == [[3], [2]]


EDIT = """g (seq(float[N]) items, float[M] item, int64 put, int64 drop) => (seq(float[N]) edited, seq(float[N]) old) {
  more = SequenceInsert(items, item, put)  edited = SequenceErase(more, drop)  old = Identity(items)
}"""


def test_sequences_are_edited_anywhere():
    items = [floats(size) for size in (2, 0, 5)]
    places = [(put, drop) for put in range(-3, 4) for drop in (-4, -1, 0, 2)]
    calls = [{"items": items, "item": floats(3), "put": np.array(a), "drop": np.array(b)} for a, b in places]
    assert_agrees(parse(EDIT), *calls)
    model = spool.load(parse(EDIT))
    assert model([], floats(1), 0, 0)["edited"] == []
    for put, drop in (4, 0), (-4, 0), (0, 4), (0, -5):
        with refusal("InvalidArgument", ""):
            model(items, floats(1), put, drop)


def test_commands_refuse_a_sequence_by_name(tmp_path):
    onnx.save(parse(EDIT), tmp_path / "m.onnx")
    done = subprocess.run([BIN / "spool-translate", tmp_path / "m.onnx"], capture_output=True, text=True)
    assert done.returncode == 1 and "sequence" in done.stderr


@pytest.mark.parametrize(("count", "condition"), [("n", "go"), ("n", '""'), ('""', "go"), ('""', '""')])
def test_loops_stop_by_count_and_by_condition(count, condition):
    model = parse(f"""g (float[N] x, int64 n, bool go) => (float[N] last, float[T, N] path) {{
      last, path = Loop({count}, {condition}, x) <body = b (int64 i, bool c, float[N] v) => (bool d, float[N] w, float[N] s) {{
        half = Constant <value_float = 0.5> ()  w = Mul(v, half)  s = Add(w, x)
        top = ReduceMax <keepdims = 0> (w)  d = Greater(top, half)
      }}>
    }}""")  # noqa: E501
    x, loaded = np.float32([40, 3]), spool.load(model)
    assert_agrees(model, *({"x": x, "n": np.array(n), "go": np.array(True)} for n in (1, 3)))
    # By the specification, a loop with only a count ignores its body's condition.
    assert len(loaded(x, 20, True)["path"]) == (20 if (count, condition) == ("n", '""') else 7)
    assert len(loaded(x, 0, False)["path"]) == (7 if count == condition else 0)


def test_a_carried_value_may_change_its_shape():
    model = parse("""g (float[1, 2] x, int64 n) => (float[T, 2] y) {
      y = Loop(n, "", x) <body = b (int64 i, bool c, float[A, 2] v) => (bool d, float[B, 2] w) {
        d = Identity(c)  m = Neg(v)  w = Concat <axis = 0> (v, m)
      }>
    }""")
    assert_agrees(model, *({"x": floats(1, 2), "n": np.array(n)} for n in (0, 1, 4)))


def test_wrong_guesses_about_sizes_cost_no_answer():
    text = "g (float[A, B] x, float[C, D] y, int64[1] at) => (float[E, F] sum, float[G, H] part) {"
    model = parse(text + "sum = Add(x, y)  end = Add(at, two)  part = Slice(sum, at, end) }", two=[2])
    shapes = [((4, 3), (4, 3), 1), ((4, 3), (1, 3), 3), ((4, 1), (4, 3), -1), ((1, 1), (4, 3), 9), ((4, 3), (4, 3), 0)]
    calls = [{"x": floats(*x), "y": floats(*y), "at": np.array([at])} for x, y, at in shapes]
    assert_agrees(model, *calls)
    loaded = spool.load(model)
    with ThreadPoolExecutor(4) as pool:
        for feeds, got in zip(calls * 4, pool.map(lambda feeds: loaded(**feeds), calls * 4), strict=True):
            np.testing.assert_array_equal(got["sum"], feeds["x"] + feeds["y"])
    with refusal("InvalidArgument", "sum"):
        spool.load(model)(floats(4, 3), floats(2, 3), [0])


@pytest.mark.parametrize("rows", [1, 2, 37])
def test_quantize_dequantize_form_uses_integers(rows):
    model = parse(
        """g (float[N, 70] x) => (float[N, 19] y) {
          q = QuantizeLinear(x, scale, zero)  a = DequantizeLinear(q, scale, zero)
          b = DequantizeLinear <axis = 1> (w, scales)  y = MatMul(a, b)
        }""",
        scale=np.float32(0.03),
        zero=np.uint8(120),
        w=RNG.integers(-128, 128, (70, 19), dtype=np.int8),
        scales=np.abs(floats(19)) / 100,
    )
    x, weights = floats(rows, 70), {each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer}
    steps = np.clip(np.round(x / weights["scale"]), -120, 135).astype(np.float64)
    loaded = spool.load(model)
    np.testing.assert_allclose(loaded(x), steps @ weights["w"] * weights["scales"] * 0.03, rtol=1e-5, atol=1e-5)
    assert "xi32>" in loaded.ir("import")


def test_random_ops():
    text = "g () => (float[40000] y) {{ y = {} <shape = [40000], {}> () }}"
    normal = spool.load(parse(text.format("RandomNormal", "mean = 2.0, scale = 3.0")))
    first = normal()
    assert abs(first.mean() - 2) < 0.1 and abs(first.std() - 3) < 0.1 and not np.array_equal(first, normal())
    seeded = parse(text.format("RandomUniform", "low = 1.0, high = 2.0, seed = 5.0"))
    first = spool.load(seeded)()
    assert 1 <= first.min() < 1.01 and 1.99 < first.max() <= 2 and np.array_equal(first, spool.load(seeded)())


@pytest.mark.parametrize("name", ["decoder_with_growing_cache", "streaming_denoiser"])
def test_libraries_and_stored_ir(name, cases, tmp_path):
    case = cases("onnx") / name
    inputs = [np.load(path) for path in sorted(case.glob("in*.npy"))]
    for tool, file in ("spool-compile", "model.so"), ("spool-translate", "model.mlir"):
        subprocess.run([BIN / tool, case / "model.onnx", "-o", file], cwd=tmp_path, check=True)
        for index, got in enumerate(spool.load(tmp_path / file)(*inputs)):
            np.testing.assert_allclose(got, np.load(case / f"out{index}.npy"), atol=1e-4)


def test_voice_example(root, tmp_path):
    """With a model that has the real one's inputs and outputs, and hears loudness one chunk late."""
    model = parse(
        """g (float[B, T] input, float[2, B, 128] state, int64 sr) => (float[B, 1] output, float[2, B, 128] stateN) {
          output = ReduceMax <keepdims = 0> (state, axes)  loudest = ReduceMax(input)
          sizes = Shape(state)  stateN = Expand(loudest, sizes)
        }""",
        axes=[0, 2],
    )
    onnx.save(model, tmp_path / "detector.onnx")
    subprocess.run([BIN / "spool-compile", "detector.onnx", "-o", "libvoice.so"], cwd=tmp_path, check=True)
    link = ["-I.", "-L.", "-lvoice", "-Wl,-rpath,$ORIGIN", "-o", "detect"]
    subprocess.run(["clang-22", root / "examples/voice/detect.c", *link], cwd=tmp_path, check=True)
    audio = np.repeat(np.int16([0, 30_000, 0]), 512 * 24)
    assert subprocess.check_output(tmp_path / "detect", input=audio.tobytes()) == b"0.80 s: speech\n1.60 s: silence\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 CPUs")
@pytest.mark.parametrize("cpu", ["x86-64", "x86-64-v3", "alderlake", "x86-64-v4", "cascadelake"])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_products_of_bytes_are_exact_on_each_cpu(cpu, dtype, tmp_path):
    """The extreme values would saturate an instruction that adds pairs in 16 bits."""
    weights = RNG.choice([128, 127, 255, 3], (132, 75)).astype(dtype)
    model = parse("g (uint8[N, 132] x) => (int32[N, 75] y) { y = MatMulInteger(x, w, z) }", w=weights, z=np.uint8(7))
    onnx.save(model, tmp_path / "model.onnx")
    subprocess.run([BIN / "spool-compile", "model.onnx", "-o", "m.so", f"--cpu={cpu}"], cwd=tmp_path, check=True)
    try:
        library = spool.load(tmp_path / "m.so")
    except spool.Error as error:
        assert error.code == "FailedPrecondition"
        pytest.skip(f"this CPU is not a {cpu}")
    for rows in 1, 5, 50:
        x = RNG.choice([255, 255, 0, 90], (rows, 132)).astype(np.uint8)
        np.testing.assert_array_equal(library(x), (x.astype(np.int32) - 7) @ weights)


def test_what_pytorch_writes_for_lists():
    """Unbinding, and assigning an item."""
    model = parse(
        """g (float[N, 2] x, float[2] item, int64 at) => (seq(float[2]) y) {
          rows = SplitToSequence <keepdims = 0> (x, one)  fewer = SequenceErase(rows, at)
          y = SequenceInsert(fewer, item, at)
        }""",
        one=1,
    )
    assert_agrees(model, *({"x": floats(4, 2), "item": floats(2), "at": np.array(at)} for at in (0, 3, -1, -3)))


def test_parts_that_turn_out_empty_or_of_size_one():
    model = parse("g (float[A, B] a, float[C, D] b) => (float[] y) { c = Concat <axis = 0> (a, b)  y = Squeeze(c) }")
    shapes = [((2, 3), (1, 3)), ((0, 0), (2, 3)), ((1, 3), (0, 1)), ((0, 3), (0, 3))]
    assert_agrees(model, *({"a": floats(*a), "b": floats(*b)} for a, b in shapes))
    with refusal("InvalidArgument", "shape"):
        spool.load(model)(floats(1, 2), floats(1, 3))
