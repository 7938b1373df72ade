"""Cases for TensorArrays, stacks and TensorFlow 1 control flow: writes ../recorded/array/.

Also holds the small recording helpers that the other kernel-level generators import.
(Not called array.py: that name would hide Python's own `array` module from this folder.)
"""

import inspect
import re

import numpy as np
import tensorflow as tf
from casefile import CASES, f32, i32, i64, run_in_tensorflow, v1_graph, write_case

raw, v1 = tf.raw_ops, tf.compat.v1


def answer(graph_def, feeds, fetches):
    """What one run gives, in a form that compares bit for bit."""
    try:
        outputs = run_in_tensorflow(graph_def, feeds, fetches)
        return tuple((out.shape, tuple(out.flat) if out.dtype == object else out.tobytes()) for out in outputs)
    except tf.errors.OpError as error:
        return error.error_code


def shrink(graph_def, feeds, fetches):
    """Keep a generated graph small: drop unused nodes and functions, long names and placement hints."""
    ends = [name.split(":")[0] for name in [*feeds, *fetches]]
    nodes, used, pending = {node.name: node for node in graph_def.node}, set(), list(ends)
    while pending:
        name = pending.pop().lstrip("^").split(":")[0]
        if name not in used:
            used.add(name)
            pending += nodes[name].input
    small = v1.GraphDef(versions=graph_def.versions, node=[node for node in graph_def.node if node.name in used])
    short = {node.name: node.name if node.name in ends else f"n{k}" for k, node in enumerate(small.node)}
    for node in small.node:
        node.name = short[node.name]
        node.input[:] = [re.sub(r"[^^:]+", lambda match: short[match[0]], name, count=1) for name in node.input]
    functions, pending = {f.signature.name: f for f in graph_def.library.function}, list(small.node)
    while pending:
        node = pending.pop()
        node.ClearField("experimental_debug_info")
        for hint in ("_class", "_output_shapes"):
            node.attr.pop(hint, None)
        for _, attr in sorted(node.attr.items()):
            if attr.func.name in functions:
                small.library.function.append(functions.pop(attr.func.name))
                pending += small.library.function[-1].node_def
    return small


class Group:
    """Collects cases. A case is a function: its name is the folder, its docstring the rule
    it pins, and its default arguments are the fed inputs."""

    def __init__(self, folder):
        self.folder, self.cases = folder, []

    def __call__(self, fails=False, loose="", rankless="", graph=v1_graph, edit=None):
        """`loose` names the inputs whose dimensions are unknown, `rankless` those of unknown rank."""

        def add(build):
            inputs = {name: p.default for name, p in inspect.signature(build).parameters.items()}
            shapes = {name: [None] * inputs[name].ndim for name in loose.split()}
            shapes |= dict.fromkeys(rankless.split())
            self.cases.append((build, inputs, shapes, graph, edit, fails))

        return add

    def write(self):
        for build, inputs, shapes, graph, edit, fails in self.cases:
            graph_def, feeds, fetches = graph(build, inputs, shapes)
            if edit:
                edit(graph_def)
            if graph_def.ByteSize() > 12_000:
                graph_def = shrink(graph_def, feeds, fetches)
            if len({answer(graph_def, feeds, fetches) for _ in range(5)}) > 1:
                raise AssertionError(f"{build.__name__}: the answer changes from run to run")
            about = " ".join(build.__doc__.split())
            write_case(self.folder / build.__name__, about, graph_def, feeds, fetches, fails=fails)


def ramp(*shape, dtype=np.float32, start=1):
    """Small whole numbers, exact in every dtype, so no answer depends on the order of a sum."""
    count = np.arange(start, start + int(np.prod(shape))).reshape(shape)
    if dtype == np.bool_:
        return np.asarray(count % 3 != 0)
    if dtype == np.complex64:
        return np.asarray(count + 1j * (2 - count), dtype)
    return np.asarray(count, dtype)


NUMBERS = [np.float16, np.float32, np.float64, np.int8, np.int16, np.int32, np.int64, np.uint8, np.complex64]


def after(first, make):
    """Build `make()` with a control edge from `first`."""
    with tf.control_dependencies([first]):
        return make()


