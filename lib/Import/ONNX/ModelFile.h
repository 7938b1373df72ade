//===- ModelFile.h - What was read from an ONNX file ------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_ONNX_MODELFILE_H
#define SPOOL_LIB_IMPORT_ONNX_MODELFILE_H

#include "Types.h"

#include "llvm/ADT/StringSet.h"

#include <map>

namespace spool::onnx {

constexpr int64_t kOldestOpset = 7, kNewestOpset = 29;

/// A model's own function.
struct Function {
  proto::Graph body;
  const proto::Function *declaration = nullptr;
  int64_t opset = 0;
};

/// Each tensor has its values in `raw_data`, and none is sparse.
struct ModelFile {
  /// `path` may be empty.
  static Expected<std::shared_ptr<ModelFile>> read(StringRef path,
                                                   StringRef contents);

  const proto::Graph &getGraph() const { return model.graph(); }
  /// The function that `node` calls, or null.
  const Function *findFunction(const proto::Node &node) const;

  proto::Model model;
  int64_t opset = 0;
  /// By domain, name and overload.
  std::map<std::array<StringRef, 3>, Function> functions;
  /// A number for each node, in the order of the file.
  llvm::DenseMap<const proto::Node *, int64_t> numbers;
  /// All that have real numbers.
  SmallVector<StringRef> weights;
  /// The filters whose bytes have been put in the order that `getFilterOrder`
  /// gives, so that no call has to, and no second copy is kept.
  llvm::DenseSet<const proto::Tensor *> turnedFilters;
  /// The SequenceInsert nodes that first erase the item at their position.
  llvm::DenseSet<const proto::Node *> replacements;
};

bool isInStandardDomain(const proto::Node &node);
/// Its name, or else that of its first output.
StringRef getLabel(const proto::Node &node);

/// The dimensions of an ONNX filter in the order of a kernel's: the taps, the
/// inputs, and then the outputs.
SmallVector<int64_t> getFilterOrder(int64_t rank);

} // namespace spool::onnx

#endif // SPOOL_LIB_IMPORT_ONNX_MODELFILE_H
