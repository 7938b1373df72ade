//===- OpTable.cpp - The ops that Spool imports ---------------------------===//

#include "OpTable.h"

#include "llvm/ADT/StringExtras.h"

using namespace spool;
using namespace spool::tf;

std::optional<SmallVector<const OperandRule *>>
OpEntry::getRules(size_t count) const {
  // Where there are several runs, they have one length.
  size_t numRuns = llvm::count_if(
      operands, [](const OperandRule &rule) { return rule.isVariadic; });
  size_t numSingle = operands.size() - numRuns;
  if (count < numSingle)
    return std::nullopt;
  size_t runLength = numRuns ? (count - numSingle) / numRuns : 0;
  SmallVector<const OperandRule *> rules;
  for (const OperandRule &rule : operands) {
    if (rule.isVariadic && runLength == 0 && rule.kind != Kind::Absent)
      return std::nullopt;
    rules.append(rule.isVariadic ? runLength : 1, &rule);
  }
  return rules.size() == count ? std::optional(rules) : std::nullopt;
}

void OpTable::add(StringRef names, StringRef signature, DTypeSet dtypes,
                  const std::function<void(OpContext &)> &import, Role role) {
  OpEntry entry{{}, {}, dtypes, import, role};
  auto [inputs, outputs] = signature.split("->");
  SmallVector<StringRef> words;
  llvm::SplitString(inputs, words);
  entry.operands = llvm::map_to_vector(words, OperandRule::parse);
  llvm::SplitString(outputs.copy(text), entry.outputNames);

  for (StringRef name : llvm::split(names.copy(text), ' ')) {
    [[maybe_unused]] bool isNew = entries.try_emplace(name, entry).second;
    assert(isNew && "an op has two entries");
    families.back().ops.push_back(name);
  }
}

OpTable::OpTable() {
  std::pair<StringRef, void (*)(OpTable &)> sources[] = {
      {"Constants, inputs and checks", addGraphOps},
      {"Control flow and functions", addControlFlowOps},
      {"Variables", addVariableOps},
      {"Optimizers", addOptimizerOps},
      {"TensorArrays and stacks", addArrayOps},
      {"TensorLists", addListOps},
      {"Optionals", addOptionalOps},
      {"Tensors of TensorLists", addBatchOps},
      {"Ragged and sparse tensors as variants", addEncodingOps},
      {"Element-wise, one operand", addUnaryOps},
      {"Element-wise, several operands", addBinaryOps},
      {"Special functions", addSpecialOps},
      {"Reductions and scans", addReductionOps},
      {"Shapes and new tensors", addShapeOps},
      {"Joining, padding and reordering", addLayoutOps},
      {"Slicing", addSliceOps},
      {"Gathering and scattering", addGatherOps},
      {"Segments and bins", addSegmentOps},
      {"Searching and sorting", addSearchOps},
      {"Matrix products", addProductOps},
      {"Diagonals and linear systems", addMatrixOps},
      {"Decompositions and determinants", addDecompositionOps},
      {"Fourier transforms", addFourierOps},
      {"Bias, normalization and losses", addNetworkOps},
      {"Quantization and neighbouring floats", addQuantizeOps},
      {"Convolution", addConvolutionOps},
      {"Pooling, patches and dilation", addPoolingOps},
      {"Fractional pooling", addFractionalPoolingOps},
      {"Resizing, cropping and warping images", addResampleOps},
      {"Colour", addColorOps},
      {"Non-maximum suppression", addSuppressionOps},
      {"Connectionist temporal classification", addCTCOps},
      {"Fused recurrent cells", addCellOps},
      {"Strings", addStringOps},
      {"Cleaning and splitting text", addTextOps},
      {"Feature crosses", addCrossOps},
      {"Printing and assertions", addPrintOps},
      {"Lookup tables", addLookupOps},
      {"Sparse tensors", addSparseOps},
      {"Arithmetic on sparse tensors", addSparseMathOps},
      {"Ragged tensors", addRaggedOps},
      {"Sets, tallies and edit distance", addSetOps},
      {"Candidates for sampled losses", addCandidateOps},
      {"Random numbers by rejection", addSamplerOps},
      {"Random numbers", addRandomOps}};
  for (auto [title, addOps] : sources) {
    families.push_back({title, {}});
    addOps(*this);
    llvm::sort(families.back().ops);
  }
  // This is no op of TensorFlow's, so no family lists it.
  families.emplace_back();
  addCallbackOp(*this);
  families.pop_back();
}

const OpTable &OpTable::get() {
  static const OpTable table;
  return table;
}

const OpEntry *OpTable::find(StringRef name) const {
  auto entry = entries.find(name);
  return entry == entries.end() ? nullptr : &entry->second;
}
