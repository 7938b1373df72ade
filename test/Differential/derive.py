#!/usr/bin/env python3
"""Record random uses of each op as cases whose gradients Spool is to work out itself. Needs TensorFlow."""

import argparse
import json
from pathlib import Path

import numpy as np
import record
import tensorflow as tf
from casefile import run_in_tensorflow, write_case
from draw import DRAWERS, Draw
from gradients import has_gradient, is_inexact

WIDE = (tf.float32, tf.float64, tf.complex64, tf.complex128)
# TensorFlow's gradient of some draws of these is not their derivative, or not to float64's precision.
INEXACT = """BlockLSTM BlockLSTMV2 CTCLoss ClipByValue Complex CropAndResize Cumprod DynamicStitch EuclideanNorm
FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 ImageProjectiveTransformV2 ImageProjectiveTransformV3
LogMatrixDeterminant MatrixDeterminant MatrixSetDiagV2 MatrixSolveLs MaxPool3D MaxPool3DGrad MaxPool3DGradGrad
QuantizeAndDequantizeV4 RGBToHSV ResizeBicubic ResizeBilinear SoftmaxCrossEntropyWithLogits SparseSegmentMean
SparseSoftmax TensorScatterUpdate TridiagonalSolve"""
# Spool refuses the gradient of some draws of these.
REFUSED = """Eig MatrixSquareRoot RandomGamma StatelessParameterizedTruncatedNormal StatelessRandomGammaV2
StatelessRandomGammaV3 Svd"""
DIFFERENT = {*INEXACT.split(), *REFUSED.split()}


def weigh(result):
    """A real number in which each element counts differently."""
    flat = tf.reshape(result, [-1])
    weights = tf.sin(tf.range(tf.size(flat), dtype=tf.float64) + 1)
    flat = tf.math.real(flat) - tf.math.imag(flat) / 2 if result.dtype.is_complex else flat
    return tf.reduce_sum(tf.cast(flat, tf.float64) * weights)


def draw_once(op_name, number):
    """The forward graph, its feeds, the names of the gradients, and their values. None if there are none."""
    draw = Draw(op_name, number, 0)
    with tf.Graph().as_default() as graph, tf.name_scope(f"draw{number}"):
        results = tf.nest.flatten(DRAWERS[op_name](draw, getattr(tf.raw_ops, op_name, None)))
        sources = [op.outputs[0] for op in graph.get_operations() if op.type in ("Const", "Placeholder")]
        sources = [x for x in sources if is_inexact(x)]
        results = [x for x in results if x.dtype in WIDE]
        if not results or not sources or any(x.dtype not in WIDE for x in sources):
            return None
        loss = tf.cast(tf.add_n(list(map(weigh, results))), tf.float32)
        forward = graph.as_graph_def()
        pairs = [pair for pair in zip(sources, tf.gradients(loss, sources), strict=True) if pair[1] is not None]
        fetches = [tf.reshape(gradient, tf.shape(x)).name for x, gradient in pairs]
    answers = run_in_tensorflow(graph.as_graph_def(), draw.feeds, [loss.name, *fetches])
    if not all(np.isfinite(answer).all() for answer in answers) or not any(map(np.any, answers[1:])):
        return None
    return (forward, draw.feeds, [loss.name]), [f"grad({loss.name},{x.name})" for x, _ in pairs], answers[1:]


def write(folder, about, draws):
    write_case(folder, about, *record.merge([case for case, _, _ in draws]))
    case = json.loads((folder / "case.json").read_text())
    for _, names, answers in draws:
        for name, answer in zip(names, answers, strict=True):
            np.save(folder / f"out{len(case['outputs'])}.npy", answer)
            case["outputs"].append(name)
    (folder / "case.json").write_text(json.dumps(case, indent=1) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the cases go")
    parser.add_argument("ops", nargs="*", default=sorted(set(filter(has_gradient, DRAWERS)) - DIFFERENT))
    parser.add_argument("--draws", type=int, default=3, help="how many for each op")
    options = parser.parse_args()
    for op_name in options.ops:
        draws = []
        for number in range(10 * options.draws):
            try:
                draws += filter(None, [draw_once(op_name, number)] if len(draws) < options.draws else [])
            # The draw is invalid, or has an op without a gradient.
            except (AttributeError, LookupError, NotImplementedError, TypeError, ValueError, tf.errors.OpError):
                continue
        if draws:
            write(options.folder / op_name, f"The gradients of {len(draws)} draws of {op_name}.", draws)


if __name__ == "__main__":
    main()
