"""Instructions on integers, bits and predicates."""

from scope import BITS, unsigned
from syntax import expect

OPERATORS = {"add": "+", "sub": "-", "and": "&", "or": "|", "xor": "^"}
# `a` and `b` have the instruction's type, and `m` and `n` are counts.
FORMULAS = {
    "neg": ("a", "-(u64){a}"),
    "abs": ("a", "{a}<0?-(u64){a}:{a}"),
    "min": ("ab", "{a}<{b}?{a}:{b}"),
    "max": ("ab", "{a}>{b}?{a}:{b}"),
    "shl": ("an", "{n}>={bits}?0:(u64){a}<<{n}"),
    "bfe": ("amn", "extractField({a},{m},{n},{signed})"),
    "bfi": ("abmn", "insertField({a},{b},{m},{n})"),
    "brev": ("a", "reverseBits({a},{bits})"),
    "prmt": ("abn", "permute({a},{b},{n})"),
    "clz": ("a", "{a}?__builtin_clzl({a})-64+{bits}:{bits}"),
    "popc": ("a", "__builtin_popcountl({a})"),
}


def read_inputs(scope, instruction, kind=None):
    return [scope.get(text, kind or instruction.type) for text in instruction.operands[1:]]


def translate_formula(scope, instruction):
    kind, (letters, formula) = instruction.type, FORMULAS[instruction.op]
    values = {
        letter: scope.get(text, kind if letter in "ab" else "u32")
        for letter, text in zip(letters, instruction.operands[1:], strict=True)
    }
    value = formula.format(bits=BITS[kind], signed=int(kind[0] == "s"), **values)
    return scope.put(instruction.operands[0], "u32" if instruction.op in ("clz", "popc") else kind, value)


def translate_operator(scope, instruction):
    if "cc" in instruction.modifiers:
        return translate_carry(scope, instruction)
    a, b = read_inputs(scope, instruction)
    return scope.put(instruction.operands[0], instruction.type, f"{a}{OPERATORS[instruction.op]}{b}")


def translate_not(scope, instruction):
    (a,) = read_inputs(scope, instruction)
    return scope.put(instruction.operands[0], instruction.type, f"{'!' if instruction.type == 'pred' else '~'}{a}")


def multiply(scope, instruction):
    """Give the type and the value of the part of the product that is asked for."""
    kind, part = instruction.type, instruction.need("lo", "hi", "wide")
    a, b = (scope.get(text, kind) for text in instruction.operands[1:3])
    if part == "hi":
        return kind, f"(u64)((u{2 * max(BITS[kind], 32)}){a}*{b}>>{BITS[kind]})"
    return (f"{kind[0]}{2 * BITS[kind]}" if part == "wide" else kind), f"(u64){a}*{b}"


def translate_product(scope, instruction):
    if "cc" in instruction.modifiers:
        return translate_carry(scope, instruction)
    kind, value = multiply(scope, instruction)
    if instruction.op == "mad":
        value += f"+{scope.get(instruction.operands[3], kind)}"
    return scope.put(instruction.operands[0], kind, value)


def translate_carry(scope, instruction):
    op, kind = instruction.op, unsigned(instruction.type)
    if op.startswith("mad"):
        a, b = f"({kind})({multiply(scope, instruction)[1]})", scope.get(instruction.operands[3], kind)
    else:
        a, b = read_inputs(scope, instruction, kind)
    sign = "-" if op.startswith("sub") else "+"
    carry = scope.get("%carry", "pred") if op.endswith("c") else 0
    code = f"u128 x=(u128){a}{sign}{b}{sign}{carry};{scope.put(instruction.operands[0], kind, 'x')}"
    return code + (scope.put("%carry", "pred", f"x>>{BITS[kind]}&1") if instruction.take("cc") else "")


def translate_division(scope, instruction):
    """Neither zero nor an overflow traps on the device."""
    a, b = read_inputs(scope, instruction)
    operator, by_minus_one = ("/", f"-(u64){a}") if instruction.op == "div" else ("%", "0")
    value = f"{a}{operator}{b}"
    if instruction.type[0] == "s":
        value = f"{b}==-1?{by_minus_one}:{value}"
    return scope.put(instruction.operands[0], instruction.type, f"{b}==0?-1:{value}")


def translate_right_shift(scope, instruction):
    kind, (result, value, count) = instruction.type, instruction.operands
    value, count = scope.get(value, kind), scope.get(count, "u32")
    beyond = f"{value}>>{BITS[kind] - 1}" if kind[0] == "s" else "0"
    return scope.put(result, kind, f"{count}>={BITS[kind]}?{beyond}:{value}>>{count}")


def translate_funnel_shift(scope, instruction):
    low, high, count = read_inputs(scope, instruction)
    count = f"({count}&31)" if instruction.need("wrap", "clamp") == "wrap" else f"({count}>32?32:{count})"
    shift = f"<<{count}>>32" if instruction.need("l", "r") == "l" else f">>{count}"
    return scope.put(instruction.operands[0], "u32", f"((u64){high}<<32|{low}){shift}")


def translate_find_bit(scope, instruction):
    expect(instruction.type[0] == "u", "only unsigned types are emulated")
    (a,) = read_inputs(scope, instruction)
    place = (
        f"__builtin_clzl({a})-64+{BITS[instruction.type]}"
        if instruction.take("shiftamt")
        else f"63-__builtin_clzl({a})"
    )
    return scope.put(instruction.operands[0], "u32", f"{a}?{place}:-1")


def translate_extension(scope, instruction):
    scope.require(70, 7.6)
    kind, (result, value, count) = instruction.type, instruction.operands
    value, count = scope.get(value, kind), scope.get(count, "u32")
    count = f"{count}&31" if instruction.need("wrap", "clamp") == "wrap" else f"{count}>32?32:{count}"
    return scope.put(result, kind, f"extractField({value},0,{count},{int(kind[0] == 's')})")


INSTRUCTIONS = {
    **dict.fromkeys(FORMULAS, translate_formula),
    **dict.fromkeys(OPERATORS, translate_operator),
    **dict.fromkeys(("mul", "mad"), translate_product),
    **dict.fromkeys(("addc", "subc", "madc"), translate_carry),
    **dict.fromkeys(("div", "rem"), translate_division),
    "not": translate_not,
    "shr": translate_right_shift,
    "shf": translate_funnel_shift,
    "bfind": translate_find_bit,
    "szext": translate_extension,
}
