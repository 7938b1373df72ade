"""Choose passes to run between Spool's stages, and find which of them show a fault."""

import random

# Upstream's passes that keep a program's meaning, and have work to do on Spool's IR. In MLIR 22,
# arith-int-range-narrowing does not: it narrows a shift by 32 bits to one on 32 bits.
ANYWHERE = [
    "canonicalize",
    "canonicalize{top-down=false}",
    "canonicalize{region-simplify=aggressive}",
    "cse",
    "inline",
    "sccp",
    "symbol-dce",
    "loop-invariant-code-motion",
    "control-flow-sink",
    "remove-dead-values",
    "topological-sort",
    "int-range-optimizations",
    "arith-unsigned-when-equivalent",
    "arith-expand",
    "lower-affine",
    "math-expand-ops",
    "convert-complex-to-standard",
    "scf-for-loop-canonicalization",
    "scf-for-loop-peeling",
    "scf-for-loop-range-folding",
    "scf-for-loop-specialization",
    "scf-for-to-while",
    "linalg-generalize-named-ops",
    "linalg-specialize-generic-ops",
    "linalg-morph-ops{generic-to-named}",
    "linalg-fold-unit-extent-dims",
    "resolve-shaped-type-result-dims",
]
ON_TENSORS = [
    "linalg-fuse-elementwise-ops",
    "linalg-inline-scalar-operands",
    "linalg-fold-into-elementwise",
    "convert-elementwise-to-linalg",
    "linalg-fold-unit-extent-dims{use-rank-reducing-slices}",
    "linalg-block-pack-matmul{block-factors=4,4,4}",
    "loop-invariant-subset-hoisting",
    "fold-tensor-subset-ops",
    "convert-tensor-to-linalg",
    "reify-result-shapes",
    "eliminate-empty-tensors",
    "empty-tensor-to-alloc-tensor",
    "convert-scf-to-cf",
]
ON_BUFFERS = ["fold-memref-alias-ops", "expand-strided-metadata", "mem2reg", "sroa"]
ON_LLVM = ["canonicalize", "cse", "inline", "sccp", "mem2reg", "sroa", "symbol-dce"]
# These write IR too, in any order.
SPOOL = [
    "spool-normalize",
    "spool-simplify",
    "spool-count-loops",
    "spool-order-list-updates",
    "spool-promote-lists",
    "spool-promote-arrays",
    "spool-keep-only-sizes",
    "spool-promote-tapes",
    "spool-select-storage",
    "convert-spool-to-linalg",
    "spool-add-sparse-terms",
    "spool-hoist-invariants",
    "spool-standardize-steps",
    "spool-hoist-matmuls",
    "spool-tabulate-matmuls",
    "spool-fuse-kernels",
    "spool-sink-sums",
]
# These move and fold the most.
COMMON = ["canonicalize", "loop-invariant-code-motion", "cse"] * 4

PASSES = dict.fromkeys(("import", "normalize", "storage", "fuse", "pack"), ANYWHERE + ON_TENSORS + SPOOL + COMMON)
PASSES |= {"bufferize": ANYWHERE + ON_BUFFERS + COMMON, "kernels": ANYWHERE + ON_BUFFERS + COMMON, "llvm": ON_LLVM}


def draw_mix(seed):
    """A list of (stage, pass) and of flags, which are ("", flag)."""
    draw = random.Random(seed)
    stages = sorted(draw.sample(list(PASSES), draw.randint(1, 4)), key=list(PASSES).index)
    mix = [(stage, name) for stage in stages for name in draw.choices(PASSES[stage], k=draw.randint(1, 6))]
    return mix + [("", flag) for flag, odds in (("--dynamic", 0.5), ("-O0", 0.1)) if draw.random() < odds]


def nest(name):
    return f"func.func({name})" if name in SPOOL else name


def get_flags(mix):
    pipelines = {stage: ",".join(nest(name) for at, name in mix if at == stage) for stage in PASSES}
    return [f"--after={stage}={names}" for stage, names in pipelines.items() if names] + [
        flag for stage, flag in mix if not stage
    ]


def reduce_mix(mix, shows_fault):
    for index in reversed(range(len(mix))):
        if shows_fault(shorter := mix[:index] + mix[index + 1 :]):
            mix = shorter
    return mix
