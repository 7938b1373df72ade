"""Check when spool-run takes code from the cache. A run that does not, writes the entry anew."""

import os
import subprocess
from pathlib import Path

CACHE = Path("cache").absolute()
FOLDER = CACHE / f"code-{os.geteuid()}"


def run(number, *flags, **environment):
    Path("main.mlir").write_text(f"""func.func @main() -> tensor<i32> {{
      %0 = arith.constant dense<{number}> : tensor<i32>
      return %0 : tensor<i32>
    }}""")
    chosen = {name: value for name, value in os.environ.items() if name != "SPOOL_CACHE_DIR"}
    chosen |= environment or {"SPOOL_CACHE_DIR": str(CACHE)}
    done = subprocess.run(["spool-run", "main.mlir", *flags], env=chosen, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[1] == str(number)
    assert flags or not done.stderr


def list_entries():
    return {path: path.lstat().st_ino for path in FOLDER.iterdir()}


def is_used(number):
    before = list_entries()
    run(number)
    return list_entries() == before


run(1, "--benchmark")
run(1, "--remarks")
run(1, SPOOL_CACHE_DIR="", XDG_CACHE_HOME=str(CACHE))
assert not CACHE.exists()
run(1, XDG_CACHE_HOME=str(Path("home").absolute()))
assert len(list(Path("home/spool").glob("*/*"))) == 1

run(1)
(entry,) = list_entries()
assert is_used(1) and entry.stat().st_mode & 0o777 == 0o600
assert not is_used(2)
(other,) = list_entries().keys() - {entry}
run(1, "-O0")
assert len(list_entries()) == 3

whole = entry.read_bytes()
for damaged in b"", whole[:20], whole[:-1], whole[:-1] + b"?", other.read_bytes():
    entry.write_bytes(damaged)
    assert not is_used(1) and entry.read_bytes() == whole
entry.chmod(0o666)
assert not is_used(1)
entry.rename("elsewhere")
entry.symlink_to(Path("elsewhere").absolute())
assert not is_used(1)
if os.geteuid() == 0:
    os.chown(entry, 1, 1)
    assert not is_used(1)

# A folder that others may write to is left alone, and so is one that cannot be made.
FOLDER.chmod(0o777)
assert is_used(3)
FOLDER.chmod(0o700)
run(3, SPOOL_CACHE_DIR=str(entry))

# The oldest entries go when there are too many bytes, but no file that is not an entry.
for name in "old.spool-code", "notes.txt":
    with (FOLDER / name).open("wb") as file:
        file.truncate(1 << 30)
    os.utime(FOLDER / name, (0, 0))
run(4)
assert (FOLDER / "notes.txt").exists() and not (FOLDER / "old.spool-code").exists() and is_used(1)
(FOLDER / "notes.txt").unlink()
