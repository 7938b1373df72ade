//===- Layout.cpp - Joining, padding and reordering -----------------------===//

#include "OpContext.h"

using namespace spool;
using namespace spool::tf;

/// Empty parts can be of any size. `concatenate` checks only static ones.
static bool requireSizesAddUp(OpContext &op, ArrayRef<Tensor> parts,
                              int64_t axis) {
  if (llvm::all_of(parts, [&](const Tensor &part) {
        return part.shape[axis].isStatic();
      }))
    return true;
  Index total = parts.front().shape[axis];
  for (const Tensor &part : parts.drop_front()) {
    if (!op.require(part.shape[axis] <= Index(INT64_MAX) - total,
                    "the parts' sizes add up to more than int64 holds"))
      return false;
    total = total + part.shape[axis];
  }
  return true;
}

static void yieldConcat(OpContext &op, ArrayRef<Tensor> inputs,
                        const Tensor &axisInput) {
  op.require(axisInput.getNumElements() == 1, "expects one axis, but got ",
             axisInput.getNumElements());
  Tensors parts = op.getWithOneRank(inputs);
  std::optional<int64_t> axis =
      op.getAxis(axisInput.getIndex(), parts[0].getRank());
  if (!axis)
    return;
  for (const Tensor &part : parts)
    op.requireShape(part.shape,
                    replaceDim(parts[0].shape, *axis, part.shape[*axis]),
                    "every part");
  if (requireSizesAddUp(op, parts, *axis))
    op.yield(concatenate(parts, *axis));
}

static void importPack(OpContext &op) {
  Tensors parts = op.getWithOneRank(op.getInputs());
  Shape shape = parts[0].shape;
  for (const Tensor &part : parts)
    op.requireShape(part.shape, shape, "every part");
  std::optional<int64_t> axis =
      op.getAxis(op.getInt("axis", 0), parts[0].getRank() + 1);
  if (!axis)
    return;
  if (shape.empty()) {
    auto elements = llvm::map_to_vector(
        parts, [](const Tensor &part) { return part.getScalar().getValue(); });
    return op.yield(Tensor::fromElements(
        op, parts[0].dtype, {static_cast<int64_t>(parts.size())}, elements));
  }
  for (Tensor &part : parts)
    part = reshape(part, insertDim(part.shape, *axis, 1));
  op.yield(concatenate(parts, *axis));
}

/// The entries of a vector that has one for each dimension of input 0.
static Shape getPerDimension(OpContext &op, const Tensor &vector,
                             StringRef what) {
  op.requireShape(vector.shape, {op[0].getRank()}, what);
  Shape entries = op.getIndices(vector);
  entries.resize(op[0].shape.size());
  return entries;
}

static void importTranspose(OpContext &op, bool conjugates) {
  const Tensor &x = op[0];
  int64_t rank = x.getRank();
  Shape listed = getPerDimension(op, op[1], "the permutation"), order, shape;
  for (Index axis : listed) {
    order.push_back(select(axis < 0, axis + rank, axis));
    shape.push_back(pick(x.shape, order.back()));
  }
  Shape inverse(rank, -1);
  for (int64_t dim : llvm::seq(rank)) {
    for (int64_t place : llvm::seq(rank))
      inverse[dim] = select(order[place] == dim, place, inverse[dim]);
    op.require(inverse[dim] >= 0, "the permutation ", listed, " lacks axis ",
               dim);
  }
  op.yield(generate(op, x.dtype, shape, [&](Indices at) {
    Scalar element = x.at(llvm::map_to_vector(
        inverse, [&](Index place) { return pick(at, place); }));
    return conjugates ? conjugate(element) : element;
  }));
}

static void importTile(OpContext &op) {
  const Tensor &x = op[0];
  Shape multiples = getPerDimension(op, op[1], "the multiples"), shape;
  for (auto [size, multiple] : llvm::zip_equal(x.shape, multiples)) {
    multiple = op.getSize(multiple, "a multiple");
    shape.push_back(size * multiple);
  }
  op.requireAddressable(join(x.shape, multiples));
  op.yield(generate(op, x.dtype, shape, [&](Indices at) {
    Shape source;
    for (auto [index, size, multiple] : llvm::zip_equal(at, x.shape, multiples))
      source.push_back(multiple.is(1) ? index : index % max(size, 1));
    return x.at(source);
  }));
}

namespace {
struct Margins {
  Shape before, after;
};
} // namespace

