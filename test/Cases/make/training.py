"""Programs with fused optimizers, segments, sparse and ragged tensors, and XLA's slices: writes recorded/training/.

Needs tf_keras. Each program is a function that the graph calls after giving its variables their first values.
"""

import numpy as np
import tensorflow as tf
import tf_keras
from casefile import CASES, i32, i64, v1, write_case
from tensorflow.compiler.tf2xla.python import xla

layers, legacy = tf_keras.layers, tf_keras.optimizers.legacy
rng = np.random.default_rng(0)
PROGRAMS = []


def normal(*shape):
    return rng.normal(size=shape).astype(np.float32)


def integers(limit, *shape):
    return rng.integers(0, limit, shape, np.int32)


def program(make):
    """Register `make`, which gives a function and its arguments."""
    PROGRAMS.append(make)


def read(capture):
    if capture.dtype == tf.resource:
        capture = tf.raw_ops.ReadVariableOp(resource=capture, dtype=capture._handle_data.shape_and_type[0].dtype)
    return capture.numpy()


def stand_in(value, is_variable):
    if not is_variable:
        return tf.constant(value)
    name = v1.get_default_graph().unique_name("variable")
    handle = tf.raw_ops.VarHandleOp(dtype=value.dtype, shape=value.shape, shared_name=name)
    # A product is a copy, which TensorFlow is free to update.
    with tf.control_dependencies([tf.raw_ops.AssignVariableOp(resource=handle, value=tf.constant(value) * 1)]):
        return tf.identity(handle)


def record(make):
    tf_keras.utils.set_random_seed(0)
    function, *arguments = make()
    specs = [tf.TensorSpec([None, *value.shape[1:]] if value.ndim else [], value.dtype) for value in arguments]
    concrete = tf.function(function).get_concrete_function(*specs)
    held = [(read(capture), capture.dtype == tf.resource) for capture in concrete.captured_inputs]
    with tf.Graph().as_default() as graph:
        inputs = [v1.placeholder(spec.dtype, spec.shape) for spec in specs]
        captures = [stand_in(*capture) for capture in held]
        results = tf.nest.flatten(concrete._call_flat(inputs, captures))
        fetches = [tf.identity(result, name=f"out{index}").name for index, result in enumerate(results)]
    feeds = {tensor.name: value for tensor, value in zip(inputs, arguments, strict=True)}
    write_case(CASES / "training" / make.__name__, make.__doc__, graph.as_graph_def(), feeds, fetches)


def train(model, optimizer, get_loss, steps):
    def step():
        with tf.GradientTape() as tape:
            loss = get_loss()
        optimizer.minimize(loss, model.trainable_variables, tape=tape)

    step()  # The first one makes the optimizer's variables.
    for _ in tf.range(steps):
        step()
    return [weight.read_value() for weight in model.weights]


@program
def legacy_optimizers():
    """The optimizers of Keras 2.10 train an embedding and a dense layer, in a loop."""
    optimizers = [legacy.SGD(), legacy.SGD(momentum=0.9), legacy.Adam(), legacy.RMSprop(momentum=0.5)]
    optimizers += [legacy.Adagrad(), legacy.Adadelta(1.0), legacy.Adamax(), legacy.Ftrl(0.1)]
    models = [
        tf_keras.Sequential([tf_keras.Input([3], dtype="int32"), layers.Embedding(20, 4), layers.Dense(1)])
        for _ in optimizers
    ]

    def run(x, y, steps):
        return [
            train(model, optimizer, lambda model=model: tf.reduce_mean((model(x) - y) ** 2), steps)
            for model, optimizer in zip(models, optimizers, strict=True)
        ]

    return run, integers(20, 6, 3), normal(6, 3, 1), i32(2)


@program
def batch_norm_convnet():
    """A convolutional network with fused batch and layer normalization trains."""
    stack = [layers.Conv2D(4, 3, padding="same", use_bias=False), layers.BatchNormalization(), layers.ReLU()]
    stack += [layers.MaxPooling2D(), layers.Flatten(), layers.LayerNormalization(), layers.Dense(3)]
    model, optimizer = tf_keras.Sequential([tf_keras.Input([8, 8, 3]), *stack]), legacy.SGD(0.01, 0.9)
    loss = tf_keras.losses.SparseCategoricalCrossentropy(from_logits=True)

    def run(x, y):
        return train(model, optimizer, lambda: loss(y, model(x, training=True)), 1)

    return run, normal(4, 8, 8, 3), integers(3, 4)


def with_gradients(get_results, *sources):
    with tf.GradientTape() as tape:
        tape.watch(sources)
        results = get_results()
        loss = tf.add_n([tf.reduce_sum(tf.sin(result)) for result in results])
    return results, [tf.convert_to_tensor(gradient) for gradient in tape.gradient(loss, sources)]


