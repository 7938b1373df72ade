//===- SpoolToRuntime.cpp - Turn containers into runtime calls ------------===//
//
// Each op is rewritten while values still have their Spool types, which say
// what a container holds. One sweep at the end makes them all references.
//
//===----------------------------------------------------------------------===//

#include "LowerCalls.h"

#include "spool/Analysis/Loops.h"
#include "spool/Analysis/Storage.h"
#include "spool/Analysis/Walks.h"
#include "spool/Conversion/Passes.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace spool {
#define GEN_PASS_DEF_CONVERTSPOOLTORUNTIMEPASS
#include "spool/Conversion/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;
using rt::Function;
using rt::SlotAccess;

static bool becomesReference(Type type) {
  return isa<UnrankedTensorType>(type) || getItemType(type);
}

static MemRefType getBufferType(Type tensor) {
  auto type = cast<RankedTensorType>(tensor);
  return MemRefType::get(type.getShape(), type.getElementType());
}

namespace {
class Lowering {
public:
  Lowering(func::FuncOp function, bool useSlots)
      : builder(function.getContext()), loc(function.getLoc()),
        useSlots(useSlots),
        hasCalls(containsOp(function, llvm::IsaPred<func::CallOp>)) {}

  void lowerSignature(func::FuncOp function, bool updateInPlace);
  void lowerOp(Operation *op);

private:
  Value constant(int64_t value) {
    return arith::ConstantIndexOp::create(builder, loc, value);
  }
  Value shapeOf(Type type) { return rt::buildShape(builder, loc, type); }
  Value shapeOf(std::optional<ArrayRef<int64_t>> dims) {
    return rt::buildShape(builder, loc, dims);
  }
  Value declaredShape(ContainerOpInterface op);
  Value field(Value object, size_t byteOffset, Value extraWords = {});

  /// `item` as a runtime object that is read before any later op runs.
  Value lend(Value item, bool kept = false);
  /// `item` as a runtime object that a container may hold on to.
  Value give(Value item) { return lend(item, /*kept=*/true); }
  /// `object`, which is known to fit, as a value of `type`.
  Value view(Value object, Type type, bool writable = false);

  /// Replaces `op` by what `call` gives, once that is known to fit its types.
  void replace(Operation *op, Operation *call);
  /// Replaces `op` by a call whose results are the op's.
  void call(Operation *op, Function function, ValueRange arguments);
  void create(MakeOpInterface op, Function function, ValueRange arguments);
  /// Replaces an access to one item. The call takes the container, any index,
  /// any value to write, and then `more`.
  void access(AccessOpInterface op, std::optional<SlotAccess> kind,
              Function function, ValueRange more = {});
  /// Replaces `op` by a copy of its item to or from the slot.
  void copyInLine(AccessOpInterface op, SlotAccess kind, ValueRange arguments);

  /// A case for an op whose operands are the arguments of `function`.
  auto forwardTo(Function function) {
    return [this, function](Operation *op) {
      call(op, function, op->getOperands());
    };
  }

  void lowerArrayOp(Operation *op);
  void lowerListOp(Operation *op);
  void lowerUnrankedOp(Operation *op);
  void lowerCall(func::CallOp op);

  IRRewriter builder;
  Location loc;
  bool useSlots, hasCalls;
};
} // namespace

Value Lowering::declaredShape(ContainerOpInterface op) {
  MixedShape shape = op.getDeclaredShape();
  SmallVector<Value> words{
      constant(shape ? static_cast<int64_t>(shape->size()) : -1)};
  if (shape)
    llvm::append_range(words,
                       getValueOrCreateConstantIndexOp(builder, loc, *shape));
  return rt::ShapeOp::create(builder, loc, words);
}

Value Lowering::field(Value object, size_t byteOffset, Value extraWords) {
  Value word = constant(static_cast<int64_t>(byteOffset / sizeof(int64_t)));
  if (extraWords)
    word = builder.createOrFold<arith::AddIOp>(loc, word, extraWords);
  return rt::FieldOp::create(builder, loc, object, word);
}