static Margins getMargins(OpContext &op, const Tensor &matrix, int64_t count) {
  Margins margins{Shape(count), Shape(count)};
  if (!op.requireShape(matrix.shape, {count, 2}, "the margins"))
    return margins;
  for (int64_t dim : llvm::seq(count)) {
    auto get = [&](int64_t side) {
      Index margin = op.getSize(matrix.at({dim, side}).toIndex(), "a margin");
      op.require(margin <= kMaxElements, "the margin ", margin,
                 " is too large");
      return margin;
    };
    margins.before[dim] = get(0);
    margins.after[dim] = get(1);
  }
  return margins;
}

static void importPad(OpContext &op) {
  Margins margins = getMargins(op, op[1], op[0].getRank());
  op.yield(pad(op[0], margins.before, margins.after,
               op.getInputs().size() == 3 ? op[2].getScalar() : Scalar(0)));
}

/// 1 if a mirror does not repeat the element at the edge, and otherwise 0.
static int64_t getMirrorSkip(OpContext &op) {
  return static_cast<int64_t>(op.getChoice("mode", {"SYMMETRIC", "REFLECT"}));
}

static void requireMirrorable(OpContext &op, Index before, Index size,
                              Index after) {
  op.require(max(before, after) <= size - getMirrorSkip(op), "margins of ",
             before, " and ", after, " are too wide to mirror a size of ",
             size);
}

static void importMirrorPad(OpContext &op) {
  const Tensor &x = op[0];
  int64_t skip = getMirrorSkip(op);
  Margins margins = getMargins(op, op[1], x.getRank());
  Shape shape;
  for (auto [before, size, after] :
       llvm::zip_equal(margins.before, x.shape, margins.after)) {
    requireMirrorable(op, before, size, after);
    shape.push_back(size + (before + after));
  }
  op.yield(generate(op, x.dtype, shape, [&](Indices at) {
    Shape source;
    for (auto [index, before, size] :
         llvm::zip_equal(at, margins.before, x.shape)) {
      Index inner = index - before;
      source.push_back(
          select(inner < 0, skip - 1 - inner,
                 select(inner < size, inner, size * 2 - 1 - skip - inner)));
    }
    return x.at(source);
  }));
}

/// Folds the margins back in, one dimension after another.
static void importMirrorPadGrad(OpContext &op) {
  Tensor x = op[0];
  int64_t skip = getMirrorSkip(op);
  Margins margins = getMargins(op, op[1], x.getRank());
  for (int64_t dim : llvm::seq(x.getRank())) {
    Index before = margins.before[dim], after = margins.after[dim];
    Index size = x.shape[dim] - (before + after);
    requireMirrorable(op, before, size, after);
    if (before.is(0) && after.is(0))
      continue;
    auto fold = [&](Indices at) {
      auto readIf = [&](Condition exists, Index index) {
        Index safe = select(exists, index, 0);
        return select(exists, x.at(replaceDim(at, dim, safe)), 0);
      };
      Index front = at[dim] - skip, back = size - 1 - skip - at[dim];
      return readIf(true, before + at[dim]) +
             readIf(isInRange(front, before), before - 1 - front) +
             readIf(isInRange(back, after), before + size + back);
    };
    x = generate(op, x.dtype, replaceDim(x.shape, dim, max(size, 0)), fold);
  }
  op.yield(x);
}

/// `axis` counted from the front, which may be known only at run time.
static Index normalizeAxis(OpContext &op, Index axis) {
  int64_t rank = op[0].getRank();
  op.require(axis >= -rank && axis < rank, "axis ", axis, " is not in [", -rank,
             ", ", rank, ")");
  return select(axis < 0, axis + rank, axis);
}

static void importReverse(OpContext &op) {
  const Tensor &x = op[0];
  if (x.getRank() == 0 || isKnownEmpty(x.shape))
    return op.yield(x);
  SmallVector<Condition> isReversed(x.getRank(), false);
  for (Index listed : op.getIndices(op[1])) {
    Index axis = normalizeAxis(op, listed);
    for (int64_t dim : llvm::seq(x.getRank())) {
      op.require(!(isReversed[dim] && axis == dim), "axis ", dim,
                 " is listed twice");
      isReversed[dim] = isReversed[dim] || axis == dim;
    }
  }
  op.yield(generate(op, x.dtype, x.shape, [&](Indices at) {
    Shape source;
    for (auto [index, size, flips] : llvm::zip_equal(at, x.shape, isReversed))
      source.push_back(select(flips, size - 1 - index, index));
    return x.at(source);
  }));
}