@program
def graph_network():
    """A graph network pools its messages with the segment ops, and is differentiated."""

    def run(nodes, sources, targets, graphs):
        def pool():
            messages = tf.gather(nodes, sources)
            pooled = tf.math.unsorted_segment_mean(messages, targets, 6)
            pooled += tf.math.unsorted_segment_min(messages, targets, 6)
            pooled += tf.math.unsorted_segment_prod(messages, targets, 6)
            kinds = tf.math.segment_mean, tf.math.segment_max, tf.math.segment_min, tf.math.segment_prod
            return [kind(pooled, graphs) for kind in kinds] + tf.dynamic_partition(pooled, graphs, 2)

        return with_gradients(pool, nodes), tf.math.bincount(targets), tf.unique_with_counts(sources)[:]

    return run, normal(6, 4), integers(6, 12), i32(range(12)) % 6, i32([0, 0, 0, 1, 1, 1])


@program
def quantized_activations():
    """Fake quantization, local response normalization and a running log-sum are differentiated."""

    def run(x, high):
        def quantize():
            return [
                tf.quantization.fake_quant_with_min_max_args(tf.nn.local_response_normalization(x, 1), -0.4, 0.5),
                tf.quantization.fake_quant_with_min_max_vars(x, -0.9, high[0], 4),
                tf.quantization.fake_quant_with_min_max_vars_per_channel(x, -0.7 * high, high),
                tf.quantization.quantize_and_dequantize_v2(x, -1.0, high[1], range_given=True),
                tf.math.cumulative_logsumexp(x, 2),
            ]

        return with_gradients(quantize, x, high)

    return run, normal(2, 3, 3, 4), 1 + np.abs(normal(4))


@program
def sparse_features():
    """Weighted bags of embeddings and arithmetic on sparse tensors are differentiated."""

    def run(indices, ids, weights, table):
        def combine():
            bags = tf.sparse.reorder(tf.SparseTensor(indices, ids, [4, 5]))
            scores = tf.sparse.reorder(tf.SparseTensor(indices, weights, [4, 5]))
            both = tf.sparse.add(scores, tf.sparse.reshape(tf.sparse.transpose(scores), [-1, 5]))
            return [
                *(tf.nn.safe_embedding_lookup_sparse(table, bags, combiner=way) for way in ("sum", "mean", "sqrtn")),
                tf.nn.embedding_lookup_sparse(table, bags, None, combiner="mean", allow_fast_lookup=True),
                tf.sparse.to_dense(tf.sparse.fill_empty_rows(scores, weights[0])[0]),
                tf.sparse.to_dense(tf.sparse.softmax(both)),
                tf.sparse.reduce_sum(both * table[:5, 0], 1),
                tf.sparse.add(both / tf.fill([5], 2.0), tf.ones([4, 5])),
            ]

        return with_gradients(combine, weights, table)

    return run, i64([[3, 1], [0, 4], [0, 0], [1, 2], [3, 3]]), i64([5, 1, 1, 0, 3]), normal(5), normal(7, 3)


@program
def ragged_sentences():
    """Sentences of several lengths are picked, cut, pooled and padded, and that is differentiated."""

    def run(words, lengths, picks):
        def pool():
            sentences = tf.gather(tf.RaggedTensor.from_row_lengths(words, lengths), picks)
            return [sentences[:, :2].to_tensor(), tf.reduce_sum(sentences, 1), sentences.to_sparse().values]

        return with_gradients(pool, words), tf.ragged.range(lengths).to_tensor(-1)

    return run, normal(8, 2), i64([3, 0, 1, 4]), i32([3, 1, 0, 3])


@program
def shuffled_epochs():
    """Each epoch shuffles the rows anew, and trains on its minibatches."""

    def run(states, targets, weights):
        for _ in tf.range(3):
            for rows in tf.reshape(tf.random.shuffle(tf.range(tf.shape(states)[0]), seed=1), [-1, 6]):
                batch = tf.gather(states, rows)
                step = tf.matmul(batch, batch @ weights - tf.gather(targets, rows), transpose_a=True)
                weights = tf.ensure_shape(weights - 0.02 * step, [None, 2])
        return weights

    return run, normal(24, 4), normal(24, 2), normal(4, 2)


@program
def decoder_cache():
    """A greedy decoder fills its cache and its tokens with XLA's slices. The last token starts past the end."""
    embedding, head = normal(17, 8), normal(8, 17)

    def run(first, steps):
        tokens = xla.dynamic_update_slice(tf.zeros([2, 10], tf.int32), first[:, None], [0, 0])
        cache = tf.zeros([2, 10, 8])
        for i in tf.range(steps):
            x = tf.gather(embedding, tf.reshape(xla.dynamic_slice(tokens, [0, i], [2, 1]), [2]))
            cache = xla.dynamic_update_slice(cache, x[:, None], [0, i, 0])
            scores = tf.where(tf.range(10) <= i, tf.einsum("bw,btw->bt", x, cache) / 8, -1e9)
            state = x + tf.einsum("bt,btw->bw", tf.nn.softmax(scores), cache)
            tokens = xla.dynamic_update_slice(tokens, tf.argmax(state @ head, -1, tf.int32)[:, None], [0, i + 1])
        return tokens, cache

    return run, i32([3, 11]), i32(10)


if __name__ == "__main__":
    for make in PROGRAMS:
        record(make)
