"""spool.load with tensors on the emulated CUDA device. test_device.py runs these."""

import contextlib
import gc
import subprocess
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import framework
import ml_dtypes
import numpy as np
import pytest
import spool
from framework import Tensor, Unversioned, View
from numpy.testing import assert_array_equal

RAMP = np.arange(32, dtype=np.float32)


@pytest.fixture
def path(root):
    return root / "test/Unit/Compiler/Inputs/device.mlir"


@pytest.fixture
def load(path):
    yield lambda signature, **options: spool.load(path, signature=signature, target="cuda", **options)
    gc.collect()
    assert not framework.exported


def refuses(text):
    return pytest.raises(spool.Error, match=f"^InvalidArgument: .*{text}")


@pytest.mark.parametrize("specialize", [False, True])
def test_outputs_are_where_the_inputs_are(load, specialize):
    subtract = load("subtract", specialize=specialize)
    assert type(subtract(RAMP, RAMP)) is np.ndarray
    for y in Tensor(RAMP), Tensor(RAMP, is_versioned=False), RAMP, RAMP.tolist():
        output = subtract(Tensor(3 * RAMP), y)
        assert type(output) is spool.DeviceTensor
        assert (output.shape, output.dtype, output.device, output.__dlpack_device__()) == ((32,), "float32", 0, (2, 0))
        assert_array_equal(output.numpy(), 2 * RAMP)
    assert_array_equal(np.asarray(subtract(output, y=output)), 0 * RAMP)
    assert repr(output) == "<spool.DeviceTensor float32[32] on CUDA device 0>"


def test_a_warm_call_transfers_nothing(load):
    weigh = load("weigh")
    assert_array_equal(weigh(weigh(Tensor(RAMP))), RAMP**3)
    assert weigh._chosen._only.transferred_bytes == 0


def test_the_work_is_on_the_frameworks_current_stream(load, monkeypatch):
    class Array(Tensor):
        device = contextlib.nullcontext()

    current = types.SimpleNamespace()
    cuda = types.SimpleNamespace(get_current_stream=lambda: current)
    monkeypatch.setitem(sys.modules, "cupy", types.SimpleNamespace(ndarray=Array, cuda=cuda))
    subtract, own = load("subtract"), framework.make_stream()
    for current.ptr, wanted in (own, own), (0, 1), (2, 1):
        x, y = Tensor(2 * RAMP), Array(RAMP)
        output = subtract(x, y)
        assert x.streams == y.streams == [wanted]
        # The call has ended, so any stream may write to its inputs.
        x.clear()
        assert_array_equal(output, RAMP)


def test_a_stream_that_is_being_captured_is_refused(load, monkeypatch):
    monkeypatch.setenv("SPOOL_EMULATOR_CAPTURING", "1")
    with pytest.raises(spool.Error, match=r"FailedPrecondition: .*being captured"):
        load("weigh")(Tensor(RAMP))


@pytest.mark.parametrize("offset", [4, 8, 20, 256])
def test_inputs_may_start_anywhere(load, offset):
    x = Tensor(RAMP, offset=offset)
    assert_array_equal(load("weigh")(x), RAMP**2)
    assert_array_equal(load("subtract")(x, x), 0 * RAMP)
    assert_array_equal(x.read(), RAMP)


def test_outputs_that_no_kernel_made_own_their_memory(load):
    echo, x = load("echo"), Tensor(RAMP + 5)
    outputs = echo(x, Tensor(np.int64(20)))
    x.clear()
    views = [View(output) for output in outputs]
    assert len({view.address for view in views}) == 4
    for view, wanted in zip(views, [RAMP + 5, RAMP + 5, RAMP, RAMP[1:21] + 5], strict=True):
        assert view.address % 256 == 0
        assert_array_equal(view.read(), wanted)
        view.drop_while_writing()
    assert_array_equal(echo(Tensor(RAMP), 0)[2], RAMP)


def test_empty_tensors(load):
    empty = np.zeros(0, np.float32)
    output = load("subtract")(Tensor(empty), Tensor(empty))
    view = View(output)
    assert type(output) is spool.DeviceTensor and output.numpy().shape == view.shape == (0,)
    view.drop()


def test_every_dtype(tmp_path):
    for name in "bool", "int8", "uint16", "int32", "uint64", "half", "bfloat16", "double", "complex64", "complex128":
        graph = f'node {{ name: "x" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_{name.upper()} }} }} }}'
        graph += 'node { name: "y" op: "Identity" input: "x" } versions { producer: 1000 }'
        (tmp_path / "graph.pbtxt").write_text(graph)
        values = RAMP.reshape(4, 8).astype(ml_dtypes.bfloat16 if name == "bfloat16" else name)
        output = spool.load(tmp_path / "graph.pbtxt", target="cuda")(Tensor(values, strides=(8, 1)))
        assert_array_equal(output.numpy(), values, strict=True)
        view = View(output)
        assert (view.shape, view.strides, view.read().tobytes()) == ((4, 8), (8, 1), values.tobytes())
        assert view.tensor.code == framework.CODES[values.dtype.kind]
        view.drop()