class Array:
    """Raw TensorArray ops in program order: through the flow where there is one, else by a control edge."""

    def __init__(self, size, dtype=tf.float32, **attrs):
        self.handle, self.flow = raw.TensorArrayV3(size=size, dtype=dtype, **attrs)
        self.dtype, self.history = dtype, [self.flow.op]

    def _emit(self, op, **arguments):
        last = self.history[-1]
        if op is not raw.TensorArrayCloseV3:
            arguments["flow_in"] = self.flow
        ordered_by_flow = "flow_in" in arguments and last is self.flow.op
        with tf.control_dependencies([] if ordered_by_flow else [last]):
            result = op(handle=self.handle, **arguments)
        first = tf.nest.flatten(result)[0]
        self.history.append(first if isinstance(first, tf.Operation) else first.op)
        return result

    def write(self, index, value):
        self.flow = self._emit(raw.TensorArrayWriteV3, index=index, value=value)
        return self

    def scatter(self, indices, value):
        self.flow = self._emit(raw.TensorArrayScatterV3, indices=indices, value=value)
        return self

    def split(self, value, lengths):
        self.flow = self._emit(raw.TensorArraySplitV3, value=value, lengths=lengths)
        return self

    def read(self, index, dtype=None):
        return self._emit(raw.TensorArrayReadV3, index=index, dtype=dtype or self.dtype)

    def gather(self, indices, **attrs):
        return self._emit(raw.TensorArrayGatherV3, indices=indices, dtype=self.dtype, **attrs)

    def concat(self, **attrs):
        return list(self._emit(raw.TensorArrayConcatV3, dtype=self.dtype, **attrs))

    def size(self):
        return self._emit(raw.TensorArraySizeV3)

    def close(self):
        self._emit(raw.TensorArrayCloseV3)
        return self

    def grad(self, source="gradients", prepend=None):
        other = object.__new__(Array)
        other.dtype, other.history = self.dtype, self.history
        if prepend is None:
            other.handle, other.flow = self._emit(raw.TensorArrayGradV3, source=source)
        else:
            other.handle, other.flow = self._emit(raw.TensorArrayGradWithShape, source=source, shape_to_prepend=prepend)
        return other


def spell_as_v2(graph_def, producer=25):
    """Rewrite V3 ops to their V2 spelling, whose creating ops have no flow output."""
    flows = {}
    for node in list(graph_def.node):
        if node.op == "TensorArrayV3":
            del node.attr["identical_element_shapes"]
        if node.op in ("TensorArrayV3", "TensorArrayGradV3"):
            flow = graph_def.node.add(name=node.name + "_flow", op="Const", input=["^" + node.name])
            flow.attr["dtype"].type = tf.float32.as_datatype_enum
            flow.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(0.0))
            flows[node.name + ":1"] = flow.name
        if node.op.startswith("TensorArray"):
            node.op = node.op.replace("V3", "V2")
    for node in graph_def.node:
        node.input[:] = [flows.get(name, name) for name in node.input]
    graph_def.versions.producer = producer


case = Group(CASES / "array")

# Creation, Write and Read


@case(loose="x y")
def ragged_elements(n=i32(3), at=i32([2, 0]), x=ramp(2, 3, dtype=np.float64), y=ramp(4, dtype=np.float64)):
    """Slots may differ in rank and shape; Size counts slots, written or not."""
    a = Array(n, tf.float64).write(at[0], x).write(at[1], y)
    return a.read(at[1]), a.read(at[0]), a.size()


@case(fails=True)
def negative_size(n=i32(-1)):
    """An array cannot be created with a negative size."""
    return Array(n, dynamic_size=True).size()


@case(fails=True)
def write_past_end(n=i32(2), i=i32(2), x=ramp(2)):
    """A fixed-size array refuses a write at index == size."""
    return Array(n).write(i, x).size()


@case(fails=True)
def write_twice(n=i32(2), i=i32(1), j=i32(1), x=ramp(2)):
    """A forward slot takes one write only."""
    return Array(n).write(i, x).write(j, x).size()


@case(fails=True, loose="x")
def write_against_element_shape(n=i32(2), i=i32(0), x=ramp(2, 4)):
    """A written value must fit a partly known element_shape."""
    return Array(n, element_shape=[None, 3]).write(i, x).size()


@case()
def dynamic_write_leaves_gap(n=i32(1), i=i32(3), at=i32([3, 1, 0]), x=ramp(2, dtype=np.int64, start=2**40)):
    """A dynamic array grows to index + 1; the slots skipped over are unwritten and read as zeros."""
    a = Array(n, tf.int64, dynamic_size=True, element_shape=[2])
    return a.size(), a.write(i, x).size(), a.gather(at)


