"""Compare instructions with known answers and with NumPy's. With --ptx, print the module instead."""

import sys

import numpy as np
from driver import Driver
from kernels import HEADER, write_kernel

# Each leaves its answer in %r1.
ANSWERS = {
    "mul.hi.s32 %r1, -2, 0x40000000": 0xFFFFFFFF,
    "mul.hi.u32 %r1, -2, 0x40000000": 0x3FFFFFFF,
    "mul.hi.s64 %rd1, -1, 5; cvt.u32.u64 %r1, %rd1": 0xFFFFFFFF,
    "mul.hi.u64 %rd1, -1, 5; cvt.u32.u64 %r1, %rd1": 4,
    "mad.wide.s32 %rd1, -3, 5, 2; mov.b64 {_, %r1}, %rd1": 0xFFFFFFFF,
    "mul.wide.u16 %r1, 0xffff, 0xffff": 0xFFFE0001,
    "add.cc.u32 %r1, -1, 1; addc.u32 %r1, 5, 0": 6,
    "sub.cc.u32 %r1, 0, 1; subc.u32 %r1, 5, 0": 4,
    "div.s32 %r1, 0x80000000, -1": 0x80000000,
    "rem.s32 %r1, -7, 2": 0xFFFFFFFF,
    "shr.s32 %r1, -8, 40": 0xFFFFFFFF,
    "shl.b32 %r1, 1, 32": 0,
    "shf.l.wrap.b32 %r1, 0x80000000, 1, 33": 3,
    "bfe.s32 %r1, 0xf00, 8, 4": 0xFFFFFFFF,
    "bfi.b32 %r1, 5, 0xffff, 4, 4": 0xFF5F,
    "prmt.b32 %r1, 0x33221180, 0x77665544, 0x8741": 0xFF774411,
    "clz.b32 %r1, 0x100": 23,
    "brev.b32 %r1, 6": 0x60000000,
    "mov.b32 %r2, 0x1ff; cvt.s32.s8 %r1, %r2": 0xFFFFFFFF,
    "mov.b32 %r2, -5; cvt.sat.u8.s32 %r1, %r2": 0,
    "add.rn.f32 %r1, 0f3F800000, 0f33800000": 0x3F800000,
    "add.rp.f32 %r1, 0f3F800000, 0f33800000": 0x3F800001,
    "fma.rm.f32 %r1, 0f3F800000, 0f3F800000, 0fB0000000": 0x3F7FFFFF,
    "fma.rn.f32 %r1, 0f3F800001, 0f3F800001, 0fBF800002": 0x28800000,
    "mul.rn.f32 %r1, 0f00800000, 0f3F000000": 0x00400000,
    "mul.rn.ftz.f32 %r1, 0f00800000, 0f3F000000": 0,
    "min.f32 %r1, 0f00000000, 0f80000000": 0x80000000,
    "max.f32 %r1, 0f7FC00000, 0f3F800000": 0x3F800000,
    "max.NaN.f32 %r1, 0f7FC00000, 0f3F800000; setp.nan.f32 %p1, %r1, %r1; selp.b32 %r1, 1, 0, %p1": 1,
    "setp.ne.f32 %p1, 0f7FC00000, 0f3F800000; selp.b32 %r1, 1, 0, %p1": 0,
    "setp.geu.f32 %p1, 0f7FC00000, 0f3F800000; selp.b32 %r1, 1, 0, %p1": 1,
    "cvt.rzi.s32.f32 %r1, 0f4F800000": 0x7FFFFFFF,
    "cvt.rzi.s32.f32 %r1, 0f7FC00000": 0,
    "cvt.rni.s32.f32 %r1, 0f40200000": 2,
    "cvt.rz.f32.s32 %r1, 0x7fffffff": 0x4EFFFFFF,
    "cvt.rna.tf32.f32 %r1, 0f3F801000": 0x3F802000,
    "cvt.rn.tf32.f32 %r1, 0f3F801000": 0x3F800000,
    "cvt.rn.bf16x2.f32 %r1, 0f3F808000, 0f3F818000": 0x3F803F82,
    "cvt.rz.f16x2.f32 %r1, 0f7F000000, 0fBF801FFF": 0x7BFFBC00,
    "mov.b32 %r2, 0x40003c00; fma.rn.f16x2 %r1, %r2, %r2, %r2": 0x46004000,
    "mov.b32 %r2, 0x40003f80; add.rn.bf16x2 %r1, %r2, %r2": 0x40804000,
    "mov.b32 %r2, 0x00010400; add.rn.ftz.f16x2 %r1, %r2, %r2": 0x00000800,
    "mov.b32 %r2, 0x40003c00; mov.b32 %r3, 0x3e003e00; setp.lt.f16x2 %p1|%p2, %r2, %r3; "
    "selp.b16 %h1, 1, 0, %p1; selp.b16 %h2, 1, 0, %p2; mov.b32 %r1, {%h1, %h2}": 1,
}
LANES = np.arange(32)
# Each leaves an answer for each lane in %r1.
LANE_ANSWERS = {
    "shfl.sync.bfly.b32 %r1, %t, 5, 31, -1": LANES ^ 5,
    "shfl.sync.idx.b32 %r1, %t, 11, 0x181f, -1": LANES // 8 * 8 + 3,
    "shfl.sync.down.b32 %r1, %t, 3, 0x101f, -1": np.where(LANES % 16 < 13, LANES + 3, LANES),
    "shfl.sync.up.b32 %r1, %t, 3, 0x1000, -1": np.where(LANES % 16 >= 3, LANES - 3, LANES),
    "shfl.sync.up.b32 %r1|%p1, %t, 3, 0, -1; selp.b32 %r1, 1, 0, %p1": LANES >= 3,
    "vote.sync.ballot.b32 %r1, !%first, -1": 0xFFFFFFFE,
    "vote.sync.any.pred %p1, %first, -1; selp.b32 %r1, 1, 0, %p1": 1,
    "vote.sync.all.pred %p1, %first, -1; selp.b32 %r1, 1, 0, %p1": 0,
}
ALL_ANSWERS = ANSWERS | LANE_ANSWERS
ONE_BY_ONE = "".join(f"{code}; st.global.b32 [%own+{128 * index}], %r1;\n" for index, code in enumerate(ALL_ANSWERS))

