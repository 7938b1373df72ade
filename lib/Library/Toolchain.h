//===- Toolchain.h - Run the target's C++ compiler --------------*- C++ -*-===//

#ifndef SPOOL_LIB_LIBRARY_TOOLCHAIN_H
#define SPOOL_LIB_LIBRARY_TOOLCHAIN_H

#include "RuntimeParts.h"

#include "llvm/TargetParser/Triple.h"

#include <vector>

namespace spool {

/// Whether code built for this process is also code for `triple`.
bool isHost(const llvm::Triple &triple);

/// A C++ compiler, and a temporary folder for it to work in.
class Toolchain {
public:
  /// Without a `command`, this is the usual compiler for `triple`.
  static llvm::Expected<std::unique_ptr<Toolchain>>
  create(const std::vector<std::string> &command, const llvm::Triple &triple);
  Toolchain(const Toolchain &) = delete;
  Toolchain &operator=(const Toolchain &) = delete;
  ~Toolchain();

  /// Replaces the object of each of `parts` with one from this compiler.
  llvm::Error compileRuntime(llvm::MutableArrayRef<RuntimePart> parts);

  /// Makes a shared library of the member of `archive` that defines `root`, and
  /// what that needs.
  llvm::Expected<FileContents> linkShared(llvm::StringRef archive,
                                          llvm::StringRef root,
                                          llvm::StringRef soname,
                                          bool allowUndefined);

private:
  Toolchain() = default;
  llvm::Error write(llvm::StringRef path, llvm::StringRef contents);
  /// Runs the compiler to make `output`, and reads that.
  llvm::Expected<FileContents> run(std::vector<std::string> arguments,
                                   llvm::StringRef output);

  std::vector<std::string> command;
  llvm::Triple triple;
  std::string folder;
};

} // namespace spool

#endif // SPOOL_LIB_LIBRARY_TOOLCHAIN_H
