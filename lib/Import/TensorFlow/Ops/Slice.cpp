//===- Slice.cpp - Taking parts of a tensor -------------------------------===//

#include "Ops/Shared.h"

using namespace spool;
using namespace spool::tf;

static void importSlice(OpContext &op) {
  const Tensor &x = op[0];
  op.requireShape(op[1].shape, {x.getRank()}, "the start");
  op.requireShape(op[2].shape, {x.getRank()}, "the size");
  Shape starts = op.getIndices(op[1]), sizes = op.getIndices(op[2]);
  if (op.isHalted())
    return;
  Window window(x.shape);
  for (int64_t dim : llvm::seq(x.getRank())) {
    Index start = starts[dim], room = x.shape[dim] - start;
    Index size = select(sizes[dim] == -1, room, sizes[dim]);
    op.require(start >= 0 && size >= 0 && size <= room, "a slice of size ",
               sizes, " at ", starts, " does not fit shape ", x.shape);
    window.narrow(dim, start, max(size, 0));
  }
  op.yield(extract(x, window));
}

/// XLA moves a window that sticks out of `shape` back inside.
static Window getClampedWindow(OpContext &op, Indices shape,
                               const Tensor &start, Indices sizes) {
  Window window(shape);
  auto rank = static_cast<int64_t>(shape.size());
  op.requireShape(start.shape, {rank}, "the start");
  Condition fits = sizes.size() == shape.size();
  for (auto [size, full] : llvm::zip(sizes, shape))
    fits = fits && size >= 0 && size <= full;
  if (!op.require(fits, "a slice of size ", Shape(sizes),
                  " does not fit shape ", Shape(shape)))
    return window;
  for (int64_t dim : llvm::seq(rank)) {
    Index room = shape[dim] - sizes[dim];
    bool isWhole = shape[dim].isKnownEqualTo(sizes[dim]);
    window.narrow(dim, isWhole ? 0 : clamp(start.at({dim}).toIndex(), 0, room),
                  max(sizes[dim], 0));
  }
  return window;
}

static void importDynamicSlice(OpContext &op) {
  const Tensor &x = op[0];
  op.requireShape(op[2].shape, {x.getRank()}, "the size");
  op.yield(
      extract(x, getClampedWindow(op, x.shape, op[1], op.getIndices(op[2]))));
}

static void importDynamicUpdateSlice(OpContext &op) {
  const Tensor &x = op[0], &part = op[1];
  op.yield(insert(part, x, getClampedWindow(op, x.shape, op[2], part.shape)));
}

namespace {
/// What a subscript such as `[1, None, ..., ::2]` selects.
struct Selection {
  Window window;
  /// The window's shape, with the new axes.
  Shape shape;
};
} // namespace

/// Narrows `dim` to a Python range, whose ends may be left out.
static void selectRange(Window &window, int64_t dim, std::optional<Index> begin,
                        std::optional<Index> end, Index stride) {
  Index size = window.sizes[dim];
  Condition isForward = stride > 0;
  Index low = select(isForward, Index(0), -1), high = size + low;
  auto normalize = [&](Index index) {
    return select(index < 0, max(index + size, low), min(index, high));
  };
  Index first = begin ? normalize(*begin) : select(isForward, low, high);
  Index last = end ? normalize(*end) : select(isForward, high, low);
  Index distance = !begin && !end
                       ? size
                       : max(select(isForward, last - first, first - last), 0);
  Index step = max(max(stride, 0 - stride), 1);
  window.narrow(dim, first, ceilDiv(distance, step));
  window.strides[dim] = stride;
}

/// Inputs 1 to 3 hold the subscript.
static std::optional<Selection> getSelection(OpContext &op, Indices shape) {
  op.requireShape(op[2].shape, op[1].shape, "the ends");
  op.requireShape(op[3].shape, op[1].shape, "the strides");
  Shape begins = op.getIndices(op[1]), ends = op.getIndices(op[2]),
        strides = op.getIndices(op[3]);
  constexpr size_t kMaskBits = 32;
  auto getMask = [&](StringRef name) {
    return std::bitset<kMaskBits>(op.getInt(name, 0));
  };
  auto ellipsis = getMask("ellipsis_mask"), newAxis = getMask("new_axis_mask"),
       shrink = getMask("shrink_axis_mask"), noBegin = getMask("begin_mask"),
       noEnd = getMask("end_mask");
  op.require(ellipsis.count() <= 1, "the subscript has several ellipses");
  if (!op.require(begins.size() < kMaskBits, "the subscript is too long"))
    return std::nullopt;
  size_t numIndexed =
      llvm::count_if(llvm::seq(begins.size()), [&](size_t entry) {
        return !ellipsis[entry] && !newAxis[entry];
      });
  if (!op.require(numIndexed <= shape.size(), "shape ", Shape(shape),
                  " cannot take ", numIndexed, " subscripts"))
    return std::nullopt;

  Selection selection{Window(shape), {}};
  int64_t dim = 0;
  for (size_t entry : llvm::seq(begins.size())) {
    Index begin = begins[entry], stride = strides[entry];
    if (ellipsis[entry]) {
      size_t skipped = shape.size() - numIndexed;
      llvm::append_range(selection.shape, shape.slice(dim, skipped));
      dim += static_cast<int64_t>(skipped);
    } else if (newAxis[entry]) {
      selection.shape.push_back(1);
    } else if (shrink[entry]) {
      Index index = select(begin < 0, begin + shape[dim], begin);
      op.require(stride > 0, "a single index needs a positive stride");
      op.require(isInRange(index, shape[dim]), "index ", begin,
                 " is out of range for axis ", dim, " of shape ", Shape(shape));
      selection.window.pick(dim++, index);
    } else {
      op.require(stride != 0, "the stride of axis ", dim, " is zero");
      selectRange(selection.window, dim,
                  noBegin[entry] ? std::nullopt : std::optional(begin),
                  noEnd[entry] ? std::nullopt : std::optional(ends[entry]),
                  stride);
      selection.shape.push_back(selection.window.sizes[dim++]);
    }
  }
  llvm::append_range(selection.shape, shape.drop_front(dim));
  return selection;
}

