"""The package in a process: its symbols, its neighbours, signals, forks and the commands."""

import importlib.metadata
import importlib.util
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import spool

INPUTS = Path(__file__).parent / "Inputs"
SPIN = INPUTS / "spin.mlir"
BIN = Path(sys.executable).parent

# Those that can compile something do, so that they use their own LLVM and protobuf.
USES = {
    "spool": "import spool; assert spool.load(sys.argv[1], outputs='path')([8, 4]).shape == (3, 2)",
    "tensorflow": "import tensorflow as tf; assert tf.function(lambda x: x * 2, jit_compile=True)(tf.ones([])) == 2",
    "jax": "import jax; assert jax.jit(lambda x: x * 2)(1.0) == 2",
    "torch": "import torch; assert torch.ones(2) @ torch.ones(2) == 2",
}


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_module_needs_only_the_c_library_and_shows_one_symbol():
    module = spool._native.__file__
    needed = re.findall(r"NEEDED.*\[(\w+)", run("readelf", "--dynamic", module))
    assert "libc" in needed and set(needed) <= {"ld", "libc", "libgcc_s", "libm"}
    assert run("nm", "--dynamic", "--defined-only", "--format=just-symbols", module).split() == ["PyInit__native"]


def test_the_wheel_is_tagged_for_ubuntu_22_04_and_needs_no_newer_glibc():
    tags = re.findall(
        r"^Tag: .*-manylinux_2_(\d+)_", importlib.metadata.distribution("spool-mlir").read_text("WHEEL"), re.M
    )
    versions = run("readelf", "--version-info", spool._native.__file__)
    assert max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", versions))) <= min(map(int, tags)) <= 35
    assert "GLIBC_ABI_DT_RELR" not in versions


def test_it_loads_when_others_have_taken_most_of_the_static_thread_storage(run_python, tmp_path):
    source = '[[gnu::tls_model("initial-exec")]] thread_local char taken[1200]; char *get() { return taken; }'
    (tmp_path / "greedy.cpp").write_text(source)
    run("c++", "-shared", "-fPIC", tmp_path / "greedy.cpp", "-o", tmp_path / "greedy.so")
    assert run_python("import ctypes; ctypes.CDLL('./greedy.so'); import spool; print('loaded')") == "loaded\n"


def test_compiled_code_finds_the_helpers_in_libgcc(run_python):
    script = "import spool, sys; print(spool.load(sys.argv[1])(-45, 7))"
    assert run_python(script, INPUTS / "wide-division.mlir") == "289\n"


def test_the_package_is_typed_and_documented():
    assert (Path(spool.__file__).parent / "py.typed").exists()
    assert all(getattr(spool, name).__doc__ for name in spool.__all__)


@pytest.mark.parametrize("spool_is_first", [True, False])
def test_it_lives_with_other_frameworks(run_python, root, spool_is_first):
    others = [use for name, use in USES.items() if name != "spool" and importlib.util.find_spec(name)]
    if not others:
        pytest.skip("needs TensorFlow, JAX or PyTorch")
    uses = [USES["spool"], *others] if spool_is_first else [*others, USES["spool"]]
    script = "\n".join(["import sys", *uses, *uses, "print('done')"])
    assert run_python(script, root / "examples/decay/graph.pb") == "done\n"


