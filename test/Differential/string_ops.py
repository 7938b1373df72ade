"""Draws for strings, for printing and for lookup tables."""

import numpy as np
import tensorflow as tf
from draw import ANY, INDICES, draws, raw
from graph_ops import after, unique_name

WORDS = [b"", b"a", b"b", b"ab", b"two words", "naïve".encode(), b'"{}\\\n\x01\xff', b"nul\0inside"]


def words(d, shape):
    return np.array(WORDS, object)[d.rng.integers(len(WORDS), size=shape)]


def tensor(d, shape, dtype, edges=False):
    if dtype == tf.string:
        return d.operand(np.array(words(d, shape), object), dtype, constant=0.3)
    return d.tensor(shape, dtype, edges)


def noise(d, shape):
    """Lengths reach each of the hash function's cases."""
    texts = [d.rng.bytes(d.between(0, d.pick([8, 20, 70, 200]))) + b"." * d.chance(0.9) for _ in np.ndindex(*shape)]
    return d.operand(np.array([text.rstrip(b"\0") for text in texts], object).reshape(shape), tf.string)


@draws("AsString")
def as_string(d, op):
    dtype, options = d.pick(ANY), {}
    if dtype.is_floating or dtype.is_complex or d.chance(0.05):
        options = {"precision": d.pick([-1, 0, 3, 12]), "scientific": d.chance(0.3), "shortest": d.chance(0.3)}
    fill = d.pick(["", "", "0", " ", "+", "-", "#", "x"] if d.chance(0.3) else ["", "0"])
    return op(input=d.tensor(d.shape(), dtype, edges=True), width=d.pick([-1, 2, 9]), fill=fill, **options)


@draws("StringJoin")
def string_join(d, op):
    shape = d.shape()
    shapes = [d.shape() if d.chance(0.05) else d.pick([shape, shape, []]) for _ in range(d.between(1, 3))]
    parts = [tensor(d, each, tf.string) for each in shapes]
    return op(inputs=parts, separator=d.pick(["", ", "])), parts[0] + tensor(d, d.broadcastable(shape), tf.string)


@draws("ReduceJoin")
def reduce_join(d, op):
    shape = d.shape(1)
    axes = d.sizes([d.axis(len(shape)) for _ in range(d.between(0, 2))], tf.int32)
    x = tensor(d, shape, tf.string)
    return op(inputs=x, reduction_indices=axes, keep_dims=d.chance(), separator=d.pick(["", "-"]))


@draws("StringLength")
def string_length(d, op):
    return op(input=noise(d, d.shape()), unit=d.pick(["BYTE", "UTF8_CHAR"]))


@draws("StringToHashBucketFast")
def hash_bucket(d, op):
    return op(input=noise(d, d.shape()), num_buckets=d.pick([1, 7, 1000, 2**63 - 1]))


def prose(d, shape):
    """With every kind of space, and with bytes that are not UTF-8 or only look like it."""
    pieces = [*(each.encode() for each in "aabAZz@[`{09_,,--]\\.     \t\n\v\f\ré¿€😀"), b"<br />", b"\xff", b"\x80"]
    pieces += [b"\xc3", b"\xc0\x80", b"\xe0\x80\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80"]
    texts = [b"".join(d.pick(pieces) for _ in range(d.pick([0, 2, 9, 30]))) for _ in np.ndindex(*shape)]
    return d.operand(np.array(texts, object).reshape(shape), tf.string)


@draws("StringLower", "StringUpper", "StringStrip")
def clean(d, op):
    return op(input=prose(d, d.shape()))


@draws("StringSplit", "StringSplitV2")
def split(d, op):
    texts = prose(d, [d.size()])
    separator = d.operand(np.array(d.pick([b"", b"", b" ", b", ", b"a-"]), object), tf.string, constant=0.5)
    if d.op_name == "StringSplit":
        return op(input=texts, delimiter=separator, skip_empty=d.chance())
    return op(input=texts, sep=separator, maxsplit=d.pick([-1, -1, 0, 1, 3]))


@draws("StaticRegexReplace")
def regex_replace(d, op):
    steps = ["a", " ", "é", "<br />", ".", "]", "-", r"\.", r"\\", r"\n", r"\s", r"\S", r"\d", r"\w", r"\W"]
    steps += ["[^ a-z.?!,¿]", "[^a]", "[]a-]", r"[\d-z]", r"[^\s\S]", "[é-😀]", r"[!-/:-@\[-`{-~]", r"[\t-\r]"]
    pattern = "".join(d.pick(steps) for _ in range(d.pick([1, 1, 2]))) + d.pick(["", "+"])
    rewrite = d.pick(["", " ", r"<\0\\\0>"])
    if d.chance(0.2):
        pattern, rewrite = f"({pattern})", r" \1 "
    return op(input=prose(d, d.shape(0, 2)), pattern=pattern, rewrite=rewrite, replace_global=d.chance(0.8))


