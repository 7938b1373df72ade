"""Draws for connectionist temporal classification."""

import numpy as np
import tensorflow as tf
from draw import WIDE_FLOATS, draws


def sequences(d, shortest, ties=False):
    frames, batch, classes = d.between(shortest + 1, 14), d.between(1, 3), d.between(2, 6)
    logits = d.rng.normal(0, d.pick([0.5, 3]), [frames, batch, classes])
    lengths = d.rng.integers(shortest, frames + 1, batch) + frames * d.chance(0.04)
    return {
        "inputs": d.operand(np.round(logits) if ties else logits, d.pick(WIDE_FLOATS)),
        "sequence_length": d.operand(lengths, tf.int32),
    }, logits.shape


def single(results):
    """TensorFlow adds probabilities in single precision whatever their dtype."""
    return [tf.cast(result, tf.float32) if result.dtype.is_floating else result for result in tf.nest.flatten(results)]


@draws("CTCLoss")
def loss(d, op):
    operands, (_, batch, classes) = sequences(d, 3)
    rows = [[*d.rng.integers(0, classes - 1, d.between(1, 4)), *[classes - 1] * d.chance(0.2)] for _ in range(batch)]
    if d.chance(0.08):
        rows[0] = d.pick([[-1], [classes - 1, 0]])
    indices = [[row, column] for row, labels in enumerate(rows) for column in range(len(labels))]
    results = op(
        labels_indices=d.operand(indices[::-1] if d.chance(0.04) else indices, tf.int64),
        labels_values=d.operand(np.concatenate(rows), tf.int32),
        preprocess_collapse_repeated=d.chance(0.3),
        ctc_merge_repeated=d.chance(0.7),
        ignore_longer_outputs_than_inputs=d.chance(),
        **operands,
    )
    return single(results)


@draws("CTCGreedyDecoder")
def greedy_decoder(d, op):
    return op(merge_repeated=d.chance(), blank_index=d.pick([-1, -1, -2, 0]), **sequences(d, 0, ties=True)[0])


@draws("CTCBeamSearchDecoder")
def beam_decoder(d, op):
    width = d.pick([1, 2, 3, 5, 20])
    operands, _ = sequences(d, 1)
    return single(op(beam_width=width, top_paths=d.between(1, min(width, 3)), merge_repeated=d.chance(), **operands))
