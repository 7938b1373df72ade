"""Draws for element-wise ops, reductions, products and random numbers."""

import numpy as np
import tensorflow as tf
from draw import ANY, FLOATS, INDICES, INTEGERS, NUMBERS, REALS, WIDE_FLOATS, draws, raw


def elementwise(names, dtypes, *parameters, broadcast=True):
    @draws(*names.split())
    def draw_elementwise(d, op):
        shape, dtype = d.shape(), d.pick(dtypes)
        shapes = [shape] + [d.broadcastable(shape) if broadcast else shape for _ in parameters[1:]]
        d.rng.shuffle(order := list(parameters))
        return op(**{name: d.tensor(own, dtype, edges=True) for name, own in zip(order, shapes, strict=True)})


elementwise("Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Erfc Exp Expm1 Floor IsFinite IsInf", FLOATS, "x")
elementwise("Inv IsNan Lgamma Log Log1p Reciprocal Rint Rsqrt Sigmoid Sin Sinh Sqrt Tan Tanh", FLOATS, "x")
# TensorFlow's Round kernel gives zero for every int32, and tf.round never calls it on integers.
elementwise("Round", FLOATS, "x")
elementwise("Abs Neg Sign Square", REALS, "x")
elementwise("OnesLike ZerosLike", ANY, "x")
elementwise("Identity PreventGradient Snapshot StopGradient", ANY, "input")
elementwise("LogicalNot", [tf.bool], "x")
elementwise("Elu Selu Softplus Softsign", FLOATS, "features")
elementwise("Relu Relu6", REALS, "features")
elementwise("Add AddV2", NUMBERS, "x", "y")
elementwise("Div FloorDiv FloorMod Maximum Minimum Mod Mul Pow SquaredDifference Sub TruncateDiv", REALS, "x", "y")
elementwise("TruncateMod", REALS, "x", "y")
elementwise("Invert", INTEGERS, "x")
elementwise("Conj", [tf.complex64, tf.complex128], "input")
elementwise("Greater GreaterEqual Less LessEqual", REALS, "x", "y")
elementwise("Equal NotEqual", [*REALS, tf.bool], "x", "y")
elementwise("Atan2 DivNoNan MulNoNan RealDiv Xdivy Xlog1py Xlogy", FLOATS, "x", "y")
elementwise("BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift", INTEGERS, "x", "y")
elementwise("LogicalAnd LogicalOr", [tf.bool], "x", "y")
elementwise("InvGrad ReciprocalGrad RsqrtGrad SigmoidGrad SqrtGrad TanhGrad", FLOATS, "y", "dy", broadcast=False)
elementwise("EluGrad SeluGrad", FLOATS, "gradients", "outputs", broadcast=False)
elementwise("Relu6Grad ReluGrad SoftplusGrad SoftsignGrad", FLOATS, "gradients", "features", broadcast=False)


@draws("LeakyRelu", "LeakyReluGrad")
def leaky_relu(d, op):
    shape, dtype = d.shape(), d.pick(FLOATS)
    names = ["features", "gradients"] if d.op_name.endswith("Grad") else ["features"]
    return op(alpha=d.pick([0.2, 0.01, 1.5, -0.5]), **{name: d.tensor(shape, dtype, edges=True) for name in names})


@draws("AddN")
def add_n(d, op):
    shape, dtype = d.shape(), d.pick(NUMBERS)
    return op(inputs=[d.tensor(shape, dtype, edges=True) for _ in range(d.between(1, 4))])


@draws("Cast")
def cast(d, op):
    source, target = d.pick([*REALS, tf.bool]), d.pick([*REALS, tf.bool])
    # A float that an integer cannot hold has no defined result.
    to_integer = source.is_floating and target.is_integer
    values = d.values(d.shape(), source, edges=not to_integer)
    return op(x=d.operand(np.abs(values) if to_integer and target.is_unsigned else values, source), DstT=target)


@draws("ClipByValue")
def clip(d, op):
    shape, dtype = d.shape(), d.pick(NUMBERS)
    low, high = (d.tensor(d.pick([shape, []]), dtype) for _ in range(2))
    return op(t=d.tensor(shape, dtype, edges=True), clip_value_min=low, clip_value_max=high)


