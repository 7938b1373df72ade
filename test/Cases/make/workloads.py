"""The benchmark's workloads at small sizes, with their lengths left unknown."""

import sys
from pathlib import Path

from casefile import CASES, v2_graph, write_case

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "benchmarks"))

import tf_workloads
from inputs import SEQUENCES, SIZES, make_inputs

SMALL = {
    "lstm_stream": {"steps": 24, "features": 8, "hidden": 16},
    "lstm_train": {"steps": 6, "batch": 13, "features": 8, "hidden": 16},
    "gru_train": {"steps": 24, "features": 8, "hidden": 16},
    "crf_train": {"steps": 24, "batch": 5, "tags": 9},
    "kalman": {"steps": 24},
    "returns": {"steps": 24},
    "ode_train": {"end": 1},
    "decode": {"steps": 12, "hidden": 16, "vocabulary": 40},
    "scatter_gather": {"rows": 40, "width": 33},
    "sparse_slice_grad": {"entries": 600, "side": 50},
}

for name, sizes in SMALL.items():
    SIZES[name].update(sizes)
    inputs = make_inputs(name)
    shapes = {key: [None, *value.shape[1:]] for key, value in inputs.items() if key in SEQUENCES}
    write_case(CASES / "workloads" / name, f"{name}, small", *v2_graph(getattr(tf_workloads, name), inputs, shapes))
