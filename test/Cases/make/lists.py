"""Cases for the TensorList ops: writes ../recorded/list/."""

import numpy as np
import tensorflow as tf
from arrays import NUMBERS, Group, after, ramp, raw
from casefile import CASES, f32, i32, i64, v2_graph


class List:
    """One version of a TensorList. A shape of -1 means unknown rank."""

    def __init__(self, handle, dtype=tf.float32):
        self.handle, self.dtype = handle, dtype

    @staticmethod
    def reserve(count, shape=-1, dtype=tf.float32):
        return List(raw.TensorListReserve(element_shape=shape, num_elements=count, element_dtype=dtype), dtype)

    @staticmethod
    def empty(limit, shape=-1, dtype=tf.float32):
        return List(raw.EmptyTensorList(element_shape=shape, max_num_elements=limit, element_dtype=dtype), dtype)

    @staticmethod
    def of(tensor, shape=-1):
        return List(raw.TensorListFromTensor(tensor=tensor, element_shape=shape), tensor.dtype)

    @staticmethod
    def scatter(tensor, indices, count, shape=-1):
        handle = raw.TensorListScatterV2(tensor=tensor, indices=indices, element_shape=shape, num_elements=count)
        return List(handle, tensor.dtype)

    @staticmethod
    def split(tensor, lengths, shape=-1):
        return List(raw.TensorListSplit(tensor=tensor, element_shape=shape, lengths=lengths), tensor.dtype)

    def _changed(self, op, **arguments):
        return List(op(input_handle=self.handle, **arguments), self.dtype)

    def _read(self, op, shape, **arguments):
        return op(input_handle=self.handle, element_shape=shape, element_dtype=self.dtype, **arguments)

    def set(self, index, item, grow=False):
        return self._changed(raw.TensorListSetItem, index=index, item=item, resize_if_index_out_of_bounds=grow)

    def push(self, tensor):
        return self._changed(raw.TensorListPushBack, tensor=tensor)

    def resize(self, size):
        return self._changed(raw.TensorListResize, size=size)

    def scatter_into(self, indices, tensor):
        return self._changed(raw.TensorListScatterIntoExistingList, tensor=tensor, indices=indices)

    def pop(self, shape=-1):
        rest, item = self._read(raw.TensorListPopBack, shape)
        return List(rest, self.dtype), item

    def get(self, index, shape=-1):
        return self._read(raw.TensorListGetItem, shape, index=index)

    def gather(self, indices, shape=-1):
        return self._read(raw.TensorListGather, shape, indices=indices)

    def stack(self, shape=-1, **attrs):
        return self._read(raw.TensorListStack, shape, **attrs)

    def concat(self, leading_dims, shape=-1):
        return list(self._read(raw.TensorListConcatV2, shape, leading_dims=leading_dims))

    def length(self):
        return raw.TensorListLength(input_handle=self.handle)

    def element_shape(self, dtype=tf.int32):
        return raw.TensorListElementShape(input_handle=self.handle, shape_type=dtype)


case = Group(CASES / "list")

# Value semantics


@case()
def old_version_after_set(i=i32(1), x=ramp(3, 2), y=ramp(2, start=50)):
    """SetItem makes a new list: the old one, read afterwards, is unchanged."""
    old = List.of(x)
    new = old.set(i, y).stack()
    return new, after(new, old.stack)


@case()
def forked_push_and_pop(x=ramp(2, 2, dtype=np.int64), y=ramp(2, 2, dtype=np.int64, start=2**40)):
    """Two pushes and a pop on the same version give three independent lists."""
    base = List.of(x)
    left, right, (rest, top) = base.push(y[0]), base.push(y[1]), base.pop()
    return left.stack(), right.stack(), rest.push(top * 2).stack(), base.length()


@case(loose="x y")
def overwrite_and_reread(n=i32(1), i=i32(0), x=ramp(2), y=ramp(2, 3)):
    """A slot can be set again, to another shape, and read any number of times."""
    items = List.reserve(n).set(i, x).set(i, y)
    first = items.get(i)
    return first, after(first, lambda: items.get(i)), items.element_shape()


