"""Run ops that each have a launch of their own, and compare them with NumPy.

    single_ops.py SCRATCH (--cases FILE [--prefix CASE ...] | --random COUNT [--seed N]) -- SPOOL_RUN_FLAGS ...

A case is a line `CASE: EQUATION TYPE SIZES OPTIONS`, such as `CASE: ik,kj->ij f16 i=70,j=?65,k=33 sliced`. It
multiplies its inputs and sums as `einsum` does. `(x+y)` is a sliding window, and `?` makes a size dynamic. The numbers
are small integers, so the answer is exact in any order. Prints each case, its remarks and its launches.

shifted   inputs start one row into a buffer, so they are contiguous but misaligned
sliced    inputs have a border in each dimension, which is NaN if it can be
reversed  inputs have a stride of -1 in their last dimension
gathered  the first input is read in the body, as importers write convolutions
indexed   adds each loop's counter to the product
added     adds to another input instead of to zero
ordered   subtracts the terms, which is not known to be free of order
infinite  the last element of each input is infinite
inexact   the numbers are fractions, and the answer must be right to a millionth
"""

import argparse
import json
import re
import subprocess
from pathlib import Path

import numpy as np

TYPES = {
    "f16": np.float16,
    "bf16": np.float32,
    "f32": np.float32,
    "f64": np.float64,
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "complex<f32>": np.complex64,
    "complex<f64>": np.complex128,
}
EQUATIONS = """a,a->a ab,b->ab ab,a->ab abc,b->abc ab,ba->ab abc,ac,b->abc a-> ab->a ab->b abc->b abc->ac abc->c abc->ca
ab,b->a ab,a->b ik,kj->ij ik,jk->ij ki,kj->ij ki,jk->ji bik,bkj->bij ibk,kj->bij ikl,lkj->ij"""


