"""Train an LSTM to estimate the period of a noisy wave, and write graph.pb and waves.npy here.

Needs TensorFlow; running the result with Spool does not.
"""

from pathlib import Path

import numpy as np
import tensorflow as tf

STEPS = 48
UNITS = 128
TRAINING_STEPS = 600


def make_waves(periods: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One column for each period, and one row for each step."""
    phases = np.arange(STEPS)[:, None] / periods + rng.random(periods.shape)
    return (np.sin(2 * np.pi * phases) + rng.normal(0, 0.1, phases.shape)).astype(np.float32)


def estimate_periods(waves: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, readout: tf.Tensor) -> tf.Tensor:
    steps = tf.shape(waves)[0]
    samples = tf.TensorArray(tf.float32, steps).unstack(waves[..., None])
    outputs = tf.TensorArray(tf.float32, steps)
    output = memory = tf.zeros([tf.shape(waves)[1], UNITS])
    for step in tf.range(steps):
        gates = tf.nn.bias_add(tf.concat([samples.read(step), output], 1) @ kernel, bias)
        keep, admit, candidate, show = tf.split(gates, 4, 1)
        memory = tf.sigmoid(keep) * memory + tf.sigmoid(admit) * tf.tanh(candidate)
        output = tf.sigmoid(show) * tf.tanh(memory)
        outputs = outputs.write(step, output)
    return 12 * tf.exp(tf.linalg.matvec(tf.reduce_mean(outputs.stack(), 0), readout))


def train(rng: np.random.Generator) -> list[np.ndarray]:
    shapes = [(1 + UNITS, 4 * UNITS), (4 * UNITS,), (UNITS,)]
    weights = [tf.Variable(rng.normal(0, 0.1, shape), dtype=tf.float32) for shape in shapes]
    optimizer = tf.optimizers.Adam(tf.optimizers.schedules.CosineDecay(0.01, TRAINING_STEPS), clipnorm=0.1)

    @tf.function
    def improve(waves: tf.Tensor, periods: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.math.log(estimate_periods(waves, *weights) / periods) ** 2)
        optimizer.apply(tape.gradient(loss, weights), weights)

    for _ in range(TRAINING_STEPS):
        periods = rng.uniform(4, 22, 16).astype(np.float32)
        improve(make_waves(periods, rng), periods)
    return [weight.numpy() for weight in weights]


def main() -> None:
    rng = np.random.default_rng(0)
    weights = train(rng)

    @tf.function(input_signature=[tf.TensorSpec([None, None], tf.float32, name="waves")])
    def model(waves: tf.Tensor) -> tf.Tensor:
        return tf.identity(estimate_periods(waves, *map(tf.constant, weights)), name="periods")

    folder = Path(__file__).parent
    waves = make_waves(np.arange(5, 21), rng)
    np.save(folder / "waves.npy", waves)
    (folder / "graph.pb").write_bytes(model.get_concrete_function().graph.as_graph_def().SerializeToString())
    print(model(waves).numpy())


if __name__ == "__main__":
    main()
