"""What the bundle times: the benchmark's workloads, and some that only matter on a GPU.

A workload is an entry of the manifest. Its `base` is one of the benchmark's names, or "product".
"""

from __future__ import annotations

import zlib

import inputs
import numpy as np

Arrays = dict[str, np.ndarray]

# The allowed error, relative to the answer's norm. That of float32 is too small for TensorFloat-32.
PRODUCT_TOLERANCES = {"float32": 2e-5, "tf32": 2e-3, "float16": 2e-3, "bfloat16": 1e-2}


def list_workloads(product_sizes: list[int], bias_batch: int) -> list[dict]:
    """The most valuable come first. Those with a `shape` are one op, whose answer NumPy works out."""
    loops = [name for name in inputs.SIZES if "steps" in inputs.SIZES[name] or name == "ode_train"]
    workloads: list[dict] = [{"name": name, "base": name} for name in loops]
    workloads += [{"name": f"{base}_dynamic", "base": base, "dynamic": True} for base in ("lstm_batch", "lstm_train")]
    # The benchmark's own bias gradients fit in a large GPU's cache, and end about as soon as they are launched.
    for layout, image in ("nhwc", [56, 56, 64]), ("nchw", [64, 56, 56]):
        base = f"bias_grad_{layout}"
        workloads.append({"name": f"{base}_large", "base": base, "shape": [bias_batch, *image]})
    workloads += [
        {"name": f"product_{kind}_{size}", "base": "product", "kind": kind, "shape": [size, size]}
        for size in product_sizes
        for kind in PRODUCT_TOLERANCES
    ]
    return workloads + [{"name": name, "base": name} for name in inputs.SIZES if name not in loops]


def get_dtype(workload: dict) -> str:
    return workload.get("kind", "float32").replace("tf32", "float32")


def narrow(values: np.ndarray, dtype: str) -> np.ndarray:
    """NumPy sees bfloat16 as raw bytes."""
    return (
        (values.view("u4") >> 16).astype("u2").view("V2") if dtype == "bfloat16" else values.astype(dtype, copy=False)
    )


def widen(values: np.ndarray) -> np.ndarray:
    return (values.view("u2").astype("u4") << 16).view("f4") if values.dtype.kind == "V" else values


def make_inputs(workload: dict) -> tuple[Arrays, Arrays]:
    """Give the inputs that are frozen into the model, and those that arrive with each call."""
    if "shape" in workload:
        random = np.random.default_rng(7)
        names = ("left", "right") if workload["base"] == "product" else ("backprop",)
        return {}, {
            name: narrow(random.standard_normal(workload["shape"], np.float32), get_dtype(workload)) for name in names
        }
    fed = inputs.make_inputs(workload["base"])
    return {key: fed.pop(key) for key in inputs.CONSTANTS.get(workload["base"], ())}, fed


def fingerprint(fed: Arrays) -> int:
    return zlib.crc32(b"".join(np.asarray(value).tobytes() for value in fed.values()))


def is_close(got: np.ndarray, want: np.ndarray, tolerance: float) -> bool:
    return got.shape == want.shape and bool(np.linalg.norm(got - want) <= tolerance * np.linalg.norm(want))


def agrees(workload: dict, fed: Arrays, outputs: list[np.ndarray], recorded: list[np.ndarray], is_peer: bool) -> bool:
    if workload["base"] == "product":
        # Multiplying both sides by a few vectors tests every element, for far less than the product costs.
        left, right, product = (widen(matrix) for matrix in (*fed.values(), *outputs))
        probes = np.random.default_rng(8).standard_normal((len(right), 4))
        return is_close(product @ probes, left @ (right @ probes), PRODUCT_TOLERANCES[workload["kind"]])
    if "shape" in workload:
        axes = (0, 1, 2) if workload["base"].endswith("nhwc") else (0, 2, 3)
        recorded = [fed["backprop"].sum(axes, np.float64)]
    for got, want in zip(map(np.asarray, outputs), recorded, strict=True):
        if is_peer and got.ndim and not got[len(want) :].any():
            got = got[: len(want)]  # JAX's padding.
        # The peers may multiply in TensorFloat-32.
        if not is_close(got, want, 1e-2 if is_peer else 1e-3):
            return False
    return True


def count_work(workload: dict, fed: Arrays) -> dict[str, int]:
    """What a call must do at least, where its rate says more than its time."""
    if workload["base"] == "product":
        return {"flops": 2 * workload["shape"][0] ** 3}
    return {"bytes": fed["backprop"].nbytes} if workload["base"].startswith("bias_grad") else {}
