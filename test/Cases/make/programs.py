"""Whole programs, written the way users write them: writes ../recorded/programs/.

Run with no arguments to record every case, or name the cases to record.
"""

import dataclasses
import functools
import inspect
import re
import sys
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf
from casefile import CASES, f32, f64, i32, i64, v1_graph, v2_graph, write_case

raw, layers = tf.raw_ops, keras.layers


@dataclasses.dataclass
class Program:
    """A function whose name is the folder, docstring the summary, and default arguments the fed inputs."""

    source: Callable
    tf1: bool
    shapes: dict
    model: Callable | None
    fails: bool

    @property
    def inputs(self):
        parameters = inspect.signature(self.source).parameters.values()
        return {p.name: p.default for p in parameters if p.default is not p.empty}

    def function(self):
        """The program as a function of its inputs alone, with its Keras model (if any) built."""
        if not self.model:
            return self.source
        keras.backend.clear_session()
        return functools.partial(self.source, self.model())


class Catalog(dict):
    """Programs by name. Calling the catalog gives a decorator that adds one."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def __call__(self, tf1=False, model=None, fails=False, **shapes):
        """Further keywords give the declared shape of an input; None is an unknown dimension."""

        def add(source):
            self[source.__name__] = Program(source, tf1, shapes, model, fails)
            return source

        return add

    def record(self, name):
        program = self[name]
        graph, feeds, fetches = (v1_graph if program.tf1 else v2_graph)(
            program.function(), program.inputs, program.shapes
        )
        if graph.ByteSize() > 55_000:
            shorten_names(graph, keep={tensor.split(":")[0] for tensor in [*feeds, *fetches]})
        about = " ".join(program.source.__doc__.split())
        write_case(self.folder / name, about, graph, feeds, fetches, fails=program.fails)

    def main(self):
        for name in sys.argv[1:] or self:
            self.record(name)


def shorten_names(graph, keep):
    """Most bytes of a gradient graph are names. Number its nodes and arguments instead; nothing else changes."""

    def renamer(names):
        short = {name: f"n{index}" for index, name in enumerate(names) if name not in keep}
        return lambda reference: re.sub(r"[^^:]+", lambda m: short.get(m[0], m[0]), reference, count=1)

    def rename_nodes(nodes, rename):
        for node in nodes:
            node.name, node.input[:] = rename(node.name), [rename(i) for i in node.input]
            if "_class" in node.attr:
                places = node.attr["_class"].list.s
                places[:] = [b"loc:@" + rename(place.decode().removeprefix("loc:@")).encode() for place in places]

    rename_nodes(graph.node, renamer(node.name for node in graph.node))
    for function in graph.library.function:
        arguments = function.signature.input_arg
        rename = renamer(item.name for item in [*arguments, *function.node_def])
        rename_nodes(function.node_def, rename)
        for argument in arguments:
            argument.name = rename(argument.name)
        for index, result in enumerate(function.signature.output_arg):
            value = function.ret.pop(result.name)
            result.name = f"r{index}"
            function.ret[result.name] = rename(value)
        for key in list(function.control_ret):
            function.control_ret[key] = rename(function.control_ret[key])


def noise(stream, *shape, scale=1.0, dtype=np.float32):
    """Normally distributed values, the same for the same `stream` on every run."""
    return (scale * np.random.RandomState(stream).standard_normal(shape)).astype(dtype)


def growing(dtype, **options):
    return tf.TensorArray(dtype, size=0, dynamic_size=True, **options)


def gradients(loss, sources):
    return [tf.convert_to_tensor(g) for g in tf.gradients(loss, sources)]


def constant_weights(model):
    """Constants to stand in for a model's variables, and the scope inside which they do."""
    weights = [tf.constant(noise(900 + i, *w.shape, scale=0.5)) for i, w in enumerate(model.trainable_weights)]
    return weights, keras.StatelessScope(list(zip(model.trainable_weights, weights, strict=False)))


