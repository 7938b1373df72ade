"""The ops that spool.jit leaves to TensorFlow."""

import itertools
import logging
import threading

import numpy as np
import pytest
import spool
from comparing import assert_same, floats, keras, like_tensorflow, tf


def make_table(keys, values, default):
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)


def in_graph(function):
    return tf.function(spool.jit(function))


@pytest.mark.parametrize("decorate", [spool.jit, spool.jit(optimize=False), in_graph])
def test_effects_happen_once_and_in_order(decorate, compiled, tmp_path):
    seen = []

    def note(label):
        return lambda x: seen.append((label, int(x)))

    def walk(count):
        for step in tf.range(count):
            tf.py_function(note("step"), [step], [])
            tf.numpy_function(note("same"), [7], [])
            if step % 2 == 1:
                tf.print("odd", step, output_stream=f"file://{tmp_path}/out")
        return count

    decorate(walk)(tf.constant(4))
    assert seen == [each for step in range(4) for each in (("step", step), ("same", 7))]
    assert (tmp_path / "out").read_text() == "odd 1\nodd 3\n" and compiled() == 1


@pytest.mark.parametrize("dtype", ["bool", "uint8", "uint64", "bfloat16", "float64", "complex64"])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_values_cross_unchanged(dtype, shape):
    x = tf.cast(np.arange(np.prod(shape)).reshape(shape) + 1, dtype)
    assert_same(spool.jit(lambda x: tf.py_function(tf.identity, [x], x.dtype))(x), x)


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function])
def test_tables_and_strings(wrap):
    def scenario(decorate):
        ids = make_table(["a", "bb", ""], tf.constant([1, 2, 3], tf.int64), -1)
        counts = tf.lookup.experimental.MutableHashTable(tf.int64, tf.string, "none")

        def translate(words):
            found = tf.TensorArray(tf.string, 0, dynamic_size=True)
            for word in words:
                found = found.write(found.size(), counts.lookup(ids.lookup(word)))
                counts.insert(ids.lookup(word), word)
            return tf.cast(found.stack() == [["none"], ["bb"], ["c\0d"]], tf.int32), counts.size()

        function = wrap(decorate(translate))
        return [function(tf.constant(["bb", "c\0d", "bb", "zz", ""])) for _ in range(2)]

    like_tensorflow(scenario)


def test_a_summary_is_written_once_under_a_tape(tmp_path):
    writer, step = tf.summary.create_file_writer(str(tmp_path)), tf.Variable(0, dtype=tf.int64)

    @spool.jit
    def square(x):
        with writer.as_default():
            tf.summary.write("x", x, step=step.assign_add(1))
        return x * x

    x = tf.constant(3.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = square(x)
    assert tape.gradient(y, x) == 6
    writer.flush()
    events = tf.compat.v1.train.summary_iterator(str(next(tmp_path.iterdir())))
    assert [(event.step, tf.make_ndarray(x.tensor)) for event in events for x in event.summary.value] == [(1, 3)]


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function])
@pytest.mark.parametrize("order", [1, 2])
def test_a_gradient_sees_what_the_ops_gave(wrap, order):
    def scenario(decorate):
        weight = tf.Variable(2.0)
        numbers = itertools.count(1)

        @decorate
        def forward(x):
            # TensorFlow has no second derivative of a loop that reads a variable.
            for _ in tf.range(3) if order == 1 else range(3):
                number = tf.numpy_function(lambda: next(numbers), [], tf.int64)
                x = tf.sin(x * tf.cast(tf.reshape(number, []), x.dtype)) * weight
            return x

        @wrap
        def slopes(x):
            with tf.GradientTape(watch_accessed_variables=False) as outer:
                outer.watch([x][: order - 1])
                with tf.GradientTape() as inner:
                    inner.watch(x)
                    y = forward(x)
                first = inner.gradient(y, [x, weight])
            return first, outer.gradient(first[0], x) if order == 2 else None

        return slopes(tf.constant(0.3)), slopes(tf.constant(0.3)), tf.constant(next(numbers))

    like_tensorflow(scenario, 1e-3)


