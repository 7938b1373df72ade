"""Draws for samplers that reject, generators, candidate samplers and fractional pooling."""

import numpy as np
import tensorflow as tf
from draw import FLOATS, INDICES, WIDE_FLOATS, draws, raw
from graph_ops import read_after
from math_ops import bounds, seed, words
from training_ops import variable

PARAMETER_TYPES = [*WIDE_FLOATS, tf.float16]
COUNT_TYPES = PARAMETER_TYPES + INDICES


def seeds(d):
    return {"seed": d.between(1, 2**40), "seed2": d.between(0, 2**40)}


def choices(d, values, shape, dtype):
    return d.operand(d.rng.choice(values, shape), dtype)


def ending_with(d, batch):
    """The shape of some samples for each of a `batch` of parameters, or rarely one that does not fit."""
    return d.sizes([*d.shape(0, 1), *(size + d.chance(0.03) for size in batch)])


@draws("RandomGamma", "StatelessRandomGammaV2", "StatelessRandomGammaV3")
def gamma(d, op):
    batch = d.shape(0, 2)
    alpha = choices(d, [0.01, 0.3, 0.9, 1, 1.5, 7, 300, 0, np.nan], batch, d.pick(FLOATS))
    if d.op_name == "RandomGamma":
        return op(shape=d.sizes(d.shape(0, 2)), alpha=alpha, **seeds(d))
    if d.op_name.endswith("V2"):
        return op(shape=ending_with(d, batch), seed=seed(d), alpha=alpha)
    key, counter = d.tensor([1], tf.uint64, edges=True), d.tensor([2], tf.uint64, edges=True)
    return op(shape=ending_with(d, batch), key=key, counter=counter, alg=1, alpha=alpha)


@draws("RandomPoissonV2", "StatelessRandomPoisson")
def poisson(d, op):
    batch, dtype = d.shape(0, 2), d.pick(COUNT_TYPES)
    rate = choices(d, [-1, 0, 0.3, 4, 9.9, 10, 37.5, 2000], batch, d.pick(COUNT_TYPES))
    if d.op_name == "RandomPoissonV2":
        return op(shape=d.sizes(d.shape(0, 2)), rate=rate, dtype=dtype, **seeds(d))
    return op(shape=ending_with(d, batch), seed=seed(d), lam=rate, dtype=dtype)


def generator(d):
    """The variable of a tf.random.Generator, and its algorithm. Rarely one of them is wrong."""
    state = variable(d, d.values([d.pick([3] * 12 + [2, 4])], tf.int64, edges=True), tf.int64, is_reference=False)
    return {"resource": state, "algorithm": d.sizes(2 if d.chance(0.04) else 1, tf.int64)}


@draws("StatefulRandomBinomial", "StatelessRandomBinomial")
def binomial(d, op):
    batch, dtype = d.shape(0, 2), d.pick(PARAMETER_TYPES)
    operands = {
        "counts": choices(d, [0, 1, 7, 20, 25.5, 100, 1000], d.broadcastable(batch), dtype),
        "probs": choices(d, [0, 0.01, 0.1, 0.4, 0.5, 0.7, 0.9, 1], batch, dtype),
        "shape": ending_with(d, batch),
        "dtype": d.pick(COUNT_TYPES),
    }
    if d.op_name.startswith("Stateless"):
        return op(seed=seed(d), **operands)
    # TensorFlow reads this shape as int32 whatever its dtype.
    operands |= generator(d) | {"shape": tf.cast(operands["shape"], tf.int32)}
    samples = op(**operands)
    return samples, read_after(samples, operands["resource"], tf.int64)


@draws("StatefulStandardNormalV2", "StatefulTruncatedNormal", "StatefulUniform")
@draws("RngSkip", "StatefulUniformFullInt", "StatefulUniformInt")
def from_generator(d, op):
    operands = generator(d)
    if d.op_name == "RngSkip":
        return read_after(op(delta=d.tensor([], tf.int64, edges=True), **operands), operands["resource"], tf.int64)
    more = (words if "Full" in d.op_name else bounds)(d) if "Int" in d.op_name else {"dtype": d.pick(FLOATS)}
    samples = op(shape=d.sizes(d.shape(empty="Int" not in d.op_name)), **operands, **more)
    return samples, read_after(samples, operands["resource"], tf.int64)


@draws("NonDeterministicInts")
def non_deterministic(d, op):
    numbers = op(shape=d.sizes(d.shape(0, 2)), dtype=tf.int64)
    return tf.shape(numbers), tf.size(tf.unique(tf.reshape(numbers, [-1])).y)


@draws("StatelessRandomGetKeyCounterAlg")
def key_counter_and_algorithm(d, op):
    return op(seed=seed(d))


@draws("ParameterizedTruncatedNormal", "StatelessParameterizedTruncatedNormal")
def truncated_normal(d, op):
    """So few numbers that TensorFlow does not share them among threads."""
    is_stateless, dtype = d.op_name.startswith("Stateless"), d.pick(PARAMETER_TYPES)
    rows, columns = d.between(0, 4), d.between(1, 4)

    def parameter(values):
        return choices(d, values, d.pick([[], [], [1], [columns]]), dtype)

    lows, highs = d.pick(
        [([-3, -0.5, 0.5], [0.75, 1, np.inf]), ([-np.inf, -5], [-4, -1, 2]), ([3, 4], [4.25, 9, 9, 4])]
    )
    operands = {"means": parameter([0, 0.25, -1]), "minvals": parameter(lows), "maxvals": parameter(highs)}
    deviations = parameter([0.5, 1, 2] if d.chance(0.95) else [0])
    if is_stateless:
        return op(shape=d.sizes([rows, *d.pick([[columns]] * 3 + [[]])]), seed=seed(d), stddevs=deviations, **operands)
    return op(shape=d.sizes([columns, max(rows, 1)]), stdevs=deviations, **operands, **seeds(d))


