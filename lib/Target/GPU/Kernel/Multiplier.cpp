//===- Multiplier.cpp - Multiply the parts of a product on chip -----------===//

#include "Multiplier.h"

#include "spool/Dialect/IR/Spool.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;

/// Tensor cores take a factor in blocks of this many rows of one vector each.
constexpr int64_t kBlockRows = 8;

int64_t Tile::getRunWidth() const {
  return kVectorBytes / getByteSize(factorType);
}

int64_t Tile::getDepth() const {
  // Each thread brings a run of each factor. Tensor cores need more work
  // between barriers.
  return getRunWidth() *
         std::max<int64_t>(kGridThreads / side, usesTensorCores ? 4 : 1);
}

std::array<int64_t, 2> Tile::getPaddedShape(unsigned factor) const {
  // The padding keeps what a warp moves at once in different banks.
  if (areTermsAdjacentOnChip(factor))
    return {side, getDepth() + getRunWidth()};
  return {side + (usesTensorCores ? kBlockRows : getRunWidth()), getDepth()};
}

int64_t Tile::countSharedBytes() const {
  int64_t elements = 0;
  for (unsigned factor : {0, 1})
    elements += llvm::product_of(getPaddedShape(factor));
  return 2 * elements * getByteSize(factorType);
}

Multiplier::Multiplier(RunKernel &kernel, const Tile &tile)
    : kernel(kernel), tile(tile) {
  for (unsigned factor : {0, 1}) {
    auto [rows, terms] = tile.getPaddedShape(factor);
    parts[factor] = kernel.allocateOnChip(tile.factorType, {2, rows, terms});
    if (!tile.areTermsAdjacentOnChip(factor))
      parts[factor].strides = {rows * terms, 1, rows};
  }
}

void Multiplier::store(unsigned factor, Index slice, Index row, Index term,
                       Values run) {
  for (Value &element : run)
    element = convert(element);
  if (tile.hasRunsOfTerms[factor] == tile.areTermsAdjacentOnChip(factor))
    return kernel.storeVector(kernel.pack(run), parts[factor],
                              {slice, row, term});
  for (int64_t number : llvm::seq(tile.getRunWidth()))
    kernel.store(run[number], parts[factor], {slice, row, term + number});
}

namespace {
/// The threads form a square. Each has a few runs of rows of both factors, and
/// the sums of all their pairs.
class ScalarMultiplier : public Multiplier {
public:
  ScalarMultiplier(RunKernel &kernel, const Tile &tile)
      : Multiplier(kernel, tile), rows(tile.side / kThreadsPerSide),
        width(std::min(rows, tile.getRunWidth())) {}

  Values multiply(Index slice, Values sums) override {
    auto addTerm = [&](Index term, ValueRange old) {
      std::array<Values, 2> values;
      for (unsigned factor : {0, 1})
        for (int64_t row = 0; row < rows; row += width)
          values[factor].append(kernel.unpack(
              kernel.loadVector(parts[factor],
                                {slice, getRow(factor, row), term}, width),
              tile.factorType));
      Values next;
      for (Value lhs : values[0])
        for (Value rhs : values[1])
          next.push_back(
              math::FmaOp::create(kernel, lhs, rhs, old[next.size()]));
      return next;
    };
    // ptxas does not unroll a large body, and could then not load ahead.
    int64_t unrolled = kernel.hasWarps ? kUnrolledTerms : 1;
    return kernel.loop(0, tile.getDepth(), unrolled, sums,
                       [&](Index first, Values next) {
                         for (int64_t number : llvm::seq(unrolled))
                           next = addTerm(first + number, next);
                         return next;
                       });
  }

  SmallVector<Result> getResults(ArrayRef<Value> sums) override {
    SmallVector<Result> results;
    for (int64_t row : llvm::seq(rows))
      for (int64_t column = 0; column < rows; column += width)
        results.push_back({getRow(0, row), getRow(1, column),
                           Values(sums.slice(row * rows + column, width))});
    return results;
  }

private:
  static constexpr int64_t kThreadsPerSide = 16;
  /// With more, the largest tile spills registers.
  static constexpr int64_t kUnrolledTerms = 2;

