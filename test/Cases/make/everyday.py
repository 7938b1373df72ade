"""Programs written with TensorFlow's and Keras's higher-level tools: writes recorded/everyday/.

Run with no arguments to record every case, or name the cases to record.
"""

import keras
import numpy as np
import tensorflow as tf
from casefile import CASES, f32, f64, i32
from programs import Catalog, gradients, growing, noise, predict, sgd_step

case = Catalog(CASES / "everyday")
layers = keras.layers


def sequential(shape, *stack, dtype="float32"):
    return keras.Sequential([keras.Input(shape, dtype=dtype), *stack])


@case(
    tokens=[None, None],
    model=lambda: sequential(
        [None],
        layers.Embedding(7, 3, mask_zero=True),
        layers.Bidirectional(layers.LSTM(4)),
        layers.Dense(2),
        dtype="int32",
    ),
)
def masked_bidirectional_lstm_step(
    model, tokens=i32([[3, 1, 6, 2, 5], [4, 6, 0, 0, 0], [2, 2, 1, 0, 0]]), labels=i32([1, 0, 1])
):
    """A training step of a masked bidirectional LSTM classifier, with unknown batch and time."""
    return sgd_step(
        model, lambda m: tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, m(tokens))), 0.3
    )


@case(
    frames=[None, None, 2],
    model=lambda: sequential(
        [None, 2],
        layers.GRU(5, return_sequences=True, go_backwards=True),
        layers.LayerNormalization(),
        layers.GRU(3, reset_after=False, return_sequences=True),
        layers.GlobalAveragePooling1D(),
    ),
)
def stacked_gru_with_layer_norm_step(model, frames=noise(201, 3, 6, 2)):
    """A training step of two GRUs, the first reversed, with layer normalisation between them."""
    return sgd_step(model, lambda m: tf.reduce_sum(tf.square(m(frames) - 0.5)), 0.1)


@case(video=[None, None, 4, 4, 1], model=lambda: sequential([None, 4, 4, 1], layers.ConvLSTM2D(2, 3, padding="same")))
def convolutional_lstm(model, video=noise(202, 2, 3, 4, 4, 1)):
    """A Keras ConvLSTM2D over a video of unknown length."""
    return predict(model, video)


def build_attender():
    words = keras.Input([None, 4])
    states = layers.RNN([layers.SimpleRNNCell(4), layers.LSTMCell(4)], return_sequences=True)(words)
    return keras.Model(words, layers.MultiHeadAttention(2, 3)(states, states, use_causal_mask=True))


@case(words=[None, None, 4], model=build_attender)
def stacked_cells_with_causal_attention(model, words=noise(203, 2, 5, 4)):
    """Stacked cells in one Keras RNN, and then causal multi-head attention."""
    return predict(model, words)


@case(memory=[None, None, 3], targets=[None, None])
def additive_attention_decoder_gradient(
    memory=noise(204, 2, 5, 3),
    targets=i32([[1, 3, 0], [2, 2, 4]]),
    table=noise(205, 5, 3),
    mix=noise(206, 9, 3, scale=0.5),
    probe=noise(207, 3),
):
    """A teacher-forced decoder with additive attention in an AutoGraph loop, and its gradients."""
    with tf.GradientTape() as tape:
        tape.watch([memory, table, mix, probe])
        state, losses = tf.reduce_mean(memory, 1), tf.TensorArray(tf.float32, tf.shape(targets)[1])
        for t in tf.range(tf.shape(targets)[1]):
            weights = tf.nn.softmax(tf.einsum("bsd,d->bs", tf.tanh(memory + state[:, None]), probe))
            context = tf.reduce_sum(weights[..., None] * memory, 1)
            state = tf.tanh(tf.concat([state, context, tf.gather(table, targets[:, t])], -1) @ mix)
            logits = tf.matmul(state, table, transpose_b=True)
            losses = losses.write(t, tf.nn.sparse_softmax_cross_entropy_with_logits(targets[:, t], logits))
        loss = tf.reduce_mean(losses.stack())
    return loss, [tf.convert_to_tensor(g) for g in tape.gradient(loss, [memory, table, mix, probe])]


