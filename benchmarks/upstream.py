#!/usr/bin/env python3
"""Time loops through --convert-spool-to-std and the stock tools, beside Spool's own pipeline on one thread.

Spool's tools, mlir-opt and mlir-runner come from the PATH. Each program runs at two sizes, and both ways must agree.
"""

import json
import math
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

CALLS = 11
STOCK_FLAGS = [
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops",
    "--buffer-deallocation-pipeline",
    "--convert-bufferization-to-memref",
    "--convert-linalg-to-loops",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]

# A loop leaves its states in %rows. Each step adds one to a row of 64 floats.
PROGRAM = """
!row = tensor<64xf32>
!rows = tensor<?x64xf32>
!list = !spool.list<!row>
!array = !spool.array<!row>
func.func @main() -> tensor<f32> attributes {no_inline} {
  %any = arith.constant -1 : index
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %steps = arith.constant STEPS : index
  %ones = arith.constant dense<1.0> : !row
  LOOP
  %middle = arith.shrui %steps, %c1 : index
  %entry = tensor.extract %rows[%middle, %c1] : !rows
  %result = tensor.from_elements %entry : tensor<f32>
  return %result : tensor<f32>
}
"""
LOOPS = {
    "a list of fixed size": """
      %blank = spool.list_reserve %steps shape(%c64) : !list
      %all:2 = scf.for %i = %c0 to %steps step %c1 iter_args(%list = %blank, %state = %ones) -> (!list, !row) {
        %next = arith.addf %state, %ones : !row
        %filled = spool.list_set %next, %list[%i] : !row, !list
        scf.yield %filled, %next : !list, !row
      }
      %rows = spool.list_stack %all#0 : !list -> !rows""",
    "a list that grows": """
      %empty = spool.list_empty %any shape(%c64) : !list
      %limit = arith.constant STEPS.0 : f32
      %all:2 = scf.while (%list = %empty, %state = %ones) : (!list, !row) -> (!list, !row) {
        %first = tensor.extract %state[%c0] : !row
        %more = arith.cmpf ole, %first, %limit : f32
        scf.condition(%more) %list, %state : !list, !row
      } do {
      ^bb0(%list: !list, %state: !row):
        %next = arith.addf %state, %ones : !row
        %longer = spool.list_push %next, %list : !row, !list
        scf.yield %longer, %next : !list, !row
      }
      %rows = spool.list_stack %all#0 : !list -> !rows""",
    "an array that grows, and its gradient": """
      %array = spool.array_create %c0 {dynamic_size} : !array
      %last = scf.for %i = %c0 to %steps step %c1 iter_args(%state = %ones) -> !row {
        %next = arith.addf %state, %ones : !row
        spool.array_write %next, %array[%i] : !row, !array
        scf.yield %next : !row
      }
      %sums = spool.array_grad %array source "gradients" : !array -> !array
      scf.for %i = %c0 to %steps step %c1 {
        %state = spool.array_read %array[%i] : !array -> !row
        spool.array_write %state, %sums[%i] : !row, !array
        spool.array_write %last, %sums[%i] : !row, !array
      }
      %blank = tensor.empty(%steps) : tensor<?xi32>
      %slots = linalg.map outs(%blank : tensor<?xi32>) (%out: i32) {
        %position = linalg.index 0 : index
        %slot = arith.index_cast %position : index to i32
        linalg.yield %slot : i32
      }
      %rows = spool.array_gather %sums[%slots] : !array[tensor<?xi32>] -> !rows""",
}

# Prints the answer and the seconds of each call.
DRIVER = f"""
func.func private @rtclock() -> f64
func.func @drive() {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %calls = arith.constant {CALLS} : index
  scf.for %call = %c0 to %calls step %c1 {{
    %start = func.call @rtclock() : () -> f64
    %result = func.call @main() : () -> tensor<f32>
    %end = func.call @rtclock() : () -> f64
    %answer = tensor.extract %result[] : tensor<f32>
    %seconds = arith.subf %end, %start : f64
    vector.print %answer : f32
    vector.print %seconds : f64
  }}
  return
}}
"""


def run(words: list[str], text: str = "") -> str:
    return subprocess.run(words, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def time_stock(program: str) -> tuple[float, float]:
    """The answer, and the median call's milliseconds."""
    libraries = Path(shutil.which("mlir-runner") or "").resolve().parents[1] / "lib"
    lowered = run(["mlir-opt", *STOCK_FLAGS], run(["spool-opt", "--convert-spool-to-std"], program + DRIVER))
    flags = ["-O3", "-e=drive", "--entry-point-result=void", f"--shared-libs={libraries}/libmlir_c_runner_utils.so"]
    numbers = [float(word) for word in run(["mlir-runner", *flags], lowered).split()]
    return numbers[0], 1000 * statistics.median(numbers[1::2])


def time_spool(program: str) -> tuple[float, float]:
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        print(program, file=file, flush=True)
        report = run(["spool-run", file.name, "--threads=1", "--benchmark"])
    *_, answer, times = report.splitlines()
    return float(answer), json.loads(times)["run_ms"]


def main() -> None:
    print("| program | steps | Spool | upstream | ratio |\n| --- | ---: | ---: | ---: | ---: |")
    for name, loop in LOOPS.items():
        for steps in (10_000, 100_000):
            program = PROGRAM.replace("LOOP", loop).replace("STEPS", str(steps))
            (wanted, ours), (answer, theirs) = time_spool(program), time_stock(program)
            if not math.isclose(answer, wanted, rel_tol=1e-5):
                raise SystemExit(f"{name}: the stock tools give {answer}, and Spool {wanted}")
            print(f"| {name} | {steps:,} | {ours:.3g} | {theirs:.3g} | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
