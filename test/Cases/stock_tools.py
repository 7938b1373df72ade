"""Call functions that have only upstream's ops, with the stock mlir-opt and mlir-runner.

As a program, this calls each public function without arguments of the module on standard input, and prints its name and
then its results or the message of its abort.
"""

import argparse
import dataclasses
import itertools
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np

BUFFERIZE = [
    "--convert-elementwise-to-linalg",
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops",
]
TO_LOOPS = [
    "--convert-bufferization-to-memref",
    "--convert-linalg-to-loops",
    "--convert-vector-to-scf",
    "--expand-realloc",
    "--expand-strided-metadata",
    "--lower-affine",
    "--arith-expand",
    "--convert-complex-to-standard",
    "--convert-scf-to-cf",
]
TO_LLVM = ["--convert-to-llvm", "--reconcile-unrealized-casts"]
SECONDS = 120

# With use-generic-functions, every buffer comes from the first of these and goes back to the second.
COUNTING_ALLOCATOR = """
llvm.func @malloc(i64) -> !llvm.ptr
llvm.func @free(!llvm.ptr)
llvm.mlir.global internal @blocks(0 : i64) : i64
llvm.mlir.global internal @bytes(0 : i64) : i64
llvm.func @_mlir_memref_to_llvm_alloc(%size: i64) -> !llvm.ptr {
  %one = llvm.mlir.constant(1 : i64) : i64
  %blocks = llvm.mlir.addressof @blocks : !llvm.ptr
  %bytes = llvm.mlir.addressof @bytes : !llvm.ptr
  %0 = llvm.atomicrmw add %blocks, %one monotonic : !llvm.ptr, i64
  %1 = llvm.atomicrmw add %bytes, %size monotonic : !llvm.ptr, i64
  %block = llvm.call @malloc(%size) : (i64) -> !llvm.ptr
  llvm.return %block : !llvm.ptr
}
llvm.func @_mlir_memref_to_llvm_free(%block: !llvm.ptr) {
  %one = llvm.mlir.constant(1 : i64) : i64
  %blocks = llvm.mlir.addressof @blocks : !llvm.ptr
  %0 = llvm.atomicrmw sub %blocks, %one monotonic : !llvm.ptr, i64
  llvm.call @free(%block) : (!llvm.ptr) -> ()
  llvm.return
}
func.func @drive_and_count() {
  func.call @drive() : () -> ()
  %blocks = llvm.mlir.addressof @blocks : !llvm.ptr
  %bytes = llvm.mlir.addressof @bytes : !llvm.ptr
  %left = llvm.load %blocks : !llvm.ptr -> i64
  %total = llvm.load %bytes : !llvm.ptr -> i64
  vector.print %left : i64
  vector.print %total : i64
  return
}
"""

DTYPES = {"i1": "bool", "index": "int64", "complex<f32>": "complex64", "complex<f64>": "complex128"}
DTYPES |= {f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)} | {f"f{bits}": f"float{bits}" for bits in (16, 32, 64)}
TENSOR = r"tensor<(?:[^<>]|<\w+>)*>"


class Fault(Exception):
    """The stock tools cannot take the program, or it crashes or leaks."""


@dataclasses.dataclass
class Outcome:
    outputs: list = dataclasses.field(default_factory=list)
    # The message of the cf.assert that ended the program.
    abort: str | None = None


def split_type(tensor):
    sizes, element = re.fullmatch(r"tensor<((?:[\d?]+x)*)(.*)>", tensor).groups()
    return sizes.split("x")[:-1], element


def define_input(name, array, tensor):
    """`array` may also be the text of a `dense` attribute."""
    if isinstance(array, str):
        return [f"{name} = arith.constant {array} : {tensor}"]
    exact = f"tensor<{''.join(f'{size}x' for size in array.shape)}{split_type(tensor)[1]}>"
    elements = str(array.tolist()).lower() if array.dtype == bool else f'"0x{array.tobytes().hex()}"'
    return [
        f"{name}_exact = arith.constant dense<{elements if array.size else ''}> : {exact}",
        f"{name} = tensor.cast {name}_exact : {exact} to {tensor}",
    ]


