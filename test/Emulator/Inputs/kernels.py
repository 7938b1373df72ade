"""Run each kernel of a test, first as it is and then with each of its planted faults.

    kernels.py TEST [NAME ...]    prints the first words of each kernel's buffer
    kernels.py TEST --ptx         prints the module

A line such as `kernel NAME groups=2 threads=64 faults=2 show=4` starts a kernel's body. It has the registers of
PROLOGUE: %data points to 1024 words of zeros, %t and %g are the thread and the group, and %fault1 to %fault4 say which
fault is planted. `tile` is 1024 bytes of shared memory.
"""

import re
import struct
import sys
from pathlib import Path

from driver import Driver, report

HEADER = ".version 7.8\n.target sm_90\n.address_size 64\n"
PROLOGUE = """(.param .u64 .ptr .global .align 1 data, .param .u32 fault)
{
.reg .pred %p<8>, %fault<5>, %first;
.reg .b16 %h<8>;
.reg .b32 %r<32>, %t, %g, %tile, %slot;
.reg .b64 %rd<8>, %data, %own;
.shared .align 16 .b8 tile[1024];
ld.param.b64 %data, [data];
ld.param.b32 %r0, [fault];
setp.eq.b32 %fault1, %r0, 1;
setp.eq.b32 %fault2, %r0, 2;
setp.eq.b32 %fault3, %r0, 3;
setp.eq.b32 %fault4, %r0, 4;
mov.u32 %t, %tid.x;
mov.u32 %g, %ctaid.x;
setp.eq.b32 %first, %t, 0;
mov.u32 %tile, tile;
mad.lo.u32 %slot, %t, 4, %tile; // This thread's word of `tile`,
mad.wide.u32 %own, %t, 4, %data; // and of the buffer.
"""


def write_kernel(name, body):
    return f".visible .entry {name}{PROLOGUE}{body}\nret;\n}}\n"


def run(ptx, name, fault, faults=0, show=4, **shape):
    cuda = Driver().open()
    data = cuda.upload(bytes(4096))
    cuda.launch(cuda.load(ptx), name, data, fault, **shape)
    return " ".join(map(str, struct.unpack(f"{show}i", cuda.download(data, 4 * show))))


def main(test, *names):
    text = re.sub(r"(?m)^#.*", "", Path(test).read_text())
    kernels = re.findall(r"(?ms)^kernel (\w+)(.*?)$(.*?)(?=^kernel |\Z)", text)
    ptx = HEADER + "".join(write_kernel(name, body) for name, _, body in kernels)
    if names == ("--ptx",):
        return print(ptx)
    for name, settings, _ in kernels:
        options = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", settings)}
        for fault in range(options.get("faults", 0) + 1) if name in names or not names else ():
            report(
                f"{name}, fault {fault}" if fault else name, lambda *rest, o=options: run(*rest, **o), ptx, name, fault
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
