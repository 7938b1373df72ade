"""spool.load, which needs no TensorFlow."""

import json
import pickle
import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import spool
from check_cases import difference, find_model

TYPES = {
    "bool": "BOOL", "int8": "INT8", "int16": "INT16", "int32": "INT32", "int64": "INT64", "uint8": "UINT8",
    "uint16": "UINT16", "uint32": "UINT32", "uint64": "UINT64", "float16": "HALF", "bfloat16": "BFLOAT16",
    "float32": "FLOAT", "float64": "DOUBLE", "complex64": "COMPLEX64", "complex128": "COMPLEX128",
}  # fmt: skip


def placeholder(name, dtype="float32", shape=(-1,)):
    dims = "unknown_rank: true" if shape is None else " ".join(f"dim {{ size: {size} }}" for size in shape)
    return (
        f'node {{ name: "{name}" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_{TYPES[dtype]} }} }} '
        f'attr {{ key: "shape" value {{ shape {{ {dims} }} }} }} }}\n'
    )


def node(name, op, *inputs):
    return f'node {{ name: "{name}" op: "{op}" input: {json.dumps(inputs)} }}\n'


@pytest.fixture
def load(tmp_path):
    def load(*nodes, **options):
        (tmp_path / "graph.pbtxt").write_text("".join(nodes) + "versions { producer: 1000 }")
        return spool.load(tmp_path / "graph.pbtxt", **options)

    return load


@pytest.fixture
def arithmetic(load):
    return lambda **options: load(
        placeholder("x"), placeholder("in/y"), node("sum", "AddV2", "x", "in/y"), node("less", "Sub", "x", "in/y"),
        **options
    )  # fmt: skip


@pytest.fixture
def counter(root):
    return lambda **options: spool.load(root / "test/Unit/Compiler/Inputs/counter.mlir", **options)


@pytest.fixture(scope="module")
def running_sum(root):
    return spool.load(root / "test/Unit/Compiler/Inputs/running-sum.mlir")


def floats(*values):
    return np.array(values, np.float32)


@pytest.mark.parametrize(("group", "specialize"), [("saved_model", False), ("reports", True), ("list", False)])
def test_cases(cases, group, specialize):
    check_cases(cases(group), specialize)


def test_public_models(root):
    """Trained keyword spotters are among them."""
    if not (folder := root.parent / "shared/cases/public").exists():
        pytest.skip("needs the public models beside the checkout")
    check_cases(folder, specialize=False)


def check_cases(group, specialize):
    folders = [path.parent for path in sorted(group.glob("*/case.json"))]
    assert folders
    for folder in folders:
        case = json.loads((folder / "case.json").read_text())
        path = find_model(folder)
        options = {key: case.get(key) for key in ("inputs", "outputs", "signature")}
        inputs = [np.load(folder / f"in{index}.npy") for index in range(len(case["inputs"]))]
        code = None
        try:
            outputs = spool.load(path, specialize=specialize, **options)(*inputs)
        except spool.Error as error:
            code, outputs = error.code, ()
        assert code == case.get("error"), folder.name
        for index, output in enumerate(outputs if isinstance(outputs, tuple) else [outputs]):
            assert difference(output, np.load(folder / f"out{index}.npy")) is None, folder.name


def test_inputs_and_outputs_go_by_position_or_by_name(arithmetic):
    model = arithmetic()
    assert model.inputs == (("x", "float32", (None,)), ("in/y", "float32", (None,)))
    assert [spec.name for spec in model.outputs] == ["sum", "less"]
    x, y = floats(5, 7), floats(1, 2)
    for outputs in (model(x, y), model(x, **{"in/y": y}), model(**{"in/y:0": y, "x": x})):
        total, less = outputs
        assert total.tolist() == [6, 9] and less.tolist() == [4, 5]
        assert outputs["less"] is outputs["less:0"] is outputs[1] is dict(outputs)["less"]
    assert "sum" in outputs and "x" not in outputs
    assert pickle.loads(pickle.dumps(outputs))["sum"].tolist() == [6, 9]
    assert arithmetic(inputs=["in/y", "x"], outputs="less")(y, x).tolist() == [4, 5]


def test_a_call_that_does_not_bind_is_a_type_error(arithmetic):
    model, x = arithmetic(), floats(1)
    for args, kwargs, text in [
        ((x,), {}, "no value for the input 'in/y'"),
        ((x, x, x), {}, "takes 2 inputs, but got 3"),
        ((x,), {"x": x}, "two values for the input 'x'"),
        ((x,), {"z": x}, "has no input 'z'"),
    ]:
        with pytest.raises(TypeError, match=text):
            model(*args, **kwargs)


