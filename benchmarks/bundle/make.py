#!/usr/bin/env python3
"""Build an archive that checks and times Spool on a GPU, on a machine with no LLVM, TensorFlow or network.

    make.py OUT.tar.xz [--gpu-arch sm_90] [--cases FOLDER_OR_ARCHIVE ...] [--workloads NAME ...]

Recording the workloads needs TensorFlow; with an empty --workloads, NumPy is enough.
"""

import argparse
import json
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

from check_cases import find_cases, is_expected_error  # noqa: E402
from inputs import SIZES  # noqa: E402
from run import fingerprint  # noqa: E402

SOURCES = [
    *(HERE / name for name in ("run.py", "model.py", "peers.py")),
    *(HERE.parent / name for name in ("inputs.py", "jax_workloads.py")),
    TESTS / "Cases/check_cases.py",
]


def compile_model(options: argparse.Namespace, source: Path, symbol: str, scratch: Path) -> str | None:
    """Write SYMBOL.a for the shapes of the case's inputs. Gives the error if the compiler refuses the model."""
    case = json.loads((source / "case.json").read_text())
    model = next(source / name for name in ("model", "graph.pb", "graph.pbtxt") if (source / name).exists())
    target = "opencl" if options.gpu_arch == "generic" else "cuda"
    words = [options.spool_compile, model, "-o", scratch / f"{symbol}.a", f"--name={symbol}"]
    words += [f"--target={target}", f"--gpu-arch={options.gpu_arch}", f"--cpu={options.cpu}"]
    if "signature" in case:
        words.append(f"--signature={case['signature']}")
    for index, name in enumerate(case["inputs"]):
        array = np.load(source / f"in{index}.npy")
        dtype = "bfloat16" if array.dtype.kind == "V" else array.dtype.name
        words.append(f"--input={name}={dtype}{list(array.shape)}")
    words += [f"--output={name}" for name in case["outputs"]]
    done = subprocess.run(words, capture_output=True, text=True, errors="replace")
    if done.returncode == 0:
        return None
    if "error" not in case or not is_expected_error(done.stderr.removeprefix("error: "), case):
        sys.exit(f"{source}: {done.stderr or f'exit {done.returncode}'}")
    return done.stderr.strip()


def record_workload(name: str, folder: Path) -> None:
    """Write the graph and TensorFlow's answers."""
    from compare import prepare_tensorflow

    folder.mkdir()
    for index, value in enumerate(prepare_tensorflow(name, folder, xla=False)()):
        np.save(folder / f"out{index}.npy", np.asarray(value))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("archive", type=Path)
    parser.add_argument("--spool-compile", default=ROOT / "build/bin/spool-compile")
    parser.add_argument("--gpu-arch", default="sm_90", help="sm_75 to sm_100 for CUDA, or generic for OpenCL")
    parser.add_argument("--cpu", default="x86-64-v3", help="the oldest CPU of the host")
    parser.add_argument("--cases", nargs="*", type=Path, default=sorted((TESTS / "Cases").glob("*.tar.xz")))
    parser.add_argument("--workloads", nargs="*", default=list(SIZES), choices=list(SIZES))
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
        scratch = Path(name)
        bundle = scratch / "spool-gpu"
        bundle.mkdir()
        entries: list[tuple[Path, dict]] = []
        for source in (case for root in options.cases for case in find_cases(root, name)):
            entries.append((source, {"name": f"{source.parent.name}/{source.name}"}))
        for workload in options.workloads:
            record_workload(workload, scratch / workload)
            # The inputs are too large to ship, and are made again from their seed.
            entries.append((scratch / workload, {"name": workload, "fingerprint": fingerprint(workload)}))

        def add(number: int) -> dict:
            source, entry = entries[number]
            entry["symbol"] = symbol = f"model{number}"
            entry["refusal"] = compile_model(options, source, symbol, scratch)
            folder = bundle / "data" / symbol
            folder.mkdir(parents=True)
            patterns = ["case.json", "out*.npy"] + ([] if "fingerprint" in entry else ["in*.npy"])
            for file in (file for pattern in patterns for file in source.glob(pattern)):
                shutil.copy(file, folder)
            return entry

        manifest = list(pool.map(add, range(len(entries))))
        # The models share one copy of the runtime.
        link = ["c++", "-shared", "-s", "-Wl,--gc-sections,-z,defs", "-o", f"{bundle}/libmodels.so"]
        for symbol in (entry["symbol"] for entry in manifest if not entry["refusal"]):
            link += ["-u", f"{symbol}_library", f"{scratch}/{symbol}.a"]
        subprocess.run([*link, "-static-libstdc++", "-static-libgcc", "-pthread", "-ldl"], check=True)
        (bundle / "manifest.json").write_text(json.dumps({"sizes": SIZES, "models": manifest}, indent=1))
        for source in SOURCES:
            shutil.copy(source, bundle)
        with tarfile.open(options.archive, "w:xz", preset=1) as archive:
            archive.add(bundle, bundle.name)
    print(f"{options.archive}: {len(manifest)} models in {options.archive.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
