//===- OpTable.cpp - The ONNX ops that Spool imports ----------------------===//

#include "OpTable.h"

#include "ModelFile.h"

#include "llvm/ADT/StringExtras.h"

using namespace spool;
using namespace spool::onnx;

OpTable::OpTable() {
  std::pair<StringRef, void (*)(OpTable &)> sources[] = {
      {"Control flow", addControlFlowOps},
      {"Sequences and optionals", addSequenceOps},
      {"Recurrent layers", addRecurrentOps},
      {"Element-wise, one operand", addUnaryOps},
      {"Element-wise, several operands", addBinaryOps},
      {"Reductions and scans", addReductionOps},
      {"Shapes and new tensors", addShapeOps},
      {"Slicing, joining and reordering", addLayoutOps},
      {"Gathering and scattering", addGatherOps},
      {"Searching and sorting", addSearchOps},
      {"Products", addProductOps},
      {"Attention", addAttentionOps},
      {"Normalization and losses", addNetworkOps},
      {"Convolutions", addConvolutionOps},
      {"Pooling", addPoolingOps},
      {"Resizing", addResizeOps},
      {"Sampling images", addSamplingOps},
      {"Quantization", addQuantizeOps},
      {"Signals", addSignalOps},
      {"Random numbers", addRandomOps},
  };
  for (auto [title, addOps] : sources) {
    families.push_back({title, {}});
    addOps(*this);
    llvm::sort(families.back().second);
  }
}

const OpTable &OpTable::get() {
  static const OpTable table;
  return table;
}

void OpTable::add(StringRef names, StringRef signature, DTypeSet dtypes,
                  const std::function<void(OpContext &)> &import,
                  int inputsToBeRandom) {
  SmallVector<StringRef> words;
  llvm::SplitString(signature, words);
  OpEntry entry{llvm::map_to_vector(words, OperandRule::parse), dtypes, import,
                inputsToBeRandom};
  for (StringRef name : llvm::split(names, ' ')) {
    auto [added, isNew] = entries.try_emplace(name, entry);
    assert(isNew && "an op has two entries");
    families.back().second.push_back(added->first());
  }
}

const OpEntry *OpTable::find(const proto::Node &node) const {
  auto found = entries.find(node.op_type());
  return found == entries.end() || !isInStandardDomain(node) ? nullptr
                                                             : &found->second;
}

void OpTable::print(llvm::raw_ostream &os) const {
  os << "\n## ONNX\n\nThese are read from opset " << kOldestOpset << " to "
     << kNewestOpset << ". [onnx.md](onnx.md) gives the limits.\n";
  for (const auto &[title, ops] : families)
    os << "\n### " << title << "\n\n`" << llvm::join(ops, "`, `") << "`\n";
}