def predict(model, inputs):
    with constant_weights(model)[1]:
        return model(inputs)


def sgd_step(model, loss_of, rate):
    """The loss, and the weights after one step of gradient descent."""
    weights, scope = constant_weights(model)
    with tf.GradientTape() as tape, scope:
        tape.watch(weights)
        loss = loss_of(model)
    return [loss] + [
        w - rate * tf.convert_to_tensor(g) for w, g in zip(weights, tape.gradient(loss, weights), strict=False)
    ]


case = Catalog(CASES / "programs")

# Keras


@case(
    tokens=[None, None],
    model=lambda: keras.Sequential(
        [
            keras.Input([None], dtype="int32"),
            layers.Embedding(9, 4, mask_zero=True),
            layers.LSTM(5),
            layers.Dense(3, "softmax"),
        ]
    ),
)
def keras_lstm_classifier(model, tokens=i32([[3, 1, 8, 2, 5, 7], [4, 6, 0, 0, 0, 0], [2, 2, 7, 1, 0, 0]])):
    """A frozen Keras text classifier: masked embedding, LSTM and softmax, with unknown batch and time."""
    return predict(model, tokens)


@case(
    frames=[None, None, 3],
    model=lambda: keras.Sequential(
        [keras.Input([None, 3]), layers.Masking(), layers.Bidirectional(layers.SimpleRNN(4, return_sequences=True))]
    ),
)
def keras_bidirectional_tagger(model, frames=noise(1, 2, 5, 3) * f32([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]])[..., None]):
    """A frozen Keras bidirectional SimpleRNN over zero-padded frames, with unknown batch and time."""
    return predict(model, frames)


@case(
    model=lambda: keras.Sequential(
        [keras.Input([8, 2]), layers.Conv1D(3, 3, activation="relu"), layers.GRU(3, reset_after=True), layers.Dense(1)]
    )
)
def keras_conv1d_gru_training_step(model, signal=noise(2, 4, 8, 2), target=noise(3, 4, 1)):
    """One step of gradient descent on a Keras Conv1D, GRU and Dense regressor."""
    return sgd_step(model, lambda m: tf.reduce_mean(tf.square(m(signal) - target)), 0.5)


# Decoding and sequence labelling


@case()
def greedy_decode_until_stop(
    state=noise(4, 1, 6), embedding=noise(5, 8, 6), recurrent=noise(6, 6, 6), readout=noise(47, 6, 8), stop=i32(0)
):
    """Greedy decoding into growing arrays until the stop token, which becomes likelier at every step."""
    tokens, scores = growing(tf.int32), growing(tf.float32)
    token = tf.constant(1)
    for step in tf.range(30):
        state = tf.tanh(state @ recurrent + tf.gather(embedding, [token]))
        urge = tf.one_hot(stop, 8) * (tf.cast(step, tf.float32) - 6.0)
        log_probs = tf.nn.log_softmax((state @ readout)[0] + urge)
        token = tf.argmax(log_probs, output_type=tf.int32)
        if token == stop:
            break
        tokens, scores = tokens.write(step, token), scores.write(step, log_probs[token])
    return tokens.stack(), scores.stack()


@case()
def beam_search(
    context=noise(8, 1, 5),
    embedding=noise(9, 7, 5),
    recurrent=noise(10, 5, 5, scale=0.6),
    readout=noise(11, 5, 7),
    steps=i32(6),
):
    """Beam search of width three: tokens and parents go into arrays, and a second loop walks the best beam back."""
    width, vocabulary = 3, 7
    state, last = tf.tile(context, [width, 1]), tf.ones([width], tf.int32)
    scores = tf.constant([0.0, -1e4, -2e4])
    tokens, parents = tf.TensorArray(tf.int32, steps), tf.TensorArray(tf.int32, steps)
    for t in tf.range(steps):
        state = tf.tanh(state @ recurrent + tf.gather(embedding, last))
        candidates = scores[:, None] + tf.nn.log_softmax(state @ readout)
        scores, best = tf.math.top_k(tf.reshape(candidates, [-1]), width)
        parent, last = best // vocabulary, best % vocabulary
        state = tf.gather(state, parent)
        tokens, parents = tokens.write(t, last), parents.write(t, parent)
    path, beam = tf.TensorArray(tf.int32, steps), tf.constant(0)
    for t in tf.range(steps - 1, -1, -1):
        path = path.write(t, tokens.read(t)[beam])
        beam = parents.read(t)[beam]
    return path.stack(), scores


