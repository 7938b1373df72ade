//===- Constants.cpp - Tensors from the bytes of a model ------------------===//

#include "spool/Import/Build/Constants.h"

#include "spool/Dialect/IR/Weights.h"

using namespace mlir;
using namespace spool;
using namespace spool::build;

/// `bytes` holds all the elements, or one that stands for all.
static DenseElementsAttr makeAttr(RankedTensorType type, StringRef bytes) {
  if (!type.getElementType().isInteger(1))
    return DenseElementsAttr::getFromRawBuffer(type,
                                               {bytes.data(), bytes.size()});
  SmallVector<bool> truths(bytes.begin(), bytes.end());
  return DenseElementsAttr::get(type, ArrayRef(truths));
}

Tensor build::makeConstant(Emitter &emitter, DType dtype, Indices shape,
                           StringRef bytes) {
  RankedTensorType type = getTensorType(emitter, dtype, shape);
  if (TypedAttr shared =
          emitter.shareBytes ? emitter.shareBytes(type, bytes) : nullptr)
    return Tensor::get(emitter, emitter.getConstant(shared), dtype, shape);
  DenseElementsAttr attr = makeAttr(type, bytes);
  Tensor constant =
      Tensor::get(emitter, emitter.getConstant(attr), dtype, shape);
  if (attr.isSplat() && !isComplex(dtype))
    constant.splat = constant.getScalar().getValue();
  return constant;
}

void build::shareWeights(Emitter &emitter, ArrayRef<StringRef> candidates,
                         const std::shared_ptr<const void> &owner) {
  DenseMap<const char *, TypedAttr> weights;
  size_t total = 0;
  for (StringRef bytes : candidates) {
    if (bytes.size() >= kMinWeightsBytes) {
      weights[bytes.data()] = nullptr;
      total += bytes.size();
    }
  }
  if (total <= kMaxEmbeddedBytes)
    return;

  emitter.shareBytes = [weights, owner](RankedTensorType type,
                                        StringRef bytes) mutable -> TypedAttr {
    auto known = weights.find(bytes.data());
    if (known == weights.end())
      return nullptr;
    if (!known->second)
      known->second = DenseResourceElementsAttr::get(
          type, "weights",
          UnmanagedAsmResourceBlob::allocateWithAlign(
              {bytes.data(), bytes.size()}, type.getElementTypeBitWidth() / 8,
              [owner](void *, size_t, size_t) {}));
    return known->second;
  };
}
