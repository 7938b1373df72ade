"""Draws for ops that need a few others around them: variables, branches and handles."""

import functools

import tensorflow as tf
from draw import ANY, INDICES, NUMBERS, WIDE_FLOATS, draws, raw, v1


def after(effect, make):
    """`make` must not draw operands: TensorFlow would put the control edge on them, where feeding cuts it."""
    with tf.control_dependencies([effect]):
        return make()


def unique_name():
    """Draws share a graph, and variables with one name would be one variable."""
    return v1.get_default_graph().unique_name("variable")


def resource(d, shape, dtype):
    handle = raw.VarHandleOp(dtype=dtype, shape=shape, shared_name=unique_name())
    return after(raw.AssignVariableOp(resource=handle, value=d.tensor(shape, dtype)), lambda: tf.identity(handle))


@draws("AssignAddVariableOp", "AssignSubVariableOp", "AssignVariableOp", "ReadVariableOp", "VarHandleOp")
def update_resource(d, op):
    shape, dtype = d.shape(), d.pick(WIDE_FLOATS + INDICES)
    handle = resource(d, shape, dtype)
    before = raw.ReadVariableOp(resource=handle, dtype=dtype)
    update = op if d.op_name.startswith("Assign") else raw.AssignVariableOp
    value = d.tensor(shape, dtype)
    updated = after(before, lambda: update(resource=handle, value=value))
    return before, after(updated, lambda: raw.ReadVariableOp(resource=handle, dtype=dtype))


@draws("ResourceGather")
def resource_gather(d, op):
    shape, dtype = d.shape(1, 3, empty=False), d.pick(ANY)
    batch = d.between(0, len(shape) - 1)
    # TensorFlow does not check an index against its own batch's rows.
    indices = d.rng.integers(0, shape[batch] + (batch == 0 and d.chance(0.2)), shape[:batch] + d.shape(0, 2))
    indices = d.operand(indices, d.pick(INDICES))
    return op(resource=resource(d, shape, dtype), indices=indices, dtype=dtype, batch_dims=batch)


def read_after(effect, handle, dtype):
    return after(effect, lambda: raw.ReadVariableOp(resource=handle, dtype=dtype))


@draws("DisableCopyOnRead")
def disable_copy_on_read(d, op):
    dtype = d.pick(ANY)
    handle = resource(d, d.shape(), dtype)
    return read_after(op(resource=handle), handle, dtype)


@draws(*(f"ResourceScatter{kind}" for kind in ["Add", "Div", "Max", "Min", "Mul", "Sub", "Update"]))
def resource_scatter(d, op):
    shape, outer = d.shape(1, 3), d.shape(0, 2)
    dtype = d.pick(WIDE_FLOATS if d.op_name.endswith("Div") else WIDE_FLOATS + INDICES)
    handle, indices = resource(d, shape, dtype), d.indices(outer, shape[0])
    updates = d.tensor([] if d.chance(0.2) else outer + shape[1:], dtype)
    return read_after(op(resource=handle, indices=indices, updates=updates), handle, dtype)


@draws("ResourceGatherNd", "TensorScatterMax", "TensorScatterMin")
@draws(*(f"ResourceScatterNd{kind}" for kind in ["Add", "Max", "Min", "Sub", "Update"]))
def resource_index_nd(d, op):
    shape, outer, dtype = d.shape(1, 3), d.shape(1, 2), d.pick(WIDE_FLOATS + INDICES)
    depth = d.between(1, len(shape))
    indices = d.indices([*outer, depth], shape[:depth])
    if d.op_name == "ResourceGatherNd":
        return op(resource=resource(d, shape, dtype), indices=indices, dtype=dtype)
    updates = d.tensor(outer + shape[depth:], dtype)
    if d.op_name.startswith("Tensor"):
        return op(tensor=d.tensor(shape, dtype), indices=indices, updates=updates)
    handle = resource(d, shape, dtype)
    return read_after(op(ref=handle, indices=indices, updates=updates), handle, dtype)


@draws("VariableShape")
def variable_shape(d, op):
    return op(input=resource(d, d.shape(), d.pick(ANY)), out_type=d.pick(INDICES))


@draws("ResourceStridedSliceAssign", "TensorStridedSliceUpdate")
def resource_slice(d, op):
    shape, dtype = d.shape(1, 3, empty=False), d.pick(ANY)
    begin, end, stride = d.between(-shape[0], shape[0]), d.between(-shape[0], shape[0]), d.pick([1, 1, 2, -1])
    part = d.broadcastable([len(range(shape[0])[begin:end:stride]), *shape[1:]])
    is_resource = d.op_name.startswith("Resource")
    handle, value = resource(d, shape, dtype) if is_resource else d.tensor(shape, dtype), d.tensor(part, dtype)
    begins, ends, strides = (d.sizes([entry], tf.int32) for entry in (begin, end, stride))
    if not is_resource:
        return op(input=handle, begin=begins, end=ends, strides=strides, value=value)
    return read_after(op(ref=handle, begin=begins, end=ends, strides=strides, value=value), handle, dtype)


@draws("RngReadAndSkip")
def read_and_skip(d, op):
    handle = resource(d, [3], tf.int64)
    state = op(resource=handle, alg=1, delta=d.tensor([], tf.uint64, edges=True))
    return state, read_after(state, handle, tf.int64)