@case(fails=True)
def dynamic_read_does_not_grow(n=i32(1), i=i32(1)):
    """Reading past the end fails even when the array is dynamic and the shape is known."""
    return Array(n, dynamic_size=True, element_shape=[2]).read(i)


@case(fails=True)
def read_twice_cleared(n=i32(1), i=i32(0), j=i32(0), x=ramp(2)):
    """With clear_after_read (the default) a second read of a slot fails."""
    a = Array(n).write(i, x)
    return a.read(i), a.read(j)


@case(fails=True, loose="x")
def read_unwritten_unknown_shape(n=i32(2), i=i32(0), j=i32(1), x=ramp(2)):
    """Without identical_element_shapes a neighbour's shape is not borrowed for an unwritten slot."""
    return Array(n).write(i, x).read(j)


@case(fails=True)
def write_after_zero_read(n=i32(2), i=i32(1), j=i32(1), x=ramp(2)):
    """Reading zeros from an unwritten slot uses the slot up, even without clear_after_read."""
    a = Array(n, element_shape=[2], clear_after_read=False)
    return a.read(i), a.write(j, x).size()


@case(loose="x")
def identical_shapes_give_zeros(n=i32(3), i=i32(1), at=i32([0, 1, 2]), x=ramp(2, 2, dtype=np.bool_)):
    """With identical_element_shapes the first write fixes the shape used for zeros (false for bool)."""
    return Array(n, tf.bool, identical_element_shapes=True).write(i, x).gather(at)


@case(fails=True, loose="x y")
def identical_shapes_enforced(n=i32(2), at=i32([0, 1]), x=ramp(2), y=ramp(3)):
    """With identical_element_shapes a second write of another shape fails."""
    return Array(n, identical_element_shapes=True).write(at[0], x).write(at[1], y).size()


@case()
def same_name_distinct_arrays(n=i32(1), i=i32(0), x=ramp(2), y=ramp(2, start=7)):
    """tensor_array_name does not make two arrays share storage."""
    return [Array(n, tensor_array_name="same").write(i, value).read(i) for value in (x, y)]


@case(fails=True)
def size_after_close(n=i32(2)):
    """Even Size fails on a closed array."""
    return Array(n).close().size()


@case()
def reads_survive_close(n=i32(2), i=i32(1), x=ramp(3, dtype=np.int16)):
    """Without clear_after_read a slot can be read again; values read stay valid after Close, which may repeat."""
    a = Array(n, tf.int16, clear_after_read=False).write(i, x)
    first, second = a.read(i), a.read(i)
    return after(a.close().close().history[-1], lambda: first + second)


@case(loose="x y")
def partial_element_shape(n=i32(2), at=i32([0, 1]), x=ramp(1, 3, dtype=np.int8), y=ramp(4, 3, dtype=np.int8)):
    """Writes do not narrow a partly known element_shape, so the unknown dimension may vary."""
    return Array(n, tf.int8, element_shape=[None, 3]).write(at[0], x).write(at[1], y).concat()


@case()
def flow_is_passed_through(n=i32(2), i=i32(0), to=i32([1]), flow=f32(7.5), x=ramp(1, 2)):
    """Write and Scatter return their flow input; the creating ops, Grad included, return 0."""
    a = Array(n)
    created, a.flow = a.flow, tf.identity(flow)
    return created, a.write(i, x).flow, a.scatter(to, x).flow, a.grad().flow


@case()
def stale_flow_sees_write(n=i32(1), i=i32(0), x=ramp(2)):
    """State lives behind the handle: a Read given the old flow, but ordered after a Write, sees that Write."""
    a = Array(n, element_shape=[2])
    old = a.flow
    a.write(i, x).flow = old
    return a.read(i)


@case()
def unfetched_write_is_pruned(n=i32(1), i=i32(0), far=i32(9), x=ramp(2)):
    """A Write that no output depends on never runs: it neither stores nor fails."""
    a = Array(n, element_shape=[2])
    for index in (i, far):
        raw.TensorArrayWriteV3(handle=a.handle, index=index, value=x, flow_in=a.flow)
    return a.read(i)


