"""spool.jit, mostly by comparison with tf.function."""

import collections
import copy
import dataclasses
import gc
import inspect
import weakref

import numpy as np
import pytest
import spool
from comparing import assert_same, floats, keras, like_tensorflow, tf

Pair = collections.namedtuple("Pair", "right left")


def test_arguments_and_results_keep_their_structure():
    def function(pair, table, *rest, scale=2, bias=floats(1, 2), **more):  # noqa: B008
        total = pair.left - 2 * pair.right + 3 * table["b"] - table["a"][0] + 5 * rest[0] + more["z"] * scale + bias
        return {"sum": total, "more": [None, Pair(3, (rest[0],))]}

    def scenario(decorate):
        decorated, results = decorate(function), []
        same = tf.constant(floats(1, 1))
        for step in range(4):
            x = [same if step == 0 else floats(step, index * index) for index in range(6)]
            options = {"scale": 3} if step == 3 else {"bias": tf.constant(floats(step, 0))}
            results.append(decorated(Pair(x[0], x[1]), {"b": x[2], "a": [x[3]]}, x[4], z=x[5], **options))
        return results

    like_tensorflow(scenario)


def test_composite_tensors_and_objects_are_arguments():
    @dataclasses.dataclass(frozen=True)
    class Options:
        gain: float

    def function(ragged, sparse, options):
        return ragged * options.gain, sparse.with_values(-sparse.values)

    ragged, sparse = tf.ragged.constant([[1.0], [2.0, 3.0]]), tf.SparseTensor([[1]], [4.0], [3])
    like_tensorflow(lambda decorate: [decorate(function)(ragged, sparse, Options(gain)) for gain in (2.0, 3.0)])


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "bfloat16", "float64", "complex64"])
def test_dtypes_and_scalars(dtype):
    x = tf.cast([1, 0], dtype)
    like_tensorflow(lambda decorate: decorate(lambda x: (x[::-1], x[0], x[:0]))(x))


def test_it_compiles_once_for_each_signature(compiled):
    scale = spool.jit(lambda x, factor: x * factor)
    for x, factor, count in [(floats(1), 2, 1), (tf.ones(1), 2, 1), (floats(1, 2), 2, 2), (floats(3), 4, 3)]:
        for _ in range(2):
            assert scale(x, factor).numpy().tolist() == (np.asarray(x) * factor).tolist() and compiled() == count
    assert scale(np.arange(4, dtype=np.float32)[::2], 2).numpy().tolist() == [0, 4] and compiled() == 3


def test_an_input_signature_serves_every_size(compiled):
    @spool.jit(input_signature=[tf.TensorSpec([None, None]), tf.TensorSpec([])])
    def total(x, start):
        for row in x:
            start += tf.reduce_sum(row)
        return start

    for x in (np.ones((2, 3), np.float32), np.ones((5, 1)), [[1.0, 1.0]], tf.ones([0, 2])) * 2:
        assert total(x, 1).numpy() == 1 + np.size(x) == total(start=floats(1)[0], x=x).numpy()
    assert compiled() == 1 and "tensor<?x?xf32>" in total.ir("import")
    with pytest.raises(TypeError, match="Binding inputs"):
        total(tf.ones([3]), 0)


def test_an_input_signature_may_leave_the_rank_unknown():
    count = tf.Variable(0)

    @spool.jit(input_signature=[tf.TensorSpec(None)])
    def negate(x):
        count.assign_add(1)
        return -x

    assert [negate(x).numpy().tolist() for x in (1.0, [[2.0]], 3.0)] == [-1, [[-2]], -3] and count.numpy() == 3


def test_methods_have_the_variables_of_their_instance():
    class Counter(tf.Module):
        total = None

        @spool.jit(input_signature=[tf.TensorSpec([])])
        def add(self, step):
            """Adds."""
            if self.total is None:
                self.total = tf.Variable(10.0)
            return self.total.assign_add(step)

    first, second = Counter(), Counter()
    assert [each.add(2.0).numpy() for each in (first, second, first)] == [12, 12, 14]
    assert Counter().add(1.0).numpy() == 11
    assert (first.add.__name__, first.add.__doc__) == ("add", "Adds.")
    assert list(inspect.signature(Counter.add).parameters) == ["self", "step"]
    alive = weakref.ref(first)
    del first
    gc.collect()
    assert alive() is None


