#!/usr/bin/env python3
"""Write docs/dialect.md and docs/passes.md from the descriptions in include/spool."""

import argparse
import re
import sys
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
NOTICE = "<!-- Written by utils/generate_reference.py from the .td files. -->\n\n"
PASSES_INTRODUCTION = """# Passes

Each pass runs alone in `spool-opt`. [The architecture](architecture.md#stages) gives their order in
`--spool-cpu-pipeline`. A pass marked internal, and the `spool_rt` dialect, may change in any release.
"""
PASS_GROUPS = {
    "Transforms": "Dialect/Transforms/transforms.md",
    "Buffers": "Transforms/Buffers/buffers.md",
    "Conversions": "Conversion/conversion.md",
    "CPU code generation": "Target/CPU/cpu.md",
    "GPU code generation": "Target/GPU/gpu.md",
    "Embedding": "InPlace/embed.md",
}
# What mlir-tblgen prints for those who work on the C++ classes.
CLUTTER = [
    r"<!--.*-->\n",
    r"\[TOC\]\n",
    r" \(::spool::\w+\)",
    r"^(Interfaces|Effects|Traits): .*\n",
    r"^#### Attributes:\n\n<table>\n(.*\n)*?</table>\n",
    r"^#### (Operands|Results|Parameters|Cases):\n\n(\|.*\n)*",
    r"^## Enums\n(.*\n)*",
]


def read_generated(build: Path, name: str) -> str:
    text = (build / "include/spool" / name).read_text()
    for pattern in CLUTTER:
        text = re.sub(pattern, "", text, flags=re.MULTILINE)
    return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"


def make_pages(build: Path) -> dict[str, str]:
    groups = [f"\n## {title}\n\n{read_generated(build, name)}" for title, name in PASS_GROUPS.items()]
    return {
        "dialect.md": NOTICE + read_generated(build, "Dialect/IR/dialect.md"),
        "passes.md": NOTICE + PASSES_INTRODUCTION + "".join(groups),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a finished build folder")
    parser.add_argument("--check", action="store_true", help="fail if a page is out of date")
    options = parser.parse_args()
    for name, text in make_pages(options.build).items():
        if not options.check:
            (DOCS / name).write_text(text)
        elif (DOCS / name).read_text() != text:
            sys.exit(f"docs/{name} is out of date: run utils/generate_reference.py {options.build}")


if __name__ == "__main__":
    main()