@draws("CheckNumerics", "CheckNumericsV2")
def check_numerics(d, op):
    return op(tensor=d.tensor(d.shape(), d.pick(FLOATS), edges=True), message="checked")


@draws("Assert")
def assertion(d, op):
    value = d.tensor(d.shape(), d.pick(WIDE_FLOATS))
    with tf.control_dependencies([op(condition=d.tensor([], tf.bool), data=[tf.constant("is false"), value])]):
        return tf.identity(value)


@draws("Select", "SelectV2")
def select(d, op):
    shape, dtype = d.shape(), d.pick(ANY)
    if d.op_name == "Select":
        shapes = [d.pick([shape, shape[:1], []]), shape, shape]
    else:
        shapes = [d.broadcastable(shape) for _ in range(3)]
    return op(condition=d.tensor(shapes[0], tf.bool), **two_branches(d, shapes[1:], dtype))


def two_branches(d, shapes, dtype):
    names = "xy" if d.op_name == "Select" else "te"
    return {name: d.tensor(shape, dtype) for name, shape in zip(names, shapes, strict=True)}


@draws("All", "Any", "Max", "Mean", "Min", "Prod", "Sum")
def reduction(d, op):
    shape = d.shape()
    # TensorFlow rounds a long sum of 16-bit floats too often to compare with.
    exact = d.op_name in ("Max", "Min") or np.prod(shape) <= 4
    dtypes = {"All": [tf.bool], "Any": [tf.bool]}.get(d.op_name, REALS if exact else WIDE_FLOATS * 2 + INTEGERS)
    axes = [axis - d.pick([0, len(shape)]) for axis in d.rng.permutation(len(shape)) if d.chance(0.6)]
    axes = d.axis(len(shape)) if d.chance(0.25) else axes
    return op(input=d.tensor(shape, d.pick(dtypes), edges=True), axis=d.constant(axes), keep_dims=d.chance())


@draws("EuclideanNorm")
def euclidean_norm(d, op):
    shape = d.shape()
    axes = [axis for axis in range(len(shape)) if d.chance(0.6)]
    dtype = d.pick([*WIDE_FLOATS, *INDICES, tf.complex64])
    return op(input=d.tensor(shape, dtype), axis=d.constant(axes), keep_dims=d.chance())


@draws("Cross")
def cross(d, op):
    shape, dtype = [*d.shape(0, 2), 3 + d.chance(0.1)], d.pick(WIDE_FLOATS + INTEGERS)
    return op(a=d.tensor(shape, dtype), b=d.tensor(shape, dtype))


@draws("ApproximateEqual")
def approximate_equal(d, op):
    shape, dtype = d.shape(), d.pick(WIDE_FLOATS)
    x, y = d.tensor(shape, dtype, edges=True), d.tensor(d.pick([shape] * 9 + [[2]]), dtype, edges=True)
    return op(x=x, y=y, tolerance=d.pick([1e-5, 0.505, 2.005]))


@draws("SparseMatMul")
def sparse_hint_matmul(d, op):
    (rows, inner, columns), flip_a, flip_b = d.shape(3, 3), d.chance(), d.chance()
    # With one bfloat16 matrix TensorFlow may round the other too, so these numbers need no rounding.
    a, b = (
        d.operand(np.round(d.values(shape, tf.float32)), d.pick([tf.float32, tf.bfloat16]))
        for shape in ([inner, rows] if flip_a else [rows, inner], [columns, inner] if flip_b else [inner, columns])
    )
    return op(a=a, b=b, transpose_a=flip_a, transpose_b=flip_b, a_is_sparse=d.chance(), b_is_sparse=d.chance())


@draws("DeviceIndex")
def device_index(d, op):
    return op(device_names=list(d.rng.permutation(["CPU", "GPU", "TPU"])[: d.between(1, 3)]))


@draws("DeepCopy", "GuaranteeConst")
def copy(d, op):
    return op(**{"x" if d.op_name == "DeepCopy" else "input": d.tensor(d.shape(), d.pick(ANY))})


@draws("ArgMax", "ArgMin")
def arg_extreme(d, op):
    shape, dtype = d.shape(1), d.pick([*REALS, tf.bool])
    values = d.operand(np.round(d.values(shape, dtype).astype(np.float64)), dtype)
    return op(input=values, dimension=d.constant(d.axis(len(shape))), output_type=d.pick(INDICES))


