//===- Gather.cpp - Gathering and scattering ------------------------------===//

#include "Ops/Rows.h"

using namespace spool;
using namespace spool::tf;

static void yieldGather(OpContext &op, const Tensor &params,
                        std::optional<Index> listedAxis) {
  const Tensor &indices = op[1];
  op.require(isInteger(indices.dtype), "indices cannot be of ", indices.dtype);
  int64_t batchRank = op.getInt("batch_dims", 0);
  if (batchRank < 0)
    batchRank += indices.getRank();
  std::optional<int64_t> axis =
      op.getAxis(listedAxis.value_or(batchRank), params.getRank());
  if (!axis || !op.require(batchRank >= 0 &&
                               batchRank <= std::min(*axis, indices.getRank()),
                           "batch_dims ", batchRank, " does not fit axis ",
                           *axis, " and indices of shape ", indices.shape))
    return;
  Indices sizes = params.shape;
  Indices picks = Indices(indices.shape).drop_front(batchRank);
  op.requireShape(indices.shape, join(sizes.take_front(batchRank), picks),
                  "the indices");
  // Indices that select nothing are not looked at.
  op.requireInRange(indices, sizes[*axis], "index",
                    product(removeDim(sizes, *axis)) != 0);

  if (indices.getRank() == 0)
    return op.yield(
        extract(params, Window(sizes).pick(*axis, indices.getIndex())));
  Shape shape =
      join(join(sizes.take_front(*axis), picks), sizes.drop_front(*axis + 1));
  op.yield(generate(op, params.dtype, shape, [&](Indices at) {
    Index index =
        indices
            .at(join(at.take_front(batchRank), at.slice(*axis, picks.size())))
            .toIndex();
    return params.at(join(join(at.take_front(*axis), index),
                          at.drop_front(*axis + picks.size())));
  }));
}

static void importResourceGather(OpContext &op) {
  Tensor params = op.getImporter().variables.read(*op[0].variable);
  if (!op.isHalted())
    yieldGather(op, op.getRanked(params), std::nullopt);
}

namespace {
/// A tensor whose last dimension holds positions in another tensor's first
/// ones.
class Coordinates {
public:
  Coordinates(OpContext &op, const Tensor &tensor, Indices target)
      : op(op), tensor(tensor), target(target) {
    op.require(isInteger(tensor.dtype), "indices cannot be of ", tensor.dtype);
    auto rank = static_cast<int64_t>(target.size());
    op.require(tensor.shape.back() <= rank, "indices of shape ", tensor.shape,
               " are too deep for shape ", Shape(target));
    depth = op.chooseInRange(tensor.shape.back(), 0, rank + 1);
    ignoresBad = op.getChoice("bad_indices_policy",
                              {"IGNORE", "", "DEFAULT", "ERROR"}) == 0;
  }

  Indices getOuterShape() const { return Indices(tensor.shape).drop_back(); }
  Indices getRowShape() const { return target.drop_front(depth); }

  void requireValid() const {
    for (int64_t dim = 0; dim < depth && !ignoresBad; ++dim)
      op.requireInRange(
          getOuterShape(),
          [&](Indices at) { return tensor.at(join(at, Index(dim))); },
          target[dim], "index");
  }

  /// The position listed at `outer`, and whether it is in the target.
  std::pair<Shape, Condition> locate(Indices outer) const {
    Shape position;
    Condition isValid = true;
    for (int64_t dim : llvm::seq(depth)) {
      Index index = tensor.at(join(outer, Index(dim))).toIndex();
      Condition fits = ignoresBad ? isInRange(index, target[dim]) : true;
      position.push_back(select(fits, index, 0));
      isValid = isValid && fits;
    }
    return {position, isValid};
  }

private:
  OpContext &op;
  const Tensor &tensor;
  Indices target;
  int64_t depth;
  bool ignoresBad;
};
} // namespace

static void yieldGatherNd(OpContext &op, const Tensor &params) {
  Coordinates coordinates(op, op[1], params.shape);
  Indices outer = coordinates.getOuterShape();
  op.require(product(outer) == 0 || params.getNumElements() > 0,
             "cannot gather from an empty tensor of shape ", params.shape);
  coordinates.requireValid();
  op.yield(generate(
      op, params.dtype, join(outer, coordinates.getRowShape()),
      [&](Indices at) {
        auto [row, isValid] = coordinates.locate(at.take_front(outer.size()));
        return select(isValid,
                      params.at(join(row, at.drop_front(outer.size()))), 0);
      }));
}

