"""Cases for tensors of variants, ragged and sparse rows, gradients of functions and references: writes ../recorded/flow/."""

import tensorflow as tf
from arrays import Group, after, ramp, raw, v1
from casefile import CASES, f32, i32, i64, v2_graph
from tensorflow.python.framework.function import Defun

case = Group(CASES / "flow")


def list_of(rows):
    return raw.TensorListFromTensor(tensor=rows, element_shape=tf.shape(rows)[1:])


def rows_of(handle):
    return raw.TensorListStack(input_handle=handle, element_shape=-1, element_dtype=tf.float32)


def empty(dtype, shape=-1):
    return raw.EmptyTensorList(element_shape=shape, max_num_elements=-1, element_dtype=dtype)


def ragged(values, *nested_lengths):
    return tf.RaggedTensor.from_nested_row_lengths(values, nested_lengths, validate=False)


# Tensors of lists


@case(loose="short long")
def lists_moved_like_elements(short=ramp(1, 2), long=ramp(3, 2, start=10), order=i32([4, 0, 3])):
    """Ops that only move elements work on a tensor of lists."""
    pair = tf.stack([list_of(short), list_of(long)])
    grid = tf.reshape(tf.tile(pair, [3]), [2, 3])[:, ::-1]
    line = tf.reshape(tf.stack([tf.reshape(grid, [-1])[::-1], tf.fill([6], list_of(-long))]), [-1])
    return tf.shape(grid), tf.size(line), [rows_of(one) for one in (*tf.unstack(tf.gather(line, order)), line[-1])]


@case(fails=True)
def lists_summed_in_a_batch(short=ramp(1, 2), long=ramp(3, 2, start=10)):
    """AddN takes only single lists."""
    pair = tf.stack([list_of(short), list_of(long)])
    return [rows_of(one) for one in tf.unstack(tf.add_n([pair, pair, pair]), 2)]


@case(loose="news")
def batch_of_lists_grows_in_a_loop(news=ramp(4, 3, 2)):
    """A loop carries a batch whose size is known only at run time, and pushes a row to each of its lists."""

    def step(t, lists):
        return t + 1, raw.TensorListPushBackBatch(input_handles=lists, tensor=news[t])

    start = 0, tf.fill(tf.shape(news)[1:2], empty(tf.float32))
    lists = tf.while_loop(lambda t, _: t < tf.shape(news)[0], step, start, (tf.TensorShape(None),) * 2)[1]
    return rows_of(lists[0]), rows_of(lists[2])


@case()
def lists_of_empty_rows_joined(front=ramp(2, 0), back=ramp(3, 0)):
    """A loop that copies rows with no elements compiles."""
    front, back = (raw.TensorListFromTensor(tensor=rows, element_shape=[0]) for rows in (front, back))
    return rows_of(raw.TensorListConcatLists(input_a=front, input_b=back, element_dtype=tf.float32))


@case(graph=v2_graph)
def gradient_through_a_list_of_lists(short=ramp(1, 2), long=ramp(3, 2, start=10), at=i32(1)):
    """A list of lists is made from a tensor of them, updated, stacked and differentiated."""
    outer = raw.TensorListFromTensor(tensor=tf.stack([list_of(short), list_of(long)]), element_shape=i32([]))
    inner = raw.TensorListGetItem(input_handle=outer, index=at, element_shape=i32([]), element_dtype=tf.variant)
    outer = raw.TensorListPushBack(input_handle=outer, tensor=list_of(rows_of(inner) * short))
    lists = raw.TensorListStack(input_handle=outer, element_shape=i32([]), element_dtype=tf.variant, num_elements=3)
    total = tf.add_n([tf.reduce_sum(rows_of(one) ** 2) for one in tf.unstack(lists, 3)])
    return total, tf.gradients(total, [short, long])


@case(graph=v2_graph)
def jacobian_of_a_scan(x=ramp(3, 2) / 4):
    """The gradient of a loop is vectorized over the rows of the Jacobian."""
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.scan(lambda state, row: tf.tanh(state * row), x, tf.ones(2))
    return tape.jacobian(y, x)


