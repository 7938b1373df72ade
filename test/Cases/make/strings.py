"""Cases for strings, printing, assertions and lookup tables: writes ../recorded/strings/."""

import contextlib
import tempfile

import keras
import numpy as np
import saved_models
import tensorflow as tf
from arrays import Group, ramp, raw
from casefile import CASES, f32, i32, i64, v1, v2_graph

FOLDER = CASES / "strings"
case = Group(FOLDER)

WORDS = ["", "the", "café", "", "bird", "sings"]
TEXT = np.array([[b"up", b"", b"and"], [b"away", b"up", b"the"]])


def spell_out(first, follows):
    """Follow a chain of word ids until id 0, and keep each word's text in an array that grows."""

    def step(word, text):
        return follows[word], text.write(text.size(), tf.gather(WORDS, word))

    start = first, tf.TensorArray(tf.string, 0, dynamic_size=True, element_shape=[])
    return tf.while_loop(lambda word, _: word > 0, step, start)[1].stack()


@case()
def array_inside_the_model(first=i32(1), follows=i32([0, 2, 4, 5, 3, 0])):
    """A TensorArray holds strings that are only moved and compared."""
    text = spell_out(first, follows)
    return tf.size(text), tf.equal(text, "sings")


@case(graph=v2_graph)
def list_as_the_result(first=i32(1), follows=i32([0, 2, 4, 5, 3, 0])):
    """A decoder returns its words, with an empty one and one that is not ASCII, and unset slots are empty."""
    return spell_out(first, follows), tf.TensorArray(tf.string, 3, element_shape=[]).write(first, "set").stack()


@case()
def array_split_and_joined(words=TEXT.ravel(), cuts=i64([2, 0, 4])):
    """Fed strings go through Split, Read and Concat, with a piece that has none."""
    pieces = tf.TensorArray(tf.string, 3, infer_shape=False, clear_after_read=False).split(words, cuts)
    return pieces.read(2), pieces.concat()


@case()
def moved(text=TEXT, picks=i32([1, 0, 1])):
    """The ops that only move data take strings, and fed strings equal constant ones."""
    flat, rows = tf.reshape(text, [-1]), tf.RaggedTensor.from_row_lengths(tf.reshape(text, [-1]), [1, 5])
    stack = raw.StackV2(max_size=1, elem_type=tf.string)
    with tf.control_dependencies([raw.StackPushV2(handle=stack, elem=text)]):
        popped = raw.StackPopV2(handle=stack, elem_type=tf.string)
    return [
        (text[:, ::-2], tf.transpose(text), tf.tile(text, [2, 1]), tf.roll(text, 1, 1), tf.unstack(text), popped),
        (tf.gather(text, picks), tf.gather_nd(text, [picks[:2]]), tf.boolean_mask(flat, tf.not_equal(flat, "up"))),
        (tf.concat([text, [WORDS[:3]]], 0), tf.pad(text, [[0, 1], [1, 0]], constant_values="pad"), tf.zeros_like(text)),
        (tf.where(tf.equal(text, WORDS[1]), "THE", text), tf.fill(picks + 1, flat[0]), tf.broadcast_to(flat, [2, 6])),
        (tf.unique_with_counts(tf.concat([flat, WORDS], 0)), raw.ListDiff(x=flat, y=WORDS), raw.ToBool(input=flat[1])),
        (tf.tensor_scatter_nd_update(flat, [[2]], ["new"]), tf.dynamic_partition(flat[:3], picks, 2)),
        (rows.to_tensor("-"), tf.sparse.to_dense(rows.to_sparse()), tf.gather(rows, picks).values),
        (tf.one_hot(picks, 2, "on", "off"), tf.reverse_sequence(text, [2, 3], 1), tf.random.shuffle(flat, seed=1)),
    ]


@case(graph=v2_graph)
def made_in_a_loop(steps=i32(40), start=np.array(b"n")):
    """Strings that a step makes last if they are carried or stored, and equal the same text however it was made."""
    text, kept, matches = start, tf.TensorArray(tf.string, steps), 0
    for step in tf.range(steps):
        text = tf.cond(step % 8 == 0, lambda text=text, step=step: text + tf.as_string(step), lambda text=text: text)
    for step in tf.range(steps):
        kept = kept.write(step, tf.strings.format("{}!", step))
    for step in tf.range(steps):
        matches += tf.cast(tf.as_string(step % 10) == "7", tf.int32) + tf.cast(
            start + tf.as_string(step) == "n3", tf.int32
        )
    return text, kept.stack(), matches


@case(graph=v2_graph)
def loop_that_prints(x=ramp(2), steps=i32(3)):
    """A tf.print in a loop."""
    for step in tf.range(steps):
        x = x * x - 1
        tf.print("step", step, "has", x, output_stream="file://printed.txt")
    return x


@case()
def v1_loop_that_prints(x=ramp(2, 2), steps=i32(3)):
    """TensorFlow 1's Print passes its first input on."""

    def step(t, y):
        return t + 1, v1.Print(y + x, [t, y], "step ", first_n=2)

    return tf.while_loop(lambda t, _: t < steps, step, (0, x))[1]


