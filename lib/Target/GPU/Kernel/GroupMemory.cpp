//===- GroupMemory.cpp - A group's copies of a loop's buffers -------------===//

#include "GroupMemory.h"

#include "../HostCalls.h"

#include "spool/Dialect/IR/Builders.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;
using Place = Resident::Place;

/// Each team's count has a line of the cache to itself.
constexpr int64_t kCounterBytes = 128;

static Index multiplyAll(ArrayRef<Index> sizes) {
  return multiply(sizes, llvm::to_vector(llvm::seq<unsigned>(sizes.size())));
}

GroupMemory::GroupMemory(KernelBuilder &kernel, Operation *root,
                         const RegionPlan &plan, const GPUMachine &machine)
    : teams(plan.countTeams(&kernel.host)), team(kernel.group / plan.members),
      member(kernel.group % plan.members), kernel(kernel), plan(plan),
      allRows(kernel.pass({teams.allRows})[0]) {
  kernel.root = root;
  for (const Resident &resident : placeResidents(root, plan, machine)) {
    residents[resident.buffer] = resident;
    memories[resident.buffer] = reserve(resident);
    if (resident.isExchanged)
      mailboxes[resident.buffer] = kernel.captureView(allocateOnHost(
          getElementTypeOrSelf(resident.buffer),
          teams.count * 2 * countElements(resident, /*ownColumns=*/false)));
  }
  if (!plan.columns)
    return;
  OpBuilder &host = kernel.host;
  Value counters =
      allocateOnHost(host.getI8Type(), teams.count * kCounterBytes);
  HostLayout layout(host, counters);
  callRuntime(host, kernel.getLoc(), rt::Function::DeviceCopy,
              {layout.address.materialize(host),
               /*source=*/Index(0).materialize(host),
               layout.countBytes().materialize(host)});
  arrivals = kernel.captureView(counters);
  meetings = kernel.addRegister(kernel.getIndexType());
  memref::StoreOp::create(kernel, Index(0).materialize(kernel), meetings);
}

const Resident *GroupMemory::find(Value buffer) const {
  const auto *found = residents.find(buffer);
  return found == residents.end() ? nullptr : &found->second;
}

Share GroupMemory::getColumns(Cut cut) const {
  int64_t width = plan.getWidth(cut);
  Index first = member * width;
  return {first,
          width * plan.members == cut.period
              ? width
              : getLesser(cut.period - first, width),
          width, cut.period};
}

//===----------------------------------------------------------------------===//
// Layout
//===----------------------------------------------------------------------===//

Value GroupMemory::allocateOnHost(Type element, Index count) {
  OpFoldResult size = getAsOpFoldResult(count.materialize(kernel.host));
  return hostBuffers.emplace_back(memref::AllocOp::create(
      kernel.host, kernel.getLoc(), ArrayRef(size), element));
}

View GroupMemory::reserve(const Resident &resident) {
  Type element = getElementTypeOrSelf(resident.buffer);
  SmallVector<int64_t> shape = resident.getStoredShape();
  if (resident.place == Place::InRegisters) {
    View view;
    view.element = element;
    for (int64_t left = ShapedType::getNumElements(shape); left > 0;
         left -= kWarpThreads) {
      view.memory = view.registers.emplace_back(kernel.addRegister(element));
      memref::StoreOp::create(
          kernel, buildZero(kernel, kernel.getLoc(), element), view.memory);
    }
    return view;
  }
  if (resident.place != Place::InMemory)
    return kernel.allocateOnChip(element,
                                 std::max<int64_t>(resident.depth, 1) *
                                     ShapedType::getNumElements(shape));

  Index count = 1;
  for (auto [dim, size] : llvm::enumerate(shape)) {
    if (ShapedType::isStatic(size)) {
      count = count * size;
      continue;
    }
    auto alloc = resident.buffer.getDefiningOp<memref::AllocOp>();
    Value actual =
        alloc.getDynamicSizes()[alloc.getType().getDynamicDimIndex(dim)];
    Index most(kernel.host, plan.sizeBounds.at({resident.buffer, dim}));
    count = count * most;
    // A bound takes no account of arithmetic that wraps.
    ImplicitLocOpBuilder builder(alloc.getLoc(), alloc);
    Value fits = arith::CmpIOp::create(builder, arith::CmpIPredicate::ule,
                                       actual, most.materialize(builder));
    CheckOp::create(builder, fits, ErrorCode::InvalidArgument,
                    "a tensor cannot have size {}", actual);
  }
  View view = kernel.captureView(
      allocateOnHost(element, count * teams.count * plan.members));
  view.offset = kernel.group * kernel.pass({count})[0];
  view.isShared = false;
  return view;
}