@case(graph=v2_graph)
def vectorized_loops_of_different_lengths(x=ramp(3, 2), steps=i32([2, 0, 3])):
    """Each row of tf.vectorized_map leaves the loop at its own time, with a list of its own."""

    def run(arguments):
        row, count = arguments
        start = 0, tf.TensorArray(tf.float32, 3, element_shape=[2]).unstack(x)
        return tf.while_loop(lambda t, _: t < count, lambda t, log: (t + 1, log.write(t, row * 2)), start)[1].stack()

    return tf.vectorized_map(run, (x, steps))


@case()
def list_takes_its_dtype_on_first_use(first=i32(0), readings=ramp(3, 2)):
    """A loop starts with an empty list of another dtype, and replaces it on its first trip."""

    def step(t, log):
        log = tf.cond(t > first, lambda: log, lambda: empty(tf.float32))
        return t + 1, raw.TensorListPushBack(input_handle=log, tensor=2 * readings[t])

    return rows_of(tf.while_loop(lambda t, _: t < 3, step, (0, empty(tf.bool)))[1])


@case(fails=True)
def list_of_another_dtype_is_used(wanted=i32(0), readings=ramp(3, 2)):
    """A list that is chosen at run time fails if it was made for another dtype."""
    log = tf.stack([empty(tf.bool), empty(tf.float32)])[wanted]
    return rows_of(raw.TensorListPushBack(input_handle=log, tensor=readings))


# tf.map_fn over composite tensors


@case(graph=v2_graph, loose="values lengths")
def map_over_ragged_rows(values=ramp(6), lengths=i64([3, 0, 1, 2]), scale=f32(0.5)):
    """Rows become rows of other lengths, and the gradient flows back to their values."""
    spec = tf.RaggedTensorSpec([None], ragged_rank=0)
    sums = tf.map_fn(lambda row: tf.cumsum(row * scale)[1:], ragged(values, lengths), fn_output_signature=spec)
    return sums.flat_values, sums.row_splits, tf.gradients(sums.flat_values**2, [values, scale])


@case(graph=v2_graph)
def map_over_no_ragged_rows(values=ramp(0), lengths=i64([])):
    """With no rows there is one row split."""
    doubled = tf.map_fn(lambda row: row * 2, ragged(values, lengths))
    return doubled.flat_values, doubled.row_splits


@case(graph=v2_graph, loose="words sentences")
def map_over_ragged_documents(values=ramp(7, 2), words=i64([2, 0, 1, 3, 1]), sentences=i64([2, 1, 2])):
    """Each row is itself ragged, and a map inside the map goes over its rows."""

    def document(rows):
        return tf.map_fn(lambda row: row * tf.reduce_sum(row, 0), rows)

    out = tf.map_fn(document, ragged(values, sentences, words))
    return out.flat_values, out.nested_row_splits, tf.gradients(out.flat_values, values)


@case(graph=v2_graph, loose="values lengths")
def ragged_rows_to_dense_and_back(values=ramp(6), lengths=i64([3, 0, 1, 2])):
    """A map gives one number for each ragged row, and another makes ragged rows from numbers."""
    totals = tf.map_fn(lambda row: tf.reduce_sum(row * row), ragged(values, lengths), fn_output_signature=tf.float32)
    spec = tf.RaggedTensorSpec([None], ragged_rank=0)
    out = tf.map_fn(lambda pair: tf.fill([pair[1]], pair[0]), (totals, lengths), fn_output_signature=spec)
    return out.flat_values, out.row_splits, tf.gradients(out.flat_values, values)


@case(graph=v2_graph)
def one_ragged_row_has_a_gradient(values=ramp(6), lengths=i64([3, 0, 1, 2]), at=i32(3)):
    """The rows that are never read get a gradient of zeros."""
    variants = ragged(values, lengths)._to_variant(batched_input=True)
    row = tf.RaggedTensor._from_variant(tf.TensorArray(tf.variant, 4).unstack(variants).read(at), tf.float32, 0, 0)
    return tf.gradients(row * row, values)


