"""Checks the kernels that move and add rows, for each unit and each way of sharing a row among threads.

Arguments go to spool-compile.
"""

import json
import subprocess
import sys

import numpy as np

# All sums are of small integers, and so exact in every type. The ends are float32, since a file has no bfloat16.
PROGRAM = """
!rows = tensor<?x?xT>
!array = !spool.array<tensor<?xT>>
func.func @main(%given: tensor<?x?xf32>, %put: tensor<?xi32>, %take: tensor<?xi32>, %add: tensor<?xi32>)
    -> (tensor<?x?xf32>, tensor<?x?xf32>) {
  %size = arith.constant ROWS : index
  %rows = NARROW %given : tensor<?x?xf32> to !rows
  %array = spool.array_create %size {clear_after_read = false} : !array
  spool.array_scatter %rows, %array[%put] : !rows, !array[tensor<?xi32>]
  %taken = spool.array_gather %array[%take] : !array[tensor<?xi32>] -> !rows
  %sums = spool.array_grad %array source "sums" : !array -> !array
  spool.array_scatter %rows, %sums[%put] : !rows, !array[tensor<?xi32>]
  spool.array_scatter %taken, %sums[%add] : !rows, !array[tensor<?xi32>]
  %added = spool.array_gather %sums[%take] : !array[tensor<?xi32>] -> !rows
  %first = WIDEN %taken : !rows to tensor<?x?xf32>
  %second = WIDEN %added : !rows to tensor<?x?xf32>
  return %first, %second : tensor<?x?xf32>, tensor<?x?xf32>
}
"""
ROWS = 37
CASTS = {
    "f32": ("tensor.cast", "tensor.cast"),
    "f64": ("arith.extf", "arith.truncf"),
    "f16": ("arith.truncf", "arith.extf"),
    "bf16": ("arith.truncf", "arith.extf"),
    "i8": ("arith.fptosi", "arith.sitofp"),
    "i16": ("arith.fptosi", "arith.sitofp"),
    "i64": ("arith.fptosi", "arith.sitofp"),
}
WIDTHS = {"f32": [1, 4, 20, 67, 520, 1031, 4100], "i8": [67, 68, 80]}

random, count, most_launches = np.random.default_rng(0), 0, 0
for dtype, (narrow, widen) in CASTS.items():
    text = PROGRAM.replace("xT>", f"x{dtype}>").replace("NARROW", narrow).replace("WIDEN", widen)
    with open("rows.mlir", "w") as file:
        file.write(text.replace("ROWS", str(ROWS)))
    subprocess.run(["spool-compile", "rows.mlir", "-o", "librows.so", *sys.argv[1:]], check=True)
    for width in WIDTHS.get(dtype, [67, 136]):
        # Rows at even steps need no table.
        for order in random.permutation, lambda size: np.arange(size)[::-1]:
            rows = random.integers(-9, 9, (ROWS, width)).astype(np.float32)
            put, take, add = order(ROWS), order(ROWS), order(ROWS) // 3 * 3
            inputs = [rows, *(each.astype(np.int32) for each in (put, take, add))]
            for position, value in enumerate(inputs):
                np.save(f"in{position}.npy", value)
            flags = [f"--input=arg{position}=in{position}.npy" for position in range(4)]
            flags += [f"--output=result{position}=out{position}.npy" for position in range(2)]
            printed = subprocess.check_output(["spool-run", "librows.so", "--stats", *flags])
            most_launches = max(most_launches, json.loads(printed)["launches"])
            array = np.empty_like(rows)
            array[put] = rows
            taken = array[take]
            np.add.at(array, add, taken)
            for position, wanted in enumerate([taken, array[take]]):
                np.testing.assert_array_equal(np.load(f"out{position}.npy"), wanted, f"{dtype}, width {width}")
            count += 1
print(count, "agree, with at most", most_launches, "launches")