def test_a_copy_has_the_variables_of_the_copied_object():
    class Counter:
        def __init__(self):
            self.total = tf.Variable(0)
            self.add = spool.jit(self.bump)

        def bump(self):
            return self.total.assign_add(1)

    first = Counter()
    first.add()
    second = copy.deepcopy(first)
    assert [each.add().numpy() for each in (second, second, first)] == [2, 3, 2]


def test_a_module_is_saved_with_a_trace_as_its_signature(tmp_path):
    class Scale(tf.Module):
        def __init__(self):
            self.gain = tf.Variable(2.0)

        @spool.jit(input_signature=[tf.TensorSpec([None])])
        def apply(self, x):
            return self.gain * x

    module = Scale()
    tf.saved_model.save(module, tmp_path, signatures=module.apply.get_concrete_function())
    assert spool.load(tmp_path)([3]).tolist() == module.apply([3]).numpy().tolist() == [6]


@pytest.mark.parametrize("is_called", [False, True])
def test_saving_keeps_what_it_keeps_of_a_tf_function(tmp_path, is_called):
    def scenario(decorate, path):
        class Scale(tf.Module):
            def __init__(self):
                self.gain = tf.Variable(2.0)
                self.shift = decorate(lambda x: x + self.gain)
                self.steps = [decorate(lambda x: -x)]

            @decorate(input_signature=[tf.TensorSpec([None])])
            def __call__(self, x):
                return self.gain * self.shift(x)

        module = Scale()
        module.steps[0](floats(1))
        if is_called:
            module(floats(1))
        tf.saved_model.save(module, path)
        loaded = tf.saved_model.load(path)
        assert list(loaded.signatures) == ["serving_default"]
        assert spool.load(path)([3]).tolist() == [10]
        return [each(floats(3)) for each in (loaded, loaded.shift, loaded.steps[0])]

    assert_same(scenario(spool.jit, tmp_path / "ours"), scenario(tf.function, tmp_path / "theirs"))


def test_a_function_is_a_signature_and_does_not_disturb_a_checkpoint(tmp_path):
    module, inner = tf.Module(), spool.jit(lambda x: x + 1)
    module.gain = tf.Variable(2.0)
    module.apply = spool.jit(lambda x: module.gain * inner(x), input_signature=[tf.TensorSpec([None])])
    signatures = {"traced": module.apply.get_concrete_function(), "plain": module.apply}
    tf.saved_model.save(module, tmp_path / "model", signatures=signatures)
    assert [spool.load(tmp_path / "model", signature=name)([3]).tolist() for name in signatures] == [[8], [8]]
    saved = tf.train.Checkpoint(module).save(tmp_path / "checkpoint")
    module.gain.assign(0)
    tf.train.Checkpoint(module).restore(saved).assert_consumed()
    assert module.apply([3]).numpy().tolist() == [8]


def test_only_the_decorators_name_needs_changing():
    specs = (tf.TensorSpec([None]),)

    class Scale:
        gain = 2

        @spool.jit(jit_compile=True, input_signature=specs)
        def apply(self, x):
            return self.gain * x

    method = Scale().apply
    assert isinstance(method, spool.Function) and "llvm.func" in method.ir("llvm")
    assert (method([3]).numpy().tolist(), method.python_function(4), method.input_signature) == ([6], 8, specs)
    plain = spool.jit(floats, jit_compile=True)
    assert plain.python_function is floats and plain.input_signature is None


def test_an_argument_that_is_not_used_may_be_of_any_dtype():
    function = spool.jit(lambda batch: batch["x"] + 1)
    assert [function({"id": tf.constant(["a"]), "x": tf.constant(x)}).numpy() for x in (1, 5)] == [2, 6]


def test_variables_are_read_on_every_call_and_written_back():
    def scenario(decorate):
        gain, total, table = tf.Variable(2.0), tf.Variable(0.0), tf.Variable(tf.zeros([4, 2]))
        log = tf.Variable(tf.zeros([0]), shape=[None])
        captured = tf.range(500.0)

        @decorate
        def step(count):
            for index in tf.range(count):
                if index % 2 == 0:
                    total.assign_add(gain * captured[index + 1])
            table[count, 1:].assign([total])
            table.scatter_add(tf.IndexedSlices([[1.0, 1.0], [2.0, 2.0]], [0, 0]))
            table.scatter_nd_sub([[count, 0]], [gain])
            log.assign(tf.concat([log, [total]], 0))

        seen = []
        for count in (3, 0, 2):
            seen += [step(tf.constant(count)), *map(tf.identity, (gain, total, table, log))]
            gain.assign_add(1)
        return seen

    like_tensorflow(scenario)


