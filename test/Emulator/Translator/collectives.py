"""Instructions at which a thread waits for its warp or its group. Kernel.h says what each passes in `words`."""

from memory import describe, take_space
from syntax import expect, split_list

ALL_LANES = "0xffffffff"
SHUFFLES = {"up": "kShuffleUp", "down": "kShuffleDown", "bfly": "kShuffleButterfly", "idx": "kShuffleIndex"}
VOTES = {
    "ballot": "T->words[0]",
    "any": "T->words[0]!=0",
    "all": "T->words[0]==T->words[1]",
    "uni": "T->words[0]==0||T->words[0]==T->words[1]",
}
COUNTS = {"popc": "T->words[0]", "or": "T->words[0]!=0", "and": "T->words[0]==L->ntid[0]*L->ntid[1]*L->ntid[2]"}
# By shape and type: the stop, the registers of A, and the first architecture and PTX that have it.
PRODUCTS = {
    ("m16n8k8", "f16"): ("kProductF16K8", 2, 75, 6.5),
    ("m16n8k16", "f16"): ("kProductF16K16", 4, 80, 7.0),
    ("m16n8k8", "bf16"): ("kProductBF16K8", 2, 80, 7.0),
    ("m16n8k16", "bf16"): ("kProductBF16K16", 4, 80, 7.0),
    ("m16n8k4", "tf32"): ("kProductTF32K4", 2, 80, 7.0),
    ("m16n8k8", "tf32"): ("kProductTF32K8", 4, 80, 7.0),
}


def pass_words(values, first=0):
    return "".join(f"T->words[{index}]={value};" for index, value in enumerate(values, first))


def read_words(scope, operands):
    return [scope.get(text, "u32") for text in operands]


def receive_words(scope, operands):
    return "".join(scope.put(text, "u32", f"T->words[{index}]") for index, text in enumerate(operands))


def meet_lanes(scope, instruction, reason, mask):
    instruction.need("sync")
    return f"T->members={scope.get(mask, 'u32')};" + scope.stop(reason, instruction.line)


def translate_barrier(scope, instruction):
    operands = instruction.operands
    if instruction.take("warp"):
        return meet_lanes(scope, instruction, "kWarpBarrier", operands[0])
    instruction.take("cta")
    instruction.take("aligned")
    reduces = instruction.need("sync", "red") == "red"
    expect(len(operands) == (3 if reduces else 1), "only barriers of the whole group are emulated")
    if not reduces:
        return pass_words([scope.get(operands[0], "u32"), 0]) + scope.stop("kBarrier", instruction.line)
    code = pass_words([scope.get(operands[1], "u32"), scope.get(operands[2], "pred")])
    code += scope.stop("kBarrier", instruction.line)
    return code + scope.put(operands[0], instruction.type, COUNTS[instruction.need(*COUNTS)])


def translate_shuffle(scope, instruction):
    results, value, lane, bounds, mask = instruction.operands
    result, _, in_range = results.partition("|")
    code = pass_words(read_words(scope, [value, lane, bounds]))
    code += meet_lanes(scope, instruction, SHUFFLES[instruction.need(*SHUFFLES)], mask)
    return code + receive_words(scope, [result]) + scope.put(in_range or "_", "pred", "T->words[1]")


def translate_vote(scope, instruction):
    result, predicate, mask = instruction.operands
    code = pass_words([scope.get(predicate, "pred")]) + meet_lanes(scope, instruction, "kVote", mask)
    return code + scope.put(result, instruction.type, VOTES[instruction.need(*VOTES)])


def translate_matrix_load(scope, instruction):
    scope.require(75, 6.5)
    instruction.need("aligned")
    instruction.need("m8n8")
    results, count = split_list(instruction.operands[0]), int(instruction.need("x1", "x2", "x4")[1:])
    expect(len(results) == count and instruction.type == "b16", f"it should give {count} registers of .b16 pairs")
    code = f"u64 a={scope.get_address(instruction.operands[1])};"
    code += pass_words(["a", "a>>32", count, describe(16, take_space(instruction))])
    reason = "kLoadMatrixTransposed" if instruction.take("trans") else "kLoadMatrix"
    return code + meet_lanes(scope, instruction, reason, ALL_LANES) + receive_words(scope, results)


def translate_product(scope, instruction):
    expect(".row.col." in instruction.name, "it needs .row.col")
    for modifier in "aligned", "row", "col":
        instruction.need(modifier)
    shape, kind = instruction.need("m16n8k4", "m16n8k8", "m16n8k16"), instruction.types[1]
    expect(
        (shape, kind) in PRODUCTS and instruction.types == ["f32", kind, kind, "f32"], "these types are not emulated"
    )
    reason, size, *first = PRODUCTS[shape, kind]
    scope.require(*first)
    d, a, b, c = map(split_list, instruction.operands)
    expect([len(d), len(a), len(b), len(c)] == [4, size, size // 2, 4], "its fragments have the wrong sizes")
    code = pass_words(read_words(scope, c + a)) + pass_words(read_words(scope, b), first=8)
    return code + meet_lanes(scope, instruction, reason, ALL_LANES) + receive_words(scope, d)


INSTRUCTIONS = {
    "bar": translate_barrier,
    "barrier": translate_barrier,
    "shfl": translate_shuffle,
    "vote": translate_vote,
    "ldmatrix": translate_matrix_load,
    "mma": translate_product,
}