@draws("RandomIndexShuffle")
def index_shuffle(d, op):
    count, dtype = d.between(1, 5), d.pick([*INDICES, tf.uint32, tf.uint64])
    highest = d.pick([0, 9, 1000, 65535, 65536, 65537, 2**30, dtype.max])
    index, key, bound = (d.pick([[], [count]]) for _ in range(3))
    return op(
        index=d.operand(d.rng.integers(0, min(highest, 1000) + 1, index), dtype),
        seed=d.tensor([*key, 3], d.pick([*INDICES, tf.uint32]), edges=True),
        max_index=d.operand(np.full(bound, highest, dtype.as_numpy_dtype), dtype),
        rounds=d.pick([4, 8]),
    )


@draws("SampleDistortedBoundingBox", "SampleDistortedBoundingBoxV2", "StatelessSampleDistortedBoundingBox")
def distorted_box(d, op):
    corners = np.sort(d.rng.random([1, d.between(0, 3), 2, 2]), axis=2) + d.chance(0.05)
    covered = d.pick([0.0, 0.1, 0.7, 1.0])
    return op(
        image_size=d.sizes([d.between(1, 120), d.between(1, 120), 3], d.pick([*INDICES, tf.int16, tf.uint8])),
        bounding_boxes=d.operand(corners.reshape(1, -1, 4), tf.float32),
        min_object_covered=covered if d.op_name == "SampleDistortedBoundingBox" else d.operand(covered, tf.float32),
        aspect_ratio_range=d.pick([[0.75, 1.33], [0.2, 5.0], [1.0, 1.0]]),
        area_range=d.pick([[0.05, 1.0], [0.3, 0.4], [0.9, 1.0]]),
        max_attempts=d.pick([1, 5, 100]),
        use_image_if_no_bounding_boxes=d.chance(0.8),
        **({"seed": seed(d)} if d.op_name.startswith("Stateless") else seeds(d)),
    )


@draws("AllCandidateSampler", "FixedUnigramCandidateSampler", "LogUniformCandidateSampler", "UniformCandidateSampler")
def candidates(d, op):
    size, count = d.pick([1, 4, 7, 50, 1000]), d.between(1, 6)
    flags = {"num_true": d.between(1, 3), "num_sampled": count, "unique": d.chance(), **seeds(d)}
    if d.op_name == "AllCandidateSampler":
        size = count
    elif d.op_name == "FixedUnigramCandidateSampler":
        reserved, shards, size = d.between(0, 2), d.between(1, 2), d.pick([8, 50])
        flags |= {"num_reserved_ids": reserved, "num_shards": shards, "shard": d.between(0, shards - 1)}
        flags |= {"unigrams": d.rng.integers(1, 30, size * shards - reserved).tolist(), "range_max": size}
        flags["distortion"] = d.pick([1.0, 0.75, 0.0])
    else:
        flags["range_max"] = size
    classes = d.indices([d.size(), flags["num_true"]], size, tf.int64)
    first = list(op(true_classes=classes, **flags))
    # The last of three trips shows how far the others moved the stream.
    trips = {"maximum_iterations": 3, "parallel_iterations": 1}
    looped = tf.while_loop(lambda *_: True, lambda *_: list(op(true_classes=classes, **flags)), first, **trips)
    return first, looped


@draws("ComputeAccidentalHits")
def accidental_hits(d, op):
    columns = d.between(1, 3)
    classes, drawn = d.indices([d.size(), columns], 6, tf.int64), d.indices([d.size()], 6, tf.int64)
    return op(true_classes=classes, sampled_candidates=drawn, num_true=columns + d.chance(0.05))


@draws("FractionalAvgPool", "FractionalAvgPoolGrad", "FractionalMaxPool", "FractionalMaxPoolGrad")
def fractional_pool(d, op):
    shape = [d.between(1, 2), d.between(2, 13), d.between(2, 13), d.between(1, 3)]
    dtype, overlapping = d.pick(WIDE_FLOATS + INDICES), d.chance()
    image = d.operand(np.round(d.values(shape, dtype)), dtype)
    pooled = getattr(raw, d.op_name.removesuffix("Grad"))(
        value=image,
        pooling_ratio=[1.0, *(d.pick([1.0, 1.44, 1.73, 2.0, 2.6]) for _ in range(2)), 1.0],
        pseudo_random=d.chance(),
        overlapping=overlapping,
        deterministic=d.chance(0.95),
        **seeds(d),
    )
    if not d.op_name.endswith("Grad"):
        return pooled
    operands = {"row_pooling_sequence": pooled[1], "col_pooling_sequence": pooled[2], "overlapping": overlapping}
    operands["out_backprop"] = pooled[0] * 3 + 1
    if "Avg" in d.op_name:
        return op(orig_input_tensor_shape=d.sizes(shape, tf.int64), **operands)
    return op(orig_input=image, orig_output=pooled[0], **operands)
