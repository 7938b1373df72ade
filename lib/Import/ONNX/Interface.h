//===- Interface.h - A model's inputs and outputs ---------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_ONNX_INTERFACE_H
#define SPOOL_LIB_IMPORT_ONNX_INTERFACE_H

#include "Plan.h"

namespace spool::onnx {

/// The part of a model between the inputs and outputs that options choose.
class Interface {
public:
  explicit Interface(const ModelFile &file);

  llvm::Error select(const ImportOptions &options);
  /// Refuses a part that needs ops which Spool lacks.
  llvm::Error requireOps() const;

  /// What the model declares of the argument `name`, if anything.
  Expected<std::optional<TensorSpec>> getDeclaredSpec(StringRef name) const;
  /// The type to compile argument `index` for.
  Expected<TensorSpec> getSpec(size_t index,
                               const ImportOptions &options) const;
  /// Without a value if `name` is no input of the graph, or has no usable type.
  std::optional<DeclaredType> findInputType(StringRef name) const;
  bool hasDefault(StringRef name) const { return initializers.contains(name); }

  Planner planner;
  /// Its inputs are the values that are fed.
  Plan plan;
  /// Those too, and the shapes of the sequences among them.
  std::vector<std::string> arguments;

private:
  Expected<StringRef> findValue(StringRef name) const;
  llvm::Error readFeeds(const ImportOptions &options,
                        llvm::SmallVectorImpl<StringRef> &fed);
  llvm::Error checkNothingIsMissing() const;

  const proto::Graph &graph;
  llvm::DenseMap<StringRef, const proto::Type *> inputs;
  llvm::DenseMap<StringRef, const proto::Tensor *> initializers;
  llvm::DenseSet<StringRef> names;
};

} // namespace spool::onnx

#endif // SPOOL_LIB_IMPORT_ONNX_INTERFACE_H
