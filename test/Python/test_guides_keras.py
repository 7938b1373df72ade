"""Programs on the topics of Keras's guides and examples, at small sizes."""

import types

import numpy as np
from comparing import compared, integers, keras, normal, tf, train

layers, ops = keras.layers, keras.ops


def fit(decorate, model, x, y, **options):
    model.compile(**options)
    model.train_step = decorate(model.train_step)
    history = model.fit(x, y, batch_size=4, epochs=2, verbose=0, shuffle=False).history
    return [tf.constant(values) for values in history.values()]


@compared
def test_fit_with_metrics(decorate):
    model = keras.Sequential([keras.Input([3]), layers.Dense(4, "selu"), layers.Dense(1, "sigmoid")])
    metrics = [keras.metrics.AUC(), keras.metrics.Precision(), keras.metrics.F1Score(threshold=0.5, average="micro")]
    y = tf.cast(integers(2, 8, 1), tf.float32)
    return fit(decorate, model, normal(8, 3), y, optimizer="nadam", loss="binary_focal_crossentropy", metrics=metrics)


@compared
def test_text_classification_from_strings(decorate):
    texts = tf.constant(["A fine, fine film!", "dull", "Not so fine", "so dull. So long"])
    vectorize = layers.TextVectorization(output_sequence_length=4)
    vectorize.adapt(texts)
    model = keras.Sequential([layers.Embedding(12, 4), layers.Conv1D(3, 2), layers.GlobalMaxPooling1D()])
    model.build([None, 4])
    return train(decorate, model, keras.optimizers.RMSprop(), lambda x: model(vectorize(x)) ** 2, texts)


@compared
def test_structured_data(decorate):
    lookup = layers.StringLookup(vocabulary=["red", "green"], output_mode="multi_hot")
    hashing, crossing = layers.Hashing(8), layers.HashedCrossing(5, output_mode="one_hot")
    colours, ids = tf.constant([["red"], ["blue"], ["green"]]), tf.constant([[3], [1], [4]], tf.int64)
    return decorate(lambda: (lookup(colours), hashing(colours), hashing(ids), crossing((colours, ids))))()


@compared
def test_variational_autoencoder(decorate):
    seeds = keras.random.SeedGenerator(1)
    encoder = keras.Sequential([keras.Input([8, 8, 1]), layers.Conv2D(2, 3, 2), layers.Flatten(), layers.Dense(4)])
    decoder = keras.Sequential([keras.Input([2]), layers.Reshape([1, 1, 2]), layers.Conv2DTranspose(1, 8)])

    def loss(images):
        mean, spread = ops.split(encoder(images), 2, axis=1)
        code = mean + ops.exp(spread / 2) * keras.random.normal(ops.shape(mean), seed=seeds)
        divergence = ops.sum(ops.square(mean) + ops.exp(spread) - spread - 1)
        return ops.sum(keras.losses.binary_crossentropy(images, decoder(code), from_logits=True)) + divergence

    both = types.SimpleNamespace(trainable_variables=encoder.trainable_variables + decoder.trainable_variables)
    return train(decorate, both, keras.optimizers.Adam(), loss, normal(2, 8, 8, 1) ** 2)


@compared
def test_transformer_with_a_causal_mask(decorate):
    ids = keras.Input([5], dtype="int32")
    x = layers.Embedding(9, 8, mask_zero=True)(ids)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 4, dropout=0.1)(x, x, use_causal_mask=True))
    model = keras.Model(ids, layers.Dense(9)(layers.GroupQueryAttention(4, 2, 1)(x, x)))
    optimizer = keras.optimizers.AdamW(keras.optimizers.schedules.CosineDecay(0.01, 10, warmup_steps=2), clipnorm=1)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    return train(decorate, model, optimizer, lambda x: loss(x, model(x, training=True)), integers(9, 2, 5))