@pytest.mark.parametrize("name", TYPES)
def test_every_dtype_comes_back_in_memory_of_its_own(load, name):
    model = load(placeholder("x", name), node("y", "Identity", "x"))
    for x in (np.array([0, 1, 3]).astype(name), np.zeros(0, name)):
        y = model(x)
        assert y.dtype == x.dtype and y.tolist() == x.tolist()
        assert y.flags.writeable and not np.shares_memory(x, y)


def test_any_layout_works(running_sum):
    rows = np.arange(6 * 64, dtype=np.float32).reshape(6, 64)
    frozen = rows.copy()
    frozen.flags.writeable = False
    layouts = [frozen, rows[::2], rows[::-1], np.asfortranarray(rows), rows.astype(">f4"), rows.view(np.recarray)]
    layouts += [np.broadcast_to(rows[1], (4, 64)), memoryview(rows), rows.tolist()]
    layouts += [np.frombuffer(bytes(skip) + rows.tobytes(), np.float32, offset=skip).reshape(6, 64) for skip in (1, 4)]
    for value in layouts:
        np.testing.assert_array_equal(running_sum(value), np.cumsum(np.asarray(value), 0))


class Shared:
    """An array that offers DLPack alone."""

    def __init__(self, array, device=(1, 0)):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, lambda: device


def test_contiguous_inputs_are_not_copied(running_sum):
    rows = np.ones((20_000, 64), np.float32)
    frozen = rows.view()
    frozen.flags.writeable = False
    # NumPy reports its memory to tracemalloc, and Spool's runtime does not.
    for value, is_copied in [(rows, False), (frozen, False), (Shared(rows), False), (rows[::-1], True)]:
        tracemalloc.start()
        last = running_sum(value)[-1, -1]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert last == len(rows) and (peak >= rows.nbytes) == is_copied


@pytest.mark.parametrize("specialize", [False, True])
def test_unfit_inputs_are_refused(load, specialize):
    model = load(placeholder("x", "int8"), node("y", "Neg", "x"), specialize=specialize)
    assert model([1, -2]).tolist() == [-1, 2] and model([]).dtype == np.int8
    for value, text in [
        (np.zeros(2, np.int64), r"int8\[\?\], but got int64\[2\]"),
        (np.zeros((2, 2), np.int8), r"int8\[\?\], but got int8\[2, 2\]"),
        ([1.5], "but got float64"),
        ([300], "does not fit int8"),
        ([[1], [2, 3]], "is not a tensor"),
        (None, "must be a tensor of numbers, but got NoneType"),
        (np.array(["text"]), "must be a tensor of numbers"),
        (np.zeros(1, ml_dtypes.float8_e5m2), "must be a tensor of numbers"),
        (np.ma.array([1], np.int8, mask=[True]), "has masked entries"),
        (Shared(np.zeros(1, np.int8), device=(2, 1)), "input 'x' is on CUDA device 1"),
    ]:
        with pytest.raises(spool.Error, match=text) as caught:
            model(value)
        assert caught.value.code == "InvalidArgument"


def test_errors_carry_the_code_and_the_node(counter, load, tmp_path):
    def describe(action):
        with pytest.raises(spool.Error) as caught:
            action()
        error = pickle.loads(pickle.dumps(caught.value))
        assert str(error) == f"{error.code}: {error.message}"
        return error.code, error.node

    assert describe(lambda: counter()([-60])) == ("OutOfRange", "guard")
    assert describe(lambda: load(placeholder("x"), node("a/b", "Novel", "x"))) == ("Unimplemented", "a/b")
    assert describe(lambda: load(node("y", "Neg", "gone"))) == ("InvalidArgument", "y")
    assert describe(lambda: load(placeholder("x"), outputs="gone")) == ("NotFound", None)
    for name in ("gone.pb", "gone.mlir", "caf\udce9.pb"):
        assert describe(lambda name=name: spool.load(tmp_path / name)) == ("NotFound", None)


def test_variables_last_until_reset(counter):
    model = counter()
    assert [model([1]), model([4])] == [102, 110]
    with pytest.raises(spool.Error):
        model([-60])
    total = model([0])
    total[...] = 0
    assert model([0]) == 110
    model.reset_variables()
    assert model([1]) == 102


def test_versions_share_their_variables(counter):
    model = counter(specialize=True, cache_size=1)
    assert [model([1]), model([1, 1]), model([1])] == [102, 104, 106]


def test_compiling_happens_once_or_for_each_shape_that_is_not_cached(load, monkeypatch, tmp_path):
    from spool._executables import Entry

    compiled, compile_entry = [], Entry.compile
    monkeypatch.setattr(Entry, "compile", lambda self, x: compiled.append(x[0].shape) or compile_entry(self, x))
    for shape, options, wanted in [
        ((-1,), {}, [(None,)]),
        ((-1,), {"specialize": True, "cache_size": 2}, [(1,), (2,), (3,), (2,)]),
        (None, {}, [(None,)]),
    ]:
        compiled.clear()
        model = load(placeholder("x", shape=shape), node("y", "Neg", "x"), **options)
        (tmp_path / "graph.pbtxt").unlink()
        for size in (1, 2, 1, 3, 1, 2):
            assert model(np.ones(size, np.float32)).tolist() == [-1] * size
        assert compiled == wanted
    assert model(2.0) == -2 and model.outputs == (("y", "float32", ()),)


