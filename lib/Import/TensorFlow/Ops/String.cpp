//===- String.cpp - Making and measuring strings --------------------------===//

#include "OpContext.h"

#include "Ops/Shared.h"
#include "spool/Import/Build/Routines.h"

#include "spool/Import/Build/Strings.h"

using namespace spool;
using namespace spool::tf;

Tensor tf::joinBroadcast(ArrayRef<Tensor> parts, Indices shape,
                         StringRef separator) {
  auto columns = llvm::map_to_vector(parts, [&](const Tensor &part) {
    return generate(
        *part.emitter, DType::String, join(shape, Index(1)),
        [&](Indices at) { return atBroadcast(part, at.drop_back(), shape); });
  });
  return joinStrings(concatenate(columns, static_cast<int64_t>(shape.size())),
                     separator);
}

/// The inputs that are not scalars have one shape.
static void importStringJoin(OpContext &op) {
  Shape shape;
  for (const Tensor &part : op.getInputs()) {
    if (shape.empty())
      shape = part.shape;
    else if (part.getRank() > 0)
      op.requireShape(part.shape, shape, "every input but scalars");
  }
  if (!op.isHalted())
    op.yield(joinBroadcast(op.getInputs(), shape, op.getString("separator")));
}

/// The first of the axes varies fastest.
static void importReduceJoin(OpContext &op) {
  const Tensor &x = op[0];
  SmallVector<int64_t> axes;
  Shape reduced, kept, keptWithOnes = x.shape;
  Shape listed = op.getIndices(op[1]);
  for (Index given : listed)
    op.check(given >= -x.getRank() && given < x.getRank(),
             ErrorCode::OutOfRange, "shape ", x.shape, " has no axis ", given);
  for (Index given : llvm::reverse(listed)) {
    std::optional<int64_t> axis = op.getAxis(given, x.getRank());
    if (!axis || !op.require(!llvm::is_contained(axes, *axis), "axis ", *axis,
                             " is given twice"))
      return;
    axes.push_back(*axis);
    reduced.push_back(std::exchange(keptWithOnes[*axis], 1));
  }
  SmallVector<int64_t> order;
  for (int64_t dim : llvm::seq(x.getRank()))
    if (!llvm::is_contained(axes, dim)) {
      order.push_back(dim);
      kept.push_back(x.shape[dim]);
    }
  order.append(axes);
  Tensor moved = generate(op, x.dtype, join(kept, reduced), [&](Indices at) {
    Shape position(at.size());
    for (auto [dim, index] : llvm::zip_equal(order, at))
      position[dim] = index;
    return x.at(position);
  });
  Tensor joined = joinStrings(reshape(moved, join(kept, product(reduced))),
                              op.getString("separator"));
  op.yield(op.getBool("keep_dims") ? reshape(joined, keptWithOnes) : joined);
}

Tensor tf::spellNumbers(const Tensor &numbers, char flag, char conversion,
                        int64_t width, int64_t precision) {
  Emitter &emitter = *numbers.emitter;
  return mapOnHost("string_of_number",
                   {numbers, Tensor::fromIndex(emitter, DType::Int8, flag),
                    Tensor::fromIndex(emitter, DType::Int8, conversion),
                    getNumberOperand(emitter, width),
                    getNumberOperand(emitter, precision)},
                   DType::String);
}

static void importAsString(OpContext &op) {
  const Tensor &x = op[0];
  bool isReal = isFloat(x.dtype) || isComplex(x.dtype);
  bool isScientific = op.getBool("scientific");
  bool isShortest = op.getBool("shortest");
  int64_t width = op.getInt("width", -1),
          precision = op.getInt("precision", -1);
  StringRef fill = op.getString("fill");
  op.require(isReal || x.dtype == DType::String ||
                 (!isScientific && !isShortest && precision < 0),
             "a notation or a precision does not apply to ", x.dtype);
  op.require(!isScientific || !isShortest,
             "the notation cannot be both scientific and shortest");
  op.require(fill.size() <= 1 && StringRef(" +-0#").contains(fill),
             "cannot fill with '", fill, "'");
  if (x.dtype == DType::String)
    return width > 0 ? op.refuseUnsupported("padding strings to a width")
                     : op.yield(x);
  if (x.dtype == DType::Bool)
    return op.yield(map(x, DType::String, [&](Scalar truth) {
      return select(truth.isNonZero(), makeString(op, "true"),
                    makeString(op, "false"));
    }));

  char conversion = !isReal        ? (isUnsigned(x.dtype) ? 'u' : 'd')
                    : isScientific ? 'e'
                    : isShortest   ? 'g'
                                   : 'f';
  auto spell = [&](const Tensor &numbers) {
    return spellNumbers(
        convert(numbers, isReal ? DType::Float64 : DType::Int64),
        fill.empty() ? '\0' : fill.front(), conversion, width, precision);
  };
  if (!isComplex(x.dtype))
    return op.yield(spell(x));
  auto text = [&](StringRef bytes) {
    return Tensor::get(makeString(op, bytes));
  };
  Tensor imaginary = map(x, DType::Float64, [](Scalar number) {
    return getImaginary(number).to(DType::Float64);
  });
  op.yield(joinBroadcast(
      {text("("), spell(x), text(","), spell(imaginary), text(")")}, x.shape,
      ""));
}

static void importStringLength(OpContext &op) {
  bool countsCharacters = op.getChoice("unit", {"BYTE", "UTF8_CHAR"}, "BYTE");
  op.yield(mapOnHost("string_length",
                     {op[0], getFlagOperand(op, countsCharacters)},
                     DType::Int32));
}

static void importHashBucket(OpContext &op) {
  int64_t count = op.getInt("num_buckets");
  if (!op.require(count > 0, "expects some buckets, but got ", count))
    return;
  op.yield(map(mapOnHost("string_fingerprint", op[0], DType::UInt64),
               DType::Int64, [&](Scalar hash) {
                 return (hash % Scalar::getBits(op, DType::UInt64, count))
                     .to(DType::Int64);
               }));
}

void tf::addStringOps(OpTable &table) {
  table.add("AsString", "T", kAnyDType, importAsString);
  table.add("ReduceJoin", "T i32:1-", kString, importReduceJoin);
  table.add("StringJoin", "T*", kString, importStringJoin);
  table.add("StringLength", "T", kString, importStringLength);
  table.add("StringToHashBucketFast", "T", kString, importHashBucket);
}
