"""Hold the inline math functions to the bound that docs/architecture.md gives."""

import math

import numpy as np
from harness import run, type_of

# The largest relative error, in units of the type's epsilon.
BOUND = 3
FUNCTIONS = {"exp": np.exp, "expm1": np.expm1, "log": np.log, "log1p": np.log1p, "tanh": np.tanh}
FUNCTIONS |= {"sin": np.sin, "cos": np.cos}
FUNCTIONS |= {name: np.vectorize(getattr(math, name)) for name in ("erf", "erfc")}
REFERENCES = FUNCTIONS | {"sigmoid": lambda x: 1 / (1 + np.exp(-x))}


def sample(dtype):
    """Numbers of every exponent and sign, more of those that matter most, and the special ones."""
    rng = np.random.default_rng(0)
    spread = np.frombuffer(rng.bytes(8_000_000), dtype)
    spread = spread[np.abs(spread) >= np.finfo(dtype).tiny]
    dense = [np.linspace(-edge, edge, 200_001) for edge in (1, 20, 110, 760)]
    return np.concatenate([spread, *dense, [0, -0.0, np.inf, -np.inf, np.nan]]).astype(dtype)


def check(dtype):
    x = sample(dtype)
    kind = type_of(x)
    kinds = ", ".join([kind] * len(REFERENCES))
    text = f"""func.func @main(%x: {kind}) -> ({kinds}) {{
      {" ".join(f"%{name} = math.{name} %x : {kind}" for name in FUNCTIONS)}
      %one = arith.constant dense<1.0> : {kind}
      %0 = arith.negf %x : {kind}
      %1 = math.exp %0 : {kind}
      %2 = arith.addf %one, %1 : {kind}
      %sigmoid = arith.divf %one, %2 : {kind}
      return {", ".join(f"%{name}" for name in REFERENCES)} : {kinds}
    }}"""
    limits = np.finfo(dtype)
    for (name, reference), got in zip(REFERENCES.items(), run(text, [x], len(REFERENCES)), strict=True):
        want = reference(x.astype(np.longdouble))
        finite = np.isfinite(want.astype(dtype))
        np.testing.assert_array_equal(got[~finite], want[~finite].astype(dtype), err_msg=name)
        assert (np.signbit(got) == np.signbit(want))[x == 0].all(), name
        # Results below the smallest normal number are flushed to zero.
        error = np.maximum(np.abs(got[finite] - want[finite]) - limits.tiny, 0)
        worst = np.max(error / np.maximum(np.abs(want[finite]), limits.tiny)) / limits.eps
        print(f"{name} {limits.dtype}: {worst:.2f}")
        assert worst <= BOUND


with np.errstate(all="ignore"):
    check(np.float32)
    check(np.float64)
