"""A recurrent step and its weights' gradient, in the spellings of other front ends."""

import itertools

import numpy as np
from running import check, finish, normal, tensor, transform

STEPS, DEPTH, WIDTH = 6, 24, 16
PRELUDE = """
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c2 = arith.constant 2 : index
%i0 = arith.constant 0 : i32
%i1 = arith.constant 1 : i32
%l0 = arith.constant 0 : i64
%l1 = arith.constant 1 : i64
%zero = arith.constant 0.0 : f32
%n = tensor.dim %xs, AXIS : !xs
%n32 = arith.index_cast %n : index to i32
%n64 = arith.index_cast %n : index to i64
%top = arith.subi %n, %c1 : index
"""

# Each runs STEP with the index %t, from the state %s to %next.
LOOPS = {
    "for": "%r = scf.for %t = %c0 to %n step %c1 iter_args(%s = %s0) -> !s { STEP scf.yield %next : !s }",
    "for_i64": """%r = scf.for %i = %l0 to %n64 step %l1 iter_args(%s = %s0) -> !s : i64 {
      %t = arith.index_cast %i : i64 to index STEP scf.yield %next : !s }""",
    "for_from_one": """%end = arith.addi %n, %c1 : index
      %r = scf.for %i = %c1 to %end step %c1 iter_args(%s = %s0) -> !s {
      %t = arith.subi %i, %c1 : index STEP scf.yield %next : !s }""",
    "for_with_counter": """%r, %last = scf.for %u = %c0 to %n step %c1 iter_args(%s = %s0, %i = %i0) -> (!s, i32) {
      %t = arith.index_cast %i : i32 to index STEP
      %j = arith.addi %i, %i1 : i32 scf.yield %next, %j : !s, i32 }""",
    "while_widened": """%r, %last:2 = scf.while (%s = %s0, %i = %i0) : (!s, i32) -> (!s, index, i32) {
      %wide = arith.index_cast %i : i32 to index %more = arith.cmpi slt, %wide, %n : index
      scf.condition(%more) %s, %wide, %i : !s, index, i32 } do { ^bb0(%s: !s, %t: index, %i: i32): STEP
      %j = arith.addi %i, %i1 : i32 scf.yield %next, %j : !s, i32 }""",
    "while_unequal": """%r, %last = scf.while (%s = %s0, %t = %c0) : (!s, index) -> (!s, index) {
      %more = arith.cmpi ne, %t, %n : index scf.condition(%more) %s, %t : !s, index
      } do { ^bb0(%s: !s, %t: index): STEP %j = arith.addi %t, %c1 : index scf.yield %next, %j : !s, index }""",
    "while_down": """%r, %last = scf.while (%s = %s0, %i = %n) : (!s, index) -> (!s, index) {
      %more = arith.cmpi ugt, %i, %c0 : index scf.condition(%more) %s, %i : !s, index
      } do { ^bb0(%s: !s, %i: index): %t = arith.subi %n, %i : index STEP
      %j = arith.subi %i, %c1 : index scf.yield %next, %j : !s, index }""",
    "while_carried_condition": """%runs = arith.cmpi slt, %l0, %n64 : i64
      %r, %last = scf.while (%more = %runs, %s = %s0, %i = %l0) : (i1, !s, i64) -> (!s, i64) {
      scf.condition(%more) %s, %i : !s, i64 } do { ^bb0(%s: !s, %i: i64):
      %t = arith.index_cast %i : i64 to index STEP %j = arith.addi %i, %l1 : i64
      %again = arith.cmpi slt, %j, %n64 : i64 scf.yield %again, %next, %j : i1, !s, i64 }""",
    "do_while": """%r, %last = scf.while (%s = %s0, %t = %c0) : (!s, index) -> (!s, index) { STEP
      %j = arith.addi %t, %c1 : index %more = arith.cmpi slt, %j, %n : index
      scf.condition(%more) %next, %j : !s, index } do { ^bb0(%s: !s, %t: index): scf.yield %s, %t : !s, index }""",
    "while_tensors": """%first = arith.constant dense<0> : !i %one = arith.constant dense<1> : !i
      %limit = tensor.from_elements %n32 : !i %yes = arith.constant dense<true> : tensor<1xi1>
      %r, %last:2 = scf.while (%s = %s0, %i = %first, %m = %limit) : (!s, !i, !i) -> (!s, !i, !i) {
      %done = arith.cmpi sge, %i, %m : !i %not = arith.xori %done, %yes : tensor<1xi1>
      %flag = tensor.collapse_shape %not [] : tensor<1xi1> into tensor<i1> %more = tensor.extract %flag[] : tensor<i1>
      scf.condition(%more) %s, %i, %m : !s, !i, !i } do { ^bb0(%s: !s, %i: !i, %m: !i):
      %count = tensor.extract %i[%c0] : !i %t = arith.index_cast %count : i32 to index STEP
      %j = arith.addi %i, %one : !i scf.yield %next, %j, %m : !s, !i, !i }""",
}

