"""Random sequences of operations on one array or list, outside any loop of their own."""

import tensorflow as tf
from expressions import expression


def exercise_container(scope, draw):
    """Gives all that was read, each as a tensor and its shape.

    A list's old versions stay in use. An array has one version, but two handles may take turns at it.
    """
    p, shape = scope.program, scope.shape(draw)
    size, grows = draw.pick("size", [3, 0, 1, 5]), draw.chance("grows", 0.5)
    p.has_loose_growth |= grows and p.tf1
    fed_size = p.integers(size) if draw.chance("fed", 0.4) else size
    array = tf.TensorArray(p.dtype, fed_size, dynamic_size=grows, clear_after_read=False, element_shape=shape)
    versions, results = [(array, size, frozenset())], []
    for part in draw.some("op", 8, 0.75):
        array, size, written = versions[-1] if p.tf1 else part.pick("version", versions[:-4:-1])
        if p.tf1 and part.chance("other handle", 0.2):
            handle = tf.identity(array.handle)
            array = tf.TensorArray(p.dtype, handle=handle, flow=array.flow)
        reach = size + 3 * grows + scope.misuse(part, "past")
        reuses = not p.tf1 or scope.misuse(part, "again")
        free = [slot for slot in range(reach) if reuses or slot not in written]
        # TensorFlow takes the slots that a list's scatter skips for empty tensors, and then stacks garbage.
        scatterable = free if p.tf1 else free[: size + 1]
        filled = list(range(size)) if not p.tf1 or scope.misuse(part, "unwritten") else sorted(written)
        form = part.weigh("op", {"write": 4, "read": 3, "scatter": 2, "gather": 2, "stack": 1})
        slots = {"write": free, "scatter": scatterable}.get(form, filled)
        if not slots:
            continue
        slots = slots[part.pick("first", range(len(slots))) :][:3][:: part.pick("order", [1, -1, 2])]
        if form in ("write", "read"):
            slots = slots[:1]
        indices = p.integers(slots) if part.chance("fed", 0.5) else tf.constant(slots)
        # An array's reads do not order what follows them.
        with tf.control_dependencies([tensor for tensor, _ in results[-1:]] if p.tf1 else []):
            if form == "write":
                array = array.write(indices[0], expression(scope, part / "item", shape, 1))
            elif form == "scatter":
                array = array.scatter(indices, expression(scope, part / "items", (len(slots), *shape), 1))
            elif form == "read":
                results.append((array.read(indices[0]), shape))
            elif form == "gather":
                results.append((array.gather(indices), (len(slots), *shape)))
            else:
                results.append((array.stack(), (size, *shape)))
                written = written | set(range(size)) if p.tf1 else written
        if form in ("write", "scatter"):
            size, written = max(size, max(slots) + 1), written | set(slots)
        versions.append((array, size, written))
    array, size, _ = versions[-1]
    with tf.control_dependencies([tensor for tensor, _ in results[-1:]] if p.tf1 else []):
        return [*results, (array.stack(), (size, *shape))]