class Case:
    def __init__(self, line):
        equation, self.type, sizes, *self.options = line.split()
        inputs, output = equation.split("->")
        self.inputs = [re.findall(r"\(.*?\)|\w", text) for text in inputs.split(",")]
        self.output = list(output)
        self.sizes = {name: int(size) for name, size in re.findall(r"(\w)=\??(\d+)", sizes)}
        self.dynamic = set(re.findall(r"(\w)=\?", sizes))
        self.loops = self.output + [name for name in self.sizes if name not in output]
        self.wide = "f32" if self.type in ("f16", "bf16") and self.loops != self.output else self.type
        self.lines, self.arguments, self.arrays = [], [], []

    def get_shape(self, subscripts):
        return [1 + sum(self.sizes[name] - 1 for name in re.findall(r"\w", each)) for each in subscripts]

    def get_type(self, subscripts, shape, element):
        sizes = ["?" if self.dynamic & set(each) else size for each, size in zip(subscripts, shape, strict=True)]
        return f"tensor<{''.join(f'{size}x' for size in sizes)}{element}>"

    def get_map(self, subscripts):
        return f"affine_map<({', '.join(self.loops)}) -> ({', '.join(subscripts)})>"

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def get_size(self, tensor, type, dim):
        return self.emit(f"tensor.dim {tensor}, {self.emit(f'arith.constant {dim} : index')} : {type}")

    def add_input(self, subscripts, element):
        """Give the operand, its type and its value."""
        shape, dtype = self.get_shape(subscripts), TYPES[element]
        value = random.integers(-3, 4, shape) if dtype != np.bool_ else random.random(shape) < 0.1
        if "inexact" in self.options:
            value = 0.1 + random.random(shape) / 1000
        if "complex" in element:
            value = value + 1j * random.integers(-3, 4, shape)
        value = np.array(value, dtype)
        if "infinite" in self.options and value.size:
            value.flat[-1] = np.inf
        borders = [
            int("sliced" in self.options or ("shifted" in self.options and dim == 0)) for dim in range(len(shape))
        ]
        whole = np.full(np.add(shape, borders).astype(int), np.nan if "f" in element else 1, dtype)
        reverses = "reversed" in self.options and shape
        whole[tuple(slice(border, None) for border in borders)] = value[..., ::-1] if reverses else value
        name, type = f"%arg{len(self.arrays)}", self.get_type(subscripts, whole.shape, element)
        self.arguments.append(f"{name}: {type}")
        self.arrays.append((whole.view(np.uint32) >> 16).astype(np.uint16).view("V2") if element == "bf16" else whole)
        if not any(borders) and not reverses:
            return name, type, value
        offsets, sizes, strides = list(borders), list(shape), [1] * len(shape)
        for dim, each in enumerate(subscripts):
            if self.dynamic & set(each):
                border = self.emit(f"arith.constant {borders[dim]} : index")
                sizes[dim] = self.emit(f"arith.subi {self.get_size(name, type, dim)}, {border} : index")
        if reverses:
            one = self.emit("arith.constant 1 : index")
            offsets[-1] = self.emit(f"arith.subi {self.get_size(name, type, len(shape) - 1)}, {one} : index")
            strides[-1] = -1
        place = "".join(f"[{', '.join(map(str, part))}]" for part in (offsets, sizes, strides))
        inner = self.get_type(subscripts, shape, element)
        return self.emit(f"tensor.extract_slice {name}{place} : {type} to {inner}"), inner, value

    def get_op(self, verb):
        if self.wide == "i1":
            return {"add": "arith.ori", "mul": "arith.andi", "sub": "arith.xori"}[verb]
        return f"complex.{verb}" if "complex" in self.wide else f"arith.{verb}{'f' if 'f' in self.wide else 'i'}"

    def add_start(self, operands):
        if "added" in self.options:
            return self.add_input(self.output, self.wide)
        type = self.get_type(self.output, self.get_shape(self.output), self.wide)
        sizes = [
            next(self.get_size(*operand[:2], names.index(name)) for names, operand in operands if name in names)
            for name in self.output
            if name in self.dynamic
        ]
        empty = self.emit(f"tensor.empty({', '.join(sizes)}) : {type}")
        zero = f"arith.constant {'0.0' if 'f' in self.wide else 0}"
        if "complex" in self.wide:
            zero = f"complex.constant [0.0 : {self.wide[8:-1]}, 0.0 : {self.wide[8:-1]}]"
        zero = self.emit(f"{zero} : {self.wide}")
        return self.emit(f"linalg.fill ins({zero} : {self.wide}) outs({empty} : {type}) -> {type}"), type, 0

    def add_body(self, factors, gathered):
        counters = {name: self.emit(f"linalg.index {dim} : index") for dim, name in enumerate(self.loops)}
        if gathered:
            subscripts, (tensor, type, _) = gathered
            position = [
                counters.get(each) or self.emit(f"arith.addi {counters[each[1]]}, {counters[each[3]]} : index")
                for each in subscripts
            ]
            factors = [self.emit(f"tensor.extract {tensor}[{', '.join(position)}] : {type}"), *factors]
        if self.wide != self.type:
            factors = [self.emit(f"arith.extf {factor} : {self.type} to {self.wide}") for factor in factors]
        term = factors[0]
        for factor in factors[1:]:
            term = self.emit(f"{self.get_op('mul')} {term}, {factor} : {self.wide}")
        for counter in counters.values() if "indexed" in self.options else ():
            number = self.emit(f"arith.index_cast {counter} : index to {self.wide}")
            term = self.emit(f"arith.addi {term}, {number} : {self.wide}")
        total = self.emit(f"{self.get_op('sub' if 'ordered' in self.options else 'add')} %old, {term} : {self.wide}")
        self.lines.append(f"linalg.yield {total} : {self.wide}")

    def compute(self, values, start):
        grid = dict(zip(self.loops, np.ix_(*(np.arange(self.sizes[name]) for name in self.loops)), strict=True))
        exact = np.complex128 if "complex" in self.type else np.float64 if "f" in self.type else np.int64
        factors = [
            value.astype(exact)[tuple(sum(grid[name] for name in re.findall(r"\w", each)) for each in subscripts)]
            for subscripts, value in zip(self.inputs, values, strict=True)
        ]
        terms, loops = [], "".join(self.loops)
        for factor, subscripts in zip(factors, self.inputs, strict=True):
            used = [name in "".join(subscripts) for name in self.loops]
            terms.append("".join(name for name, is_used in zip(loops, used, strict=True) if is_used))
            factors[len(terms) - 1] = factor.reshape([self.sizes[name] for name in terms[-1]])
        total = np.einsum(f"{','.join(terms)}->{''.join(self.output)}", *factors)
        if "indexed" in self.options:
            total = total + np.asarray(sum(grid.values())).sum(tuple(range(len(self.output), len(loops))))
        return (start - total if "ordered" in self.options else start + total).astype(TYPES[self.wide])

    def build(self):
        """Give the module and its answer."""
        operands = [(subscripts, self.add_input(subscripts, self.type)) for subscripts in self.inputs]
        start, type, first = self.add_start(operands)
        with np.errstate(invalid="ignore"):
            wanted = self.compute([value for _, (_, _, value) in operands], first)
        gathered = operands.pop(0) if "gathered" in self.options else None
        maps = ", ".join(map(self.get_map, [subscripts for subscripts, _ in operands] + [self.output]))
        kinds = json.dumps(["parallel" if name in self.output else "reduction" for name in self.loops])
        names, types, _ = zip(*(operand for _, operand in operands), strict=True)
        factors = [f"%x{number}" for number in range(len(names))]
        self.lines += [
            f"%result = linalg.generic {{indexing_maps = [{maps}], iterator_types = {kinds}}}",
            f"ins({', '.join(names)} : {', '.join(types)}) outs({start} : {type}) {{",
            f"^bb0({''.join(f'{factor}: {self.type}, ' for factor in factors)}%old: {self.wide}):",
        ]
        self.add_body(factors, gathered)
        self.lines += [f"}} -> {type}", f"return %result : {type}", "}"]
        return "\n".join([f"func.func @main({', '.join(self.arguments)}) -> {type} {{", *self.lines]), wanted