def print_bits(name, scalar):
    if part := re.fullmatch(r"complex<(.*)>", scalar):
        return [
            line
            for side in ("re", "im")
            for line in [f"{name}{side} = complex.{side} {name} : {scalar}", *print_bits(name + side, part[1])]
        ]
    if scalar == "bf16":
        return [f"{name}w = arith.extf {name} : bf16 to f32", *print_bits(f"{name}w", "f32")]
    if scalar[0] == "f":
        return [
            f"{name}b = arith.bitcast {name} : {scalar} to i{scalar[1:]}",
            *print_bits(f"{name}b", f"i{scalar[1:]}"),
        ]
    return [f"vector.print {name} : {scalar}"]


def print_output(name, tensor):
    """Ops that print a tensor's sizes and then its elements."""
    sizes, element = split_type(tensor)
    dims = range(len(sizes))
    lines = []
    for dim in dims:
        lines += [
            f"{name}d{dim} = arith.constant {dim} : index",
            f"{name}n{dim} = tensor.dim {name}, {name}d{dim} : {tensor}",
            f"vector.print {name}n{dim} : index",
        ]
    lines += [f"scf.for {name}i{dim} = %zero to {name}n{dim} step %one {{" for dim in dims]
    lines.append(f"{name}x = tensor.extract {name}[{', '.join(f'{name}i{dim}' for dim in dims)}] : {tensor}")
    return lines + print_bits(f"{name}x", element) + ["}"] * len(sizes)


def read_output(numbers, tensor):
    if "*" in tensor:
        raise Fault(f"cannot print a {tensor}")
    sizes, element = split_type(tensor)
    shape = [next(numbers) for _ in sizes]
    dtype = np.dtype(DTYPES.get(element, "float32"))
    parts = 2 if dtype.kind == "c" else 1
    bits = np.array([next(numbers) % 2**64 for _ in range(int(np.prod(shape)) * parts)], "uint64")
    return bits.astype(f"uint{dtype.itemsize * 8 // parts}").view(dtype).reshape(shape)


def get_signature(module, function):
    header = re.search(rf"(?m)^ *func\.func @{function}\(([^)]*)\)(.*)", module)
    return re.findall(TENSOR, header[1]), re.findall(TENSOR, header[2])


def get_printed_types(types, ranks):
    """A result of unknown rank is printed only if `ranks` says what to expect."""
    return [
        tensor.replace("*x", "?x" * rank) if rank is not None else tensor
        for tensor, rank in zip(types, itertools.chain(ranks, itertools.repeat(None)), strict=False)
    ]


def add_driver(module, function, inputs, ranks, extra):
    """The module with a function @drive, which calls `function` and prints its results."""
    argument_types, result_types = get_signature(module, function)
    arguments = [f"%in{number}" for number in range(len(inputs))]
    results = [f"%out{number}" for number in range(len(result_types))]
    lines = ["func.func @drive() {", "%zero = arith.constant 0 : index", "%one = arith.constant 1 : index"]
    for name, array, tensor in zip(arguments, inputs, argument_types, strict=True):
        lines += define_input(name, array, tensor)
    lines.append(
        f"{', '.join(results)}{' = ' * bool(results)}func.call @{function}({', '.join(arguments)}) "
        f": ({', '.join(argument_types)}) -> ({', '.join(result_types)})"
    )
    for name, tensor, printed in zip(results, result_types, get_printed_types(result_types, ranks), strict=True):
        if "*" not in printed:
            lines += [
                f"{name}rank = tensor.rank {name} : {tensor}",
                f"{name}wanted = arith.constant {len(split_type(printed)[0])} : index",
                f"{name}fits = arith.cmpi eq, {name}rank, {name}wanted : index",
                f'cf.assert {name}fits, "Driver: a result has another rank"',
                f"{name}cast = tensor.cast {name} : {tensor} to {printed}",
                *print_output(f"{name}cast", printed),
            ]
    end = module.rindex("\n}")
    return "\n".join([module[:end], *lines, "return", "}", extra, module[end:]])