@case(graph=v2_graph)
def loop_keeps_previous_version(n=i32(3), x=ramp(4)):
    """A While loop carries both the current list and the version before it."""

    def body(i, current, _):
        return i + 1, List(current).set(i + 1, List(current).get(i) * 10).handle, current

    start = List.of(x, tf.constant([], tf.int32)).handle
    _, current, previous = tf.while_loop(lambda i, *_: i < n, body, (0, start, start))
    return List(current).stack(), List(previous).stack(), List(start).stack()


# Unset slots and shapes


@case(loose="x")
def unset_slot_borrows_shape(n=i32(3), i=i32(2), j=i32(0), x=ramp(2, 3, dtype=np.float16)):
    """With no declared shape, GetItem and Stack shape an unset slot's zeros like the set slots."""
    items = List.reserve(n, dtype=tf.float16).set(i, x)
    return items.get(j), items.stack()


@case(loose="declared asked")
def shapes_are_merged(n=i32(2), i=i32(1), declared=i32([2, -1]), asked=i32([-1, 3])):
    """Zeros take the merge of the list's shape and the op's shape input, and the list remembers nothing of it."""
    items = List.reserve(n, declared)
    zeros = items.get(i, asked)
    return zeros, items.pop(asked)[1], items.stack(asked), after(zeros, lambda: items.element_shape(tf.int64))


@case(loose="x asked")
def get_ignores_shape_when_set(i=i32(0), asked=i32([7]), x=ramp(1, 2)):
    """GetItem of a set slot never looks at its element_shape input."""
    return List.of(x).get(i, asked)


@case(fails=True, loose="x")
def pop_does_not_borrow_shape(n=i32(2), i=i32(0), x=ramp(2)):
    """Unlike GetItem, PopBack of an unset slot takes no shape from the other slots."""
    return List.reserve(n).set(i, x).pop()[1]


@case(fails=True, loose="x shape")
def set_against_element_shape(n=i32(1), i=i32(0), shape=i32([-1, 3]), x=ramp(2, 2)):
    """A set value must fit the list's element shape."""
    return List.reserve(n, shape).set(i, x).length()


@case(fails=True, loose="x y")
def stack_ragged(limit=i32(-1), x=ramp(2), y=ramp(3)):
    """A list may be ragged, but then it cannot be stacked."""
    return List.empty(limit).push(x).push(y).stack()


@case(loose="shape none x")
def empty_lists(n=i32(0), shape=i32([2, 3]), none=i32([]), x=ramp(3, 0)):
    """An empty list with a full shape stacks and gathers to [0] + shape; empty elements keep their shape."""
    items = List.reserve(n, shape)
    return items.stack(), items.gather(none), items.concat(tf.cast(none, tf.int64)), List.of(x).stack()


# Length


@case(fails=True)
def set_past_end(n=i32(2), i=i32(2), x=ramp(2)):
    """By default SetItem does not grow the list."""
    return List.reserve(n).set(i, x).length()


@case()
def set_grows_on_request(n=i32(1), i=i32(3), x=ramp(2, dtype=np.complex64)):
    """With resize_if_index_out_of_bounds the list grows to index + 1 and the gap is unset."""
    return List.reserve(n, dtype=tf.complex64).set(i, x, grow=True).stack()


@case()
def resize_forgets_values(small=i32(1), large=i32(4), x=ramp(3, 2, dtype=np.int8)):
    """Slots cut off by Resize come back unset when the list grows again."""
    return List.of(x).resize(small).resize(large).stack(num_elements=4)


@case(fails=True)
def push_beyond_limit(limit=i32(1), x=ramp(2)):
    """PushBack respects max_num_elements."""
    return List.empty(limit).push(x).push(x).length()


@case(fails=True)
def pop_empty(x=ramp(1, 2)):
    """PopBack of an empty list fails even when the shape is known."""
    return List.of(x, [2]).pop()[0].pop()[1]


# Scatter, Gather, Split and Concat


