"""Print each #include under ROOT that the table of folders in PAGE forbids: check_layers.py PAGE ROOT"""

import re
import sys
from pathlib import Path

page, root = (Path(word).resolve() for word in sys.argv[1:])
PREFIXES = {
    "MLIR": ("mlir/", "mlir-c/", "llvm/", "llvm-c/"),
    "protobuf": ("google/",),
    "LevelDB": ("leveldb/",),
    "Runtime": ("spool-c/Library.h",),
    "Embed": ("spool-c/Dialects.h",),
}

allowed = {}
table = page.read_text().split("\n## ")[0]
for folder, uses in re.findall(r"(?m)^\| `([\w/]+)` \|.*\|(.*)\|$", table):
    names = set(re.findall(r"[\w/+]+", uses))
    for used in re.findall(r"`(.+?)`", uses):
        if used not in allowed:
            sys.exit(f"{folder} names {used}, which is not above it in the table")
        names |= allowed[used] - {"protobuf", "LevelDB"}
    allowed[folder] = names | {folder}


def find_owner(header):
    for name, prefixes in PREFIXES.items():
        if header.startswith(prefixes):
            return name
    inner = re.sub(r"^(spool|lib)/", "", header)
    return next((folder for folder in allowed if inner != header and inner.startswith(folder + "/")), None)


for path in sorted(path for top in ("include", "lib", "tools", "python") for path in (root / top).rglob("*")):
    if path.suffix not in (".cpp", ".h", ".td"):
        continue
    name = path.relative_to(root).as_posix()
    folder = find_owner(name.removeprefix("include/"))
    if not folder and name.startswith(("include/", "lib/")):
        print(f"{name} is in no folder of the table")
    for header in re.findall(r'(?m)^#?include ["<](.+)[">]', path.read_text()):
        nearby = (path.parent / header).resolve()
        if nearby.is_relative_to(root / "lib") and nearby.exists():
            owner = find_owner(nearby.relative_to(root).as_posix())
            if owner != folder:
                print(f"{name} includes a private header of {owner}")
        elif folder and (owner := find_owner(header)) and owner not in allowed[folder]:
            print(f"{name} may not use {owner}")