@case(tf1=True, emissions=[None, None, 4])
def tf1_crf_viterbi(emissions=noise(12, 6, 2, 4), transitions=noise(13, 4, 4)):
    """Viterbi decoding of a time-major batch: one loop records back-pointers, a reversed scan follows them."""
    steps = tf.shape(emissions)[0]
    frames = tf.TensorArray(tf.float32, steps).unstack(emissions)

    def advance(t, best, pointers):
        moves = best[:, :, None] + transitions
        pointers = pointers.write(t - 1, tf.argmax(moves, 1, output_type=tf.int32))
        return t + 1, tf.reduce_max(moves, 1) + frames.read(t), pointers

    start = (1, frames.read(0), tf.TensorArray(tf.int32, steps - 1))
    _, best, pointers = tf.while_loop(lambda t, *_: t < steps, advance, start)
    last = tf.argmax(best, 1, output_type=tf.int32)
    rows = tf.range(tf.shape(last)[0])
    earlier = tf.scan(
        lambda tag, back: tf.gather_nd(back, tf.stack([rows, tag], 1)), pointers.stack(), last, reverse=True
    )
    return tf.concat([earlier, last[None]], 0), tf.reduce_max(best, 1)


@case()
def crf_log_likelihood_gradient(
    emissions=noise(14, 5, 2, 3),
    transitions=noise(15, 3, 3),
    tags=i32([[0, 2], [1, 2], [1, 0], [2, 0], [0, 0]]),
    lengths=i32([5, 3]),
):
    """The log-likelihood of a linear-chain CRF over sequences of different lengths, and its gradients."""
    live = tf.transpose(tf.sequence_mask(lengths, 5))
    chosen = tf.one_hot(tags, 3) * tf.cast(live, tf.float32)[..., None]
    pairs = chosen[:-1, :, :, None] * chosen[1:, :, None, :]
    score = tf.reduce_sum(chosen * emissions, [0, 2]) + tf.reduce_sum(pairs * transitions, [0, 2, 3])

    def advance(alpha, step):
        frame, on = step
        return tf.where(on[:, None], tf.reduce_logsumexp(alpha[:, :, None] + transitions, 1) + frame, alpha)

    alphas = tf.scan(advance, (emissions[1:], live[1:]), emissions[0])
    likelihood = score - tf.reduce_logsumexp(alphas[-1], 1)
    return likelihood, gradients(likelihood, [emissions, transitions])


@case(logits=[None, 4], labels=[None])
def ctc_forward_gradient(logits=noise(16, 8, 4), labels=i32([2, 2, 1])):
    """The CTC loss by the forward recursion, blank being class 0, and its gradient."""
    with tf.GradientTape() as tape:
        tape.watch(logits)
        states = tf.concat([tf.reshape(tf.stack([tf.zeros_like(labels), labels], 1), [-1]), [0]], 0)
        may_skip = tf.cast(tf.not_equal(states, tf.pad(states, [[2, 0]])[:-2]), tf.float32)
        emitted = tf.matmul(tf.nn.softmax(logits), tf.one_hot(states, 4), transpose_b=True)

        def advance(alpha, frame):
            padded = tf.pad(alpha, [[2, 0]])
            return (alpha + padded[1:-1] + may_skip * padded[:-2]) * frame

        first = emitted[0] * tf.cast(tf.range(tf.size(states)) < 2, tf.float32)
        loss = -tf.math.log(tf.reduce_sum(tf.foldl(advance, emitted[1:], first)[-2:]))
    return loss, tape.gradient(loss, logits)


