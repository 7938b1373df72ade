"""Pack each group of cases in ../recorded/ into ../GROUP.tar.xz. The same files give the same archive."""

import io
import tarfile
from pathlib import Path

CASES = Path(__file__).resolve().parents[1]


def pack(group):
    with tarfile.open(CASES / f"{group.name}.tar.xz", "w:xz", format=tarfile.GNU_FORMAT) as archive:
        for path in sorted(path for path in group.rglob("*") if path.is_file()):
            entry = tarfile.TarInfo(str(path.relative_to(group.parent)))
            entry.size = path.stat().st_size
            archive.addfile(entry, io.BytesIO(path.read_bytes()))


if __name__ == "__main__":
    for group in (CASES / "recorded").iterdir():
        pack(group)