@case()
def handle_chosen_at_run_time(n=i32(1), i=i32(0), second=np.array(True), x=ramp(2)):
    """A handle is an ordinary value: Switch and Merge can decide which array a Write reaches."""
    a, b = Array(n, element_shape=[2]), Array(n, element_shape=[2])
    chosen = raw.Merge(inputs=[raw.Switch(data=a.handle, pred=second)[0], raw.Switch(data=b.handle, pred=second)[1]])[0]
    a.flow = b.flow = raw.TensorArrayWriteV3(handle=chosen, index=i, value=x, flow_in=a.flow + b.flow)
    return a.read(i), b.read(i)


# Gather and Scatter


@case(loose="x to at")
def scatter_then_gather_repeats(n=i32(5), to=i32([4, 0, 2]), at=i32([2, 2, 4, 0]), x=ramp(3, 2, dtype=np.complex64)):
    """Scatter may fill some slots in any order; without clear_after_read Gather may repeat an index."""
    return Array(n, tf.complex64, clear_after_read=False).scatter(to, x).gather(at)


@case(fails=True, loose="x y")
def gather_ragged(n=i32(2), at=i32([0, 1]), x=ramp(2, 3), y=ramp(3, 2)):
    """Gathered elements must have one shape; an equal element count is not enough."""
    return Array(n).write(at[0], x).write(at[1], y).gather(at)


@case(loose="at")
def gather_nothing(n=i32(0), at=i32([])):
    """Gathering no indices gives [0] + the op's own element_shape."""
    return Array(n, tf.float16, element_shape=[2, None]).gather(at, element_shape=[2, 3])


@case(fails=True, loose="at x")
def gather_nothing_unknown_shape(n=i32(1), i=i32(0), at=i32([]), x=ramp(2)):
    """Gathering no indices needs a full element_shape on the op itself; the array's does not count."""
    return Array(n, element_shape=[2]).write(i, x).gather(at)


@case(loose="at")
def gather_attr_refines_array(n=i32(2), at=i32([0]), j=i32(1)):
    """Gather's element_shape stays on the array: a later Read uses it to make zeros."""
    a = Array(n, tf.int32)
    return a.gather(at, element_shape=[3]), a.read(j)


@case(fails=True)
def scatter_repeated_index(n=i32(3), to=i32([1, 1]), x=ramp(2, 2)):
    """A repeated Scatter index is a second write."""
    return Array(n).scatter(to, x).size()


@case(fails=True, loose="to x")
def scatter_count_mismatch(n=i32(3), to=i32([0, 1]), x=ramp(3, 2)):
    """There must be exactly one index for each row of the value."""
    return Array(n).scatter(to, x).size()


@case(fails=True, rankless="to")
def scatter_matrix_indices(n=i32(2), to=i32([[0], [1]]), x=ramp(2, 2)):
    """Scatter's indices must be a vector, even when their count is right."""
    return Array(n).scatter(to, x).size()


@case(fails=True)
def scatter_negative_index(n=i32(2), to=i32([0, -1]), x=ramp(2, 2)):
    """Negative indices do not count from the end, even in a dynamic array."""
    return Array(n, dynamic_size=True).scatter(to, x).size()


@case(loose="to x")
def scatter_nothing(n=i32(2), to=i32([]), i=i32(1), x=ramp(0, 3)):
    """A Scatter of no rows changes nothing, and its trailing shape is not checked."""
    a = Array(n, element_shape=[5], dynamic_size=True).scatter(to, x)
    return a.size(), a.read(i)


@case()
def scatters_and_write_interleave(n=i32(6), to=i32([[4, 0], [1, 5]]), i=i32(2), x=ramp(2, 2, dtype=np.int32)):
    """Several Scatters and Writes may fill disjoint slots; scattering a vector stores scalars."""
    a = Array(n, tf.int32, identical_element_shapes=True).scatter(to[0], x[0]).write(i, n).scatter(to[1], x[1])
    return a.gather(tf.range(n))


@case()
def scatter_every_dtype(n=i32(3), to=i32([2, 0]), at=i32([0, 1, 2]), x=ramp(2, 3, start=0)):
    """Scatter, Gather and zero fill work for every numeric dtype and for bool."""
    arrays = [Array(n, tf.as_dtype(dtype), element_shape=[3]) for dtype in [*NUMBERS, np.bool_]]
    return [a.scatter(to, tf.cast(x, a.dtype)).gather(at) for a in arrays]


@case(loose="to x")
def scatter_grows_dynamic(n=i32(0), to=i32([4, 1]), x=ramp(2, 3, dtype=np.uint8, start=250)):
    """Scatter grows a dynamic array to its largest index + 1."""
    a = Array(n, tf.uint8, dynamic_size=True, element_shape=[3]).scatter(to, x)
    return a.gather(tf.range(a.size()))


