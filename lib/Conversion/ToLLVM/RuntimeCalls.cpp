//===- RuntimeCalls.cpp - Call the runtime from the LLVM dialect ----------===//

#include "RuntimeCalls.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace spool;

/// The most results that a runtime function has.
constexpr unsigned kMaxResults = 3;

static Region &getFunctionBody(OpBuilder &builder) {
  Region *region = builder.getInsertionBlock()->getParent();
  while (!isa<FunctionOpInterface>(region->getParentOp()))
    region = region->getParentRegion();
  return *region;
}

Value spool::buildWord(OpBuilder &builder, Location loc, int64_t value) {
  return LLVM::ConstantOp::create(builder, loc,
                                  builder.getI64IntegerAttr(value));
}

Value spool::buildAddress(OpBuilder &builder, Location loc, Value pointer,
                          size_t bytes) {
  if (bytes == 0)
    return pointer;
  return LLVM::GEPOp::create(builder, loc, pointer.getType(),
                             builder.getI8Type(), pointer,
                             LLVM::GEPArg(static_cast<int32_t>(bytes)));
}

Value RuntimeCalls::getContext(OpBuilder &builder) {
  return getFunctionBody(builder).getArgument(0);
}

Value RuntimeCalls::allocateInFrame(OpBuilder &builder, Location loc,
                                    Type type) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(&getFunctionBody(builder).front());
  return LLVM::AllocaOp::create(builder, loc,
                                builder.getType<LLVM::LLVMPointerType>(), type,
                                buildWord(builder, loc, 1));
}

LLVM::CallOp RuntimeCalls::buildCall(OpBuilder &builder, Location loc,
                                     StringRef name, Type resultType,
                                     ValueRange arguments) {
  SmallVector<Value> all{getContext(builder)};
  llvm::append_range(all, arguments);
  LLVM::LLVMFuncOp &callee = functions[name];
  if (!callee) {
    auto outside = OpBuilder::atBlockBegin(module.getBody());
    callee = LLVM::LLVMFuncOp::create(
        outside, module.getLoc(), ("spool" + name).str(),
        LLVM::LLVMFunctionType::get(
            resultType, llvm::to_vector(ValueRange(all).getTypes())));
    callee.setNoUnwind(true);
  }
  return LLVM::CallOp::create(builder, loc, callee, all);
}

void RuntimeCalls::call(OpBuilder &builder, Location loc, StringRef name,
                        ValueRange arguments) {
  buildCall(builder, loc, name, builder.getType<LLVM::LLVMVoidType>(),
            arguments);
}

Value RuntimeCalls::callForStatus(OpBuilder &builder, Location loc,
                                  StringRef name, ValueRange arguments) {
  SmallVector<Value> all{getString(builder, loc, getNodeName(loc))};
  llvm::append_range(all, arguments);
  return buildCall(builder, loc, name, builder.getI32Type(), all).getResult();
}

SmallVector<Value> RuntimeCalls::callOrReturn(OpBuilder &builder, Location loc,
                                              StringRef name,
                                              ValueRange arguments,
                                              TypeRange resultTypes) {
  assert(resultTypes.size() <= kMaxResults);
  Value &area = resultAreas[&getFunctionBody(builder)];
  if (!area)
    area = allocateInFrame(
        builder, loc,
        LLVM::LLVMArrayType::get(builder.getI64Type(), kMaxResults));

  SmallVector<Value> all(arguments);
  for (size_t number : llvm::seq(resultTypes.size()))
    all.push_back(buildAddress(builder, loc, area, number * sizeof(int64_t)));
  rt::PropagateOp::create(builder, loc, callForStatus(builder, loc, name, all));

  SmallVector<Value> results;
  for (auto [type, place] :
       llvm::zip_equal(resultTypes, ArrayRef(all).drop_front(arguments.size())))
    results.push_back(LLVM::LoadOp::create(builder, loc, type, place));
  return results;
}

Value RuntimeCalls::getConstant(OpBuilder &builder, Location loc,
                                Attribute value, Type type) {
  LLVM::GlobalOp &global = constants[value];
  if (!global) {
    auto outside = OpBuilder::atBlockBegin(module.getBody());
    global = LLVM::GlobalOp::create(
        outside, module.getLoc(), type, /*isConstant=*/true,
        LLVM::Linkage::Private,
        "spool.data." + std::to_string(constants.size()), value);
  }
  return LLVM::AddressOfOp::create(builder, loc, global);
}

Value RuntimeCalls::getString(OpBuilder &builder, Location loc,
                              StringRef text) {
  std::string bytes = text.str() + '\0';
  return getConstant(
      builder, loc, builder.getStringAttr(bytes),
      LLVM::LLVMArrayType::get(builder.getI8Type(), bytes.size()));
}

Value RuntimeCalls::getWords(OpBuilder &builder, Location loc,
                             ValueRange words) {
  if (words.empty())
    return LLVM::ZeroOp::create(builder, loc,
                                builder.getType<LLVM::LLVMPointerType>());
  Type type = LLVM::LLVMArrayType::get(builder.getI64Type(), words.size());
  SmallVector<int64_t> known;
  for (Value word : words)
    if (APInt value; matchPattern(word, m_ConstantInt(&value)))
      known.push_back(value.getSExtValue());
  if (known.size() == words.size())
    return getConstant(builder, loc, builder.getI64TensorAttr(known), type);

  Value area = allocateInFrame(builder, loc, type);
  for (auto [number, word] : llvm::enumerate(words))
    LLVM::StoreOp::create(
        builder, loc, word,
        buildAddress(builder, loc, area, number * sizeof(int64_t)));
  return area;
}

Value RuntimeCalls::getShape(OpBuilder &builder, Location loc,
                             ValueRange dims) {
  SmallVector<Value> words{
      buildWord(builder, loc, static_cast<int64_t>(dims.size()))};
  llvm::append_range(words, dims);
  return getWords(builder, loc, words);
}