@case(tf1=True, symbols=[None])
def tf1_hmm_posteriors(
    symbols=i32([0, 2, 2, 1, 0, 1, 2]),
    prior=f64([0.7, 0.3]),
    moves=f64([[0.8, 0.2], [0.35, 0.65]]),
    emits=f64([[0.6, 0.1], [0.3, 0.2], [0.1, 0.7]]),
):
    """The scaled forward-backward algorithm of a hidden Markov model, as two scans in float64."""
    evidence = tf.gather(emits, symbols)

    def forward(carry, seen):
        joint = carry[0] * seen
        belief = joint / tf.reduce_sum(joint)
        return tf.linalg.matvec(moves, belief, transpose_a=True), belief, tf.reduce_sum(joint)

    _, beliefs, scales = tf.scan(forward, evidence, (prior, prior, tf.constant(1, tf.float64)))
    ones = tf.ones_like(prior)
    betas = tf.scan(
        lambda beta, s: tf.linalg.matvec(moves, beta * s[0]) / s[1], (evidence[1:], scales[1:]), ones, reverse=True
    )
    return beliefs * tf.concat([betas, [ones]], 0), tf.reduce_sum(tf.math.log(scales))


@case(source=[None], target=[None])
def edit_distance_table(source=i32([3, 1, 4, 1, 5, 9]), target=i32([3, 4, 1, 1, 5, 2, 9])):
    """Levenshtein distance by nested loops; each row is an array that reads the cell it has just written."""
    columns = tf.size(target) + 1
    table = tf.TensorArray(tf.int32, tf.size(source) + 1, clear_after_read=False).write(0, tf.range(columns))
    for i in tf.range(tf.size(source)):
        above = table.read(i)
        row = tf.TensorArray(tf.int32, columns, clear_after_read=False).write(0, i + 1)
        for j in tf.range(1, columns):
            replace = above[j - 1] + tf.cast(source[i] != target[j - 1], tf.int32)
            row = row.write(j, tf.minimum(replace, tf.minimum(above[j], row.read(j - 1)) + 1))
        table = table.write(i + 1, row.stack())
    cells = table.stack()
    return cells[-1, -1], cells


# Recurrent and recursive networks


@case(tf1=True, x=[None, None, 3], lengths=[None])
def tf1_rnn_with_lengths_gradient(
    x=noise(17, 3, 6, 3), lengths=i32([5, 2, 4]), kernel=noise(18, 7, 4, scale=0.5), bias=noise(19, 4, scale=0.2)
):
    """A dynamic RNN that stops at the longest sequence and holds finished rows still, and its gradients."""
    longest = tf.reduce_max(lengths)
    frames = tf.TensorArray(tf.float32, tf.shape(x)[1], element_shape=[None, 3]).unstack(tf.transpose(x, [1, 0, 2]))

    def step(t, state, outputs):
        fresh = tf.tanh(tf.nn.bias_add(tf.concat([frames.read(t), state], 1) @ kernel, bias))
        live = t < lengths
        outputs = outputs.write(t, tf.compat.v1.where(live, fresh, tf.zeros_like(fresh)))
        return t + 1, tf.compat.v1.where(live, fresh, state), outputs

    start = (0, tf.zeros([tf.shape(x)[0], 4]), tf.TensorArray(tf.float32, longest))
    _, state, outputs = tf.while_loop(lambda t, *_: t < longest, step, start)
    outputs = tf.transpose(outputs.stack(), [1, 0, 2])
    return outputs, state, gradients(tf.reduce_sum(outputs**2) + tf.reduce_sum(state), [x, kernel, bias])


