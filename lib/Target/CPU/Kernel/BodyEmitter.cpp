//===- BodyEmitter.cpp - A kernel's body for a run of lanes ---------------===//
//
// Values stay scalars for as long as they are the same in every lane, or rise
// evenly across them. That is how a load at a computed index is seen to be one
// broadcast or one contiguous vector.
//
//===----------------------------------------------------------------------===//

#include "BodyEmitter.h"

#include "spool/Conversion/InlineMath.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace spool;

Value BodyEmitter::getConstant(int64_t value) {
  Value &constant = constants[value];
  if (!constant) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(start);
    constant = arith::ConstantIndexOp::create(builder, loc, value);
  }
  return constant;
}

Cursor BodyEmitter::getOrigin() const {
  Cursor cursor;
  for (OpFoldResult first : kernel.firstOffsets)
    cursor.operands.push_back({dyn_cast<Value>(first), 0});
  for (auto [offset, first] : llvm::zip(cursor.operands, kernel.firstOffsets))
    if (!offset.variable)
      offset.constant = getConstantIntValue(first).value_or(0);
  cursor.indices.resize(kernel.loops.size());
  return cursor;
}

Cursor BodyEmitter::advance(Cursor cursor, unsigned loop, OpFoldResult steps) {
  std::optional<int64_t> knownSteps = getConstantIntValue(steps);
  auto move = [&](Offset &offset, OpFoldResult stride) {
    std::optional<int64_t> knownStride = getConstantIntValue(stride);
    if (knownSteps == 0 || knownStride == 0)
      return;
    if (knownSteps && knownStride) {
      offset.constant += *knownSteps * *knownStride;
      return;
    }
    Value distance =
        scale({knownSteps ? getConstant(*knownSteps) : cast<Value>(steps)},
              stride, 1)
            .value;
    offset.variable =
        offset.variable
            ? arith::AddIOp::create(builder, loc, offset.variable, distance)
            : distance;
  };
  for (auto [offset, stride] :
       llvm::zip_equal(cursor.operands, kernel.loops[loop].strides))
    move(offset, stride);
  if (kernel.loops[loop].indexedAs)
    move(cursor.indices[loop], builder.getIndexAttr(1));
  return cursor;
}

Value BodyEmitter::materialize(Offset offset) {
  if (!offset.variable)
    return getConstant(offset.constant);
  if (offset.constant == 0)
    return offset.variable;
  return arith::AddIOp::create(builder, loc, offset.variable,
                               getConstant(offset.constant));
}

Value BodyEmitter::broadcast(Value scalar, int64_t width) {
  if (width == 1)
    return scalar;
  return builder.createOrFold<vector::BroadcastOp>(
      loc, VectorType::get(width, scalar.getType()), scalar);
}

Value BodyEmitter::materialize(Lanes lanes, int64_t width) {
  if (lanes.isVector() || width == 1)
    return lanes.value;
  Value first = broadcast(lanes.value, width);
  if (lanes.step == 0)
    return first;
  SmallVector<int64_t> rises;
  for (int64_t lane : llvm::seq(width))
    rises.push_back(lane * lanes.step);
  Value ramp = arith::ConstantOp::create(
      builder, loc,
      DenseIntElementsAttr::get(cast<VectorType>(first.getType()), rises));
  return arith::AddIOp::create(builder, loc, first, ramp);
}

BodyEmitter::Lanes BodyEmitter::add(Lanes lhs, Lanes rhs, int64_t width) {
  if (lhs.isVector() || rhs.isVector())
    return {arith::AddIOp::create(builder, loc, materialize(lhs, width),
                                  materialize(rhs, width))};
  return {builder.createOrFold<arith::AddIOp>(loc, lhs.value, rhs.value),
          lhs.step + rhs.step};
}

BodyEmitter::Lanes BodyEmitter::scale(Lanes lanes, OpFoldResult factor,
                                      int64_t width) {
  std::optional<int64_t> known = getConstantIntValue(factor);
  if (known == 1)
    return lanes;
  Value scalar = known ? getConstant(*known) : cast<Value>(factor);
  if (lanes.isVector() || (!known && lanes.step != 0))
    return {arith::MulIOp::create(builder, loc, materialize(lanes, width),
                                  broadcast(scalar, width))};
  return {builder.createOrFold<arith::MulIOp>(loc, lanes.value, scalar),
          lanes.step * known.value_or(0)};
}

BodyEmitter::Lanes BodyEmitter::getOffsets(const Cursor &cursor,
                                           unsigned operand, int64_t width) {
  Lanes first{materialize(cursor.operands[operand])};
  if (width == 1 || !vectorLoop)
    return first;
  OpFoldResult stride = kernel.loops[*vectorLoop].strides[operand];
  if (std::optional<int64_t> known = getConstantIntValue(stride))
    return {first.value, *known};
  return add(first, scale({getConstant(0), 1}, stride, width), width);
}