@pytest.mark.parametrize("name", ["jax", "tensorflow", "torch"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_their_tensors_are_inputs(tmp_path, name, dtype):
    framework = pytest.importorskip(name)
    kind = f"tensor<?x?x{'f32' if dtype == 'float32' else 'bf16'}>"
    (tmp_path / "same.mlir").write_text(f"func.func @main(%x: {kind}) -> {kind} {{ return %x : {kind} }}")
    rows = [[1.0, 2.0], [3.0, 4.0]]
    tensor = {
        "jax": lambda: framework.numpy.array(rows, dtype).T,
        "tensorflow": lambda: framework.transpose(framework.constant(rows, dtype)),
        "torch": lambda: framework.tensor(rows, dtype=getattr(framework, dtype)).T,
    }[name]()
    assert spool.load(tmp_path / "same.mlir")(tensor).tolist() == [[1, 3], [2, 4]]


def test_loading_needs_no_tensorflow_and_jit_says_that_it_does(run_python, root):
    script = """
        import sys
        sys.modules["tensorflow"] = None
        import spool
        print(spool.load(sys.argv[1], outputs="slope")([8, 4]))
        try:
            spool.jit(abs)
        except ModuleNotFoundError as error:
            print(*error.__notes__)
    """
    printed = run_python(script, root / "examples/decay/graph.pb")
    assert printed == "[0.875 0.875]\nspool.jit traces with TensorFlow: pip install tensorflow\n"


def test_ctrl_c_ends_a_call_and_other_threads_run_meanwhile(run_python):
    script = """
        import os, signal, sys, threading
        import spool
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = spool.load(sys.argv[1])
        for _ in range(2):
            # The timer needs the GIL.
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            try:
                model(float("inf"))
            except KeyboardInterrupt:
                print("stopped", model(3))
    """
    assert run_python(script, SPIN) == "stopped 3.0\n" * 2


@pytest.mark.parametrize(("function", "steps"), [("scalar", 2**62), ("rows", 2**27), ("kernels", 2**62)])
def test_ctrl_c_ends_every_kind_of_loop(run_python, root, function, steps):
    script = """
        import os, signal, sys, threading
        import spool
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = spool.load(sys.argv[1], signature=sys.argv[2], threads=2, timeout=3600)
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            model(int(sys.argv[3]))
        except KeyboardInterrupt:
            print("stopped", model(3))
    """
    assert run_python(script, root / "test/Unit/Compiler/Inputs/steps.mlir", function, steps) == "stopped 3\n"


def test_a_timeout_holds_in_the_child_of_a_fork(run_python):
    script = """
        import os, sys
        import spool
        model = spool.load(sys.argv[1], timeout=0.05)

        def spin():
            try:
                model(float("inf"))
            except spool.Error as error:
                print(error.code, flush=True)

        spin()
        if os.fork():
            os.wait()
        spin()
    """
    assert run_python(script, SPIN) == "DeadlineExceeded\n" * 3


def test_a_call_outlives_a_handler_that_raises_nothing(run_python):
    script = """
        import os, signal, sys, threading
        import numpy as np
        import spool
        model, limit = spool.load(sys.argv[1]), np.array(np.inf)
        # The call starts again, and so sees this.
        signal.signal(signal.SIGINT, lambda *_: limit.fill(5))
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        print(model(limit))
    """
    assert run_python(script, SPIN) == "5.0\n"


def test_a_process_can_fork_after_a_call(run_python, root):
    script = """
        import os, signal, sys, threading, time
        import numpy as np
        import spool
        signal.signal(signal.SIGINT, signal.default_int_handler)
        load = lambda: spool.load(sys.argv[1] + "/graph.pb", outputs="periods", threads=2)
        model, waves = load(), np.load(sys.argv[1] + "/waves.npy")
        wanted = model(waves)
        # Once while the worker spins, and once while it sleeps.
        for pause in (0, 0.2):
            model(waves)
            time.sleep(pause)
            if os.fork() == 0:
                assert all(np.array_equal(each(waves), wanted) for each in (model, load(), model))
                del model
                threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
                try:
                    spool.load(sys.argv[2])(np.inf)
                except KeyboardInterrupt:
                    sys.exit(7)
            print(os.waitstatus_to_exitcode(os.wait()[1]), np.array_equal(model(waves), wanted), flush=True)
    """
    assert run_python(script, root / "examples/period", SPIN) == "7 True\n" * 2


def test_python_exits_cleanly_under_daemon_threads(run_python):
    script = """
        import sys, threading, time
        import spool
        model = spool.load(sys.argv[1])

        def repeat(action, argument):
            while True:
                action(argument)

        for work in [(model, float("inf")), (model, 1000), (spool.load, sys.argv[1])]:
            threading.Thread(target=repeat, args=work, daemon=True).start()
        time.sleep(0.2)
        print("done")
    """
    assert [run_python(script, SPIN) for _ in range(3)] == ["done\n"] * 3


def test_the_commands_work(root):
    example = root / "examples/decay"
    printed = run(BIN / "spool-run", example / "graph.pb", f"--input=start={example}/start.npy", "--output=slope")
    assert printed == "slope: float32[2]\n[0.875, 0.875]\n"
    assert spool.__version__ in run(BIN / "spool-run", "--version")
    assert "llvm.func" in run(BIN / "spool-opt", root / "examples/running-state.mlir", "--spool-cpu-pipeline")
    failed = subprocess.run([BIN / "spool-run", "gone.pb"], capture_output=True, text=True)
    assert failed.returncode == 1 and failed.stderr.startswith("error: NotFound: gone.pb")


def test_spool_translate_writes_what_spool_run_reads(root, tmp_path):
    example, program = root / "examples/decay", tmp_path / "decay.mlir"
    run(BIN / "spool-translate", example / "graph.pb", "--output=slope", "--mlir-print-debuginfo", "-o", program)
    assert "loc(" in program.read_text()
    assert "[0.875, 0.875]" in run(BIN / "spool-run", program, f"--input=start={example}/start.npy")
    assert run(BIN / "spool-translate", "--list-ops") == (root / "docs/ops.md").read_text()


def test_spool_run_counts_optimisations_without_assertions(root):
    example = root / "examples/period"
    command = [
        BIN / "spool-run",
        example / "graph.pb",
        f"--input=waves={example}/waves.npy",
        "--output=periods",
        "--pass-statistics",
    ]
    assert "Kernels fused" in subprocess.run(command, capture_output=True, text=True, check=True).stderr


def test_a_library_from_the_wheel_is_loaded(root, tmp_path):
    run(BIN / "spool-compile", root / "test/Unit/Compiler/Inputs/counter.mlir", "-o", tmp_path / "libcounter.so")
    model = spool.load(tmp_path / "libcounter.so", specialize=True)
    assert [model([1]), model(steps=[4, 0])] == [102, 110]
    with pytest.raises(spool.Error) as caught:
        model([-60])
    assert (caught.value.code, caught.value.node) == ("OutOfRange", "guard")
    with pytest.raises(spool.Error, match="no IR"):
        model.ir("llvm")
    model.reset_variables()
    total = model([1])
    del model, caught
    assert total == 102


def test_a_library_without_bfloat16_needs_no_ml_dtypes(run_python, root, tmp_path):
    run(BIN / "spool-compile", root / "examples/decay/graph.pb", "--output=slope", "-o", tmp_path / "libdecay.so")
    script = "import spool, sys; print(spool.load('libdecay.so')([8, 4]), 'ml_dtypes' in sys.modules)"
    assert run_python(script) == "[0.875 0.875] False\n"


@pytest.mark.parametrize(
    ("given", "op", "wanted", "argument"),
    [
        ("bf16", "extf", "f32", "1.5"),
        ("bf16", "extf", "f32", "np.array(1.5, model.inputs[0].dtype)"),
        ("f32", "truncf", "bf16", "1.5"),
    ],
)
def test_bfloat16_works_where_the_caller_has_not_imported_ml_dtypes(run_python, tmp_path, given, op, wanted, argument):
    (tmp_path / "cast.mlir").write_text(f"""
        func.func @main(%x: tensor<{given}>) -> tensor<{wanted}> {{
          %y = arith.{op} %x : tensor<{given}> to tensor<{wanted}>
          return %y : tensor<{wanted}>
        }}""")
    script = f"import numpy as np, spool; model = spool.load('cast.mlir'); y = model({argument}); print(y, y.dtype)"
    assert run_python(script) == f"1.5 {'bfloat16' if wanted == 'bf16' else 'float32'}\n"


def test_the_wheel_has_the_notices_of_what_it_links():
    files = importlib.metadata.files("spool-mlir")
    notices = {file.stem: file.read_text() for file in files if file.parent.name == "third-party"}
    linked = [
        "LLVM",
        "MLIR",
        "protobuf",
        "LevelDB",
        "Snappy",
        "zlib",
        "Zstandard",
        "libstdcxx",
        "nanobind",
        "robin-map",
    ]
    assert [name for name in [*linked, "Apache-2.0", "GPL-3"] if "copyright" not in notices.get(name, "").lower()] == []


def test_ctrl_c_ends_a_command(tmp_path):
    import numpy as np

    np.save(tmp_path / "limit.npy", np.inf)
    command = [BIN / "spool-run", SPIN, f"--input=arg0={tmp_path}/limit.npy", "--print-ir-after=llvm"]
    process = subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    process.stderr.readline()
    time.sleep(0.2)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=600)
    assert process.returncode == -signal.SIGINT
