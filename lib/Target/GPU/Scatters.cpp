//===- Scatters.cpp - Scatter and gather rows in kernels ------------------===//
//
// A scatter only finds which row each slot gets. Whatever reads the list then
// takes the rows from where they are, so that they move once.
//
//===----------------------------------------------------------------------===//

#include "Scatters.h"

#include "spool/Dialect/IR/Builders.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;

Formula device::readFrom(Value tensor) {
  return [=](OpBuilder &builder, ValueRange position) -> Value {
    return tensor::ExtractOp::create(builder, tensor.getLoc(), tensor,
                                     position);
  };
}

static Value toIndex(OpBuilder &builder, Value number) {
  return arith::IndexCastOp::create(builder, number.getLoc(),
                                    builder.getIndexType(), number);
}

static SmallVector<Value> replaceRow(ValueRange position, Value row) {
  SmallVector<Value> moved(position);
  moved[0] = row;
  return moved;
}

Value device::buildRows(ImplicitLocOpBuilder &builder, Value like, Value count,
                        const Formula &formula) {
  Location loc = builder.getLoc();
  SmallVector<OpFoldResult> sizes{getAsOpFoldResult(count)};
  llvm::append_range(
      sizes, getAsIndexOpFoldResult(
                 like.getContext(),
                 cast<ShapedType>(like.getType()).getShape().drop_front()));
  auto blank =
      tensor::EmptyOp::create(builder, sizes, getElementTypeOrSelf(like));
  return buildElementwise(
      builder, loc, {}, blank, [&](OpBuilder &body, ValueRange) {
        SmallVector<Value> position;
        for (int64_t dim : llvm::seq(blank.getType().getRank()))
          position.push_back(linalg::IndexOp::create(body, loc, dim));
        return formula(body, position);
      });
}

Value device::buildWorstSlot(ImplicitLocOpBuilder &builder, Value slots) {
  Location loc = builder.getLoc();
  Value zero = buildZero(builder, loc, builder.getI32Type());
  Value largest =
      buildKernel(builder, loc, slots, buildSplat(builder, loc, {}, zero),
                  {builder.getDimIdentityMap(),
                   AffineMap::get(1, 0, builder.getContext())},
                  [&](OpBuilder &body, ValueRange scalars) {
                    return arith::MaxUIOp::create(body, loc, scalars[1],
                                                  scalars[0]);
                  })
          ->getResult(0);
  Value count = builder.createOrFold<tensor::DimOp>(slots, 0);
  Value isEmpty =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, count,
                            arith::ConstantIndexOp::create(builder, 0));
  Value none = arith::ConstantIndexOp::create(builder, -1);
  return arith::SelectOp::create(
      builder, isEmpty, none,
      toIndex(builder,
              tensor::ExtractOp::create(builder, largest, ValueRange())));
}

/// For each of `length` slots, the last position in `slots` that names it, or
/// -1.
static Value findWriters(ImplicitLocOpBuilder &builder, Value slots,
                         Value length) {
  Location loc = builder.getLoc();
  Type number = builder.getI32Type();
  auto type = RankedTensorType::get(ShapedType::kDynamic, number);
  Value writers = memref::AllocOp::create(
      builder, MemRefType::get(type.getShape(), number), length);
  linalg::FillOp::create(
      builder, Value(arith::ConstantIntOp::create(builder, number, -1)),
      writers);
  Value named = bufferization::ToBufferOp::create(
      builder,
      MemRefType::get(cast<ShapedType>(slots.getType()).getShape(), number),
      slots, /*read_only=*/true);
  // A kernel must have a result.
  Value unused = memref::AllocOp::create(
      builder, memref::getMixedSizes(builder, loc, named), number);
  buildElementwise(
      builder, loc, named, unused, [&](OpBuilder &body, ValueRange scalars) {
        Value position = arith::IndexCastOp::create(
            body, loc, number, linalg::IndexOp::create(body, loc, 0));
        memref::AtomicRMWOp::create(body, loc, arith::AtomicRMWKind::maxs,
                                    position, writers,
                                    toIndex(body, scalars[0]));
        return position;
      });
  return bufferization::ToTensorOp::create(builder, type, writers,
                                           /*restrict=*/true);
}

Formula device::buildScatter(ImplicitLocOpBuilder &builder, Value values,
                             Value slots, Value length, Formula old) {
  Formula writers = readFrom(findWriters(builder, slots, length));
  Location loc = builder.getLoc();
  return [=](OpBuilder &body, ValueRange position) -> Value {
    Value writer = toIndex(body, writers(body, position[0]));
    Value isWritten =
        arith::CmpIOp::create(body, loc, arith::CmpIPredicate::sge, writer,
                              arith::ConstantIndexOp::create(body, loc, 0));
    auto branch = scf::IfOp::create(
        body, loc, isWritten,
        [&](OpBuilder &inside, Location) {
          scf::YieldOp::create(
              inside, loc,
              readFrom(values)(inside, replaceRow(position, writer)));
        },
        [&](OpBuilder &inside, Location) {
          scf::YieldOp::create(inside, loc, old(inside, position));
        });
    return branch.getResult(0);
  };
}

Formula device::gatherFrom(Formula rows, Value slots) {
  return [=](OpBuilder &body, ValueRange position) {
    return rows(body,
                replaceRow(position,
                           toIndex(body, readFrom(slots)(body, position[0]))));
  };
}
