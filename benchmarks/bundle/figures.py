"""The results of a run: saved after every row, and shown as tables."""

from __future__ import annotations

import json
from pathlib import Path

HOST, RESIDENT = "host to host", "on the device"
PEERS = "pytorch", "jax"
CONTENDERS = *PEERS, "spool"


class Figures:
    """`data` has a section of rows by name for "cases", "sanitizer" and each contender. A bad row has a "fault"."""

    def __init__(self, path: Path, data: dict) -> None:
        self.path, self.data = path, data
        self.save()

    def save(self) -> None:
        """The file is whole at every moment, whenever the process is killed."""
        draft = self.path.with_name(f"{self.path.name}.new")
        draft.write_text(json.dumps(self.data, indent=1))
        draft.replace(self.path)

    def add(self, section: str, name: str, row: dict) -> None:
        self.data[section][name] = row
        self.save()
        if "fault" in row:
            print(
                f"{section} fails on {name}" if section in PEERS else f"FAIL {name}", row["fault"], sep=": ", flush=True
            )
        elif HOST in row:
            times = ", ".join(f"{row[place]:.3f} ms {place}" for place in (HOST, RESIDENT) if place in row)
            print(f"{section} runs {name} in {times}", flush=True)

    def note(self, text: str) -> None:
        self.data["notes"].append(text)
        self.save()


def count_faults(rows: dict[str, dict]) -> int:
    return sum("fault" in row for row in rows.values())


def print_row(name: str, cells: list[str] | tuple[str, ...], end: str = "") -> None:
    print(name.ljust(30) + "".join(cell.rjust(11) for cell in cells) + (f"   {end}" if end else ""))


def get_rows(data: dict, name: str) -> list[dict]:
    return [data[contender].get(name, {}) for contender in CONTENDERS]


def print_times(data: dict, place: str) -> None:
    print()
    print_row(f"{place}, ms", CONTENDERS, "fastest peer / spool")
    for name in data["spool"]:
        *others, ours = rows = get_rows(data, name)
        times = [row[place] for row in others if place in row]
        cells = [f"{row[place]:.3f}" if place in row else "fails" if "fault" in row else "-" for row in rows]
        print_row(name, cells, f"{min(times) / ours[place]:.2f}x" if times and place in ours else "")


def print_rates(data: dict, work: str, title: str, unit: float) -> None:
    """Each call is timed from the host, so a rate includes its launches and its wait."""
    names = [name for name, row in data["spool"].items() if work in row and RESIDENT in row]
    if names:
        print()
        print_row(title, CONTENDERS)
    for name in names:
        amount = data["spool"][name][work]
        cells = [
            f"{1e3 * amount / row[RESIDENT] / unit:.1f}" if RESIDENT in row else "-" for row in get_rows(data, name)
        ]
        is_cached = work == "bytes" and amount <= data["device"]["cache_bytes"]
        print_row(name, cells, "fits in the cache" if is_cached else "")


def print_counts(data: dict) -> None:
    print()
    print_row("a warm call on the device", ("launches", "waits", "bytes up", "bytes down"))
    for name, row in data["spool"].items():
        if stats := row.get("stats", {}).get(RESIDENT):
            keys = "launches", "synchronizations", "uploaded_bytes", "downloaded_bytes"
            is_cooperative = any("in teams of" in remark for remark in row["remarks"])
            print_row(name, [str(stats[key]) for key in keys], "cooperative" if is_cooperative else "")


def show(data: dict) -> None:
    device = data["device"]
    if data["spool"]:
        print_times(data, HOST)
    if any(RESIDENT in row for row in data["spool"].values()):
        print_times(data, RESIDENT)
        print_counts(data)
        print_rates(data, "flops", "TFLOP/s (pytorch is cuBLAS)", 1e12)
        if device.get("bytes_per_second"):
            title = f"% of the memory's {device['bytes_per_second'] / 1e9:.0f} GB/s"
            print_rates(data, "bytes", title, device["bytes_per_second"] / 100)
    print(f"\ncompiled for {data['arch']}" + (f", and run on {device['name']}" if device else ""))
    cases, failed = data["cases"], count_faults(data["cases"])
    refused = sum("refusal" in row for row in cases.values())
    print(f"{len(cases) - failed} cases passed ({refused} of them refused when compiled), {failed} failed")
    for tool in sorted({row["tool"] for row in data["sanitizer"].values()}):
        rows = [row for row in data["sanitizer"].values() if row["tool"] == tool]
        clean = sum(len(row["models"]) for row in rows if "fault" not in row)
        print(f"{tool}: {clean} of {sum(len(row['models']) for row in rows)} models are in batches with no report")
    for note in data["notes"]:
        print(note)
    if not data["ended"]:
        print("the run was cut off")


def is_sound(data: dict) -> bool:
    return not any(count_faults(data[section]) for section in ("cases", "spool", "sanitizer"))
