//===- RunKernel.cpp - A kernel that moves runs of neighbours -------------===//
//
// `linalg::collapseOpIterationDims` merges loops only if all operands allow it,
// and needs views whose strides are static.
//
//===----------------------------------------------------------------------===//

#include "RunKernel.h"

#include "../DeviceCode.h"

#include "spool/Analysis/Aliasing.h"
#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/Spool.h"

#include "mlir/Analysis/FlatLinearValueConstraints.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;

using Values = KernelBuilder::Values;

/// For each subscript the factor of each loop, and then the constant.
static std::optional<SmallVector<SmallVector<int64_t>>>
getFactors(AffineMap map) {
  SmallVector<SmallVector<int64_t>> factors;
  for (AffineExpr subscript : map.getResults())
    if (!subscript.isPureAffine() ||
        failed(getFlattenedAffineExpr(subscript, map.getNumDims(), 0,
                                      &factors.emplace_back())) ||
        factors.back().size() != map.getNumDims() + 1)
      return std::nullopt;
  return factors;
}

bool device::suitsRuns(const Nest &nest) {
  return nest.accumulates && !llvm::is_contained(nest.extents, 0) &&
         !containsOp(nest.op,
                     llvm::IsaPred<memref::AtomicRMWOp, memref::StoreOp>) &&
         llvm::all_of(nest.op.getDpsInitsMutable(), [&](OpOperand &output) {
           return getFactors(nest.op.getMatchingIndexingMap(&output));
         });
}

bool device::isContiguous(const Nest &nest, OpOperand &operand, unsigned loop) {
  auto type = dyn_cast<MemRefType>(operand.get().getType());
  auto factors = getFactors(nest.op.getMatchingIndexingMap(&operand));
  if (!type || !factors)
    return false;
  int64_t total = 0;
  for (auto [row, stride] :
       llvm::zip_equal(*factors, type.getStridesAndOffset().first)) {
    if (row[loop] != 0 && ShapedType::isDynamic(stride))
      return false;
    total += row[loop] * stride;
  }
  return total == 1;
}

Loops device::dropUnitLoops(const Nest &nest, ArrayRef<unsigned> loops) {
  return Loops(llvm::make_filter_range(
      loops, [&](unsigned loop) { return nest.extents[loop] != 1; }));
}

RunKernel::RunKernel(const Nest &nest, const Indices &hostExtents,
                     const GPUMachine &machine)
    : KernelBuilder(nest.op, std::min(kGridThreads, machine.threads),
                    machine.isCUDA()),
      nest(nest), extents(pass(hostExtents)),
      emitter(*this, nest,
              Indices(ArrayRef(extents).take_front(nest.extents.size()))) {
  for (const BufferAccess &access : collectAccesses(nest.op)) {
    Value buffer = access.use->get();
    bool isRead = access.use->getOwner() != nest.op ||
                  nest.op.payloadUsesValueFromOperand(access.use);
    if (isRead && llvm::all_of(nest.op.getDpsInits(), [&](Value output) {
          return areApart(buffer, output);
        }))
      markReadOnly(getView(buffer));
  }
}

void RunKernel::markReadOnly(const View &view) {
  if (hasWarps)
    view.memory.getDefiningOp()->setAttr(kReadOnlyAttr, getUnitAttr());
}

void RunKernel::takeAllRegisters() {
  if (hasWarps)
    getInsertionBlock()->getParentOp()->setAttr(
        NVVM::NVVMDialect::getMinctasmAttrName(), getI32IntegerAttr(1));
}

//===----------------------------------------------------------------------===//
// Addresses
//===----------------------------------------------------------------------===//