CLAMP = "%above = arith.maxsi %raw, %c0 : index %at = arith.minsi %above, %top : index"
WRAP = """%negative = arith.cmpi slt, %k, %i0 : i32 %wrapped = arith.addi %k, %n32 : i32
  %chosen = arith.select %negative, %wrapped, %k : i32 %raw = arith.index_cast %chosen : i32 to index """
# Each gives %at from %t, as its function does.
INDICES = {
    "plain": ("%at = arith.addi %t, %c0 : index", lambda t: t),
    "affine": ("%at = affine.min affine_map<(t)[n] -> (t, n - 1)>(%t)[%n]", lambda t: t),
    "backwards": ("%raw = arith.subi %top, %t : index " + CLAMP, lambda t: STEPS - 1 - t),
    "wrapped": ("%k = arith.index_cast %t : index to i32 " + WRAP + CLAMP, lambda t: t),
    "clamped_at_the_end": ("%raw = arith.addi %t, %c2 : index " + CLAMP, lambda t: min(t + 2, STEPS - 1)),
    "clamped_at_the_start": ("%raw = arith.subi %t, %c1 : index " + CLAMP, lambda t: max(t - 1, 0)),
    "from_the_end": (
        "%u32 = arith.index_cast %t : index to i32 %k = arith.subi %u32, %i1 : i32 " + WRAP + CLAMP,
        lambda t: (t - 1) % STEPS,
    ),
}

# Each gives zeros as %z.
ZEROS = [
    "%z = arith.constant dense<0.0> : !p",
    "%z = tensor.splat %zero : !p",
    "%e = tensor.empty() : !p %z = linalg.fill ins(%zero : f32) outs(%e : !p) -> !p",
    "%e = tensor.empty() : !p %z0 = arith.constant dense<0.0> : tensor<f32>"
    " %z = linalg.broadcast ins(%z0 : tensor<f32>) outs(%e : !p) dimensions = DIMS",
]

SIZES = {"b": 2, "c": 3, "k": DEPTH, "n": WIDTH, "u": 1, "v": 1}
# A named op, and the subscripts of its operands and its result. The operand that has `n` is the weights.
PRODUCTS = [
    ("matmul", "bk,kn,bn"),
    ("matmul", "nk,kb,nb"),
    ("matmul", "uk,kn,un"),
    ("matvec", "nk,k,n"),
    ("vecmat", "k,kn,n"),
    ("batch_matmul", "ubk,ukn,ubn"),
    ("contract", "bk,nk,bn"),
    ("contract", "nk,bk,bn"),
    ("contract", "kb,kn,bn"),
    ("contract", "bck,kn,bcn"),
    ("contract", "buk,nk,nbu"),
]
# The same for a gradient: of the input, of what is computed from it, and of the total.
SUMS = [
    ("contract", "bk,bn,kn"),
    ("contract", "bk,bn,nk"),
    ("matmul", "kb,bn,kn"),
    ("contract", "kb,nb,kn"),
    ("generic", "k,n,kn"),
    ("batch_matmul", "ukb,ubn,ukn"),
    ("contract", "bck,bcn,kn"),
]
STOCK_PASSES = [
    [],
    ["--canonicalize"],
    ["--linalg-generalize-named-ops", "--linalg-fold-unit-extent-dims", "--canonicalize"],
    ["--scf-for-to-while"],
    ["--convert-elementwise-to-linalg", "--linalg-generalize-named-ops", "--linalg-specialize-generic-ops"],
]


def shape(letters):
    return [SIZES[letter] for letter in letters]


