"""Print each #include under ROOT that the table of layers in PAGE forbids, and any cycle: check_layers.py PAGE ROOT"""

import graphlib
import re
import sys
from pathlib import Path

page, root = (Path(word).resolve() for word in sys.argv[1:])
# Only a folder that names one of these may use it.
LIBRARIES = {"protobuf": "google/", "LevelDB": "leveldb/", "OpenCL": "CL/", "Eigen": ("Eigen/", "unsupported/")}
PREFIXES = {
    **LIBRARIES,
    "MLIR": ("mlir/", "mlir-c/", "llvm/", "llvm-c/"),
    "Runtime": "spool-c/Library.h",
    "Embed": "spool-c/Dialects.h",
    "Import/Source": "spool/Compiler/TensorData.h",
}

allowed = {}
table = page.read_text().split("\n## Layers\n")[1]
for folder, uses in re.findall(r"(?m)^\| `([\w/]+)` \|.*\|(.*)\|$", table):
    names = set(re.findall(r"[\w/-]+", uses))
    for used in re.findall(r"`(.+?)`", uses):
        if used not in allowed:
            sys.exit(f"{folder} names {used}, which is not above it in the table")
        names |= allowed[used] - LIBRARIES.keys()
    allowed[folder] = names | {folder}


def find_owner(header):
    for name, prefixes in PREFIXES.items():
        if header.startswith(prefixes):
            return name
    inner = re.sub(r"^(spool|lib)/", "", header)
    return max((each for each in allowed if inner != header and inner.startswith(each + "/")), key=len, default=None)


def name_unit(path):
    """The same for a header and its source."""
    return re.sub(r"^(include/spool|lib)/|\.\w+$", "", path.relative_to(root).as_posix())


used_units = {}
for path in sorted(path for top in ("include", "lib", "tools", "python") for path in (root / top).rglob("*")):
    if path.suffix not in (".cpp", ".def", ".h", ".td"):
        continue
    name, text = path.relative_to(root).as_posix(), path.read_text()
    folder = find_owner(name.removeprefix("include/"))
    if not folder and name.startswith(("include/", "lib/")):
        print(f"{name} is in no folder of the table")
    if folder != "Import/TensorFlow" and re.search(r"\btf::(?!Model\b)", text):
        print(f"{name} names a type of the TensorFlow importer")
    for header in re.findall(r'(?m)^#?include ["<](.+)[">]', text):
        places = (path.parent, root / "lib" / (folder or ""), root / "include")
        found = next(((place / header).resolve() for place in places if (place / header).exists()), None)
        if found and name_unit(found) != name_unit(path):
            used_units.setdefault(name_unit(path), []).append(name_unit(found))
        if found and found.is_relative_to(root / "lib"):
            owner = find_owner(found.relative_to(root).as_posix())
            if owner != folder:
                print(f"{name} includes a private header of {owner}")
        elif folder and (owner := find_owner(header)) and owner not in allowed[folder]:
            print(f"{name} may not use {owner}")
try:
    graphlib.TopologicalSorter(used_units).prepare()
except graphlib.CycleError as error:
    print("these use each other:", ", ".join(sorted(set(error.args[1]))))