@case()
def sum_of_ragged_variants(values=ramp(6), lengths=i64([3, 0, 1, 2])):
    """Sums and zeros of a ragged variant keep its row splits."""
    variant = ragged(values, lengths)._to_variant()
    out = tf.RaggedTensor._from_variant(tf.add_n([raw.ZerosLike(x=variant), variant, variant]), tf.float32, 1)
    return out.flat_values, out.row_splits


@case(graph=v2_graph, loose="values")
def map_over_sparse_rows(at=i64([[0, 1, 1], [0, 3, 0], [2, 0, 1]]), values=ramp(3)):
    """Rows of a SparseTensor, an empty one included, become sparse rows and dense ones."""
    sparse = tf.SparseTensor(at, values, [3, 4, 2])
    out = tf.map_fn(
        lambda row: tf.sparse.transpose(row.with_values(row.values / 4)),
        sparse,
        fn_output_signature=tf.SparseTensorSpec([2, 4]),
    )
    return (
        out.indices,
        out.values,
        out.dense_shape,
        tf.map_fn(tf.sparse.to_dense, sparse, fn_output_signature=tf.float32),
    )


@case(loose="values lengths")
def map_over_ragged_rows_in_tensor_arrays(values=ramp(6), lengths=i64([3, 0, 1, 2])):
    """TensorFlow 1's map keeps the rows, and their gradients, in TensorArrays."""
    out = tf.map_fn(lambda row: row * tf.reduce_sum(row), ragged(values, lengths))
    return out.flat_values, out.row_splits, tf.gradients(out.flat_values, values)


@case()
def map_over_sparse_rows_in_tensor_arrays(at=i64([[0, 1], [0, 3], [2, 0]]), values=ramp(3)):
    """Each slot of the TensorArrays holds a vector of three variants."""
    out = tf.map_fn(lambda row: row.with_values(row.values / 4), tf.SparseTensor(at, values, [3, 4]))
    return out.indices, out.values, out.dense_shape


# Control flow and functions


@case(graph=v2_graph)
def loop_condition_of_one_element(levels=f32([3, 50, 70]), count=i32(1)):
    """A loop's condition is a vector whose length, 1, is known only at run time. tf.while_loop squeezes it."""
    return tf.while_loop(lambda level: level < 40, lambda level: [2 * level + 1], [levels[:count]])


@case()
def gradient_through_nested_defuns(x=f32([[0.5, -1]]), w=f32([[2, 3], [1, -1]]) / 4):
    """A loop calls a function by name, which calls one whose gradient the library gives."""

    @Defun(tf.float32, tf.float32)
    def steeper(state, gradient):
        return 3 * gradient

    @Defun(tf.float32, grad_func=steeper)
    def squash(state):
        return tf.tanh(state)

    @Defun(tf.float32, tf.float32)
    def cell(state, weight):
        return squash(tf.matmul(state, weight)) + state

    y = tf.while_loop(lambda t, _: t < 2, lambda t, state: (t + 1, tf.reshape(cell(state, w), [1, 2])), (0, x))[1]
    return y, *tf.gradients(y, [x, w])


@case()
def reference_through_a_loop(start=ramp(2), steps=i32(3)):
    """A reference to a variable is carried through a loop by RefMerge, RefIdentity, RefNextIteration and RefExit."""
    total = raw.Assign(ref=raw.VariableV2(shape=[2], dtype=tf.float32), value=start)

    def step(t, ref):
        return t + 1, raw.RefIdentity(input=raw.AssignAdd(ref=ref, value=start))

    return raw.AssignSub(ref=tf.while_loop(lambda t, _: t < steps, step, (0, total))[1], value=f32([1, 1]))


@case()
def variable_initialized_in_a_loop(steps=i32(3)):
    """A variable has no value on a loop's first trip, and has one on the later trips."""
    handle = raw.VarHandleOp(dtype=tf.int32, shape=[], shared_name="late")

    def step(t, count):
        known = raw.VarIsInitializedOp(resource=handle)
        assigned = after(known, lambda: raw.AssignVariableOp(resource=handle, value=t))
        return after(assigned, lambda: t + 1), count + tf.cast(known, tf.int32)

    return v1.while_loop(lambda t, _: t < steps, step, (0, 0), parallel_iterations=1)[1]


if __name__ == "__main__":
    case.write()
