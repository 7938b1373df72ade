"""Translate PTX to C for the emulator: ptx_to_c.py IN.ptx OUT.c [KERNEL].

With KERNEL, the other kernels are left out. Kernel.h describes the result. If the PTX has an instruction that is not
emulated, or that its target lacks, this says so and writes nothing.
"""

import sys

from instructions import name_label, translate_instruction
from scope import Scope
from syntax import Instruction, InvalidError, Module, Variable, expect, split_list


class Layout:
    """Gives variables their addresses in shared or local memory."""

    def __init__(self, start=0):
        self.bytes = start

    def place(self, variable):
        offset = -(-self.bytes // variable.alignment) * variable.alignment
        self.bytes = offset + variable.bytes
        return f"(kFirstOffset+{offset})"


class FunctionTranslator:
    def __init__(self, module, function, global_symbols, first_local):
        self.function, self.scope = function, Scope(module, function.is_kernel)
        self.shared, self.local = Layout(), Layout(first_local)
        self.buffers, self.body = [], []
        self.scope.declare("%carry", "pred")
        self.scope.symbols |= global_symbols
        for index, parameter in enumerate(function.parameters):
            self.scope.symbols[parameter.name] = f"L->parameters[{index}]" if function.is_kernel else f"p{index}"
        statements = list(function.read_statements())
        if function.is_kernel:
            own = [Variable(text) for _, text in statements if text.startswith(".shared")]
            named = [item for item in module.variables if item.space == "shared" and item.name in function.body]
            # All dynamic arrays start at one address, after the others.
            for variable in sorted(own + named, key=lambda item: (item.is_dynamic, -item.alignment)):
                self.scope.symbols[variable.name] = self.shared.place(variable)
        for index, (_, text) in enumerate(statements):
            if text.startswith(".branchtargets"):
                self.scope.branch_targets[statements[index - 1][1][:-1]] = split_list(text)[1:]
        for line, text in statements:
            try:
                self.add_statement(text, line)
            except (InvalidError, LookupError, TypeError, ValueError) as error:
                reason = error if isinstance(error, InvalidError) else "its types or operands are not emulated"
                raise InvalidError(f"line {line}: cannot run '{' '.join(text.split())}': {reason}") from None

    def add_statement(self, text, line):
        scope = self.scope
        if text == "{":
            scope.levels.append(({}, {}))
        elif text == "}":
            scope.levels.pop()
        elif text.endswith(":"):
            scope.block += 1
            self.body.append(f"{name_label(text[:-1])}:;")
        elif text.startswith(".reg"):
            _, kind, *names = split_list(text.replace(".", " .", 2))
            for name in names:
                scope.declare(name, kind[1:])
        elif text.startswith(".local"):
            variable = Variable(text)
            scope.symbols[variable.name] = self.local.place(variable)
        elif text.startswith(".param"):
            variable = Variable(text)
            scope.symbols[variable.name] = name = f"buffer{len(self.buffers)}"
            self.buffers.append(f"_Alignas(16) char {name}[{variable.bytes}];")
        elif not text.startswith((".shared", ".pragma", ".branchtargets")):
            self.body.append(translate_instruction(scope, Instruction(text, line)))

    def write_prototype(self):
        parameters = "".join(f",u64 p{index}" for index in range(len(self.function.parameters)))
        return f"static enum Stop function_{self.function.name}(struct ThreadState*T{parameters})"

    def write_body(self, variables, dispatch=""):
        declarations = [f"Register{register.bits} {register.name};" for register in variables]
        start = "{const struct LaunchState*L=T->launch;"
        return [start, *declarations, *self.buffers, dispatch, *self.body, "return kExit;}"]

    def write_function(self):
        return [self.write_prototype(), *self.write_body(self.scope.registers)]

    def write_kernel(self):
        name, registers = self.function.name, self.scope.registers
        saved = sorted((register for register in registers if register.is_saved), key=lambda register: -register.bits)
        cases = "".join(f"case {number}:goto resume{number};" for number in range(1, self.scope.stops + 1))
        return [
            f"struct saved_{name}{{{''.join(f'Register{item.bits} {item.name};' for item in saved)}}};",
            *(f"#define {register.name} R->{register.name}" for register in saved),
            f"static enum Stop body_{name}(struct ThreadState*T,struct saved_{name}*restrict R)",
            *self.write_body([item for item in registers if not item.is_saved], f"switch(T->resume){{{cases}}}"),
            *(f"#undef {register.name}" for register in saved),
            f"static enum Stop kernel_{name}(struct ThreadState*T){{return body_{name}(T,T->registers);}}",
        ]

    def write_info(self):
        function, name = self.function, self.function.name
        letters = "".join("p" if parameter.is_pointer else "v" for parameter in function.parameters)
        numbers = [self.local.bytes, self.shared.bytes, len(self.body)]
        numbers += map(function.get_directive, ("maxntid|reqntid", "minnctapersm", "maxnreg"))
        return f'{{"{name}",kernel_{name},"{letters}",sizeof(struct saved_{name}),{",".join(map(str, numbers))}}},'


def translate_module(ptx, only_kernel):
    module = Module(ptx)
    code, symbols, tables = ['#include "Prelude.h"'], {}, []
    for variable in (item for item in module.variables if item.space != "shared"):
        expect(variable.space in ("global", "const"), f"{variable.name} cannot be declared outside a function")
        values = (variable.values or "0").replace("0f", "0x").replace("0d", "0x")
        name = f"variable{len(tables)}"
        code.append(f"static const u{variable.bits} {name}[{variable.count}]={{{values}}};")
        symbols[variable.name] = f"L->variables[{len(tables)}]"
        tables.append(f"{{{name},sizeof {name}}},")

    # No function calls itself, so each has a fixed place in a thread's local memory.
    helpers, local_bytes = [], 0
    for function in (item for item in module.functions if not item.is_kernel):
        helpers.append(FunctionTranslator(module, function, symbols, local_bytes))
        local_bytes = helpers[-1].local.bytes
    kernels = [
        FunctionTranslator(module, function, symbols, local_bytes)
        for function in module.functions
        if function.is_kernel and only_kernel in ("", function.name)
    ]
    code += [f"{helper.write_prototype()};" for helper in helpers]
    code += [line for helper in helpers for line in helper.write_function()]
    code += [line for kernel in kernels for line in kernel.write_kernel()]
    code.append(f"static const struct KernelInfo kernels[]={{{''.join(item.write_info() for item in kernels)}{{0}}}};")
    code.append(f"static const struct VariableInfo variables[]={{{''.join(tables)}{{0}}}};")
    code.append(f"const struct ModuleInfo module={{{module.capability},kernels,variables}};\n")
    return "\n".join(code)


def main(source, target, only_kernel=""):
    try:
        with open(source) as file:
            code = translate_module(file.read(), only_kernel)
    except InvalidError as error:
        sys.exit(str(error))
    with open(target, "w") as file:
        file.write(code)


if __name__ == "__main__":
    main(*sys.argv[1:])
