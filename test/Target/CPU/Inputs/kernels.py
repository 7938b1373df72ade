"""Compare kernels of awkward shapes and layouts with NumPy.

The values are small whole numbers, so every order of summing gives the same answer.
"""

import numpy as np
from harness import ELEMENTS, run, type_of, write_loops

SIZES = [1, 2, 3, 7, 8, 13, 24, 33, 100]
FORMS = [
    "mk,kn->mn",
    "mk,nk->mn",
    "km,kn->mn",
    "bmk,bkn->bmn",
    "bmk,bnk->bmn",
    "mk,k->m",
    "mn,nm->mn",
    "abc,b->abc",
    "abc,c->cab",
    "abc,abc->b",
    "abc,ab->c",
    "ab,ab->",
]
# Large enough for threads, panels with padding, row blocks and split reductions.
LARGE = [
    ("mk,kn->mn", {"m": 37, "k": 130, "n": 257}),
    ("mk,nk->mn", {"m": 700, "k": 300, "n": 500}),
    ("km,kn->mn", {"m": 200, "k": 33, "n": 100}),
    ("mk,kn->mn", {"m": 1, "k": 300, "n": 700}),
    # Blocks: a last one of each kind, several loops of each kind, and an output that is turned.
    ("mk,kn->mn", {"m": 401, "k": 1100, "n": 70}),
    ("mk,nk->mn", {"m": 11, "k": 531, "n": 203}),
    ("mk,kn->nm", {"m": 45, "k": 290, "n": 99}),
    ("mk,kn->mn", {"m": 600, "k": 0, "n": 600}),
    ("mbk,nbk->bmn", {"b": 3, "m": 67, "k": 40, "n": 131}),
    ("abck,kcn->abn", {"a": 5, "b": 7, "c": 150, "k": 3, "n": 90}),
    ("mk,nk->mn", {"m": 3, "k": 700, "n": 1001}),
    # Squares that registers turn.
    ("nm,mn->mn", {"m": 83, "n": 45}),
    ("abc,c->cab", {"a": 3, "b": 21, "c": 50}),
    ("abc,abc->c", {"a": 9, "b": 1000, "c": 19}),
    ("ab,ab->b", {"a": 8192, "b": 19}),
    ("a,a->", {"a": 100_003}),
    ("ab,ab->b", {"a": 2053, "b": 11}),
    ("ab,b->ab", {"a": 1001, "b": 257}),
    ("mk,kn->mn", {"m": 3, "k": 0, "n": 5}),
    ("mk,kn->mn", {"m": 0, "k": 4, "n": 5}),
]


def write_kernel(number, form, left, right, result, dynamic):
    """A function body's lines that compute %r<number>."""
    element, out = ELEMENTS[result.dtype.name], type_of(result)
    suffix, zero = ("f", "0.0") if result.dtype.kind == "f" else ("i", "0")
    loose = type_of(result, dynamic)
    return f"""
  %z{number} = arith.constant {zero} : {element}
  %f{number} = linalg.fill ins(%z{number} : {element}) outs(%c{number} : {loose}) -> {loose}
  %g{number} = linalg.generic {write_loops(form)}
      ins(%a{number}, %b{number} : {type_of(left, dynamic)}, {type_of(right, dynamic)}) outs(%f{number} : {loose}) {{
  ^bb0(%x: {element}, %y: {element}, %total: {element}):
    %term = arith.mul{suffix} %x, %y : {element}
    %sum = arith.add{suffix} %total, %term : {element}
    linalg.yield %sum : {element}
  }} -> {loose}
  %r{number} = tensor.cast %g{number} : {loose} to {out}"""


def check(cases, dynamic, rng):
    inputs, wanted, arguments, lines = [], [], [], []
    for number, (form, sizes, dtype) in enumerate(cases):
        shapes = [[sizes[loop] for loop in each] for each in form.split("->")[0].split(",")]
        left, right = (rng.integers(-3, 4, shape).astype(dtype) for shape in shapes)
        result = np.asarray(np.einsum(form, left, right))
        for name, value in zip("abc", [left, right, result], strict=False):
            inputs.append(value if name != "c" else np.ones_like(value))
            arguments.append(f"%{name}{number}: {type_of(value, dynamic)}")
        wanted.append(result)
        lines.append(write_kernel(number, form, left, right, result, dynamic))
    types = ", ".join(map(type_of, wanted))
    results = ", ".join(f"%r{number}" for number in range(len(cases)))
    text = f"func.func @main({', '.join(arguments)}) -> ({types}) {{{''.join(lines)}\n  return {results} : {types}\n}}"
    for case, got, want in zip(cases, run(text, inputs, len(cases)), wanted, strict=False):
        np.testing.assert_array_equal(got, want, err_msg=f"{case}, dynamic: {dynamic}")


def main():
    rng = np.random.default_rng(0)
    dtypes = [np.float32, np.float32, np.float64, np.int32, np.int8]
    cases = [(form, {loop: rng.choice(SIZES) for loop in "abckmn"}, dtype) for form in FORMS for dtype in dtypes]
    cases += [(form, sizes, np.float32) for form, sizes in LARGE]
    cases += [("mk,nk->mn", {"m": 50, "k": 300, "n": 141}, dtype) for dtype in dtypes[2:]]
    cases += [("nm,mn->mn", {"m": 70, "n": 75}, dtype) for dtype in dtypes[2:]]
    for dynamic in (False, True):
        check(cases, dynamic, rng)


main()
