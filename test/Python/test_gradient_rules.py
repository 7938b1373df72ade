"""Each rule against finite differences in float64, and so is the gradient of what it builds."""

import re
from pathlib import Path

import numpy as np
import pytest
import spool

PROGRAMS = (Path(__file__).parent / "Inputs/rules.mlir").read_text()
STEP = 1e-6
REAL = """math.absf math.acos math.acosh math.asin math.asinh math.atan math.atanh math.cbrt math.ceil math.cos
math.cosh math.erf math.erfc math.exp math.exp2 math.expm1 math.floor math.log math.log10 math.log1p math.log2
math.round math.roundeven math.rsqrt math.sin math.sinh math.sqrt math.tan math.tanh math.trunc arith.negf"""
COMPLEX = "conj cos exp expm1 log log1p neg rsqrt sign sin sqrt tan tanh"
SPECIAL = """bessel_i0 bessel_i0e bessel_i1 bessel_i1e bessel_j0 bessel_j1 bessel_k0 bessel_k0e bessel_k1 bessel_k1e
bessel_y0 bessel_y1 dawsn expint fresnel_cos fresnel_sin ndtri spence"""
PAIRS = "addf divf maximumf maxnumf minimumf minnumf mulf remf subf"


def check(path, function="main", order=2):
    """The derivative in a random direction, of the output and then of its gradient."""
    random = np.random.default_rng(0)
    inputs = spool.load(path, signature=function).inputs
    assert len(inputs) == 1
    x, direction = random.uniform(0.15, 0.85, (2, *(size or 5 for size in inputs[0].shape)))
    direction -= 0.5
    output, others = "result0", {}
    for level in range(order):
        value = spool.load(path, signature=function, outputs=output)
        weights = random.normal(size=value(x, **others).shape)
        ahead, behind = (np.sum(value(x + step * direction, **others) * weights) for step in (STEP, -STEP))
        output, others = f"grad({output},arg0,w{level})", others | {f"w{level}": weights}
        for options in {"optimize": False}, {}, {"gradient_budget": 200}:
            gradient = spool.load(path, signature=function, outputs=output, **options)(x, **others)
            assert gradient.shape == x.shape
            wanted = pytest.approx((ahead - behind) / (2 * STEP), rel=1e-6, abs=1e-7)
            assert np.sum(gradient * direction) == wanted, (output, options)


def list_formulas():
    for op in REAL.split():
        yield op, f"%v = arith.addf %a, %{'one' if op == 'math.acosh' else 'zero'} : f64\n%r = {op} %v : f64"
    for op in [*(f"arith.{name}" for name in PAIRS.split()), "math.atan2", "math.copysign", "math.powf"]:
        yield op, f"%r = {op} %a, %b : f64"
    yield "fma", "%r = math.fma %a, %b, %c : f64"
    yield "fpowi", "%n = arith.constant 3 : i32\n%r = math.fpowi %a, %n : f64, i32"
    yield "select", "%less = arith.cmpf olt, %a, %b : f64\n%r = arith.select %less, %c, %a : f64"
    yield (
        "sigmoid",
        "%n = arith.negf %a : f64\n%e = math.exp %n : f64\n"
        "%s = arith.addf %one, %e : f64\n%r = arith.divf %one, %s : f64",
    )
    pair = "%z = complex.create %a, %b : !c\n%w = complex.create %c, %a : !c\n"
    parts = "\n%re = complex.re %y : !c\n%im = complex.im %y : !c\n%r = math.fma %re, %c, %im : f64"
    for name in COMPLEX.split():
        yield f"complex.{name}", f"{pair}%y = complex.{name} %z : !c{parts}"
    for name in "add", "atan2", "div", "mul", "pow", "sub":
        yield f"complex.{name}", f"{pair}%y = complex.{name} %z, %w : !c{parts}"
    for name in "abs", "angle":
        yield f"complex.{name}", f"{pair}%r = complex.{name} %z : !c"


def write(folder, argument, result, body):
    path = folder / "model.mlir"
    path.write_text(
        f"!c = complex<f64>\nfunc.func @main(%x: {argument}) -> {result} {{\n{body}\nreturn %out : {result}\n}}"
    )
    return path


@pytest.mark.parametrize("formula", [pytest.param(formula, id=name) for name, formula in list_formulas()])
def test_scalars(formula, tmp_path):
    reads = [
        f"%{name}0 = arith.constant {n} : index\n%{name} = tensor.extract %x[%{name}0, %i] : tensor<3x7xf64>"
        for n, name in enumerate("abc")
    ]
    body = "\n".join(["%zero = arith.constant 0.0 : f64", "%one = arith.constant 1.0 : f64", *reads, formula])
    body = f"%out = tensor.generate {{\n^bb0(%i: index):\n{body}\ntensor.yield %r : f64\n}} : tensor<7xf64>"
    check(write(tmp_path, "tensor<3x7xf64>", "tensor<7xf64>", body))


@pytest.mark.parametrize(
    "call",
    [
        *(f"{name}(%x)" for name in SPECIAL.split()),
        "igamma(%x, %y)",
        "igammac(%y, %x)",
        "betainc(%two, %two, %x)",
        "polygamma(%two, %x)",
        "zeta(%two, %x)",
    ],
)
def test_special_functions(call, tmp_path):
    name, operands = call.split("(")
    types = ", ".join(["tensor<4xf64>"] * (1 + call.count(",")))
    body = f"""%two = arith.constant dense<2.0> : tensor<4xf64>
    %y = math.exp %x : tensor<4xf64>
    %out = spool.routine "{name}"({operands} : ({types}) -> tensor<4xf64>"""
    check(write(tmp_path, "tensor<4xf64>", "tensor<4xf64>", body), order=1 if "igamma" in name else 2)


@pytest.mark.parametrize("function", re.findall(r"func.func @(\w+)", PROGRAMS))
def test_programs(function, tmp_path):
    (tmp_path / "rules.mlir").write_text(PROGRAMS)
    check(tmp_path / "rules.mlir", function, order=1 if function.endswith("_once") else 2)
