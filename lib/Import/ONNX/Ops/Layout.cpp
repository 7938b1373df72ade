//===- Layout.cpp - Slicing, joining and reordering -----------------------===//

#include "Ops/Shared.h"

#include "spool/Import/Build/Polynomials.h"

using namespace spool;
using namespace spool::onnx;

Tensor onnx::slice(const Tensor &x, const Window &window) {
  if (isShortConstant(x) && countUpTo(window.sizes, kMaxUnrolled) &&
      !x.emitter->isHalted())
    return spellOut(*x.emitter, x.dtype, window.getShape(),
                    [&](Indices at) { return x.at(window.locate(at)); });
  Stored stored(x);
  Window turned = window;
  for (Shape *part : {&turned.offsets, &turned.sizes, &turned.strides})
    *part = permute(*part, stored.order);
  return stored.restore(extract(stored.source, turned));
}

Tensor onnx::flip(const Tensor &x, int64_t axis) {
  Window window(x.shape);
  window.offsets[axis] = x.shape[axis] - 1;
  window.strides[axis] = -1;
  return extract(x, window);
}

static void importTranspose(OpContext &op) {
  int64_t rank = op[0].getRank();
  Order order = op.getInts("perm");
  if (!op.hasAttribute("perm"))
    order = llvm::to_vector(llvm::reverse(llvm::seq(rank)));
  Shape listed(order.begin(), order.end());
  op.require(listed.size() == op[0].shape.size(), "the permutation ", listed,
             " does not fit shape ", op[0].shape);
  order = op.getAxes(listed, rank);
  if (!op.isHalted())
    op.yield(transpose(op[0], order));
}

/// Gives the parts that turn out to be empty the sizes of the others. That
/// hides what is known of all sizes, so it waits for a guess to go wrong.
static void fitEmptyParts(OpContext &op, Tensors &parts, int64_t axis) {
  Shape shared = replaceDim(parts[0].shape, axis, 0);
  Condition agree = true;
  for (const Tensor &part : parts) {
    if (part.shape.size() != shared.size())
      return;
    for (auto [size, first] :
         llvm::zip_equal(replaceDim(part.shape, axis, 0), shared))
      agree = agree && size == first;
  }
  if (agree.isTrue() || !op.importer.mayGuess() || op.guess(agree))
    return;
  for (const Tensor &part : parts)
    for (auto [size, own] : llvm::zip_equal(shared, part.shape))
      size = select(part.getNumElements() == 0, size, own);
  for (Tensor &part : parts) {
    Condition isEmpty = part.getNumElements() == 0, fits = true;
    Shape wanted = replaceDim(shared, axis, part.shape[axis]);
    for (auto [size, own] : llvm::zip_equal(wanted, part.shape))
      fits = fits && size == own;
    op.require(fits || isEmpty, "expects an input to have shape ", wanted,
               ", but got ", part.shape);
    wanted[axis] = select(fits, wanted[axis], 0);
    part = reshape(part, wanted);
  }
}

static void importConcat(OpContext &op) {
  int64_t axis = op.readAxis(op[0].getRank(), std::nullopt);
  Tensors parts;
  // ONNX Runtime passes over an empty part, whatever its other sizes.
  llvm::copy_if(op.getInputs(), std::back_inserter(parts),
                [](const Tensor &part) { return !isKnownEmpty(part.shape); });
  if (parts.empty())
    parts.assign(op.getInputs().begin(), op.getInputs().end());
  if (parts[0].getRank() == op[0].getRank())
    fitEmptyParts(op, parts, axis);
  Shape shape = parts[0].shape;
  if (!op.require(parts[0].getRank() == op[0].getRank(),
                  "the inputs differ in rank"))
    return;
  shape[axis] = 0;
  for (const Tensor &part : parts) {
    Index size = part.shape.size() == shape.size() ? part.shape[axis] : 0;
    if (!op.requireShape(part.shape, replaceDim(shape, axis, size), "an input"))
      return;
    shape[axis] = shape[axis] + size;
  }
  if (shape.size() == 1 && countUpTo(shape, kMaxUnrolled) &&
      llvm::all_of(parts, isShortConstant)) {
    SmallVector<Value> elements;
    for (const Tensor &part : parts)
      for (int64_t index : llvm::seq(part.shape[0].getStatic()))
        elements.push_back(part.at({index}).getValue());
    return op.yield(Tensor::fromElements(op, parts[0].dtype, shape, elements));
  }
  Stored model(parts[0]);
  for (Tensor &part : parts)
    part = transpose(part, model.order);
  op.yield(model.restore(concatenate(parts, model.locate(axis))));
}

