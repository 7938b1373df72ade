"""Write models that are at or past the limits of docs/limits.md, into the current folder."""

from pathlib import Path

import numpy as np


def node(name, op, *inputs, **attributes):
    edges = "".join(f' input: "{edge}"' for edge in inputs)
    values = "".join(f' attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attributes.items())
    return f'node {{ name: "{name}" op: "{op}"{edges}{values} }}\n'


def dims(shape):
    return " ".join(f"dim {{ size: {size} }}" for size in shape)


def placeholder(name, shape=(), dtype="FLOAT"):
    header = "versions { producer: 100 }\n" if name == "x" else ""
    return header + node(name, "Placeholder", dtype=f"type: DT_{dtype}", shape=f"shape {{ {dims(shape)} }}")


def constant(name, values, shape=(), dtype="FLOAT"):
    field = "float_val" if dtype == "FLOAT" else "int_val"
    return node(
        name, "Const", value=f"tensor {{ dtype: DT_{dtype} tensor_shape {{ {dims(shape)} }} {field}: {values} }}"
    )


def function(name, *nodes):
    """A function from `a` to its last node."""
    body = "".join(text.replace("node {", "node_def {", 1) for text in nodes)
    last = nodes[-1].split('"')[1]
    signature = f'signature {{ name: "{name}" input_arg {{ name: "a" }} output_arg {{ name: "r" }} }}'
    return f'function {{ {signature}\n{body} ret {{ key: "r" value: "{last}" }} }}\n'


def library(functions):
    return f"library {{\n{''.join(functions)}}}\n"


def chain(length):
    nodes = (node(f"n{i}", "AddV2", f"n{i - 1}" if i else "x", "x") for i in range(length))
    return placeholder("x") + "".join(nodes)


def calls(depth, width):
    """Each function calls the next one `width` times."""
    functions = [
        function(f"f{level}", *(node(f"call{i}", f"f{level + 1}", f"call{i - 1}" if i else "a") for i in range(width)))
        for level in range(1, depth)
    ]
    return placeholder("x") + node("y", "f1", "x") + library([*functions, function(f"f{depth}", node("n", "Neg", "a"))])


def frames(depth, inner="Neg", source="x"):
    enters = [
        node(f"in{i}", "Enter", f"in{i - 1}" if i else source, frame_name='s: "f"', is_constant="b: true")
        for i in range(depth)
    ]
    exits = [node(f"out{i}", "Exit", f"out{i - 1}" if i else "n") for i in range(depth)]
    return [*enters, node("n", inner, f"in{depth - 1}"), *exits]


def frames_in_functions():
    functions = [
        function(f"f{level}", *frames(60, f"f{level + 1}" if level < 60 else "Neg", "a")) for level in range(61)
    ]
    return placeholder("x") + node("y", "f0", "x") + library(functions)


def switches(depth):
    nodes = [placeholder("x"), placeholder("n", dtype="INT32")]
    for i in range(depth):
        nodes += [constant(f"c{i}", i, dtype="INT32"), node(f"p{i}", "Greater", "n", f"c{i}")]
        nodes.append(node(f"s{i}", "Switch", f"s{i - 1}:1" if i else "x", f"p{i}"))
    return "".join(nodes) + node("y", "Neg", f"s{depth - 1}:1")


def cases(count):
    """Adds `n` to `x` in branch `n`."""
    branches = " ".join(f'func {{ name: "f{i}" }}' for i in range(count))
    functions = (function(f"f{i}", constant("c", i), node("sum", "AddV2", "a", "c")) for i in range(count))
    case = node("y", "Case", "n", "x", branches=f"list {{ {branches} }}")
    return placeholder("x") + placeholder("n", dtype="INT32") + case + library(functions)


def growing_loops(depth):
    """Loops in loops, each of which starts from a short vector and doubles it."""

    def loop(name, level):
        return node(name, "While", "start", cond='func { name: "test" }', body=f'func {{ name: "f{level}" }}')

    start = constant("start", 1, [2])
    functions = [
        function(
            "test", node("size", "Size", "a"), constant("end", 9, dtype="INT32"), node("less", "Less", "size", "end")
        )
    ]
    for level in range(depth):
        inner = loop("inner", level + 1) if level + 1 < depth else node("inner", "Neg", "start")
        longer = node("longer", "ConcatV2", "a", "inner", "axis")
        functions.append(function(f"f{level}", start, inner, constant("axis", 0, dtype="INT32"), longer))
    return start + loop("y", 0) + library(functions)


def lists(depth):
    nodes = [placeholder("x"), constant("any", -1, dtype="INT32")]
    for i in range(depth):
        dtype = "type: DT_VARIANT" if i else "type: DT_FLOAT"
        nodes.append(node(f"empty{i}", "EmptyTensorList", "any", "any", element_dtype=dtype))
        nodes.append(node(f"list{i}", "TensorListPushBack", f"empty{i}", f"list{i - 1}" if i else "x"))
    return "".join(nodes) + node("y", "TensorListLength", f"list{depth - 1}")


def total(values, size):
    axis = constant("axis", 0, dtype="INT32")
    return constant("c", values, [size]) + axis + node("y", "Sum", "c", "axis")


def restore_calls(depth, width):
    def call(name, level):
        return node(name, "StatefulPartitionedCall", f=f'func {{ name: "f{level}" }}')

    functions = (function(f"f{level}", *(call(f"call{i}", level + 1) for i in range(width))) for level in range(depth))
    graph = call("restore", 0) + library(functions)
    return f'meta_graphs {{ saver_def {{ restore_op_name: "restore" }} graph_def {{ {graph} }} }}'


def regions(depth):
    body = "scf.if %c {\n" * depth + 'spool.check %c, InvalidArgument, "never"\n' + "}\n" * depth
    return f"func.func @main(%t: tensor<i1>) {{\n%c = tensor.extract %t[] : tensor<i1>\n{body}return\n}}\n"


def doubling_calls(depth):
    functions = (f"func.func @f{i}() {{\n" + f"call @f{i + 1}() : () -> ()\n" * 2 + "return\n}\n" for i in range(depth))
    return "".join(functions) + f"func.func @f{depth}() {{ return }}\n"


def aliases(depth):
    lines = (f"!t{i + 1} = !spool.list<!t{i}>\n" for i in range(depth))
    return f"!t0 = tensor<f32>\n{''.join(lines)}func.func private @f(!t{depth})\n"


FILES = {
    "chain": chain(100_000),
    "calls-64": calls(64, 1),
    "calls-65": calls(65, 1),
    "calls-10000": calls(10_000, 1),
    "doubling": calls(60, 2),
    "frames": placeholder("x") + "".join(frames(10_000)),
    "frames-in-functions": frames_in_functions(),
    "switches": switches(10_000),
    "cases": cases(100),
    "cases-10000": cases(10_000),
    "growing-loops": growing_loops(40),
    "lists": lists(1000),
    "forms": placeholder("x", [-1] * 40) + node("y", "Squeeze", "x"),
    "rank-254": constant("c", 1, [1] * 254) + node("y", "Rank", "c"),
    "rank-constant": constant("y", 1, [1] * 100_000),
    "rank-input": placeholder("x", [1] * 255) + node("y", "Neg", "x"),
    "rank-reshape": placeholder("x") + constant("shape", 1, [60_000], "INT32") + node("y", "Reshape", "x", "shape"),
    "rank-items": placeholder("shape", [60_000], "INT32")
    + constant("n", 1, dtype="INT32")
    + node("list", "TensorListReserve", "shape", "n", element_dtype="type: DT_FLOAT")
    + node("y", "TensorListLength", "list"),
    "size-input": placeholder("x", [1 << 62, 4]) + node("y", "Size", "x"),
    "size-constant": constant("y", 1, [1 << 32, 1 << 32]),
    "size-concat": placeholder("x", [1 << 58])
    + constant("axis", 0, dtype="INT32")
    + node("y", "ConcatV2", *["x"] * 64, "axis"),
    "rolls": constant("c", [1, 2, 3], [3])
    + constant("by", 1, [301], "INT32")
    + constant("axes", 0, [301], "INT32")
    + node("y", "Roll", "c", "by", "axes"),
    "long-tail": total([5, 3, 1], 1_000_000),
    "huge-tail": constant("y", [1, 2], [1 << 40]),
    "huge-splat": constant("y", 1, [1 << 40]),
    "messages": "node { " + 'attr { key: "a" value { func { ' * 100_000,
    "unknown-messages": "unknown { " * 100_000,
    "unknown-lists": "unknown: " + "[" * 1_000_000,
    "deep-restore/saved_model.pbtxt": restore_calls(10_000, 1),
    "doubling-restore/saved_model.pbtxt": restore_calls(60, 2),
    "regions-1000.mlir": regions(1000),
    "regions.mlir": regions(100_000),
    "doubling.mlir": doubling_calls(60),
    "aliases.mlir": aliases(100_000),
}

for name, text in FILES.items():
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
np.save("half.npy", np.float32(0.5))
for number in -1, 0, 49, 50, 98:
    np.save(f"{number}.npy", np.int32(number))