/// The view takes the subscripts of the whole buffer.
View GroupMemory::layOut(View memory, const Resident &resident, Indices sizes) {
  View view = std::move(memory);
  view.sizes = sizes;
  view.strides.assign(sizes.size(), 1);
  if (resident.isPadded)
    sizes.back() = sizes.back() + 1;
  for (size_t dim = sizes.size(); dim > 1; --dim)
    view.strides[dim - 2] = view.strides[dim - 1] * sizes[dim - 1];
  if (std::optional<unsigned> dim = resident.rowDim) {
    view.offset = view.offset - rows.first * view.strides[*dim];
    view.sizes[*dim] = allRows;
  }
  if (std::optional<Cut> cut = resident.cut; cut && !resident.isExchanged) {
    Share columns = getColumns(*cut);
    view.offset = view.offset - columns.first * view.strides[cut->position];
    view.sizes[cut->position] =
        cast<MemRefType>(resident.buffer.getType()).getDimSize(cut->position);
    view.fold = {cut->position, cut->period, columns.width};
  }
  return view;
}

View GroupMemory::layOut(const Resident &resident) {
  return layOut(memories[resident.buffer], resident,
                Indices(resident.shape.begin(), resident.shape.end()));
}

void GroupMemory::allocate(memref::AllocOp temporary) {
  const Resident &resident = residents[temporary];
  Indices sizes(resident.shape.begin(), resident.shape.end());
  for (auto [size, actual] : llvm::zip_equal(sizes, temporary.getMixedSizes()))
    if (size.is(ShapedType::kDynamic))
      size = kernel.getIndex(actual);
  kernel.setView(temporary, layOut(memories[temporary], resident, sizes));
}

//===----------------------------------------------------------------------===//
// Copies
//===----------------------------------------------------------------------===//

static Indices getOwnSizes(const Resident &resident, bool ownColumns,
                           const RegionPlan &plan) {
  Indices sizes(resident.shape.begin(), resident.shape.end());
  if (std::optional<Cut> cut = resident.cut;
      cut && resident.isExchanged && ownColumns)
    sizes[cut->position] =
        sizes[cut->position] / cut->period * plan.getWidth(*cut);
  return sizes;
}

Index GroupMemory::countElements(const Resident &resident,
                                 bool ownColumns) const {
  return multiplyAll(getOwnSizes(resident, ownColumns, plan));
}

/// Finds where in the whole buffer the element of this `number` is.
void GroupMemory::visitElement(
    const Resident &resident, bool ownColumns, Index number,
    function_ref<void(Value exists, ArrayRef<Index> position)> visit) {
  Indices sizes = getOwnSizes(resident, ownColumns, plan),
          position(sizes.size());
  delinearize(number, sizes, llvm::to_vector(llvm::seq<unsigned>(sizes.size())),
              position);
  Value exists = kernel.isLess(number, multiplyAll(sizes));
  auto narrow = [&](unsigned dim, const Share &share) {
    if (!share.count.is(share.width))
      exists = kernel.both(
          exists, kernel.isLess(position[dim] % share.width, share.count));
    position[dim] = share.locate(position[dim]);
  };
  if (resident.rowDim)
    narrow(*resident.rowDim, rows);
  if (resident.cut && (ownColumns || !resident.isExchanged))
    narrow(resident.cut->position, getColumns(*resident.cut));
  visit(exists, position);
}

