//===- SlidingWindow.cpp - A window that moves over an image --------------===//

#include "spool/Import/Build/SlidingWindow.h"

#include "spool/Import/Build/Kernels.h"

using namespace spool;
using namespace spool::build;

void Slide::dropIdleTaps() {
  constexpr int64_t kFewTaps = 16;
  if ((taps <= kFewTaps).isTrue())
    return;
  Index last = max(steps - 1, 0) * stride;
  Index idle = max(before - last, 0);
  before = min(before, last);
  taps = max(min(taps - idle, size + before), 1);
  after = max(last + taps - before - size, 0);
}

Shape SlidingWindow::arrange(Indices position) const {
  return isChannelFirst ? insertDim(position.drop_back(), 1, position.back())
                        : Shape(position);
}

Shape SlidingWindow::normalize(Indices position) const {
  return isChannelFirst ? join(removeDim(position, 1), position[1])
                        : Shape(position);
}

Shape SlidingWindow::locate(Indices output, Indices tap, Index channel) const {
  Shape position = {output[0]};
  for (size_t dim : getSpace())
    position.push_back(slides[dim].locate(output[dim], tap[dim - 1]));
  return arrange(join(position, channel));
}

Tensor SlidingWindow::spread(const Tensor &gradient) const {
  Shape shape = normalize(gradient.shape);
  Shape offsets(getRank(), 0), strides(getRank(), 1);
  for (size_t dim : getSpace()) {
    const Slide &slide = slides[dim];
    offsets[dim] = max(slide.getReach(), 0);
    strides[dim] = slide.stride;
    shape[dim] = slide.size + (slide.before + slide.after + offsets[dim]);
  }
  Window window(gradient.shape);
  window.offsets = arrange(offsets);
  window.strides = arrange(strides);
  return insert(gradient,
                zeros(*gradient.emitter, gradient.dtype, arrange(shape)),
                window);
}

Shape SlidingWindow::locateBack(Indices position, Indices tap,
                                Index channel) const {
  Shape window = {position[0]};
  for (size_t dim : getSpace()) {
    const Slide &slide = slides[dim];
    window.push_back(position[dim] + (slide.before + slide.getReach()) -
                     tap[dim - 1] * slide.dilation);
  }
  return arrange(join(window, channel));
}
