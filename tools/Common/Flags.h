//===- Flags.h - What spool-run and spool-compile both take -----*- C++ -*-===//
//
// This uses getopt because llvm::cl shares its flags with all of LLVM, and
// prints errors in a form of its own.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_TOOLS_COMMON_FLAGS_H
#define SPOOL_TOOLS_COMMON_FLAGS_H

#include "spool/Compiler/Compiler.h"

#include <getopt.h>

namespace spool {

struct CommonFlags {
  std::string model;
  CompileOptions options;
  /// What `options.entry` was at each `--signature` after the first.
  std::vector<ImportOptions> earlierEntries;
  bool help = false;
  bool version = false;
};

/// A tool numbers its own long flags from here, which is past every letter.
constexpr int kFirstOwnFlag = 128;

struct OwnFlags {
  /// As getopt takes them, but with nothing to mark the end.
  llvm::StringRef letters;
  llvm::ArrayRef<option> names;
  llvm::function_ref<llvm::Error(int flag, llvm::StringRef value)> apply;
};

/// Reads the command line of `tool`. It must name a model, unless it asks for
/// help or the version.
llvm::Error parseFlags(llvm::StringRef tool, int argc, char **argv,
                       CommonFlags &common, const OwnFlags &own);

llvm::Error makeUsageError(llvm::StringRef tool, const llvm::Twine &message);

void printVersion(llvm::raw_ostream &os);

} // namespace spool

#endif // SPOOL_TOOLS_COMMON_FLAGS_H