def test_variables_are_arguments_and_may_be_one_another():
    def scenario(decorate):
        a, b, c = tf.Variable(1.0), tf.Variable(10.0), tf.Variable(100.0)

        @decorate
        def bump(x, y):
            x.assign_add(1)
            y.assign(y * 2)
            return a + x + y

        # A trace with `a` as an argument would take that argument for `a` ever after.
        return [bump(*pair) for pair in [(b, c), (b, b), (a, b), (b, a), (a, a)]], a + 0, b + 0

    # tf.function would leave the order of the reads and writes to chance.
    assert_same(scenario(spool.jit), scenario(lambda function: function))


def test_random_numbers_are_tensorflows():
    def scenario(decorate):
        generator = tf.random.Generator.from_seed(1)

        @decorate
        def draw():
            own = tf.random.uniform([3], seed=1), tf.random.normal([3], seed=2), tf.random.categorical([[0.0, 1]], 9)
            return own, generator.normal([5]), generator.uniform([4], 0, 9, tf.int32), generator.make_seeds(2)

        first = [draw() for _ in range(3)]
        tf.random.set_seed(0)
        return first, draw(), draw()

    like_tensorflow(scenario)


def test_a_failed_call_names_its_node_and_changes_no_variable():
    count = tf.Variable(0)

    @spool.jit
    def pick(index):
        count.assign_add(1)
        tf.debugging.assert_less(index, 9, "far too large", name="limit")
        return tf.gather([5, 6], index, name="choice")

    with pytest.raises(tf.errors.InvalidArgumentError) as caught:
        pick(tf.constant(2))
    assert isinstance(caught.value, spool.Error) and caught.value.error_code == tf.errors.INVALID_ARGUMENT
    assert (caught.value.code, caught.value.node) == ("InvalidArgument", "choice")
    with pytest.raises(spool.Error, match="far too large"):
        pick(tf.constant(9))
    assert count.numpy() == 0 and pick(tf.constant(1)).numpy() == 6 and count.numpy() == 1


def test_what_cannot_be_honoured_is_refused_by_name():
    x, count = tf.constant([1]), tf.Variable(0)
    for function, argument, name in [
        (lambda x: tf.raw_ops.DecodeRaw(bytes="text", out_type=tf.uint8), x, "DecodeRaw.*fallback=True"),
        (lambda x: tf.identity(count.handle), x, "only tensors of numbers or strings can be outputs"),
        (lambda x: tf.TensorArray(tf.int32, 1).unstack(x), x, "TensorList cannot be an output"),
    ]:
        with pytest.raises(spool.Error, match=name) as caught:
            spool.jit(function)(argument)
        assert caught.value.code == "Unimplemented"


def test_it_nests_in_itself(compiled):
    inner = spool.jit(lambda x: x + 1)
    assert spool.jit(lambda x: inner(tf.function(inner)(x)))(tf.constant(1)).numpy() == 3 and compiled() == 1


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_keras_models_own_call_is_compiled(compiled):
    def scenario(decorate):
        class Network(keras.Model):
            def __init__(self):
                super().__init__()
                self.dense, self.dropout = keras.layers.Dense(8), keras.layers.Dropout(0.5)

            @decorate
            def call(self, x, training=False):
                return self.dropout(self.dense(x), training=training)

        network, x = Network(), tf.ones([1, 3])
        return network(x), network(x, training=True), network(x, training=True)

    like_tensorflow(scenario)
    assert compiled() == 2


def test_a_keras_model_is_a_function():
    def scenario(decorate):
        layers = [keras.layers.GRU(4), keras.layers.BatchNormalization(), keras.layers.Dropout(0.5)]
        model = keras.Sequential([keras.Input([None, 2]), *layers, keras.layers.GaussianNoise(0.1)])
        decorated, x = decorate(model), np.random.default_rng(0).normal(size=(3, 5, 2)).astype(np.float32)
        with tf.GradientTape() as tape:
            noisy = decorated(x, training=True)
        slopes = tape.gradient(noisy, model.trainable_weights)
        return noisy, slopes, decorated(x, training=True), decorated(x), [weight + 0 for weight in model.weights]

    like_tensorflow(scenario, 1e-4)


