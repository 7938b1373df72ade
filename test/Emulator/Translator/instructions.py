"""Moves, comparisons and branches, and the choice of a translation for any instruction."""

import collectives
import floats
import integers
import memory
from scope import BITS, is_float, unsigned
from syntax import expect, split_list

ORDERS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
INTEGER_TESTS = {
    name: f"{{0}}{operator}{{1}}"
    for name, operator in (ORDERS | {"lo": "<", "ls": "<=", "hi": ">", "hs": ">="}).items()
}
FLOAT_TESTS = {
    **{name: INTEGER_TESTS[name] for name in ORDERS},
    **{f"{name}u": f"__builtin_isunordered({{0}},{{1}})||{INTEGER_TESTS[name]}" for name in ORDERS},
    "ne": "__builtin_islessgreater({0},{1})",
    "nan": "__builtin_isunordered({0},{1})",
    "num": "!__builtin_isunordered({0},{1})",
}


def name_label(label):
    return "label_" + label.replace("$", "_")


def translate_move(scope, instruction):
    results, inputs = map(split_list, instruction.operands)
    whole = instruction.type if instruction.type == "pred" else unsigned(instruction.type)
    if len(results) == len(inputs) == 1:
        return scope.put(results[0], whole, scope.get(inputs[0], whole))
    bits = BITS[whole] // max(len(results), len(inputs))
    if len(results) == 1:
        parts = [f"({whole}){scope.get(text, f'u{bits}')}<<{index * bits}" for index, text in enumerate(inputs)]
        return scope.put(results[0], whole, "|".join(parts))
    value = scope.get(instruction.operands[1], whole)
    return "".join(scope.put(text, f"u{bits}", f"{value}>>{index * bits}") for index, text in enumerate(results))


def translate_select(scope, instruction):
    kind, (result, chosen, other, predicate) = unsigned(instruction.type), instruction.operands
    return scope.put(result, kind, f"{scope.get(predicate, 'pred')}?{scope.get(chosen, kind)}:{scope.get(other, kind)}")


def translate_comparison(scope, instruction):
    kind, (results, *operands) = instruction.type.removesuffix("x2"), instruction.operands
    if kind == "bf16":
        scope.require(90, 7.8)
    tests = FLOAT_TESTS if is_float(kind) else INTEGER_TESTS
    test, flush = tests[instruction.need(*tests)], floats.take_flush(instruction, kind)
    if kind == instruction.type:
        value = test.format(*(flush(scope.get(text, kind)) for text in operands[:2]))
        values = [value, f"!({value})"]
    else:
        values = [test.format(*(scope.get_half(text, kind, index) for text in operands[:2])) for index in range(2)]
    if combine := instruction.take("and", "or", "xor"):
        code = f"u8 other={scope.get(operands[2], 'pred')};"
        values = [f"({value}){integers.OPERATORS[combine]}other" for value in values]
    else:
        code = ""
    return code + "".join(
        scope.put(text, "pred", value) for text, value in zip(results.split("|"), values, strict=False)
    )


def translate_branch(scope, instruction):
    instruction.take("uni")
    return f"goto {name_label(instruction.operands[0])};"


def translate_switch(scope, instruction):
    instruction.take("uni")
    instruction.need("idx")
    index, table = instruction.operands
    cases = "".join(f"case {i}:goto {name_label(label)};" for i, label in enumerate(scope.branch_targets[table]))
    return f"switch({scope.get(index, 'u32')}){{{cases}}}T->line={instruction.line};return kTrap;"


def translate_call(scope, instruction):
    instruction.take("uni")
    (name,) = (text for text in instruction.operands if text[0] != "(")
    expect(any(function.name == name for function in scope.module.functions), f"{name} is not defined")
    passed = [scope.get(word, "u64") for text in instruction.operands if text[0] == "(" for word in split_list(text)]
    return f"if(function_{name}({','.join(['T', *passed])})==kTrap)return kTrap;"


def translate_return(scope, instruction):
    instruction.take("uni")
    return "return kExit;"


OTHERS = {
    **memory.INSTRUCTIONS,
    **collectives.INSTRUCTIONS,
    "mov": translate_move,
    "selp": translate_select,
    "setp": translate_comparison,
    "cvt": floats.translate_conversion,
    "bra": translate_branch,
    "brx": translate_switch,
    "call": translate_call,
    "ret": translate_return,
    "exit": translate_return,
    "trap": lambda scope, instruction: f"T->line={instruction.line};return kTrap;",
    "nanosleep": lambda scope, instruction: "",
}


def translate_instruction(scope, instruction):
    arithmetic = floats if instruction.type and is_float(instruction.type) else integers
    translate = OTHERS.get(instruction.op) or arithmetic.INSTRUCTIONS.get(instruction.op)
    expect(translate, "no such instruction is emulated")
    guard = f"if({scope.get(instruction.guard, 'pred')})" if instruction.guard else ""
    scope.is_guarded = bool(guard)
    code = translate(scope, instruction)
    expect(not instruction.modifiers, f".{'.'.join(instruction.modifiers)} is not emulated for it")
    return f"{guard}{{{code}}}"
