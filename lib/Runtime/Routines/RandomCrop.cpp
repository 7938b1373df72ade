//===- RandomCrop.cpp - Draw a crop that shows an object ------------------===//

#include "Philox.h"

#include <optional>

namespace spool::runtime {

namespace {
struct Box {
  float getArea() const { return static_cast<float>(height * width); }

  /// Of the part that is also in `other`.
  float getSharedArea(const Box &other) const {
    int64_t rows = std::min(top + height, other.top + other.height) -
                   std::max(top, other.top);
    int64_t columns = std::min(left + width, other.left + other.width) -
                      std::max(left, other.left);
    return rows < 0 || columns < 0 ? 0 : static_cast<float>(rows * columns);
  }

  int64_t top, left, height, width;
};

/// Input 4.
struct Settings {
  float leastCovered, leastRatio, mostRatio, leastArea, mostArea;
};
} // namespace

static int64_t roundSize(float size) {
  return std::llrint(std::min(size, 0x1p31F));
}

/// Gives nothing if the image has no crop of the ratio and area asked for.
static std::optional<Box> drawCrop(const Box &image, const Settings &settings,
                                   RandomWords &random) {
  float ratio =
      random.drawFloat() * (settings.mostRatio - settings.leastRatio) +
      settings.leastRatio;
  if (!(ratio > 0) || image.getArea() == 0 ||
      settings.leastArea > settings.mostArea)
    return std::nullopt;
  auto getPart = [&](float share) {
    return share * static_cast<float>(image.width) *
           static_cast<float>(image.height);
  };
  auto withHeight = [&](int64_t height) {
    return Box{0, 0, height, roundSize(static_cast<float>(height) * ratio)};
  };
  auto drawBelow = [&](int64_t end) -> int64_t {
    return end > 0 ? random.drawBelow<uint32_t>(end) : 0;
  };
  float least = getPart(settings.leastArea), most = getPart(settings.mostArea);
  int64_t tallest = roundSize(std::sqrt(most / ratio));
  if (withHeight(tallest).width > image.width) {
    tallest = static_cast<int64_t>(
        (static_cast<double>(image.width) + 0.5 - 1e-7F) / ratio);
    tallest -= withHeight(tallest).width > image.width;
  }
  tallest = std::min(tallest, image.height);
  int64_t lowest = std::min(roundSize(std::sqrt(least / ratio)), tallest);
  Box crop = withHeight(
      lowest < tallest ? lowest + drawBelow(tallest - lowest + 1) : lowest);
  // Rounding may have put the area just outside its range.
  if (crop.getArea() < least)
    crop = withHeight(crop.height + 1);
  if (crop.getArea() > most)
    crop = withHeight(crop.height - 1);
  if (crop.getArea() < least || crop.getArea() > most || crop.height <= 0 ||
      crop.width <= 0 || crop.height > image.height || crop.width > image.width)
    return std::nullopt;
  crop.top = drawBelow(image.height - crop.height);
  crop.left = drawBelow(image.width - crop.width);
  return crop;
}

static bool coversAnObject(const Box &crop, const Box &image,
                           const Tensor *objects, float leastCovered) {
  auto locate = [](float share, int64_t size) {
    return static_cast<int64_t>(share * static_cast<float>(size));
  };
  for (int64_t row = 0; row < getShape(objects)[0]; ++row) {
    const float *edges = getData<float>(objects) + 4 * row;
    Box object{locate(edges[0], image.height), locate(edges[1], image.width),
               locate(edges[2], image.height), locate(edges[3], image.width)};
    object.height -= object.top;
    object.width -= object.left;
    if (object.getArea() >= 1 &&
        crop.getSharedArea(object) / object.getArea() >= leastCovered)
      return true;
  }
  return false;
}

SPOOL_DEFINE_ROUTINE(RandomCrop) {
  Philox stream;
  SPOOL_TRY(stream.open(call));
  if (countElements(call[2]) != 2 || getShape(call[3])[1] != 4 ||
      countBytes(call[4]) != sizeof(Settings))
    return call.context.refuse(
        "expects 2 sizes, boxes of 4 edges and 5 settings");
  const auto *sizes = getData<int64_t>(call[2]);
  const Box image{0, 0, sizes[0], sizes[1]};
  if (std::min(sizes[0], sizes[1]) < 0 ||
      std::max(sizes[0], sizes[1]) >= INT32_MAX)
    return call.context.refuse("an image cannot be ", sizes[0], " by ",
                               sizes[1]);
  const auto *edges = getData<float>(call[3]);
  if (!std::all_of(edges, edges + countElements(call[3]),
                   [](float edge) { return edge >= 0 && edge <= 1; }))
    return call.context.refuse("the edges of a box must be from 0 to 1");
  const Settings &settings = *getData<Settings>(call[4]);
  if (!(settings.leastCovered >= 0 && settings.leastRatio > 0 &&
        settings.mostRatio > 0 && settings.leastArea > 0 &&
        settings.leastArea <= 1 && settings.mostArea > 0 &&
        settings.mostArea <= 1))
    return call.context.refuse(
        "expects positive aspect ratios, areas above 0 and at most 1, and a "
        "share to cover that is not negative");

  SPOOL_TRY(makeVector(call.context, Element::I64, 4, call.outputs[0]));
  Box &result = *getData<Box>(call.outputs[0]);
  result = image;
  RandomWords random(stream);
  for (int64_t tries = *getData<int64_t>(call[1]); tries > 0; --tries) {
    SPOOL_TRY(pollCancellation(call.context));
    std::optional<Box> crop = drawCrop(image, settings, random);
    if (crop && coversAnObject(*crop, image, call[3], settings.leastCovered)) {
      result = *crop;
      break;
    }
  }
  return kOk;
}

} // namespace spool::runtime
