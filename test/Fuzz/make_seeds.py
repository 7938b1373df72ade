"""Write the first inputs of a fuzzer to a folder, from the other tests."""

import argparse
import io
import re
import tarfile
from pathlib import Path, PurePosixPath

import numpy as np

TESTS = Path(__file__).resolve().parent.parent
# CheckpointFuzzer.cpp has this too.
SEPARATOR = b"\n-- next file --\n"
# Larger graphs take so long to import that the others would hardly be tried.
MAX_GRAPH_BYTES = 24_000


def read_archive(path):
    with tarfile.open(path) as archive:
        return {PurePosixPath(member.name): archive.extractfile(member).read() for member in archive if member.isfile()}


def make_npy():
    block = np.arange(6).reshape(1, 2, 3)
    arrays = [block.astype(code) for code in ("b1", "i1", ">u2", "i4", "f2", ">f4", "f8", ">c8", "c16", "U1", "M8[s]")]
    arrays += [np.asfortranarray(block), np.array(2.5), np.zeros((3, 0)), np.zeros(2, "f4,i4"), np.array([None])]
    for number, array in enumerate(arrays):
        file = io.BytesIO()
        np.lib.format.write_array(file, array, version=(1 + number % 3, 0))
        yield file.getvalue()


def make_checkpoint():
    files = read_archive(TESTS / "Cases/saved_model.tar.xz")
    for graph in sorted(path for path in files if path.stem == "saved_model"):
        index = graph.parent / "variables/variables.index"
        shards = sorted(path for path in files if path.parent == index.parent and path != index)
        yield SEPARATOR.join(files[path] for path in (graph, index, *shards))


def make_graph():
    for archive in sorted(TESTS.glob("Cases/*.tar.xz")):
        for path, contents in read_archive(archive).items():
            if path.stem == "graph" and len(contents) <= MAX_GRAPH_BYTES:
                yield contents
    for path in sorted(TESTS.glob("Import/*.pbtxt")):
        yield re.sub(rb"(?m)^#.*\n", b"", path.read_bytes())
    for path in sorted(TESTS.glob("Import/*.test")):
        yield from re.split(rb"(?m)^#--- .*\n", path.read_bytes())[1:]


def make_onnx():
    for archive in sorted(TESTS.glob("Cases/onnx*.tar.xz")):
        yield from (contents for path, contents in read_archive(archive).items() if path.suffix == ".onnx")


def make_ir():
    """Each function that uses something of Spool's, after the aliases that it uses."""
    for path in [
        *sorted(TESTS.glob("Dialect/*/*.mlir")),
        *sorted(TESTS.glob("Conversion/*.mlir")),
        *sorted(TESTS.glob("Transforms/*/*.mlir")),
        TESTS / "Tools/spool-run/mlir-entry.mlir",
    ]:
        text = re.sub(r"(?m)^\s*//.*\n", "", path.read_text(errors="replace"))
        for function in re.finditer(r"(?ms)^func\.func [^\n]*[{(,]$.*?^}", text):
            aliases = dict(re.findall(r"(?m)^(![\w.]+) = (.*)", text[: function.start()]))
            seed = function[0]
            for name, meaning in reversed(aliases.items()):
                seed = re.sub(re.escape(name) + r"(?![\w.])", meaning, seed)
            if "spool" in seed and "linalg." not in seed:
                yield seed.encode() + b"\n"


def main():
    makers = {"npy": make_npy, "checkpoint": make_checkpoint, "graph": make_graph, "onnx": make_onnx, "ir": make_ir}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fuzzer", choices=makers)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(makers[options.fuzzer]()):
        (options.folder / f"seed{number}").write_bytes(seed)


if __name__ == "__main__":
    main()
