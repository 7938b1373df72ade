"""Arithmetic on floats, and conversions. An approximate instruction gives the C library's answer."""

from scope import BITS, FRACTION_BITS, c_type, is_float
from syntax import expect

ROUNDINGS = {"rn": "FE_TONEAREST", "rz": "FE_TOWARDZERO", "rm": "FE_DOWNWARD", "rp": "FE_UPWARD"}
TO_WHOLE = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
# `f` is the suffix of the C library's functions.
FORMULAS = {
    "add": "{0}+{1}",
    "sub": "{0}-{1}",
    "mul": "{0}*{1}",
    "div": "{0}/{1}",
    "fma": "__builtin_fma{f}({0},{1},{2})",
    "mad": "__builtin_fma{f}({0},{1},{2})",
    "neg": "-{0}",
    "abs": "__builtin_fabs{f}({0})",
    "copysign": "__builtin_copysign{f}({1},{0})",
    "min": "pick({0},{1},0,{nan})",
    "max": "pick({0},{1},1,{nan})",
    "rcp": "1/{0}",
    "sqrt": "__builtin_sqrt{f}({0})",
    "rsqrt": "1/__builtin_sqrt({0})",
    "ex2": "__builtin_exp2{f}({0})",
    "lg2": "__builtin_log2{f}({0})",
    "sin": "__builtin_sin{f}({0})",
    "cos": "__builtin_cos{f}({0})",
    "tanh": "__builtin_tanh{f}({0})",
}


def take_flush(instruction, kind):
    """Give a function that applies .ftz to a value, where the instruction has it."""
    if not instruction.take("ftz"):
        return str
    return {"f16": "flushHalf({})", "f64": "{}"}.get(kind, "flush({})").format


def take_clamp(instruction):
    return {"sat": "saturate({})", "relu": "relu({})", None: "{}"}[instruction.take("sat", "relu")].format


def compute_rounded(rounding, input_type, inputs, result_type, compute):
    """A C expression. Being volatile keeps the arithmetic between the changes of mode."""
    names = [f"x{index}" for index in range(len(inputs))]
    copies = ",".join(f"{name}={value}" for name, value in zip(names, inputs, strict=True))
    return (
        f"({{fesetround({rounding});volatile {input_type} {copies};volatile {result_type} y={compute(names)};"
        "fesetround(FE_TONEAREST);y;})"
    )


def require_arithmetic(scope, instruction):
    op, kind = instruction.op, instruction.type
    if kind == "f32x2":
        scope.require(100, 8.6)
    elif kind.startswith("bf16"):
        scope.require(*((80, 7.0) if op in ("fma", "neg", "abs", "min", "max") else (90, 7.8)))
    elif op in ("min", "max") and (kind.startswith("f16") or "NaN" in instruction.modifiers):
        scope.require(80, 7.0)
    elif op == "tanh":
        scope.require(75, 7.0)
    if "relu" in instruction.modifiers:
        scope.require(80, 7.0)


def translate_arithmetic(scope, instruction):
    require_arithmetic(scope, instruction)
    kind, (result, *operands) = instruction.type.removesuffix("x2"), instruction.operands
    formula = FORMULAS[instruction.op]
    expect(len(operands) == sum(f"{{{index}}}" in formula for index in range(3)), "it has the wrong number of operands")
    if instruction.take("approx", "full") and kind == "f64":
        formula = f"AS_F64(BITS_F64({formula})>>32<<32)" if "ftz" in instruction.modifiers else formula
    rounding = ROUNDINGS[instruction.take(*ROUNDINGS) or "rn"]
    flush, clamp = take_flush(instruction, kind), take_clamp(instruction)
    fields = {"f": "f" * (kind == "f32"), "nan": int(bool(instruction.take("NaN")))}

    def compute(inputs):
        inputs = [flush(value) for value in inputs]
        if rounding == "FE_TONEAREST":
            return flush(clamp(formula.format(*inputs, **fields)))
        value = compute_rounded(rounding, c_type(kind), inputs, c_type(kind), lambda x: formula.format(*x, **fields))
        return flush(clamp(value))

    if kind == instruction.type:
        return scope.put(result, kind, compute([scope.get(text, kind) for text in operands]), rounding)
    halves = [compute([scope.get_half(text, kind, index) for text in operands]) for index in range(2)]
    return scope.put_pair(result, kind, halves, rounding)


def translate_test(scope, instruction):
    tests = {"finite": "isfinite", "infinite": "isinf", "notanumber": "isnan"}
    value = scope.get(instruction.operands[1], instruction.type)
    return scope.put(instruction.operands[0], "pred", f"!!__builtin_{tests[instruction.need(*tests)]}({value})")


def clamp_to(kind):
    """A C expression for `x`, held within the integer type."""
    bits = BITS[kind]
    low, high = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if kind[0] == "s" else (0, 2**bits - 1)
    return f"x<=(s128){low + 1}l-1?{low}ul:x>=(s128){high}ul?{high}ul:(u64)({kind})x"


def convert_to_tf32(scope, instruction):
    mode = instruction.need("rna", "rn", "rz")
    scope.require(*((80, 7.0) if mode == "rna" else (90, 7.8)))
    value = scope.get(instruction.operands[1], "f32")
    half = {"rna": "0x1000", "rn": f"0xfff+(BITS_F32({value})>>13&1)", "rz": "0"}[mode]
    return scope.put(instruction.operands[0], "u32", f"roundToTF32({value},{half})")


def require_conversion(scope, target, source):
    if target.endswith("x2") or (target, source) == ("bf16", "f32"):
        scope.require(80, 7.0)
    elif (target, source) == ("f32", "bf16"):
        scope.require(80, 7.1)
    elif "bf16" in (target, source):
        scope.require(90, 7.8)


def translate_conversion(scope, instruction):
    (target, source), (result, *operands) = instruction.types, instruction.operands
    if target == "tf32":
        return convert_to_tf32(scope, instruction)
    require_conversion(scope, target, source)
    inputs = [scope.get(text, source) for text in operands]
    flushes = instruction.take("ftz")
    if flushes and source == "f32":
        inputs = [f"flush({value})" for value in inputs]
    if whole := instruction.take(*TO_WHOLE):
        inputs = [f"__builtin_{TO_WHOLE[whole]}({value})" for value in inputs]

    if not is_float(target):
        (value,), saturates = inputs, instruction.take("sat")
        if is_float(source):
            nan = 2 ** (BITS[target] - 1) if source == "f64" or BITS[target] == 64 else 0
            return f"f64 x={value};" + scope.put(result, target, f"x!=x?{nan}ul:{clamp_to(target)}")
        if saturates:
            return f"s128 x={value};" + scope.put(result, target, clamp_to(target))
        return scope.put(result, target, value)

    rounding, clamp = ROUNDINGS[instruction.take(*ROUNDINGS) or "rn"], take_clamp(instruction)
    if target.endswith("x2"):
        high, low = inputs
        return scope.put_pair(result, target.removesuffix("x2"), [clamp(low), clamp(high)], rounding)
    (value,) = inputs
    if rounding != "FE_TONEAREST" and target not in FRACTION_BITS:
        value = compute_rounded(rounding, c_type(source), inputs, target, lambda x: x[0])
    return scope.put(
        result, target, f"flush({clamp(value)})" if flushes and target == "f32" else clamp(value), rounding
    )


INSTRUCTIONS = {**dict.fromkeys(FORMULAS, translate_arithmetic), "testp": translate_test}
