"""Hold the run-time rules in a folder of .td files to the tests in a folder of .mlir files: check_rules.py OPS TESTS

A function called @array_read_r1, or @array_read_r1_anything, is a test of rule R1 of spool.array_read.
"""

import re
import sys
from pathlib import Path


def read(folder, pattern):
    return "\n".join(path.read_text() for path in sorted(Path(folder).rglob(pattern)))


def find_rules(text):
    """Pairs such as ("array_read", "R1"). A rule is an item of an op's description that starts (R1) or (C2, R1)."""
    for definition in re.split(r"(?m)^def ", text)[1:]:
        for labels in re.findall(r"(?m)^ *- \(([CR\d, ]+)\)", definition):
            op = re.search(r'<\s*"(\w+)"', definition)[1]
            yield from ((op, label) for label in re.findall(r"R\d+", labels))


def main():
    rules = set(find_rules(read(sys.argv[1], "*.td")))
    tested, faults = set(), []
    for name, body in re.findall(r"(?ms)^func\.func @(\w+)(.*?)^}", read(sys.argv[2], "*.mlir")):
        if not (named := re.fullmatch(r"(\w+?)_r(\d+)(_\w+)?", name)):
            continue
        op, label = named[1], f"R{named[2]}"
        if (op, label) not in rules:
            faults.append(f"@{name} names {op} {label}, which is not a rule")
        elif not re.search(rf"\bspool\.{op}\b", body):
            faults.append(f"@{name} does not use spool.{op}")
        else:
            tested.add((op, label))
    faults += [f"{op} {label} has no test: add @{op}_{label.lower()}" for op, label in sorted(rules - tested)]
    print(*faults, f"{len(tested)} of {len(rules)} rules have a test", sep="\n")
    return 1 if faults or not rules else 0


if __name__ == "__main__":
    sys.exit(main())
