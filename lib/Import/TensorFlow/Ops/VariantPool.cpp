//===- VariantPool.cpp - TensorArrays of variants -------------------------===//
//
// An array holds only tensors. So the variants go to the end of one list, the
// pool, which lasts for the call, and the array holds int64 tickets for them.
// That keeps all of an array's rules on shapes, writes and reads.
//
//===----------------------------------------------------------------------===//

#include "Ops/Rows.h"
#include "Ops/Variants.h"

#include "spool/Dialect/IR/Spool.h"

using namespace spool;
using namespace spool::tf;

/// The ticket for slot 0. Zeros are no ticket, nor is the sum of two tickets.
constexpr int64_t kFirstTicket = int64_t(1) << 40;

static Variable &getPool(OpContext &op) {
  Emitter &emitter = op.emitter;
  Container &pools = getOptionals(op);
  return op.getImporter().variables.getLocal(
      nullptr, [&] { return reserveSlots(emitter, pools, 0); });
}

/// Records what the variants of the arrays of input 0 have in common.
static Container &getRecord(OpContext &op) {
  return op[0].container->getGradient("\nvariants");
}

/// The pool, as a list of what the op's array holds. Absent if the emitter has
/// halted, as it does in the attempt that first needs the pool.
static Tensor openPool(OpContext &op) {
  Tensor pool = op.getImporter().variables.peek(getPool(op));
  if (!op.require(op[0].kind == Kind::Array, "expects a TensorArray, but got ",
                  describe(op[0].kind)) ||
      !pool) {
    op.emitter.halt();
    return {};
  }
  Container &lists = op.getContainer(Kind::List, std::nullopt, 1);
  lists.include(op, getRecord(op).getItem());
  return lists.describe(op, castList(op, pool.value, lists.getType(op)));
}

Tensor tf::depositVariants(OpContext &op, const Tensor &variants) {
  Tensor pool = openPool(op);
  if (!pool)
    return {};
  Shape shape = getBatchShape(variants);
  Index start = getLength(pool);
  pool = updateEach(shape, resizeSlots(pool, start + product(shape)),
                    [&](Indices at, const Tensor &current) {
                      return copySlot(variants, at, current,
                                      start + linearize(at, shape));
                    });
  getRecord(op).include(op, pool.container->getItem());
  VariableTable &variables = op.getImporter().variables;
  Container &pools = *variables.peek(getPool(op)).container;
  variables.assign(
      getPool(op),
      pools.describe(op, castList(op, pool.value, pools.getType(op))));
  return generate(op, DType::Int64, shape, [&](Indices at) {
    return toPosition(op, start + linearize(at, shape) + kFirstTicket);
  });
}

Tensor tf::redeemVariants(OpContext &op, const Tensor &tickets) {
  Tensor pool = openPool(op);
  if (!pool)
    return {};
  Tensors variants = withRank(tickets, [&](const Tensor &ranked) -> Tensors {
    op.require(
        findHighest(ranked) < 2 * kFirstTicket,
        "a slot got several gradients, which cannot be added as variants");
    return {generateVariants(
        op, ranked.shape, [&](Indices at, const Tensor &row, Index slot) {
          return copySlot(pool, ranked.at(at).toIndex() - kFirstTicket, row,
                          slot);
        })};
  });
  return op.isHalted() ? Tensor() : variants.front();
}
