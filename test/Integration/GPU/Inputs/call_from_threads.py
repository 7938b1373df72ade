"""Call a library of @count_down from several threads, and cancel a call that would never end."""

import copy
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[4] / "benchmarks/bundle"))

from model import Model

start = np.arange(900, 940, dtype=np.float32)
with Model(sys.argv[1], "count", [start], 0) as model, ThreadPoolExecutor(3) as pool:

    def call(_):
        own = copy.copy(model)
        own.outputs = type(model.outputs)()
        own.call()
        return int(own.copy_outputs()[1])

    print(*pool.map(call, range(6)))
    # Subtracting 1 no longer changes this.
    start[0] = 1e9
    endless = pool.submit(model.call)
    while not wait([endless], timeout=0.05).done:
        model.library.cancel(model.handle)
    print(endless.exception())
    start[0] = 7
    print(call(0))
