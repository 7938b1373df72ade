"""The names in one function, and the C that reads and writes its operands.

The C has these names: T, the ThreadState; L, the LaunchState; and R, the registers that outlive a stop.
"""

import re

from syntax import InvalidError, expect

BITS = {f"{letter}{bits}": bits for letter in "busf" for bits in (8, 16, 32, 64, 128)}
BITS |= {"pred": 8, "bf16": 16, "f16x2": 32, "bf16x2": 32, "tf32": 32, "f32x2": 64}
FRACTION_BITS = {"f16": 10, "bf16": 7}
SPECIAL = {
    **{f"%{name}.{axis}": f"T->{name}[{i}]" for name in ("tid", "ctaid") for i, axis in enumerate("xyz")},
    **{f"%{name}.{axis}": f"L->{name}[{i}]" for name in ("ntid", "nctaid") for i, axis in enumerate("xyz")},
    "%laneid": "(T->number%32)",
    "%warpid": "(T->number/32)",
    "%lanemask_lt": "((1u<<T->number%32)-1)",
    "WARP_SZ": "32",
}
LITERAL = re.compile(r"0[fFdD]([0-9A-Fa-f]+)$|(-?(?:0[xX][0-9A-Fa-f]+|\d+))U?$")
NUMBERED = re.compile(r"(.*?)(\d+)$")


def is_float(kind):
    return kind[0] == "f" or kind.startswith("bf")


def unsigned(kind):
    return f"u{BITS[kind]}"


def c_type(kind):
    """Arithmetic on 16-bit floats is done in f64."""
    return "f64" if kind in FRACTION_BITS else unsigned(kind) if kind[0] in "bp" else kind


class Register:
    def __init__(self, name, bits):
        self.name, self.bits = name, bits
        # While it is only used in one block, and written first there, it can be a variable of the C function.
        self.block, self.is_saved = None, False


class Scope:
    def __init__(self, module, is_kernel):
        self.module, self.is_kernel = module, is_kernel
        self.symbols = {}
        self.branch_targets = {}
        self.registers = []
        # For each open brace, the registers by name, and the widths of families such as %r<9>.
        self.levels = [({}, {})]
        self.block = 0
        self.is_guarded = False
        self.stops = 0

    def require(self, capability, version):
        module = self.module
        expect(module.capability >= capability, f"it needs sm_{capability}, but the target is sm_{module.capability}")
        expect(module.version >= version, f"it needs PTX {version}, but the module has {module.version}")

    def declare(self, name, kind):
        registers, families = self.levels[-1]
        if name.endswith(">"):
            prefix, count = name[:-1].split("<")
            families[prefix] = BITS[kind], int(count)
        else:
            registers[name] = self._add_register(BITS[kind])

    def _add_register(self, bits):
        self.registers.append(Register(f"r{len(self.registers)}", bits))
        return self.registers[-1]

    def _find(self, text):
        for registers, families in reversed(self.levels):
            if text in registers:
                return registers[text]
            if (numbered := NUMBERED.match(text)) and numbered[1] in families:
                bits, count = families[numbered[1]]
                if int(numbered[2]) < count:
                    registers[text] = self._add_register(bits)
                    return registers[text]
        return None

    def _use(self, register, kind, writes):
        expect(register.bits >= BITS[kind], f"a register of {register.bits} bits is too narrow")
        if register.block is None and writes and not self.is_guarded:
            register.block = self.block
        register.is_saved |= register.block != self.block
        return register.name

    def get(self, text, kind):
        if kind == "pred" and text[0] == "!":
            return f"!{self.get(text[1:], kind)}"
        if kind in FRACTION_BITS:
            return f"widen_{kind}({self.get(text, 'u16')})"
        if register := self._find(text):
            return f"{self._use(register, kind, writes=False)}.{c_type(kind)}"
        if literal := LITERAL.match(text):
            bits = int(literal[1], 16) if literal[1] else int(literal[2], 0) % 2**64
            if is_float(kind):
                expect(literal[1] and 4 * len(literal[1]) == BITS[kind], f"{text} is not an {kind}")
                return f"AS_{kind.upper()}({bits}ul)"
            return str(int(bits != 0)) if kind == "pred" else f"({c_type(kind)}){bits}ul"
        if value := SPECIAL.get(text) or self.symbols.get(text):
            return f"({c_type(kind)}){value}"
        raise InvalidError(f"{text} is not declared")

    def put(self, text, kind, value, rounding="FE_TONEAREST"):
        """Call this after getting the instruction's inputs. An integer is extended to the register's width."""
        if text == "_":
            return ""
        if kind in FRACTION_BITS:
            return self.put(text, "u16", f"narrow({value},{FRACTION_BITS[kind]},{rounding})")
        register = self._find(text)
        expect(register, f"{text} is not a register")
        name = self._use(register, kind, writes=True)
        if register.bits == BITS[kind]:
            return f"{name}.{c_type(kind)}={value};"
        expect(not is_float(kind), f"{text} is too wide")
        return f"{name}.u{register.bits}=({c_type(kind)})({value});"

    def get_half(self, text, kind, index):
        """One of a pair of floats, of type `kind`."""
        bits = f"(u{BITS[kind]})({self.get(text, f'u{2 * BITS[kind]}')}>>{index * BITS[kind]})"
        return f"AS_F32({bits})" if kind == "f32" else f"widen_{kind}({bits})"

    def put_pair(self, text, kind, values, rounding="FE_TONEAREST"):
        low, high = (
            f"BITS_F32({value})" if kind == "f32" else f"narrow({value},{FRACTION_BITS[kind]},{rounding})"
            for value in values
        )
        return self.put(text, f"u{2 * BITS[kind]}", f"{low}|(u64){high}<<{BITS[kind]}")

    def get_address(self, text):
        base, _, offset = text[1:-1].replace(" ", "").partition("+")
        register = self._find(base)
        address = f"(u64){self.get(base, f'u{register.bits}' if register else 'u64')}"
        if offset:
            address = f"{address}+{int(offset, 0)}l"
        return f"(u64)(u32)({address})" if register and register.bits == 32 else address

    def stop(self, reason, line):
        """Leave the function, to go on from here."""
        expect(self.is_kernel, "only a kernel can wait for other threads")
        self.stops += 1
        self.block += 1
        return f"T->resume={self.stops};T->line={line};return {reason};resume{self.stops}:;"