@compared
def test_next_frame_with_a_convolutional_lstm(decorate):
    model = keras.Sequential(
        [keras.Input([3, 5, 5, 1]), layers.ConvLSTM2D(2, 3, padding="same", return_sequences=True)]
    )
    model.add(layers.Conv3D(1, 2))
    return train(decorate, model, keras.optimizers.Lion(), lambda x: model(x) ** 2, normal(2, 3, 5, 5, 1))


@compared
def test_mixup_and_cutmix(decorate):
    mixers = [layers.MixUp(seed=1), layers.CutMix(seed=2), layers.RandomErasing(seed=3)]

    def augment(batch):
        return [mix(dict(batch), training=True) for mix in mixers]

    return decorate(augment)({"images": normal(4, 6, 6, 3), "labels": tf.one_hot(integers(3, 4), 3)})


@compared
def test_mel_spectrogram(decorate):
    mel = layers.MelSpectrogram(fft_length=50, sequence_stride=20, num_mel_bins=6, sampling_rate=8000)
    return decorate(lambda sound: tf.signal.mfccs_from_log_mel_spectrograms(mel(sound)))(normal(2, 300))


@compared
def test_spectral_normalization(decorate):
    inner = layers.SpectralNormalization(layers.Dense(3, kernel_regularizer=keras.regularizers.OrthogonalRegularizer()))
    model = keras.Sequential([keras.Input([4]), inner, layers.GroupNormalization(1), layers.GaussianNoise(0.1)])
    return train(decorate, model, keras.optimizers.Adafactor(), lambda x: model(x, training=True) ** 2, normal(3, 4))


@compared
def test_grad_cam(decorate):
    images = keras.Input([8, 8, 3])
    features = layers.SeparableConv2D(4, 3, dilation_rate=2, activation="relu")(images)
    model = keras.Model(images, [features, layers.Dense(5)(layers.GlobalAveragePooling2D()(features))])

    def explain(image):
        with tf.GradientTape() as tape:
            maps, scores = model(image)
            best = scores[:, tf.argmax(scores[0])]
        heat = maps[0] @ tf.reduce_mean(tape.gradient(best, maps), [0, 1, 2])[:, None]
        return tf.image.resize(heat, [8, 8], "bicubic"), tf.image.total_variation(image), tf.image.sobel_edges(image)

    return decorate(explain)(normal(1, 8, 8, 3))


@compared
def test_segmentation_with_mixed_precision(decorate):
    model = keras.Sequential([keras.Input([4, 4, 1]), layers.Conv2D(3, 1, dtype="mixed_float16")])
    model.add(layers.Activation("softmax", dtype="float32"))
    optimizer = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(use_ema=True), 128)
    options = {"loss": "sparse_categorical_crossentropy", "metrics": [keras.metrics.MeanIoU(3, sparse_y_pred=False)]}
    return fit(decorate, model, normal(8, 4, 4, 1), integers(3, 8, 4, 4), optimizer=optimizer, **options)


@compared
def test_handwriting_with_ctc(decorate):
    model = keras.Sequential([keras.Input([7, 3]), layers.Bidirectional(layers.GRU(3, return_sequences=True))])
    losses = train(
        decorate,
        model,
        keras.optimizers.Adamax(),
        lambda x, y: keras.losses.CTC()(y, model(x)),
        normal(2, 7, 3),
        integers(5, 2, 3) + 1,
    )
    return losses, decorate(lambda x: ops.ctc_decode(model(x), np.int32([7, 6]))[0])(normal(2, 7, 3))


@compared
def test_sampling_words_from_a_table(decorate):
    words = layers.StringLookup(vocabulary=["to", "be", "or", "not"], invert=True)
    cell, embed = layers.GRUCell(5), layers.Embedding(5, 3)
    cell.build([None, 3])
    embed.build()

    def write(count):
        token, state, text = tf.constant([1], tf.int64), [tf.zeros([1, 5])], tf.TensorArray(tf.string, count)
        for step in tf.range(count):
            scores, state = cell(embed(token), state)
            token = tf.random.stateless_categorical(scores, 1, [step, 0])[0]
            text = text.write(step, words(token))
        return tf.strings.reduce_join(text.stack(), separator=" ")

    return decorate(write)(tf.constant(6))