def check(line, scratch, flags):
    print(f"@{line}", flush=True)
    case = Case(line)
    module, wanted = case.build()
    (scratch / "op.mlir").write_text(module)
    words = ["spool-run", scratch / "op.mlir", "--dynamic", "--stats", "--remarks", *flags]
    for number, array in enumerate(case.arrays):
        np.save(scratch / f"in{number}.npy", array)
        words.append(f"--input=arg{number}={scratch}/in{number}.npy")
    done = subprocess.run([*words, f"--output=result0={scratch}/out.npy"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    got = np.load(scratch / "out.npy")
    if case.wide == "bf16":
        got = (got.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    np.testing.assert_allclose(got * 1, wanted * 1, rtol=1e-6 if "inexact" in case.options else 0)
    print(f"{done.stderr}launches {json.loads(done.stdout)['launches']}")


def make_case():
    equation = random.choice(EQUATIONS.split())
    names = list(dict.fromkeys(re.findall(r"\w", equation)))
    is_product = "k" in names
    type = random.choice(["f16", "bf16", "f32", "f32", "f64"] if is_product else list(TYPES))
    shares = random.dirichlet(np.ones(len(names)) * (12 if is_product else 1))
    steps = random.uniform(1e5, 8e6) if is_product else random.uniform(2e4, 2e5)
    sizes = [max(1, round(steps**share / unit)) * unit for share in shares for unit in [random.choice([1, 1, 4, 8])]]
    marks = random.choice(["", "?"], len(names), p=[[1, 0], [0.5, 0.5], [0, 1]][random.integers(3)])
    options = [random.choice(["", "", "shifted", "sliced", "reversed"]), random.choice(["", "", "added"])]
    if type in ("i32", "i64"):
        options.append(random.choice(["indexed", "ordered"]))
    if type in ("f16", "bf16", "f32", "f64") and "," in equation:
        options.append(random.choice(["", "infinite"]))
    text = ",".join(f"{name}={mark}{size}" for name, mark, size in zip(names, marks, sizes, strict=True))
    return " ".join([equation, type, text, *filter(None, options)])


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scratch", type=Path)
parser.add_argument("--cases", type=Path)
parser.add_argument("--prefix", action="append", help="which lines of the file are cases; CASE by default")
parser.add_argument("--random", type=int, default=0)
parser.add_argument("--seed", type=int, default=1)
options, flags = parser.parse_known_args()
random = np.random.default_rng(options.seed)
options.scratch.mkdir(parents=True, exist_ok=True)
lines = [make_case() for _ in range(options.random)]
if options.cases:
    lines += re.findall(
        rf"^# (?:{'|'.join(options.prefix or ['CASE'])}): (.*)", options.cases.read_text(), re.MULTILINE
    )
for line in lines:
    check(line, options.scratch, [flag for flag in flags if flag != "--"])
