//===- Windows.cpp - The window that attributes describe ------------------===//

#include "Ops/Windows.h"

using namespace spool;
using namespace spool::onnx;

enum AutoPad : uint8_t { Explicit, Valid, SameUpper, SameLower };

static size_t getAutoPad(OpContext &op) {
  return op.getChoice("auto_pad",
                      {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

Shape onnx::getWindowSizes(OpContext &op, StringRef name, size_t count,
                           int64_t least) {
  SmallVector<int64_t> listed = op.getInts(name);
  Shape sizes(listed.begin(), listed.end());
  bool isValid =
      listed.size() == count && llvm::all_of(listed, [&](int64_t size) {
        return size >= least && size <= INT32_MAX;
      });
  op.require(isValid || listed.empty(), "expects ", Index(count), " ", name,
             " of ", least, " or more, but got ", sizes);
  return isValid ? sizes : Shape(count, least);
}

/// All but the sizes and the steps in space.
static SlidingWindow readSlides(OpContext &op, Index batch, Indices taps) {
  size_t rank = taps.size();
  Shape strides = getWindowSizes(op, "strides", rank, 1),
        dilations = getWindowSizes(op, "dilations", rank, 1);
  Shape margins = getAutoPad(op) == Explicit
                      ? getWindowSizes(op, "pads", 2 * rank, 0)
                      : Shape(2 * rank, 0);
  SlidingWindow window;
  window.slides.push_back({batch, 1, 1, 1, 0, 0, batch});
  for (size_t dim : llvm::seq(rank)) {
    op.require(taps[dim] > 0 && taps[dim] <= INT32_MAX,
               "the window cannot have shape ", Shape(taps));
    window.slides.push_back({0, taps[dim], strides[dim], dilations[dim],
                             margins[dim], margins[rank + dim], 0});
  }
  window.slides.push_back({1, 1, 1, 1, 0, 0, 1});
  return window;
}

static void splitPadding(Slide &slide, Index total, bool favoursEnd) {
  total = max(total, 0);
  slide.before = favoursEnd ? total / 2 : max(total - total / 2, 0);
  slide.after = max(total - slide.before, 0);
}

SlidingWindow onnx::readWindow(OpContext &op, Index batch, Indices space,
                               Indices taps) {
  SlidingWindow window = readSlides(op, batch, taps);
  size_t padding = getAutoPad(op);
  for (size_t dim : window.getSpace()) {
    Slide &slide = window.slides[dim];
    slide.size = space[dim - 1];
    if (padding >= SameUpper) {
      slide.steps = ceilDiv(slide.size, slide.stride);
      splitPadding(slide,
                   slide.stride.is(1)
                       ? slide.getReach()
                       : slide.locate(slide.steps - 1, slide.taps - 1) + 1 -
                             slide.size,
                   padding == SameUpper);
      continue;
    }
    Index slack = slide.before + slide.after - slide.getReach() - 1;
    bool roundsUp = op.getBool("ceil_mode");
    Index reach =
        slide.size + (slack + (roundsUp ? 2 * slide.stride - 1 : slide.stride));
    op.require(reach >= slide.stride, "a window of shape ", Shape(taps),
               " is larger than the padded image of ", Shape(space));
    slide.steps = max(reach, 0) / slide.stride;
    // No window starts in the padding at the end.
    if (roundsUp)
      slide.steps =
          min(slide.steps, ceilDiv(slide.size + slide.before, slide.stride));
  }
  return window;
}

SlidingWindow onnx::readTransposedWindow(OpContext &op, Index batch,
                                         Indices steps, Indices taps) {
  SlidingWindow window = readSlides(op, batch, taps);
  size_t padding = getAutoPad(op), rank = taps.size();
  Shape extra = getWindowSizes(op, "output_padding", rank, 0), asked;
  // Some exporters list the batch and the channels too.
  if (size_t count = op.getInts("output_shape").size())
    asked =
        getWindowSizes(op, "output_shape", count == rank + 2 ? count : rank, 0);
  for (size_t dim : window.getSpace()) {
    Slide &slide = window.slides[dim];
    slide.steps = steps[dim - 1];
    op.require(slide.steps > 0 && slide.steps <= INT32_MAX,
               "cannot spread an image of ", Shape(steps));
    Index rest = slide.getReach() + 1 + extra[dim - 1] - slide.stride,
          covered = slide.steps * slide.stride;
    if (asked.empty() && padding < SameUpper) {
      slide.size = op.getSize(covered + (rest - slide.before - slide.after),
                              "the size of the output");
      continue;
    }
    slide.size =
        asked.empty() ? covered : Indices(asked).take_back(rank)[dim - 1];
    splitPadding(slide, asked.empty() ? rest : covered + rest - slide.size,
                 padding == SameUpper);
  }
  return window;
}