void GroupMemory::copy(const Resident &resident, bool ownColumns,
                       const View &from, const View &to) {
  auto copyElement = [&](Index number, Value source, Value target) {
    visitElement(resident, ownColumns, number,
                 [&](Value exists, ArrayRef<Index> position) {
                   kernel.when(exists, [&] {
                     Value element =
                         source ? memref::LoadOp::create(kernel, source)
                                : kernel.load(from, position);
                     if (target)
                       memref::StoreOp::create(kernel, element, target);
                     else
                       kernel.store(element, to, position);
                   });
                 });
  };
  if (resident.place != Place::InRegisters)
    return kernel.loop(kernel.thread, countElements(resident, ownColumns),
                       plan.threads,
                       [&](Index number) { copyElement(number, {}, {}); });
  Index number = kernel.thread;
  for (auto [source, target] :
       llvm::zip_longest(from.registers, to.registers)) {
    copyElement(number, source.value_or(Value()), target.value_or(Value()));
    number = number + kWarpThreads;
  }
}

void GroupMemory::forEachSetOfRows(function_ref<void()> body) {
  Index each = kernel.pass({teams.rows})[0];
  auto run = [&](Index first) {
    bool areAllFull =
        !plan.rows || (allRows.isConstant() && each.isConstant() &&
                       allRows.getConstant() % each.getConstant() == 0);
    rows = {first, areAllFull ? each : getLesser(allRows - first, each),
            plan.rowsPerTeam};
    bool hasCopied = false;
    for (const Resident &resident : llvm::make_second_range(residents)) {
      if (resident.isTemporary || resident.depth != 0)
        continue;
      View whole = kernel.captureView(resident.buffer), own = layOut(resident);
      copy(resident, /*ownColumns=*/false, whole, own);
      hasCopied |= resident.place != Place::InRegisters;
      if (resident.place == Place::PartlyOnChip) {
        whole.head = std::make_shared<View>(own);
        whole.headDim = resident.termDim.value_or(0);
      }
      kernel.setView(resident.buffer, whole.head ? whole : own);
    }
    // No member may write its state back before all have read it.
    if (plan.columns)
      meet();
    else if (hasCopied)
      kernel.barrier();
    body();
  };
  Index taken = teams.count * teams.rows;
  if (!plan.columns ||
      (taken.isConstant() && taken.getConstant() >= allRows.getConstant()))
    return run(team * each);
  kernel.loop(team * each, getGreater(allRows, 1), kernel.pass({taken})[0],
              [&](Index first) {
                run(first);
                kernel.barrier();
              });
}

void GroupMemory::writeBack() {
  for (const Resident &resident : llvm::make_second_range(residents))
    if (resident.isWritten && !resident.isTemporary)
      kernel.when(kernel.isEqual(resident.cut ? 0 : member, 0), [&] {
        copy(resident, /*ownColumns=*/true, kernel.getView(resident.buffer),
             kernel.captureView(resident.buffer));
      });
}

void GroupMemory::fetchAhead(memref::SubViewOp slice) {
  const Resident *stream = find(slice);
  int64_t step = 0;
  std::optional<unsigned> dim = findMovingDim(slice, kernel.root, step);
  if (!stream || stream->depth == 0 || !dim)
    return;
  auto loop = cast<scf::ForOp>(kernel.root);
  Index turn = (kernel.getIndex(loop.getInductionVar()) -
                kernel.getIndex(loop.getLowerBound())) %
               stream->depth;
  int64_t elements = countElements(*stream, /*ownColumns=*/true).getConstant();
  int64_t stepsPerLoad = std::min(plan.threads / elements, stream->depth);
  View source = kernel.getView(slice.getSource()),
       current = kernel.getView(slice);
  Index index = kernel.getIndex(slice.getOffsets()[0]);

  Index thread;
  auto fetch = [&](Value exists, ArrayRef<Index> position) {
    exists =
        kernel.both(exists, kernel.isLess(thread, stepsPerLoad * elements));
    Value zero = buildZero(kernel, kernel.getLoc(), current.element);
    SmallVector<std::pair<Index, Value>> loaded;
    // All the loads come first, so that they wait together.
    for (int64_t first = 0; first < stream->depth; first += stepsPerLoad) {
      Index ahead = thread / elements + first;
      View later = current;
      later.offset = later.offset + ahead * step * source.strides[*dim];
      Value isInside = kernel.compare(arith::CmpIPredicate::ult,
                                      index + ahead * step, source.sizes[*dim]);
      loaded.emplace_back(
          ahead, kernel.when(
                     kernel.both(exists, isInside),
                     [&] { return kernel.load(later, position); }, zero));
    }
    kernel.barrier();
    for (auto [ahead, value] : loaded) {
      View place = layOut(*stream);
      place.offset = place.offset + ahead * elements;
      kernel.when(
          kernel.both(exists, kernel.isLess(ahead, stream->depth)),
          [&, &value = value] { kernel.store(value, place, position); });
    }
    kernel.barrier();
  };
  kernel.when(kernel.isEqual(turn, 0), [&] {
    thread = kernel.readThreadAgain();
    visitElement(*stream, /*ownColumns=*/true, thread % elements, fetch);
  });
  View view = layOut(*stream);
  view.offset = view.offset + turn * elements;
  kernel.setView(slice, view);
}

