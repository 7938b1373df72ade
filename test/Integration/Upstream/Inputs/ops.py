"""Upstream's compound ops, and what its vectoriser writes."""

import numpy as np
from running import check, finish, normal, transform, type_of


def function(inputs, result, body, dynamic=False):
    """The arguments are %0, %1 and so on, of the types !t0, !t1. The body gives %r, of the type !r."""
    aliases = "".join(f"!t{number} = {type_of(array, dynamic)}\n" for number, array in enumerate(inputs))
    arguments = ", ".join(f"%{number}: !t{number}" for number in range(len(inputs)))
    return f"""{aliases} !r = {type_of(result, dynamic)}
      module attributes {{transform.with_named_sequence}} {{ func.func @main({arguments}) -> !r {{
      %c0 = arith.constant 0 : index %c1 = arith.constant 1 : index %c2 = arith.constant 2 : index
      %pad = arith.constant 7.0 : f32 {body} return %r : !r }} }}"""


def case(name, inputs, want, body, dynamic=False):
    check(name, function(inputs, want, body, dynamic), inputs, want)


x = normal(5, 7)
weights = np.exp(x - x.max(0))
tiles = np.pad(x, [(0, 1), (0, 1)], constant_values=7).reshape(3, 2, 2, 4).transpose(2, 0, 3, 1)
for dynamic in False, True:
    body = "%r = linalg.softmax dimension(0) ins(%0 : !t0) outs(%0 : !t0) -> !r"
    case("softmax", [x + 100], weights / weights.sum(0), body, dynamic)
    layout = "outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = " + ("[%a, %b]" if dynamic else "[4, 2]")
    sizes = "%c3 = arith.constant 3 : index %a = tensor.dim TILES, %c2 : TYPE %b = tensor.dim TILES, %c3 : TYPE "
    pack = sizes.replace("TILES", "%1").replace("TYPE", "!t1")
    pack += f"%r = linalg.pack %0 padding_value(%pad : f32) {layout} into %1 : !t0 -> !r"
    case("pack", [x, tiles * 0], tiles, pack, dynamic)
    unpack = sizes.replace("TILES", "%0").replace("TYPE", "!t0") + f"%r = linalg.unpack %0 {layout} into %1 : !t0 -> !r"
    case("unpack", [tiles, x * 0], x, unpack, dynamic)
check("pack_too_few", function([x, tiles], tiles, pack, True), [x, tiles[:1]], "tiles cover 4 entries")
check("unpack_too_few", function([tiles, x], x, unpack, True), [tiles[:1], x], "tiles cover 4 entries")

cube = normal(3, 4, 5)
at = np.array([[[2, 4], [0, 1]], [[1, 0], [2, 3]]], "int32")
parts = cube[at[..., 0], :, at[..., 1]]
gather = "%r = tensor.gather %0[%1] gather_dims([0, 2]) : (!t0, !t1) -> !r"
scatter = "%r = tensor.scatter %0 into %1[%2] scatter_dims([0, 2]) unique : (!t0, !t1, !t2) -> !r"
case("gather", [cube, at], parts, gather)
case("gather_keeping_dims", [cube, at.astype("int64")], parts[:, :, None, :, None], gather)
case("gather_nothing", [cube, at[:0]], parts[:0], gather)
doubled = cube.copy()
doubled[at[..., 0], :, at[..., 1]] *= 2
case("scatter", [parts * 2, cube, at], doubled, scatter)
for wrong, message in (at + 1, "index 3 is out of range"), (at - 1, "index -1 is out of range"):
    check("gather_outside", function([cube, at], parts, gather), [cube, wrong], message)
    check("scatter_outside", function([parts, cube, at], cube, scatter), [parts, cube, wrong], message)
case("bitcast", [x], x.view("int32"), "%r = tensor.bitcast %0 : !t0 to !r")

# Winograd's three transforms make up a convolution.
image, kernel = normal(1, 6, 6, 2), normal(3, 3, 3, 2)
windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3), (1, 2))
convolved = np.einsum("nhwcij,fijc->nhwf", windows, kernel)


def scheduled(text, op, steps):
    """`text` after the transform dialect has applied `steps` to its `op`, which they know as %op."""
    script = f"""transform.named_sequence @__transform_main(%root: !transform.any_op) {{
      %op = transform.structured.match ops{{["{op}"]}} in %root : (!transform.any_op) -> !transform.any_op
      {steps} transform.yield }} }}"""
    return transform(text.rstrip()[:-1] + script, "--transform-interpreter", "--test-transform-dialect-erase-schedule")