@case(loose="x")
def zero_width_elements(n=i32(3), at=i32([2, 0, 1]), x=ramp(3, 0, 2)):
    """Elements without any values still count as written and keep their shape."""
    a = Array(n, clear_after_read=False).scatter(at, x)
    return a.read(at[0]), a.gather(at), a.concat()


# Concat and Split


@case(loose="x lengths")
def split_concat_bf16(n=i32(4), lengths=i64([2, 0, 3, 1]), i=i32(2), x=ramp(6, 2) / 7):
    """Split cuts rows, zero lengths included; Concat joins them and returns the lengths as int64."""
    a = Array(n, tf.bfloat16, clear_after_read=False).split(tf.cast(x, tf.bfloat16), lengths)
    value, found = a.concat()
    return tf.cast(a.read(i), tf.float32), tf.cast(value, tf.float32), found


@case(loose="x lengths")
def split_grows_dynamic(n=i32(1), lengths=i64([1, 2, 1]), i=i32(3), x=ramp(4, 2), y=ramp(3, 2, start=20)):
    """Split grows a dynamic array to the number of lengths, and Concat includes later writes."""
    a = Array(n, dynamic_size=True).split(x, lengths)
    return a.size(), a.write(i, y).concat()


@case()
def concat_fills_unwritten(n=i32(3), i=i32(1), x=ramp(2, 3, dtype=np.float64)):
    """Concat reads every slot, so unwritten ones contribute zeros of the element shape."""
    return Array(n, tf.float64, element_shape=[2, 3]).write(i, x).concat()


@case(fails=True, loose="x")
def split_wrong_sum(n=i32(2), lengths=i64([1, 2]), x=ramp(4, 2)):
    """The lengths must add up to the number of rows."""
    return Array(n).split(x, lengths).size()


@case(fails=True, loose="lengths")
def split_fewer_than_size(n=i32(3), lengths=i64([1, 3]), x=ramp(4, 2)):
    """Split must fill the whole array; a dynamic array grows but never shrinks."""
    return Array(n, dynamic_size=True).split(x, lengths).size()


@case()
def concat_empty_array(n=i32(0)):
    """Concat of a size-0 array gives [0] + element_shape_except0 and no lengths."""
    return Array(n, tf.int32).concat(element_shape_except0=[2, 3])


@case(edit=spell_as_v2, loose="x")
def v2_spellings(n=i32(3), to=i32([2, 0]), i=i32(1), x=ramp(2, 2), y=ramp(2, start=9), lengths=i64([1, 0, 1])):
    """In a graph of producer version 25 the V2 ops (string handles) behave as the V3 ops."""
    a = Array(n, clear_after_read=False).scatter(to, x).write(i, y)
    b = Array(n).split(x, lengths)
    results = [a.read(i), a.gather(to), a.size(), a.grad().write(i, y).write(i, y).read(i), b.concat()]
    return results, after(b.close().history[-1], lambda: tf.identity(n))


# Stacks


def push_all(stack, values):
    last = stack
    for value in values:
        last = after(last, lambda value=value: raw.StackPushV2(handle=stack, elem=value))
    return last


def pop_after(first, stack, dtype=tf.float32):
    return after(first, lambda: raw.StackPopV2(handle=stack, elem_type=dtype))


@case(loose="x y")
def stack_last_in_first_out(limit=i32(-1), x=ramp(2, 2, dtype=np.float16), y=ramp(3, dtype=np.float16)):
    """Pop returns the newest element, shapes may differ, and Push returns its own input."""
    stack = raw.StackV2(max_size=limit, elem_type=tf.float16)
    pushed = push_all(stack, [x, y])
    top = pop_after(pushed, stack, tf.float16)
    return pushed, top, pop_after(top, stack, tf.float16)


@case(fails=True)
def stack_overflow(limit=i32(1), x=ramp(2)):
    """A push beyond max_size fails."""
    return push_all(raw.StackV2(max_size=limit, elem_type=tf.float32), [x, x])


@case(fails=True)
def stack_pop_empty(limit=i32(4), x=ramp(2)):
    """Popping an empty stack fails; it does not wait."""
    stack = raw.StackV2(max_size=limit, elem_type=tf.float32)
    return pop_after(pop_after(push_all(stack, [x]), stack), stack)