Value Lowering::lend(Value item, bool kept) {
  if (!isa<RankedTensorType>(item.getType()))
    return item;
  // Asked for a plain layout, upstream would take any dynamic strides for it.
  Type anyLayout = bufferization::getMemRefTypeWithFullyDynamicLayout(
      cast<TensorType>(item.getType()));
  Value buffer = bufferization::ToBufferOp::create(builder, loc, anyLayout,
                                                   item, /*read_only=*/true);
  return rt::WrapOp::create(builder, loc, buffer, kept);
}

Value Lowering::view(Value object, Type type, bool writable) {
  if (!isa<RankedTensorType>(type))
    return object;
  Value buffer =
      rt::ViewOp::create(builder, loc, getBufferType(type), object, writable);
  return bufferization::ToTensorOp::create(builder, loc, type, buffer,
                                           /*restrict=*/true, writable);
}

void Lowering::call(Operation *op, Function function, ValueRange arguments) {
  SmallVector<Type> types;
  for (Type type : op->getResultTypes()) {
    if (isa<RankedTensorType>(type))
      type = builder.getType<rt::RefType>();
    types.push_back(type.isInteger(1) ? builder.getIndexType() : type);
  }
  replace(op, rt::CallOp::create(builder, loc, types, function, arguments));
}

void Lowering::replace(Operation *op, Operation *call) {
  SmallVector<Value> results = call->getResults();
  for (auto [result, type] : llvm::zip_equal(results, op->getResultTypes())) {
    if (isa<RankedTensorType>(type))
      rt::CallOp::create(builder, loc, TypeRange(), Function::TensorCheckShape,
                         ValueRange{result, shapeOf(type)});
    result = type.isInteger(1)
                 ? arith::IndexCastOp::create(builder, loc, type, result)
                 : view(result, type);
  }
  builder.replaceOp(op, results);
}

void Lowering::create(MakeOpInterface op, Function function,
                      ValueRange arguments) {
  Type itemType = getItemType(op.getContainer().getType());
  abi::Element element = rt::getElement(getElementTypeOrSelf(itemType));
  SmallVector<Value> all{constant(static_cast<int64_t>(element)),
                         shapeOf(itemType), constant(op.getSlab())};
  llvm::append_range(all, arguments);
  call(op, function, all);
}

void Lowering::copyInLine(AccessOpInterface op, SlotAccess kind,
                          ValueRange arguments) {
  Value container = op.getContainer(), item = op.getValue();
  Type type = item.getType();
  auto slot = rt::SlotOp::create(builder, loc, getBufferType(type),
                                 op.getUpdated() ? container.getType() : Type(),
                                 kind, container, arguments);
  SmallVector<Value> results;
  if (op.getUpdated())
    results.push_back(slot->getResult(1));
  if (isa<ReadOpInterface>(*op)) {
    // A later op may overwrite or move the slot, so the value is a copy.
    Value stored = bufferization::ToTensorOp::create(
        builder, loc, type, slot.getView(), /*restrict=*/true);
    results.push_back(bufferization::AllocTensorOp::create(
        builder, loc, cast<RankedTensorType>(type), ValueRange(), stored));
  } else if (kind == SlotAccess::ArrayAdd || kind == SlotAccess::ListAdd) {
    Value term = bufferization::ToBufferOp::create(
        builder, loc, getBufferType(type), item, /*read_only=*/true);
    buildElementwise(builder, loc, term, slot.getView(),
                     [&](OpBuilder &body, ValueRange scalars) {
                       return buildAdd(body, loc, scalars[1], scalars[0]);
                     });
  } else {
    bufferization::MaterializeInDestinationOp::create(
        builder, loc, Type(), item, slot.getView(), /*restrict=*/false,
        /*writable=*/true);
  }
  builder.replaceOp(op, results);
}

