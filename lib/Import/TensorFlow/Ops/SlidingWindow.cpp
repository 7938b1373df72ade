//===- SlidingWindow.cpp - A window that moves over an image --------------===//

#include "Ops/SlidingWindow.h"

using namespace spool;
using namespace spool::tf;

Geometry::Geometry(OpContext &op) : op(op) {
  StringRef name = op.getNode().op;
  bool isVolume = name.contains("3D") || name.contains("Volume");
  if (name == "Conv") {
    slides.resize(op.getInts("strides").size() == 5 ? 5 : 4);
    isChannelFirst = op.getChoice(
        "data_format", {"CHANNELS_LAST", "CHANNELS_FIRST"}, "CHANNELS_LAST");
    return;
  }
  slides.resize(isVolume ? 5 : 4);
  isChannelFirst =
      isVolume ? op.getChoice("data_format", {"NDHWC", "NCDHW"}, "NDHWC")
               : op.getChoice("data_format", {"NHWC", "NCHW"}, "NHWC");
}

Shape Geometry::getSizes(StringRef name) const {
  SmallVector<int64_t> listed = op.getInts(name);
  return checkSizes(Shape(listed.begin(), listed.end()), name);
}

Shape Geometry::checkSizes(const Shape &sizes, StringRef name) const {
  Condition isValid = sizes.size() == getRank();
  for (Index size : sizes)
    isValid = isValid && size > 0 && size <= INT32_MAX;
  if (!op.require(isValid, "expects ", static_cast<int64_t>(getRank()),
                  " positive ", name, ", but got ", sizes))
    return Shape(getRank(), 1);
  return normalize(
      llvm::map_to_vector(sizes, [](Index size) { return max(size, 1); }));
}

bool Geometry::setWindow(Indices imageShape, Indices taps, Indices strides) {
  enum Padding : uint8_t { Valid, Same, Explicit };
  size_t padding = op.getChoice("padding", {"VALID", "SAME", "EXPLICIT"});
  auto rank = static_cast<int64_t>(getRank());
  SmallVector<int64_t> margins(2 * rank);
  if (padding == Explicit)
    margins = op.getInts("explicit_paddings");
  auto isValid = [](int64_t size) { return size >= 0 && size <= INT32_MAX; };
  if (!op.require(
          margins.size() == 2 * getRank() && llvm::all_of(margins, isValid),
          "expects ", 2 * rank, " explicit_paddings that are not negative"))
    return false;

  Shape sizes = normalize(imageShape), dilations(rank, 1);
  Shape dims = normalize(llvm::to_vector_of<Index>(llvm::seq(rank)));
  for (StringRef name : {"dilations", "rates"})
    if (!op.getInts(name).empty())
      dilations = getSizes(name);
  for (auto [dim, slide] : llvm::enumerate(slides)) {
    slide.size = sizes[dim];
    slide.taps = taps[dim];
    slide.stride = strides[dim];
    slide.dilation = dilations[dim];
    op.require(slide.taps > 0, "the window ", Shape(taps), " is empty");
    if (padding == Same) {
      slide.steps = ceilDiv(slide.size, slide.stride);
      Index needed = slide.stride.is(1)
                         ? max(slide.getReach(), 0)
                         : max(slide.locate(slide.steps - 1, slide.taps - 1) +
                                   1 - slide.size,
                               0);
      slide.before = needed / 2;
      slide.after = max(needed - slide.before, 0);
    } else {
      slide.before = margins[2 * dims[dim].getStatic()];
      slide.after = margins[2 * dims[dim].getStatic() + 1];
      Index slack = slide.before + slide.after - slide.getReach() - 1;
      slide.steps =
          op.getSize((slide.size + (slack + slide.stride)) / slide.stride,
                     "the number of windows");
    }
  }
  auto isUnpadded = [](const Slide &slide) {
    return slide.before == 0 && slide.after == 0;
  };
  auto isStill = [&](const Slide &slide) {
    return slide.stride == 1 && slide.dilation == 1 && slide.taps == 1 &&
           isUnpadded(slide);
  };
  StringRef name = op.getNode().op;
  bool poolsChannels = name == "MaxPool" || name == "MaxPoolV2";
  return op.check(
      isStill(slides.front()) &&
          (poolsChannels ? isUnpadded(slides.back()) : isStill(slides.back())),
      ErrorCode::Unimplemented,
      "a window cannot move across the batch or the channels");
}

bool Geometry::setFilter(Indices imageShape, Indices filterShape) {
  Shape taps = join(Index(1), filterShape.take_front(getRank() - 2));
  return setWindow(imageShape, join(taps, Index(1)), getSizes("strides"));
}
