//===- Code.cpp - Write upstream IR as C++ expressions --------------------===//

#include "Code.h"

#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using arith::CmpIPredicate;

namespace spool::standard {

Value Operand::buildLike(Expr other) const {
  if (value)
    return value;
  Type type = other.value.getType();
  TypedAttr number =
      other.code->getIntegerAttr(getElementTypeOrSelf(type), constant);
  if (auto vector = dyn_cast<VectorType>(type))
    number = DenseElementsAttr::get(vector, Attribute(number));
  return other.code->make<arith::ConstantOp>(number);
}

Expr Code::word(int64_t constant) {
  return make<arith::ConstantIndexOp>(constant);
}

Expr Code::getGlobal(StringRef name, MemRefType type) {
  Operation *&global = definitions[name];
  if (!global) {
    OpBuilder detached(getContext());
    global = memref::GlobalOp::create(
        detached, getUnknownLoc(), name, getStringAttr("private"), type,
        getZeroAttr(memref::getTensorTypeFromMemRefType(type)),
        /*constant=*/false, getI64IntegerAttr(alignof(int64_t)));
    symbols.insert(global);
  }
  return make<memref::GetGlobalOp>(
      type, SymbolTable::getSymbolName(global).getValue());
}

Value Code::call(StringRef name,
                 ArrayRef<std::reference_wrapper<Expr>> arguments, Type result,
                 function_ref<Value()> body) {
  SmallVector<Value> operands;
  for (Expr &argument : arguments)
    operands.push_back(argument);
  auto function = cast_if_present<func::FuncOp>(definitions.lookup(name));
  if (!function) {
    InsertionGuard place(*this);
    llvm::SaveAndRestore<Location> location(loc, getUnknownLoc());
    SmallVector<Type, 1> results(result ? 1 : 0, result);
    function = func::FuncOp::create(
        loc, ("container." + name).str(),
        getFunctionType(ValueRange(operands).getTypes(), results));
    function.setPrivate();
    // A copy at each use would make a module many times as large.
    function.setNoInline(true);
    symbols.insert(function);
    definitions[name] = function;

    setInsertionPointToStart(function.addEntryBlock());
    auto bind = [&](ValueRange values) {
      for (auto [argument, value] : llvm::zip_equal(arguments, values))
        argument.get().value = value;
    };
    bind(function.getArguments());
    Value returned = body();
    func::ReturnOp::create(*this, loc,
                           returned ? ValueRange(returned) : ValueRange());
    bind(operands);
  }
  auto call = func::CallOp::create(*this, loc, function, operands);
  return result ? call.getResult(0) : Value();
}

template <typename OpT, typename... Attrs>
static Expr apply(Expr lhs, Operand rhs, Attrs... attributes) {
  return lhs.code->make<OpT>(attributes..., lhs.value, rhs.buildLike(lhs));
}

Expr operator+(Expr lhs, Operand rhs) { return apply<arith::AddIOp>(lhs, rhs); }
Expr operator-(Expr lhs, Operand rhs) { return apply<arith::SubIOp>(lhs, rhs); }
Expr operator*(Expr lhs, Operand rhs) { return apply<arith::MulIOp>(lhs, rhs); }
Expr operator&(Expr lhs, Operand rhs) { return apply<arith::AndIOp>(lhs, rhs); }
Expr operator|(Expr lhs, Operand rhs) { return apply<arith::OrIOp>(lhs, rhs); }
Expr min(Expr lhs, Operand rhs) { return apply<arith::MinSIOp>(lhs, rhs); }
Expr max(Expr lhs, Operand rhs) { return apply<arith::MaxSIOp>(lhs, rhs); }

Expr operator==(Expr lhs, Operand rhs) {
  return apply<arith::CmpIOp>(lhs, rhs, CmpIPredicate::eq);
}
Expr operator!=(Expr lhs, Operand rhs) {
  return apply<arith::CmpIOp>(lhs, rhs, CmpIPredicate::ne);
}
Expr operator<(Expr lhs, Operand rhs) {
  return apply<arith::CmpIOp>(lhs, rhs, CmpIPredicate::slt);
}
Expr operator<=(Expr lhs, Operand rhs) {
  return apply<arith::CmpIOp>(lhs, rhs, CmpIPredicate::sle);
}
Expr operator>(Expr lhs, Operand rhs) {
  return apply<arith::CmpIOp>(lhs, rhs, CmpIPredicate::sgt);
}
Expr operator>=(Expr lhs, Operand rhs) {
  return apply<arith::CmpIOp>(lhs, rhs, CmpIPredicate::sge);
}
Expr operator!(Expr condition) { return condition == 0; }

Expr select(Expr condition, Expr yes, Operand no) {
  return yes.code->make<arith::SelectOp>(condition.value, yes.value,
                                         no.buildLike(yes));
}

Expr castIndex(Expr integer, Type type) {
  if (integer.value.getType() == type)
    return integer;
  return integer.code->make<arith::IndexCastOp>(type, integer.value);
}

Expr toIndex(Expr integer) {
  return castIndex(integer, integer.code->getIndexType());
}

Expr getSize(Expr tensor, int64_t dim) {
  Code &code = *tensor.code;
  return code.wrap(getValueOrCreateConstantIndexOp(
      code, code.loc, tensor::getMixedSize(code, code.loc, tensor, dim)));
}

Expr extract(Expr tensor, ValueRange indices) {
  return tensor.code->make<tensor::ExtractOp>(tensor.value, indices);
}

Expr guard(Expr value) {
  return value.code->make<GuardOp>(value.value.getType(), value.value);
}

void require(Expr condition, const Twine &message, ErrorCode error) {
  Code &code = *condition.code;
  std::string text = (stringifyErrorCode(error) + ": ").str();
  if (!isa<UnknownLoc>(code.loc))
    text += getNodeName(code.loc) + ": ";
  cf::AssertOp::create(code, code.loc, condition, text + message.str());
}

void when(Expr condition, Statements yes, Statements no) {
  Code &code = *condition.code;
  auto branch = scf::IfOp::create(code, code.loc, condition, bool(no));
  OpBuilder::InsertionGuard place(code);
  code.setInsertionPoint(branch.thenYield());
  yes();
  if (!no)
    return;
  code.setInsertionPoint(branch.elseYield());
  no();
}

Expr choose(Expr condition, Computation yes, Computation no) {
  Code &code = *condition.code;
  auto yielding = [&](Computation side) {
    return [&code, side](OpBuilder &, Location loc) {
      scf::YieldOp::create(code, loc, side().value);
    };
  };
  return code.wrap(
      scf::IfOp::create(code, code.loc, condition, yielding(yes), yielding(no))
          .getResult(0));
}

void forEach(Operand begin, Expr end, function_ref<void(Expr)> body) {
  Code &code = *end.code;
  auto loop = scf::ForOp::create(code, code.loc, begin.buildLike(end), end,
                                 code.word(1));
  OpBuilder::InsertionGuard place(code);
  code.setInsertionPointToStart(loop.getBody());
  body(code.wrap(loop.getInductionVar()));
}

Expr fold(Expr count, Expr state, function_ref<Expr(Expr, Expr)> step) {
  Code &code = *count.code;
  auto loop = scf::ForOp::create(
      code, code.loc, code.word(0), count, code.word(1), state.value,
      [&](OpBuilder &, Location loc, Value index, ValueRange carried) {
        scf::YieldOp::create(
            code, loc, step(code.wrap(index), code.wrap(carried[0])).value);
      });
  return code.wrap(loop.getResult(0));
}

Expr findFirst(Expr count, function_ref<Expr(Expr)> test) {
  Code &code = *count.code;
  auto loop = scf::WhileOp::create(
      code, code.loc, code.getIndexType(), code.word(0).value,
      [&](OpBuilder &, Location loc, ValueRange carried) {
        Expr index = code.wrap(carried[0]);
        Expr isInside = index < count;
        Expr goesOn = choose(
            isInside, [&] { return !test(index); }, [&] { return isInside; });
        scf::ConditionOp::create(code, loc, goesOn, carried);
      },
      [&](OpBuilder &, Location loc, ValueRange carried) {
        scf::YieldOp::create(code, loc, (code.wrap(carried[0]) + 1).value);
      });
  return code.wrap(loop.getResult(0));
}

} // namespace spool::standard
