"""Train a Keras LSTM under spool.jit to continue a wave, save it, and run the saved model without TensorFlow's help."""

import tempfile

import keras
import numpy as np
import spool
import tensorflow as tf

keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
model = keras.Sequential(
    [keras.Input([None, 1], name="past"), keras.layers.LSTM(16), keras.layers.Dropout(0.1), keras.layers.Dense(1)]
)
optimizer = keras.optimizers.Adam(0.02)


def make_waves(count: int, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Sine waves, and the value that follows each."""
    waves = np.sin(0.5 * np.arange(steps + 1) + rng.uniform(0, 7, (count, 1))).astype(np.float32)[..., None]
    return waves[:, :-1], waves[:, -1]


# One compiled step serves every batch size and length.
@spool.jit(input_signature=[tf.TensorSpec([None, None, 1]), tf.TensorSpec([None, 1])])
def train(past: tf.Tensor, following: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean((model(past, training=True) - following) ** 2)
    optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
    return loss


for step in range(200):
    loss = train(*make_waves(32, int(rng.integers(5, 20))))
    if step % 50 == 0:
        print(f"step {step}: loss {loss:.4f}")

with tempfile.TemporaryDirectory() as folder:
    model.export(folder, verbose=False)
    forecast = spool.load(folder)

past, following = make_waves(100, 12)
print(f"mean error: {np.abs(forecast(past=past) - following).mean():.3f}")