@draws("SparseCross", "SparseCrossV2")
def sparse_cross(d, op):
    batch, dtypes = d.size(), [d.pick([tf.string, tf.int64]) for _ in range(d.between(1, 3))]
    num_sparse, columns = d.between(0, len(dtypes)), {"indices": [], "values": [], "shapes": [], "dense_inputs": []}
    for position, dtype in enumerate(dtypes):
        shape = [batch + d.chance(0.03), d.between(1, 3)]
        if position >= num_sparse:
            columns["dense_inputs"].append(tensor(d, shape, dtype, edges=True))
            continue
        indices = np.argwhere(d.rng.random(shape) < 0.7)
        if d.chance(0.15):
            indices = d.rng.permutation(indices) if d.chance() else indices + d.pick([-1, 1])
        columns["indices"].append(d.operand(indices, tf.int64))
        columns["values"].append(tensor(d, [len(indices)], dtype, edges=True))
        columns["shapes"].append(d.sizes(shape, tf.int64))
    if d.op_name == "SparseCrossV2":
        return op(**columns, sep=tensor(d, [], tf.string))
    hashed = d.chance(0.6)
    return op(
        **columns,
        hashed_output=hashed,
        num_buckets=d.pick([0, 5, 1000]),
        hash_key=d.pick([0xDECAFCAFFE, -3]),
        out_type=tf.int64 if hashed else tf.string,
        internal_type=tf.int64 if hashed or (tf.int64 in dtypes and d.chance(0.9)) else tf.string,
    )


def printable(d):
    return [tensor(d, d.shape(), d.pick([*ANY, tf.string, tf.string]), edges=True) for _ in range(d.between(0, 3))]


@draws("StringFormat")
def string_format(d, op):
    inputs = printable(d)
    template = "<" + " and ".join(["{}"] * (len(inputs) + d.chance(0.05))) + ">"
    return op(inputs=inputs, template=template, placeholder="{}", summarize=d.pick([3, 3, -1, 0, 1, 2]))


@draws("Print")
def print_first(d, op):
    x = tensor(d, d.shape(), d.pick([*ANY, tf.string]))
    return op(input=x, data=printable(d) or [x], message="seen ", first_n=d.pick([-1, 0, 1]))


@draws("PrintV2")
def print_text(d, op):
    x, stream = d.tensor([], tf.int32), d.pick(["stderr", "stdout", "log(info)"] * 3 + ["nowhere"])
    printed = op(input=tensor(d, [], tf.string), output_stream=stream, end=d.pick(["\n", "."]))
    return after(printed, lambda: tf.identity(x))


@draws("HashTableV2", "InitializeTableV2", "LookupTableImportV2")
@draws("LookupTableExportV2", "LookupTableFindV2", "LookupTableSizeV2")
def table(d, _):
    key_dtype, value_dtype = (
        d.pick([*INDICES, tf.string]),
        d.pick([*INDICES, tf.float32, tf.float64, tf.string, tf.bool]),
    )
    known = np.array(WORDS, object) if key_dtype == tf.string else np.arange(-9, 10)
    keys = d.rng.permutation(known)[: d.between(1, len(known))]
    values = words(d, keys.shape) if value_dtype == tf.string else d.values(keys.shape, value_dtype)
    # A key may come again with the same value.
    rows = [*range(len(keys)), *[0] * d.chance(0.2)]
    keys, values = d.operand(keys[rows], key_dtype, constant=1), d.operand(values[rows], value_dtype, constant=1)
    wanted, default = tensor(d, d.shape(), key_dtype, edges=True), tensor(d, [], value_dtype)
    handle = raw.HashTableV2(key_dtype=key_dtype, value_dtype=value_dtype, shared_name=unique_name())
    fill = raw.LookupTableImportV2 if d.op_name == "LookupTableImportV2" else raw.InitializeTableV2
    with tf.control_dependencies([fill(table_handle=handle, keys=keys, values=values)]):
        if d.op_name == "LookupTableSizeV2":
            return raw.LookupTableSizeV2(table_handle=handle)
        if d.op_name != "LookupTableExportV2":
            return raw.LookupTableFindV2(table_handle=handle, keys=wanted, default_value=default)
        all_keys, all_values = raw.LookupTableExportV2(table_handle=handle, Tkeys=key_dtype, Tvalues=value_dtype)
    # The order of the entries is not specified.
    return tf.gather(all_values, tf.argmax(tf.cast(tf.equal(keys[:, None], all_keys), tf.int32), 1)), tf.size(all_keys)
