//===- TensorReader.h - Bring all values to one form ------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_ONNX_TENSORREADER_H
#define SPOOL_LIB_IMPORT_ONNX_TENSORREADER_H

#include "Types.h"

namespace spool::onnx {

/// Leaves each tensor's values in `raw_data`, wherever the file has them. A
/// tensor of a dtype that is out of scope stays as it is.
class TensorReader {
public:
  /// `path` is the model's, or empty if it has none.
  explicit TensorReader(StringRef path) : path(path) {}

  llvm::Error read(proto::Tensor &tensor);
  llvm::Error read(proto::SparseTensor &sparse, proto::Tensor &dense);

private:
  Expected<std::string> locate(StringRef location) const;
  llvm::Error readExternal(proto::Tensor &tensor, uint64_t numBytes);

  StringRef path;
  /// These keep a small file from taking any amount of memory.
  llvm::StringMap<uint64_t> bytesTakenFrom;
  uint64_t denseBytes = 0;
};

} // namespace spool::onnx

#endif // SPOOL_LIB_IMPORT_ONNX_TENSORREADER_H
