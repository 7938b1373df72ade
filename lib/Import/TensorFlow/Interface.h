//===- Interface.h - The tensors that go into and out of a model *- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_INTERFACE_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_INTERFACE_H

#include "Graph/Demand.h"

namespace spool::tf {

struct ModelFile;
struct Signature;
struct SignatureTensor;

/// Callers' names, next to the graph's names for the same tensors.
struct Interface {
  std::vector<std::string> inputNames, feeds;
  std::vector<std::string> outputNames, fetches;
  std::vector<std::string> targets;
  /// Whether the outputs are just the nodes that nothing uses. Those that turn
  /// out to be handles are then left out.
  bool hasFinalTensors = false;
  /// Null for a plain graph.
  const Signature *signature = nullptr;
  std::string key;
  /// The whole of a custom gradient's function, or null if it is not to be
  /// used.
  std::function<const Slice *(StringRef name)> findGradient;
};

/// Sets the signature and the key of `interface`. An empty `key` is the
/// default.
llvm::Error findSignature(const ModelFile &file, const std::string &key,
                          Interface &interface);

/// Applies the defaults of `options`, apart from `feedDeclaredInputs`.
llvm::Expected<Interface> resolveInterface(const ModelFile &file,
                                           Library &library,
                                           const ImportOptions &options);

/// Adds the signature's inputs or, for a plain graph, the placeholders that
/// `slice` needs.
void addDeclaredInputs(Interface &interface, const Slice &slice);

/// Without a value if the dtype is not one of Spool's.
std::optional<TensorSpec> getSpec(StringRef key, const SignatureTensor &tensor);

/// What the model says of an input, if it says enough to give a dtype.
std::optional<TensorSpec> getDeclaredType(const ModelFile &file,
                                          const Interface &interface,
                                          size_t input);

/// The type to compile an input for, which has a rank.
llvm::Expected<TensorSpec> getInputType(const ModelFile &file,
                                        const Interface &interface,
                                        const ImportOptions &options,
                                        size_t input);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_INTERFACE_H
