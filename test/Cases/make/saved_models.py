"""Cases whose graph is a SavedModel with variables in its checkpoint: writes ../recorded/saved_model/.

Such a case has a `model/` folder in place of graph.pb, and case.json names the keys of the
serving_default signature. again0.npy, ... hold what a second call gives, where that differs.
"""

import json
import shutil

import keras
import numpy as np
import tensorflow as tf
from casefile import CASES, plain_config, save_array
from tensorflow.core.config import flags

flags.config().saved_model_fingerprinting.reset(False)  # conda-forge's 2.19.1 crashes while writing one.

FOLDER = CASES / "saved_model"
v1 = tf.compat.v1


def normal(rng, *shape, scale=1.0):
    return (scale * rng.normal(size=shape)).astype(np.float32)


def export_keras(path, rng, inputs, outputs):
    """Export with every weight random, so that a bias left at zero cannot pass."""
    model = keras.Model(inputs, outputs)
    model.set_weights([normal(rng, *weight.shape, scale=0.4) for weight in model.get_weights()])
    model.export(str(path), verbose=False)


def keras_lstm(path, rng):
    """A Keras LSTM and a Dense layer from Model.export; batch size and length are unknown."""
    frames = keras.Input((None, 6), name="frames")
    state = keras.layers.LSTM(8)(frames)
    export_keras(path, rng, frames, keras.layers.Dense(3, activation="softmax")(state))
    return {"frames": normal(rng, 2, 7, 6)}


def keras_bidirectional_gru(path, rng):
    """A Keras Embedding and Bidirectional GRU from Model.export, with one result per token."""
    tokens = keras.Input((None,), dtype="int32", name="tokens")
    embedded = keras.layers.Embedding(20, 5)(tokens)
    states = keras.layers.Bidirectional(keras.layers.GRU(4, return_sequences=True))(embedded)
    export_keras(path, rng, tokens, keras.layers.Dense(3)(states))
    return {"tokens": rng.integers(0, 20, (3, 6), np.int32)}


def growing_array(path, rng):
    """A tf.Module that appends to a dynamic-size TensorArray until its state has decayed."""
    module = tf.Module()
    module.step = tf.Variable(0.8 * np.linalg.qr(normal(rng, 4, 4))[0])
    module.floor = tf.Variable(0.1, trainable=False)

    @tf.function(input_signature=[tf.TensorSpec([4], tf.float32, name="start")])
    def decay(start):
        def step(state, path):
            return tf.linalg.matvec(module.step, state), path.write(path.size(), state)

        empty = tf.TensorArray(tf.float32, size=0, dynamic_size=True, element_shape=[4])
        _, states = tf.while_loop(lambda state, _: tf.reduce_max(tf.abs(state)) > module.floor, step, (start, empty))
        return {"states": states.stack(), "steps": states.size()}

    tf.saved_model.save(module, str(path), signatures=decay)
    return {"start": normal(rng, 4, scale=3)}


def two_signatures(path, rng):
    """Two signatures share variables; serving_default scans a sequence, `step` takes one step."""
    module = tf.Module()
    module.kernel = tf.Variable(normal(rng, 3, 4, scale=0.5))
    module.recurrent = tf.Variable(normal(rng, 4, 4, scale=0.5))
    module.gain = tf.Variable(normal(rng, 4))  # Only `step` reads it.

    def cell(state, frame):
        return tf.tanh(frame @ module.kernel + state @ module.recurrent)

    def spec(name, *shape):
        return tf.TensorSpec(shape, tf.float32, name=name)

    @tf.function(input_signature=[spec("state", None, 4), spec("frames", None, None, 3)])
    def scan(state, frames):
        states = tf.scan(cell, frames, state)
        return {"states": states, "last": states[-1]}

    @tf.function(input_signature=[spec("state", None, 4), spec("frame", None, 3)])
    def step(state, frame):
        return {"last": module.gain * cell(state, frame)}

    tf.saved_model.save(module, str(path), signatures={"step": step, "serving_default": scan})
    return {"state": normal(rng, 2, 4), "frames": normal(rng, 5, 2, 3)}


def export_v1_rnn(path, rng, use_resource):
    """The initializers give zeros: only the checkpoint holds the weights."""
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default(), v1.Session() as session:
            frames = v1.placeholder(tf.float32, [None, None, 3], name="x")
            kernel, bias = variables = [
                v1.get_variable(name, shape, initializer=v1.zeros_initializer(), use_resource=use_resource)
                for name, shape in [("rnn/kernel", [7, 4]), ("rnn/bias", [4])]
            ]

            def cell(state, frame):
                return tf.tanh(tf.nn.bias_add(tf.concat([frame, state], 1) @ kernel, bias))

            states = tf.scan(cell, frames, tf.zeros([tf.shape(frames)[1], 4]))
            outputs = {"states": states, "mean": tf.reduce_mean(states, 0)}
            for variable in variables:
                variable.load(normal(rng, *variable.shape, scale=0.5), session)
            v1.saved_model.simple_save(session, str(path), {"frames": frames}, outputs)
    finally:
        v1.enable_control_flow_v2()
    return {"frames": normal(rng, 6, 2, 3)}


