//===- MadeUpInputs.cpp - Inputs for a benchmark --------------------------===//

#include "MadeUpInputs.h"

#include "llvm/ADT/APFloat.h"

#include <cstring>
#include <random>

using namespace spool;
using llvm::APFloat;
using llvm::StringRef;

/// Null unless `dtype` is a float or made of floats.
static const llvm::fltSemantics *getSemantics(DType dtype) {
  switch (dtype) {
  case DType::Float16:
    return &APFloat::IEEEhalf();
  case DType::BFloat16:
    return &APFloat::BFloat();
  case DType::Float32:
  case DType::Complex64:
    return &APFloat::IEEEsingle();
  case DType::Float64:
  case DType::Complex128:
    return &APFloat::IEEEdouble();
  default:
    return nullptr;
  }
}

/// Floats are between 0 and 1, where logarithms, roots and probabilities are
/// valid. A scalar bool is false, as for `training`, and a mask is true.
static void fill(const TensorData &tensor, Guess guess,
                 std::minstd_rand &random) {
  if (tensor.dtype == DType::String)
    return llvm::fill(tensor.getStrings(), std::to_string(guess.integer));
  const llvm::fltSemantics *semantics = getSemantics(tensor.dtype);
  size_t width = semantics ? APFloat::getSizeInBits(*semantics) / 8
                           : getByteWidth(tensor.dtype);
  uint64_t bits =
      tensor.dtype == DType::Bool ? !tensor.shape.empty() : guess.integer;
  llvm::MutableArrayRef<char> bytes = tensor.getBytes();
  for (size_t offset = 0; offset < bytes.size(); offset += width) {
    if (semantics) {
      APFloat value(std::uniform_real_distribution(0.05, 0.95)(random));
      bool isInexact = false;
      value.convert(*semantics, APFloat::rmNearestTiesToEven, &isInexact);
      bits = value.bitcastToAPInt().getZExtValue();
    }
    std::memcpy(&bytes[offset], &bits, width);
  }
}

/// As in a graph, `x` and `x:0` are the same.
static const Feed *findFeed(llvm::ArrayRef<Feed> feeds, StringRef name) {
  name.consume_back(":0");
  const Feed *found = llvm::find_if(feeds, [&](const Feed &feed) {
    return feed.name == name || feed.name == name.str() + ":0";
  });
  return found == feeds.end() ? nullptr : found;
}

llvm::Error spool::addMadeUpInputs(llvm::ArrayRef<Feed> declared, Guess guess,
                                   ImportOptions &entry,
                                   std::vector<TensorData> &values) {
  // An unknown size, such as the batch, is that of a given input along that
  // axis.
  llvm::SmallDenseMap<size_t, int64_t> settled;
  for (auto [feed, value] : llvm::zip_equal(entry.feeds, values))
    if (const Feed *input = findFeed(declared, feed.name);
        input && input->type && input->type->shape)
      for (auto [axis, size] : llvm::enumerate(*input->type->shape))
        if (size < 0 && axis < value.shape.size())
          settled.try_emplace(axis, value.shape[axis]);

  // NOLINTNEXTLINE(bugprone-random-generator-seed): each run times the same
  // work.
  std::minstd_rand random;
  for (const Feed &input : declared) {
    if (!input.type || findFeed(entry.feeds, input.name))
      continue;
    // An unknown rank is tried as a matrix, and then as a scalar.
    auto shape = input.type->shape.value_or(
        llvm::SmallVector<int64_t>(guess.size > 1 ? 2 : 0, -1));
    for (auto [axis, size] : llvm::enumerate(shape))
      if (size < 0)
        size = settled.lookup_or(axis, guess.size);
    if (llvm::Error error = TensorData::allocate(input.type->dtype, shape)
                                .moveInto(values.emplace_back()))
      return error;
    fill(values.back(), guess, random);
    entry.feeds.push_back({input.name, values.back().getSpec()});
  }
  return llvm::Error::success();
}