@case(tf1=True)
def tf1_attention_decoder_gradient(
    memory=noise(20, 5, 3),
    truth=noise(21, 4, 1, 3),
    forced=np.array([True, False, True, False]),
    kernel=noise(22, 6, 3, scale=0.5),
):
    """An attention decoder whose loop picks, by tf.cond, the true frame or its own output; with gradients."""

    def step(t, previous, outputs, alignments):
        weights = tf.nn.softmax(tf.matmul(previous, memory, transpose_b=True))
        output = tf.tanh(tf.concat([weights @ memory, previous], 1) @ kernel)
        fed = tf.cond(forced[t], lambda: truth[t], lambda: output)
        return t + 1, fed, outputs.write(t, output), alignments.write(t, weights)

    start = (0, tf.ones([1, 3]), tf.TensorArray(tf.float32, 4), growing(tf.float32))
    _, _, outputs, alignments = tf.while_loop(lambda t, *_: t < 4, step, start)
    loss = tf.reduce_mean(tf.math.squared_difference(outputs.stack(), truth))
    return loss, alignments.concat(), gradients(loss, [memory, kernel])


@case(leaves=[None, 3], children=[None, 2])
def tree_rnn_gradient(
    leaves=noise(23, 5, 3),
    children=i32([[0, 1], [3, 4], [2, 6], [5, 7]]),
    kernel=noise(24, 6, 3, scale=0.6),
    bias=noise(25, 3, scale=0.2),
):
    """A recursive network: each node reads its children from earlier slots of the array it is written to."""
    with tf.GradientTape() as tape:
        tape.watch([leaves, kernel, bias])
        count = tf.shape(leaves)[0]
        nodes = tf.TensorArray(tf.float32, count + tf.shape(children)[0], clear_after_read=False, element_shape=[3])
        nodes = nodes.scatter(tf.range(count), leaves)
        for n in tf.range(tf.shape(children)[0]):
            pair = tf.concat([nodes.read(children[n, 0]), nodes.read(children[n, 1])], 0)
            nodes = nodes.write(count + n, tf.tanh(tf.nn.bias_add(pair[None] @ kernel, bias))[0])
        root = nodes.read(nodes.size() - 1)
        loss = tf.reduce_sum(root * root)
    return root, tape.gradient(loss, [leaves, kernel, bias])


# Functional loops


@case(tf1=True, rewards=[None, None], done=[None, None])
def tf1_discounted_returns_gradient(
    rewards=noise(26, 7, 2), done=f32([[0, 0], [0, 0], [1, 0], [0, 0], [0, 1], [0, 0], [0, 0]]), discount=f32(0.9)
):
    """Discounted returns by a reversed tf.scan that restarts at episode ends, and their gradients."""
    returns = tf.scan(
        lambda later, s: s[0] + discount * (1 - s[1]) * later, (rewards, done), tf.zeros_like(rewards[0]), reverse=True
    )
    return returns, gradients(tf.reduce_sum(tf.square(returns)), [rewards, discount])


@case(tf1=True, left=[None, 3], right=[None, 3])
def tf1_nested_map_kernel_gradient(left=noise(27, 3, 3), right=noise(28, 4, 3), width=f32(2.5)):
    """A Gaussian kernel matrix by tf.map_fn inside tf.map_fn, and its gradients."""
    matrix = tf.map_fn(lambda a: tf.map_fn(lambda b: tf.exp(-tf.reduce_sum(tf.square(a - b)) / width), right), left)
    return matrix, gradients(matrix, [left, right, width])


@case(coefficients=[None], points=[None])
def foldr_polynomial_fit_gradient(
    coefficients=f32([0.5, -1.25, 0.75, 2.0, -0.5]), points=f32([-0.9, -0.3, 0.2, 0.8, 1.1])
):
    """Horner's rule as tf.foldr, a squared error against a sine, and its gradients."""
    with tf.GradientTape() as tape:
        tape.watch([coefficients, points])
        values = tf.foldr(lambda higher, c: higher * points + c, coefficients, tf.zeros_like(points))
        loss = tf.reduce_mean(tf.square(values - tf.sin(points)))
    return values, tape.gradient(loss, [coefficients, points])