  Value convert(Value element) override {
    if (element.getType() == tile.factorType)
      return element;
    return arith::ExtFOp::create(kernel, tile.factorType, element);
  }

  /// Which of the tile's rows is this thread's `number`th.
  Index getRow(unsigned factor, int64_t number) const {
    Index place = factor == 0 ? kernel.thread / kThreadsPerSide
                              : kernel.thread % kThreadsPerSide;
    return place * width +
           (number / width * width * kThreadsPerSide + number % width);
  }

  const int64_t rows;
  const int64_t width;
};

/// The warps form a rectangle, and each multiplies with `mma.sync`. A register
/// of a warp holds a block: each row is spread over four threads.
class TensorMultiplier : public Multiplier {
public:
  TensorMultiplier(RunKernel &kernel, const Tile &tile,
                   const GPUMachine &machine)
      : Multiplier(kernel, tile), depthBlocks(machine.capability >= 80 ? 2 : 1),
        lane(kernel.thread % kWarpThreads) {
    Index warp = kernel.thread / kWarpThreads;
    for (unsigned factor : {0, 1}) {
      int64_t rows = tile.side / kWarps[factor];
      rowBlocks[factor] = rows / kBlockRows;
      firstRows[factor] =
          (factor == 0 ? warp / kWarps[1] : warp % kWarps[1]) * rows;
    }
  }

  Values multiply(Index slice, Values sums) override {
    for (int64_t term = 0; term < tile.getDepth();
         term += 2 * tile.getRunWidth()) {
      SmallVector<Values> columns;
      for (int64_t block = 0; block < rowBlocks[1]; block += 2) {
        int64_t count = std::min<int64_t>(rowBlocks[1], 2);
        Values blocks = loadBlocks(1, slice, block, count, term);
        for (int64_t number : llvm::seq(count))
          columns.push_back({blocks[2 * number], blocks[2 * number + 1]});
      }
      MutableArrayRef<Value> rest = sums;
      for (int64_t block = 0; block < rowBlocks[0]; block += 2) {
        Values rows = loadBlocks(0, slice, block, 2, term);
        for (ArrayRef<Value> column : columns) {
          for (int64_t part = 0; part < 2; part += depthBlocks)
            accumulate(ArrayRef(rows).slice(2 * part, 2 * depthBlocks),
                       column.slice(part, depthBlocks), rest.take_front(4));
          rest = rest.drop_front(4);
        }
      }
    }
    return sums;
  }

  SmallVector<Result> getResults(ArrayRef<Value> sums) override {
    SmallVector<Result> results;
    Index row = firstRows[0] + lane / 4, column = firstRows[1] + lane % 4 * 2;
    for (int64_t pair = 0; pair < rowBlocks[0]; pair += 2)
      for (int64_t across : llvm::seq(rowBlocks[1]))
        for (int64_t down : {pair, pair + 1})
          results.push_back({row + down * kBlockRows,
                             column + across * kBlockRows,
                             Values(sums.slice(2 * results.size(), 2))});
    return results;
  }

private:
  static constexpr std::array<int64_t, 2> kWarps = {2, 4};

  /// Tensor cores would cut a `float32` short, so it is rounded first.
  Value convert(Value element) override {
    if (!tile.factorType.isF32())
      return element;
    if (!element.getType().isF32())
      return arith::ExtFOp::create(kernel, tile.factorType, element);
    Value bits = NVVM::ConvertFloatToTF32Op::create(
        kernel, kernel.getI32Type(), element, NVVM::FPRoundingMode::RNA);
    return arith::BitcastOp::create(kernel, tile.factorType, bits);
  }