@draws("Assign", "AssignAdd", "AssignSub", "RefEnter", "RefSwitch", "VariableV2")
def reference(d, op):
    shape, dtype = d.shape(), d.pick(WIDE_FLOATS + INDICES)
    variable = raw.VariableV2(shape=shape, dtype=dtype, shared_name=unique_name())
    assigned = raw.Assign(ref=variable, value=d.tensor(shape, dtype))
    if d.op_name in ("AssignAdd", "AssignSub"):
        return tf.identity(op(ref=assigned, value=d.tensor(shape, dtype)))
    if d.op_name == "RefSwitch":
        skipped, taken = raw.RefSwitch(data=assigned, pred=d.tensor([], tf.bool))
        return raw.Merge(inputs=[skipped * 2, taken * 3])
    if d.op_name == "RefEnter":
        frame = unique_name()
        entered = raw.RefEnter(data=assigned, frame_name=frame, is_constant=True)
        start = raw.Enter(data=d.tensor(shape, dtype), frame_name=frame)
        return run_once(start, lambda value: value + entered, frame)
    return assigned + d.tensor(shape, dtype)


def run_once(start, step, frame):
    """Close a TensorFlow 1 loop that applies `step` to the entered value `start` one time."""
    first = raw.Enter(data=tf.constant(True), frame_name=frame)
    going, value = (raw.Merge(inputs=[entered, entered]).output for entered in (first, start))
    condition = raw.LoopCond(input=going)
    (_, still_going), (done, inside) = (raw.Switch(data=merged, pred=condition) for merged in (going, value))
    for merged, following in ((going, tf.logical_not(still_going)), (value, step(inside))):
        merged.op._update_input(1, raw.NextIteration(data=following))
    return raw.Exit(data=done)


def branches(d, value, count):
    """Functions of `value` whose results differ in their values and may differ in their lengths."""

    def make(repeats, factor):
        function = tf.function(lambda x: tf.concat([x * factor] * repeats, 0), autograph=False)
        return function.get_concrete_function(tf.TensorSpec(value.shape, value.dtype))

    return [make(d.between(1, 2), index + 2) for index in range(count)]


@draws("Case", "StatelessCase")
def case(d, op):
    value = d.tensor(d.shape(1), d.pick(WIDE_FLOATS + INDICES))
    index, functions = d.operand(d.between(-1, 3), tf.int32), branches(d, value, d.between(1, 3))
    for function in functions:
        function.add_to_graph()
    return op(branch_index=index, input=[value], Tout=[value.dtype], branches=functions)


@draws("If", "StatelessIf")
def branch(d, op):
    value = d.tensor(d.shape(1), d.pick(WIDE_FLOATS + INDICES))
    # A scalar is true unless it is zero, and any other tensor unless it is empty.
    condition = d.tensor(d.pick([[], [], [], [0], [2]]), d.pick([tf.bool, tf.bool, tf.int32, tf.float32]), edges=True)
    first, second = branches(d, value, 2)
    for function in (first, second):
        function.add_to_graph()
    return op(cond=condition, input=[value], Tout=[value.dtype], then_branch=first, else_branch=second)


@draws("OptionalFromValue", "OptionalGetValue", "OptionalHasValue", "OptionalNone")
def optional(d, _):
    values = [d.tensor(d.shape(), d.pick(ANY)) for _ in range(d.between(1, 2))]
    empty = d.op_name == "OptionalNone" or d.chance(0.2)
    held = raw.OptionalNone() if empty else raw.OptionalFromValue(components=values)
    if d.op_name == "OptionalHasValue" or (empty and d.chance(0.8)):
        return raw.OptionalHasValue(optional=held)
    types, shapes = [value.dtype for value in values], [value.shape for value in values]
    return raw.OptionalGetValue(optional=held, output_types=types, output_shapes=shapes)


@draws("StackCloseV2", "StackPopV2", "StackPushV2", "StackV2")
def stack(d, _):
    dtype = d.pick(ANY)
    last = handle = raw.StackV2(max_size=d.pick([-1, -1, 2, 5]), elem_type=dtype)
    pushes, popped = d.between(1, 3), []
    for _ in range(pushes):
        last = after(last, functools.partial(raw.StackPushV2, handle=handle, elem=d.tensor(d.shape(), dtype)))
    for _ in range(pushes + d.chance(0.1)):
        if d.chance(0.05):
            last = after(last, lambda: raw.StackCloseV2(handle=handle))
        last = after(last, lambda: raw.StackPopV2(handle=handle, elem_type=dtype))
        popped.append(last)
    return after(after(last, lambda: raw.StackCloseV2(handle=handle)), lambda: raw.IdentityN(input=popped))


@draws("TensorListConcat", "TensorListScatter")
def scatter_and_concat(d, _):
    shape, dtype = d.shape(2, 3), d.pick(NUMBERS)
    declared = [d.pick([size, -1]) for size in shape[1:]]
    indices = d.rng.permutation(shape[0]) if d.chance(0.7) else d.rng.integers(0, 5, shape[0])
    scattered = raw.TensorListScatter(
        tensor=d.tensor(shape, dtype), indices=d.operand(indices, tf.int32), element_shape=d.sizes(declared)
    )
    if d.op_name == "TensorListScatter":
        return raw.TensorListStack(input_handle=scattered, element_shape=-1, element_dtype=dtype)
    return raw.TensorListConcat(input_handle=scattered, element_dtype=dtype, element_shape=[None, *shape[2:]])