def test_bad_inputs(load, path):
    weigh = load("weigh")
    with refuses("input 'x' cannot be shared through DLPack: it is not contiguous"):
        weigh(Tensor(RAMP, strides=(2,)))
    with refuses("input 'x' has data that is not aligned to 4 bytes"):
        weigh(Tensor(RAMP, offset=2))
    with refuses(r"input 'x' must be float32\[32\], but got float64\[32\]"):
        weigh(Tensor(RAMP.astype(float)))
    with refuses("input 'x' cannot be shared through DLPack: its dtype"):
        weigh(Tensor(RAMP.astype(np.longdouble)))
    with refuses("input 'x' is on CUDA device 1, but the model is on device 0"):
        weigh(Tensor(RAMP, device=1))
    with refuses("input 'x' is on CUDA device 0; copy it to the host first, or use the target cuda"):
        spool.load(path, signature="weigh")(weigh(Tensor(RAMP)))
    output = load("weigh", device=1)(Tensor(RAMP, device=1))
    assert output.device == 1 and output.numpy()[3] == 9


def test_the_options_of_an_export(load):
    output = load("weigh")(Tensor(RAMP))
    old, new, copy = View(output, Unversioned), View(output), View(output, copy=True)
    assert old.address == new.address != copy.address
    assert (new.managed.version[0], new.managed.flags, copy.managed.flags) == (1, 0, 2)
    assert_array_equal(np.from_dlpack(output, device="cpu"), RAMP**2)
    for options in {"dl_device": (1, 0), "copy": False}, {"dl_device": (2, 1)}:
        with pytest.raises(BufferError):
            output.__dlpack__(**options)
    del output
    for view in old, new, copy:
        assert_array_equal(view.read(), RAMP**2)
        view.drop()


def test_memory_is_reused_only_after_its_consumer_has_finished(load):
    x, before = Tensor(RAMP), framework.count_free_bytes()
    weigh, addresses = load("weigh"), set()
    for _ in range(100):
        view = View(weigh(x))
        addresses.add(view.address)
        view.drop_while_writing()
    assert len(addresses) < 12
    last, unused = View(weigh(x)), weigh(x).__dlpack__()
    del weigh, unused
    gc.collect()
    assert_array_equal(last.read(), RAMP**2)
    last.drop_while_writing()
    assert framework.count_free_bytes() == before


def test_variables(load, tmp_path):
    model = load("add")
    assert_array_equal(model(Tensor(RAMP)), 100 + RAMP)
    with pytest.raises(spool.Error, match="the sum is negative"):
        model(Tensor(RAMP - 200))
    model.save_variables(tmp_path / "saved.npz")
    model.reset_variables()
    assert_array_equal(model(RAMP), 100 + RAMP)
    model.load_variables(tmp_path / "saved.npz")
    assert_array_equal(model(Tensor(RAMP)), 100 + 2 * RAMP)
    assert_array_equal(model.variables["sum"], 100 + 2 * RAMP)


def test_a_device_that_runs_out_of_memory(load, monkeypatch):
    model, x = load("add"), Tensor(RAMP)
    kept = model(x)
    monkeypatch.setenv("SPOOL_EMULATOR_MEMORY", "1")
    with pytest.raises(spool.Error, match="out of device memory"):
        model(x)
    monkeypatch.undo()
    assert_array_equal(model.variables["sum"], kept)
    assert_array_equal(model(x), 100 + 2 * RAMP)


def test_threads(load):
    weigh = load("weigh")

    def work(number):
        return [weigh(Tensor(RAMP + number) if step % 2 else RAMP + number) for step in range(10)]

    with ThreadPoolExecutor(4) as pool:
        for number, outputs in enumerate(pool.map(work, range(8))):
            assert_array_equal(outputs, [(RAMP + number) * RAMP] * 10)


def test_a_library(path, tmp_path):
    compiler = [sys.executable, "-c", "from spool._commands import compile_library; compile_library()"]
    options = "--signature=subtract", "--target=cuda", "--gpu-arch=sm_90", "-o", tmp_path / "libsubtract.so"
    subprocess.run([*compiler, path, *options], check=True)
    subtract = spool.load(tmp_path / "libsubtract.so", inputs=["y", "x"])
    output = subtract(RAMP, Tensor(3 * RAMP))
    del subtract
    assert_array_equal(output.numpy(), 2 * RAMP)


def test_forks(run_python, path):
    script = """
        import os, sys, numpy, spool
        def in_child(work):
            if os.fork() == 0:
                try:
                    print(work()[2])
                except spool.Error as error:
                    print(error.code, "forked" in error.message)
                sys.exit()
            assert os.wait()[1] == 0
        load = lambda: spool.load(sys.argv[1], signature="weigh", target="cuda", gpu_arch="sm_90")
        model, x = load(), numpy.ones(32, "f")
        in_child(lambda: model(x))
        model(x)
        in_child(lambda: model(x))
        in_child(lambda: load()(x))
    """
    assert run_python(script, path).splitlines() == ["2.0", "FailedPrecondition True", "FailedPrecondition True"]