# Numerical methods


@case(readings=[None], present=[None])
def kalman_filter_with_gaps(
    readings=f32([0.9, 2.2, 0.0, 3.8, 5.3, 0.0, 6.9]), present=np.array([1, 1, 0, 1, 1, 0, 1], bool), variance=f32(0.4)
):
    """A constant-velocity Kalman filter that skips the update where a reading is missing."""
    motion = tf.constant([[1.0, 1.0], [0.0, 1.0]])
    mean, covariance = tf.zeros([2, 1]), 4.0 * tf.eye(2)
    means, covariances = (tf.TensorArray(tf.float32, tf.size(readings)) for _ in range(2))
    for t in tf.range(tf.size(readings)):
        mean = motion @ mean
        covariance = tf.matmul(motion @ covariance, motion, transpose_b=True) + 0.05 * tf.eye(2)
        if present[t]:
            gain = covariance[:, :1] / (covariance[0, 0] + variance)
            mean += gain * (readings[t] - mean[0, 0])
            covariance -= gain @ covariance[:1]
        means, covariances = means.write(t, mean[:, 0]), covariances.write(t, covariance)
    return means.stack(), covariances.stack()


@case()
def adaptive_ode_gradient(
    y0=f64([1.0, 0.0]), system=f64([[-0.1, 1.5], [-1.2, -0.3]]), end=f64(2.0), tolerance=f64(0.02)
):
    """Heun's method with rejected steps and a growing trajectory, differentiated through the solver."""
    with tf.GradientTape() as tape:
        tape.watch([y0, system])
        t, h, y = tf.zeros_like(end), end / 2, y0
        trajectory = growing(tf.float64, element_shape=[2])
        while t < end - 1e-9:
            h = tf.minimum(h, end - t)
            k1 = tf.linalg.matvec(system, y)
            k2 = tf.linalg.matvec(system, y + h * k1)
            if tf.reduce_max(tf.abs(k2 - k1)) * h / 2 < tolerance:
                t, y, h = t + h, y + h * (k1 + k2) / 2, h * 1.3
                trajectory = trajectory.write(trajectory.size(), y)
            else:
                h = h / 2
        loss = tf.reduce_sum(tf.square(y))
    return trajectory.stack(), tape.gradient(loss, [y0, system])


@case()
def hessian_vector_product_through_loop(x=f32([0.4, -0.7, 1.1]), direction=f32([1.0, 0.5, -2.0]), steps=i32(4)):
    """A second derivative through a loop whose trip count is an input: lists of lists appear in the graph."""
    with tf.GradientTape() as outer:
        outer.watch(x)
        with tf.GradientTape() as inner:
            inner.watch(x)
            y = x
            for _ in tf.range(steps):
                y = tf.sin(y) * x
            energy = tf.reduce_sum(y)
        slope = inner.gradient(energy, x)
        along = tf.reduce_sum(slope * direction)
    return energy, slope, outer.gradient(along, x)


@case(tf1=True, mean_anomaly=[None])
def tf1_newton_kepler_gradient(mean_anomaly=f64([0.3, 1.4, 2.9]), eccentricity=f64(0.6)):
    """Newton's method on Kepler's equation until it converges, logging residuals; with gradients of the root."""

    def residual(angle):
        return angle - eccentricity * tf.sin(angle) - mean_anomaly

    def improve(i, angle, log):
        error = residual(angle)
        return i + 1, angle - error / (1 - eccentricity * tf.cos(angle)), log.write(i, tf.reduce_max(tf.abs(error)))

    def unconverged(i, angle, log):
        return tf.reduce_max(tf.abs(residual(angle))) > 1e-6

    count, angle, log = tf.while_loop(unconverged, improve, (0, mean_anomaly, growing(tf.float64)))
    return count, angle, log.stack(), gradients(angle, [mean_anomaly, eccentricity])