static void importSplit(OpContext &op) {
  const Tensor &x = op[0];
  int64_t axis = op.readAxis(x.getRank(), 0), count = op.node.output_size();
  Index size = x.shape[axis];
  Shape sizes = op.getList("split", 1).value_or(Shape());
  if (!op.require(count > 0 && count == op.getInt("num_outputs", count),
                  "num_outputs does not fit the outputs"))
    return;
  if (sizes.empty()) {
    op.require(op.getOpset() >= 18 || size % count == 0, "cannot split ", size,
               " evenly into ", count);
    sizes.assign(count, ceilDiv(size, count));
    sizes.back() = size - sizes[0] * (count - 1);
  }
  Index total = 0;
  for (Index &part : sizes) {
    op.require(part <= size, "a part of ", part, " is larger than all ", size);
    part = op.getSize(part, "a part's size");
    total = total + part;
  }
  op.require(Index(sizes.size()) == count, "expects ", count,
             " sizes, but got ", sizes);
  if (!op.requireEqual(total, size, "the sizes ", sizes, " do not add up to ",
                       size))
    return;
  total = 0;
  for (Index part : sizes)
    op.yield(slice(x, Window(x.shape).narrow(
                          axis, std::exchange(total, total + part), part)));
}

/// Guesses that a short slice lies inside, which makes its size static.
static bool narrowToStaticSize(OpContext &op, Window &window, int64_t dim,
                               Index start, Index end) {
  constexpr int64_t kMaxGuessed = 256;
  Index size = window.sizes[dim];
  if (start.isStatic())
    start = wrap(start, size);
  if (end.isStatic())
    end = wrap(end, size);
  std::optional<int64_t> count = findDifference(end, start);
  if (!count || *count <= 0 || (start.isStatic() && *count > kMaxGuessed) ||
      (size < *count).isTrue() ||
      !op.guess(start >= 0 && start <= size - *count))
    return false;
  window.narrow(dim, start, *count);
  return true;
}

static void narrow(OpContext &op, Window &window, int64_t dim, Index start,
                   Index end, Index step) {
  Index size = window.sizes[dim];
  op.require(step != 0, "a step must not be zero");
  // Exporters write the highest integer of either width for "to the end".
  Condition goesToEnd = end == INT32_MAX || end >= kMaxElements;
  Condition goesBack = step < 0;
  end = select(goesBack, select(goesToEnd, -1 - size, end),
               goesToEnd.isTrue() ? size : end);
  if (step.is(1) && !end.isIdenticalTo(start) &&
      narrowToStaticSize(op, window, dim, start, end))
    return;
  Index last = select(goesBack, size - 1, size);
  if (!start.is(0))
    start = min(max(wrap(start, size), 0), last);
  end = min(max(wrap(end, size), select(goesBack, -1, Index(0))), last);
  step = clamp(step, -kMaxElements, kMaxElements);
  Index span = max(select(goesBack, start - end, end - start), 0);
  Index count = ceilDiv(span, max(select(goesBack, 0 - step, step), 1));
  window.narrow(dim, max(start, 0),
                goesBack.isFalse() ? count : min(count, size));
  window.strides[dim] = step;
}

static void importSlice(OpContext &op) {
  const Tensor &x = op[0];
  Shape starts = op.getList("starts", 1).value_or(Shape()),
        ends = op.getList("ends", 2).value_or(Shape());
  auto count = static_cast<int64_t>(starts.size());
  Shape listed = op.getList("axes", 3).value_or(
      llvm::to_vector_of<Index>(llvm::seq(count)));
  Shape steps = op.getList("steps", 4).value_or(Shape(count, 1));
  op.require(llvm::all_equal(
                 {starts.size(), ends.size(), listed.size(), steps.size()}),
             "the starts, ends, axes and steps differ in number");
  Window window(x.shape);
  for (auto [axis, start, end, step] :
       llvm::zip(op.getAxes(listed, x.getRank()), starts, ends, steps))
    narrow(op, window, axis, start, end, step);
  op.yield(slice(x, window));
}

