//===- Storage.cpp - What the three forms of storage share ----------------===//

#include "spool/Analysis/Storage.h"

using namespace mlir;
using namespace spool;

constexpr int64_t kMaxSlabItemBytes = 256 << 10;

bool spool::suitsSlab(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.hasStaticShape() &&
         getByteSize(tensor) <= kMaxSlabItemBytes;
}
