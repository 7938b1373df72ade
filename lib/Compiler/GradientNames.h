//===- GradientNames.h - Outputs that are gradients -------------*- C++ -*-===//

#ifndef SPOOL_LIB_COMPILER_GRADIENTNAMES_H
#define SPOOL_LIB_COMPILER_GRADIENTNAMES_H

#include "spool/Import/Source/ModelSource.h"

namespace spool {

/// The place of the feed `name`, or else the number of feeds.
inline ptrdiff_t findFeed(const ImportOptions &options, llvm::StringRef name) {
  return llvm::find_if(options.feeds,
                       [&](const Feed &feed) { return feed.name == name; }) -
         options.feeds.begin();
}

/// What the fetches of a call need of a model, and of its gradients.
struct GradientPlan {
  /// One way back, which the gradients of one output share.
  struct Sweep {
    std::string output, cotangent;
    /// Each gradient's name, and its entry of `forward.watched`.
    std::vector<std::pair<std::string, size_t>> gradients;
  };

  static llvm::Expected<GradientPlan> make(const ModelSource &source,
                                           const ImportOptions &options);

  /// For the model itself.
  ImportOptions forward;
  /// Each comes after those whose results it uses.
  std::vector<Sweep> sweeps;
  /// The further inputs.
  std::vector<Feed> cotangents;
};

/// Makes `program`, which was imported for `plan.forward`, take and give what
/// `options` ask for.
llvm::Error addGradients(ImportedProgram &program, const GradientPlan &plan,
                         const ImportOptions &options);

/// `source`, with outputs such as `grad(loss,x)`.
std::unique_ptr<ModelSource> withGradients(std::unique_ptr<ModelSource> source);

} // namespace spool

#endif // SPOOL_LIB_COMPILER_GRADIENTNAMES_H