/// The pairs of loops that are neighbouring subscripts in the contiguous part
/// of `type`, and no other subscripts.
static SmallVector<std::pair<unsigned, unsigned>>
findNestedLoops(MemRefType type, AffineMap map) {
  SmallVector<std::pair<unsigned, unsigned>> nested;
  std::optional<unsigned> outer;
  int64_t rank = type.getRank();
  for (int64_t dim :
       llvm::seq(rank - type.getNumContiguousTrailingDims(), rank)) {
    if (type.getDimSize(dim) == 1)
      continue;
    auto loop = dyn_cast<AffineDimExpr>(map.getResult(dim));
    if (!loop || map.dropResult(dim).isFunctionOfDim(loop.getPosition())) {
      outer.reset();
      continue;
    }
    if (outer)
      nested.emplace_back(*outer, loop.getPosition());
    outer = loop.getPosition();
  }
  return nested;
}

std::optional<Access> RunKernel::getAccess(unsigned operand) {
  const View &view = emitter.getView(operand);
  AffineMap map = nest.op.getIndexingMapsArray()[operand];
  auto factors = getFactors(map);
  if (!view.memory || !factors)
    return std::nullopt;
  auto type = cast<MemRefType>(nest.op->getOperand(operand).getType());
  Access access{view, Indices(extents.size()), findNestedLoops(type, map)};
  access.view.strides = {1};
  for (auto [row, stride] : llvm::zip_equal(*factors, view.strides)) {
    access.view.offset = access.view.offset + stride * row.pop_back_val();
    for (auto [total, factor] : llvm::zip(access.strides, row))
      total = total + stride * factor;
  }
  return access;
}

Access RunKernel::getDenseAccess(Value buffer, ArrayRef<unsigned> loops) {
  Access access{getView(buffer), Indices(extents.size()), {}};
  for (auto [number, loop] : llvm::enumerate(loops)) {
    access.strides[loop] = count(loops.drop_front(number + 1));
    if (number != 0)
      access.nested.emplace_back(loops[number - 1], loop);
  }
  return access;
}

RunKernel::Spans RunKernel::collapse(const Access &access,
                                     ArrayRef<unsigned> loops) {
  auto stepsOver = [&](unsigned outer, unsigned inner) {
    Index stride = access.strides[inner], next = access.strides[outer];
    if (stride.is(0))
      return next.is(0);
    return llvm::is_contained(access.nested, std::pair(outer, inner)) ||
           (stride.isConstant() && extents[inner].isConstant() &&
            next.is((stride * extents[inner]).getConstant()));
  };
  Spans spans;
  for (size_t number : llvm::reverse(llvm::seq(loops.size()))) {
    unsigned loop = loops[number];
    if (spans.empty() || !stepsOver(loop, loops[number + 1]))
      spans.push_back({1, access.strides[loop]});
    spans.back().size = spans.back().size * extents[loop];
  }
  if (spans.empty())
    spans.push_back({1, 0});
  return spans;
}

/// The counter of each span.
Indices RunKernel::split(const Spans &spans, const Coordinate &place) {
  constexpr int64_t kNarrowLimit = int64_t{1} << 31;
  Index rest = place.step, total = count(place.loops);
  // This lets LLVM divide in 32 bits. If the divisor is dynamic, the back end
  // tests whether it can.
  if (spans.size() > 1 && total.isConstant() &&
      total.getConstant() <= kNarrowLimit)
    rest = rest % kNarrowLimit;
  Indices counters;
  for (const Span &span : llvm::drop_end(spans)) {
    counters.push_back(rest % span.size);
    rest = rest / span.size;
  }
  counters.push_back(rest);
  return counters;
}

Index RunKernel::locate(const Access &access, const Coordinate &place) {
  Spans spans = collapse(access, place.loops);
  Index offset;
  for (auto [span, counter] : llvm::zip_equal(spans, split(spans, place)))
    offset = offset + counter * span.stride;
  return offset;
}

Index RunKernel::locateStart(const Access &access, const Run &run) {
  Index offset;
  for (const Coordinate &place : run.others)
    offset = offset + locate(access, place);
  return offset + locate(access, run.start);
}

static bool isMultiple(Index number, int64_t unit) {
  return (number % unit).is(0);
}

