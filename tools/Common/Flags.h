//===- Flags.h - A command's flags, as one table ----------------*- C++ -*-===//
//
// A row gives a flag's name, help and effect. llvm::cl would share the flags
// with all of LLVM and print errors in a form of its own, and llvm::opt needs a
// switch beside its table.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_TOOLS_COMMON_FLAGS_H
#define SPOOL_TOOLS_COMMON_FLAGS_H

#include "spool/Compiler/Compiler.h"

#include <variant>

namespace spool {

struct Flag {
  using Action = std::function<llvm::Error(llvm::StringRef value)>;

  /// A single letter follows one dash, and a longer name two.
  const char *name;
  /// What the help calls the value. Empty if the flag takes none.
  llvm::StringRef value;
  /// If empty, the help has no line for the flag.
  std::string help;
  /// Is set to true, is set to the value, or is called with the value.
  std::variant<bool *, std::string *, Action> effect;
};

/// For an action: unless `isValid`, an error that says what the flag `takes`.
llvm::Error checkValue(bool isValid, const llvm::Twine &takes);

/// Reads a size such as `1000`, `512M`, `1.5GiB` or `2GB`, with the units of
/// GNU's tools.
std::optional<int64_t> parseSize(llvm::StringRef text);

/// What spool-run and spool-compile both take.
struct CommonFlags {
  std::string model;
  CompileOptions options;
};

struct Command {
  llvm::StringRef name;
  /// The help before and after the list of flags.
  llvm::StringRef usage, example;
  std::vector<Flag> ownFlags;

  /// Reads the command line, which must name a model, and calls `body`. If the
  /// line asks for help or the version, prints that instead.
  llvm::Error run(int argc, char **argv, CommonFlags &common,
                  llvm::function_ref<llvm::Error()> body) const;

  llvm::Error refuse(const llvm::Twine &message) const;
};

} // namespace spool

#endif // SPOOL_TOOLS_COMMON_FLAGS_H