  /// `count` of the warp's blocks from `first`, two deep from `term`, in the
  /// order of an instruction's registers.
  Values loadBlocks(unsigned factor, Index slice, int64_t first, int64_t count,
                    int64_t term) {
    const View &part = parts[factor];
    auto getOffset = [&](Index row, Index column) {
      return row * part.strides[1] + column * part.strides[2];
    };
    auto locate = [&](Index block, Index row, Index column) {
      Index down = factor == 0 ? block % count : block / 2;
      Index deep = factor == 0 ? block / count : block % 2;
      return slice * part.strides[0] +
             getOffset(firstRows[factor] + down * kBlockRows + row,
                       deep * tile.getRunWidth() + column);
    };
    // Kept apart, this becomes part of the instruction.
    Index start = getOffset(first * kBlockRows, term);
    Type word = kernel.getI32Type();
    bool isTransposed = !tile.areTermsAdjacentOnChip(factor);
    // `ldmatrix` transposes only 16-bit elements.
    if (isTransposed && tile.factorType.isF32()) {
      View flat = part;
      flat.strides = {1};
      Values blocks;
      for (int64_t block : llvm::seq(2 * count))
        blocks.push_back(arith::BitcastOp::create(
            kernel, word,
            kernel.load(flat, locate(block, lane / 4, lane % 4) + start)));
      return blocks;
    }
    // Each thread gives the address of one vector.
    Index block = lane / kBlockRows % (2 * count), line = lane % kBlockRows;
    Index offset =
        isTransposed ? locate(block, 0, line) : locate(block, line, 0);
    Value address = arith::IndexCastUIOp::create(
        kernel, kernel.getI64Type(),
        kernel.getAddress(part, offset).materialize(kernel));
    Type type = kernel.getType<LLVM::LLVMPointerType>(
        static_cast<unsigned>(NVVM::NVVMMemorySpace::Shared));
    auto bytes = static_cast<int32_t>(start.getConstant() *
                                      getByteSize(tile.factorType));
    Value pointer =
        LLVM::GEPOp::create(kernel, type, kernel.getI8Type(),
                            LLVM::IntToPtrOp::create(kernel, type, address),
                            ArrayRef<LLVM::GEPArg>{bytes});
    return getFields(NVVM::LdMatrixOp::create(
        kernel, getStruct(word, 2 * count), pointer, 2 * count,
        isTransposed ? NVVM::MMALayout::col : NVVM::MMALayout::row,
        kernel.getAttr<NVVM::LdStMatrixShapeAttr>(kBlockRows, kBlockRows),
        NVVM::LdStMatrixEltType::B16));
  }

  void accumulate(ArrayRef<Value> lhs, ArrayRef<Value> rhs,
                  MutableArrayRef<Value> sums) {
    Type type = tile.factorType;
    auto getOperands = [&](ArrayRef<Value> words) {
      Values operands(words);
      if (type.isF16())
        for (Value &operand : operands)
          operand = LLVM::BitcastOp::create(kernel, VectorType::get(2, type),
                                            operand);
      return operands;
    };
    NVVM::MMATypes kind = type.isF16()    ? NVVM::MMATypes::f16
                          : type.isBF16() ? NVVM::MMATypes::bf16
                                          : NVVM::MMATypes::tf32;
    Values left = getOperands(lhs), right = getOperands(rhs);
    Value next = NVVM::MmaOp::create(
        kernel, getStruct(tile.sumType, 4), left, right, ValueRange(sums),
        {2 * kBlockRows, kBlockRows, depthBlocks * tile.getRunWidth()},
        /*b1Op=*/std::nullopt, /*intOverflow=*/std::nullopt,
        std::array{kind, kind},
        std::array{NVVM::MMALayout::row, NVVM::MMALayout::col});
    llvm::copy(getFields(next), sums.begin());
  }

  static Type getStruct(Type field, int64_t count) {
    return LLVM::LLVMStructType::getLiteral(field.getContext(),
                                            SmallVector<Type>(count, field));
  }

  Values getFields(Value whole) {
    Values fields;
    auto type = cast<LLVM::LLVMStructType>(whole.getType());
    for (int64_t field : llvm::seq<int64_t>(std::size(type.getBody())))
      fields.push_back(LLVM::ExtractValueOp::create(kernel, whole, field));
    return fields;
  }

  /// How deep one instruction is.
  const int64_t depthBlocks;
  const Index lane;
  /// For each factor, this warp's part.
  std::array<int64_t, 2> rowBlocks{};
  std::array<Index, 2> firstRows;
};
} // namespace

std::unique_ptr<Multiplier> Multiplier::create(RunKernel &kernel,
                                               const Tile &tile,
                                               const GPUMachine &machine) {
  if (tile.usesTensorCores)
    return std::make_unique<TensorMultiplier>(kernel, tile, machine);
  return std::make_unique<ScalarMultiplier>(kernel, tile);
}
