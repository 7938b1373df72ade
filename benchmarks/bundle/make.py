#!/usr/bin/env python3
"""Build an archive that checks and times Spool on a GPU, on a machine with no LLVM, TensorFlow or network.

    make.py OUT.tar.xz [--gpu-arch sm_90] [--cases FOLDER_OR_ARCHIVE ...] [--workloads NAME ...]

Each NAME picks the workloads that contain it. Recording them needs TensorFlow, except for the products and the large
bias gradients. Cases that take or give strings are left out.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TESTS = ROOT / "test"
sys.path[:0] = [str(HERE.parent), str(TESTS / "Cases")]

import workloads  # noqa: E402
from check_cases import find_cases, find_model, is_expected_error  # noqa: E402
from graphs import write_workload  # noqa: E402
from inputs import SIZES  # noqa: E402

SOURCES = [
    *(path for path in HERE.glob("*.py") if path.name not in ("make.py", "graphs.py")),
    *(HERE.parent / name for name in ("inputs.py", "jax_workloads.py")),
    TESTS / "Cases/check_cases.py",
]
SECONDS_TO_COMPILE = 600


def read_types(source: Path) -> list[str]:
    arrays = (np.load(source / f"in{index}.npy") for index in range(len(list(source.glob("in*.npy")))))
    names = {"V": "bfloat16", "S": "string"}
    return [f"{names.get(array.dtype.kind, array.dtype.name)}{list(array.shape)}" for array in arrays]


def compile_model(options: argparse.Namespace, source: Path, entry: dict, types: list[str], scratch: Path) -> None:
    """Write SYMBOL.a. The entry gets a workload's remarks, or the compiler's error as a refusal or a failure."""
    case, symbol = json.loads((source / "case.json").read_text()), entry["symbol"]
    words = [options.spool_compile, find_model(source), "-o", scratch / f"{symbol}.a", f"--name={symbol}"]
    words += [f"--target={options.target}", f"--gpu-arch={options.gpu_arch}", f"--cpu={options.cpu}"]
    words += ["--remarks"] * ("base" in entry) + ["--tf32"] * (entry.get("kind") == "tf32")
    if "signature" in case:
        words.append(f"--signature={case['signature']}")
    words += [f"--input={name}={kind}" for name, kind in zip(case["inputs"], types, strict=True)]
    words += [f"--output={name}" for name in case["outputs"]]
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", timeout=SECONDS_TO_COMPILE)
    if done.returncode == 0:
        entry["remarks"] = done.stderr.splitlines() if "base" in entry else []
    elif "error" in case and is_expected_error(done.stderr.removeprefix("error: "), case):
        entry["refusal"] = done.stderr.strip()
    else:
        entry["failure"] = done.stderr.strip() or f"exit {done.returncode}"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("archive", type=Path)
    parser.add_argument("--spool-compile", default=ROOT / "build/bin/spool-compile")
    parser.add_argument("--gpu-arch", default="sm_90", help="sm_75 to sm_100 for CUDA, or generic for OpenCL")
    parser.add_argument("--cpu", default="x86-64-v3", help="the oldest CPU of the host")
    parser.add_argument("--cases", nargs="*", type=Path, default=sorted((TESTS / "Cases").glob("*.tar.xz")))
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth case")
    parser.add_argument("--workloads", nargs="*", default=[""], metavar="NAME")
    parser.add_argument("--product-sizes", nargs="+", type=int, default=[4096, 1024], metavar="N")
    parser.add_argument("--bias-batch", type=int, default=512, help="of the large bias gradients")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    options.target = "opencl" if options.gpu_arch == "generic" else "cuda"
    known = workloads.list_workloads(options.product_sizes, options.bias_batch)
    for name in options.workloads:
        if not any(name in workload["name"] for workload in known):
            parser.error(f"no workload's name contains '{name}'")
    options.workloads = [item for item in known if any(name in item["name"] for name in options.workloads)]
    return options


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(options.jobs) as pool:
        scratch = Path(name)
        bundle = scratch / "spool-gpu"
        bundle.mkdir()
        sources = [case for root in options.cases for case in find_cases(root, name)][:: options.every]
        models: list[tuple[Path, dict, list[str]]] = [
            (source, {"name": f"{source.parent.name}/{source.name}"}, read_types(source)) for source in sources
        ]
        for workload in options.workloads:
            if "shape" not in workload:
                # The inputs are too large to ship, and are made again from their seed.
                workload["fingerprint"] = workloads.fingerprint(workloads.make_inputs(workload)[1])
            source = scratch / workload["name"]
            models.append((source, workload, write_workload(workload, source)))

        def add(number: int) -> dict | None:
            source, entry, types = models[number]
            entry["symbol"] = f"model{number}"
            compile_model(options, source, entry, types, scratch)
            if "cannot be strings" in entry.get("failure", ""):
                return None
            folder = bundle / "data" / entry["symbol"]
            folder.mkdir(parents=True)
            patterns = ["case.json", "out*.npy"] + ([] if "base" in entry else ["in*.npy"])
            for file in (file for pattern in patterns for file in source.glob(pattern)):
                shutil.copy(file, folder)
            return entry

        entries = [entry for entry in pool.map(add, range(len(models))) if entry]
        if failures := [f"{entry['name']}: {entry['failure']}" for entry in entries if "failure" in entry]:
            sys.exit("\n".join(failures))
        # The models share one copy of the runtime.
        link = ["c++", "-shared", "-s", "-Wl,--gc-sections,-z,defs", "-o", f"{bundle}/libmodels.so"]
        for symbol in (entry["symbol"] for entry in entries if "refusal" not in entry):
            link += ["-u", f"{symbol}_library", f"{scratch}/{symbol}.a"]
        link += ["-static-libstdc++", "-static-libgcc", "-pthread", "-ldl"]
        subprocess.run(link, check=True, timeout=SECONDS_TO_COMPILE)
        manifest = {"target": options.target, "arch": options.gpu_arch, "sizes": SIZES, "models": entries}
        (bundle / "manifest.json").write_text(json.dumps(manifest, indent=1))
        for source in SOURCES:
            shutil.copy(source, bundle)
        with tarfile.open(options.archive, "w:xz", preset=1) as archive:
            archive.add(bundle, bundle.name)
    print(f"{options.archive}: {len(entries)} models in {options.archive.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