def v1_ref_variables(path, rng):
    """A TensorFlow 1 RNN (Enter/Merge/Switch, TensorArrayV3) whose weights are VariableV2 nodes."""
    return export_v1_rnn(path, rng, use_resource=False)


def v1_resource_variables(path, rng):
    """A TensorFlow 1 RNN whose variable handles enter the loop and are read on every trip."""
    return export_v1_rnn(path, rng, use_resource=True)


def stateful_rnn(path, rng):
    """A Keras LSTM with stateful=True assigns its state, so a second call goes on from the first."""
    frames = keras.Input(batch_shape=(2, None, 3), name="frames")
    export_keras(path, rng, frames, keras.layers.LSTM(4, stateful=True)(frames))
    return {"frames": normal(rng, 2, 2, 3)}


def many_shards(path, rng):
    """A small shard size cuts variables into slices and spreads those over several files."""
    module = tf.Module()
    module.table = tf.Variable(normal(rng, 150, 3))
    module.offsets = tf.Variable(rng.integers(-9, 9, (2, 3, 70)))
    module.enabled = tf.Variable([True, False])

    @tf.function(input_signature=[tf.TensorSpec([], tf.float32, name="scale")])
    def read(scale):
        return {"table": scale * module.table, "offsets": module.offsets + 1, "enabled": ~module.enabled}

    policy = tf.train.experimental.MaxShardSizePolicy(max_shard_size=800)
    options = tf.saved_model.SaveOptions(experimental_sharding_callback=policy)
    tf.saved_model.save(module, str(path), signatures=read, options=options)
    return {"scale": np.float32(2)}


def v1_partitioned_as_text(path, rng):
    """saved_model.pbtxt, with a training graph before the serving one and a variable in column slices."""
    with tf.Graph().as_default(), v1.Session() as session:
        rows = v1.placeholder(tf.float32, [None, 3], name="x")
        partitioner = v1.fixed_size_partitioner(3, axis=1)
        kernel = v1.get_variable("kernel", [3, 200], initializer=v1.zeros_initializer(), partitioner=partitioner)
        for part in kernel:
            part.load(normal(rng, *part.shape), session)
        builder = v1.saved_model.Builder(str(path))
        builder.add_meta_graph_and_variables(session, ["train"])
        signature = v1.saved_model.predict_signature_def({"rows": rows}, {"product": tf.matmul(rows, kernel)})
        builder.add_meta_graph(["serve"], {"serving_default": signature}, strip_default_attrs=True)
        builder.save(as_text=True)
    return {"rows": normal(rng, 2, 3)}


def unused_table(path, rng):
    """A table and its asset file are no obstacle to a signature that does not use them."""
    words = path.parent / "words.txt"
    words.write_text("10\n20\n")
    index = tf.lookup.TextFileIndex
    module = tf.Module()
    module.gain = tf.Variable(normal(rng, 2))
    module.table = tf.lookup.StaticHashTable(
        tf.lookup.TextFileInitializer(str(words), tf.int64, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER), -1
    )
    spec = [tf.TensorSpec([2], tf.int64, name="ids")]
    scale = tf.function(lambda ids: {"scaled": module.gain * tf.cast(ids, tf.float32)}, input_signature=spec)
    lookup = tf.function(lambda ids: {"rows": module.table.lookup(ids)}, input_signature=spec)
    tf.saved_model.save(module, str(path), signatures={"serving_default": scale, "lookup": lookup})
    words.unlink()
    return {"ids": np.array([20, 30], np.int64)}


def run_in_tensorflow(path, feeds):
    """Restore the checkpoint and run serving_default twice."""
    with tf.Graph().as_default(), v1.Session(config=plain_config()) as session:
        signature = v1.saved_model.load(session, ["serve"], str(path)).signature_def["serving_default"]
        fetches = {key: signature.outputs[key].name for key in sorted(signature.outputs)}
        values = {signature.inputs[key].name: value for key, value in feeds.items()}
        return session.run(fetches, values), session.run(fetches, values)


def write(build, group=FOLDER):
    folder = group / build.__name__
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    feeds = build(folder / "model", np.random.default_rng(list(build.__name__.encode())))
    results, again = run_in_tensorflow(folder / "model", feeds)
    if all(np.array_equal(results[key], again[key]) for key in results):
        again = {}
    for prefix, values in [("in", feeds), ("out", results), ("again", again)]:
        for index, value in enumerate(values.values()):
            save_array(folder / f"{prefix}{index}.npy", value)
    case = {"about": build.__doc__, "inputs": list(feeds), "outputs": list(results)}
    (folder / "case.json").write_text(json.dumps(case, indent=1) + "\n")


if __name__ == "__main__":
    for build in [
        keras_lstm,
        keras_bidirectional_gru,
        growing_array,
        two_signatures,
        v1_ref_variables,
        v1_resource_variables,
        stateful_rnn,
        many_shards,
        v1_partitioned_as_text,
        unused_table,
    ]:
        write(build)
