"""Loads, stores, atomic operations, fences and asynchronous copies. The machine checks each access."""

from scope import BITS, c_type, unsigned
from syntax import expect, split_list

SPACES = {"global": "kGlobal", "const": "kGlobal", "shared": "kShared", "shared::cta": "kShared", "local": "kLocal"}
SCOPES = {"cta": "kGroupScope", "gpu": "kDeviceScope", "sys": "kDeviceScope"}
ORDERS = {"relaxed": [], "acquire": ["kAcquire"], "release": ["kRelease"], "acq_rel": ["kAcquire", "kRelease"]}
PREFETCH_HINTS = "L2::64B", "L2::128B", "L2::256B"
CACHE_HINTS = "ca", "cg", "cs", "lu", "cv", "wb", "wt", "L1::no_allocate", "L1::evict_first", "L1::evict_last"
UPDATES = {
    "add": "old+{0}",
    "and": "old&{0}",
    "or": "old|{0}",
    "xor": "old^{0}",
    "min": "old<{0}?old:{0}",
    "max": "old>{0}?old:{0}",
    "inc": "old>={0}?0:old+1",
    "dec": "old==0||old>{0}?{0}:old-1",
    "exch": "{0}",
    "cas": "old=={0}?{1}:old",
}


def take_space(instruction):
    space = instruction.take(*SPACES)
    return [SPACES[space]] if space else []


def describe(size, bits):
    return "|".join([str(size), *bits])


def yield_if_polling(scope, instruction):
    return f"if(T->isPolling){{{scope.stop('kPoll', instruction.line)}}}"


def take_access(scope, instruction, values):
    """Give the bits for an `ld` or `st`, and whether it is strong."""
    count = int((instruction.take("v2", "v4") or "v1")[1:])
    expect(len(values) == count, f"it should have {count} values")
    size = count * BITS[instruction.type] // 8
    expect(size <= 16, "it moves more than 16 bytes")
    if instruction.type == "b128":
        scope.require(70, 8.3)
    bits = take_space(instruction) + ["kVector"] * (count > 1 or size == 16)
    instruction.take(*CACHE_HINTS)
    instruction.take(*PREFETCH_HINTS)
    instruction.take("weak")
    if instruction.op == "ld" and "kGlobal" in bits and instruction.take("nc"):
        return describe(size, [*bits, "kNonCoherent"]), False
    order = instruction.take("volatile", "relaxed", "acquire" if instruction.op == "ld" else "release")
    if order == "volatile":
        bits.append("kDeviceScope")
    elif order:
        bits += [SCOPES[instruction.need(*SCOPES)], *ORDERS[order]]
    return describe(size, bits), bool(order)


def get_cell_type(instruction):
    return instruction.type if instruction.type[0] == "s" else unsigned(instruction.type)


def translate_load(scope, instruction):
    values, address = split_list(instruction.operands[0]), scope.get_address(instruction.operands[1])
    is_parameter = instruction.take("param")
    access, is_strong = take_access(scope, instruction, values)
    kind = get_cell_type(instruction)
    place = address if is_parameter else f"L->load(T,{address},{access},{instruction.line})"
    if len(values) == 1:
        code = scope.put(values[0], kind, f"*({kind}*)({place})")
    else:
        code = f"{kind}*p=({kind}*)({place});"
        code += "".join(scope.put(value, kind, f"p[{index}]") for index, value in enumerate(values))
    return code + (yield_if_polling(scope, instruction) if is_strong else "")


def translate_store(scope, instruction):
    address, values = scope.get_address(instruction.operands[0]), split_list(instruction.operands[1])
    is_parameter = instruction.take("param")
    access, _ = take_access(scope, instruction, values)
    kind = get_cell_type(instruction)
    place = f"(({kind}*)({address if is_parameter else 'T->words'}))"
    code = "".join(f"{place}[{index}]={scope.get(value, kind)};" for index, value in enumerate(values))
    return code if is_parameter else f"{code}L->store(T,{address},{access},{instruction.line});"


def translate_atomic(scope, instruction):
    kind, line = instruction.type, instruction.line
    expect(BITS[kind] in (32, 64) and not kind.endswith("x2"), f"it is not emulated for {kind}")
    result, address, *operands = ["_"] * (instruction.op == "red") + instruction.operands
    bits = [*take_space(instruction), SCOPES[instruction.take(*SCOPES) or "gpu"]]
    orders = ("relaxed", "release") if instruction.op == "red" else ORDERS
    access = describe(BITS[kind] // 8, bits + ORDERS[instruction.take(*orders) or "relaxed"])
    update = UPDATES[instruction.need(*UPDATES)].format(*(scope.get(text, kind) for text in operands))
    cell, unseen = c_type(kind), "|kUnseen" * (instruction.op == "red")
    code = f"u64 a={scope.get_address(address)};{cell} old=*({cell}*)L->load(T,a,{access}{unseen},{line});"
    code += f"*({cell}*)T->words={update};L->store(T,a,{access}|kUpdate,{line});"
    return code if unseen else code + scope.put(result, kind, "old") + yield_if_polling(scope, instruction)


def translate_fence(scope, instruction):
    if instruction.op == "membar":
        order, reach = "acq_rel", instruction.need("cta", "gl", "sys").replace("gl", "gpu")
    else:
        order, reach = instruction.take("sc", "acq_rel", "acquire", "release") or "sc", instruction.need(*SCOPES)
    if order in ("acquire", "release"):
        scope.require(90, 8.6)
    return f"L->fence(T,{'|'.join([SCOPES[reach], *ORDERS[order.replace('sc', 'acq_rel')]])});"


def translate_address(scope, instruction):
    windows = {"global": "0", "const": "0", "shared": "kSharedWindow", "local": "kLocalWindow"}
    expect(instruction.type == "u64", "addresses have 64 bits")
    sign, window = "-" if instruction.take("to") else "+", windows[instruction.need(*windows)]
    return scope.put(instruction.operands[0], "u64", f"{scope.get(instruction.operands[1], 'u64')}{sign}{window}")


def translate_prefetch(scope, instruction):
    """A prefetch of a bad address is ignored on the device too."""
    instruction.take("global", "local")
    instruction.need("L1", "L2", "L2::evict_last", "L2::evict_normal")
    scope.get_address(instruction.operands[0])
    return ""


def translate_copy(scope, instruction):
    instruction.need("async")
    scope.require(80, 7.0)
    if instruction.take("commit_group"):
        return "L->commitCopies(T);"
    if instruction.take("wait_group"):
        return f"L->awaitCopies(T,{int(instruction.operands[0], 0)});"
    if instruction.take("wait_all"):
        return "L->commitCopies(T);L->awaitCopies(T,0);"
    instruction.need("shared", "shared::cta")
    instruction.need("global")
    instruction.take(*PREFETCH_HINTS)
    target, source, size, *rest = instruction.operands
    expect(
        int(size, 0) in ((16,) if instruction.need("ca", "cg") == "cg" else (4, 8, 16)), f"it cannot copy {size} bytes"
    )
    (read,) = rest or [size]
    addresses = f"{scope.get_address(target)},{scope.get_address(source)}"
    return f"L->startCopy(T,{addresses},{size},{scope.get(read, 'u32')},{instruction.line});"


INSTRUCTIONS = {
    "ld": translate_load,
    "st": translate_store,
    "atom": translate_atomic,
    "red": translate_atomic,
    "fence": translate_fence,
    "membar": translate_fence,
    "cvta": translate_address,
    "prefetch": translate_prefetch,
    "cp": translate_copy,
}