@case()
def scatter_last_duplicate_wins(to=i32([2, 0, 2]), unknown=i32(-1), n=i32(5), x=ramp(3, 2, dtype=np.uint8)):
    """The last row for a repeated index wins; the length is num_elements, or the largest index + 1 for -1."""
    return List.scatter(x, to, unknown).stack(), List.scatter(x, to, n).stack()


@case()
def scatter_into_overwrites(to=i32([3, 0, 2]), x=ramp(2, 2), y=ramp(3, 2, start=20)):
    """ScatterIntoExistingList overwrites and grows, and the old version stays as it was."""
    old = List.of(x, [2])
    new = old.scatter_into(to, y).stack()
    return new, after(new, old.stack)


@case()
def gather_every_dtype(to=i32([2, 0]), at=i32([2, 1, 2, 0]), n=i32(3), x=ramp(2, 2, start=0)):
    """Gather may repeat indices and fills unset slots with zeros, for every numeric dtype and for bool."""
    return [List.scatter(tf.cast(x, dtype), to, n).gather(at) for dtype in [*NUMBERS, np.bool_]]


@case(loose="x lengths none")
def split_concat(lengths=i64([2, 0, 3]), none=i64([]), i=i32(1), x=ramp(5, 2, dtype=np.float64)):
    """Split cuts rows, zero lengths included; ConcatV2 joins them and returns the lengths."""
    items = List.split(x, lengths, [-1, 2])
    return items.get(i), items.concat(none)


@case(loose="x leading none")
def concat_unset_rows(n=i32(3), i=i32(1), leading=i64([1, 9, 3]), none=i64([]), x=ramp(2, 2)):
    """An unset slot has as many rows as leading_dims says, or else as many as all the set slots have."""
    items = List.reserve(n).set(i, x)
    return items.concat(leading), items.concat(none)


# Lists as operands, and gradients


@case()
def add_and_zeros_like(n=i32(4), at=i32([0, 1, 2]), x=ramp(2), y=ramp(2, start=10)):
    """AddN adds lists slot by slot with unset as zero; ZerosLike keeps the length and the shapes."""
    left, right = List.reserve(n).set(at[0], x).set(at[1], x), List.reserve(n).set(at[1], y).set(at[2], y)
    return List(raw.AddN(inputs=[left.handle, right.handle])).stack(), List(raw.ZerosLike(x=left.handle)).stack()


@case()
def list_of_lists(limit=i32(-1), i=i32(0), x=ramp(2, 2), y=ramp(2, start=10)):
    """A list can hold lists, and changing one taken out does not change the stored one."""
    outer = List.empty(limit, dtype=tf.variant).push(List.of(x).handle).push(List.of(x).push(y).handle)
    changed = List(outer.get(i)).set(i, y).stack()
    return changed, after(changed, lambda: List(outer.get(i)).stack()), List(outer.pop()[1]).stack()


@case()
def overwritten_value_has_no_gradient(i=i32(1), at=i32([1, 2]), x=ramp(3, 2), y=ramp(2), up=ramp(2, 2, start=10)):
    """The gradient of an overwritten slot goes to the new value; the old value gets zeros."""
    return tf.gradients(List.of(x, [2]).set(i, y).gather(at, [2]), [x, y], up)


@case()
def repeated_gather_gradient(at=i32([1, 1]), x=ramp(2, 2), up=ramp(2, 2, start=10)):
    """Gather's gradient is a list scatter, so a repeated index keeps the last gradient, not the sum."""
    return tf.gradients(List.of(x, [2]).gather(at, [2]), x, up)


@case(graph=v2_graph)
def while_gradient(n=i32(3), x=ramp(2), w=f32([2, -3])):
    """The gradient of a functional While keeps forward values in lists and pops them in reverse."""
    with tf.GradientTape() as tape:
        tape.watch([x, w])
        y = tf.while_loop(lambda i, _: i < n, lambda i, state: (i + 1, state * w), (0, x))[1]
    return y, tape.gradient(y, [x, w])


if __name__ == "__main__":
    case.write()