@case()
def assertion_with_an_op_that_is_lacking(x=f32([1, 2])):
    """What only a failed assertion would show does not keep a loop from running."""

    def step(t, y):
        with tf.control_dependencies([tf.Assert(t < 9, ["at", tf.strings.regex_replace(tf.as_string(y), "1", "2")])]):
            return t + 1, y * 2

    return tf.while_loop(lambda t, _: t < 3, step, (0, x))[1]


@case(graph=v2_graph)
def assertion_in_a_batch(x=np.full((64, 32), 0.5, np.float32), steps=i32(50), limit=i32(100)):
    """An assertion shows the state of a loop whose rows never mix."""
    weights = np.eye(32, k=1, dtype=np.float32) + np.eye(32, dtype=np.float32)
    for step in tf.range(steps):
        tf.Assert(step < limit, ["{} at", step, x, tf.reduce_max(x), tf.strings.format("{}", step)])
        x = tf.tanh(x @ weights)
    return x


def save(module, path, function, **feeds):
    specs = [tf.TensorSpec([None] * value.ndim, value.dtype, name=name) for name, value in feeds.items()]
    tf.saved_model.save(module, str(path), signatures=tf.function(function, input_signature=specs))
    return feeds


def keras_lookups(path, rng):
    """Keras's StringLookup, with hashed buckets and inverted, and IntegerLookup."""
    text, ids = keras.Input((3,), dtype="string", name="text"), keras.Input((2,), dtype="int64", name="ids")
    layers, vocabulary = keras.layers, ["up", "café", "the"]
    found = layers.StringLookup(vocabulary=vocabulary, num_oov_indices=3)(text)
    back = layers.StringLookup(vocabulary=vocabulary, num_oov_indices=3, invert=True)(found)
    numbers = layers.IntegerLookup(vocabulary=[12, -5, 2**40], output_mode="multi_hot")(ids)
    strict = layers.IntegerLookup(vocabulary=[7, 12, -5, 2**40], num_oov_indices=0)(ids)
    keras.Model([text, ids], [found, back, numbers, strict]).export(str(path), verbose=False)
    return {"text": TEXT, "ids": i64([[2**40, 7], [12, -5]])}


def tables_from_files(path, rng):
    """Tables from columns of an asset whose lines end in CRLF. No input or output is a string."""
    asset = path.parent / "words.tsv"
    asset.write_bytes(b"the\t0.5\t30\r\nbird\t-2\t10\r\nsings\t1e3\t20")
    module, lookup = tf.Module(), tf.lookup
    module.words = lookup.StaticHashTable(lookup.TextFileInitializer(str(asset), tf.int64, 2, tf.string, 0), "?")
    module.weights = lookup.StaticHashTable(lookup.TextFileInitializer(str(asset), tf.string, 0, tf.float32, 1), 9)
    module.lines = lookup.StaticVocabularyTable(lookup.TextFileInitializer(str(asset), tf.string, 0, tf.int64, -1), 5)

    def serve(ids):
        words = module.words[ids]
        return module.weights[words], module.lines[words], module.words.size()

    feeds = save(module, path, serve, ids=i64([10, 20, 30, 40]))
    asset.unlink()
    return feeds


def restored_tables(path, rng):
    """Mutable tables and a variable of strings come from the checkpoint."""
    module, mutable = tf.Module(), tf.lookup.experimental.MutableHashTable
    module.counts, module.empty = mutable(tf.string, tf.int64, -1), mutable(tf.int64, tf.string, "none")
    module.counts.insert(["up", "", "x" * 200], i64([3, 4, 5]))
    module.rows = mutable(tf.int64, tf.float32, [0.5, 1.5])
    module.rows.insert(i64([3, -1]), [[1.0, 2.0], [3.0, 4.0]])
    module.names = tf.Variable(["first", "second"], trainable=False)

    def serve(text):
        counts = module.counts.lookup(text)
        return counts, module.rows.lookup(counts), module.empty.lookup(counts), module.names + text[0, 0]

    return save(module, path, serve, text=TEXT)


def v1_tables(path, rng):
    """TensorFlow 1 fills tables in its main op, from an asset and from a computed tensor."""
    asset = path.parent / "words.txt"
    asset.write_text("away\nup\nunread\n")
    with tf.Graph().as_default(), v1.Session() as session:
        lookup, text = tf.lookup, v1.placeholder(tf.string, [None, 3])
        lines = lookup.TextFileInitializer(str(asset), tf.string, -2, tf.int64, -1, vocab_size=2, value_index_offset=1)
        squares = lookup.KeyValueTensorInitializer(tf.range(3, dtype=tf.int64), tf.range(3.0) ** 2)
        found = lookup.StaticHashTable(squares, -1)[lookup.StaticHashTable(lines, 7)[text]]
        signature = v1.saved_model.predict_signature_def({"text": text}, {"found": found})
        builder = v1.saved_model.Builder(str(path))
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {"serving_default": signature},
            assets_collection=v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
            main_op=v1.tables_initializer(),
        )
        builder.save()
    asset.unlink()
    return {"text": TEXT}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):  # TensorFlow does print to the file.
        case.write()
    for build in keras_lookups, tables_from_files, restored_tables, v1_tables:
        saved_models.write(build, FOLDER)
