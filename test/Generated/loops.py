"""Random loops: how they count and stop, what they read, what they carry, and what they record."""

import math

import tensorflow as tf
from containers import exercise_container
from edits import edit_parts
from expressions import UNARY, expression, leaf
from scope import Value

raw = tf.raw_ops


def keep_shape(tensor, like):
    """A loop may not know less about the shape of what it carries than it did at first."""
    return tensor if tensor.shape.is_subtype_of(like.shape) else tf.ensure_shape(tensor, like.shape)


class Source:
    """A sequence of which each step reads a row."""

    def __init__(self, scope, draw, steps):
        p, self.draw = scope.program, draw
        earlier = scope.recall(draw, lambda shape: len(shape) > 2 - (scope.step is not None) and shape[0] >= steps)
        if earlier and draw.chance("earlier", 0.8):
            self.whole, self.count, self.shape = earlier.tensor, earlier.shape[0], earlier.shape[1:]
        else:
            self.count = steps + scope.odd(draw, "spare", [0, 1, 3])
            self.shape = (p.rows, p.depth) if draw.chance("narrow", 0.4) else scope.shape(draw)
            self.whole = p.noise(draw, (self.count, *self.shape), is_sequence=True, constant=0.04)
        if draw.chance("computed", 0.25):
            self.whole = draw.pick("op", UNARY[:5])(self.whole)
        self.order = scope.odd(draw, "order", ["plain", "from the end", "shifted", "fixed", "scattered", "twice"])
        self.is_backwards = draw.chance("backwards", 0.25)
        self.spare = self.count - steps
        self.array = None
        if draw.chance("array", 0.75):
            once = self.order not in ("fixed", "scattered", "twice") or scope.misuse(draw, "cleared")
            size = tf.shape(self.whole)[0] if draw.chance("measured", 0.5) else self.count
            self.array = tf.TensorArray(p.dtype, size, clear_after_read=once).unstack(self.whole)

    def read(self, scope, step):
        index = step + self.spare if self.order == "shifted" else step
        if self.order == "fixed":
            index = tf.constant(0)
        elif self.order == "scattered":
            index = scope.number(self.draw) % max(self.count, 1)
        if self.is_backwards != (self.order == "from the end"):
            index = self.count - 1 - index
        if self.array is None:
            return tf.gather(self.whole, index) if self.draw.chance("gather", 0.5) else self.whole[index]
        row = self.array.read(index)
        return row - self.array.read(tf.maximum(index - 1, 0)) if self.order == "twice" else row