@case(prompt=[None])
def decoder_with_a_concatenated_cache(prompt=i32([2, 5]), table=noise(208, 8, 4), query=noise(209, 4, 4), limit=i32(7)):
    """Greedy decoding that grows its tokens and its cache with tf.concat, and breaks when a token comes thrice."""
    tokens, cache = prompt, tf.gather(table, prompt)
    for _ in tf.range(limit):
        tf.autograph.experimental.set_loop_options(
            shape_invariants=[(tokens, tf.TensorShape([None])), (cache, tf.TensorShape([None, 4]))]
        )
        attention = tf.nn.softmax(tf.matmul(cache[-1:] @ query, cache, transpose_b=True))
        token = tf.argmax(tf.matmul(attention @ cache, table, transpose_b=True), 1, output_type=tf.int32)
        if tf.math.count_nonzero(tokens == token) >= 3:
            break
        tokens, cache = tf.concat([tokens, token], 0), tf.concat([cache, tf.gather(table, token)], 0)
    return tokens, cache


@case(series=[None, None])
def scan_inside_map_gradient(series=noise(210, 3, 6, dtype=np.float64), decay=f64(0.7)):
    """tf.map_fn over rows, each smoothed by its own tf.scan, with gradients through both."""
    smooth = tf.map_fn(lambda row: tf.scan(lambda level, x: decay * level + (1 - decay) * tf.tanh(x), row), series)
    return smooth, gradients(tf.reduce_sum(smooth[:, -1] ** 2), [series, decay])


@case(rewards=[None, None], values=[None, None])
def advantage_estimation_gradient(rewards=noise(211, 7, 3), values=noise(212, 8, 3), ended=noise(213, 7, 3) > 1):
    """Generalised advantage estimation by a reversed scan over a tuple, and the critic's gradient."""
    goes_on = 1 - tf.cast(ended, tf.float32)
    errors = rewards + 0.9 * goes_on * values[1:] - values[:-1]
    advantages = tf.scan(
        lambda later, now: now[0] + 0.8 * now[1] * later, (errors, goes_on), tf.zeros_like(errors[0]), reverse=True
    )
    return advantages, gradients(tf.reduce_mean(tf.square(advantages)), values)


@case()
def conjugate_gradient_with_early_exit(root=noise(214, 5, 5, dtype=np.float64), wanted=noise(215, 5, dtype=np.float64)):
    """Conjugate gradients that log each residual and break once it is small, differentiated through the solver."""
    with tf.GradientTape() as tape:
        tape.watch(wanted)
        matrix = tf.matmul(root, root, transpose_a=True) + tf.eye(5, dtype=tf.float64)
        x, residual, direction, log = tf.zeros_like(wanted), wanted, wanted, growing(tf.float64)
        for step in tf.range(20):
            norm = tf.tensordot(residual, residual, 1)
            if norm < 1e-3:
                break
            image = tf.linalg.matvec(matrix, direction)
            length = norm / tf.tensordot(direction, image, 1)
            x, residual = x + length * direction, residual - length * image
            direction = residual + tf.tensordot(residual, residual, 1) / norm * direction
            log = log.write(step, norm)
    return x, log.stack(), tape.gradient(x, wanted)


@case(readings=[None, 2])
def kalman_likelihood_gradient(readings=noise(216, 6, 2, dtype=np.float64), motion=f64([[0.9, 0.2], [-0.1, 0.8]])):
    """A Kalman filter that solves by Cholesky factors inside tf.scan, and the gradient of its likelihood."""
    eye = tf.eye(2, dtype=tf.float64)

    def update(belief, reading):
        mean, spread = motion @ belief[0], motion @ belief[1] @ tf.transpose(motion) + 0.1 * eye
        factor = tf.linalg.cholesky(spread + 0.5 * eye)
        surprise = reading[:, None] - mean
        gain = tf.transpose(tf.linalg.cholesky_solve(factor, spread))
        cost = tf.reduce_sum(surprise * tf.linalg.cholesky_solve(factor, surprise)) / 2
        return (
            mean + gain @ surprise,
            (eye - gain) @ spread,
            cost + tf.reduce_sum(tf.math.log(tf.linalg.diag_part(factor))),
        )

    means, _, costs = tf.scan(update, readings, (eye[:, :1], eye, eye[0, 0]))
    return means, gradients(tf.reduce_sum(costs), motion)


@case(left=[None], right=[None])
def time_warping_by_scatter(left=f32([0, 1, 3, 2, 2, 0]), right=f32([0, 3, 3, 1, 0])):
    """Dynamic time warping that updates one cell of a carried table at a time."""
    rows, columns = tf.size(left), tf.size(right)
    table = tf.tensor_scatter_nd_update(tf.fill([rows + 1, columns + 1], 1e9), [[0, 0]], [0.0])
    for i in tf.range(rows):
        for j in tf.range(columns):
            best = tf.reduce_min([table[i, j], table[i + 1, j], table[i, j + 1]])
            table = tf.tensor_scatter_nd_update(table, [[i + 1, j + 1]], [best + tf.abs(left[i] - right[j])])
    return table[1:, 1:]