static void importTile(OpContext &op) {
  const Tensor &x = op[0];
  if (!op.requireShape(op[1].shape, {x.getRank()}, "the repeats"))
    return;
  Shape repeats = op.getShape(op[1]), split, shape;
  if (op.isHalted())
    return;
  for (auto [repeat, size] : llvm::zip_equal(repeats, x.shape)) {
    split.append({repeat, size});
    shape.push_back(repeat * size);
  }
  if (op.requireAddressable(split))
    op.yield(reshape(generate(op, x.dtype, split,
                              [&](Indices at) {
                                return x.at(llvm::map_to_vector(
                                    llvm::seq(x.getRank()), [&](int64_t dim) {
                                      return at[2 * dim + 1];
                                    }));
                              }),
                     shape));
}

enum Padding : uint8_t { Constant, Reflect, Repeat, Wrap };

/// Negative margins crop.
static Tensor padOrCrop(OpContext &op, Tensor x, Shape before, Shape after,
                        size_t mode, Scalar filler) {
  Window kept(x.shape);
  Shape shape;
  SmallVector<bool> isNarrow;
  for (auto [dim, size, low, high] : llvm::enumerate(x.shape, before, after)) {
    op.require(min(low, high) >= -kMaxElements &&
                   max(low, high) <= kMaxElements,
               "a margin is too large");
    Index first = select(low < 0, 0 - low, 0),
          left = size - first - select(high < 0, 0 - high, 0);
    // To crop more than there is takes from the margin on the other side.
    Index excess = min(0, left);
    op.require(excess == 0 || size + low + high >= 0,
               "the margins take more than the size ", size);
    kept.narrow(static_cast<int64_t>(dim), max(select(left < 0, 0, first), 0),
                max(left, 0));
    low = low.is(0) ? 0 : max(low + excess, 0);
    high = high.is(0) ? 0 : max(high + excess, 0);
    shape.push_back(kept.sizes[dim] + (low + high));
    op.require(mode == Constant || left > 0 || shape.back() == 0,
               "an empty axis has nothing to repeat");
    isNarrow.push_back(mode == Reflect && !(low + high).is(0) &&
                       op.guess(max(low, high) < left));
  }
  if (!op.requireAddressable(shape))
    return x;
  Stored stored(slice(x, kept));
  if (mode == Constant)
    return stored.restore(pad(stored.source, permute(before, stored.order),
                              permute(after, stored.order), filler));
  return generateLike(stored, x.dtype, shape, [&](Indices at) {
    Shape source(at);
    for (auto [dim, index, size] : llvm::enumerate(source, kept.sizes)) {
      if (before[dim].is(0) && after[dim].is(0))
        continue;
      Index period = max(mode == Wrap ? size : 2 * (size - 1), 1);
      index = index - before[dim];
      if (mode == Reflect) {
        index = max(index, 0 - index);
        index = isNarrow[dim] ? index : index % period;
        index = min(index, period - index);
      } else {
        index = mode == Wrap ? wrap(index % period, period)
                             : clamp(index, 0, size - 1);
      }
    }
    return stored.at(source);
  });
}

static void importPad(OpContext &op) {
  const Tensor &x = op[0];
  int64_t rank = x.getRank();
  Shape margins = op.getList("pads", 1).value_or(Shape()), before(rank, 0),
        after(rank, 0);
  SmallVector<int64_t> axes =
      op.getAxes(op.getList("axes", 3).value_or(
                     llvm::to_vector_of<Index>(llvm::seq(rank))),
                 rank);
  if (!op.require(margins.size() == 2 * axes.size(), "the margins ", margins,
                  " do not fit shape ", x.shape))
    return;
  for (auto [index, axis] : llvm::enumerate(axes)) {
    before[axis] = margins[index];
    after[axis] = margins[axes.size() + index];
  }
  size_t mode = op.getChoice("mode", {"constant", "reflect", "edge", "wrap"});
  op.yield(padOrCrop(op, x, before, after, mode,
                     op.getScalar(2, x.dtype, op.getFloat("value", 0))));
}