class Record:
    """An array or a list to which steps write."""

    def __init__(self, scope, draw, shape, trips, limit):
        p, self.draw, self.shape = scope.program, draw, shape
        kinds = ["fixed", "growing", "sometimes", "read back", "ragged", "tensor", "joined", "overwritten", "pushed"]
        self.kind = scope.odd(draw, "kind", kinds[:-2] if p.tf1 else kinds)
        self.dtype = p.dtype
        if self.kind in ("fixed", "growing", "sometimes"):
            self.dtype = scope.odd(draw, "dtype", [p.dtype, "int32", "int64", "bool", "float16", "uint8"])
        if self.kind in ("ragged", "tensor") and not (shape and all(shape) and trips):
            self.kind = "growing"
        self.is_backwards = self.kind == "fixed" and draw.chance("backwards", 0.2)
        spare = scope.odd(draw, "spare", [0, 1, 2]) - (trips > 0 and scope.misuse(draw, "short"))
        self.count, self.size = trips + spare, limit + spare
        if self.kind == "tensor":
            self.start = p.noise(draw, (self.count, *shape), is_sequence=True)
            return
        if self.kind == "joined":
            self.count = trips
            self.start = tf.compat.v1.placeholder_with_default(tf.zeros((0, *shape), p.dtype), (None, *shape))
            return
        if self.kind == "pushed":
            most = draw.pick("most", [-1, self.count])
            self.count = trips
            element_shape = tf.constant(shape, tf.int32)
            self.start = raw.EmptyTensorList(element_shape=element_shape, max_num_elements=most, element_dtype=p.dtype)
            return
        grows = self.kind in ("growing", "ragged")
        if grows:
            self.count, self.size = trips, 0
        is_full = trips and self.count == trips and self.kind in ("fixed", "growing")
        is_declared = self.kind != "ragged" and (not is_full or draw.chance("declared", 0.5))
        self.start = tf.TensorArray(
            self.dtype,
            self.size,
            dynamic_size=grows,
            clear_after_read=self.kind != "read back",
            element_shape=shape if is_declared else None,
            infer_shape=self.kind != "ragged",
        )

    def read_back(self, scope, array, step):
        """What an earlier step wrote, if this kind of record allows that."""
        if self.kind == "tensor":
            return [Value(array[step // 2], self.shape)]
        if self.kind != "read back":
            return []
        row = tf.cond(step > 0, lambda: array.read((step - 1) // 2), lambda: tf.zeros(self.shape, scope.program.dtype))
        return [Value(row, self.shape)]

    def write(self, scope, array, step):
        if self.dtype == scope.program.dtype:
            item = expression(scope, self.draw / "item", self.shape, self.draw.pick("depth", [0, 0, 1]))
        else:
            # Rounding a computed float would turn a small error into a large one.
            places = tf.reshape(tf.range(math.prod(self.shape)), self.shape)
            item = tf.cast((places + scope.number(self.draw)) % 3, self.dtype)
        if self.kind == "joined":
            return tf.concat([array, item[None]], 0)
        if self.kind == "tensor":
            return keep_shape(tf.tensor_scatter_nd_update(array, [[step]], item[None]), array)
        if self.kind == "pushed":
            return raw.TensorListPushBack(input_handle=array, tensor=item)
        if self.kind == "sometimes":
            return tf.cond(scope.number(self.draw) % 3 > 0, lambda: array.write(step, item), lambda: array)
        if self.kind == "ragged":
            return array.write(step, item[: step % self.shape[0] + 1])
        if self.kind == "overwritten":
            return array.write(step // 2, item + 0.5 * array.read(step // 2))
        return array.write(self.size - 1 - step if self.is_backwards else step, item)

    def finish(self, array):
        """Gives the whole record, and its shape if that is known."""
        if self.kind == "pushed":
            element_shape = tf.constant(self.shape, tf.int32)
            whole = raw.TensorListStack(input_handle=array, element_shape=element_shape, element_dtype=self.dtype)
            return whole, (self.count, *self.shape)
        if self.kind in ("tensor", "joined"):
            return array, (self.count, *self.shape)
        if self.kind == "ragged":
            return array.concat(), None
        form = self.draw.weigh("finish", {"stack": 10, "gather": 1, "read": 1}) if self.count > 0 else "stack"
        if form == "gather":
            return array.gather(list(range(self.count))[::-2]), ((self.count + 1) // 2, *self.shape)
        if form == "read":
            return array.read(self.count - 1), self.shape
        return array.stack(), (self.count, *self.shape)


class Counter:
    """Counts the steps in one of several ways, and may stop early on what a step has seen."""

    def __init__(self, scope, draw, trips, sources):
        p = scope.program
        form = draw.weigh("limit", {"constant": 3, "fed": 2, "measured": 2})
        if form == "measured" and sources:
            self.limit = tf.shape(sources[0].whole)[0] - (sources[0].count - trips)
        else:
            self.limit = trips if form == "constant" else p.integers(trips)
        self.first, self.stride = scope.odd(draw, "count", [(0, 1), (1, 1), (-3, 1), (0, 2), (9, -1)])
        self.dtype = scope.odd(draw, "dtype", [tf.int32, tf.int64])
        self.is_capped = draw.chance("capped", 0.25)
        self.stop = scope.odd(draw, "stop", ["count", "data"]) == "data" and trips > 1
        self.trips = trips
        if self.stop:
            self.trips = draw.pick("stop at", range(1, trips + 1))
            self.tokens = p.integers([int(step + 1 != self.trips) for step in range(trips)])

    def goes_on(self, count, token):
        end = tf.cast(self.limit * self.stride + self.first, self.dtype)
        within = count < end if self.stride > 0 else count > end
        return tf.logical_and(within, token > 0) if self.stop else within

    def get_step(self, count):
        distance = count - self.first if self.first else count
        return tf.cast({1: distance, -1: -distance, 2: distance // 2}[self.stride], tf.int32)


def update_state(scope, draw, state, states):
    form = draw.weigh("update", {"squashed": 10, "sum": 3, "blend": 3, "as it is": 2, "another": 1})
    if form == "as it is":
        return leaf(scope, draw, state.shape)
    if form == "another":
        return draw.pick("other", [other for other in states if other.shape == state.shape]).tensor
    fresh = expression(scope, draw, state.shape, 2)
    if form == "sum":
        return state.tensor + (fresh if scope.steps < 8 else 0.1 * tf.tanh(fresh))
    return tf.tanh(fresh + 0.5 * state.tensor) if form == "squashed" else 0.5 * state.tensor + 0.5 * tf.tanh(fresh)


def loop(scope, draw):
    """Gives the final states and the records, each as a tensor and its shape, if that is known."""
    p = scope.program
    steps = p.steps if scope.step is None else draw.pick("steps", [2, 0, 1, 3, 5])
    sources = [Source(scope, part, steps) for part in draw.some("source", 2, 0.7)]
    wanted = scope.odd(draw, "trips", [steps, max(steps - 1, 0), steps // 2, 0, min(steps, 1)])
    counter = Counter(scope, draw, steps + 1 if scope.misuse(draw, "past") else wanted, sources)
    starts = []
    for part in [draw / "state", *draw.some("state", 2, 0.35)]:
        shape = scope.shape(part)
        start = leaf(scope, part, shape) if part.chance("given", 0.6) else tf.fill(shape, tf.constant(0.25, p.dtype))
        starts.append((part, Value(start, shape)))
    # A counter that stops early leaves slots unwritten, unless its records are sized to match.
    limit = counter.trips if counter.stop else counter.limit
    records = [
        Record(scope, part, part.pick("like", starts)[1].shape, counter.trips, limit)
        for part in draw.some("record", 2, 0.6)
    ]
    # A sum of products over the steps, as a weight's gradient is.
    total_shape = (p.depth if draw.chance("narrow total", 0.5) else p.width, p.width)
    totals = [p.noise(part, total_shape) for part in draw.some("total", 1, 0.2)]

    def body(count, token, tensors, arrays, totals):
        step = counter.get_step(count)
        states = [Value(tensor, start.shape) for tensor, (_, start) in zip(tensors, starts, strict=True)]
        sequences = [Value(source.whole, (source.count, *source.shape)) for source in sources]
        inner = scope.inner(sequences + states, step=step, steps=steps + 1)
        inner.values += [Value(source.read(inner, step), source.shape) for source in sources]
        for record, array in zip(records, arrays, strict=True):
            inner.values += record.read_back(inner, array, step)
        for part in draw.some("statement", 2, 0.4):
            statement(inner, part)
        nexts = []
        for (part, _), state in zip(starts, states, strict=True):
            tensor = update_state(inner, part / "next", state, states)
            nexts.append(keep_shape(tensor, state.tensor))
            inner.values.append(Value(nexts[-1], state.shape))
        if totals:
            x, y = (expression(inner, draw / f"factor{i}", (p.rows, size), 1) for i, size in enumerate(total_shape))
            totals = [keep_shape(totals[0] + tf.matmul(x, y, transpose_a=True), totals[0])]
        arrays = [record.write(inner, array, step) for record, array in zip(records, arrays, strict=True)]
        if counter.stop:
            # The second factor is always 1, but the compiler cannot know.
            token = counter.tokens[step] * tf.cast(tf.reduce_all(tf.abs(nexts[0]) < 1e30), tf.int32)
        return count + counter.stride, token, nexts, arrays, totals

    first = tf.constant(counter.first, counter.dtype)
    _, _, finals, arrays, totals = tf.while_loop(
        lambda count, token, *_: counter.goes_on(count, token),
        body,
        (first, tf.constant(1), [start.tensor for _, start in starts], [record.start for record in records], totals),
        maximum_iterations=counter.limit if counter.is_capped else None,
        parallel_iterations=1,
    )
    results = [(total / (1.0 + steps * p.rows), total_shape) for total in totals]
    results += [(tensor, start.shape) for tensor, (_, start) in zip(finals, starts, strict=True)]
    for record, array in zip(records, arrays, strict=True):
        whole, shape = record.finish(array)
        results.append((tf.cast(whole, p.dtype), shape))
    return results


def guarded_loop(scope, draw):
    """A loop that only one side of a branch runs."""
    shape = scope.shape(draw)

    def run():
        inner = scope.inner()
        statement(inner, draw / "taken", "loop")
        return expression(inner, draw / "result", shape, 1)

    return [(tf.cond(scope.number(draw) % 4 > 0, run, lambda: leaf(scope, draw / "otherwise", shape)), shape)]


def statement(scope, draw, form=None):
    """Adds values to the scope, and gives all that it computed."""
    p = scope.program
    can_nest = scope.nesting < 2 or (scope.nesting < 3 and p.is_small)
    forms = {
        "expression": 6,
        "loop": 6 if scope.step is None else can_nest * (0.5 + 3 * p.oddness),
        "guarded": can_nest * (1 if scope.step is None else p.oddness),
        "container": (3 if p.is_small else 0.3) * (1 if scope.step is None else 0.4),
    }
    form = form or draw.weigh("statement", forms)
    if p.edits_parts and can_nest and draw.chance("edits", 0.7 if scope.step is None else 0.3):
        form = "edits"
    p.act(scope, draw / "act")
    if form == "expression":
        like = scope.recall(draw, lambda shape: len(shape) > 2) if scope.step is None else None
        shape = like.shape if like else scope.shape(draw)
        results = [(expression(scope, draw, shape, 2), shape)]
    else:
        makers = {"loop": loop, "guarded": guarded_loop, "container": exercise_container, "edits": edit_parts}
        results = makers[form](scope, draw / form)
    scope.values += [Value(tensor, shape) for tensor, shape in results if shape is not None]
    return [tensor for tensor, _ in results]
