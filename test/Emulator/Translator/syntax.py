"""Split a PTX module into its variables, functions and statements."""

import re

TYPE = re.compile(r"[bus](8|16|32|64)$|b128$|(b?f16|f32)(x2)?$|f64$|tf32$|pred$")
VARIABLE = re.compile(
    r"\.(?P<space>global|const|shared|local|param)\s+(?:\.align\s+(?P<alignment>\d+)\s+)?\.[busf](?P<bits>\d+)\s+"
    r"(?P<pointer>\.ptr\s+(?:\.[a-z]+\s+)?\.align\s+\d+\s+)?(?P<name>[\w$]+)(?:\[(?P<count>\d*)\])?"
    r"(?:\s*=\s*\{?(?P<values>[^{};]*)\}?)?\s*$"
)
FUNCTION = re.compile(
    r"\.(entry|func)\s+(?:\(([^)]*)\))?\s*([\w$]+)\s*(?:\(([^)]*)\))?([^{;]*)(?:;|\{(.*?)^\})", re.S | re.M
)
PREFIX = re.compile(r"\s*(?:([{}])|([\w$]+):(?!:))")
INSTRUCTION = re.compile(r"(?:@(\S+)\s+)?(\S+)\s*(.*)", re.S)
OPERAND = re.compile(r"\{.*?\}|\(.*?\)|\[.*?\]|[^,\s]+", re.S)


class InvalidError(Exception):
    """The PTX is wrong, or has something that is not emulated."""


def expect(condition, complaint):
    if not condition:
        raise InvalidError(complaint)


def split_list(text):
    """The names in an operand such as {%r1, %r2} or (a, b), or a single name."""
    return text.strip("{}() \t\n").replace(",", " ").split()


class Variable:
    def __init__(self, text):
        found = VARIABLE.search(text)
        expect(found, f"cannot read the declaration '{text.strip()}'")
        self.space, self.name, self.values = found["space"], found["name"], found["values"]
        self.bits = int(found["bits"])
        self.alignment = int(found["alignment"] or self.bits // 8)
        self.is_pointer = bool(found["pointer"])
        self.is_dynamic = found["count"] == ""
        self.count = 0 if self.is_dynamic else int(found["count"] or 1)
        self.bytes = self.count * self.bits // 8


class Instruction:
    """Its translation takes each modifier that it honours, so that any which is left is known to be unsupported."""

    def __init__(self, text, line):
        self.line = line
        self.guard, self.name, rest = INSTRUCTION.match(text).groups()
        self.op, *parts = self.name.split(".")
        self.types = [part for part in parts if TYPE.match(part)]
        self.type = self.types[-1] if self.types else None
        self.modifiers = [part for part in parts if part not in self.types]
        self.operands = OPERAND.findall(rest)

    def take(self, *names):
        """Give the first modifier that is among the names, if any."""
        for modifier in self.modifiers:
            if modifier in names:
                self.modifiers.remove(modifier)
                return modifier
        return None

    def need(self, *names):
        found = self.take(*names)
        expect(found, f"it needs one of .{', .'.join(names)}")
        return found


class Function:
    def __init__(self, found, line):
        kind, results, self.name, parameters, self.directives, self.body = found.groups()
        self.is_kernel, self.line = kind == "entry", line
        declarations = f"{results or ''},{parameters or ''}".split(",")
        self.parameters = [Variable(text) for text in declarations if text.strip()]

    def get_directive(self, pattern):
        """The product of the directive's numbers, or 0."""
        found = re.search(rf"\.(?:{pattern})\s+([\d, ]+)", self.directives)
        product = 1
        for number in split_list(found[1]) if found else [0]:
            product *= int(number)
        return product

    def read_statements(self):
        """Yield each statement's line and text. A brace or a label, with its colon, is a statement."""
        line = self.line
        for text in self.body.split(";"):
            start = 0
            while prefix := PREFIX.match(text, start):
                start = prefix.end()
                yield line, prefix[1] or f"{prefix[2]}:"
            if statement := text[start:].strip():
                yield line + text.count("\n", 0, text.index(statement, start)), statement
            line += text.count("\n")


class Module:
    def __init__(self, ptx):
        ptx = re.sub(r"//.*", "", ptx)
        header = re.match(r"\s*\.version\s+(\d+\.\d+)\s+\.target\s+sm_(\d+)a?\s+\.address_size\s+64", ptx)
        expect(header, "the module should start with .version, .target and .address_size 64")
        self.version, self.capability = float(header[1]), int(header[2])
        self.functions = [
            Function(found, ptx.count("\n", 0, found.start(6)) + 1)
            for found in FUNCTION.finditer(ptx)
            if found[6] is not None
        ]
        rest = re.sub(r"\.(visible|weak|extern)\b", "", FUNCTION.sub("", ptx[header.end() :]))
        self.variables = [Variable(text) for text in rest.split(";") if text.strip()]
