"""Run programs that reach each kind of kernel, and compare them with NumPy.

    compare_targets.py SCRATCH [SPOOL_RUN_FLAGS ...]

Prints each program's remarks on its kernels, its errors, and its counts of launches and waits.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

SCRATCH, FLAGS = Path(sys.argv[1]), sys.argv[2:]
PROGRAMS = Path(__file__).with_name("programs.mlir")
random = np.random.default_rng(1)


def normal(*shape):
    return random.standard_normal(shape).astype(np.float32)


def run(name, inputs, count):
    words = ["spool-run", PROGRAMS, f"--signature={name}", "--stats", "--remarks", *FLAGS]
    for index, value in enumerate(inputs):
        np.save(SCRATCH / f"in{index}.npy", value)
        words.append(f"--input=arg{index}={SCRATCH}/in{index}.npy")
    words += [f"--output=result{index}={SCRATCH}/out{index}.npy" for index in range(count)]
    done = subprocess.run(words, capture_output=True, text=True)
    return done, [np.load(SCRATCH / f"out{index}.npy") for index in range(count) if done.returncode == 0]


def check(name, inputs, *wanted):
    print(f"@{name}")
    done, outputs = run(name, inputs, len(wanted))
    print(done.stderr, end="")
    assert done.returncode == (0 if wanted else 1), done.stderr
    for got, want in zip(outputs, wanted, strict=True):
        assert got.shape == np.shape(want)
        np.testing.assert_allclose(got, want, rtol=0, atol=1e-4 * np.abs(want).max(initial=0), err_msg=name)
    if wanted:
        print("launches {launches}, waits {synchronizations}".format(**json.loads(done.stdout)))
        for first, second in zip(outputs, run(name, inputs, len(wanted))[1], strict=True):
            assert first.tobytes() == second.tobytes(), f"{name} differs from run to run"


def recur(state, weights, steps):
    total = np.zeros(len(weights))
    for _ in range(steps):
        state = np.tanh(state @ weights)
        total = total + state.sum(0)
    return state, total


for rows in 131, 0:
    a, b = normal(rows, 37), normal(150, 37)
    check("product", [a, b], a @ b.T)
a, b = normal(40, 70, 19), normal(40, 19, 65)
check("batched_product", [a, b], a @ b)

for rows in 5001, 3, 0:
    x = normal(rows, 7, 5)
    check("sums", [x], x.sum((0, 1), np.float64), x.sum((0, 2), np.float64))

state, weights = normal(6, 40), normal(40, 40) / 7
for steps in 9, 0:
    check("rows", [state, weights, np.int64(steps)], *recur(state, weights, steps))
state, weights = normal(1, 300), normal(300, 300) / 20
check("large_weights", [state, weights], recur(state, weights, 4)[0])

table, picks = normal(5, 8, 40), np.array([4, 0, 4, 2])
check("lookup", [table, picks], table[picks].sum(0))
check("lookup", [table, np.array([4, 0, -(10**12), 7])])

# More steps than one launch takes.
check("count_down", [np.arange(70000, 70040, dtype=np.float32)], np.arange(40), 70000)

# An upload of more than 16 MiB would be a wait too.
x = normal(6, 800, 800)
check("running_loss", [x], np.square(x, dtype=np.float64).sum())
check("scalar_steps", [x[0, 0]], np.cumsum(x[0, 0]))

start = np.arange(20000, 20040, dtype=np.float32)
check("growing_list", [start, np.int64(-1)], start - np.arange(2, 20000, 3)[:, None])
check("growing_list", [start, np.int64(6000)])

a, b = np.array([1e-7, 3e-6, -2e-5, 4e-5], np.float16), np.array([2e-7, 1e-6, 0, 5e-5], np.float16)
check("small_halves", [a, b], np.where(a < b, -a, b), a + b)

# The second takes more than one launch, and ends at the largest i32.
for first, end, stride in (5, -3, 2), (-(2**31), 2**31 - 1, 65535), (-7, 20, 4):
    check("strides", np.int32([first, end, stride]), np.full(8, sum(range(first, end, stride))))
