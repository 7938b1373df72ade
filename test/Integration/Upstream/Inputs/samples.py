"""The programs in samples/, each of which is written as some front end or upstream transform would."""

from pathlib import Path

import numpy as np
from running import check, finish, normal

SAMPLES = Path(__file__).parent / "samples"


def sample(name, inputs, want, says=None):
    check(name, (SAMPLES / f"{name}.mlir").read_text(), inputs, want, says)


xs, w, start = normal(16, 2, 32), normal(32, 32), normal(2, 32)
state = start
for x in xs:
    state = np.tanh(x @ w + state)
for name in "in_jax_style_scan", "through_collapse_shape", "with_clamped_index", "with_constant_zeros":
    sample(f"hoist_{name}", [xs, w, start], state, ": hoisted: one product")

state, total = start, 0
for x in xs[::-1]:
    state = np.tanh(state + x)
    total = total + x.T @ state
sample("sink_in_jax_style_gradient", [xs, start], total, ": sunk:")

x = normal(6, 8)
sample("runs_pack_and_unpack", [x], x * x)
sample("runs_vector_ops_on_tensors", [x[0]], x[0] * x[0])
x = normal(3, 5)
sample("runs_softmax", [x + 100], np.exp(x) / np.exp(x).sum(1, keepdims=True))
finish()