static void importStridedSlice(OpContext &op) {
  if (std::optional<Selection> selection = getSelection(op, op[0].shape))
    op.yield(reshape(extract(op[0], selection->window), selection->shape));
}

/// `target` with input 4 in place of what the subscript selects.
static Tensor assignSlice(OpContext &op, const Tensor &target,
                          bool broadcasts) {
  std::optional<Selection> selection = getSelection(op, target.shape);
  if (!selection)
    return {};
  Tensor part = op[4];
  if (broadcasts)
    part = op.broadcastTo(part, selection->shape);
  op.requireShape(part.shape, selection->shape, "the slice");
  return insert(reshape(part, selection->window.getShape()), target,
                selection->window);
}

static void importSplit(OpContext &op) {
  const Tensor &x = op[1];
  op.require(op[0].getNumElements() == 1, "expects one axis");
  int64_t count = op.getInt("num_split");
  op.require(count > 0 && count <= kMaxOutputs, "cannot split into ", count,
             " parts");
  std::optional<int64_t> axis = op.getAxis(op[0].getIndex(), x.getRank());
  if (!axis)
    return;
  op.require(x.shape[*axis] % count == 0, "axis ", *axis, " of shape ", x.shape,
             " does not split into ", count, " equal parts");
  Index size = x.shape[*axis] / count;
  for (int64_t part : llvm::seq(count))
    op.yield(extract(x, Window(x.shape).narrow(*axis, size * part, size)));
}

static void importSplitV(OpContext &op) {
  const Tensor &x = op[0];
  op.require(op[2].getNumElements() == 1, "expects one axis");
  op.require(isInteger(op[1].dtype), "sizes cannot be of ", op[1].dtype);
  if (!op.requireShape(op[1].shape, {op.getInt("num_split")}, "the sizes"))
    return;
  constexpr int64_t kMaxParts = 1 << 16;
  Shape sizes = op.getIndices(op[1], kMaxParts);
  std::optional<int64_t> axis = op.getAxis(op[2].getIndex(), x.getRank());
  if (!axis)
    return;

  // One of several sizes may be -1, for all that the others leave.
  Index rest = x.shape[*axis], numOpen = 0;
  Condition fits = true;
  for (Index size : sizes) {
    fits = fits && size >= (sizes.size() > 1 ? -1 : 0) && size <= rest;
    numOpen = numOpen + select(size < 0, Index(1), 0);
    rest = rest - max(size, 0);
  }
  op.require(fits && (numOpen == 1 || (numOpen == 0 && rest == 0)),
             "the sizes ", sizes, " do not split axis ", *axis, " of shape ",
             x.shape);
  Index offset = 0;
  for (Index listed : sizes) {
    Index size = max(select(listed < 0, rest, listed), 0);
    op.yield(extract(x, Window(x.shape).narrow(*axis, offset, size)));
    offset = offset + size;
  }
}

static void importUnpack(OpContext &op) {
  const Tensor &x = op[0];
  int64_t count = op.getInt("num");
  op.require(count <= kMaxOutputs, "cannot unpack into ", count, " parts");
  std::optional<int64_t> axis = op.getAxis(op.getInt("axis", 0), x.getRank());
  if (!axis || !op.requireEqual(x.shape[*axis], count, "expects ", count,
                                " parts along axis ", *axis, ", but got shape ",
                                x.shape))
    return;
  for (int64_t part = 0; part < count; ++part)
    op.yield(extract(x, Window(x.shape).pick(*axis, part)));
}

void tf::addSliceOps(OpTable &table) {
  table.add("Slice", "T int:1 int:1", kAnyDType, importSlice);
  table.add("StridedSlice", "T int:1 int:1 int:1", kAnyDType,
            importStridedSlice);
  table.add("StridedSliceGrad", "int:1 int:1 int:1 int:1 T", kAnyDType,
            [](OpContext &op) {
              op.yield(assignSlice(op,
                                   zeros(op, op[4].dtype, op.getShape(op[0])),
                                   /*broadcasts=*/false));
            });
  table.add("TensorStridedSliceUpdate", "T int:1 int:1 int:1 T", kAnyDType,
            [](OpContext &op) {
              op.yield(assignSlice(op, op[0], /*broadcasts=*/true));
            });
  auto assign = [](OpContext &op) {
    updateVariable(op, op[4].dtype, [&](const Tensor &old) {
      return assignSlice(op, old, /*broadcasts=*/true);
    });
  };
  table.add("ResourceStridedSliceAssign", "resource int:1 int:1 int:1 T",
            kAnyDType, assign, Role::Effect);
  table.add("StridedSliceAssign", "ref int:1 int:1 int:1 T", kAnyDType, assign,
            Role::Effect);
  table.add("XlaDynamicSlice", "T int:1 int:1", kAnyDType, importDynamicSlice);
  table.add("XlaDynamicUpdateSlice", "T T int:1", kAnyDType,
            importDynamicUpdateSlice);
  table.add("Split", "i32:1- T", kAnyDType, importSplit);
  table.add("SplitV", "T any:1 i32:1-", kAnyDType, importSplitV);
  table.add("Unpack", "T", kAnyDType, importUnpack);
}