void Lowering::access(AccessOpInterface op, std::optional<SlotAccess> kind,
                      Function function, ValueRange more) {
  Value container = op.getContainer(), item = op.getValue();
  SmallVector<Value> arguments{container};
  if (Value index = op.getIndex())
    arguments.push_back(index);
  // A callee may change a handle under another name while its slot is in use.
  bool isInLine = kind && useSlots &&
                  (!hasCalls || isa<ListType>(container.getType())) &&
                  item.getType() == getItemType(container.getType()) &&
                  suitsSlab(item.getType());
  if (!isInLine && isa<WriteOpInterface>(*op))
    arguments.push_back(give(item));
  llvm::append_range(arguments, more);
  if (isInLine)
    copyInLine(op, *kind, ArrayRef(arguments).drop_front());
  else
    call(op, function, arguments);
}

void Lowering::lowerArrayOp(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case([&](ArrayCreateOp op) {
        int64_t flags =
            (op.getDynamicSize() ? int64_t{abi::kDynamicSize} : 0) |
            (op.getClearAfterRead() ? int64_t{abi::kClearAfterRead} : 0) |
            (op.getIdenticalElementShapes()
                 ? int64_t{abi::kIdenticalElementShapes}
                 : 0);
        create(op, Function::ArrayCreate,
               {op.getSize(), declaredShape(op), constant(flags)});
      })
      .Case([&](ArrayReadOp op) {
        access(op, SlotAccess::ArrayRead, Function::ArrayRead);
      })
      .Case([&](ArrayWriteOp op) {
        // Only the op that made the handle tells whether a write adds.
        auto source = op.getArray().getDefiningOp<rt::CallOp>();
        std::optional<SlotAccess> kind;
        if (source && source.getCallee() == Function::ArrayGrad)
          kind = SlotAccess::ArrayAdd;
        else if (rt::isNewContainer(op.getArray()))
          kind = SlotAccess::ArrayWrite;
        access(op, kind, Function::ArrayWrite);
      })
      .Case([&](ArrayScatterOp op) {
        call(op, Function::ArrayScatter,
             {op.getArray(), lend(op.getIndices()), give(op.getValue())});
      })
      .Case([&](ArrayGatherOp op) {
        call(op, Function::ArrayGather,
             {op.getArray(), lend(op.getIndices()), declaredShape(op)});
      })
      .Case([&](ArrayConcatOp op) {
        call(op, Function::ArrayConcat,
             {op.getArray(), shapeOf(op.getElementShapeExcept0())});
      })
      .Case([&](ArraySplitOp op) {
        call(op, Function::ArraySplit,
             {op.getArray(), give(op.getValue()), lend(op.getLengths())});
      })
      .Case<ArraySizeOp>(forwardTo(Function::ArraySize))
      .Case<ArrayCloseOp>(forwardTo(Function::ArrayClose))
      .Case([&](ArrayGradOp op) {
        Value source = rt::StringOp::create(builder, loc, op.getSource());
        Value prefix = op.getPrefix() ? lend(op.getPrefix())
                                      : rt::NullOp::create(builder, loc);
        call(op, Function::ArrayGrad,
             {op.getArray(), source, shapeOf(op.getType().getItemType()),
              prefix});
      })
      .Case([&](StackCreateOp op) {
        create(op, Function::StackCreate, op.getMaxSize());
      })
      .Case([&](StackPushOp op) {
        access(op, SlotAccess::StackPush, Function::StackPush);
      })
      .Case([&](StackPopOp op) {
        access(op, SlotAccess::StackPop, Function::StackPop);
      })
      .Case<StackCloseOp>(forwardTo(Function::StackClose))
      .Default([&](Operation *op) { lowerListOp(op); });
}

