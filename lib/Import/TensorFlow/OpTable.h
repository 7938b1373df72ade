//===- OpTable.h - The ops that Spool imports -------------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_OPTABLE_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_OPTABLE_H

#include "spool/Import/Build/Operands.h"
#include "spool/Import/Source/ModelSource.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Allocator.h"

namespace spool::tf {

using namespace build;

class OpContext;

/// What pruning and scheduling need to know of an op.
enum class Role : uint8_t {
  Pure,
  /// Runs inside a function even if nothing uses it.
  Effect,
  /// These run functions.
  Call,
  Branch,
  Loop,
  /// TensorFlow 1's control flow.
  Switch,
  Merge,
  Trigger,
  Enter,
  Exit,
  NextIteration,
  LoopCond,
};

struct OpEntry {
  /// The rule for each of `count` inputs, if the op can take that many.
  std::optional<SmallVector<const OperandRule *>> getRules(size_t count) const;
  bool isUnused(size_t input) const {
    return !operands.empty() &&
           operands[std::min(input, operands.size() - 1)].isUnused;
  }

  SmallVector<OperandRule> operands;
  SmallVector<StringRef> outputNames;
  DTypeSet dtypes;
  std::function<void(OpContext &)> import;
  Role role;
};

/// The names of the TensorFlow ops that Spool imports, in families.
struct OpFamily {
  llvm::StringRef title;
  std::vector<llvm::StringRef> ops;
};

class OpTable {
public:
  static const OpTable &get();

  const OpEntry *find(StringRef name) const;
  const std::vector<OpFamily> &getFamilies() const { return families; }

  /// Adds the ops in `names`, which are separated by spaces. `signature` has a
  /// word for each input, as `OperandRule` describes, which is checked before
  /// `import` runs. An op with several named outputs lists them after `->`,
  /// with
  /// `*ATTRIBUTE` after one that is a run of as many outputs as that attribute
  /// says.
  void add(StringRef names, StringRef signature, DTypeSet dtypes,
           const std::function<void(OpContext &)> &import,
           Role role = Role::Pure);

private:
  OpTable();

  /// Holds the names that entries and families refer to.
  llvm::BumpPtrAllocator text;
  llvm::StringMap<OpEntry> entries;
  std::vector<OpFamily> families;
};

// Each of these is in the file of that name in Ops/.
void addCallbackOp(OpTable &table);
void addGraphOps(OpTable &table);
void addControlFlowOps(OpTable &table);
void addVariableOps(OpTable &table);
void addOptimizerOps(OpTable &table);
void addArrayOps(OpTable &table);
void addListOps(OpTable &table);
void addOptionalOps(OpTable &table);
void addBatchOps(OpTable &table);
void addEncodingOps(OpTable &table);
void addUnaryOps(OpTable &table);
void addBinaryOps(OpTable &table);
void addReductionOps(OpTable &table);
void addShapeOps(OpTable &table);
void addLayoutOps(OpTable &table);
void addSliceOps(OpTable &table);
void addGatherOps(OpTable &table);
void addSegmentOps(OpTable &table);
void addProductOps(OpTable &table);
void addNetworkOps(OpTable &table);
void addQuantizeOps(OpTable &table);
void addConvolutionOps(OpTable &table);
void addPoolingOps(OpTable &table);
void addResampleOps(OpTable &table);
void addColorOps(OpTable &table);
void addSuppressionOps(OpTable &table);
void addCTCOps(OpTable &table);
void addCellOps(OpTable &table);
void addSearchOps(OpTable &table);
void addStringOps(OpTable &table);
void addTextOps(OpTable &table);
void addCrossOps(OpTable &table);
void addPrintOps(OpTable &table);
void addLookupOps(OpTable &table);
void addSparseOps(OpTable &table);
void addSparseMathOps(OpTable &table);
void addRaggedOps(OpTable &table);
void addMatrixOps(OpTable &table);
void addDecompositionOps(OpTable &table);
void addFourierOps(OpTable &table);
void addSpecialOps(OpTable &table);
void addRandomOps(OpTable &table);
void addSamplerOps(OpTable &table);
void addCandidateOps(OpTable &table);
void addFractionalPoolingOps(OpTable &table);
void addSetOps(OpTable &table);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_OPTABLE_H
