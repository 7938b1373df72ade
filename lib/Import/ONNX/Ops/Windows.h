//===- Windows.h - The window that attributes describe ----------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_ONNX_OPS_WINDOWS_H
#define SPOOL_LIB_IMPORT_ONNX_OPS_WINDOWS_H

#include "Ops/Shared.h"

#include "spool/Import/Build/SlidingWindow.h"

namespace spool::onnx {

inline Tensor toChannelsLast(const Tensor &x) {
  return transpose(x, getMove(x.getRank(), 1, x.getRank() - 1));
}
inline Tensor toChannelsFirst(const Tensor &x) {
  return transpose(x, getMove(x.getRank(), x.getRank() - 1, 1));
}

/// Of a shape that has its channels first.
inline Indices getSpace(const Tensor &x) {
  return Indices(x.shape).drop_front(2);
}

/// An attribute with `count` entries from `least` on, which default to that.
Shape getWindowSizes(OpContext &op, StringRef name, size_t count,
                     int64_t least);

/// A window over images with their channels last. `space` has their sizes.
SlidingWindow readWindow(OpContext &op, Index batch, Indices space,
                         Indices taps);
/// The same for an op that goes backwards, from the `steps` to an image.
SlidingWindow readTransposedWindow(OpContext &op, Index batch, Indices steps,
                                   Indices taps);

} // namespace spool::onnx

#endif // SPOOL_LIB_IMPORT_ONNX_OPS_WINDOWS_H
