//===- WriteLibrary.h - Compile a model ahead of time -----------*- C++ -*-===//

#ifndef SPOOL_COMPILER_WRITELIBRARY_H
#define SPOOL_COMPILER_WRITELIBRARY_H

#include "spool/Compiler/Compiler.h"

namespace spool {

/// Only `path` is required.
struct LibraryOptions {
  /// Ends in `.so` for a shared library, or `.a` for a static one.
  std::string path;
  /// The C identifier that the model's functions start with. By default the
  /// file's name, without `lib` and the extension.
  std::string name;
  /// By default `<name>.h`, beside the library.
  std::string headerPath;
  /// By default the host's.
  std::string triple;
  /// By default the host's, or with `triple` the oldest of that architecture.
  std::string cpu;
  /// The words of a command that compiles and links C++ for `triple`.
  std::vector<std::string> cxx;
  /// Signatures after that of `CompileOptions::entry`, over the same variables.
  std::vector<ImportOptions> moreEntries;
  /// Lets callers read and set all variables. Otherwise those that no signature
  /// assigns are constants, which gives faster code.
  bool keepsVariables = false;
};

/// Compiles the model at `modelPath` to a library that needs no compiler, and
/// writes that and its C header. A failure changes neither file.
/// `options.threads` is ignored: the program that uses the library chooses.
llvm::Error writeLibrary(llvm::StringRef modelPath,
                         const CompileOptions &options,
                         const LibraryOptions &library);

} // namespace spool

#endif // SPOOL_COMPILER_WRITELIBRARY_H