@case(x=[None, 3])
def switch_case_in_loop_gradient(x=noise(217, 2, 3), program=i32([2, 0, 1, 5, 0]), w=noise(218, 3, 3, scale=0.6)):
    """Each step picks its op with tf.switch_case, an index out of range taking the last; with gradients."""
    y = tf.foldl(
        lambda y, op: tf.switch_case(op, [lambda: y @ w, lambda: tf.nn.gelu(y), lambda: tf.roll(y, 1, 1) + x]),
        program,
        x,
    )
    return y, gradients(tf.reduce_sum(y * y), [x, w])


@case(points=[None, 2])
def k_means_until_stable(points=noise(219, 12, 2) + f32([[3, 0], [0, 3], [-3, 0]] * 4)):
    """Lloyd's algorithm, until no point changes its cluster."""
    centres, labels, moved = points[:3], tf.fill([tf.shape(points)[0]], -1), tf.constant(True)
    while moved:
        tf.autograph.experimental.set_loop_options(shape_invariants=[(centres, tf.TensorShape([None, 2]))])
        nearest = tf.argmin(tf.norm(points[:, None] - centres, axis=-1), 1, output_type=tf.int32)
        centres = tf.math.unsorted_segment_mean(points, nearest, 3)
        moved, labels = tf.reduce_any(nearest != labels), nearest
    return centres, labels


@case()
def states_trade_places(a=noise(220, 5, 40), b=noise(221, 5, 40), w=noise(222, 40, 40, scale=0.2), steps=i32(5)):
    """Carried tensors swap, repeat and turn over, and an array keeps the old ones while they change."""
    c, kept = a, tf.TensorArray(tf.float32, steps)
    for t in tf.range(steps):
        kept = kept.write(t, a)
        fresh = tf.tanh(a @ w + c)
        a, b, c, w = b, fresh, fresh, tf.transpose(w)
        if t % 2 == 0:
            a, c = c[::-1], a
    return a, b, c, kept.stack()


@case(tf1=True, x=[None, None, 3])
def tf1_map_of_folds_gradient(x=noise(223, 3, 4, 3), w=noise(224, 3, 3, scale=0.5)):
    """TensorFlow 1's map_fn of a foldr with a cond in it, and their gradients."""

    def fold(rows):
        return tf.foldr(
            lambda h, row: tf.cond(row[0] > 0, lambda: tf.tanh(h @ w + row), lambda: h * row), rows, tf.ones([1, 3])
        )

    y = tf.map_fn(fold, x)
    return y, gradients(tf.reduce_sum(tf.square(y)), [x, w])


@case(x=[None, 3])
def branches_save_different_types(x=noise(225, 4, 3), flips=f32([1, -1, 1])):
    """For the gradient, one branch saves a mask and integers, and the other a loop's lists."""

    def rectify(y):
        return tf.where(y > 0, y * y, tf.gather(y, tf.argmax(y[:, 0])))

    y = x
    for flip in flips:
        y = tf.cond(flip > 0, lambda y=y: rectify(y), lambda y=y: tf.scan(lambda h, v: tf.tanh(h + v), y))
    z = tf.cond(flips[0] > 0, lambda: tf.scan(lambda h, v: h * tf.cos(v), y), lambda: tf.map_fn(tf.sin, y))
    return z, gradients(tf.reduce_sum(z * z), [x])


@case()
def long_running_total(rows=np.full((1000, 32), 0.1, np.float32), steps=i32(3000)):
    """Each step's sum is rounded on its own before it joins a total that dwarfs its terms."""
    total = tf.zeros(32)
    for t in tf.range(steps):
        total += tf.reduce_sum(rows * tf.cast(t >= 0, tf.float32), 0)
    return total


@case()
def long_chain_of_branches(x=noise(226, 40), steps=i32(3)):
    """Forty branches in a row, inside a loop, each may leave the state as it is."""
    for t in tf.range(steps):
        for k in range(40):
            x = tf.cond(
                x[k] > 0.1 * tf.cast(t, tf.float32),
                lambda x=x, k=k: tf.tensor_scatter_nd_add(x, [[k]], [-0.5]),
                lambda x=x: x,
            )
    return x


if __name__ == "__main__":
    case.main()
