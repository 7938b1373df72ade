//===- Sort.cpp - Sorting, and finding equal rows -------------------------===//

#include "Ops/Rows.h"

using namespace spool;
using namespace spool::tf;

static void importTopK(OpContext &op) {
  const Tensor &x = op[0];
  DType dtype = op.getDType("index_type", DType::Int32);
  if (!op.require(isInteger(op[1].dtype) && isInteger(dtype),
                  "k and the indices must be integers"))
    return;
  Index count = op.getSize(op[1].getIndex(), "k"), size = x.shape.back();
  op.require(count <= size, "cannot take the top ", count, " of ", size);

  auto [values, best] = takeBest(x, count, /*isFalling=*/true);
  op.yield(values);
  op.yield(convert(best, dtype));
}

static void importNthElement(OpContext &op) {
  const Tensor &x = op[0];
  Index size = x.shape.back(), place = op[1].getIndex();
  if (!op.require(isInRange(place, size), "there is no element ", place,
                  " among ", size))
    return;
  bool isFalling = op.getBool("reverse");
  Indices rows = Indices(x.shape).drop_back();
  op.yield(updateEach(
      rows, zeros(op, x.dtype, rows), [&](Indices row, const Tensor &found) {
        Tensor best =
            rankValues(op, x.dtype, size, max(place, 0) + 1, isFalling,
                       [&](Index at) { return x.at(join(row, at)); });
        return found.with(row, x.at(join(row, best.at({place}).toIndex())));
      }));
}

/// Finds the distinct slices of input 0 along `axis`.
static void yieldUnique(OpContext &op, int64_t axis, bool givesCounts) {
  const Tensor &x = op[0];
  auto groups = Groups::hash(listSlices(x, axis));
  const Tensor &ids = groups.ids, &distinct = groups.firsts;
  Index count = distinct.shape[0];
  DType dtype = op.getIndexDType("out_idx");
  op.yield(
      generate(op, x.dtype, replaceDim(x.shape, axis, count), [&](Indices at) {
        return x.at(replaceDim(at, axis, distinct.at({at[axis]}).toIndex()));
      }));
  op.yield(convert(ids, dtype));
  if (givesCounts)
    op.yield(convert(countIds(ids, count), dtype));
}

/// Input 1 lists the axis, or nothing for a vector.
static void importUniqueAlong(OpContext &op, bool givesCounts) {
  const Tensor &x = op[0];
  op.require(op[1].shape[0] <= 1, "expects one axis or none");
  bool hasAxis = op.chooseWhether(op[1].shape[0] != 0);
  op.require(hasAxis || x.getRank() == 1, "expects an axis for shape ",
             x.shape);
  if (std::optional<int64_t> axis =
          op.getAxis(hasAxis ? op[1].getIndex() : 0, x.getRank()))
    yieldUnique(op, *axis, givesCounts);
}

static void importListDiff(OpContext &op) {
  const Tensor &x = op[0], &excluded = op[1];
  Index start = excluded.shape[0];
  auto groups = Groups::hash(toColumn(concatenate({excluded, x}, 0)));
  Tensor kept = findOffsets(op, x.shape, [&](Indices at) {
    return groups.getFirstEqual(start + at[0]) >= start;
  });
  op.yieldAll(
      {gatherRows(x, kept), convert(kept, op.getIndexDType("out_idx"))});
}

void tf::addSortOps(OpTable &table) {
  table.add("NthElement", "T:1+ i32:0", kReals, importNthElement);
  table.add("TopKV2", "T:1+ any:0 -> values indices", kReals, importTopK);
  auto addUnique = [&](StringRef name, StringRef nameWithAxis,
                       bool givesCounts) {
    std::string outputs = givesCounts ? " -> y idx count" : " -> y idx";
    table.add(name, "T:1" + outputs, kReals | kBool | kString,
              [=](OpContext &op) { yieldUnique(op, 0, givesCounts); });
    table.add(nameWithAxis, "T:1+ int:1" + outputs, kReals | kBool | kString,
              [=](OpContext &op) { importUniqueAlong(op, givesCounts); });
  };
  addUnique("Unique", "UniqueV2", /*givesCounts=*/false);
  addUnique("UniqueWithCounts", "UniqueWithCountsV2", /*givesCounts=*/true);
  table.add("ListDiff", "T:1 T:1 -> out idx", kReals | kString, importListDiff);
}
