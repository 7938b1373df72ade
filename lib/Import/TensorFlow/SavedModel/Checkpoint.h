//===- Checkpoint.h - Read tensors from a checkpoint ------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_CHECKPOINT_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_CHECKPOINT_H

#include "spool_saved_model.pb.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <map>

namespace spool::tf {

/// An index, which is a LevelDB table, and the shards that hold the bytes.
class Checkpoint {
public:
  /// `prefix` is the path of the files without their extensions.
  static llvm::Expected<Checkpoint> open(llvm::StringRef prefix);

  /// Reads the values saved under `key`, and verifies their checksums.
  /// `shapeAndSlice` is as for RestoreV2: empty for the whole tensor, or such
  /// as `4 3 0,2:-` for the first two rows of four.
  llvm::Expected<proto::TensorProto> read(llvm::StringRef key,
                                          llvm::StringRef shapeAndSlice);

private:
  llvm::Expected<proto::BundleEntryProto> findEntry(llvm::StringRef key) const;
  llvm::Expected<llvm::StringRef>
  readBytes(llvm::StringRef name, const proto::BundleEntryProto &entry);
  llvm::Error readStrings(llvm::StringRef name,
                          const proto::BundleEntryProto &entry, int64_t count,
                          proto::TensorProto &tensor);
  llvm::Error countRestored(llvm::StringRef name, uint64_t numBytes);
  llvm::Error refuseDamaged(llvm::StringRef name,
                            const llvm::Twine &reason) const;

  std::string prefix;
  llvm::StringMap<std::string> index;
  int32_t numShards = 0;
  std::map<int32_t, std::unique_ptr<llvm::MemoryBuffer>> shards;
  /// The sizes of the open shards, and of all that has been read from them.
  uint64_t shardBytes = 0, restoredBytes = 0;
};

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_CHECKPOINT_H