void Lowering::lowerListOp(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case([&](ListEmptyOp op) {
        create(op, Function::ListEmpty, {op.getMaxSize(), declaredShape(op)});
      })
      .Case([&](ListReserveOp op) {
        create(op, Function::ListReserve, {op.getSize(), declaredShape(op)});
      })
      .Case([&](ListFromTensorOp op) {
        create(op, Function::ListFromTensor,
               {give(op.getValue()), declaredShape(op)});
      })
      .Case([&](ListScatterOp op) {
        create(op, Function::ListScatter,
               {give(op.getValue()), lend(op.getIndices()), op.getSize(),
                declaredShape(op)});
      })
      .Case([&](ListSplitOp op) {
        create(op, Function::ListSplit,
               {give(op.getValue()), lend(op.getLengths()), declaredShape(op)});
      })
      .Case([&](ListSetOp op) {
        access(op, SlotAccess::ListSet, Function::ListSet,
               constant(op.getGrow()));
      })
      .Case([&](ListAccumulateOp op) {
        access(op, SlotAccess::ListAdd, Function::ListAccumulate);
      })
      .Case([&](ListPushOp op) {
        access(op, SlotAccess::ListPush, Function::ListPush);
      })
      .Case([&](ListPopOp op) {
        access(op, SlotAccess::ListPop, Function::ListPop, declaredShape(op));
      })
      .Case([&](ListGetOp op) {
        access(op, SlotAccess::ListGet, Function::ListGet, declaredShape(op));
      })
      .Case<ListResizeOp>(forwardTo(Function::ListResize))
      .Case([&](ListScatterIntoOp op) {
        call(op, Function::ListScatterInto,
             {op.getList(), lend(op.getIndices()), give(op.getValue())});
      })
      .Case<ListAddOp>(forwardTo(Function::ListAdd))
      .Case<ListZerosLikeOp>(forwardTo(Function::ListZerosLike))
      .Case([&](ListGatherOp op) {
        call(op, Function::ListGather,
             {op.getList(), lend(op.getIndices()), declaredShape(op)});
      })
      .Case([&](ListStackOp op) {
        IntegerAttr count = op.getNumElementsAttr();
        call(op, Function::ListStack,
             {op.getList(), declaredShape(op),
              constant(count ? count.getInt() : -1)});
      })
      .Case([&](ListConcatOp op) {
        call(op, Function::ListConcat,
             {op.getList(), lend(op.getLeadingDims()), declaredShape(op)});
      })
      .Case([&](ListLengthOp op) {
        builder.replaceOp(op,
                          field(op.getList(), offsetof(abi::Container, size)));
      })
      .Case<ListIsSetOp>(forwardTo(Function::ListIsSet))
      .Case<ListElementShapeOp>(forwardTo(Function::ListElementShape));
}

void Lowering::lowerUnrankedOp(Operation *op) {
  auto isObject = llvm::IsaPred<UnrankedTensorType>;
  if (llvm::none_of(op->getOperandTypes(), isObject) &&
      llvm::none_of(op->getResultTypes(), isObject))
    return;
  Value source = op->getNumOperands() != 0 ? op->getOperand(0) : Value();
  if (auto cast = dyn_cast<tensor::CastOp>(op)) {
    Value object = give(source);
    object.setType(UnrankedTensorType::get(cast.getType().getElementType()));
    builder.replaceOp(op, view(object, cast.getType()));
  } else if (isa<tensor::RankOp>(op)) {
    builder.replaceOp(op, field(source, offsetof(abi::Tensor, rank)));
  } else if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    builder.replaceOp(op, field(source, sizeof(abi::Tensor), dim.getIndex()));
  } else if (auto reshape = dyn_cast<tensor::ReshapeOp>(op)) {
    call(op, Function::TensorReshape, {give(source), lend(reshape.getShape())});
  }
}

/// The type that stands for `type` in a function's signature.
static Type getPassedType(Type type) {
  if (isa<TensorType>(type) || getItemType(type))
    return rt::RefType::get(type.getContext());
  return type;
}