def test_a_py_function_is_differentiated():
    def scenario(decorate):
        calls = []

        def cube(x):
            calls.append(x)
            return x**3

        x = tf.constant(2.0)
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = decorate(lambda x: 5 * tf.py_function(cube, [x + 1], tf.float32))(x)
        return tape.gradient(y, x), tf.constant(len(calls))

    like_tensorflow(scenario)


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function])
def test_python_sees_and_assigns_variables(wrap):
    def scenario(decorate):
        total, rows = tf.Variable(1.0), tf.Variable(np.zeros((4, 2), np.float32))

        def peek():
            seen = total + tf.reduce_sum(rows)
            total.assign_add(100.0)
            return seen

        def walk():
            seen = tf.TensorArray(tf.float32, 3)
            for step in tf.range(3):
                total.assign(total * 2)
                total.assign_sub(0.5)
                rows.scatter_add(tf.IndexedSlices(tf.ones([1, 2]), [step]))
                with tf.control_dependencies([total.read_value(), rows.read_value()]):
                    inside = tf.py_function(peek, [], tf.float32)
                with tf.control_dependencies([inside]):
                    seen = seen.write(step, inside + total)
            return seen.stack()

        return wrap(decorate(walk))(), total.read_value(), rows.read_value()

    like_tensorflow(scenario)


def test_a_loop_over_a_dataset_is_compiled(caplog):
    def scenario(decorate):
        model = keras.Sequential([keras.Input([2]), keras.layers.Dense(1)])
        optimizer = keras.optimizers.Adam(0.1)
        optimizer.build(model.trainable_variables)

        @decorate
        def epoch(data):
            loss = 0.0
            for batch in data:
                with tf.GradientTape() as tape:
                    loss = tf.reduce_mean(model(batch) ** 2)
                optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
            return loss

        data = tf.data.Dataset.from_tensor_slices(np.arange(14, dtype=np.float32).reshape(7, 2)).batch(3)
        return epoch(data), epoch(data.map(tf.sin)), epoch(iter(data)), model.weights[0].value.read_value()

    with caplog.at_level(logging.INFO, "spool"):
        like_tensorflow(scenario, 1e-4)
    assert "IteratorGetNextAsOptional" in caplog.text and "ReduceDataset" not in caplog.text


def test_a_loop_may_carry_a_dataset():
    def lengthen(count):
        data = before = tf.data.Dataset.range(2)
        for _ in tf.range(count):
            data, before = data.concatenate(before), data
        return data.cardinality(), before.cardinality()

    like_tensorflow(lambda decorate: decorate(lengthen)(tf.constant(5)))


def test_a_loop_keeps_only_its_latest_batch():
    from spool._tensorflow import called

    held = []

    @spool.jit
    def drain(data):
        for _ in data:
            tf.numpy_function(lambda: held.append(len(session._foreign)), [], [])

    with pytest.MonkeyPatch.context() as patch:
        start = called.Session.start

        def remember(self, *rest):
            nonlocal session
            session = self
            start(self, *rest)

        session = None
        patch.setattr(called.Session, "start", remember)
        drain(tf.data.Dataset.range(50))
    assert len(held) == 50 and held[0] == held[-1]


def test_a_called_op_fails_with_its_own_error():
    samples = iter(tf.data.Dataset.range(1))
    take = spool.jit(lambda: next(samples))
    take()
    with pytest.raises(tf.errors.OutOfRangeError, match="End of sequence") as caught:
        take()
    assert caught.value.node == "IteratorGetNext"
    with pytest.raises(spool.Error, match="ZeroDivisionError"):
        spool.jit(lambda: tf.py_function(lambda: 1 / 0, [], tf.float32))()


def test_an_exception_has_the_class_that_tensorflow_gives_it():
    with pytest.raises(tf.errors.UnknownError, match="KeyError"):
        spool.jit(lambda: tf.py_function(lambda: {}["missing"], [], tf.float32))()


