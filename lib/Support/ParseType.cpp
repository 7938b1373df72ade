//===- ParseType.cpp - Tensor types on a command line ---------------------===//

#include "spool/Support/ParseType.h"

#include "spool/Support/Error.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace spool;

llvm::Expected<TensorSpec> spool::parseTensorType(StringRef text) {
  auto refuse = [&] {
    return makeError(ErrorCode::InvalidArgument,
                     "expects a type such as float32[?,4], but got " + text);
  };
  auto [name, sizes] = text.split('[');
  auto dtypes =
      llvm::enum_seq_inclusive(DType::Bool, DType::Complex128,
                               llvm::force_iteration_on_noniterable_enum);
  auto dtype = llvm::find_if(
      dtypes, [name = name](DType dtype) { return getName(dtype) == name; });
  if (dtype == dtypes.end() || !sizes.consume_back("]"))
    return refuse();

  SmallVector<StringRef> words;
  llvm::SplitString(sizes, words, ", ");
  SmallVector<int64_t> shape;
  for (StringRef word : words) {
    int64_t size = -1;
    if (word != "?" && (word.getAsInteger(10, size) || size < 0))
      return refuse();
    shape.push_back(size);
  }
  return TensorSpec{"", *dtype, shape};
}
