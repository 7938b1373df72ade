//===- SpoolDialect.cpp - The dialect, its types and its bytecode ---------===//

#include "spool/Dialect/IR/Spool.h"

#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace spool;

#include "spool/Dialect/IR/SpoolDialect.cpp.inc"
#include "spool/Dialect/IR/SpoolEnums.cpp.inc"
#include "spool/Dialect/IR/SpoolInterfaces.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "spool/Dialect/IR/SpoolTypes.cpp.inc"

#define GET_OP_CLASSES
#include "spool/Dialect/IR/SpoolOps.cpp.inc"

namespace {

/// Raise this, and upgrade older IR in `upgradeFromVersion`, whenever the
/// operands, attributes or meaning of an op or type change.
constexpr uint64_t kBytecodeVersion = 1;

struct BytecodeVersioning : BytecodeDialectInterface {
  explicit BytecodeVersioning(Dialect *dialect)
      : BytecodeDialectInterface(dialect) {}

  void writeVersion(DialectBytecodeWriter &writer) const final {
    writer.writeVarInt(kBytecodeVersion);
  }

  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const final {
    uint64_t version = 0;
    if (failed(reader.readVarInt(version)))
      return nullptr;
    if (version > kBytecodeVersion) {
      reader.emitError("the file has version ")
          << version << " of the spool dialect, but this Spool reads up to "
          << kBytecodeVersion;
      return nullptr;
    }
    return std::make_unique<DialectVersion>();
  }
};

struct Inlining : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const final {
    return true;
  }
};

} // namespace

void SpoolDialect::initialize() {
  addTypes<ArrayType, ListType, StackType>();
  addOperations<
#define GET_OP_LIST
#include "spool/Dialect/IR/SpoolOps.cpp.inc"
      >();
  addInterfaces<BytecodeVersioning, Inlining>();
}

Operation *SpoolDialect::materializeConstant(OpBuilder &builder,
                                             Attribute value, Type type,
                                             Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

bool spool::isElementType(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return isa<Float32Type, Float64Type>(complex.getElementType());
  if (type.isSignlessInteger())
    return llvm::is_contained({1U, 8U, 16U, 32U, 64U},
                              type.getIntOrFloatBitWidth());
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type);
}

bool spool::canSpeculate(Operation *op) {
  auto findTrap = [](Operation *nested) {
    APInt divisor;
    bool mayTrap =
        isa<arith::FloorDivSIOp, arith::RemSIOp, arith::RemUIOp>(nested) &&
        !(matchPattern(nested->getOperand(1), m_ConstantInt(&divisor)) &&
          divisor.isStrictlyPositive());
    return mayTrap ? WalkResult::interrupt() : WalkResult::advance();
  };
  return isPure(op) && !op->walk(findTrap).wasInterrupted();
}

int64_t spool::getByteSize(Type type) {
  // LLVM pads a scalar or a vector's row, at most to a power of two.
  if (auto vector = dyn_cast<VectorType>(type);
      vector && vector.getRank() > 0) {
    SmallVector<int64_t> shape(vector.getShape());
    shape.back() = static_cast<int64_t>(llvm::PowerOf2Ceil(shape.back()));
    type = VectorType::get(shape, vector.getElementType());
  }
  if (auto shaped = dyn_cast<ShapedType>(type)) {
    uint64_t bytes = getByteSize(shaped.getElementType());
    for (int64_t size : shaped.getShape())
      bytes = llvm::SaturatingMultiply<uint64_t>(bytes, size);
    return static_cast<int64_t>(std::min(bytes, uint64_t{1} << 62));
  }
  if (auto complex = dyn_cast<ComplexType>(type))
    return 2 * getByteSize(complex.getElementType());
  if (type.isIndex())
    return sizeof(int64_t);
  return static_cast<int64_t>(
      llvm::PowerOf2Ceil(llvm::divideCeil(type.getIntOrFloatBitWidth(), 8)));
}

Type spool::getItemType(Type container) {
  return TypeSwitch<Type, Type>(container)
      .Case<ArrayType, ListType, StackType>(
          [](auto type) { return type.getItemType(); })
      .Default(Type());
}

std::string spool::getNodeName(Location loc) {
  if (auto named = loc->findInstanceOf<NameLoc>()) {
    std::string name = named.getName().str();
    if (auto origin = dyn_cast<FileLineColLoc>(named.getChildLoc()))
      name += (" at " + origin.getFilename().getValue() + ":" +
               Twine(origin.getLine()))
                  .str();
    return name;
  }
  if (auto place = loc->findInstanceOf<FileLineColLoc>())
    return (place.getFilename().getValue() + ":" + Twine(place.getLine()) +
            ":" + Twine(place.getColumn()))
        .str();
  return "unnamed op";
}

static LogicalResult
verifyItemType(function_ref<InFlightDiagnostic()> emitError, Type itemType,
               bool mayBeList) {
  if (mayBeList && isa<ListType>(itemType))
    return success();
  auto tensor = dyn_cast<TensorType>(itemType);
  if (!tensor)
    return emitError() << "expects items to be tensors"
                       << (mayBeList ? " or lists" : "") << ", but got "
                       << itemType;
  if (!isElementType(tensor.getElementType()))
    return emitError() << "cannot hold elements of type "
                       << tensor.getElementType();
  return success();
}

LogicalResult ArrayType::verify(function_ref<InFlightDiagnostic()> emitError,
                                Type itemType) {
  return verifyItemType(emitError, itemType, /*mayBeList=*/false);
}

LogicalResult StackType::verify(function_ref<InFlightDiagnostic()> emitError,
                                Type itemType) {
  // A backward loop gets at the arrays that its forward loop made this way.
  if (isa<ArrayType>(itemType))
    return success();
  return verifyItemType(emitError, itemType, /*mayBeList=*/true);
}

LogicalResult ListType::verify(function_ref<InFlightDiagnostic()> emitError,
                               Type itemType) {
  return verifyItemType(emitError, itemType, /*mayBeList=*/true);
}
