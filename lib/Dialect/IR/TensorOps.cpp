//===- TensorOps.cpp - Verifiers and folders of bias, sparse and check ----===//

#include "Verification.h"

#include "spool/Runtime/Placeholders.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace spool;

LogicalResult CheckOp::verify() {
  if (getValues().empty())
    return success();
  int64_t count = 0;
  for (std::string_view rest = getMessage(); !rest.empty();)
    count += spool::abi::takePlaceholder(rest).countValues();
  return verifySize(*this, "one value for each {}", count,
                    static_cast<int64_t>(getValues().size()));
}

LogicalResult CheckOp::canonicalize(CheckOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_One()))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

static LogicalResult verifyChannels(Operation *op, RankedTensorType value,
                                    DataFormat format,
                                    RankedTensorType vector) {
  if (value.getElementType().isInteger(1))
    return op->emitOpError("expects numbers, but got ") << value;
  if (value.getRank() < 2)
    return op->emitOpError("expects rank 2 or more, but got ") << value;
  return verifySize(op, "one entry for each channel",
                    value.getDimSize(getChannelDim(format, value.getRank())),
                    vector.getDimSize(0));
}

LogicalResult BiasAddOp::verify() {
  return verifyChannels(*this, getType(), getDataFormat(), getBias().getType());
}

LogicalResult BiasAddGradOp::verify() {
  return verifyChannels(*this, getBackprop().getType(), getDataFormat(),
                        getType());
}

OpFoldResult BiasAddGradOp::fold(FoldAdaptor) {
  RankedTensorType type = getType();
  if (!type.hasStaticShape() || !type.getElementType().isIntOrFloat() ||
      !llvm::is_contained(getBackprop().getType().getShape(), 0))
    return {};
  return Builder(getContext()).getZeroAttr(type);
}

static int64_t getExtent(Value tensor, unsigned dim) {
  return cast<ShapedType>(tensor.getType()).getDimSize(dim);
}

LogicalResult SparseSliceOp::verify() {
  for (Value vector : {getShape(), getStart(), getSize(), getOutputShape()})
    if (failed(verifySize(*this, "one entry for each column of indices",
                          getExtent(getIndices(), 1), getExtent(vector, 0))))
      return failure();
  if (failed(verifySize(*this, "a result with the columns of indices",
                        getExtent(getIndices(), 1),
                        getExtent(getOutputIndices(), 1))) ||
      failed(verifySize(
          *this, "one output value for each row of output_indices",
          getExtent(getOutputIndices(), 0), getExtent(getOutputValues(), 0))))
    return failure();
  return verifySize(*this, "one value for each row of indices",
                    getExtent(getIndices(), 0), getExtent(getValues(), 0));
}

LogicalResult SparseSliceGradOp::verify() {
  for (Value matrix : {getInputIndices(), getOutputIndices()})
    if (failed(verifySize(*this, "one column for each entry of input_start",
                          getExtent(getInputStart(), 0), getExtent(matrix, 1))))
      return failure();
  if (failed(verifySize(*this, "one gradient for each row of output_indices",
                        getExtent(getOutputIndices(), 0),
                        getExtent(getBackprop(), 0))))
    return failure();
  return verifySize(*this, "one result for each row of input_indices",
                    getExtent(getInputIndices(), 0), getExtent(getResult(), 0));
}