@draws("Cumprod", "Cumsum")
def scan(d, op):
    shape = d.shape(1)
    values = d.tensor(shape, d.pick(REALS if max(shape) <= 4 else WIDE_FLOATS), edges=True)
    return op(x=values, axis=d.constant(d.axis(len(shape))), exclusive=d.chance(), reverse=d.chance())


@draws("L2Loss")
def l2_loss(d, op):
    return op(t=d.tensor(d.shape(), d.pick(WIDE_FLOATS)))


@draws("SegmentSum")
def segment_sum(d, op):
    shape = d.shape(1)
    ids = d.rng.integers(0, 5, shape[0])
    ids = ids if d.chance(0.1) else np.sort(ids)
    return op(data=d.tensor(shape, d.pick(WIDE_FLOATS + INTEGERS)), segment_ids=d.operand(ids, d.pick(INDICES)))


@draws("UnsortedSegmentMax", "UnsortedSegmentSum")
def unsorted_segments(d, op):
    shape, count = d.shape(1), d.size()
    ids = d.indices(shape[: d.between(0, len(shape))], count)
    return op(data=d.tensor(shape, d.pick(WIDE_FLOATS + INTEGERS)), segment_ids=ids, num_segments=d.sizes(count))


@draws("Range")
def arange(d, op):
    dtype = d.pick(WIDE_FLOATS + INDICES)
    start, limit, delta = (d.values([], dtype) for _ in range(3))
    delta = np.copysign(delta, limit - start) if d.chance(0.9) else delta
    start, limit, delta = (d.operand(value, dtype, constant=0.5) for value in (start, limit, delta))
    return op(start=start, limit=limit, delta=delta)


@draws("LinSpace")
def linspace(d, op):
    dtype = d.pick(WIDE_FLOATS)
    return op(start=d.tensor([], dtype), stop=d.tensor([], dtype), num=d.sizes(d.size()))


def matrices(d, batch, rows, columns, dtype, transposed):
    return d.tensor([*batch, columns, rows] if transposed else [*batch, rows, columns], dtype)


@draws("MatMul")
def matmul(d, op):
    rows, inner, columns, flip_a, flip_b = d.size(), d.size(), d.size(), d.chance(), d.chance()
    dtype = d.pick(FLOATS + INDICES if inner <= 4 else WIDE_FLOATS)
    a, b = matrices(d, [], rows, inner, dtype, flip_a), matrices(d, [], inner + d.chance(0.04), columns, dtype, flip_b)
    return op(a=a, b=b, transpose_a=flip_a, transpose_b=flip_b)