static void importCenterCropPad(OpContext &op) {
  const Tensor &x = op[0];
  int64_t rank = x.getRank();
  Shape sizes = op.getShape(op[1]), before(rank, 0), after(rank, 0);
  SmallVector<int64_t> axes =
      op.getAxes(op.getList("axes", 2).value_or(
                     llvm::to_vector_of<Index>(llvm::seq(rank))),
                 rank);
  if (!op.require(sizes.size() == axes.size(), "expects a size for each axis"))
    return;
  for (auto [axis, size] : llvm::zip_equal(axes, sizes)) {
    before[axis] = (size - x.shape[axis]) / 2;
    after[axis] = size - x.shape[axis] - before[axis];
  }
  op.yield(padOrCrop(op, x, before, after, Constant, 0));
}

static void importTrilu(OpContext &op) {
  const Tensor &x = op[0];
  Index diagonal = op.getIndex(1);
  bool isUpper = op.getBool("upper", true);
  op.yield(generate(op, x.dtype, x.shape, [&](Indices at) {
    Index offset = at.back() - at.end()[-2];
    Condition isKept = isUpper ? offset >= diagonal : offset <= diagonal;
    return select(isKept, x.at(at), 0);
  }));
}

static void importDepthAndSpace(OpContext &op) {
  const Tensor &x = op[0];
  int64_t block = op.getPositive("blocksize");
  bool hasDepthFirst = op.getChoice("mode", {"DCR", "CRD"});
  // From the channels cut in three, to the rows and columns cut in two.
  Order order =
      hasDepthFirst ? Order{0, 1, 4, 2, 5, 3} : Order{0, 3, 4, 1, 5, 2};
  Index batch = x.shape[0], depth = x.shape[1], rows = x.shape[2],
        columns = x.shape[3];
  bool toSpace = op.getOpName() == "DepthToSpace";
  op.require(toSpace ? depth % (block * block) == 0
                     : rows % block == 0 && columns % block == 0,
             "blocks of ", block, " do not fit shape ", x.shape);
  Shape split =
      toSpace
          ? Shape{batch, depth / (block * block), rows, block, columns, block}
          : Shape{batch, depth, rows / block, block, columns / block, block};
  if (!op.requireAddressable(split))
    return;
  if (toSpace)
    op.yield(
        reshape(transpose(reshape(x, permute(split, invert(order))), order),
                {batch, split[1], rows * block, columns * block}));
  else
    op.yield(reshape(transpose(reshape(x, split), invert(order)),
                     {batch, depth * (block * block), split[2], split[4]}));
}

static void importReverseSequence(OpContext &op) {
  const Tensor &x = op[0], &lengths = op[1];
  int64_t batch = op.getInt("batch_axis", 1), time = op.getInt("time_axis", 0);
  if (!op.require((batch == 0 && time == 1) || (batch == 1 && time == 0),
                  "the batch and the time must be the first two axes") ||
      !op.requireShape(lengths.shape, {x.shape[batch]}, "the lengths") ||
      !op.requireInRange(lengths, x.shape[time] + 1, "length"))
    return;
  op.yield(generate(op, x.dtype, x.shape, [&](Indices at) {
    Index length = lengths.at({at[batch]}).toIndex();
    return x.at(replaceDim(
        at, time, select(at[time] < length, length - 1 - at[time], at[time])));
  }));
}

void onnx::addLayoutOps(OpTable &table) {
  auto add = [&](StringRef name, StringRef signature,
                 void (*import)(OpContext &)) {
    table.add(name, signature, kAnyDType, import);
  };
  add("Transpose", "T", importTranspose);
  add("Concat", "T:1+*", importConcat);
  add("Split", "T:1+ int:1?", importSplit);
  add("Slice", "T int:1? int:1? int:1? int:1?", importSlice);
  add("Tile", "T int:1", importTile);
  add("Pad", "T int:1? T? int:1?", importPad);
  add("CenterCropPad", "T int:1", importCenterCropPad);
  add("Trilu", "T:2+ int?", importTrilu);
  add("DepthToSpace SpaceToDepth", "T:4", importDepthAndSpace);
  add("ReverseSequence", "T:2+ int:1", importReverseSequence);
}
