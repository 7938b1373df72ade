//===- OpTable.h - The ONNX ops that Spool imports --------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_ONNX_OPTABLE_H
#define SPOOL_LIB_IMPORT_ONNX_OPTABLE_H

#include "Types.h"

#include "spool/Import/Build/Operands.h"

namespace spool::onnx {

class OpContext;

struct OpEntry {
  SmallVector<OperandRule> operands;
  DTypeSet dtypes;
  std::function<void(OpContext &)> import;
  /// With this many inputs or more, a node may draw random numbers.
  int inputsToBeRandom = INT_MAX;
};

class OpTable {
public:
  static const OpTable &get();

  const OpEntry *find(const proto::Node &node) const;
  void print(llvm::raw_ostream &os) const;

  /// Adds the ops in `names`, which are separated by spaces. `signature` has a
  /// word for each input of any opset, as `OperandRule` describes.
  void add(StringRef names, StringRef signature, DTypeSet dtypes,
           const std::function<void(OpContext &)> &import,
           int inputsToBeRandom = INT_MAX);

private:
  OpTable();

  llvm::StringMap<OpEntry> entries;
  /// The title of each family, and its ops.
  std::vector<std::pair<StringRef, SmallVector<StringRef>>> families;
};

// Each of these is in the file of that name in Ops/.
void addControlFlowOps(OpTable &table);
void addSequenceOps(OpTable &table);
void addRecurrentOps(OpTable &table);
void addUnaryOps(OpTable &table);
void addBinaryOps(OpTable &table);
void addReductionOps(OpTable &table);
void addShapeOps(OpTable &table);
void addLayoutOps(OpTable &table);
void addGatherOps(OpTable &table);
void addSearchOps(OpTable &table);
void addProductOps(OpTable &table);
void addAttentionOps(OpTable &table);
void addNetworkOps(OpTable &table);
void addConvolutionOps(OpTable &table);
void addPoolingOps(OpTable &table);
void addResizeOps(OpTable &table);
void addSamplingOps(OpTable &table);
void addQuantizeOps(OpTable &table);
void addSignalOps(OpTable &table);
void addRandomOps(OpTable &table);

} // namespace spool::onnx

#endif // SPOOL_LIB_IMPORT_ONNX_OPTABLE_H
