//===- Constants.h - TensorFlow's dtypes, shapes and tensors ----*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_CONSTANTS_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_CONSTANTS_H

#include "spool_graph.pb.h"

#include "spool/Compiler/TensorData.h"
#include "spool/Import/Build/Tensor.h"

namespace spool::tf {

using namespace build;

/// Without a value if Spool has no tensors of that dtype.
std::optional<DType> readDType(proto::DataType dtype);
/// Such as `string`.
std::string getName(proto::DataType dtype);

/// -1 is an unknown size. Without a value the rank is unknown.
std::optional<SmallVector<int64_t>>
readShape(const proto::TensorShapeProto &shape);

/// A constant in the prologue. Refuses a tensor that is malformed or of a dtype
/// that Spool lacks.
Tensor readConstant(Emitter &emitter, const proto::TensorProto &tensor);

proto::TensorProto makeTensorProto(const TensorSpec &spec, StringRef bytes);
proto::TensorProto makeTensorProto(const TensorData &tensor);

/// The `count` strings of `bytes`, which has their lengths as varints, then
/// `gap` other bytes, and then the strings. Without a value if that is not so.
std::optional<SmallVector<StringRef>>
decodeStrings(StringRef bytes, int64_t count, size_t gap = 0);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_CONSTANTS_H