@draws("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
def batch_matmul(d, op):
    rows, inner, columns, flip_x, flip_y = d.size(), d.size(), d.size(), d.chance(), d.chance()
    batch, dtype = d.shape(0, 2), d.pick(FLOATS + INDICES if inner <= 4 else WIDE_FLOATS)
    first, second = (batch if d.op_name == "BatchMatMul" else d.broadcastable(batch) for _ in range(2))
    x, y = matrices(d, first, rows, inner, dtype, flip_x), matrices(d, second, inner, columns, dtype, flip_y)
    return op(x=x, y=y, adj_x=flip_x, adj_y=flip_y, **({"Tout": dtype} if d.op_name.endswith("V3") else {}))


@draws("Einsum")
def einsum(d, op):
    equations = """ab,bc->ac abc,cd->abd bij,bjk->bik a,b->ab a,a-> ab,ab->a aecd,abcd->acbe ab,cd->da ,a->a
        ...ab,...bc->...ac a...b,b->...a ab->ba abc->b aa->a aa-> a->aa ...a->... aab,bc->ac"""
    equation, dtype, batch = d.pick(equations.split()), d.pick(WIDE_FLOATS + INDICES), d.shape(0, 2)
    sizes = {label: [d.size()] if label in "ab" else [d.between(1, 4)] for label in "abcdeijk"}
    operands = []
    for labels in equation.split("->")[0].replace("...", ".").split(","):
        sizes["."] = d.broadcastable(batch)
        operands.append(d.tensor([size for label in labels for size in sizes[label]], dtype))
    return op(inputs=operands, equation=equation)


def seed(d):
    return d.tensor([2], d.pick(INDICES), edges=True)


@draws("StatelessRandomNormal", "StatelessTruncatedNormal", "StatelessRandomUniform")
def stateless_uniform(d, op):
    return op(shape=d.sizes(d.shape()), seed=seed(d), dtype=d.pick(FLOATS))


@draws("StatelessRandomGetKeyCounter")
def key_and_counter(d, op):
    return op(seed=seed(d))


@draws("StatelessRandomGetAlg", "StatelessRandomUniformV2")
def stateless_uniform_v2(d, _):
    key, counter = d.tensor([1], tf.uint64, edges=True), d.tensor([2], tf.uint64, edges=True)
    algorithm = raw.StatelessRandomGetAlg() if d.op_name.endswith("Alg") else d.pick([1, 3])
    shape = d.sizes(d.shape())
    return raw.StatelessRandomUniformV2(shape=shape, key=key, counter=counter, alg=algorithm, dtype=d.pick(FLOATS))


def bounds(d):
    """Now and then the range is empty, or wider than a signed integer can hold."""
    dtype, low = d.pick(INDICES), d.between(-9, 9)
    low, high = (dtype.min + 1, dtype.max) if d.chance(0.2) else (low, low + d.between(0, 12))
    return {"minval": d.operand(low, dtype), "maxval": d.operand(high, dtype)}


def words(d):
    return {"dtype": d.pick([tf.int32, tf.int64, tf.uint32, tf.uint64])}


@draws("StatelessRandomUniformFullInt", "StatelessRandomUniformInt")
def stateless_integers(d, op):
    return op(shape=d.sizes(d.shape()), seed=seed(d), **(words if "Full" in d.op_name else bounds)(d))


@draws("StatelessRandomNormalV2", "StatelessTruncatedNormalV2")
@draws("StatelessRandomUniformFullIntV2", "StatelessRandomUniformIntV2")
def keyed(d, op):
    key, counter = d.tensor([1], tf.uint64, edges=True), d.tensor([2], tf.uint64, edges=True)
    more = {"dtype": d.pick(FLOATS)} if "Normal" in d.op_name else (words if "Full" in d.op_name else bounds)(d)
    return op(shape=d.sizes(d.shape()), key=key, counter=counter, alg=1, **more)


@draws("RandomUniformInt")
def uniform_integers(d, op):
    return op(shape=d.sizes(d.shape()), seed=d.between(1, 2**40), seed2=d.between(0, 2**40), **bounds(d))


@draws("Multinomial", "StatelessMultinomial")
def multinomial(d, op):
    # So few rows that TensorFlow does not share them among threads.
    logits = d.tensor([d.between(0, 3), d.between(1, 5)], d.pick(WIDE_FLOATS), edges=True)
    chosen = seed(d) if d.op_name.startswith("Stateless") else d.between(1, 2**40)
    return op(logits=logits, num_samples=d.sizes(d.between(0, 5), tf.int32), seed=chosen, output_dtype=d.pick(INDICES))


@draws("InTopKV2")
def in_top_k(d, op):
    rows, classes, dtype = d.size(), d.size(), d.pick(INDICES)
    scores, targets = d.tensor([rows, classes], tf.float32, edges=True), d.indices([rows], classes, dtype)
    return op(predictions=scores, targets=targets, k=d.sizes(d.between(0, 5), dtype))


@draws("LowerBound", "UpperBound")
def bound(d, op):
    rows, dtype = d.size(), d.pick(WIDE_FLOATS + INDICES)
    ordered = d.operand(np.sort(d.values([rows, d.size()], dtype, edges=True)), dtype)
    return op(sorted_inputs=ordered, values=d.tensor([rows, d.size()], dtype, edges=True), out_type=d.pick(INDICES))


@draws("Bitcast")
def bitcast(d, op):
    # Through the target and on to bytes, which compare exactly whatever they mean.
    source, target = d.pick(NUMBERS), d.pick(NUMBERS)
    parts = [target.size // source.size + d.chance(0.05)] if target.size > source.size else []
    return op(input=op(input=d.tensor(d.shape(0, 3) + parts, source), type=target), type=tf.uint8)


@draws("RandomStandardNormal", "RandomUniform", "TruncatedNormal")
def uniform(d, op):
    return op(shape=d.sizes(d.shape()), dtype=d.pick(FLOATS), seed=d.between(1, 2**40), seed2=d.between(0, 2**40))