Value RunKernel::exists(const Run &run, int64_t number) {
  if (number == 0 || isMultiple(count(run.start.loops), run.width))
    return isLess(0, 1);
  return isLess(run.start.step + number, count(run.start.loops));
}

Indices RunKernel::locateEach(const Access &access, const Run &run) {
  Indices offsets{locateStart(access, run)};
  if (run.width == 1)
    return offsets;
  Spans spans = collapse(access, run.start.loops);
  bool mayCarry = spans.size() > 1 && !isMultiple(spans[0].size, run.width);
  Indices counters = mayCarry ? split(spans, run.start) : Indices();
  Index offset = offsets[0];
  for (int64_t number : llvm::seq<int64_t>(1, run.width)) {
    offset = offset + spans[0].stride;
    // Counting on is cheaper than dividing again.
    Index carry = 1;
    for (size_t span = 0; mayCarry && span + 1 < spans.size(); ++span) {
      auto [size, stride] = spans[span];
      Value wraps = isEqual(counters[span] + carry, size);
      counters[span] = select(wraps, 0, counters[span] + carry);
      offset =
          offset + select(wraps, spans[span + 1].stride - size * stride, 0);
      carry = select(wraps, 1, 0);
    }
    offsets.push_back(select(exists(run, number), offset, offsets[0]));
  }
  return offsets;
}

Index RunKernel::getAddress(const View &view, Index offset) {
  Value start =
      memref::ExtractAlignedPointerAsIndexOp::create(*this, view.memory);
  return Index(*this, start) +
         (view.offset + offset) * getByteSize(view.element);
}

/// Null if it never is.
Value RunKernel::isVector(const Access &access, const Run &run) {
  Spans spans = collapse(access, run.start.loops);
  if (run.width == 1 || !spans[0].stride.is(1))
    return nullptr;
  Index address = getAddress(access.view, locateStart(access, run));
  Value isAligned =
      isEqual(address % (run.width * getByteSize(access.view.element)), 0);
  if (isMultiple(spans[0].size, run.width))
    return isAligned;
  Index last = split(spans, run.start)[0] + (run.width - 1);
  return both(isAligned, isLess(last, spans[0].size));
}

//===----------------------------------------------------------------------===//
// Loads and stores
//===----------------------------------------------------------------------===//

Value RunKernel::pack(ValueRange elements) {
  Values stored;
  for (Value element : elements) {
    if (isa<ComplexType>(element.getType())) {
      stored.push_back(complex::ReOp::create(*this, element));
      stored.push_back(complex::ImOp::create(*this, element));
    } else if (element.getType().isInteger(1)) {
      stored.push_back(arith::ExtUIOp::create(*this, getI8Type(), element));
    } else {
      stored.push_back(element);
    }
  }
  auto type =
      VectorType::get(static_cast<int64_t>(stored.size()), stored[0].getType());
  return vector::FromElementsOp::create(*this, type, stored);
}

Values RunKernel::unpack(Value vector, Type element) {
  Values elements;
  int64_t size = cast<VectorType>(vector.getType()).getNumElements();
  for (int64_t next = 0; next < size;) {
    Value part = vector::ExtractOp::create(*this, vector, next++);
    if (isa<ComplexType>(element)) {
      Value imaginary = vector::ExtractOp::create(*this, vector, next++);
      part = complex::CreateOp::create(*this, element, part, imaginary);
    } else if (element.isInteger(1)) {
      part = arith::TruncIOp::create(*this, element, part);
    }
    elements.push_back(part);
  }
  return elements;
}

static int64_t countParts(Type element) {
  return isa<ComplexType>(element) ? 2 : 1;
}

/// The same memory, as the numbers that it holds.
static View viewParts(View view) {
  int64_t parts = countParts(view.element);
  view.element = getElementTypeOrSelf(view.memory);
  view.offset = view.offset * parts;
  view.strides = {parts};
  return view;
}