# Control flow


@case()
def dead_write_is_skipped(n=i32(2), i=i32(0), take=np.array(False), x=ramp(2)):
    """A Write on the untaken side of a Switch does not happen; Merge reports the live input's position."""
    a = Array(n, element_shape=[2])
    skipped, taken = raw.Switch(data=a.flow, pred=take)
    written = raw.TensorArrayWriteV3(handle=a.handle, index=i, value=x, flow_in=taken)
    a.flow, which = raw.Merge(inputs=[written, skipped])
    return a.read(i), which


@case()
def control_trigger_outlives_dead_input(take=np.array(False), x=ramp(2)):
    """A control edge carries deadness, except into ControlTrigger, which runs regardless."""
    dead = tf.identity(raw.Switch(data=x, pred=take)[1])
    killed = after(dead, lambda: x + 100)
    alive = after(after(dead, raw.ControlTrigger), lambda: x * 2)
    return list(raw.Merge(inputs=[killed, alive]))


@case(fails=True)
def fetch_dead_tensor(take=np.array(False), x=ramp(2)):
    """A dead tensor cannot be an output."""
    return raw.Switch(data=x, pred=take)[1]


@case(loose="x")
def cond_in_while_filters(x=f32([3, -1, 4, -1, -5, 9])):
    """A cond inside a loop appends to a dynamic array on some iterations only."""

    def body(i, count, kept):
        return i + 1, *tf.cond(x[i] > 0, lambda: (count + 1, kept.write(count, x[i])), lambda: (count, kept))

    start = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[])
    return tf.while_loop(lambda i, *_: i < tf.size(x), body, (0, 0, start))[2].stack()


@case()
def array_created_per_iteration(n=i32(4)):
    """One TensorArrayV3 node inside a loop makes a new array each time; the inner loop may run zero times."""

    def outer(i, rows):
        row = tf.TensorArray(tf.int32, i, element_shape=[])
        row = tf.while_loop(lambda j, _: j < i, lambda j, r: (j + 1, r.write(j, 10 * i + j)), (0, row))[1]
        return i + 1, rows.write(i, row.stack())

    return tf.while_loop(lambda i, _: i < n, outer, (0, tf.TensorArray(tf.int32, n, infer_shape=False)))[1].concat()


@case(loose="x")
def zero_trip_loop(x=ramp(0, 3), start=ramp(3)):
    """A loop that never runs hands its initial values to Exit and leaves its array empty."""
    rows = tf.TensorArray(tf.float32, tf.shape(x)[0], element_shape=[3]).unstack(x)
    sums = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[3])

    def body(i, total, sums):
        total += rows.read(i)
        return i + 1, total, sums.write(i, total)

    i, total, sums = tf.while_loop(lambda i, *_: i < tf.shape(x)[0], body, (0, start, sums))
    return i, total, sums.stack()


@case()
def loop_reads_earlier_slots(n=i32(12), first=i64([1, 1])):
    """A loop body reads slots that earlier iterations wrote to the same growing array."""
    a = tf.TensorArray(tf.int64, 0, dynamic_size=True, clear_after_read=False).unstack(first)
    step = lambda i, a: (i + 1, a.write(i, a.read(i - 1) + a.read(i - 2)))  # noqa: E731
    return tf.while_loop(lambda i, _: i < n, step, (2, a))[1].stack()


@case(loose="x")
def loop_value_changes_shape(n=i32(3), x=ramp(1)):
    """A loop-carried tensor may change shape on each iteration, and so may the elements written from it."""

    def body(i, value, a):
        return i + 1, tf.concat([value, value + 1], 0), a.write(i, value)

    shapes = (tf.TensorShape([]), tf.TensorShape([None]), tf.TensorShape(None))
    start = (0, x, tf.TensorArray(tf.float32, n, infer_shape=False))
    _, value, a = tf.while_loop(lambda i, *_: i < n, body, start, shapes)
    return value, a.concat()


@case()
def loop_in_untaken_branch(n=i32(3), take=np.array(False), x=ramp(2)):
    """A whole loop under an untaken branch is dead, so its out-of-range writes never fail."""

    def overflow():
        a = tf.TensorArray(tf.float32, 1)
        return tf.while_loop(lambda i, _: i < n, lambda i, a: (i + 1, a.write(i, x)), (0, a))[1].read(0)

    return tf.cond(take, overflow, lambda: -x)


if __name__ == "__main__":
    case.write()