def test_a_queue_may_wait_for_a_thread_that_reads_a_variable():
    queue, total = tf.queue.FIFOQueue(1, tf.float32, []), tf.Variable(1.0)

    @spool.jit
    def consume():
        for _ in tf.range(4):
            total.assign_add(queue.dequeue())

    def produce():
        for _ in range(4):
            queue.enqueue(total * 0 + 2)

    threads = [threading.Thread(target=work, daemon=True) for work in (consume, produce)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(120)
    assert not any(thread.is_alive() for thread in threads) and total.numpy() == 9


@pytest.mark.parametrize("make", [tf.RaggedTensor.from_tensor, tf.sparse.from_dense])
def test_a_dataset_takes_ragged_and_sparse_rows(make):
    def function(x):
        total = 0.0
        for row in tf.data.Dataset.from_tensor_slices(make(x)):
            total = total * 10 + tf.reduce_sum(getattr(row, "values", row))
        return total

    assert spool.jit(function)(tf.constant([[1.0, 0], [2, 3]])).numpy() == 15


def test_a_dataset_is_no_result():
    with pytest.raises(tf.errors.UnimplementedError, match="cannot be an output"):
        spool.jit(lambda: tf.data.Dataset.range(3))()


def test_threads_keep_their_own_iterators():
    total = spool.jit(lambda samples: sum(next(samples) for _ in range(3)))
    found = {}

    def work(start):
        samples = iter(tf.data.Dataset.range(start, start + 300))
        found[start] = sum(int(total(samples)) for _ in range(100))

    threads = [threading.Thread(target=work, args=[start]) for start in (0, 1000, 2000)]
    for step in threading.Thread.start, threading.Thread.join:
        list(map(step, threads))
    assert found == {start: sum(range(start, start + 300)) for start in (0, 1000, 2000)}


def test_a_signal_repeats_no_effect(run_python):
    script = """
        import os, signal
        import spool, tensorflow as tf
        tf.config.threading.set_inter_op_parallelism_threads(1)
        calls = []

        def effect():
            calls.append(1)
            os.kill(os.getpid(), signal.SIGINT)

        @spool.jit
        def spin(limit):
            tf.py_function(effect, [], [])
            x = tf.constant(0.0, tf.float64)
            while x < limit:
                x += 1
            return x

        signal.signal(signal.SIGINT, lambda *_: None)
        for function in spin, tf.function(spin):
            print(function(tf.constant(1e8, tf.float64)).numpy(), len(calls))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            spin(tf.constant(float("inf"), tf.float64))
        except KeyboardInterrupt:
            print("stopped", len(calls))
    """
    assert run_python(script) == "100000000.0 1\n100000000.0 2\nstopped 3\n"


def test_fallback_runs_only_what_spool_lacks(caplog):
    def function(x):
        for _ in tf.range(2):
            text = tf.strings.regex_replace(tf.strings.as_string(x), "0*$", "")
            x = x * x + tf.cast(tf.strings.length(text), x.dtype)
            rounded, low, high = tf.quantization.quantize(x, 0, 1000, tf.quint8)
            x += tf.quantization.dequantize(rounded, low, high)
        return x

    with pytest.raises(tf.errors.UnimplementedError, match=r"QuantizeV2.*fallback=True"):
        spool.jit(function)(floats(1, 2))
    assert_same(spool.jit(function, fallback=True)(floats(1, 2)), tf.function(function)(floats(1, 2)))
    assert "StaticRegexReplace (node" in caplog.text and "Mul" not in caplog.text


def test_fallback_covers_a_use_of_an_op_that_spool_refuses(caplog):
    def function(logits):
        return tf.raw_ops.CTCBeamSearchDecoder(inputs=logits, sequence_length=[7], beam_width=1100, top_paths=1025)[3]

    logits = np.random.default_rng(0).normal(size=(7, 1, 6)).astype(np.float32)
    with pytest.raises(tf.errors.UnimplementedError, match="fallback=True"):
        spool.jit(function)(logits)
    assert_same(spool.jit(function, fallback=True)(logits), tf.function(function)(logits))
    assert "CTCBeamSearchDecoder (node" in caplog.text