static void importReverseSequence(OpContext &op) {
  const Tensor &x = op[0], &lengths = op[1];
  int64_t time = op.getInt("seq_dim"), batch = op.getInt("batch_dim", 0);
  if (!op.require(time != batch && isInRange(time, x.getRank()) &&
                      isInRange(batch, x.getRank()),
                  "seq_dim ", time, " and batch_dim ", batch,
                  " must be two axes of shape ", x.shape))
    return;
  op.requireShape(lengths.shape, {x.shape[batch]}, "the lengths");
  op.requireInRange(lengths, x.shape[time] + 1, "length");
  op.yield(generate(op, x.dtype, x.shape, [&](Indices at) {
    Index length = lengths.at({at[batch]}).toIndex();
    return x.at(replaceDim(
        at, time, select(at[time] < length, length - 1 - at[time], at[time])));
  }));
}

static void importRoll(OpContext &op) {
  const Tensor &x = op[0];
  op.requireShape(op[1].shape, op[2].shape, "the shifts");
  // An axis may be listed many times.
  int64_t maxLength = (1 << 16) / x.getRank();
  Shape amounts = op.getIndices(op[1], maxLength);
  Shape axes = op.getIndices(op[2], maxLength);
  Shape shifts(x.getRank(), 0);
  for (auto [amount, listed] : llvm::zip(amounts, axes)) {
    Index axis = normalizeAxis(op, listed);
    for (int64_t dim : llvm::seq(x.getRank())) {
      Index size = max(x.shape[dim], 1);
      shifts[dim] =
          select(axis == dim, (shifts[dim] + amount % size + size) % size,
                 shifts[dim]);
    }
  }
  op.yield(generate(op, x.dtype, x.shape, [&](Indices at) {
    Shape source;
    for (auto [index, size, shift] : llvm::zip_equal(at, x.shape, shifts))
      source.push_back(select(index < shift, index + size, index) - shift);
    return x.at(source);
  }));
}

/// The side of a square block.
static int64_t getBlockSize(OpContext &op) {
  int64_t size = op.getInt("block_size");
  return op.require(size > 1 && size <= INT32_MAX,
                    "block_size must be above 1, but is ", size)
             ? size
             : 1;
}

/// Trades square blocks of pixels for channels, or the other way round. With
/// the dimensions split into their factors, that is a transposition.
static void importDepthAndSpace(OpContext &op, bool toSpace) {
  const Tensor &x = op[0];
  Index block = getBlockSize(op), area = block * block;
  bool isChannelFirst = op.getChoice("data_format", {"NHWC", "NCHW"}, "NHWC");
  auto getSize = [&](char dim) {
    return x.shape[StringRef(isChannelFirst ? "nchw" : "nhwc").find(dim)];
  };
  Index rows = getSize('h'), columns = getSize('w'), depth = getSize('c');
  op.require(toSpace ? depth % area == 0
                     : rows % block == 0 && columns % block == 0,
             "shape ", x.shape, " does not divide into blocks of ", block);
  if (toSpace) {
    depth = depth / area;
  } else {
    rows = rows / block;
    columns = columns / block;
  }
  // y and x are the row and the column within a block.
  StringRef from = isChannelFirst ? "nchywx" : "nhywxc";
  StringRef to = isChannelFirst ? "nyxchw" : "nhwyxc";
  if (toSpace)
    std::swap(from, to);
  auto reorder = [](Indices all, StringRef order, StringRef wanted) {
    return llvm::map_to_vector<4>(
        wanted, [&](char dim) { return all[order.find(dim)]; });
  };
  Shape factors = {x.shape[0], rows, columns, block, block, depth};
  if (!op.requireAddressable(factors))
    return;
  Tensor split = reshape(x, reorder(factors, "nhwyxc", from));
  Tensor moved =
      generate(op, x.dtype, reorder(factors, "nhwyxc", to),
               [&](Indices at) { return split.at(reorder(at, to, from)); });
  Shape shape = toSpace
                    ? Shape{x.shape[0], rows * block, columns * block, depth}
                    : Shape{x.shape[0], rows, columns, depth * area};
  op.yield(
      reshape(moved, isChannelFirst ? reorder(shape, "nhwc", "nchw") : shape));
}

/// The block, which covers the dimensions after the batch. The older ops have
/// an attribute in place of input 1.
static Shape getBlock(OpContext &op) {
  Shape block = op.getInputs().size() == 2 ? Shape(2, getBlockSize(op))
                                           : op.getIndices(op[1]);
  for (Index &size : block) {
    op.require(size > 0, "a block size must be positive, but is ", size);
    size = max(size, 1);
  }
  op.require(block.size() < op[0].shape.size(), "a block of ", block,
             " does not fit a tensor of shape ", op[0].shape);
  op.requireAddressable(block);
  return block;
}

