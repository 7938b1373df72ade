//===- SharedWeights.cpp - Constants that point into a model --------------===//

#include "SharedWeights.h"

#include "Constants.h"
#include "Graph/Graph.h"
#include "ModelFile.h"

#include "spool/Import/Build/Constants.h"

using namespace mlir;
using namespace spool;
using namespace spool::tf;

void tf::shareWeights(Emitter &emitter, const ModelFile &file) {
  // A copy of a node that the importer makes does not last as long as the file.
  SmallVector<StringRef> weights;
  auto add = [&](const proto::TensorProto &tensor) {
    std::optional<DType> dtype = readDType(tensor.dtype());
    if (dtype && (isFloat(*dtype) || isInteger(*dtype)))
      weights.push_back(tensor.tensor_content());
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
  build::shareWeights(emitter, weights, file.shared_from_this());
}
