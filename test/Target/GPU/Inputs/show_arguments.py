"""Read IR that embeds SPIR-V, and print the arguments of its kernels that point to a group's memory."""

import re
import struct
import sys

TYPE_INT, TYPE_VECTOR, TYPE_POINTER, PARAMETER, DECORATE = 21, 23, 32, 55, 71
WORKGROUP, ALIGNMENT = 4, 44

literal = re.search(rb'"(\\03\\02#\\07[^"]*)"', sys.stdin.buffer.read())[1]
code = re.sub(rb"\\(\\|..)", lambda escape: b"\\" if escape[1] == b"\\" else bytes([int(escape[1], 16)]), literal)
words = struct.unpack_from(f"<{len(code) // 4}I", code)[5:]
bits, pointees, alignments = {}, {}, {}
while words:
    opcode, count = words[0] & 0xFFFF, words[0] >> 16
    operands, words = words[1:count], words[count:]
    if opcode == TYPE_INT:
        bits[operands[0]] = operands[1]
    elif opcode == TYPE_VECTOR and operands[1] in bits:
        bits[operands[0]] = bits[operands[1]] * operands[2]
    elif opcode == TYPE_POINTER and operands[1] == WORKGROUP:
        pointees[operands[0]] = operands[2]
    elif opcode == DECORATE and operands[1] == ALIGNMENT:
        alignments[operands[0]] = operands[2]
    elif opcode == PARAMETER and operands[0] in pointees:
        print(f"points to {bits.get(pointees[operands[0]])} bits, aligned to {alignments.get(operands[1])}")
