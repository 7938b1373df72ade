"""Runs a program's text, and compares its results with NumPy's."""

import subprocess
import sys
import tempfile

import numpy as np

RANDOM = np.random.default_rng(0)
ELEMENTS = {"float32": "f32", "int32": "i32", "int64": "i64", "bool": "i1", "float16": "f16"}
failures = []


def normal(*shape):
    return RANDOM.normal(0, 0.2, shape).astype("float32")


def tensor(*shape, element="f32"):
    return "tensor<" + "".join(f"{size}x" for size in shape) + element + ">"


def type_of(array, dynamic=False):
    return tensor(*("?" if dynamic else size for size in array.shape), element=ELEMENTS[array.dtype.name])


def transform(text, *flags):
    return subprocess.run(["mlir-opt", *flags], input=text, text=True, stdout=subprocess.PIPE, check=True).stdout


def check(name, text, inputs, want, says=None):
    """`want` is the first result, or a part of the error. `says` is a part of a remark. Flags come from the command."""
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/main.mlir", "w") as file:
            file.write(text)
        words = ["spool-run", "main.mlir", "--output=result0=got.npy", "--remarks", *sys.argv[1:]]
        for number, array in enumerate(inputs):
            np.save(f"{folder}/{number}.npy", array)
            words.append(f"--input=arg{number}={number}.npy")
        run = subprocess.run(words, cwd=folder, text=True, capture_output=True, check=False)
        if isinstance(want, str):
            right = run.returncode == 1 and want in run.stderr
        else:
            got = np.load(f"{folder}/got.npy") if run.returncode == 0 else None
            right = got is not None and got.shape == want.shape and np.allclose(got, want, rtol=1e-4, atol=1e-4)
    if not right or (says and "-O0" not in sys.argv and says not in run.stderr):
        failures.append(name)
        print("FAIL", name, f"lacks '{says}'" if right else f"is wrong, with status {run.returncode}")
        print(run.stderr[:600])


def finish():
    sys.exit(f"{len(failures)} failed" if failures else 0)
