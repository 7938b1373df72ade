//===- Callback.cpp - Ops that spool.jit leaves to TensorFlow -------------===//
//
// python/spool/_tensorflow/rewrite.py puts this op in their place.
//
//===----------------------------------------------------------------------===//

#include "Constants.h"
#include "OpContext.h"

#include "spool/Import/Build/Routines.h"
#include "spool/Import/Build/StringLifetimes.h"

using namespace spool;
using namespace spool::tf;

/// What TensorFlow inferred of output `index` of the node.
static Outline getDeclaredOutline(OpContext &op, int index, DType dtype) {
  const proto::AttrValue *shapes =
      findAttr(*op.getNode().def, "_output_shapes");
  std::optional<SmallVector<int64_t>> sizes;
  if (shapes && index < shapes->list().shape_size())
    sizes = readShape(shapes->list().shape(index));
  PartialShape dims;
  for (int64_t size : sizes.value_or(SmallVector<int64_t>()))
    dims.push_back(size < 0 ? std::nullopt : std::optional<Index>(size));
  Outline outline(dtype, dims);
  if (!sizes) {
    outline.dims.reset();
    outline.ranks.set();
    outline.lengths.set();
  }
  return outline;
}

static void importCallback(OpContext &op) {
  Tensors inputs = {Tensor::fromIndex(op, DType::Int64, op.getInt("number"))};
  for (const Tensor &input : op.getInputs()) {
    if (input.kind != Kind::Data)
      return op.refuseUnsupported("passing " + describe(input.kind) +
                                  " to an op that TensorFlow runs");
    inputs.push_back(op.getRanked(input));
  }
  std::vector<Outline> results;
  for (auto [index, dtype] : llvm::enumerate(op.getDTypes("Tout"))) {
    if (!dtype)
      return op.refuseUnsupported("the dtype of output " + llvm::Twine(index));
    results.push_back(getDeclaredOutline(op, static_cast<int>(index), *dtype));
  }
  if (op.isHalted())
    return;
  Tensors outputs = callRoutine(op, "callback", inputs, results);
  markNewStrings(outputs);
  op.yieldAll(outputs);
}

void tf::addCallbackOp(OpTable &table) {
  table.add("_SpoolCallback", "value*", kAnyDType, importCallback);
}
