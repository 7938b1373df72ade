#!/usr/bin/env python3
"""Print what compare.py or models.py wrote with --json as a table, and draw it: chart.py FILE CHART.svg"""

import json
import math
import statistics
import sys
from pathlib import Path

NAMES = {
    "tensorflow": "TensorFlow",
    "xla": "XLA",
    "jax": "JAX",
    "pytorch": "PyTorch",
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "spool": "Spool",
}
LEFT, TOP, ROW, PER_DOUBLING = 140, 44, 22, 70


def draw(ratios: dict[str, float]) -> str:
    bottom = TOP + ROW * len(ratios)
    doublings = math.ceil(math.log2(max(ratios.values())))
    width = LEFT + PER_DOUBLING * (doublings + 1)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 28}" font-family="sans-serif" '
        'font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="24" font-weight="bold">Time of the fastest peer divided by Spool\'s</text>',
    ]
    for doubling in range(doublings + 1):
        x = LEFT + PER_DOUBLING * doubling
        parts.append(f'<path d="M{x} {TOP}V{bottom}" stroke="#ddd"/>')
        parts.append(f'<text x="{x}" y="{bottom + 16}" text-anchor="middle" fill="#555">{2**doubling}</text>')
    for row, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        y, length = TOP + ROW * row, PER_DOUBLING * max(math.log2(ratio), 0)
        parts.append(f'<text x="{LEFT - 8}" y="{y + 15}" text-anchor="end">{name}</text>')
        parts.append(f'<rect x="{LEFT}" y="{y + 3}" width="{length:.0f}" height="{ROW - 6}" fill="#3572a5"/>')
        parts.append(f'<text x="{LEFT + length + 6:.0f}" y="{y + 15}">{ratio:.1f}</text>')
    return "\n".join([*parts, "</svg>\n"])


def describe_costs(row: dict) -> tuple[str, str]:
    """The heading and the cell of the last column."""
    ours = row["spool"]
    if "warm_s" in ours:
        cell = f"{1e3 * ours['first_s']:.0f}, {1e3 * ours['warm_s']:.0f}; {ours['peak_mb']:.0f}"
        return "first answer: cold, warm; MB: Spool, ONNX Runtime", f"{cell}, {row['onnxruntime']['peak_mb']:.0f}"
    if "first_s" in ours:
        cells = [row[each] for each in ("spool", "xla") if isinstance(row.get(each), dict)]
        return "first answer: Spool, XLA", ", ".join(f"{1e3 * cell['first_s']:.0f}" for cell in cells)
    return "Spool's compile time", f"{ours['compile_ms']:.0f}"


def main() -> None:
    table, ratios = json.loads(Path(sys.argv[1]).read_text()), {}
    contenders = [contender for contender in NAMES if any(contender in row for row in table.values())]
    last = describe_costs(next(iter(table.values())))[0]
    print(
        "| workload |", " | ".join(NAMES[contender] for contender in contenders), f"| fastest peer / Spool | {last} |"
    )
    print("| --- |" + " ---: |" * (len(contenders) + 2))
    for name, row in table.items():
        times = {contender: cell["run_ms"] for contender, cell in row.items() if isinstance(cell, dict)}
        cells = [f"{float(f'{times[each]:.3g}'):g}" if each in times else row.get(each, "-") for each in contenders]
        ratios[name] = min(time for contender, time in times.items() if contender != "spool") / times["spool"]
        print(f"| {name} |", " | ".join(cells), f"| {ratios[name]:.2f} | {describe_costs(row)[1]} |")
    print(f"\nThe geometric mean of the ratios is {statistics.geometric_mean(ratios.values()):.2f}.")
    Path(sys.argv[2]).write_text(draw(ratios))


if __name__ == "__main__":
    main()
