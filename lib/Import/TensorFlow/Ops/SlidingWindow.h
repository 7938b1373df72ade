//===- SlidingWindow.h - A window that moves over an image ------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_OPS_SLIDINGWINDOW_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_OPS_SLIDINGWINDOW_H

#include "OpContext.h"

#include "spool/Import/Build/SlidingWindow.h"

namespace spool::tf {

/// The window that a node's attributes describe.
class Geometry : public SlidingWindow {
public:
  explicit Geometry(OpContext &op);

  /// An attribute with a positive entry for each dimension.
  Shape getSizes(StringRef name) const;
  /// The same for entries that are not an attribute.
  Shape checkSizes(const Shape &sizes, StringRef name) const;
  bool setWindow(Indices imageShape, Indices taps, Indices strides);
  /// For a filter, whose shape starts with its taps.
  bool setFilter(Indices imageShape, Indices filterShape);

private:
  OpContext &op;
};

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_OPS_SLIDINGWINDOW_H