/// Other references keep their types until all of their users are lowered.
static SmallVector<Type> getCallResultTypes(Operation *op) {
  return llvm::map_to_vector(op->getResultTypes(), [](Type type) {
    return isa<RankedTensorType>(type) ? getPassedType(type) : type;
  });
}

void Lowering::lowerCall(func::CallOp op) {
  auto arguments = llvm::map_to_vector(
      op.getOperands(), [&](Value operand) { return give(operand); });
  SmallVector<Value> results =
      func::CallOp::create(builder, loc, op.getCalleeAttr(),
                           getCallResultTypes(op), arguments)
          .getResults();
  for (auto [result, type] : llvm::zip_equal(results, op.getResultTypes()))
    result = view(result, type);
  builder.replaceOp(op, results);
}

void Lowering::lowerOp(Operation *op) {
  builder.setInsertionPoint(op);
  loc = op->getLoc();
  if (isa<SparseSliceOp, SparseSliceGradOp>(op)) {
    SmallVector<Value> arguments;
    for (Value operand : op->getOperands())
      arguments.push_back(give(operand));
    call(op,
         isa<SparseSliceOp>(op) ? Function::SparseSlice
                                : Function::SparseSliceGrad,
         arguments);
  } else if (auto routine = dyn_cast<RoutineOp>(op)) {
    auto inputs = llvm::map_to_vector(routine.getInputs(),
                                      [&](Value input) { return lend(input); });
    replace(op, rt::RoutineOp::create(builder, loc, getCallResultTypes(op),
                                      routine.getSymbolSuffix(), inputs));
  } else if (isa<SpoolDialect>(op->getDialect())) {
    lowerArrayOp(op);
  } else if (isa<tensor::TensorDialect>(op->getDialect())) {
    lowerUnrankedOp(op);
  } else if (auto call = dyn_cast<func::CallOp>(op)) {
    lowerCall(call);
  } else if (isa<func::ReturnOp>(op)) {
    for (OpOperand &operand : op->getOpOperands())
      operand.set(lend(operand.get()));
  } else if (auto poison = dyn_cast<ub::PoisonOp>(op)) {
    if (becomesReference(poison.getType()))
      builder.replaceOp(
          op,
          rt::NullOp::create(builder, loc, poison.getType()).getOperation());
  }
}

/// Whether `variable` is worth updating in place, at the price of a journal.
static bool isLargeAndUpdatedInPart(Value variable) {
  constexpr int64_t kMinBytes = 16 << 10;
  auto type = cast<RankedTensorType>(variable.getType());
  if (type.hasStaticShape() && getByteSize(type) < kMinBytes)
    return false;
  SetVector<Value> versions;
  versions.insert(variable);
  for (size_t next = 0; next < versions.size(); ++next) {
    for (OpOperand &use : versions[next].getUses()) {
      Operation *user = use.getOwner();
      if (isa<tensor::InsertOp, tensor::InsertSliceOp>(user) &&
          cast<DestinationStyleOpInterface>(user).isDpsInit(&use))
        return true;
      versions.insert_range(getSuccessorValues(use));
    }
  }
  return false;
}

void Lowering::lowerSignature(func::FuncOp function, bool updateInPlace) {
  Type reference = builder.getType<rt::RefType>();
  loc = function.getLoc();
  builder.setInsertionPointToStart(&function.front());
  for (BlockArgument argument : function.getArguments()) {
    Type type = argument.getType();
    if (!isa<RankedTensorType>(type))
      continue;
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(argument.getUses()));
    bool writable =
        updateInPlace &&
        function.getArgAttr(argument.getArgNumber(), rt::kUpdatedAttr) &&
        isLargeAndUpdatedInPart(argument);
    argument.setType(reference);
    Value tensor = view(argument, type, writable);
    for (OpOperand *use : uses)
      use->set(tensor);
  }
  function.setType(builder.getFunctionType(
      llvm::map_to_vector(function.getArgumentTypes(), getPassedType),
      llvm::map_to_vector(function.getResultTypes(), getPassedType)));
  if (function.isPrivate())
    function->setAttr(kCalleeAttr, builder.getUnitAttr());
  function.removeArgAttrsAttr();
  function.removeResAttrsAttr();
}

