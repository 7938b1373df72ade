"""Ops whose sizes overflow, or that have a zero beside huge dimensions, fail cleanly or give the right shape.

Each runs with its sizes as constants and as inputs, and as inputs with -O0.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np

TYPES = {"int32": "DT_INT32", "int64": "DT_INT64", "float32": "DT_FLOAT"}
MOST = 2**31 - 1
REFUSED = {"InvalidArgument", "ResourceExhausted"}


class Size:
    """An operand that is a constant in one run and an input in the others."""

    def __init__(self, value, dtype=np.int64):
        self.value = np.array(value, dtype)


def size32(value):
    return Size(value, np.int32)


def op(name, *operands, **attributes):
    return name, operands, attributes


def ones(*shape):
    return np.ones(shape, np.float32)


def fill(*shape):
    return op("Fill", Size(shape), ones())


def shape_of(tensor):
    return op("Shape", tensor, out_type="type: DT_INT64")


def total(tensor, rank):
    """Needs every element, so that the tensor must exist."""
    return op("Sum", op("Cumsum", tensor, np.int32(0)), np.arange(rank, dtype=np.int32))


def write_graph(root, feeds_sizes):
    nodes, flags = [], []

    def add(value):
        if isinstance(value, tuple):
            kind, operands, attributes = value
            inputs = [add(operand) for operand in operands]
        else:
            array = value.value if isinstance(value, Size) else np.asarray(value)
            dtype, inputs = TYPES[array.dtype.name], []
            shape = " ".join(f"dim {{ size: {size} }}" for size in array.shape)
            content = "".join(f"\\{byte:03o}" for byte in array.tobytes())
            kind, attributes = "Const", {"dtype": f"type: {dtype}"}
            if isinstance(value, Size) and feeds_sizes:
                kind = "Placeholder"
                attributes["shape"] = f"shape {{ {'dim { size: -1 } ' * array.ndim if array.size == 0 else shape} }}"
                np.save(f"n{len(nodes)}.npy", array)
                flags.append(f"--input=n{len(nodes)}=n{len(nodes)}.npy")
            else:
                attributes["value"] = (
                    f'tensor {{ dtype: {dtype} tensor_shape {{ {shape} }} tensor_content: "{content}" }}'
                )
        fields = [f'input: "{name}"' for name in inputs]
        fields += [f'attr {{ key: "{key}" value {{ {text} }} }}' for key, text in attributes.items()]
        nodes.append(f'node {{ name: "n{len(nodes)}" op: "{kind}" {" ".join(fields)} }}')
        return f"n{len(nodes) - 1}"

    output = add(root)
    Path("graph.pbtxt").write_text("\n".join(nodes))
    return ["graph.pbtxt", *flags, f"--output={output}=out.npy"]


ZERO = np.int32(0)
EMPTY = Size(ones(2**56, 0), np.float32)
NO_IDS = Size(np.zeros((2**56, 0)), np.int32)
FLOATS = {"element_dtype": "type: DT_FLOAT"}
TOO_LARGE = {
    "fill wraps to zero": total(fill(2**32, 2**32), 2),
    "fill's bytes wrap": total(fill(2**62), 1),
    "fill is only too large": total(fill(MOST, MOST), 2),
    "broadcast": total(op("BroadcastTo", ones(1, 1), Size([2**32, 2**32])), 2),
    "tile wraps to zero": total(op("Tile", ones(4), Size([2**62])), 1),
    "tile wraps to four": total(op("Tile", ones(4), Size([2**62 + 1])), 1),
    "tile's shape": shape_of(op("Tile", ones(4), Size([2**62 + 1]))),
    "concat wraps to five": op("ConcatV2", *[fill(2**59 - 1, 0)] * 32, fill(37, 0), ZERO),
    "pad wraps": total(op("Pad", ones(4), Size([[2**63 - 1, 2**63 - 1]])), 1),
    "pad in int32": total(op("Pad", ones(4), size32([[MOST, MOST]])), 1),
    "mirror": total(op("MirrorPad", ones(4), Size([[2**63 - 1, 2**63 - 1]]), mode='s: "REFLECT"'), 1),
    "range of int64": total(op("Range", Size(-(2**63)), Size(2**63 - 1), Size(1)), 1),
    "range in pairs": total(op("Range", Size(2**63 - 1), Size(-(2**63)), Size(-2)), 1),
    "range of int32": total(op("Range", size32(-MOST), size32(MOST), size32(1)), 1),
    "range of floats": total(op("Range", np.float32(0), Size(1e30, np.float32), np.float32(1e-9)), 1),
    "linspace": total(op("LinSpace", np.float32(0), np.float32(1), Size(2**62)), 1),
    "one_hot": total(op("OneHot", np.zeros(4, np.int32), size32(MOST), ones(), ones()), 2),
    "reshape wraps to the size": op("Reshape", ones(4), Size([2**62 + 1, 4])),
    "reshape wraps to empty": op("Reshape", ones(0), Size([2**32, 2**32])),
    "reshape infers from a wrapped product": op("Reshape", ones(4), Size([2**62 + 1, 4, -1])),
    "split's sizes wrap": op("SplitV", ones(4), Size([2**63 - 1, 2**63 - 1, 6]), ZERO, num_split="i: 3"),
    "slice's end wraps": op("Slice", ones(4), Size([2]), Size([2**63 - 1])),
    "scatter": total(op("ScatterNd", np.zeros((1, 2), np.int64), ones(1), Size([2**32, 2**32])), 2),
    "sparse to dense": total(op("SparseToDense", np.ones((1, 2), np.int64), Size([2**32, 2**32]), ones(), ones()), 2),
    "segments": total(op("UnsortedSegmentSum", ones(1, 4), np.zeros(1, np.int32), Size(2**62)), 2),
    "sorted segments": total(op("SegmentSum", ones(1, 4), Size([2**63 - 1])), 2),
    "stitch": total(op("DynamicStitch", size32([MOST]), ones(1, 4), N="i: 1"), 2),
    "random": total(op("StatelessRandomUniform", Size([2**32, 2**32]), np.int64([1, 2]), dtype="type: DT_FLOAT"), 2),
    "empty": total(op("Empty", size32([2**16] * 4), dtype="type: DT_FLOAT", init="b: true"), 4),
    "outer product": total(op("MatMul", fill(2**32, 0), fill(0, 2**32)), 2),
    "space to batch": op("SpaceToBatchND", ones(1, 4), Size([2]), Size([[2**63 - 1, 2**63 - 1]])),
    "batch to space": op("BatchToSpaceND", ones(0, 4), Size([2**62 + 1]), Size([[0, 0]])),
    "crops wrap": op("BatchToSpaceND", ones(1, 4), Size([1]), Size([[2**63 - 1, 2**63 - 1]])),
    "diagonal": total(op("MatrixDiagV3", ones(1), size32(MOST - 1), np.int32(-1), np.int32(-1), ones()), 2),
    "gradient of a slice": total(
        op("StridedSliceGrad", Size([2**32, 2**32]), np.int64([0, 0]), np.int64([1, 1]), np.int64([1, 1]), ones(1, 1)),
        2,
    ),
    "shape in int32": op("Shape", fill(2**32 + 5, 0)),
    "size in int32": op("Size", fill(2**16, 2**16)),
    "size wraps": op("Size", fill(2**32, 2**32), out_type="type: DT_INT64"),
    "zeros of a list": total(
        op("TensorListStack", op("TensorListReserve", Size([2**60]), size32(4), **FLOATS), np.int32(-1), **FLOATS), 2
    ),
}
# These hold nothing, and must take no time.
EMPTY_RESULTS = {
    "fill with a last zero": (fill(2**28, 2**28, 0), (2**28, 2**28, 0)),
    "fill with a first zero": (fill(0, 2**28, 2**28), (0, 2**28, 2**28)),
    "arithmetic": (op("Tanh", op("Transpose", fill(0, 2**28, 2**28), np.int32([1, 2, 0]))), (2**28, 2**28, 0)),
    "tile": (op("Tile", ones(1, 0), Size([2**28, 2**28])), (2**28, 0)),
    "concat": (op("ConcatV2", fill(2**55, 0), fill(2**55, 0), ZERO), (2**56, 0)),
    "stack": (op("Pack", fill(2**55, 0), fill(2**55, 0)), (2, 2**55, 0)),
    "sum": (op("Sum", EMPTY, ZERO), (0,)),
    "sum of all": (op("Sum", EMPTY, np.int32([0, 1])), ()),
    "running sum": (op("Cumsum", EMPTY, ZERO), (2**56, 0)),
    "running product": (op("Cumprod", fill(2**28, 2**28, 0), np.int32(1)), (2**28, 2**28, 0)),
    "product": (op("MatMul", fill(2**56, 0), ones(0, 0)), (2**56, 0)),
    "softmax": (op("Softmax", Size(ones(0, 2**56), np.float32)), (0, 2**56)),
    "reshape": (op("Reshape", ones(0), Size([2**56, 0])), (2**56, 0)),
    "top": (op("TopKV2", EMPTY, size32(0)), (2**56, 0)),
    "where": (op("Where", EMPTY), (0, 2)),
    "segments": (op("UnsortedSegmentSum", EMPTY, NO_IDS, np.int32(3)), (3,)),
    "partition": (op("DynamicPartition", EMPTY, NO_IDS, num_partitions="i: 2"), (0,)),
    "stitch": (op("DynamicStitch", NO_IDS, EMPTY, N="i: 1"), (0,)),
    "search": (op("LowerBound", EMPTY, EMPTY), (2**56, 0)),
    "scatter": (op("TensorScatterAdd", ones(0), NO_IDS, EMPTY), (0,)),
    "solve": (op("MatrixSolve", fill(2**40, 0, 0), fill(2**40, 0, 3)), (2**40, 0, 3)),
}


def run(root, feeds_sizes, flags):
    """Gives the result's shape or the error's code, and the message."""
    command = ["spool-run", *write_graph(root, feeds_sizes), "--memory-limit=256M", "--timeout=20", "--dynamic", *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == 0:
        return np.load("out.npy").shape, ""
    return done.stderr.split(": ")[1] if done.returncode == 1 else "a crash", done.stderr


failures = 0
expectations = {name: (root, REFUSED) for name, root in TOO_LARGE.items()}
expectations |= {f"empty {name}": (root, {shape}) for name, (root, shape) in EMPTY_RESULTS.items()}
expectations["long steps up"] = op("Range", Size(-(2**63)), Size(2**63 - 1), Size(2**62)), {(4,)}
expectations["long steps down"] = op("Range", Size(2**63 - 1), Size(-(2**63)), Size(-(2**63))), {(2,)}
expectations["no long steps"] = op("Range", Size(5), Size(5), Size(2**62)), {(0,)}
for name, (root, accepted) in expectations.items():
    for feeds_sizes, flags in (False, []), (True, []), (True, ["-O0"]):
        outcome, message = run(root, feeds_sizes, flags)
        if outcome not in accepted:
            failures += 1
            print(f"{name}, with {'inputs' if feeds_sizes else 'constants'} {flags}: {outcome} {message}")
sys.exit(failures > 0)
