//===- Harness.h - What the fuzzers share -----------------------*- C++ -*-===//

#ifndef SPOOL_TEST_FUZZ_HARNESS_H
#define SPOOL_TEST_FUZZ_HARNESS_H

#include "spool/Import/TensorFlow/Model.h"

namespace spool::fuzz {

/// Ends the process with a finding unless `holds`.
void require(bool holds, const llvm::Twine &promise);

/// Whether there is no error. One that blames Spool and not the input, or that
/// has no code, is a finding.
bool isAccepted(llvm::Error error);

/// Writes a file in a folder that lasts as long as the process. Gives its path.
std::string writeFile(const llvm::Twine &name, llvm::StringRef contents);

/// A context with the dialects that a model may use, and no output. It is
/// replaced now and then, since a context never frees anything.
mlir::MLIRContext &getContext();

/// Imports all that the model computes, for the inputs that it declares.
void importModel(const tf::Model &model, llvm::StringRef signature = "");

} // namespace spool::fuzz

#endif // SPOOL_TEST_FUZZ_HARNESS_H
