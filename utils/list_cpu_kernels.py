#!/usr/bin/env python3
"""Write the table of TensorFlow's public ops that have a CPU kernel, by family. Needs TensorFlow.

`spool-translate --list-ops` prints those of them that the importer lacks.
"""

import re
import textwrap
from pathlib import Path

import tensorflow as tf
from tensorflow.python.framework import kernels, op_def_registry

TABLE = Path(__file__).resolve().parents[1] / "lib/Import/TensorFlow/CPUKernels.inc"

# An op is in the first family whose pattern is found in `module:Name`, where the module is TensorFlow's own grouping.
FAMILIES = {
    "Obsolete, and refused by TensorFlow in new graphs": r"^obsolete:",
    "XLA": r":Xla",
    "Datasets and iterators": r"dataset:",
    "Summaries": r"^summary:|^logging:.*Summary",
    "Lookup tables and maps": r"^(lookup|map):",
    "Calls to Python": r"^script:",
    "Files, readers and checkpoints": r"^(io|checkpoint|filesystem):|:ImmutableConst|:RecordInput",
    "Queues, staging areas, accumulators and request batching": r"^batch:|^data_flow:(?!Stack|TensorArray|.*Dynamic)",
    "Collectives and other devices": r"^(collective|sendrecv|sync):|:RemoteCall",
    "Printing and debugging": r"^(logging|debug):|:DebugGradient|:CheckNumerics|:Abort",
    "Parsing and serializing": r"^(parsing|decode_proto|encode_proto):|(?i:serialize)",
    "Strings and hashing": r"^string:|:Fingerprint|:(Sparse|Ragged)Cross",
    "Quantized numbers": r"(?i:quant)",
    "Image and audio codecs": r"Jpeg|Png|Gif|Bmp|Wav|:DecodeImage",
    "Images": r"^image:",
    "Signals": r"^(spectral|audio):",
    "Random numbers": r"random|^candidate_sampling:|:SobolSample",
    "Sparse matrices in CSR form": r"^sparse_csr_matrix:",
    "Sparse, ragged and composite tensors": r"^(sparse|ragged\w*|composite_tensor|set|count):",
    "Linear algebra": r"^linalg:|Diag",
    "Neural networks and training": r"^(nn|rnn|ctc|training):",
    "Clustering and linear models": r"^(clustering|sdca):",
    "Variables and mutexes": r"^(state|resource_variable):",
    "Control flow and containers": r"^(control_flow|functional|list|optional|data_flow):",
    "Arithmetic and special functions": r"^(math|special_math|bitwise):",
    "Shapes, slices and copies": r"^(array|manip):",
    "Others": r"",
}


def find_family(name: str) -> str:
    module = getattr(tf.raw_ops, name).__module__ if hasattr(tf.raw_ops, name) else ""
    module = re.sub(r".*gen_(\w+?)_ops.*", r"\1", module)
    if op_def_registry.get(name).HasField("deprecation"):
        module = "obsolete"
    return next(title for title, pattern in FAMILIES.items() if re.search(pattern, f"{module}:{name}"))


def main() -> None:
    registered = kernels.get_all_registered_kernels().kernel
    names = {kernel.op for kernel in registered if kernel.device_type in ("CPU", "DEFAULT")}
    families: dict[str, list[str]] = {title: [] for title in sorted(FAMILIES)}
    for name in sorted(names):
        if hasattr(tf.raw_ops, name) or name.startswith("Xla"):
            families[find_family(name)].append(name)
    lines = [
        f"// The public ops with a CPU kernel in TensorFlow {tf.__version__}.",
        "// Written by utils/list_cpu_kernels.py.",
    ]
    for title, ops in families.items():
        if ops:
            lines += [f'{{"{title}",', *(f' "{line} "' for line in textwrap.wrap(" ".join(ops), 76)), "},"]
    TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