def test_a_tensor_inside_the_graph_can_be_fed(load):
    model = load(node("text", "Novel"), node("y", "Neg", "text"), inputs="text", outputs="y")
    assert model(np.array([[1, 2]], np.int16)).tolist() == [[-1, -2]] and model(floats(3)).tolist() == [-3]


def test_each_stage_has_its_text(root):
    model = spool.load(root / "examples/decay/graph.pb", outputs="path")
    texts = {stage: model.ir(stage) for stage in spool.STAGES if stage != "ptx"}
    assert "spool.list_" in texts["import"] and "llvm.func" in texts["llvm"] and "define " in texts["llvm-ir"]
    assert ".text" in texts["assembly"]
    assert spool.STAGES[0] == "import" and spool.STAGES[-1] == "ptx" and len(set(spool.STAGES)) == len(spool.STAGES)
    with pytest.raises(ValueError, match="the stages are import, normalize"):
        model.ir("parse")


def test_a_gpu_target_compiles_without_a_device(arithmetic):
    assert ".target sm_80" in arithmetic(target="cuda", gpu_arch="sm_80").ir("ptx")
    assert "llvm.func" in arithmetic(target="opencl", gpu_arch="generic").ir("llvm")
    with pytest.raises(spool.Error, match="only the target cuda has PTX"):
        arithmetic().ir("ptx")
    with pytest.raises(spool.Error, match="no target 'abacus'"):
        arithmetic(target="abacus")


def test_the_text_is_of_the_version_that_would_run(arithmetic):
    x = floats(1, 2, 3)
    assert "tensor<3xf32>" in arithmetic(specialize=True).ir("import", x, x)
    assert "tensor<3xf32>" not in arithmetic().ir("import", x, x)


def test_threads_share_a_model(running_sum, counter, arithmetic):
    stateful, specialized = counter(), arithmetic(specialize=True, cache_size=2)

    def work(size):
        ones = np.ones(size, np.float32)
        assert specialized(ones, ones)["sum"].tolist() == [2] * size
        for _ in range(200):
            assert running_sum(np.ones((size, 64), np.float32))[-1, -1] == size
            stateful([1])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(1, 9)))
    assert stateful([0]) == 100 + 2 * 8 * 200


def test_bad_options_are_refused(arithmetic):
    for options in ({"threads": 0}, {"threads": 5000}, {"cache_size": 0}, {"device": -1}):
        with pytest.raises(ValueError, match=next(iter(options))):
            arithmetic(**options)
    with pytest.raises(TypeError, match="names as strings"):
        arithmetic(outputs=[0])
    with pytest.raises(ValueError, match="null byte"):
        spool.load("graph.pb\0.txt")


def test_a_relative_path_outlives_the_working_directory(root, tmp_path, monkeypatch):
    shutil.copy(root / "test/Unit/Compiler/Inputs/running-sum.mlir", tmp_path)
    monkeypatch.chdir(tmp_path)
    model = spool.load("running-sum.mlir", specialize=True, optimize=False, threads=1)
    monkeypatch.chdir("/")
    assert model(np.ones((2, 64), np.float32))[1, 0] == 2


def test_a_call_keeps_to_its_limits(root):
    inputs = root / "test/Unit/Compiler/Inputs"
    model = spool.load(inputs / "sized.mlir", signature="slab_array", memory_limit=1e6)
    with pytest.raises(spool.Error, match=r"ResourceExhausted: .* memory limit of 1000000 bytes"):
        model(2**31 - 1)
    assert model(1000) == 1
    with pytest.raises(spool.Error, match=r"DeadlineExceeded: loop: .* 0.05 s"):
        spool.load(inputs / "steps.mlir", signature="scalar", timeout=0.05)(2**62)
    assert spool.load(inputs / "steps.mlir", signature="scalar", timeout=np.inf, memory_limit=np.inf)(3) == 3
    for options in ({"timeout": 0}, {"timeout": np.nan}, {"memory_limit": -1}):
        with pytest.raises(ValueError, match="must be a positive number"):
            spool.load(inputs / "steps.mlir", **options)
    with pytest.raises(TypeError, match="memory_limit must be a number of bytes"):
        spool.load(inputs / "steps.mlir", memory_limit="1G")


def test_tf32_is_only_on_request(load):
    nodes = placeholder("x", shape=(512, 512)), node("y", "MatMul", "x", "x")
    for options, wanted in ({}, False), ({"tf32": True}, True):
        assert (".tf32" in load(*nodes, target="cuda", gpu_arch="sm_90", **options).ir("ptx")) == wanted
