"""Link a static library with every function for a CPU in use, and check the size of the result."""

import re
import subprocess
import sys
from pathlib import Path

archive, abi, limit = sys.argv[1:]
symbols = subprocess.check_output(["llvm-nm", "--defined-only", "--just-symbol-name", archive], text=True).split()
wanted = {
    f"spool{name}" for name in re.findall(r"^SPOOL_FUNCTION\((?!Device)(\w+)", Path(abi).read_text(), re.MULTILINE)
}
roots = [symbol for symbol in symbols if symbol.partition(".")[0] in wanted]
assert len(roots) == len(wanted) > 40
flags = [f"-u{root}" for root in [*roots, "decay_library"]]
subprocess.run(["clang++", "-shared", "-s", "-Wl,--gc-sections", *flags, archive, "-o", "all.so"], check=True)
size = Path("all.so").stat().st_size
print(size, "bytes")
assert size < int(limit)
