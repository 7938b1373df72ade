"""Random reads and changes of parts of one tensor: in a loop that resizes or indexes it, or unrolled."""

import tensorflow as tf
from expressions import expression


def repeat(count, body, starts, shapes):
    return tf.while_loop(
        lambda step, *_: step < count,
        lambda step, *states: (step + 1, *map(tf.ensure_shape, body(step, *states), shapes)),
        (0, *map(tf.ensure_shape, starts, shapes)),
        (tf.TensorShape([]), *map(tf.TensorShape, shapes)),
        parallel_iterations=1,
    )[1:]


class Queue:
    """A tensor that gains and loses rows along one axis, and never runs out of them."""

    def __init__(self, scope, draw):
        self.row = scope.shape(draw)
        self.axis = draw.pick("axis", range(len(self.row) + 1))
        known = self.with_length(None)
        self.declared = [None] * len(known) if draw.chance("vague", 0.3) else known

    def with_length(self, length):
        return (*self.row[: self.axis], length, *self.row[self.axis :])

    def cut(self, queue, index):
        return queue[(slice(None),) * self.axis + (index,)]

    def look(self, draw, queue):
        forms = [
            lambda: self.cut(queue, -1),
            lambda: self.cut(queue, 0),
            lambda: tf.reduce_mean(queue, self.axis),
            lambda: tf.gather(queue, tf.shape(queue)[self.axis] // 2, axis=self.axis),
            lambda: tf.reduce_mean(tf.reshape(tf.tanh(tf.reshape(queue, [-1])), tf.shape(queue)), self.axis),
        ]
        return tf.ensure_shape(draw.pick("look", forms)(), self.row)

    def edit(self, scope, draw, queue, depth):
        def fresh(name):
            row = tf.tanh(expression(scope, draw / name, self.row, 0) + self.look(draw / name, queue))
            return tf.expand_dims(row, self.axis)

        def nested(name, inner=queue):
            return self.edit(scope.inner(), draw / name, inner, depth - 1)

        def branch(*arms):
            return tf.cond(scope.number(draw) % 3 > 0, *arms)

        spare = tf.minimum(tf.shape(queue)[self.axis] - 1, draw.pick("drop", [1, 2]))
        forms = {
            (lambda: tf.concat([queue, fresh("back")], self.axis)): 4,
            (lambda: tf.concat([fresh("front"), queue], self.axis)): 1.5,
            (lambda: tf.concat([fresh("front"), queue, fresh("back"), self.cut(queue, slice(1))], self.axis)): 1,
            (lambda: tf.pad(queue, [[spare, 1] if size is None else [0, 0] for size in self.with_length(None)])): 1,
            (lambda: self.cut(queue, slice(spare, None))): 2,
            (lambda: self.cut(queue, slice(tf.shape(queue)[self.axis] - spare))): 1,
            (lambda: self.cut(queue, slice(-3, None))): 0.5,
            (lambda: tf.tensor_scatter_nd_add(queue, [[spare]], fresh("row"))): self.axis == 0,
            (lambda: nested("second", nested("first"))): 4 * (depth > 0),
            (lambda: branch(lambda: nested("then"), lambda: nested("else"))): 1.5 * (depth > 0),
            (lambda: branch(lambda: nested("then"), lambda: queue)): 1.5 * (depth > 0),
            (lambda: branch(lambda: queue, lambda: fresh("reset"))): 1,
            (lambda: repeat(scope.number(draw) % 3, lambda _, x: [nested("body", x)], [queue], [self.declared])[0]): (
                depth > 0
            ),
        }
        return tf.ensure_shape(draw.weigh("edit", forms)(), self.declared)


def resizing_loop(scope, draw):
    queue, steps = Queue(scope, draw), min(scope.program.steps, 12 if scope.step is None else 3)
    start = expression(scope, draw / "start", queue.with_length(draw.pick("length", [1, 2, 9])), 1)
    start = tf.compat.v1.placeholder_with_default(start, queue.declared)

    def body(step, old, other, total):
        inner = scope.inner(step=step, steps=steps + 1)
        new = queue.edit(inner, draw / "edit", old, 2)
        seen = queue.look(draw / "new", new)
        if draw.chance("reads the old one", 0.4):
            seen = seen * queue.look(draw / "old", old + 0 * tf.reduce_sum(seen) if draw.chance("late", 0.5) else old)
        pairs = [(new, other), (new, old), (other, new), (new, new)]
        return *draw.pick("next", pairs, [6, 1, 1, 1]), tf.tanh(total + seen)

    total = tf.zeros(queue.row, scope.program.dtype)
    count = scope.program.integers(steps) if draw.chance("fed", 0.6) else steps
    last, other, total = repeat(count, body, [start, start, total], [queue.declared, queue.declared, queue.row])
    return [(total, queue.row), (other, None), (last, None)]


def read_part(scope, draw, whole, shape, index, depth=1):
    """Something like the row at `index`, which leaves two more rows."""
    size, row = shape[0], shape[1:]

    def nested(name, at=index):
        return read_part(scope.inner(), draw / name, whole, shape, at, depth - 1)

    def add_two_rows():
        start = tf.zeros(row, whole.dtype)
        return repeat(2, lambda step, total: [total + nested("body", index * step)], [start], [row])[0]

    forms = {
        (lambda: whole[index]): 3,
        (lambda: tf.reduce_mean(whole[index : index + 3], 0)): 1,
        (lambda: tf.reduce_mean(whole[index : index + 3 : 2], 0)): 0.5,
        (lambda: tf.reduce_mean(tf.gather(whole, [index, index // 2, index]), 0)): 2,
        (lambda: tf.gather_nd(whole, [[index]])[0]): 1,
        (lambda: tf.reshape(whole, [size, -1 if all(row) else 0])[index]): 1,
        (lambda: tf.transpose(tf.transpose(whole)[..., index])): 1,
        (lambda: whole[index] * whole[(index + 1, *(0 for _ in row))]): all(row),
        (lambda: nested("first") - nested("second", index // 2)): 2 * (depth > 0),
        (lambda: tf.cond(index % 3 > 0, lambda: nested("then"), lambda: tf.ones(row, whole.dtype))): depth > 0,
        add_two_rows: depth > 0,
    }
    return tf.reshape(draw.weigh("read", forms)(), row)


def indexing_loop(scope, draw):
    row, steps = scope.shape(draw), min(scope.program.steps, 20 if scope.step is None else 3)
    shape = (steps + draw.pick("spare", [3, 40]), *row)
    whole = expression(scope, draw / "whole", shape, 0)

    def body(step, state):
        return [
            tf.tanh(state + read_part(scope.inner(step=step, steps=steps + 1), draw / "part", whole, shape, step, 2))
        ]

    state = tf.zeros(row, scope.program.dtype)
    if draw.chance("unrolled", 0.2):
        for step in range(steps):
            (state,) = body(tf.constant(step), state)
        return [(state, row)]
    return [(repeat(steps, body, [state], [row])[0], row)]


def update_rows(scope, draw, whole, shape, count, seen):
    """Adds to `seen` what may be read once the updates are over."""
    for number in range(count):
        part = draw / number
        at = [[(scope.number(draw) + number) % shape[0] if part.chance("fed", 0.3) else number % shape[0]]]
        row = tf.tanh(whole[(3 * number) % shape[0]] + 0.1 * number)[None]
        update = part.pick("op", [tf.tensor_scatter_nd_update, tf.tensor_scatter_nd_add])
        if part.chance("seen", 0.06):
            seen.append(part.pick("what", [(whole[1], shape[1:]), (whole, shape), (whole[1:], None)]))
        form = part.weigh("form", {"plain": 30, "branch": 3, "reshape": 1, "long branch": 0.5 * (scope.nesting < 2)})
        if form == "plain":
            whole = update(whole, at, row)
        elif form == "reshape":
            whole = tf.reshape(update(tf.reshape(whole, [1, *shape]), [[0, *at[0]]], row), shape)
        else:
            inner = part.pick("count", [17, 35]) if form == "long branch" else 1
            others = [whole, *(tensor for tensor, other in seen if other == shape)]
            whole = tf.cond(
                scope.number(part) % 3 > 0,
                lambda: update_rows(scope.inner(), part / "then", whole, shape, inner, []),  # noqa: B023
                lambda: part.pick("else", others),  # noqa: B023
            )
    return whole


def unrolled_updates(scope, draw):
    shape, seen = (draw.pick("size", [3, 7, 20]), *(size or 1 for size in scope.shape(draw))), []
    start, count = expression(scope, draw / "start", shape, 0), draw.pick("count", [17, 15, 34, 50])
    if draw.chance("once", 0.5):
        return [(update_rows(scope, draw / "rows", start, shape, count, seen), shape), *seen]

    def body(step, whole, _):
        whole = update_rows(scope.inner(step=step, steps=4), draw / "rows", whole, shape, count, seen)
        others = [whole[1:], whole, *(tensor for tensor, other in seen if other != shape[1:])]
        return whole, draw.pick("other", others)

    whole, other = repeat(scope.program.integers(3), body, [start, start], [shape, (None, *shape[1:])])
    return [(other, None), (whole, shape)]


def edit_parts(scope, draw):
    """Gives tensors, each with its shape if that is known."""
    return draw.weigh("form", {indexing_loop: 2, resizing_loop: 3, unrolled_updates: 2})(scope, draw / "of")