def test_a_keras_lstm_follows_tensorflows_loss_curve():
    def scenario(decorate):
        recurrent = keras.layers.LSTM(16, dropout=0.2, recurrent_dropout=0.1)
        layers = [keras.layers.Embedding(10, 8, mask_zero=True), recurrent, keras.layers.Dropout(0.2)]
        model = keras.Sequential([keras.Input([None], dtype="int32"), *layers, keras.layers.Dense(2)])
        optimizer, rng = keras.optimizers.Adam(0.03, clipnorm=1.0), np.random.default_rng(0)
        measure = keras.losses.SparseCategoricalCrossentropy(from_logits=True)

        @decorate(input_signature=[tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None], tf.int32)])
        def train(tokens, labels):
            with tf.GradientTape() as tape:
                loss = measure(labels, model(tokens, training=True))
            optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
            return loss

        batches = [rng.integers(0, 10, (32, rng.integers(3, 7)), np.int32) for _ in range(50)]
        return tf.stack([train(tokens, np.any(tokens == 7, 1).astype(np.int32)) for tokens in batches])

    losses = like_tensorflow(scenario, 1e-3)
    assert np.mean(losses[-10:]) < np.mean(losses[:5]) / 2


@pytest.mark.parametrize("run_eagerly", [False, True])
def test_keras_fit_can_use_a_compiled_step(compiled, run_eagerly):
    def scenario(decorate):
        model = keras.Sequential([keras.Input([4, 1]), keras.layers.SimpleRNN(3), keras.layers.Dense(1)])
        model.compile(keras.optimizers.RMSprop(0.01), "mse", metrics=["mae"], run_eagerly=run_eagerly)
        model.train_step = decorate(model.train_step)
        x = np.random.default_rng(0).normal(size=(16, 4, 1)).astype(np.float32)
        history = model.fit(x, x.sum(1), batch_size=8, epochs=3, shuffle=False, verbose=0).history
        return tf.constant(history["loss"] + history["mae"])

    like_tensorflow(scenario, 1e-4)
    assert compiled() > 0


def test_an_error_keeps_its_class_through_keras_layers(root):
    choose = spool.jit(lambda index: tf.gather([5.0, 6.0], index, name="choice"))
    model = spool.load(root / "test/Unit/Compiler/Inputs/counter.mlir")

    class Layer(keras.layers.Layer):
        def __init__(self, function):
            super().__init__()
            self.function = function

        def call(self, x):
            return self.function(x)

    for function, kind, code, node in [
        (choose, tf.errors.InvalidArgumentError, "InvalidArgument", "choice"),
        (lambda x: model(x.numpy()), spool.Error, "OutOfRange", "guard"),
    ]:
        with pytest.raises(kind, match=rf"{node}( at .+:\d+)?: ") as caught:
            Layer(Layer(function))(tf.constant([-60]))
        assert isinstance(caught.value, spool.Error) and (caught.value.code, caught.value.node) == (code, node)


def test_each_branch_has_its_own_random_stream():
    def scenario(decorate):
        draw = decorate(lambda c: tf.cond(c, *[lambda: tf.random.uniform([2], seed=1)] * 2))
        return [draw(tf.constant(c)) for c in (True, False, False, True)]

    like_tensorflow(scenario)


def test_the_only_trace_has_ir_without_arguments():
    negate = spool.jit(lambda x: -x)
    negate(floats(1, 2))
    assert "tensor<2xf32>" in negate.ir("import")


def test_limits_raise_tensorflows_errors_and_leave_the_variables():
    count = tf.Variable(0.0)

    def grow(steps):
        path = tf.TensorArray(tf.float32, 0, dynamic_size=True)
        while count < steps:
            count.assign_add(1.0)
            path = path.write(path.size(), count)
        return path.stack()

    limited = spool.jit(grow, memory_limit=1 << 20)
    with pytest.raises(tf.errors.ResourceExhaustedError):
        limited(tf.constant(np.inf))
    with pytest.raises(tf.errors.DeadlineExceededError):
        spool.jit(timeout=0.01)(grow)(tf.constant(np.inf))
    assert limited(tf.constant(2.0)).numpy().tolist() == [1, 2]