static void importSpaceToBatch(OpContext &op) {
  Shape block = getBlock(op);
  Margins margins =
      getMargins(op, op.getInputs().back(), static_cast<int64_t>(block.size()));
  if (op.isHalted())
    return;
  for (Shape *side : {&margins.before, &margins.after}) {
    side->insert(side->begin(), 0);
    side->resize(op[0].shape.size(), 0);
  }
  Tensor x = pad(op[0], margins.before, margins.after, 0);
  Shape shape = replaceDim(x.shape, 0, x.shape[0] * product(block));
  for (auto [size, step] : llvm::zip(llvm::drop_begin(shape), block)) {
    op.require(size % step == 0, "the padded size ", size,
               " is not a multiple of the block size ", step);
    size = size / step;
  }
  op.yield(generate(op, x.dtype, shape, [&](Indices at) {
    Index batch = max(x.shape[0], 1);
    Shape source = replaceDim(at, 0, at[0] % batch);
    for (auto [index, step, phase] :
         llvm::zip(llvm::drop_begin(source), block,
                   delinearize(at[0] / batch, block)))
      index = index * step + phase;
    return x.at(source);
  }));
}

static void importBatchToSpace(OpContext &op) {
  const Tensor &x = op[0];
  Shape block = getBlock(op);
  Margins crops =
      getMargins(op, op.getInputs().back(), static_cast<int64_t>(block.size()));
  if (!op.require(x.shape[0] % product(block) == 0, "the batch size ",
                  x.shape[0], " is not a multiple of the size of the block ",
                  block))
    return;
  Shape shape = replaceDim(x.shape, 0, x.shape[0] / product(block));
  for (auto [size, step, before, after] :
       llvm::zip(llvm::drop_begin(shape), block, crops.before, crops.after))
    size = op.getSize(size * step - before - after, "a cropped size");
  op.yield(generate(op, x.dtype, shape, [&](Indices at) {
    Shape source(at), phases;
    for (auto [index, step, before] :
         llvm::zip(llvm::drop_begin(source), block, crops.before)) {
      phases.push_back((index + before) % step);
      index = (index + before) / step;
    }
    source[0] = linearize(phases, block) * shape[0] + at[0];
    return x.at(source);
  }));
}

void tf::addLayoutOps(OpTable &table) {
  table.add("Concat", "i32:1- T~*", kAnyDType, [](OpContext &op) {
    yieldConcat(op, op.getInputs().drop_front(), op[0]);
  });
  table.add("ConcatV2", "T~* int:1-", kAnyDType, [](OpContext &op) {
    yieldConcat(op, op.getInputs().drop_back(), op.getInputs().back());
  });
  table.add("Pack", "T~*", kAnyDType, importPack);
  table.add("Transpose", "T int:1", kAnyDType,
            [](OpContext &op) { importTranspose(op, /*conjugates=*/false); });
  table.add("ConjugateTranspose", "T int:1", kAnyDType,
            [](OpContext &op) { importTranspose(op, /*conjugates=*/true); });
  table.add("Tile", "T int:1", kAnyDType, importTile);
  table.add("Pad", "T int:2", kAnyDType, importPad);
  table.add("PadV2", "T int:2 T:0", kAnyDType, importPad);
  table.add("MirrorPad", "T int:2", kAnyDType, importMirrorPad);
  table.add("MirrorPadGrad", "T int:2", kNumbers, importMirrorPadGrad);
  table.add("ReverseV2", "T int:1", kAnyDType, importReverse);
  table.add("ReverseSequence", "T int:1", kAnyDType, importReverseSequence);
  table.add("Roll", "T:1+ int:1- int:1-", kAnyDType, importRoll);
  table.add("SpaceToBatchND", "T:1+ int:1 int:2", kAnyDType,
            importSpaceToBatch);
  table.add("BatchToSpaceND", "T:1+ int:1 int:2", kAnyDType,
            importBatchToSpace);
  table.add("SpaceToBatch", "T:4 int:2", kAnyDType, importSpaceToBatch);
  table.add("BatchToSpace", "T:4 int:2", kAnyDType, importBatchToSpace);
  table.add("DepthToSpace", "T:4", kAnyDType,
            [](OpContext &op) { importDepthAndSpace(op, /*toSpace=*/true); });
  table.add("SpaceToDepth", "T:4", kAnyDType,
            [](OpContext &op) { importDepthAndSpace(op, /*toSpace=*/false); });
}