static void importResourceGatherNd(OpContext &op) {
  Tensor params = readVariable(op, op.getDType("dtype"));
  if (params && op.require(params.getRank() > 0, "cannot index a scalar"))
    yieldGatherNd(op, params);
}

static Tensor scatterNd(OpContext &op, const Tensor &target,
                        const Tensor &listed, const Tensor &updates,
                        Combiner combine) {
  // A vector lists single indices, unless the updates say it is one position.
  Tensor indices = listed;
  if (listed.getRank() == 1 && updates.getRank() == target.getRank())
    indices = reshape(listed, {listed.shape[0], 1});
  Coordinates coordinates(op, indices, target.shape);
  Indices outer = coordinates.getOuterShape();
  if (!op.requireShape(updates.shape, join(outer, coordinates.getRowShape()),
                       "the updates"))
    return {};
  op.require(target.getNumElements() > 0 || indices.getNumElements() == 0,
             "cannot scatter into an empty tensor of shape ", target.shape);
  coordinates.requireValid();
  return scatterRows(target, updates, outer, combine,
                     [&](Indices at) { return coordinates.locate(at); });
}

static void importResourceScatterNd(OpContext &op, Combiner combine) {
  updateVariable(op, op[2].dtype, [&](const Tensor &old) {
    if (!op.require(old.getRank() > 0, "cannot index a scalar"))
      return old;
    return scatterNd(op, old, op[1], op[2], combine);
  });
}

/// Input 1 lists rows of the variable. Input 2 has a row for each, or is one
/// scalar for all.
static void importResourceScatter(OpContext &op, Combiner combine) {
  const Tensor &indices = op[1];
  updateVariable(op, op[2].dtype, [&](const Tensor &old) {
    if (!op.require(old.getRank() > 0, "cannot index a scalar"))
      return old;
    Shape shape = join(indices.shape, Indices(old.shape).drop_front());
    Tensor updates = op[2].getRank() == 0
                         ? fill(op, old.dtype, shape, op[2].getScalar())
                         : op[2];
    op.requireShape(updates.shape, shape, "the updates");
    if (!op.requireInRange(indices, old.shape[0], "index"))
      return old;
    return scatterRows(old, updates, indices.shape, combine, [&](Indices at) {
      return std::pair(Shape{indices.at(at).toIndex()}, Condition(true));
    });
  });
}

bool tf::requirePrefix(OpContext &op, const Tensor &ids, const Tensor &data,
                       StringRef what) {
  return op.requireShape(
      ids.shape, Indices(data.shape).take_front(ids.shape.size()), what);
}

Tensor tf::scatterById(const Tensor &target, const Tensor &data,
                       const Tensor &ids, Combiner combine) {
  return scatterRows(target, data, ids.shape, combine, [&](Indices at) {
    Index id = ids.at(at).toIndex();
    return std::pair(Shape{id}, id >= 0);
  });
}

Index tf::findHighest(const Tensor &ids) {
  auto id = [&](Indices at) { return ids.at(at).to(DType::Int64); };
  return reduceAll(*ids.emitter, Reducer::Max, DType::Int64, ids.shape, id, -1)
      .toIndex();
}

Shape tf::getRowsShape(Index count, const Tensor &data, const Tensor &ids) {
  return join(count, Indices(data.shape).drop_front(ids.shape.size()));
}

static void importDynamicPartition(OpContext &op) {
  const Tensor &data = op[0], &ids = op[1];
  int64_t count = op.getInt("num_partitions");
  op.require(count > 0 && count <= kMaxOutputs, "cannot make ", count,
             " partitions");
  requirePrefix(op, ids, data, "the partitions");
  if (!op.requireInRange(ids, count, "partition"))
    return;
  for (int64_t partition : llvm::seq(count)) {
    Tensor offsets = findOffsets(op, ids.shape, [&](Indices at) {
      return ids.at(at).toIndex() == partition;
    });
    op.yield(generate(op, data.dtype, getRowsShape(offsets.shape[0], data, ids),
                      [&](Indices at) {
                        Index offset = offsets.at({at[0]}).toIndex();
                        return data.at(join(delinearize(offset, ids.shape),
                                            at.drop_front()));
                      }));
  }
}