def build_product(op, subscripts, operands, start):
    """`operands` are their names, and the result is %p."""
    parts = subscripts.split(",")
    loops = ", ".join(sorted(set("".join(parts))))
    maps = ", ".join(f"affine_map<({loops}) -> ({', '.join(part)})>" for part in parts)
    types = ", ".join(tensor(*shape(part)) for part in parts[:2])
    if op == "generic":
        return f"""%p = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel"]}}
          ins({operands} : {types}) outs({start} : !p) {{ ^bb0(%a: f32, %b: f32, %c: f32):
          %d = arith.mulf %b, %a : f32 %f = arith.addf %d, %c : f32 linalg.yield %f : f32 }} -> !p """
    head = f"linalg.{op} indexing_maps = [{maps}]" if op == "contract" else f"linalg.{op}"
    return f"%p = {head} ins({operands} : {types}) outs({start} : !p) -> !p "


def build_row(letters, axis):
    """Gives %x as a slice of the full rank, which a reshape then drops `axis` from."""
    offsets, sizes = ["%c0"] * len(letters), shape(letters)
    offsets.insert(axis, "%at")
    sizes.insert(axis, 1)
    return f"""%row = tensor.extract_slice %xs[{", ".join(offsets)}] {sizes} {[1] * len(sizes)}
      : !xs to {tensor(*sizes)}
      %sizes = arith.constant dense<{shape(letters)}> : {tensor(len(letters), element="index")}
      %x = tensor.reshape %row(%sizes) : ({tensor(*sizes)}, {tensor(len(letters), element="index")}) -> !x """


def run(number, loop, index, op, subscripts, is_sum):
    first, second, result = subscripts.split(",")
    is_mirrored = "n" in first
    row, other = (second, first) if is_mirrored else (first, second)
    axis, is_dynamic, starts_from_state = int(number % 4 == 3), number % 3 == 2, number % 5 == 4
    xs, w, state = normal(STEPS, *shape(row)), normal(*shape(other)), normal(*shape(result))
    step = INDICES[index][0] + " " + build_row(row, axis)
    step += ZEROS[number % len(ZEROS)].replace("DIMS", str(list(range(len(result))))) + " "
    if is_sum:
        step += """%t32 = arith.index_cast %t : index to i32 %scale = arith.sitofp %t32 : i32 to f32
          %scales = tensor.splat %scale : !w %g = arith.mulf %w, %scales : !w """
    operands = "%x, %g" if is_sum else "%w, %x" if is_mirrored else "%x, %w"
    step += build_product(op, subscripts, operands, "%s" if starts_from_state else "%z")
    total = "%p" if starts_from_state else "%sum"
    step += "" if starts_from_state else "%sum = arith.addf %s, %p : !s "
    step += "" if is_sum else f"%next = math.tanh {total} : !s "
    sizes = shape(row)
    sizes.insert(axis, "?" if is_dynamic else STEPS)
    text = f"""!xs = {tensor(*sizes)} !x = {tensor(*shape(row))} !w = {tensor(*w.shape)} !i = tensor<1xi32>
      !s = {tensor(*state.shape)} !p = !s
      func.func @main(%xs: !xs, %w: !w, %s0: !s) -> !s {{ {PRELUDE.replace("AXIS", f"%c{axis}")}
      {LOOPS[loop].replace("%next", total if is_sum else "%next").replace("STEP", step)} return %r : !s }}"""
    want = state
    for t in range(STEPS):
        want = want + np.einsum(f"{row},{other}->{result}", xs[INDICES[index][1](t)], w * t if is_sum else w)
        want = want if is_sum else np.tanh(want)
    passes = STOCK_PASSES[number // 2 % len(STOCK_PASSES)]
    # Upstream specialises some transposed products wrongly.
    if op == "contract" and "--linalg-specialize-generic-ops" in passes:
        passes = []
    check(
        f"{number} {loop} {index} {op} {subscripts} {passes}",
        transform(text, *passes),
        [np.moveaxis(xs, 0, axis), w, state],
        want,
        ": sunk:" if is_sum else ": hoisted: one product",
    )


kinds = [(*product, False) for product in PRODUCTS] + [(*product, True) for product in SUMS] + [(*SUMS[0], True)]
for number, ((loop, index), kind) in enumerate(zip(itertools.product(LOOPS, INDICES), itertools.cycle(kinds))):
    run(number, loop, index, *kind)
finish()