Value BodyEmitter::getLane(Lanes offsets, int64_t lane) {
  if (offsets.isVector())
    return vector::ExtractOp::create(builder, loc, offsets.value, lane);
  return builder.createOrFold<arith::AddIOp>(loc, offsets.value,
                                             getConstant(lane * offsets.step));
}

BodyEmitter::Lanes BodyEmitter::loadLanes(const FlatBuffer &buffer,
                                          Lanes offsets, int64_t width) {
  Type stored = getElementTypeOrSelf(buffer.memory);
  bool joinsBytes = stored.isInteger(8) && buffer.elementType.isInteger(32);
  auto loadOne = [&](Value offset) -> Value {
    if (!joinsBytes)
      return memref::LoadOp::create(builder, loc, buffer.memory, offset);
    Value word = vector::BitCastOp::create(
        builder, loc, VectorType::get(1, buffer.elementType),
        vector::LoadOp::create(builder, loc, VectorType::get(4, stored),
                               buffer.memory, offset));
    return vector::ExtractOp::create(builder, loc, word, 0);
  };
  Value value;
  if (width == 1 || offsets.isUniform()) {
    value = loadOne(offsets.value);
  } else if (offsets.step == 1 && !joinsBytes) {
    value = vector::LoadOp::create(builder, loc, VectorType::get(width, stored),
                                   buffer.memory, offsets.value);
  } else {
    for (int64_t lane : llvm::seq(width)) {
      Value element = loadOne(getLane(offsets, lane));
      value = lane == 0 ? broadcast(element, width)
                        : vector::InsertOp::create(builder, loc, element, value,
                                                   lane);
    }
  }
  if (buffer.elementType.isInteger(1))
    value = arith::TruncIOp::create(
        builder, loc, withElement(value.getType(), buffer.elementType), value);
  return {value};
}

Value BodyEmitter::load(const Cursor &cursor, unsigned operand, int64_t width) {
  return materialize(loadLanes(kernel.operands[operand],
                               getOffsets(cursor, operand, width), width),
                     width);
}

Value BodyEmitter::loadInitial(const Cursor &cursor, int64_t width) {
  if (!isa<MemRefType>(kernel.initial.getType()))
    return broadcast(kernel.initial, width);
  FlatBuffer source = kernel.operands[kernel.numInputs];
  source.memory = kernel.initial;
  return materialize(
      loadLanes(source, getOffsets(cursor, kernel.numInputs, width), width),
      width);
}

BodyEmitter::Lanes BodyEmitter::loadInput(const Cursor &cursor,
                                          unsigned operand, int64_t width) {
  Offset offset = cursor.operands[operand];
  if (vectorLoop && kernel.loops[*vectorLoop].hasStride(operand, 0))
    width = 1;
  Lanes &lanes = loads[{operand, offset.variable, offset.constant, width}];
  if (!lanes.value)
    lanes = loadLanes(kernel.operands[operand],
                      getOffsets(cursor, operand, width), width);
  return lanes;
}

void BodyEmitter::loadTurned(const Cursor &cursor, unsigned operand,
                             int64_t rows, int64_t width) {
  SmallVector<Value> square;
  for (int64_t lane : llvm::seq(width)) {
    Cursor column =
        advance(cursor, vectorLoop.value_or(0), builder.getIndexAttr(lane));
    square.push_back(loadLanes(kernel.operands[operand],
                               {materialize(column.operands[operand]), 1}, rows)
                         .value);
  }
  square.resize(rows, Value(square.back()));
  // Each round swaps one bit of the row's number with that of the lane's.
  for (int64_t bit = 1; bit < rows; bit *= 2) {
    SmallVector<Value> old = square;
    for (int64_t row : llvm::seq(rows)) {
      auto mask = llvm::map_to_vector(llvm::seq(rows), [&](int64_t lane) {
        return (lane & ~bit) + (row & bit) + (lane & bit ? rows : 0);
      });
      square[row] = vector::ShuffleOp::create(builder, loc, old[row & ~bit],
                                              old[row | bit], mask);
    }
  }
  for (auto [row, value] : llvm::enumerate(square)) {
    if (width != rows)
      value = vector::ShuffleOp::create(builder, loc, value, value,
                                        llvm::to_vector(llvm::seq(width)));
    Offset offset = cursor.operands[operand];
    loads[{operand, offset.variable,
           offset.constant + static_cast<int64_t>(row), width}] = {value};
  }
}

void BodyEmitter::prefetch(const Cursor &cursor, unsigned operand,
                           int64_t distance, int64_t count) {
  constexpr int64_t kLineBytes = 64;
  const FlatBuffer &buffer = kernel.operands[operand];
  Offset first = cursor.operands[operand];
  for (int64_t ahead = distance; ahead < distance + count;
       ahead += kLineBytes / getByteSize(buffer.elementType))
    memref::PrefetchOp::create(
        builder, loc, buffer.memory,
        materialize(Offset{first.variable, first.constant + ahead}),
        /*isWrite=*/false, /*localityHint=*/3, /*isDataCache=*/true);
}