//===----------------------------------------------------------------------===//
// Teams
//===----------------------------------------------------------------------===//

void GroupMemory::meet() {
  Index count =
      Index(kernel, Value(memref::LoadOp::create(kernel, meetings))) + 1;
  memref::StoreOp::create(kernel, count.materialize(kernel), meetings);
  kernel.barrier();
  kernel.when(kernel.isEqual(kernel.thread, 0), [&] {
    constexpr unsigned kGlobalMemory = 1;
    constexpr StringRef kScope = "device";
    Type word = kernel.getI64Type();
    auto toWord = [&](Index number) -> Value {
      return arith::IndexCastOp::create(kernel, word,
                                        number.materialize(kernel));
    };
    Value counter = LLVM::IntToPtrOp::create(
        kernel, LLVM::LLVMPointerType::get(kernel.getContext(), kGlobalMemory),
        toWord(kernel.getAddress(arrivals) + team * kCounterBytes));
    Value all = toWord(count * plan.members);
    LLVM::FenceOp::create(kernel, LLVM::AtomicOrdering::acq_rel, kScope);
    LLVM::AtomicRMWOp::create(kernel, LLVM::AtomicBinOp::add, counter,
                              toWord(1), LLVM::AtomicOrdering::monotonic,
                              kScope);
    scf::WhileOp::create(
        kernel, TypeRange(), ValueRange(),
        [&](OpBuilder &, Location, ValueRange) {
          Value arrived = LLVM::LoadOp::create(
              kernel, word, counter, /*alignment=*/8, /*isVolatile=*/false,
              /*isNonTemporal=*/false,
              /*isInvariant=*/false, /*isInvariantGroup=*/false,
              LLVM::AtomicOrdering::acquire, kScope);
          scf::ConditionOp::create(
              kernel,
              arith::CmpIOp::create(kernel, arith::CmpIPredicate::ult, arrived,
                                    all),
              ValueRange());
        },
        [&](OpBuilder &, Location, ValueRange) {
          scf::YieldOp::create(kernel);
        });
  });
  kernel.barrier();
}

// Meetings use the two mailboxes in turn. A member comes back to one only after
// the next meeting, by when all have read it.
void GroupMemory::exchange(ArrayRef<Value> bases) {
  Index turn =
      Index(kernel, Value(memref::LoadOp::create(kernel, meetings))) % 2;
  auto getMailbox = [&](const Resident &resident) {
    View mailbox = mailboxes[resident.buffer];
    mailbox.offset =
        (team * 2 + turn) * countElements(resident, /*ownColumns=*/false);
    return layOut(mailbox, resident,
                  Indices(resident.shape.begin(), resident.shape.end()));
  };
  for (Value base : bases)
    copy(residents[base], /*ownColumns=*/true, kernel.getView(base),
         getMailbox(residents[base]));
  meet();
  for (Value base : bases)
    copy(residents[base], /*ownColumns=*/false, getMailbox(residents[base]),
         kernel.getView(base));
}
