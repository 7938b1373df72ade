"""Check that each op in the dialect's reference has an example that parses and verifies."""

import re
import subprocess
import sys
from pathlib import Path

CALLEE = "func.func private @f(tensor<3xf32>, tensor<3xf32>) -> f32\n"

for section in Path(sys.argv[1]).read_text().split("\n### `spool.")[1:]:
    (example,) = re.findall(r"```mlir\n(.*?)```", section, re.DOTALL)
    if example.startswith("spool.yield"):
        example = f"%y = spool.custom_gradient %x : f32 of(%x : f32) {{\n^bb0(%dy: f32):\n{example}}}\n"
    # The parser says which type it wants for each operand.
    types = dict.fromkeys(re.findall(r"%\w+", example.split(" = spool.")[-1]), "none")
    for name in re.findall(r"\^bb0\((%\w+)", example):
        del types[name]
    while True:
        arguments = ", ".join(f"{name}: {kind}" for name, kind in types.items())
        text = f"{CALLEE}func.func @example({arguments}) {{\n{example}return\n}}"
        done = subprocess.run(["spool-opt"], input=text, capture_output=True, text=True)
        wanted = re.search(r"'(%\w+)' expects different type than prior uses: '(.*)' vs 'none'", done.stderr)
        if not wanted:
            break
        types[wanted[1]] = wanted[2]
    assert done.returncode == 0, done.stderr
    print("parsed", section.split("`")[0])
