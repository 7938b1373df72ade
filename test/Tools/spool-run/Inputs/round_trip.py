"""Pass .npy files through a function that returns its arguments, in the folder given."""

import io
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np

TYPES = {"b1": "i1", "f2": "f16", "f4": "f32", "f8": "f64", "c8": "complex<f32>", "c16": "complex<f64>", "V2": "bf16"}
TYPES |= {f"{kind}{width}": f"i{8 * width}" for kind in "iu" for width in (1, 2, 4, 8)}
NOT_PLAIN = "error: InvalidArgument: in0.npy is not a .npy file of one plain array: "


def declare(array):
    sign = " {spool.unsigned}" if array.dtype.kind == "u" else ""
    return f"tensor<{'?x' * array.ndim}{TYPES[array.dtype.str[1:]]}>", sign


def run(arrays):
    declared = [declare(array) for array in arrays]
    arguments = ", ".join(f"%a{i}: {tensor}{sign}" for i, (tensor, sign) in enumerate(declared))
    results = ", ".join(tensor + sign for tensor, sign in declared)
    values = ", ".join(f"%a{i}" for i in range(len(arrays)))
    types = ", ".join(tensor for tensor, _ in declared)
    Path("id.mlir").write_text(f"func.func @id({arguments}) -> ({results}) {{ return {values} : {types} }}")
    flags = [
        flag for i in range(len(arrays)) for flag in (f"--input=arg{i}=in{i}.npy", f"--output=result{i}=out{i}.npy")
    ]
    return subprocess.run(["spool-run", "id.mlir", *flags], capture_output=True, text=True)


def check_round_trip():
    block = np.arange(24).reshape(2, 3, 4) - 5
    arrays = [block.astype(code) for code in TYPES if code != "V2"]
    arrays += [block.astype("i2").view("V2"), np.array(2.5), np.zeros((3, 0), "f4"), np.array([7], "i4")]
    arrays += [np.asfortranarray(block), block.astype(">i4"), np.asfortranarray(block * (1 + 2j), ">c8")]
    arrays.append(np.array([0, 1, 2, 255], "u1").view("b1"))
    for i, array in enumerate(arrays):
        with open(f"in{i}.npy", "wb") as file:
            np.lib.format.write_array(file, array, version=(1 + i % 3, 0))
    done = run(arrays)
    assert done.returncode == 0, done.stderr
    for i, array in enumerate(arrays):
        got = np.load(f"out{i}.npy")
        want = array.view("u1") != 0 if array.dtype == bool else array.astype(array.dtype.newbyteorder("="))
        assert (got.dtype, got.shape, got.tobytes()) == (want.dtype, want.shape, want.tobytes()), i


def check_refused(contents, message):
    Path("in0.npy").write_bytes(contents)
    done = run([np.zeros(3, "f4")])
    assert done.returncode == 1 and done.stderr.startswith(message), (contents, done.stderr)


def check_bad_files():
    np.save("in0.npy", np.zeros(3, "f4"))
    good = Path("in0.npy").read_bytes()
    for length in (0, 7, 40):
        check_refused(good[:length], "error: InvalidArgument: in0.npy is not a .npy file")
    check_refused(good[:-1], "error: InvalidArgument: in0.npy has 11 bytes of values, which cannot be float32[3]")
    check_refused(good.replace(b"(3,), ", b"(-3,),"), "error: InvalidArgument:")
    check_refused(good.replace(b"(3,), }" + b" " * 19, b"(4611686018427387904,2), }"), "error: InvalidArgument:")
    check_refused(good.replace(b"<f4", b"<m8"), "error: Unimplemented: in0.npy holds the unsupported dtype '<m8'")
    check_refused(good.replace(b"NUMPY\1", b"NUMPY\4"), NOT_PLAIN + "its version is 4, not 1, 2 or 3")
    shape = b"(" + b"1," * 255 + b")"
    header = b"{'descr': '<f4', 'fortran_order': False, 'shape': " + shape + b"}"
    check_refused(
        good[:8] + len(header).to_bytes(2, "little") + header + bytes(4),
        NOT_PLAIN + "its rank is above the limit of 254",
    )


def save(writer, value):
    file = io.BytesIO()
    writer(file, value)
    return file.getvalue()


def check_mistakes():
    array = np.zeros(3, "f4")
    check_refused(save(np.savez, array), NOT_PLAIN + "it is an .npz archive")
    check_refused(save(np.savez_compressed, array), NOT_PLAIN + "it is an .npz archive")
    check_refused(pickle.dumps(array), NOT_PLAIN + "it is a pickle")
    check_refused(save(np.save, {"x": array}), NOT_PLAIN + "it holds pickled Python objects")
    check_refused(save(np.save, np.zeros(3, "f4,i4")), NOT_PLAIN + "it holds records")
    check_refused(save(np.savetxt, array), NOT_PLAIN + "numpy.save did not write it")
    misfit = "error: InvalidArgument: input 'arg0' must be float32[?], but got "
    check_refused(save(np.save, array.astype("f8")), misfit + "float64[3]")
    check_refused(save(np.save, array[None]), misfit + "float32[1, 3]")


def check_python_2():
    """It marked long integers, and its NumPy aligned the values to 16 bytes."""
    array = np.arange(6, dtype="f4").reshape(2, 3)
    header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (2L, 3L), }".ljust(69) + b"\n"
    Path("in0.npy").write_bytes(b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header + array.tobytes())
    assert run([array]).returncode == 0
    np.testing.assert_array_equal(np.load("out0.npy"), array, strict=True)


os.chdir(sys.argv[1])
check_round_trip()
check_bad_files()
check_mistakes()
check_python_2()