SmallVector<Values> RunKernel::loadRuns(const Access &access,
                                        ArrayRef<Run> runs) {
  auto loadEach = [&](const Run &run) -> Values {
    return llvm::map_to_vector(locateEach(access, run), [&](Index offset) {
      return load(access.view, offset);
    });
  };
  Type element = access.view.element;
  // One branch for all would need a register for each element's address.
  Values vectors;
  for (const Run &run : runs) {
    Value condition = isVector(access, run);
    if (!condition)
      return llvm::map_to_vector(runs, loadEach);
    auto loadWhole = [&]() -> Values {
      return {loadVector(viewParts(access.view), locateStart(access, run),
                         run.width * countParts(element))};
    };
    vectors.append(choose(condition, loadWhole,
                          [&] { return Values{pack(loadEach(run))}; }));
  }
  return llvm::map_to_vector(
      vectors, [&](Value vector) { return unpack(vector, element); });
}

SmallVector<Values> RunKernel::loadRuns(unsigned operand, ArrayRef<Run> runs) {
  if (std::optional<Access> access = getAccess(operand))
    return loadRuns(*access, runs);
  AffineMap map = nest.op.getIndexingMapsArray()[operand];
  SmallVector<Values> elements(runs.size());
  for (auto [run, loaded] : llvm::zip_equal(runs, elements))
    for (const Indices &counters : getCounters(
             run, [&](unsigned loop) { return map.isFunctionOfDim(loop); }))
      loaded.push_back(emitter.loadOperand(operand, counters));
  return elements;
}

void RunKernel::storeRun(ValueRange elements, const Access &access,
                         const Run &run) {
  auto storeEach = [&] {
    Indices offsets = locateEach(access, run);
    for (int64_t number : llvm::seq(run.width))
      when(exists(run, number),
           [&] { store(elements[number], access.view, offsets[number]); });
    return Values();
  };
  auto storeWhole = [&] {
    storeVector(pack(elements), viewParts(access.view),
                locateStart(access, run));
    return Values();
  };
  if (Value condition = isVector(access, run))
    choose(condition, storeWhole, storeEach);
  else
    storeEach();
}

SmallVector<Indices>
RunKernel::getCounters(const Run &run,
                       function_ref<bool(unsigned loop)> isUsed) {
  SmallVector<Indices> counters(run.width, Indices(nest.extents.size()));
  for (unsigned loop : llvm::seq(nest.extents.size())) {
    if (!isUsed(loop))
      continue;
    // A counter is the offset in what only its loop indexes.
    Access counter{View(), Indices(extents.size()), {}};
    counter.strides[loop] = 1;
    for (auto [all, one] : llvm::zip_equal(counters, locateEach(counter, run)))
      all[loop] = one;
  }
  return counters;
}

SmallVector<Indices> RunKernel::getCounters(const Run &run) {
  return getCounters(run, [&](unsigned loop) {
    return containsOp(nest.op, [&](Operation *op) {
      auto index = dyn_cast<linalg::IndexOp>(op);
      return index && index.getDim() == loop;
    });
  });
}

//===----------------------------------------------------------------------===//
// Choices
//===----------------------------------------------------------------------===//

Values RunKernel::choose(Value condition, function_ref<Values()> ifTrue,
                         function_ref<Values()> ifFalse) {
  if (matchPattern(condition, m_One()))
    return ifTrue();
  if (matchPattern(condition, m_Zero()))
    return ifFalse();
  return scf::IfOp::create(
             *this, condition,
             [&](OpBuilder &, Location) {
               scf::YieldOp::create(*this, ifTrue());
             },
             [&](OpBuilder &, Location) {
               scf::YieldOp::create(*this, ifFalse());
             })
      .getResults();
}

Value RunKernel::select(Value condition, Value ifTrue, Value ifFalse) {
  if (matchPattern(condition, m_One()))
    return ifTrue;
  return createOrFold<arith::SelectOp>(condition, ifTrue, ifFalse);
}

Index RunKernel::select(Value condition, Index ifTrue, Index ifFalse) {
  Value first = ifTrue.materialize(*this), second = ifFalse.materialize(*this);
  return {*this, select(condition, first, second)};
}