inputs = [image, kernel, convolved * 0]
body = "%r = linalg.conv_2d_nhwc_fhwc ins(%0, %1 : !t0, !t1) outs(%2 : !t2) -> !r"
steps = "%w = transform.structured.winograd_conv2d %op {fmr = 1 : i32} : (!transform.any_op) -> !transform.any_op"
check("winograd", scheduled(function(inputs, convolved, body), "linalg.conv_2d_nhwc_fhwc", steps), inputs, convolved)

WRITE = " %r = vector.transfer_write %v, %1[%c0, %c0] : vector<4x4xf32>, !r"
blank = np.zeros((4, 4), "float32")
padded = np.pad(x, [(0, 4), (0, 4)], constant_values=7)
READS = {
    "past_the_end": ("%c5 = arith.constant 5 : index %v = READ[%c2, %c5], %pad : TYPES", padded[2:6, 5:9]),
    "transposed": (
        "%v = READ[%c2, %c1], %pad {permutation_map = affine_map<(i, j) -> (j, i)>} : TYPES",
        padded[2:6, 1:5].T,
    ),
    "broadcast": (
        "%v = READ[%c0, %c1], %pad {in_bounds = [true, true], permutation_map = affine_map<(i, j) -> (0, i)>} : TYPES",
        np.tile(x[:4, 1], (4, 1)),
    ),
    "masked": (
        "%m = vector.create_mask %c1, %c2 : vector<4x4xi1> %v = READ[%c0, %c0], %pad, %m : TYPES",
        np.pad(x[:1, :2], [(0, 3), (0, 2)], constant_values=7),
    ),
    "rearranged": (
        """%a = READ[%c0, %c0], %pad : !t0, vector<2x8xf32> %b = vector.transpose %a, [1, 0] : vector<2x8xf32> to
        vector<8x2xf32> %v = vector.shape_cast %b : vector<8x2xf32> to vector<4x4xf32>""",
        padded[:2, :8].T.reshape(4, 4),
    ),
    "math": (
        "%a = READ[%c0, %c0], %pad : TYPES %b = math.tanh %a : !v %v = math.exp %b : !v",
        np.exp(np.tanh(x[:4, :4])),
    ),
    "bfloat16": (
        """%a = READ[%c0, %c0], %pad : TYPES %h = arith.truncf %a : !v to vector<4x4xbf16>
        %d = arith.divf %h, %h : vector<4x4xbf16> %v = arith.extf %d : vector<4x4xbf16> to !v""",
        blank + 1,
    ),
    "library_math": ("%a = READ[%c0, %c0], %pad : TYPES %v = math.atan %a : !v", np.arctan(x[:4, :4])),
    "scan": (
        """%a = READ[%c0, %c0], %pad : TYPES %z = arith.constant dense<0.0> : vector<4xf32>
        %v, %last = vector.scan <add>, %a, %z {inclusive = true, reduction_dim = 1} : !v, vector<4xf32>""",
        x[:4, :4].cumsum(1),
    ),
    "outer_product": (
        """%a = READ[%c0, %c0], %pad : !t0, vector<4xf32>
        %v = vector.outerproduct %a, %a : vector<4xf32>, vector<4xf32>""",
        np.outer(x[0, :4], x[0, :4]),
    ),
}
for name, (body, want) in READS.items():
    body = body.replace("READ", "vector.transfer_read %0").replace("TYPES", "!t0, !v")
    case(name, [x, blank], want, body.replace("!v", "vector<4x4xf32>") + WRITE)

# The vector is as large as the tensor, but is written across it.
body = """%v = vector.broadcast %pad : f32 to vector<5x7xf32>
  %r = vector.transfer_write %v, %0[%c0, %c0] {permutation_map = affine_map<(i, j) -> (j, i)>} : vector<5x7xf32>, !r"""
case("written_across", [x], np.where(np.arange(7) < 5, 7, x), body)

