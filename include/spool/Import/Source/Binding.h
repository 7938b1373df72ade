//===- Binding.h - Match feeds and fetches to a signature -------*- C++ -*-===//

#ifndef SPOOL_IMPORT_SOURCE_BINDING_H
#define SPOOL_IMPORT_SOURCE_BINDING_H

#include "spool/Import/Source/ModelSource.h"

namespace spool {

/// Reads a name, or a name and a type such as `x=float32[?, 4]`.
llvm::Expected<Feed> parseFeed(llvm::StringRef text);

/// Finds `name` among `specs`. As in a graph, `x` and `x:0` are the same.
llvm::Expected<unsigned> findName(llvm::ArrayRef<TensorSpec> specs,
                                  llvm::StringRef name, llvm::StringRef kind);

/// The index in `inputs` of each feed. Every input needs one that fits it.
llvm::Expected<llvm::SmallVector<unsigned>>
bindFeeds(llvm::ArrayRef<TensorSpec> inputs, const ImportOptions &options);

/// The inputs that the feeds name, in their order.
llvm::Expected<std::vector<Feed>>
describeFeeds(llvm::ArrayRef<TensorSpec> inputs, const ImportOptions &options);

/// The index in `outputs` of each fetch, or of all if there is no fetch.
llvm::Expected<llvm::SmallVector<unsigned>>
bindFetches(llvm::ArrayRef<TensorSpec> outputs,
            llvm::ArrayRef<std::string> fetches);

/// The type to compile a graph's input for, from what the model and the feed
/// say. See `ImportOptions::dynamic`.
llvm::Expected<TensorSpec>
chooseInputType(llvm::StringRef name, const std::optional<TensorSpec> &declared,
                const std::optional<TensorSpec> &given, bool isDynamic);

/// One error that lists all of `missing`, if there are any.
llvm::Error refuseMissingOps(llvm::ArrayRef<MissingOp> missing);

} // namespace spool

#endif // SPOOL_IMPORT_SOURCE_BINDING_H
