#!/usr/bin/env python3
"""Write docs/dialect.md and docs/passes.md from the descriptions in include/spool."""

import argparse
import re
import sys
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
NOTICE = "<!-- Written by utils/generate_reference.py from the .td files. -->\n\n"
PASSES_INTRODUCTION = """# Passes

Each pass can run on its own in `spool-opt`. [The architecture](architecture.md#stages) gives their order in
`--spool-cpu-pipeline`, and [the glossary](glossary.md) explains the terms. A pass marked internal, and the `spool_rt`
dialect, may change in any release.
"""
PASS_GROUPS = {
    "Transforms": "Dialect/Transforms/passes.md",
    "Differentiation": "Differentiation/passes.md",
    "Buffers": "Transforms/Buffers/passes.md",
    "Conversions": "Conversion/passes.md",
    "CPU code generation": "Target/CPU/passes.md",
    "GPU code generation": "Target/GPU/passes.md",
    "Embedding": "InPlace/passes.md",
}
# What mlir-tblgen prints for those who work on the C++ classes.
CLUTTER = [
    r"<!--.*-->\n",
    r"\[TOC\]\n",
    r" \(::spool::\w+\)",
    r"^(Interfaces|Effects|Traits): .*\n",
]
OPERATIONS_INTRODUCTION = """## Operations

Each op has a table of its operands, attributes and results. An attribute that the op's syntax does not name is
optional, and goes in the attribute dictionary. Whatever the syntax puts in `(...)?` is optional too.
[The glossary](glossary.md) explains terms such as slot, item, slab and accumulator.
"""
INTERFACES_INTRODUCTION = """
## Interfaces

A C++ pass can treat the ops on containers alike through these, which `spool/Dialect/IR/Spool.h` declares.
`spool/Dialect/IR/Containers.h` has questions that build on them.

"""
# Those that others include. The page does not list their ops.
BASE_INTERFACES = ["ContainerOpInterface", "AccessOpInterface"]
# How to shorten mlir-tblgen's descriptions of types and attributes, in order.
SHORTER_TYPES = {
    r" of bool, integer, float or complex values": "",
    r"(\d+)-bit signless integer( values)?": r"`i\1`",
    r"handle to a TensorArray": "`!spool.array`",
    r"handle to a stack": "`!spool.stack`",
    r"TensorList value": "`!spool.list`",
    r"\bindex\b": "`index`",
    r"^variadic of": "any number of",
    r"^i64 dense array": "`array<i64>`",
    r"^unit attribute": "unit (a flag)",
    r" attribute\b": "",
}
# The tables that mlir-tblgen prints: HTML for attributes, and Markdown for the rest.
TABLES = r"(?:^#### (?:Attributes|Operands|Results|Parameters):\n\n(?:[|<].*\n)+\n*)+"
ROLES = ["operand", "attribute", "result", "parameter"]


def read_generated(build: Path, name: str) -> str:
    text = (build / "include/spool" / name).read_text()
    for pattern in CLUTTER:
        text = re.sub(pattern, "", text, flags=re.MULTILINE)
    return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"


def read_rows(table: str) -> list[list[str]]:
    """The cells of an HTML or Markdown table, without its heading or any markup for code."""
    table = re.sub(r"</?code>|`", "", table).strip()
    if table.startswith("<table>"):
        return [re.findall(r"<td>(.*?)</td>", row) for row in re.findall(r"<tr>(<td>.*)</tr>", table)]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]


def describe_type(cells: list[str]) -> str:
    """`cells` are the rest of a row after its name: perhaps a C++ class, and then a description that may be empty."""
    if enum := re.fullmatch(r"::spool::(\w+)Attr", cells[0]):
        return f"[{enum[1]}](#{enum[1].lower()})"
    text = cells[-1] or f"`{cells[0].removeprefix('::')}`"
    for pattern, shorter in SHORTER_TYPES.items():
        text = re.sub(pattern, shorter, text)
    return text


def merge_tables(match: re.Match[str]) -> str:
    """Makes one Markdown table of all the tables of an op or a type."""
    tables = {role.lower(): table for role, table in re.findall(r"#### (\w+)s:\n\n((?:[|<].*\n)+)", match[0])}
    lines = ["| role | name | type |", "| --- | --- | --- |"]
    for role in ROLES:
        lines += [f"| {role} | `{name}` | {describe_type(rest)} |" for name, *rest in read_rows(tables.get(role, ""))]
    return "\n".join(lines) + "\n\n"


def list_cases(match: re.Match[str]) -> str:
    return "One of " + ", ".join(f"`{row[-1]}`" for row in read_rows(match[1])) + ".\n"


def make_interfaces_section(build: Path) -> str:
    """Each interface with its methods, and with the ops that have it."""
    folder = build / "include/spool/Dialect/IR"
    ops = re.findall(
        r"^### `(spool\.\w+)`(?:(?!^### ).)*?^Interfaces: ([^\n]*)", (folder / "dialect.md").read_text(), re.M | re.S
    )
    sections = {}
    for section in re.split(r"(?m)^## ", (folder / "interfaces.md").read_text())[1:]:
        name, record = section.split()[0], section.split("`")[1]
        text = f"### `{name}`\n\n" + section.split("\n", 1)[1].split("### Methods")[0].strip() + "\n"
        methods = re.findall(r"```c\+\+\n(.*);\n```\n\n(.*)", section)
        if methods:
            text += "\n| method | meaning |\n| --- | --- |\n"
            text += "".join(
                f"| `{re.sub(r'::(mlir|spool)::|::(?=std)', '', code)}` | {meaning} |\n" for code, meaning in methods
            )
        if name not in BASE_INTERFACES:
            text += "\nOps: " + ", ".join(f"`{op}`" for op, has in ops if f"`{record}`" in has) + ".\n"
        sections[name] = text
    return INTERFACES_INTRODUCTION + "\n".join(
        sections[name] for name in sorted(sections, key=lambda name: (name != BASE_INTERFACES[0], name))
    )


def make_dialect_page(build: Path) -> str:
    text = read_generated(build, "Dialect/IR/dialect.md").replace("## Operations\n", OPERATIONS_INTRODUCTION)
    text = re.sub(TABLES, merge_tables, text, flags=re.MULTILINE)
    return re.sub(r"#### Cases:\n\n((?:\|.*\n)+)", list_cases, text).strip() + "\n" + make_interfaces_section(build)


def make_pages(build: Path) -> dict[str, str]:
    groups = [f"\n## {title}\n\n{read_generated(build, name)}" for title, name in PASS_GROUPS.items()]
    return {
        "dialect.md": NOTICE + make_dialect_page(build),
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
