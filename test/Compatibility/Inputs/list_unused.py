"""Print the parts of the dialect that none of the files uses: list_unused.py RECORDS.json Spool.h FILE ..."""

import json
import re
import subprocess
import sys
from pathlib import Path

records_path, header_path, *files = sys.argv[1:]
records = json.loads(Path(records_path).read_text())
# The generic form shows every attribute by name, and the custom form the values of enumerations.
printed = "".join(
    subprocess.run(["spool-opt", file, *form], stdout=subprocess.PIPE, text=True, check=True).stdout
    for file in files
    for form in ([], ["--mlir-print-op-generic"])
)


def instances(kind):
    return [records[name] for name in records["!instanceof"][kind]]


def require(part, pattern):
    if not re.search(pattern, printed):
        print(part)


for op in instances("Spool_Op"):
    name = f"spool.{op['opName']}"
    require(f"op {name}", f'"{name}"')
    for constraint, argument in op["arguments"]["args"]:
        if "Attr" in records[constraint["def"]]["!superclasses"]:
            require(f"attribute {argument} of {name}", rf'"{name}"\(.*<{{(.*, )?{argument}\b')
for kind, sign in ("TypeDef", "!"), ("AttrDef", "#"):
    for definition in instances(kind):
        name = f"{sign}spool.{definition['mnemonic']}"
        require(f"type {name}", rf"{name}\b")
for case in instances("EnumCase"):
    require(f"value {case['symbol']}", rf"spool\..* {case['symbol']}\b")
for name in re.findall(r'Attr = "(spool\.\w+)"', Path(header_path).read_text()):
    require(f"attribute {name}", rf"{name}\b")