static void importDynamicStitch(OpContext &op) {
  size_t count = op.getInputs().size() / 2;
  ArrayRef<Tensor> indices = op.getInputs().take_front(count);
  ArrayRef<Tensor> data = op.getInputs().drop_front(count);
  Index highest = -1;
  for (auto [ids, rows] : llvm::zip_equal(indices, data)) {
    if (!requirePrefix(op, ids, rows, "the indices"))
      return;
    highest = max(highest, findHighest(ids));
  }
  Shape shape = getRowsShape(max(highest + 1, 0), data[0], indices[0]);
  Tensor result = zeros(op, data[0].dtype, shape);
  for (auto [ids, rows] : llvm::zip_equal(indices, data)) {
    op.requireShape(rows.shape, join(ids.shape, Indices(shape).drop_front()),
                    "the data");
    if (!op.requireInRange(ids, shape[0], "index"))
      return;
    result = scatterById(result, rows, ids, nullptr);
  }
  op.yield(result);
}

void tf::addGatherOps(OpTable &table) {
  table.add("Gather", "T any", kAnyDType,
            [](OpContext &op) { yieldGather(op, op[0], 0); });
  table.add("GatherV2", "T any int:0", kAnyDType,
            [](OpContext &op) { yieldGather(op, op[0], op[2].getIndex()); });
  table.add("ResourceGather", "resource int", kAnyDType, importResourceGather);
  table.add("GatherNd", "T:1+ any:1+", kAnyDType,
            [](OpContext &op) { yieldGatherNd(op, op[0]); });
  table.add("ResourceGatherNd", "resource int:1+", kAnyDType,
            importResourceGatherNd);

  table.add("ScatterNd", "any:1+ T:1+ any:1", kAnyDType, [](OpContext &op) {
    if (op.require(isInteger(op[2].dtype), "a shape cannot be of ",
                   op[2].dtype))
      op.yield(scatterNd(op, zeros(op, op[1].dtype, op.getShape(op[2])), op[0],
                         op[1], tf::operator+));
  });
  auto addScatter = [&](StringRef name, DTypeSet dtypes, Combiner combine) {
    table.add(name, "T:1+ any:1+ T", dtypes, [=](OpContext &op) {
      op.yield(scatterNd(op, op[0], op[1], op[2], combine));
    });
  };
  addScatter("TensorScatterUpdate", kAnyDType, nullptr);
  addScatter("TensorScatterAdd ScatterNdNonAliasingAdd", kAnyDType,
             tf::operator+);
  addScatter("TensorScatterSub", kNumbers, tf::operator-);
  addScatter("TensorScatterMin", kReals, keepLower);
  addScatter("TensorScatterMax", kReals, keepHigher);

  // The op on a reference variable has the name without "Resource".
  auto addRowUpdate = [&](StringRef name, DTypeSet dtypes, Combiner combine) {
    auto import = [=](OpContext &op) { importResourceScatter(op, combine); };
    table.add(name, "resource int T", dtypes, import, Role::Effect);
    table.add(name.substr(name.find("Scatter")), "ref int T", dtypes, import,
              Role::Effect);
  };
  addRowUpdate("ResourceScatterUpdate", kAnyDType, nullptr);
  addRowUpdate("ResourceScatterAdd", kNumbers, tf::operator+);
  addRowUpdate("ResourceScatterSub", kNumbers, tf::operator-);
  addRowUpdate("ResourceScatterMul", kNumbers, tf::operator*);
  addRowUpdate("ResourceScatterDiv", kFloats, tf::operator/);
  addRowUpdate("ResourceScatterMin", kReals, keepLower);
  addRowUpdate("ResourceScatterMax", kReals, keepHigher);
  auto addUpdate = [&](StringRef name, DTypeSet dtypes, Combiner combine) {
    auto import = [=](OpContext &op) { importResourceScatterNd(op, combine); };
    table.add(name, "resource int:1+ T", dtypes, import, Role::Effect);
    table.add(name.substr(name.find("Scatter")), "ref int:1+ T", dtypes, import,
              Role::Effect);
  };
  addUpdate("ResourceScatterNdUpdate", kAnyDType, nullptr);
  addUpdate("ResourceScatterNdAdd", kNumbers, tf::operator+);
  addUpdate("ResourceScatterNdSub", kNumbers, tf::operator-);
  addUpdate("ResourceScatterNdMin", kReals, keepLower);
  addUpdate("ResourceScatterNdMax", kReals, keepHigher);

  table.add("DynamicPartition", "T i32", kAnyDType, importDynamicPartition);
  table.add("DynamicStitch ParallelDynamicStitch", "i32* T*", kAnyDType,
            importDynamicStitch);
}