CORNER = """%part = tensor.extract_slice %0[1, 1] [2, 2] [1, 1] : !t0 to tensor<2x2xf32>
  %at = arith.constant dense<[3, 2, 1, 0]> : vector<4xi32> %all = vector.constant_mask [4] : vector<4xi1>
  %z = arith.constant dense<0.0> : vector<4xf32>
  %v = vector.gather %part[%c0, %c0] [%at], %all, %z
    : tensor<2x2xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  %up = vector.step : vector<4xindex>
  %new = vector.scatter %part[%c0, %c0] [%up], %all, %v
    : tensor<2x2xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> -> tensor<2x2xf32>
  %r = tensor.insert_slice %new into %0[1, 1] [2, 2] [1, 1] : tensor<2x2xf32> into !r"""
turned = x.copy()
turned[1:3, 1:3] = x[2:0:-1, 2:0:-1]
case("gather_and_scatter_in_a_view", [x], turned, CORNER)


def generic(maps, kinds, inputs, output, body):
    """A kernel from the first `inputs` arguments to the next. `maps` has the subscripts of each."""
    loops = ", ".join("ijk"[: len(kinds)])
    maps = ", ".join(f"affine_map<({loops}) -> ({', '.join(part)})>" for part in maps.split(","))
    kinds = ", ".join('"parallel"' if kind == "p" else '"reduction"' for kind in kinds)
    scalars = ", ".join(f"%x{number}: {element}" for number, element in enumerate([*inputs, output]))
    operands = ", ".join(f"%{number}" for number in range(len(inputs)))
    types = ", ".join(f"!t{number}" for number in range(len(inputs)))
    return f"""%r = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}} ins({operands} : {types})
      outs(%{len(inputs)} : !r) {{ ^bb0({scalars}): {body} linalg.yield %y : {output} }} -> !r"""


y, table, rows = normal(7, 6), normal(9, 3), np.array([8, 0, 3, 3, 5], "int32")
KERNELS = {
    "matmul": ([x, y, x @ y], 2 * x @ y, "%r = linalg.matmul ins(%0, %1 : !t0, !t1) outs(%2 : !t2) -> !r", [8, 8, 8]),
    "row_maximum": (
        [x, x[:, 0]],
        x.max(1),
        generic("ij,i", "pr", ["f32"], "f32", "%y = arith.maximumf %x0, %x1 : f32"),
        [8, 8],
    ),
    "total": (
        [x, np.zeros((), "float32")],
        x.sum(),
        generic("ij,", "rr", ["f32"], "f32", "%y = arith.addf %x0, %x1 : f32"),
        [8, 8],
    ),
    "transpose": ([x, x.T * 0], -x.T, generic("ji,ij", "pp", ["f32"], "f32", "%y = arith.negf %x0 : f32"), [8, 8]),
    "booleans": (
        [x > 0, x, x > 0],
        (x > 0) ^ (x < 7),
        generic(
            "ij,ij,ij", "pp", ["i1", "f32"], "i1", "%b = arith.cmpf olt, %x1, %pad : f32 %y = arith.xori %x0, %b : i1"
        ),
        [8, 8],
    ),
}
for name, (inputs, want, body, sizes) in KERNELS.items():
    op = "linalg.matmul" if name == "matmul" else "linalg.generic"
    masked = f"transform.structured.vectorize %op vector_sizes {sizes} : !transform.any_op"
    handles = ", ".join(["!transform.any_op"] * (len(sizes) + 1))
    tiled = f"""%tile, %loops:{len(sizes)} = transform.structured.tile_using_for %op tile_sizes {[4] * len(sizes)}
      : (!transform.any_op) -> ({handles})
      transform.structured.vectorize %tile vector_sizes {[4] * len(sizes)} : !transform.any_op"""
    whole = """%f = transform.get_parent_op %op : (!transform.any_op) -> !transform.any_op
      %g = transform.structured.vectorize_children_and_apply_patterns %f : (!transform.any_op) -> !transform.any_op"""
    for way, steps in ("masked", masked), ("tiled", tiled), ("whole", whole):
        check(f"{name} {way}", scheduled(function(inputs, want, body, way == "masked"), op, steps), inputs, want)

inputs = [rows, table[rows] * 0, table]
body = """%i = arith.index_cast %x0 : i32 to index %j = linalg.index 1 : index %y = tensor.extract %2[%i, %j] : !t2"""
steps = "transform.structured.vectorize %op vector_sizes [8, 4] {vectorize_nd_extract} : !transform.any_op"
text = function(inputs, table[rows], generic("i,ij", "pp", ["i32"], "f32", body))
check("lookup", scheduled(text, "linalg.generic", steps), inputs, table[rows])
finish()