# Results whose size depends on the data


@case(samples=[None])
def filter_with_break_and_continue(
    samples=f32([0.2, 1.7, -0.4, 2.5, 0.9, 3.1, 1.2, 4.0, 0.1, 5.0]), floor=f32(1.0), budget=f32(10.0)
):
    """An AutoGraph loop keeps large samples in a growing array, with continue for the rest and break at a budget."""
    kept, positions, spent = growing(tf.float32), growing(tf.int32), 0.0
    for i in tf.range(tf.size(samples)):
        if samples[i] < floor:
            continue
        if spent + samples[i] > budget:
            break
        spent += samples[i]
        kept, positions = kept.write(kept.size(), samples[i]), positions.write(positions.size(), i)
    return kept.stack(), positions.stack(), spent


@case(padded=[None, None, 2], lengths=[None])
def ragged_concat_gradient(padded=noise(29, 4, 5, 2), lengths=i32([3, 1, 5, 2]), gain=f32([1.5, -0.5])):
    """Rows cut to their own lengths, centred, and joined by TensorArray.concat; with gradients."""
    with tf.GradientTape() as tape:
        tape.watch([padded, gain])
        pieces = tf.TensorArray(tf.float32, tf.size(lengths), infer_shape=False, element_shape=[None, 2])
        for row in tf.range(tf.size(lengths)):
            piece = padded[row, : lengths[row]]
            pieces = pieces.write(row, gain * (piece - 0.5 * tf.reduce_mean(piece, 0)))
        packed = pieces.concat()
        loss = tf.reduce_sum(tf.square(packed))
    return packed, tape.gradient(loss, [padded, gain])


@case(tf1=True, words=[None, 3], lengths=[None])
def tf1_sentence_pooling_gradient(words=noise(30, 9, 3), lengths=i64([4, 2, 3]), query=noise(31, 3, 1)):
    """Packed words are split into sentences of different lengths and pooled by attention; with gradients."""
    count = tf.size(lengths)
    sentences = tf.TensorArray(tf.float32, count, infer_shape=False).split(words, lengths)

    def pool(i, pooled):
        sentence = tf.reshape(sentences.read(i), [-1, 3])
        return i + 1, pooled.write(i, tf.nn.softmax(tf.transpose(sentence @ query)) @ sentence)

    pooled = tf.while_loop(lambda i, _: i < count, pool, (0, tf.TensorArray(tf.float32, count)))[1].concat()
    return pooled, gradients(tf.reduce_sum(tf.square(pooled)), [words, query])


@case(boxes=[None, 4], scores=[None])
def greedy_non_max_suppression(
    boxes=f32([[0, 0, 4, 4], [0.5, 0, 4.5, 4], [6, 6, 9, 9], [6, 6.4, 9, 9.4], [3, 3, 7, 7], [10, 0, 12, 3]]),
    scores=f32([0.8, 0.9, 0.7, 0.4, 0.55, 0.2]),
    limit=f32(0.5),
):
    """Non-max suppression by hand: the candidate list shrinks at every turn while the picks grow."""
    areas = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
    left, picks = tf.range(tf.size(scores)), growing(tf.int32)
    while tf.size(left) > 0:
        tf.autograph.experimental.set_loop_options(shape_invariants=[(left, tf.TensorShape([None]))])
        best = left[tf.argmax(tf.gather(scores, left), output_type=tf.int32)]
        picks = picks.write(picks.size(), best)
        others = tf.gather(boxes, left)
        sides = tf.maximum(tf.minimum(others[:, 2:], boxes[best, 2:]) - tf.maximum(others[:, :2], boxes[best, :2]), 0.0)
        shared = sides[:, 0] * sides[:, 1]
        left = tf.boolean_mask(left, shared / (tf.gather(areas, left) + areas[best] - shared) < limit)
    return picks.stack(), tf.gather(boxes, picks.stack())


