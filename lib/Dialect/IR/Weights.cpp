//===- Weights.cpp - Constants that stay out of the code ------------------===//

#include "spool/Dialect/IR/Weights.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace spool;

constexpr StringLiteral kSymbolPrefix = "spool_weights";

/// The bytes that a resource has for an element, or 0 if it can hold none.
static uint64_t getStoredBytes(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return 2 * getStoredBytes(complex.getElementType());
  if (type.isIntOrFloat())
    return llvm::divideCeil(type.getIntOrFloatBitWidth(), 8);
  return type.isIndex() ? sizeof(int64_t) : 0;
}

bool spool::hasAllData(DenseResourceElementsAttr resource) {
  ShapedType type = resource.getType();
  uint64_t bytes = getStoredBytes(type.getElementType());
  if (bytes == 0 || !type.hasStaticShape())
    return false;
  for (int64_t size : type.getShape())
    bytes = llvm::SaturatingMultiply<uint64_t>(bytes, size);
  return resource.getRawHandle().getBlob() &&
         bytes == resource.getData().size();
}

/// Whether compiled code would store the elements just as `resource` does.
static bool canDetach(DenseResourceElementsAttr resource) {
  Type element = resource.getElementType();
  return isa<RankedTensorType>(resource.getType()) && element.isIntOrFloat() &&
         llvm::is_contained({8U, 16U, 32U, 64U},
                            element.getIntOrFloatBitWidth()) &&
         hasAllData(resource) && resource.getData().size() >= kMinWeightsBytes;
}

std::vector<Weights> spool::detachWeights(Operation *root) {
  // The signatures of one model have the same weights, but if each has parsed
  // them anew, not in the same memory.
  DenseMap<size_t, SmallVector<ArrayRef<char>, 1>> bySize;
  auto findFirstEqual = [&](ArrayRef<char> data) {
    SmallVector<ArrayRef<char>, 1> &known = bySize[data.size()];
    for (ArrayRef<char> other : known)
      if (other.data() == data.data() || other == data)
        return other;
    return known.emplace_back(data);
  };
  llvm::MapVector<const char *, SmallVector<arith::ConstantOp, 1>> users;
  DenseSet<const char *> neededInIR;
  size_t total = 0;
  root->walk([&](Operation *op) {
    op->getAttrDictionary().walk([&](DenseResourceElementsAttr resource) {
      ArrayRef<char> data = resource.getData();
      auto constant = dyn_cast<arith::ConstantOp>(op);
      if (!constant || constant.getValue() != resource ||
          !canDetach(resource)) {
        neededInIR.insert(data.data());
        return;
      }
      data = findFirstEqual(data);
      total += users.contains(data.data()) ? 0 : data.size();
      users[data.data()].push_back(constant);
    });
  });
  std::vector<Weights> all;
  if (total <= kMaxEmbeddedBytes)
    return all;
  auto &resources =
      DenseResourceElementsHandle::getManagerInterface(root->getContext());
  for (auto &[data, constants] : users) {
    if (neededInIR.contains(data))
      continue;
    auto blank = resources.insert((kSymbolPrefix + Twine(all.size())).str());
    DenseResourceElementsHandle full =
        cast<DenseResourceElementsAttr>(constants[0].getValue()).getRawHandle();
    all.push_back({blank.getKey().str(), std::move(*full.getBlob())});
    for (arith::ConstantOp constant : constants)
      constant.setValueAttr(DenseResourceElementsAttr::get(
          cast<ShapedType>(constant.getType()), blank));
  }
  return all;
}

StringRef spool::getWeightsSymbol(Attribute constant) {
  auto resource = dyn_cast_if_present<DenseResourceElementsAttr>(constant);
  if (!resource || resource.getRawHandle().getBlob())
    return {};
  StringRef key = resource.getRawHandle().getKey();
  return key.starts_with(kSymbolPrefix) ? key : "";
}
