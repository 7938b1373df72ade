"""Strings as arguments and results, and the messages of assertions."""

import numpy as np
import pytest
import spool
from comparing import tf

TEXTS = [b"", b"known", "naïve".encode(), b"ends in zero\0", b"long " * 20]


@pytest.mark.parametrize("specialize", [False, True])
def test_a_loaded_model_takes_bytes_and_text(tmp_path, specialize):
    spec = [tf.TensorSpec([None], tf.string, "x")]
    function = tf.function(lambda x: (x + "!", x == "known"), input_signature=spec)
    tf.saved_model.save(tf.Module(), tmp_path, signatures=function)
    model = spool.load(tmp_path, specialize=specialize)
    words = ["known", "naïve"]
    for value in words, np.array(words), np.array(words, object), np.char.encode(words), np.array(words[::-1])[::-1]:
        assert [each.tolist() for each in model(value)] == [[b"known!", "naïve!".encode()], [True, False]]
    assert model(TEXTS)[0].tolist() == [text + b"!" for text in TEXTS]
    assert model([])[0].shape == (0,)
    with pytest.raises(spool.Error, match="input 'x' must be a tensor of strings"):
        model([1, 2])


def test_jit_takes_captures_and_gives_strings():
    captured = tf.constant(TEXTS)

    def function(x, scalar):
        return tf.concat([x, captured], 0), tf.equal(x, scalar), x[:0], scalar + "?"

    for arguments in (tf.constant(TEXTS[::-1]), tf.constant("known")), (np.array(["a", "b"]), np.array(b"b")):
        got, wanted = (decorate(function)(*arguments) for decorate in (spool.jit, tf.function))
        assert [np.array(each).tolist() for each in got] == [np.array(each).tolist() for each in wanted]


def test_strings_pass_a_tape_and_a_graph_outside():
    function = spool.jit(lambda x, mode: (tf.where(tf.equal(mode, "square"), x * x, x), mode + "d"))
    x = tf.constant(3.0)
    for call in function, tf.function(function):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y, text = call(x, tf.constant("square"))
        assert (tape.gradient(y, x).numpy(), text.numpy()) == (6, b"squared")


@pytest.mark.parametrize("summarize", [None, 0, 5, -1])
def test_a_failed_assertion_shows_what_tensorflow_shows(summarize):
    def function(x, text):
        halves, wide = tf.cast(x, tf.float16), tf.cast(x, tf.float64) * 0.3
        data = ["a {} 'b'", x, x[:0], tf.reduce_max(x), halves, wide, x > 0, tf.cast(x, tf.complex64), tf.shape(x)]
        more = [tf.constant(200, tf.uint8), tf.constant([-5], tf.int8), text, ["c", "d"], tf.strings.format("{}", x[0])]
        tf.Assert(x[0, 0] > 0, data + more, summarize)

    def get_message(decorate):
        specs = [tf.TensorSpec([None, None]), tf.TensorSpec([], tf.string)]
        with pytest.raises(tf.errors.InvalidArgumentError) as caught:
            decorate(function, input_signature=specs)(tf.constant([[-0.1, 2e9], [3, 4], [5, 6]]), tf.constant("x\n"))
        return str(caught.value).split("assertion failed: ")[1].splitlines()[0]

    assert get_message(spool.jit) == get_message(tf.function)


def grow_one(n):
    text = tf.constant("")
    for i in tf.range(n):
        text += tf.as_string(i % 10)
    return text


def grow_some(n):
    texts, previous, count = tf.constant(["a", "b", "a"]), tf.constant(["", "", ""]), tf.constant(0, tf.int64)
    while tf.strings.length(texts[0] + "!") < n:
        previous = texts
        texts = tf.where([True, count % 2 == 0, True], texts + "x", texts)
        if count % 3 == 0:
            texts, count = texts + "y", count + 1
        count += 1
    return texts, previous, texts[0] == texts[2], count


def grow_nested(n):
    text, first = tf.constant(""), tf.as_string(n)
    for i in tf.range(n // 4):
        word = tf.as_string(i % 10)
        for _ in tf.range(3):
            text += word
        text += "."
    return text, first


@pytest.mark.parametrize("function", [grow_one, grow_some, grow_nested])
def test_a_loop_keeps_only_the_strings_that_it_carries(function):
    n = tf.constant(8000)
    got, wanted = spool.jit(function, memory_limit=1 << 20)(n), tf.function(function)(n)
    assert [np.array(x).tolist() for x in tf.nest.flatten(got)] == [
        np.array(x).tolist() for x in tf.nest.flatten(wanted)
    ]


def test_a_loop_that_appends_strings_does_not_go_through_them_all():
    @spool.jit
    def function(n):
        texts = tf.zeros([0], tf.string)
        for i in tf.range(n):
            tf.autograph.experimental.set_loop_options(shape_invariants=[(texts, tf.TensorShape([None]))])
            texts = tf.concat([texts, [tf.as_string(i)]], 0)
        return texts

    assert function(tf.constant(3)).numpy().tolist() == [b"0", b"1", b"2"]
    assert "string_release" not in function.ir("import", tf.constant(3))


def test_a_carried_string_lasts_once_it_is_stored():
    @spool.jit
    def function(n):
        text, texts, slots = tf.constant(""), tf.TensorArray(tf.string, n), tf.fill([n], "")
        for i in tf.range(n):
            texts = texts.write(i, text)
            text += "x"
        for i in tf.range(n):
            slots = tf.tensor_scatter_nd_update(slots, [[i]], [tf.as_string(i) + tf.as_string(i)])
        return texts.stack(), slots

    texts, slots = function(tf.constant(50))
    assert texts.numpy().tolist() == [b"x" * i for i in range(50)]
    assert slots.numpy().tolist() == [b"%d%d" % (i, i) for i in range(50)]