@case(left=[None], right=[None])
def tree_walk_with_explicit_stack(left=i32([1, 3, -1, -1, 6, -1, -1]), right=i32([2, 4, 5, -1, -1, -1, -1])):
    """A pre-order walk of a binary tree, pushing and popping (node, depth) pairs on a TensorList."""

    def push(stack, node, depth):
        return raw.TensorListPushBack(input_handle=stack, tensor=tf.stack([node, depth]))

    stack = push(raw.EmptyTensorList(element_shape=[2], max_num_elements=-1, element_dtype=tf.int32), 0, 0)
    visits = growing(tf.int32, element_shape=[2])
    while raw.TensorListLength(input_handle=stack) > 0:
        stack, top = raw.TensorListPopBack(input_handle=stack, element_shape=[2], element_dtype=tf.int32)
        visits = visits.write(visits.size(), top)
        if right[top[0]] >= 0:
            stack = push(stack, right[top[0]], top[1] + 1)
        if left[top[0]] >= 0:
            stack = push(stack, left[top[0]], top[1] + 1)
    return visits.stack()


# Bias and sparse gradients


@case(images=[None, 6, 6, 2], labels=[None, 3])
def conv_bias_training_step(
    images=noise(32, 3, 6, 6, 2),
    labels=f32(np.eye(3)[[2, 0, 1]]),
    kernel=noise(33, 3, 3, 2, 3, scale=0.3),
    bias=noise(34, 3, scale=0.2),
):
    """One step of gradient descent on a strided convolution with bias, ReLU, global pooling and cross-entropy."""
    with tf.GradientTape() as tape:
        tape.watch([kernel, bias])
        features = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(images, kernel, 2, "SAME"), bias))
        loss = -tf.reduce_mean(tf.reduce_sum(labels * tf.nn.log_softmax(tf.reduce_mean(features, [1, 2])), 1))
    d_kernel, d_bias = tape.gradient(loss, [kernel, bias])
    return loss, kernel - 0.5 * d_kernel, bias - 0.5 * d_bias


@case(tf1=True, frames=[None, None, 3, 2, 4])
def tf1_nchw_bias_in_scan_gradient(frames=noise(35, 4, 2, 3, 2, 4), bias=noise(36, 3, scale=0.5), leak=f32(0.6)):
    """A leaky recurrence over channels-first video frames: the NCHW bias gradient is summed across the loop."""
    states = tf.scan(lambda h, x: tf.tanh(tf.nn.bias_add(x + leak * h, bias, "NCHW")), frames, tf.zeros_like(frames[0]))
    loss = tf.reduce_mean(tf.square(states - 0.25))
    return loss, gradients(loss, [bias, leak])


@case(indices=[None, 2], values=[None])
def sparse_slice_matmul_gradient(
    indices=i64([[0, 1], [0, 5], [1, 0], [1, 2], [1, 4], [2, 3], [3, 1], [3, 2], [3, 5], [4, 4]]),
    values=noise(37, 10),
    start=i64([1, 1]),
    weights=noise(38, 4, 2),
    bias=noise(39, 2),
):
    """A window of a sparse feature matrix feeds a dense layer; gradients reach the sparse values."""
    with tf.GradientTape() as tape:
        tape.watch([values, weights, bias])
        window = tf.sparse.slice(tf.SparseTensor(indices, values, [5, 6]), start, [3, 4])
        scores = tf.sigmoid(tf.nn.bias_add(tf.sparse.sparse_dense_matmul(window, weights), bias))
        loss = tf.reduce_sum(tf.square(scores))
    return scores, tape.gradient(loss, [values, weights, bias])


if __name__ == "__main__":
    case.main()