def run_tool(words, text, **options):
    try:
        return subprocess.run(
            words, input=text, capture_output=True, text=True, errors="replace", timeout=SECONDS, **options
        )
    except subprocess.TimeoutExpired:
        raise Fault(f"{Path(words[0]).name} takes over {SECONDS} s") from None


def get_gist(done):
    return (re.findall(r"error: .*", done.stderr) or [done.stderr.strip()])[0][:300]


@dataclasses.dataclass
class StockTools:
    # The folder that has mlir-opt and mlir-runner.
    folder: Path
    # Flags of mlir-opt that go before the lowering.
    passes: list
    frees: bool
    max_bytes: float

    @staticmethod
    def add_options(parser):
        parser.add_argument("--then", default="", metavar="FLAGS", help="what mlir-opt runs before its lowering")
        parser.add_argument("--free", action="store_true", help="add upstream's deallocation, and allow no leak")
        parser.add_argument(
            "--max-bytes", type=float, default="inf", help="with --free, what a call may allocate in all"
        )

    @classmethod
    def from_options(cls, options):
        if not (mlir_opt := shutil.which("mlir-opt")):
            sys.exit("mlir-opt is not on the PATH")
        return cls(Path(mlir_opt).resolve().parent, shlex.split(options.then), options.free, options.max_bytes)

    def lower(self, module):
        flags = [*self.passes, *BUFFERIZE, *["--buffer-deallocation-pipeline"] * self.frees, *TO_LOOPS]
        flags += ["--finalize-memref-to-llvm=use-generic-functions"] * self.frees
        done = run_tool([self.folder / "mlir-opt", *flags, *TO_LLVM], module)
        if done.returncode:
            raise Fault(f"mlir-opt exits with {done.returncode}: {get_gist(done)}")
        return done.stdout

    def get_runner(self, entry):
        libraries = [self.folder.parent / f"lib/libmlir_{name}_utils.so" for name in ("runner", "c_runner")]
        flags = ["-e", entry, "--entry-point-result=void", *(f"--shared-libs={path}" for path in libraries)]
        return [self.folder / "mlir-runner", *flags]

    def call(self, module, function, inputs, ranks=()):
        program = self.lower(add_driver(module, function, inputs, ranks, COUNTING_ALLOCATOR * self.frees))
        runner = self.get_runner("drive_and_count" if self.frees else "drive")
        # An abort does not flush the message. glibc fills what is freed, so that a use of it shows.
        done = run_tool(["stdbuf", "-oL", *runner], program, env=os.environ | {"MALLOC_PERTURB_": "165"})
        if done.returncode == -signal.SIGABRT and (message := re.search(r"(?m)^[A-Z]\w+: .*", done.stdout)):
            return Outcome(abort=message[0])
        if done.returncode:
            raise Fault(f"mlir-runner exits with {done.returncode}: {get_gist(done)}")
        numbers = map(int, done.stdout.split())
        outputs = [
            read_output(numbers, tensor) for tensor in get_printed_types(get_signature(module, function)[1], ranks)
        ]
        if self.frees and (left := next(numbers)):
            raise Fault(f"{left} buffers are not freed")
        if self.frees and (total := next(numbers)) > self.max_bytes:
            raise Fault(f"{total} bytes are allocated")
        return Outcome(outputs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    StockTools.add_options(parser)
    tools = StockTools.from_options(parser.parse_args())
    module = sys.stdin.read()
    for function in re.findall(r"(?m)^ *func\.func @(\w+)\(\)", module):
        print(f"@{function}", flush=True)
        outcome = tools.call(module, function, [])
        print(outcome.abort or " ".join(str(output.tolist()) for output in outcome.outputs))


if __name__ == "__main__":
    main()
