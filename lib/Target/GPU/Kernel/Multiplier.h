//===- Multiplier.h - Multiply the parts of a product on chip ---*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_MULTIPLIER_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_MULTIPLIER_H

#include "RunKernel.h"

namespace spool::device {

/// A group of `kGridThreads` computes a square of a product's result, one slice
/// of the depth at a time. Both factors are seen as rows of terms.
struct Tile {
  /// The type of the sums, and that of the factors on chip.
  Type sumType;
  Type factorType;
  bool usesTensorCores = false;
  /// 32, 64 or 128.
  int64_t side = 0;
  /// For each factor, whether threads bring runs of terms, or else of rows.
  std::array<bool, 2> hasRunsOfTerms{};

  int64_t getRunWidth() const;
  /// The terms in a slice.
  int64_t getDepth() const;
  /// The rows and terms that a factor's slice takes on chip, with padding.
  std::array<int64_t, 2> getPaddedShape(unsigned factor) const;
  bool areTermsAdjacentOnChip(unsigned factor) const {
    return usesTensorCores && hasRunsOfTerms[factor];
  }
  int64_t countSharedBytes() const;
};

/// Has room on chip for two slices, so that one can be filled while the other
/// is multiplied.
class Multiplier {
public:
  using Values = KernelBuilder::Values;

  /// Neighbours in a row of the tile, of which one thread has the sums.
  struct Result {
    Index row;
    Index column;
    Values sums;
  };

  static std::unique_ptr<Multiplier> create(RunKernel &kernel, const Tile &tile,
                                            const GPUMachine &machine);
  virtual ~Multiplier() = default;

  /// Puts a run of a factor in one of the two `slice`s.
  void store(unsigned factor, Index slice, Index row, Index term, Values run);
  /// Adds the products of a `slice` to this thread's share of the sums.
  virtual Values multiply(Index slice, Values sums) = 0;
  virtual SmallVector<Result> getResults(ArrayRef<Value> sums) = 0;

protected:
  Multiplier(RunKernel &kernel, const Tile &tile);

  /// From the type that a factor has in memory to what is multiplied.
  virtual Value convert(Value element) = 0;

  RunKernel &kernel;
  const Tile &tile;
  /// For each factor, by slice, row and term.
  std::array<View, 2> parts;
};

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_MULTIPLIER_H
