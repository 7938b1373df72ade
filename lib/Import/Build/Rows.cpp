//===- Rows.cpp - Moving and counting rows --------------------------------===//

#include "spool/Import/Build/Rows.h"

#include "spool/Import/Build/Kernels.h"
#include "spool/Import/Build/Regions.h"

using namespace spool;
using namespace spool::build;

Tensor build::gatherRows(const Tensor &tensor, const Tensor &positions) {
  return generate(*tensor.emitter, tensor.dtype,
                  replaceDim(tensor.shape, 0, positions.shape[0]),
                  [&](Indices at) {
                    Index row = positions.at({at[0]}).toIndex();
                    return tensor.at(replaceDim(at, 0, row));
                  });
}

Scalar build::keepLower(Scalar old, Scalar x) {
  return select(x < old, x, old);
}

Scalar build::keepHigher(Scalar old, Scalar x) {
  return select(x > old, x, old);
}

Tensor
build::scatterRows(const Tensor &target, const Tensor &updates, Indices outer,
                   Combiner combine,
                   function_ref<std::pair<Shape, Condition>(Indices)> locate) {
  Emitter &emitter = *target.emitter;
  return updateEach(
      skipIfEmpty(outer, updates.shape), target,
      [&](Indices at, const Tensor &current) {
        auto [position, isWanted] = locate(at);
        Window window = getRowWindow(target.shape, position);
        auto update = [&]() -> Tensors {
          Tensor row = extract(updates, getRowWindow(updates.shape, at));
          if (combine) {
            Tensor old = extract(current, window);
            row = generate(emitter, row.dtype, old.shape, [&](Indices inner) {
              Scalar before = old.at(inner);
              return combine(before, row.at(inner));
            });
          }
          return {insert(row, current, window)};
        };
        return updateIf(emitter, isWanted, {current}, update).front();
      });
}

Tensor build::countIds(const Tensor &ids, Index count) {
  return updateEach(ids.shape, zeros(*ids.emitter, DType::Int64, {count}),
                    [&](Indices at, const Tensor &counts) {
                      Index id = ids.at(at).toIndex();
                      return counts.with({id}, counts.at({id}) + 1);
                    });
}

Window build::getRowWindow(Indices shape, Indices position) {
  Window window(shape);
  for (auto [dim, index] : llvm::enumerate(position))
    window.pick(static_cast<int64_t>(dim), index);
  return window;
}

Tensor build::findOffsets(Emitter &emitter, Indices shape,
                          function_ref<Condition(Indices)> predicate) {
  Scalar count =
      reduceAll(emitter, Reducer::Sum, DType::Int64, shape, [&](Indices at) {
        return Scalar::fromCondition(emitter, predicate(at)).to(DType::Int64);
      });
  Tensors initial = {zeros(emitter, DType::Int64, {max(count.toIndex(), 0)}),
                     zeros(emitter, DType::Int64, {})};
  if (isKnownEmpty(initial[0].shape))
    return initial[0];
  auto visit = [&](Indices at, const Tensors &found) {
    return updateIf(emitter, predicate(at), found, [&]() -> Tensors {
      Scalar offset =
          Scalar::fromIndex(emitter, DType::Int64, linearize(at, shape));
      Scalar next = found[1].getScalar();
      return {found[0].with({next.toIndex()}, offset), Tensor::get(next + 1)};
    });
  };
  return forEach(emitter, shape, initial, visit).front();
}
