//===- SharedWeights.cpp - Constants that point into a model --------------===//

#include "SharedWeights.h"

#include "Constants.h"
#include "Graph/Graph.h"
#include "ModelFile.h"

#include "spool/Dialect/IR/Weights.h"

using namespace mlir;
using namespace spool;
using namespace spool::tf;

void tf::shareWeights(Emitter &emitter, const ModelFile &file) {
  // A copy of a node that the importer makes does not last as long as the file.
  DenseMap<const char *, TypedAttr> weights;
  size_t total = 0;
  auto add = [&](const proto::TensorProto &tensor) {
    StringRef bytes = tensor.tensor_content();
    std::optional<DType> dtype = readDType(tensor.dtype());
    if (bytes.size() < kMinWeightsBytes || !dtype ||
        !(isFloat(*dtype) || isInteger(*dtype)))
      return;
    weights[bytes.data()] = nullptr;
    total += bytes.size();
  };
  auto addConstants = [&](const auto &nodes) {
    for (const proto::NodeDef &node : nodes)
      if (const proto::AttrValue *value = findAttr(node, "value"))
        add(value->tensor());
  };
  for (const auto &variable : file.variables)
    add(variable.second);
  addConstants(file.graph.node());
  for (const proto::FunctionDef &function : file.graph.library().function())
    addConstants(function.node_def());
  if (total <= kMaxEmbeddedBytes)
    return;

  emitter.shareBytes = [weights, &file](RankedTensorType type,
                                        StringRef bytes) mutable -> TypedAttr {
    auto known = weights.find(bytes.data());
    if (known == weights.end())
      return nullptr;
    if (!known->second)
      known->second = DenseResourceElementsAttr::get(
          type, "weights",
          UnmanagedAsmResourceBlob::allocateWithAlign(
              {bytes.data(), bytes.size()}, type.getElementTypeBitWidth() / 8,
              [owner = file.shared_from_this()](void *, size_t, size_t) {}));
    return known->second;
  };
}
