//===- CodeCache.h - Keep object code between processes ---------*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_COMMON_CODECACHE_H
#define SPOOL_LIB_TARGET_COMMON_CODECACHE_H

#include "spool/Target/Common/Target.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/MemoryBuffer.h"

namespace spool {

/// The place in the cache for the code of one module. The cache is only an aid,
/// so nothing here fails.
class CacheEntry {
public:
  /// Without a value if the cache is off, or not safe to use.
  static std::optional<CacheEntry> find(mlir::ModuleOp module,
                                        const Target &target);

  /// Null unless all of the entry is there, as this user wrote it.
  std::unique_ptr<llvm::MemoryBuffer> read() const;
  void write(llvm::StringRef object) const;

private:
  /// An entry's first bytes. They depend on its name too.
  llvm::BLAKE3Result<> seal(llvm::StringRef object) const;

  std::string folder, name;
};

} // namespace spool

#endif // SPOOL_LIB_TARGET_COMMON_CODECACHE_H