void BodyEmitter::store(const Cursor &cursor, unsigned operand, int64_t width,
                        Value value) {
  const FlatBuffer &buffer = kernel.operands[operand];
  Type stored = getElementTypeOrSelf(buffer.memory);
  if (stored != buffer.elementType)
    value = arith::ExtUIOp::create(builder, loc,
                                   withElement(value.getType(), stored), value);
  Lanes offsets = getOffsets(cursor, operand, width);
  if (width == 1) {
    memref::StoreOp::create(builder, loc, value, buffer.memory, offsets.value);
  } else if (offsets.step == 1) {
    vector::StoreOp::create(builder, loc, value, buffer.memory, offsets.value);
  } else {
    for (int64_t lane : llvm::seq(width))
      memref::StoreOp::create(
          builder, loc, vector::ExtractOp::create(builder, loc, value, lane),
          buffer.memory, getLane(offsets, lane));
  }
}

BodyEmitter::Lanes BodyEmitter::evaluateLoad(const FlatBuffer &buffer,
                                             ArrayRef<Lanes> indices,
                                             int64_t width) {
  Lanes offsets{getConstant(0)};
  for (auto [index, stride] : llvm::zip_equal(indices, buffer.strides))
    offsets = add(scale(index, stride, width), offsets, width);
  return loadLanes(buffer, offsets, width);
}

/// The step of `op`'s result, if it keeps its operands' lanes evenly spaced.
static std::optional<int64_t> getResultStep(Operation *op,
                                            ArrayRef<int64_t> steps) {
  // A narrower integer might wrap between two lanes.
  Type type = op->getResult(0).getType();
  if (!type.isIndex() && !type.isInteger(64))
    return std::nullopt;
  if (isa<arith::AddIOp>(op))
    return steps[0] + steps[1];
  if (isa<arith::SubIOp>(op))
    return steps[0] - steps[1];
  if (isa<arith::IndexCastOp>(op))
    return steps[0];
  if (isa<arith::MulIOp>(op))
    if (std::optional<int64_t> factor = getConstantIntValue(op->getOperand(1)))
      return llvm::checkedMul(steps[0], *factor);
  return std::nullopt;
}

SmallVector<Value> BodyEmitter::evaluate(const Cursor &cursor, int64_t width,
                                         ValueRange outputs) {
  DenseMap<Value, Lanes> values;
  IRMapping scalars;
  auto define = [&](Value original, Lanes lanes) {
    values[original] = lanes;
    scalars.map(original, lanes.value);
  };
  auto lookUp = [&](Value original) {
    return values.lookup_or(original, Lanes{original});
  };
  for (unsigned operand : llvm::seq<unsigned>(kernel.operands.size()))
    if (kernel.isRead(operand))
      define(kernel.body->getArgument(operand),
             kernel.isOutput(operand)
                 ? Lanes{outputs[operand - kernel.numInputs]}
                 : loadInput(cursor, operand, width));
  if (kernel.instruction)
    return {kernel.instruction(
        builder,
        llvm::map_to_vector(kernel.body->getArguments(), [&](Value argument) {
          return materialize(lookUp(argument), width);
        }))};

  for (Operation &op : kernel.body->without_terminator()) {
    if (auto index = dyn_cast<linalg::IndexOp>(op)) {
      define(index, {getConstant(0)});
      for (auto [number, loop] : llvm::enumerate(kernel.loops))
        if (loop.indexedAs == index.getDim())
          define(index, {materialize(cursor.indices[number]),
                         width > 1 && number == vectorLoop ? 1 : 0});
      continue;
    }
    SmallVector<Lanes> operands = llvm::map_to_vector(op.getOperands(), lookUp);
    if (isa<memref::LoadOp>(op)) {
      const auto buffer = kernel.loaded.find(op.getOperand(0));
      if (buffer != kernel.loaded.end()) {
        define(op.getResult(0),
               evaluateLoad(buffer->second, ArrayRef(operands).drop_front(),
                            width));
        continue;
      }
    }

    std::optional<int64_t> step;
    if (llvm::all_of(operands, std::mem_fn(&Lanes::isUniform)))
      step = 0;
    else if (llvm::none_of(operands, std::mem_fn(&Lanes::isVector)))
      step = getResultStep(
          &op, llvm::map_to_vector(operands, std::mem_fn(&Lanes::step)));
    Operation *copy = builder.clone(op, scalars);
    if (!step) {
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPoint(copy);
      copy->setOperands(llvm::map_to_vector(
          operands, [&](Lanes lanes) { return materialize(lanes, width); }));
      for (Value result : copy->getResults())
        result.setType(VectorType::get(width, result.getType()));
    }
    for (auto [original, result] :
         llvm::zip_equal(op.getResults(), copy->getResults()))
      define(original, {result, step.value_or(0)});
  }
  return llvm::map_to_vector(
      kernel.body->getTerminator()->getOperands(),
      [&](Value result) { return materialize(lookUp(result), width); });
}
