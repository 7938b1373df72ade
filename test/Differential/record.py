"""Draw random uses of ops and record what TensorFlow answers, as cases for check_cases.py. Needs TensorFlow.

The draws of an op that succeed share one case, to save starting Spool for each. A draw that fails has its own.
"""

import argparse
import os
import sys
from pathlib import Path

# Whether oneDNN is in use depends on the machine, and its kernels break ties differently.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import algebra_ops  # noqa: F401
import array_ops  # noqa: F401
import complex_ops  # noqa: F401
import ctc_ops  # noqa: F401
import decoding_ops  # noqa: F401
import flow_ops  # noqa: F401
import fourier_ops  # noqa: F401
import graph_ops  # noqa: F401
import image_ops  # noqa: F401
import math_ops  # noqa: F401
import nn_ops  # noqa: F401
import sampler_ops  # noqa: F401
import set_ops  # noqa: F401
import sparse_ops  # noqa: F401
import special_ops  # noqa: F401
import string_ops  # noqa: F401
import tensorflow as tf
import training_ops  # noqa: F401
from draw import DRAWERS, Draw

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "Cases" / "make"))
from casefile import run_in_tensorflow, write_case

MAX_ATTEMPTS = 100


def build(op_name, number, attempt):
    draw = Draw(op_name, number, attempt)
    with tf.Graph().as_default() as graph, tf.name_scope(f"draw{number}"):
        results = tf.nest.flatten(DRAWERS[op_name](draw, getattr(tf.raw_ops, op_name, None)))
        # A .npy file has no bfloat16. Comparing it as float16 gives it a 16-bit tolerance.
        results = [tf.cast(result, tf.float16) if result.dtype == tf.bfloat16 else result for result in results]
    return graph.as_graph_def(), draw.feeds, [result.name for result in results]


def lacks_kernel(error):
    return isinstance(error, tf.errors.NotFoundError | tf.errors.UnimplementedError) or "OpKernel" in error.message


def draw_once(op_name, number):
    """Give a graph, feeds and fetches that reach a kernel, and whether that fails."""
    for attempt in range(MAX_ATTEMPTS):
        try:
            case = build(op_name, number, attempt)
            run_in_tensorflow(*case)
        except (TypeError, ValueError) as error:  # TensorFlow would never save such a graph.
            refusal = error
        except tf.errors.OpError as error:
            if not lacks_kernel(error):
                return case, True
            refusal = error
        else:
            return case, False
    raise RuntimeError(f"cannot draw {op_name}") from refusal


def merge(cases):
    graph, feeds, fetches = tf.compat.v1.GraphDef(), {}, []
    for own_graph, own_feeds, own_fetches in cases:
        graph.MergeFrom(own_graph)
        feeds |= own_feeds
        fetches += own_fetches
    return graph, feeds, fetches


def record(op_name, numbers, folder, separate):
    shared = []
    for number in numbers:
        case, fails = draw_once(op_name, number)
        if fails or separate:
            write_case(folder / f"{op_name}.{number}", f"Draw {number} of {op_name}.", *case, fails=fails)
        else:
            shared.append(case)
    if shared:
        write_case(folder / op_name, f"{len(shared)} draws of {op_name}.", *merge(shared))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the cases go")
    parser.add_argument("ops", nargs="*", default=sorted(DRAWERS))
    parser.add_argument("--draws", type=int, default=20, help="how many for each op")
    parser.add_argument("--first", type=int, default=0, help="the number, and so the seed, of the first draw")
    parser.add_argument("--separate", action="store_true", help="give every draw a case of its own")
    options = parser.parse_args()
    for op_name in options.ops:
        record(op_name, range(options.first, options.first + options.draws), options.folder, options.separate)


if __name__ == "__main__":
    main()
