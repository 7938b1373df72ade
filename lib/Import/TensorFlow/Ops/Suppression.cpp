//===- Suppression.cpp - Non-maximum suppression --------------------------===//

#include "Ops/Shared.h"

#include "spool/Import/Build/Suppression.h"

using namespace spool;
using namespace spool::tf;

static constexpr DType kReal = DType::Float32;

static void requireFraction(OpContext &op, Scalar limit) {
  op.require(limit >= 0 && limit <= 1, "iou_threshold must be in [0, 1]");
}

/// Each version of the op has more inputs and outputs than the one before.
static void importSuppression(OpContext &op, bool takesOverlaps) {
  const Tensor &boxes = op[0], &scores = op[1];
  auto getOption = [&](size_t input, double fallback) {
    return input < op.getInputs().size() ? op[input].getScalar().to(kReal)
                                         : Scalar::get(op, kReal, fallback);
  };
  Scalar limit = getOption(3, op.getFloat("iou_threshold", 0.5));
  Scalar threshold = getOption(4, std::numeric_limits<float>::lowest());
  Scalar sigma = getOption(5, 0);
  Index size = scores.shape[0];
  Index total = op.getSize(op[2].getIndex(), "max_output_size");
  if (!takesOverlaps)
    requireFraction(op, limit);
  op.require(sigma >= 0, "soft_nms_sigma must not be negative");
  if (!op.requireShape(boxes.shape, {size, takesOverlaps ? size : 4},
                       "input 0"))
    return;

  auto rescore = [&](Index, Index winner, Index box, Scalar score) {
    Scalar overlap = takesOverlaps ? boxes.at({box, winner})
                                   : getOverlap(boxes, box, winner);
    return select(sigma > 0, score * exp(-0.5 / sigma * overlap * overlap),
                  select(overlap > limit, kGone, score));
  };
  bool pads = op.getBool("pad_to_max_output_size");
  Picks picks = pickBoxes(op, reshape(scores, {1, size}), threshold, total,
                          pads ? total : min(total, size), rescore);
  Window kept(picks.boxes.shape);
  if (!pads)
    kept.narrow(0, 0, picks.count);
  op.yield(extract(picks.boxes, kept));
  size_t numOutputs = op.getNode().entry->outputNames.size();
  if (numOutputs == 3)
    op.yield(convert(extract(picks.scores, kept), scores.dtype));
  if (numOutputs > 1)
    op.yield(Tensor::fromIndex(op, DType::Int32, picks.count));
}

static void importCombinedSuppression(OpContext &op) {
  const Tensor &boxes = op[0], &scores = op[1];
  Index images = scores.shape[0], size = scores.shape[1];
  Index classes = scores.shape[2], variants = boxes.shape[2];
  Index perClass = op[2].getIndex(), total = op[3].getIndex();
  Scalar limit = op[4].getScalar();
  op.requireShape(boxes.shape, {images, size, variants, 4}, "the boxes");
  op.require(variants == 1 || variants == classes,
             "expects boxes for all classes or for each, but got shape ",
             boxes.shape);
  op.require(perClass > 0 && total > 0, "the output sizes must be positive");
  requireFraction(op, limit);
  if (op.getBool("pad_per_class"))
    total = min(total, perClass * classes);
  total = max(total, 0);
  bool clips = op.getBool("clip_boxes", true);

  auto addImage = [&](Indices image, Tensors results) {
    auto locate = [&](Index kind, Index box) {
      return Shape{image[0], box, select(variants == 1, Index(0), kind)};
    };
    Tensor own = generate(op, kReal, {classes, size}, [&](Indices at) {
      return scores.at({image[0], at[1], at[0]});
    });
    auto rescore = [&](Index kind, Index winner, Index box, Scalar score) {
      Scalar overlap =
          getOverlap(boxes, locate(kind, box), locate(kind, winner));
      return select(overlap > limit, kGone, score);
    };
    Picks picks =
        pickBoxes(op, own, op[5].getScalar(), perClass, total, rescore);
    Tensor corners = updateEach(
        {picks.count, 4}, zeros(op, kReal, {total, 4}),
        [&](Indices at, const Tensor &found) {
          Shape box = locate(picks.classes.at(at[0]).toIndex(),
                             picks.boxes.at(at[0]).toIndex());
          Scalar corner = boxes.at(join(box, at[1]));
          return found.with(at, clips ? min(max(corner, 0), 1) : corner);
        });
    Tensors parts = {corners, picks.scores, convert(picks.classes, kReal),
                     Tensor::fromIndex(op, DType::Int32, picks.count)};
    for (auto [result, part] : llvm::zip_equal(results, parts))
      result = insert(part, result, getRowWindow(result.shape, image));
    return results;
  };
  if (!op.requireAddressable({images, total, 4}))
    return;
  op.yieldAll(forEach(
      op, images,
      {zeros(op, kReal, {images, total, 4}), zeros(op, kReal, {images, total}),
       zeros(op, kReal, {images, total}), zeros(op, DType::Int32, images)},
      addImage));
}

void tf::addSuppressionOps(OpTable &table) {
  auto add = [&](StringRef name, StringRef signature,
                 bool takesOverlaps = false) {
    table.add(name, signature, getDTypeSet(DType::Float16, DType::Float32),
              [=](OpContext &op) { importSuppression(op, takesOverlaps); });
  };
  add("NonMaxSuppression", "f32:2 f32:1 i32:0");
  add("NonMaxSuppressionV2", "T:2 T:1 i32:0 any:0");
  add("NonMaxSuppressionV3", "T:2 T:1 i32:0 any:0 any:0");
  add("NonMaxSuppressionV4",
      "T:2 T:1 i32:0 any:0 any:0 -> selected_indices valid_outputs");
  add("NonMaxSuppressionV5", "T:2 T:1 i32:0 T:0 T:0 T:0 -> selected_indices "
                             "selected_scores valid_outputs");
  add("NonMaxSuppressionWithOverlaps", "f32:2 f32:1 i32:0 f32:0 f32:0",
      /*takesOverlaps=*/true);
  table.add("CombinedNonMaxSuppression",
            "f32:4 f32:3 i32:0 i32:0 f32:0 f32:0 -> nmsed_boxes nmsed_scores "
            "nmsed_classes valid_detections",
            kFloats, importCombinedSuppression);
}
