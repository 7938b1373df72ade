//===- Types.cpp - Give containers the type of an object ------------------===//

#include "Lowerings.h"
#include "Object.h"

#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace spool::standard {

/// A buffer through which `count` objects are returned.
static MemRefType getCellsType(MLIRContext *context, size_t count) {
  return MemRefType::get(static_cast<int64_t>(count), Object::getType(context));
}

static void returnThroughCells(Code &code, func::FuncOp function,
                               const BitVector &isObject) {
  MemRefType type = getCellsType(code.getContext(), isObject.count());
  code.loc = function.getLoc();
  (void)function.eraseResults(isObject);
  (void)function.insertArgument(function.getNumArguments(), type, nullptr,
                                code.loc);
  for (auto exit : function.getOps<func::ReturnOp>()) {
    code.setInsertionPoint(exit);
    for (auto [cell, number] : llvm::enumerate(isObject.set_bits()))
      store(code.wrap(exit.getOperand(number)),
            code.wrap(function.getArguments().back()),
            static_cast<int64_t>(cell));
    exit->eraseOperands(isObject);
  }
}

static void receiveThroughCells(Code &code, func::CallOp call,
                                const BitVector &isObject, Value &cells) {
  code.loc = call.getLoc();
  if (!cells) {
    code.setInsertionPointToStart(
        &call->getParentOfType<func::FuncOp>().front());
    cells = code.make<memref::AllocaOp>(
        getCellsType(code.getContext(), isObject.count()));
  }
  call.getOperandsMutable().append(cells);
  call.removeArgAttrsAttr();
  call.removeResAttrsAttr();
  code.setInsertionPointAfter(call);
  for (auto [cell, number] : llvm::enumerate(isObject.set_bits()))
    call.getResult(number).replaceAllUsesWith(
        load(code.wrap(cells), static_cast<int64_t>(cell)));
  code.eraseOpResults(call, isObject);
}

/// Upstream's deallocation pass would copy a buffer that a function returns,
/// and free the copy. So an object is returned through an extra argument.
static void convertResults(Code &code, ModuleOp module) {
  llvm::StringMap<BitVector> objectResults;
  for (auto function : module.getOps<func::FuncOp>()) {
    BitVector isObject;
    for (Type type : function.getResultTypes())
      isObject.push_back(getItemType(type) ||
                         (code.defines(function) &&
                          type == Object::getType(code.getContext())));
    if (isObject.none())
      continue;
    returnThroughCells(code, function, isObject);
    objectResults[function.getName()] = isObject;
  }
  for (auto function : module.getOps<func::FuncOp>()) {
    DenseMap<size_t, Value> cells;
    function.walk([&](func::CallOp call) {
      auto found = objectResults.find(call.getCallee());
      if (found != objectResults.end())
        receiveThroughCells(code, call, found->second,
                            cells[found->second.count()]);
    });
  }
}

void convertContainerTypes(Code &code, ModuleOp module) {
  Type object = Object::getType(code.getContext());
  auto convert = [&](Type type) { return getItemType(type) ? object : type; };
  auto retype = [&](ValueRange values) {
    for (Value value : values)
      value.setType(convert(value.getType()));
  };
  convertResults(code, module);
  for (auto function : module.getOps<func::FuncOp>()) {
    function.setType(code.getFunctionType(
        llvm::map_to_vector(function.getArgumentTypes(), convert),
        function.getResultTypes()));
    function.walk([&](Block *block) {
      retype(block->getArguments());
      for (Operation &op : *block)
        retype(op.getResults());
    });
    function.walk([&](UnrealizedConversionCastOp cast) {
      if (cast.getOperandTypes() == cast.getResultTypes())
        code.replaceOp(cast, cast.getOperands());
    });
  }
}

} // namespace spool::standard
