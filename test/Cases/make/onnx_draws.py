"""Random uses of ONNX's ops. Each function draws a node from a generator: its op, inputs, attributes and outputs."""

import dataclasses

import numpy as np
import onnx

DRAWS = {}


@dataclasses.dataclass
class Fixed:
    """An input that is a constant of the model."""

    value: np.ndarray


@dataclasses.dataclass
class Node:
    op: str
    inputs: list
    attributes: dict = dataclasses.field(default_factory=dict)
    outputs: int = 1
    opset: int = 21
    # Rounding may go either way at a tie.
    tolerance: float = 1e-4


class Dice:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def number(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def numbers(self, count, low, high):
        return [self.number(low, high) for _ in range(count)]

    def pick(self, *choices):
        return choices[self.number(0, len(choices) - 1)]

    def shape(self, low=1, high=4):
        return self.numbers(self.number(low, high), 1, 5)

    def floats(self, *shape):
        return np.asarray(self.rng.normal(size=shape), np.float32)

    def bytes(self, dtype, *shape):
        return np.asarray(self.rng.integers(0, 256, shape)).astype(dtype)

    def axis(self, rank):
        return self.number(-rank, rank - 1)

    def axes(self, rank):
        chosen = self.rng.permutation(rank)[: self.number(1, rank)]
        return [int(axis) - rank * self.number(0, 1) for axis in chosen]

    def either(self, value, dtype=None):
        """As a constant, or fed."""
        value = np.asarray(value, dtype)
        return Fixed(value) if self.number(0, 2) else value

    def stretchable(self, shape):
        return [self.pick(1, size, size) for size in shape[self.number(0, len(shape)) :]]

    def window(self, rank, taps):
        attributes = {"strides": self.numbers(rank, 1, 3), "dilations": self.numbers(rank, 1, self.pick(1, 2))}
        if self.number(0, 2):
            return attributes | {"pads": [self.number(0, size - 1) for size in taps * 2]}
        return {"strides": attributes["strides"], "auto_pad": self.pick("VALID", "SAME_UPPER", "SAME_LOWER")}


def make_model(node):
    """Every size of what is fed is unknown."""
    helper = onnx.helper
    names = ["" if value is None else f"x{index}" for index, value in enumerate(node.inputs)]
    given = {name: value for name, value in zip(names, node.inputs, strict=True) if name}
    feeds = {name: np.asarray(value) for name, value in given.items() if not isinstance(value, Fixed)}
    fixed = [onnx.numpy_helper.from_array(np.asarray(x.value), name) for name, x in given.items() if name not in feeds]
    inputs = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape if x.dtype == np.int64 else [None] * x.ndim
        )
        for name, x in feeds.items()
    ]
    outputs = [onnx.ValueInfoProto(name=f"y{index}") for index in range(node.outputs)]
    nodes = [helper.make_node(node.op, names, [output.name for output in outputs], **node.attributes)]
    graph = helper.make_graph(nodes, "draw", inputs, outputs, fixed)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", node.opset)]), feeds


def draw(function):
    DRAWS[function.__name__] = function
    return function


@draw
def broadcasting(d):
    shape, op = d.shape(0), d.pick("Add", "Sub", "Mul", "Div", "Max", "Sum", "Less", "Mod", "Pow", "Where")
    x, y = (d.floats(*d.stretchable(shape)) for _ in range(2))
    if op == "Where":
        return Node(op, [d.floats(*d.stretchable(shape)) > 0, x, y])
    if op == "Mod" or (op in ("Div", "Mul", "Less") and d.number(0, 1)):
        x, y = (np.asarray(x * 9, np.int64), np.asarray(np.where(y < 0, y - 1, y + 1) * 2, np.int64))
    return Node(op, [x, d.either(y)])