# Each word is a float32, and becomes itself rounded to float16.
NARROW = """
mad.wide.u32 %rd1, %g, 1024, %own;
ld.global.b32 %r1, [%rd1];
cvt.rn.f16.f32 %h1, %r1;
cvt.f32.f16 %r1, %h1;
st.global.b32 [%rd1], %r1;
"""

# The buffer has the rows of A, at 0, and those of B, at 512. The rows of A * B + 1 go to 1024.
STAGE = """
mad.wide.u32 %rd1, %t, 16, %data;
mad.lo.u32 %r1, %t, 16, %tile;
cp.async.cg.shared.global [%r1], [%rd1], 16;
cp.async.cg.shared.global [%r1+512], [%rd1+512], 16;
cp.async.wait_all;
bar.warp.sync -1;
rem.u32 %r2, %t, 16;
div.u32 %r3, %t, 16;
mad.lo.u32 %r2, %r2, 32, %tile;
mad.lo.u32 %r2, %r3, 16, %r2;
ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r10, %r11, %r12, %r13}, [%r2];
mov.b32 %r16, 0f3F800000;
"""
LOAD_HALVES = "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%r14, %r15}, [%r1+512];"
LOAD_WORDS = """
rem.u32 %r2, %t, 4;
div.u32 %r3, %t, 4;
mad.lo.u32 %r2, %r2, 32, %tile;
mad.lo.u32 %r2, %r3, 4, %r2;
ld.shared.b32 %r14, [%r2+512];
ld.shared.b32 %r15, [%r2+640];
"""
STORE = """
mad.wide.u32 %rd1, %t, 8, %data;
st.global.v2.b32 [%rd1+1024], {%r20, %r21};
st.global.v2.b32 [%rd1+1280], {%r22, %r23};
"""
PRODUCTS = ("f16", 16), ("bf16", 16), ("f16", 8), ("bf16", 8), ("tf32", 8), ("tf32", 4)


def write_product(kind, depth):
    is_deep = depth == (8 if kind == "tf32" else 16)
    fragments = "{%r10, %r11, %r12, %r13}, {%r14, %r15}" if is_deep else "{%r10, %r11}, {%r14}"
    product = f"mma.sync.aligned.m16n8k{depth}.row.col.f32.{kind}.{kind}.f32 {{%r20, %r21, %r22, %r23}}, {fragments}"
    body = f"{STAGE}{LOAD_WORDS if kind == 'tf32' else LOAD_HALVES}{product}, {{%r16, %r16, %r16, %r16}};{STORE}"
    return write_kernel(f"product_{kind}_{depth}", body)


def encode(values, kind):
    words = values.astype("f4").view("u4")
    # TF32 ignores the low bits.
    return {"f16": values.astype("f2"), "bf16": (words >> 16).astype("u2"), "tf32": words | 0x1FFF}[kind].tobytes()


def check(cuda, module):
    def run(name, data, **shape):
        address = cuda.upload(data)
        cuda.launch(module, name, address, 0, **shape)
        return cuda.download(address, len(data))

    rows = np.frombuffer(run("one_by_one", bytes(128 * len(ALL_ANSWERS)), threads=32), "u4").reshape(-1, 32)
    for (code, answer), row in zip(ALL_ANSWERS.items(), rows, strict=True):
        assert np.all(row == answer), f"{code} gave {[hex(word) for word in row]}"

    # Every float16, the ties between them, and the numbers next to those.
    halves = np.arange(2**16, dtype="u2").view("f2").astype("f4").view("u4")
    values = np.concatenate([halves + step for step in (0, 0xFFF, 0x1000, 0x1001, 0x4000, 0x400000)]).view("f4")
    got = np.frombuffer(run("narrow", values.tobytes(), groups=len(values) // 256, threads=256), "f4")
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(got, values.astype("f2").astype("f4"))

    random = np.random.default_rng(0)
    for kind, depth in PRODUCTS:
        width = 8 if kind == "tf32" else 16
        a, b = random.integers(-50, 50, (16, width)) / 4, random.integers(-50, 50, (width, 8)) / 4
        data = run(f"product_{kind}_{depth}", (encode(a, kind) + encode(b, kind)).ljust(1536, b"\0"), threads=32)
        np.testing.assert_array_equal(np.frombuffer(data[1024:], "f4").reshape(16, 8), a[:, :depth] @ b[:depth] + 1)
    print("all agree")


ptx = HEADER + write_kernel("one_by_one", ONE_BY_ONE) + write_kernel("narrow", NARROW)
ptx += "".join(write_product(*product) for product in PRODUCTS)
if "--ptx" in sys.argv:
    print(ptx)
else:
    driver = Driver().open()
    check(driver, driver.load(ptx))