static constexpr StringLiteral kMixedModuleHint =
    "; for a module that is not one model, use spool-lower-in-place";

/// Whether a function that is not inlined can take or give `type`.
static bool canPass(Type type) {
  Type element = getElementTypeOrSelf(type);
  if (isa<TensorType>(type))
    return element.isIndex() || isElementType(element);
  return getItemType(type) || type.isIntOrIndexOrFloat() ||
         isa<ComplexType, VectorType>(type);
}

static LogicalResult verifyCall(func::CallOp call, bool allowCalls) {
  auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
      call, call.getCalleeAttr());
  auto refuse = [&] {
    return call.emitError("cannot inline the call to ")
           << call.getCalleeAttr() << ", ";
  };
  if (!callee || callee.isExternal())
    return refuse() << "which has no body" << kMixedModuleHint;
  if (!callee.isPrivate())
    return refuse() << "which must then be private" << kMixedModuleHint;
  // These become kernels, which cannot fail.
  if (call->getParentOfType<tensor::GenerateOp>() ||
      call->getParentOfType<tensor::PadOp>())
    return refuse() << "and a tensor.generate or tensor.pad cannot make it";
  if (!allowCalls)
    return refuse() << "and only the CPU target can make it";
  return success();
}

static LogicalResult verifyLowerable(func::FuncOp function, bool allowCalls) {
  FunctionType type = function.getFunctionType();
  for (Type each :
       llvm::concat<const Type>(type.getInputs(), type.getResults())) {
    if (function.isPrivate() && !canPass(each))
      return function.emitError("a function that is not inlined cannot take "
                                "or give ")
             << each;
    if (!function.isPrivate() &&
        (!isa<TensorType>(each) || !isElementType(getElementTypeOrSelf(each))))
      return function.emitError("an entry point takes and gives tensors of "
                                "bools, integers, floats or complex numbers, "
                                "but this has ")
             << each << kMixedModuleHint;
  }
  WalkResult found = function.walk([&](Operation *op) -> WalkResult {
    if (auto call = dyn_cast<func::CallOp>(op))
      return verifyCall(call, allowCalls);
    if (isa<BiasAddOp, BiasAddGradOp>(op))
      return op->emitError("needs convert-spool-to-linalg to run first");
    return WalkResult::advance();
  });
  return failure(found.wasInterrupted());
}

namespace {
struct ConvertSpoolToRuntime
    : spool::impl::ConvertSpoolToRuntimePassBase<ConvertSpoolToRuntime> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.isExternal())
      return;
    if (failed(verifyLowerable(function, allowCalls)))
      return signalPassFailure();

    Lowering lowering(function, useSlots);
    SmallVector<Operation *> ops;
    function.getBody().walk([&](Operation *op) { ops.push_back(op); });
    for (Operation *op : ops)
      lowering.lowerOp(op);
    lowering.lowerSignature(function, updateInPlace);

    auto retype = [&](ValueRange values) {
      for (Value value : values)
        if (becomesReference(value.getType()))
          value.setType(rt::RefType::get(&getContext()));
    };
    function.walk([&](Block *block) {
      retype(block->getArguments());
      for (Operation &op : *block)
        retype(op.getResults());
    });
    // A cast between two types of list now does nothing.
    function.walk([](UnrealizedConversionCastOp cast) {
      if (cast.getOperandTypes() != cast.getResultTypes())
        return;
      cast->replaceAllUsesWith(cast.getOperands());
      cast.erase();
    });
  }
};
} // namespace