@draw
def reductions(d):
    shape = d.shape()
    op = "Reduce" + d.pick("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "LogSumExp", "SumSquare")
    attributes = {"keepdims": d.number(0, 1)}
    if d.number(0, 1):
        return Node(op, [d.floats(*shape)], attributes | {"axes": d.axes(len(shape))}, opset=11)
    return Node(op, [d.floats(*shape), d.pick(None, d.either(d.axes(len(shape))))], attributes)


@draw
def along_an_axis(d):
    shape = d.shape()
    x, axis = d.floats(*shape).round(), d.axis(len(shape))
    ends = {"axis": axis, "keepdims": d.number(0, 1), "select_last_index": d.number(0, 1)}
    return d.pick(
        Node(d.pick("ArgMax", "ArgMin"), [np.where(x > 1, np.float32(d.pick(np.inf, -np.inf)), x)], ends),
        Node(d.pick("Softmax", "LogSoftmax", "Hardmax"), [x], {"axis": axis}, opset=d.pick(11, 13)),
        Node("CumSum", [x, d.either(axis)], {"exclusive": d.number(0, 1), "reverse": d.number(0, 1)}),
        Node("TopK", [x, d.either([d.number(1, shape[axis])])], {"axis": axis, "largest": d.number(0, 1)}, 2),
        Node("Unique", [x], d.pick({}, {"axis": axis}) | {"sorted": d.number(0, 1)}, 4),
        Node("Compress", [x, d.floats(shape[axis]) > 0], {"axis": axis}),
        Node("NonZero", [x]),
        Node("LpNormalization", [x], {"axis": axis, "p": d.number(1, 2)}),
    )


@draw
def slices(d):
    shape = d.shape()
    axes = d.axes(len(shape))

    def bounds():
        return d.either([d.pick(d.number(-7, 7), d.number(-3, 3), 2**63 - 1, 1 - 2**63) for _ in axes])

    steps = d.either([d.pick(1, 1, 2, -1, -2) for _ in axes])
    return Node("Slice", [d.floats(*shape), bounds(), bounds(), d.either(axes), steps])


@draw
def shapes(d):
    shape = d.shape()
    x, rank = d.floats(*shape), len(shape)
    asked = [int(size) for size in d.rng.permutation(shape)]
    asked[d.axis(rank)] = -1
    ones = [axis for axis, size in enumerate(shape) if size == 1]
    return d.pick(
        Node("Reshape", [x, d.either(d.pick(asked, [0, -1], [-1]))]),
        Node("Flatten", [x], {"axis": d.number(-rank, rank)}),
        Node("Unsqueeze", [x, d.either(d.axes(rank + 1)[:2])]),
        Node("Squeeze", [x, d.either(ones[:1]) if ones else None]),
        Node("Expand", [d.floats(*d.stretchable(shape)), d.either(d.stretchable([2, *shape]), np.int64)]),
        Node("Tile", [x, d.either(d.numbers(rank, 0, 3))]),
        Node("Transpose", [x], {"perm": [int(axis) for axis in d.rng.permutation(rank)]}),
        Node("Concat", [x, d.either(x), x], {"axis": d.axis(rank)}),
        Node("Split", [x, d.either([1, shape[-1] - 1])], {"axis": -1}, 2),
        Node("Shape", [x], {"start": d.number(-5, 5), "end": d.number(-5, 5)}),
        Node("OneHot", [np.asarray(x * 3, np.int64), d.either(4), d.floats(2)], {"axis": d.axis(rank + 1)}),
    )


@draw
def pads(d):
    shape, mode = d.numbers(d.number(1, 3), 4, 6), d.pick("constant", "reflect", "edge", "wrap")
    margins = d.numbers(2 * len(shape), -1 if mode == "constant" else 0, 3)
    return Node("Pad", [d.floats(*shape), d.either(margins), d.pick(None, d.floats())], {"mode": mode})


@draw
def gathers(d):
    shape = d.shape()
    x, axis = d.floats(*shape), d.axis(len(shape))
    own = d.rng.integers(-shape[axis], shape[axis], [d.number(1, size) for size in shape])
    depth = d.number(1, len(shape))
    deep = np.stack([d.rng.integers(-size, size, (2, 3)) for size in shape[:depth]], -1)
    reduction = {"reduction": d.pick("add", "mul", "max", "min")}
    return d.pick(
        Node("Gather", [x, d.either(d.rng.integers(-shape[axis], shape[axis], d.shape(0, 2)))], {"axis": axis}),
        Node("GatherElements", [x, d.either(own)], {"axis": axis}),
        Node("GatherND", [x, d.either(deep)]),
        Node("ScatterElements", [x, d.either(own), d.floats(*own.shape)], {"axis": axis} | reduction),
        Node("ScatterND", [x, d.either(deep), d.floats(2, 3, *shape[depth:])], reduction),
    )


@draw
def products(d):
    batch, (m, k, n) = d.shape(0, 2), (d.pick(1, 2, 5, 37, 130) for _ in range(3))
    left, right = d.pick([k], [*d.stretchable(batch), m, k]), d.pick([k], [k, n], [*d.stretchable(batch), k, n])
    a, b = d.number(0, 1), d.number(0, 1)
    factors = [d.floats(*[m, k][:: 1 - 2 * a]), d.either(d.floats(*[k, n][:: 1 - 2 * b]))]
    return d.pick(
        Node("MatMul", [d.floats(*left), d.either(d.floats(*right))]),
        Node(
            "Gemm", [*factors, d.floats(*d.stretchable([m, n]))], {"transA": a, "transB": b, "alpha": 0.5, "beta": 2.0}
        ),
        Node("Einsum", [d.floats(2, m, k), d.floats(k, n), d.floats(n, 3)], {"equation": "...mk, kn, nj"}),
    )


@draw
def convolutions(d):
    rank, groups = d.number(1, 3), d.pick(1, 1, 2, 6)
    inputs, outputs, taps = d.pick(1, 3, 20), d.pick(1, 2, 35), d.numbers(rank, 1, 3)
    x = d.floats(d.number(1, 2), inputs * groups, *d.numbers(rank, 5, 9))
    attributes, bias = d.window(rank, taps) | {"group": groups}, d.pick(None, d.either(d.floats(outputs * groups)))
    if d.number(0, 1):
        return Node("Conv", [x, d.either(d.floats(outputs * groups, inputs, *taps)), bias], attributes)
    if "pads" in attributes:
        attributes["output_padding"] = [d.number(0, stride - 1) for stride in attributes["strides"]]
    else:
        attributes["strides"] = [min(pair) for pair in zip(attributes["strides"], taps, strict=True)]
    return Node("ConvTranspose", [x, d.either(d.floats(inputs * groups, outputs, *taps)), bias], attributes)


@draw
def pooling(d):
    rank = d.number(1, 3)
    taps, x = d.numbers(rank, 1, 3), d.floats(2, 3, *d.numbers(rank, 5, 9))
    attributes = d.window(rank, taps) | {"kernel_shape": taps}
    if "pads" in attributes:
        attributes["ceil_mode"] = d.number(0, 1)
    else:
        attributes["strides"] = [min(pair) for pair in zip(attributes["strides"], taps, strict=True)]
    undilated = {name: value for name, value in attributes.items() if name != "dilations"}
    return d.pick(
        Node("MaxPool", [x], attributes | {"storage_order": d.number(0, 1)}, d.number(1, 2)),
        Node("AveragePool", [x], attributes),
        Node("AveragePool", [x], undilated | {"count_include_pad": 1}),
        Node("LpPool", [x], attributes | {"p": d.number(1, 3)}),
        Node(d.pick("GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool"), [x]),
    )


@draw
def normalization(d):
    shape = [2, 6, *d.shape(1, 2)]
    x, axis = d.floats(*shape), d.axis(len(shape))
    channels = [d.either(d.floats(6)) for _ in range(3)]
    return d.pick(
        Node("BatchNormalization", [x, *channels, d.floats(6) ** 2]),
        Node("InstanceNormalization", [x, *channels[:2]], tolerance=1e-3),
        Node("LayerNormalization", [x, d.floats(*shape[axis:]), d.floats(*shape[axis:])], {"axis": axis}, 3, 21, 1e-3),
        Node("LRN", [d.floats(2, 6, 3, 3)], {"size": d.pick(1, 3, 5), "alpha": 0.3}),
    )


@draw
def recurrent(d):
    op, gates, count = d.pick(("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3))
    direction = d.pick("forward", "reverse", "bidirectional")
    sides, steps, batch, size, units = 1 + (direction == "bidirectional"), *d.numbers(3, 1, 5), d.pick(1, 3, 20)
    weights = [d.either(d.floats(sides, gates * units, depth) / 2) for depth in (size, units)]
    more = [d.either(d.floats(sides, 2 * gates * units)), np.int32(d.numbers(batch, 0, steps))]
    more += [d.floats(sides, batch, units) for _ in range(1 + (op == "LSTM"))]
    attributes = {"hidden_size": units, "direction": direction} | d.pick({}, {"clip": 0.8})
    if op == "LSTM":
        more.append(d.floats(sides, 3 * units))
        attributes["input_forget"] = d.number(0, 1)
    if op == "GRU":
        attributes["linear_before_reset"] = d.number(0, 1)
    if d.number(0, 1):
        attributes["activations"] = [d.pick("Tanh", "Sigmoid", "Softsign") for _ in range(count * sides)]
    inputs = [d.floats(steps, batch, size), *weights, *(d.pick(None, each) for each in more)]
    return Node(op, inputs, attributes, 2 + (op == "LSTM"))


@draw
def resizing(d):
    x, mode = d.floats(1, 2, *d.numbers(2, 2, 9)), d.pick("nearest", "linear", "cubic")
    scales = d.either([1, 1, d.pick(0.5, 1, 2, 3), d.pick(0.75, 1, 1.5, 2)], np.float32)
    if mode != "cubic" and not d.number(0, 3):
        return Node("Resize", [x, scales], {"mode": mode}, opset=10)
    mapping = d.pick("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "half_pixel_symmetric")
    attributes = {"mode": mode, "coordinate_transformation_mode": mapping}
    attributes["nearest_mode"] = d.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    if mode == "cubic":
        attributes["exclude_outside"] = d.number(0, 1)
    if d.number(0, 1):
        return Node("Resize", [x, None, scales], attributes)
    return Node("Resize", [x, None, None, d.either([1, 2, *d.numbers(2, 2, 12)])], attributes)


@draw
def sampling(d):
    x = d.floats(2, 3, 7, 6)
    ways = {"mode": d.pick("linear", "nearest", "cubic"), "padding_mode": d.pick("zeros", "border", "reflection")}
    corners = np.sort(d.floats(4, 2, 2) * 3 + 3, 1).reshape(4, 4)
    bins = {"output_height": 2, "output_width": 3, "sampling_ratio": d.number(0, 2), "mode": d.pick("avg", "max")}
    limits = [d.either([d.number(0, 5)]), d.either([0.3], np.float32), d.pick(None, np.float32([0]))]
    return d.pick(
        Node("GridSample", [x, d.floats(2, 4, 3, 2)], ways | {"align_corners": d.number(0, 1)}),
        Node("RoiAlign", [x, corners, np.array(d.numbers(4, 0, 1))], bins),
        Node("MaxRoiPool", [x, np.insert(corners, 0, 1, 1)], {"pooled_shape": [2, 3], "spatial_scale": 0.8}),
        Node("NonMaxSuppression", [d.floats(2, 9, 4), d.floats(2, 3, 9), *limits]),
    )


@draw
def integer_products(d):
    left, right = d.pick((np.uint8, np.int8), (np.uint8, np.uint8), (np.int8, np.int8))
    m, k, n = d.pick(1, 2, 7, 50), d.pick(3, 8, 64, 388), d.pick(1, 19, 70, 130)
    # Without VNNI, ONNX Runtime's products saturate unless one factor has seven bits.
    x, weights = d.bytes(left, 2, m, k) // 2, d.either(d.bytes(right, k, n) // 2)
    zeros = [d.either(d.bytes(left)), d.either(d.bytes(right, *d.pick([], [n])))]
    if d.number(0, 1):
        return Node("MatMulInteger", [x, weights, *zeros])
    groups, taps = d.pick(1, 2), d.numbers(2, 1, 3)
    image, filters = d.bytes(left, 1, 8 * groups, 9, 11) // 2, d.either(d.bytes(right, 22, 8, *taps) // 2)
    attributes, scale = d.window(2, taps) | {"group": groups}, Fixed(np.float32(0.05))
    if d.number(0, 1):
        return Node("ConvInteger", [image, filters, zeros[0], d.either(d.bytes(right))], attributes)
    inputs = [image, scale, zeros[0], filters, d.either(d.floats(22) ** 2 / 99), Fixed(np.zeros(22, right))]
    return Node("QLinearConv", [*inputs, scale, zeros[0], np.int32(d.numbers(22, -99, 99))], attributes, tolerance=0.01)


@draw
def signals(d):
    x = d.floats(2, d.number(8, 30), d.number(1, 2))
    one_sided = {"onesided": d.number(0, 1) if x.shape[2] == 1 else 0}
    return d.pick(
        Node("DFT", [x, d.pick(None, d.either(d.number(4, 40)))], d.pick(one_sided, {"inverse": 1}), tolerance=1e-3),
        Node("STFT", [x[..., :1], d.either(d.number(1, 4)), d.either(d.floats(8))], one_sided),
    )
