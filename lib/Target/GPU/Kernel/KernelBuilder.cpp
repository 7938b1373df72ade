//===- KernelBuilder.cpp - Build a kernel and its launch ------------------===//

#include "KernelBuilder.h"

#include "../HostCalls.h"

#include "spool/Analysis/Walks.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;

static bool isScalar(Type type) {
  return type.isIndex() || isElementType(type);
}

static bool isBuffer(Type type) {
  auto buffer = dyn_cast<MemRefType>(type);
  return buffer && buffer.isStrided() && isScalar(buffer.getElementType());
}

bool device::isSimpleView(Operation *op) {
  return isa_and_present<memref::SubViewOp, memref::CollapseShapeOp,
                         memref::ExpandShapeOp, memref::CastOp>(op) &&
         isBuffer(op->getOperand(0).getType()) &&
         isBuffer(op->getResult(0).getType());
}

/// The one atomic update that kernels have, since neither its order nor its
/// repetition changes the result.
static bool isAtomicMaximum(Operation *op) {
  auto update = dyn_cast<memref::AtomicRMWOp>(op);
  return update && update.getKind() == arith::AtomicRMWKind::maxs &&
         update.getType().isInteger(32) && update->use_empty() &&
         isa<linalg::LinalgOp>(op->getParentOp());
}

bool device::canCopyToKernel(Operation *op) {
  if (auto dim = dyn_cast<memref::DimOp>(op))
    return dim.getConstantIndex() && isBuffer(dim.getSource().getType());
  if (isa<linalg::LinalgOp, memref::LoadOp, memref::StoreOp>(op) ||
      isAtomicMaximum(op))
    return llvm::all_of(op->getOperandTypes(), [](Type type) {
      return isScalar(type) || isBuffer(type);
    });
  // The powers become functions in the host's module. SPIR-V's back end has no
  // `sincos`, and only one way to round.
  if (auto narrow = dyn_cast<arith::TruncFOp>(op);
      narrow && narrow.getRoundingmode())
    return false;
  bool isArithmetic =
      llvm::is_contained({"arith", "complex", "index", "math", "ub"},
                         op->getName().getDialectNamespace()) &&
      !isa<math::IPowIOp, math::FPowIOp, math::SincosOp>(op);
  return (isArithmetic ||
          isa<scf::ForOp, scf::WhileOp, scf::IfOp, scf::ExecuteRegionOp,
              scf::YieldOp, scf::ConditionOp, linalg::IndexOp, linalg::YieldOp>(
              op)) &&
         llvm::all_of(op->getOperandTypes(), isScalar) &&
         llvm::all_of(op->getResultTypes(), isScalar);
}

void device::appendWords(OpBuilder &builder, Value scalar,
                         SmallVector<Value> &words) {
  Location loc = scalar.getLoc();
  Type type = scalar.getType();
  if (isa<ComplexType>(type)) {
    appendWords(builder, complex::ReOp::create(builder, loc, scalar), words);
    appendWords(builder, complex::ImOp::create(builder, loc, scalar), words);
    return;
  }
  if (isa<FloatType>(type))
    scalar = arith::BitcastOp::create(
        builder, loc, builder.getIntegerType(type.getIntOrFloatBitWidth()),
        scalar);
  if (!type.isIndex())
    scalar = arith::IndexCastUIOp::create(builder, loc, builder.getIndexType(),
                                          scalar);
  words.push_back(scalar);
}

Value device::takeScalar(OpBuilder &builder, Type type,
                         ArrayRef<Value> &words) {
  Location loc = words.front().getLoc();
  if (auto complex = dyn_cast<ComplexType>(type)) {
    Value real = takeScalar(builder, complex.getElementType(), words);
    Value imaginary = takeScalar(builder, complex.getElementType(), words);
    return complex::CreateOp::create(builder, loc, type, real, imaginary);
  }
  Value scalar = words.consume_front();
  if (type.isIndex())
    return scalar;
  scalar = arith::IndexCastUIOp::create(
      builder, loc, builder.getIntegerType(type.getIntOrFloatBitWidth()),
      scalar);
  return isa<FloatType>(type)
             ? arith::BitcastOp::create(builder, loc, type, scalar)
             : scalar;
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

KernelLibrary::KernelLibrary(ModuleOp module) {
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  body = gpu::GPUModuleOp::create(builder, module.getLoc(), "spool.kernels")
             .getBody();
}

StringRef KernelLibrary::add(Operation *function, StringRef name) {
  std::string text = name.str();
  llvm::raw_string_ostream stream(text);
  function->print(stream,
                  OpPrintingFlags().printGenericOpForm().useLocalScope());
  auto [entry, isNew] = namesByText.try_emplace(text);
  if (isNew) {
    SymbolTable::setSymbolName(
        function, name.empty() ? "spool_" + std::to_string(namesByText.size())
                               : name.str());
    body->push_back(function);
    entry->second = SymbolTable::getSymbolName(function);
  } else {
    function->erase();
  }
  return entry->second;
}

KernelBuilder::KernelBuilder(Operation *anchor, int64_t threads, bool hasWarps)
    : ImplicitLocOpBuilder(anchor->getLoc(), anchor->getContext()),
      host(anchor), threads(threads), hasWarps(hasWarps) {
  auto kernel =
      gpu::GPUFuncOp::create(*this, "kernel", getFunctionType({}, {}));
  kernel->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), getUnitAttr());
  kernel.setKnownBlockSizeAttr(
      getDenseI32ArrayAttr({static_cast<int32_t>(threads), 1, 1}));
  function = kernel;
  setInsertionPointToStart(&kernel.front());
  prologueEnd = gpu::ThreadIdOp::create(*this, gpu::Dimension::x);
  thread = {*this, Value(prologueEnd->getResult(0))};
  group = {*this, Value(gpu::BlockIdOp::create(*this, gpu::Dimension::x))};
}

Operation *KernelBuilder::finish() {
  gpu::ReturnOp::create(*this);
  // Empty tensors can leave a kernel only its barriers, which crashes PoCL.
  if (!containsOp(
          function,
          llvm::IsaPred<memref::StoreOp, memref::AtomicRMWOp, vector::StoreOp>))
    function->walk([](gpu::BarrierOp barrier) { barrier.erase(); });
  auto kernel = cast<gpu::GPUFuncOp>(function);
  kernel.setType(getFunctionType(kernel.front().getArgumentTypes(), {}));
  return function;
}

void KernelBuilder::define(KernelLibrary &library, StringRef name) {
  library.add(finish(), name);
}

Index KernelBuilder::readThreadAgain() {
  auto read = LLVM::InlineAsmOp::create(
      *this, getI32Type(), ValueRange(), "mov.u32 $0, %tid.x;", "=r",
      /*has_side_effects=*/true, /*is_align_stack=*/false,
      LLVM::TailCallKind::None, /*asm_dialect=*/{}, /*operand_attrs=*/{});
  // The remainder tells LLVM that the number is small.
  return Index(*this, Value(arith::IndexCastUIOp::create(*this, getIndexType(),
                                                         read.getRes()))) %
         threads;
}

void KernelBuilder::markAsLoop() {
  function->setAttr("spool.loop", getUnitAttr());
}

KernelBuilder::Values KernelBuilder::buildLaunch(KernelLibrary &library,
                                                 Index groups) {
  auto constant = [&](int64_t number) {
    return Index(number).materialize(host);
  };
  SmallVector<Value> words{constant(static_cast<int64_t>(arguments.size()))};
  for (auto [kind, value] : arguments)
    words.append({constant(static_cast<int64_t>(kind)), value});
  return {rt::StringOp::create(host, getLoc(), library.add(finish())),
          groups.materialize(host), constant(threads), constant(sharedBytes),
          rt::ShapeOp::create(host, getLoc(), words)};
}

void KernelBuilder::launch(KernelLibrary &library, Index groups) {
  callRuntime(host, getLoc(), rt::Function::DeviceLaunch,
              buildLaunch(library, groups));
}

Value KernelBuilder::tryLaunchTogether(KernelLibrary &library, Index groups) {
  auto call = rt::CallOp::create(host, getLoc(), getIndexType(),
                                 rt::Function::DeviceTryLaunchTogether,
                                 buildLaunch(library, groups));
  return arith::CmpIOp::create(host, getLoc(), arith::CmpIPredicate::ne,
                               call.getResult(0), Index(0).materialize(host));
}

//===----------------------------------------------------------------------===//
// Arguments and memory
//===----------------------------------------------------------------------===//

Index View::getDistance(unsigned dim, Index index) const {
  if (fold && fold->dim == dim)
    index = sizes[dim].is(fold->period)
                ? index
                : index / fold->period * fold->width + index % fold->period;
  return index * strides[dim];
}

Value KernelBuilder::addArgument(Type type) {
  return prologueEnd->getBlock()->addArgument(type, getLoc());
}

Index KernelBuilder::addWord() { return {*this, addArgument(getIndexType())}; }

Value KernelBuilder::get(Value scalar) {
  if (Value known = scalars.lookupOrNull(scalar))
    return known;
  InsertionGuard guard(*this);
  setInsertionPoint(prologueEnd);
  if (matchPattern(scalar, m_Constant()))
    return clone(*scalar.getDefiningOp(), scalars)->getResult(0);
  SmallVector<Value> words;
  appendWords(host, scalar, words);
  for (Value &word : words) {
    arguments.push_back({abi::KernelArgument::Word, word});
    word = addArgument(getIndexType());
  }
  ArrayRef<Value> rest = words;
  scalars.map(scalar, takeScalar(*this, scalar.getType(), rest));
  return scalars.lookup(scalar);
}

Index KernelBuilder::getIndex(OpFoldResult index) {
  if (std::optional<int64_t> known = getConstantIntValue(index))
    return *known;
  return {*this, get(cast<Value>(index))};
}

Indices KernelBuilder::pass(const Indices &indices) {
  return llvm::map_to_vector<4>(indices, [&](Index index) {
    return index.isConstant() ? index : getIndex(index.materialize(host));
  });
}

View KernelBuilder::viewBytes(Value bytes, Value offset, Type element) {
  Type stored = element;
  if (auto complex = dyn_cast<ComplexType>(element))
    stored = complex.getElementType();
  else if (element.isInteger(1))
    stored = getI8Type();
  auto type =
      MemRefType::get(ShapedType::kDynamic, stored, MemRefLayoutAttrInterface(),
                      cast<MemRefType>(bytes.getType()).getMemorySpace());
  // Nothing looks at the size.
  Value size = Index(INT64_MAX).materialize(*this);
  View view;
  view.memory = memref::ViewOp::create(*this, type, bytes, offset, size);
  view.element = element;
  view.strides = {1};
  return view;
}

View KernelBuilder::addVector(Type element) {
  InsertionGuard guard(*this);
  setInsertionPoint(prologueEnd);
  // A static size lets it be passed as one pointer.
  Value bytes = addArgument(MemRefType::get(
      1, getI8Type(), MemRefLayoutAttrInterface(),
      getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Global)));
  View view = viewBytes(bytes, addArgument(getIndexType()), element);
  view.argument = arguments.size();
  view.isShared = true;
  arguments.push_back({abi::KernelArgument::ReadBuffer, nullptr});
  return view;
}

View KernelBuilder::captureView(Value buffer) {
  if (auto found = captured.find(buffer); found != captured.end())
    return found->second;
  HostLayout layout(host, buffer);
  View view = addVector(getElementTypeOrSelf(buffer));
  arguments.back().hostValue = layout.address.materialize(host);
  view.sizes = pass(layout.sizes);
  view.strides = pass(layout.strides);
  return captured[buffer] = view;
}

/// Whether `buffer` must be worked out from its source, and not be passed.
bool KernelBuilder::isFollowed(Value buffer) {
  for (; isSimpleView(buffer.getDefiningOp());
       buffer = buffer.getDefiningOp()->getOperand(0))
    if ((root && root->isAncestor(buffer.getDefiningOp())) ||
        views.contains(buffer.getDefiningOp()->getOperand(0)))
      return true;
  return false;
}

View KernelBuilder::getView(Value buffer) {
  if (auto found = views.find(buffer); found != views.end())
    return found->second;
  return isFollowed(buffer) ? follow(buffer.getDefiningOp())
                            : captureView(buffer);
}

View KernelBuilder::follow(Operation *viewOp) {
  View source = getView(viewOp->getOperand(0)), view = source;
  view.head = nullptr;
  if (isa<memref::CastOp>(viewOp))
    return view;
  view.sizes.clear();
  view.strides.clear();
  view.fold.reset();
  // The dimension that is about to be added shows `dim` of the source.
  auto keepFold = [&](int64_t dim, size_t next) {
    if (source.fold && source.fold->dim == dim)
      view.fold = {static_cast<unsigned>(next), source.fold->period,
                   source.fold->width};
  };
  if (auto slice = dyn_cast<memref::SubViewOp>(viewOp)) {
    llvm::SmallBitVector dropped = slice.getDroppedDims();
    for (auto [dim, stride] : llvm::enumerate(source.strides)) {
      view.offset =
          view.offset +
          source.getDistance(dim, getIndex(slice.getMixedOffsets()[dim]));
      if (dropped[dim])
        continue;
      keepFold(static_cast<int64_t>(dim), view.sizes.size());
      view.sizes.push_back(getIndex(slice.getMixedSizes()[dim]));
      view.strides.push_back(getIndex(slice.getMixedStrides()[dim]) * stride);
    }
  } else if (auto collapse = dyn_cast<memref::CollapseShapeOp>(viewOp)) {
    for (ArrayRef<int64_t> dims : collapse.getReassociationIndices()) {
      Index size = 1, stride = 1;
      for (int64_t dim : dims) {
        size = size * source.sizes[dim];
        keepFold(dim, view.sizes.size());
        if (!source.sizes[dim].is(1))
          stride = source.strides[dim];
      }
      view.sizes.push_back(size);
      view.strides.push_back(stride);
    }
  } else {
    auto expand = cast<memref::ExpandShapeOp>(viewOp);
    for (OpFoldResult size : expand.getMixedOutputShape())
      view.sizes.push_back(getIndex(size));
    view.strides.resize(view.sizes.size(), 1);
    for (auto [dim, dims] : llvm::enumerate(expand.getReassociationIndices())) {
      Index stride = source.strides[dim];
      for (int64_t inner : llvm::reverse(dims)) {
        view.strides[inner] = stride;
        if (!view.sizes[inner].is(1))
          keepFold(static_cast<int64_t>(dim), inner);
        stride = stride * view.sizes[inner];
      }
    }
  }
  return view;
}

View KernelBuilder::viewOnChip(int64_t offset, Type element) {
  InsertionGuard guard(*this);
  setInsertionPoint(prologueEnd);
  if (!shared)
    shared = gpu::DynamicSharedMemoryOp::create(
        *this,
        MemRefType::get(
            ShapedType::kDynamic, getI8Type(), MemRefLayoutAttrInterface(),
            getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup)));
  return viewBytes(shared, Index(offset).materialize(*this), element);
}

View KernelBuilder::allocateOnChip(Type element, ArrayRef<int64_t> shape) {
  View view = viewOnChip(sharedBytes, element);
  view.sizes.assign(shape.begin(), shape.end());
  view.strides.resize(shape.size());
  int64_t count = 1;
  for (size_t dim : llvm::reverse(llvm::seq(shape.size()))) {
    view.strides[dim] = count;
    count *= shape[dim];
  }
  sharedBytes += llvm::alignTo(
      std::max<int64_t>(count, 1) * getByteSize(element), kMaxElementBytes);
  return view;
}

View KernelBuilder::getScratch(Type element) {
  if (!scratchOffset) {
    scratchOffset = sharedBytes;
    sharedBytes += threads * kMaxElementBytes;
  }
  return viewOnChip(*scratchOffset, element);
}

void KernelBuilder::markWritten(const View &view) {
  if (view.argument)
    arguments[*view.argument].kind = abi::KernelArgument::WrittenBuffer;
}

Value KernelBuilder::addRegister(Type type) {
  InsertionGuard guard(*this);
  setInsertionPoint(prologueEnd);
  return memref::AllocaOp::create(*this, MemRefType::get({}, type));
}

Index KernelBuilder::getAddress(const View &view) {
  markWritten(view);
  return {*this, Value(memref::ExtractAlignedPointerAsIndexOp::create(
                     *this, view.memory))};
}

Value KernelBuilder::locate(const View &view, ArrayRef<Index> position,
                            int64_t part) {
  Index offset = view.offset;
  for (auto [dim, index] : llvm::enumerate(position))
    offset = offset + view.getDistance(dim, index);
  if (isa<ComplexType>(view.element))
    offset = offset * 2 + part;
  return offset.materialize(*this);
}

Value KernelBuilder::load(const View &view, ArrayRef<Index> position) {
  if (!view.registers.empty()) {
    Index place(*this, locate(view, position, 0));
    Value found;
    for (auto [number, variable] : llvm::enumerate(view.registers)) {
      Value other = exchange(memref::LoadOp::create(*this, variable),
                             place % kWarpThreads, /*isMask=*/false);
      Index first = static_cast<int64_t>(number) * kWarpThreads;
      found = found ? arith::SelectOp::create(*this, isLess(place, first),
                                              found, other)
                    : other;
    }
    return found;
  }
  auto loadPart = [&](int64_t part) -> Value {
    return memref::LoadOp::create(*this, view.memory,
                                  locate(view, position, part));
  };
  Value first = loadPart(0);
  if (isa<ComplexType>(view.element))
    return complex::CreateOp::create(*this, view.element, first, loadPart(1));
  if (view.element.isInteger(1))
    return arith::TruncIOp::create(*this, view.element, first);
  return first;
}

void KernelBuilder::store(Value scalar, const View &view,
                          ArrayRef<Index> position) {
  markWritten(view);
  for (auto [number, variable] : llvm::enumerate(view.registers)) {
    Value isOwn = isEqual({*this, locate(view, position, 0)},
                          thread + static_cast<int64_t>(number) * kWarpThreads);
    Value old = memref::LoadOp::create(*this, variable);
    memref::StoreOp::create(
        *this, arith::SelectOp::create(*this, isOwn, scalar, old), variable);
  }
  if (!view.registers.empty())
    return;
  auto storePart = [&](Value value, int64_t part) {
    memref::StoreOp::create(*this, value, view.memory,
                            locate(view, position, part));
  };
  if (isa<ComplexType>(view.element)) {
    storePart(complex::ReOp::create(*this, scalar), 0);
    storePart(complex::ImOp::create(*this, scalar), 1);
  } else if (view.element.isInteger(1)) {
    storePart(arith::ExtUIOp::create(*this, getI8Type(), scalar), 0);
  } else {
    storePart(scalar, 0);
  }
}

Value KernelBuilder::loadVector(const View &view, ArrayRef<Index> position,
                                int64_t count) {
  auto type = VectorType::get(count, view.element);
  return vector::LoadOp::create(
      *this, type, view.memory, locate(view, position, 0),
      /*nontemporal=*/false,
      llvm::MaybeAlign(count * getByteSize(view.element)));
}

void KernelBuilder::storeVector(Value vector, const View &view,
                                ArrayRef<Index> position) {
  markWritten(view);
  int64_t count = cast<VectorType>(vector.getType()).getNumElements();
  vector::StoreOp::create(*this, vector, view.memory, locate(view, position, 0),
                          /*nontemporal=*/false,
                          llvm::MaybeAlign(count * getByteSize(view.element)));
}

Value KernelBuilder::shuffle(Value scalar, int64_t mask) {
  return exchange(scalar, mask, /*isMask=*/true);
}

/// `lanes` is the thread to take `scalar` from, or a mask as for `shuffle`.
Value KernelBuilder::exchange(Value scalar, Index lanes, bool isMask) {
  auto narrow = [&](Index word) -> Value {
    return createOrFold<arith::IndexCastUIOp>(getI32Type(),
                                              word.materialize(*this));
  };
  auto move = [&](Index word) -> Index {
    Value half = narrow(word), other = narrow(lanes),
          width = narrow(kWarpThreads);
    half = gpu::ShuffleOp::create(*this, half, other, width,
                                  isMask ? gpu::ShuffleMode::XOR
                                         : gpu::ShuffleMode::IDX)
               .getShuffleResult();
    return {*this,
            Value(arith::IndexCastUIOp::create(*this, getIndexType(), half))};
  };
  SmallVector<Value> words;
  appendWords(*this, scalar, words);
  bool isWide =
      scalar.getType().isIndex() ||
      getByteSize(scalar.getType()) > 4 * static_cast<int64_t>(words.size());
  constexpr int64_t kHalf = int64_t{1} << 32;
  for (Value &word : words) {
    Index whole = move({*this, word});
    if (isWide)
      whole = whole + move(Index(*this, word) / kHalf) * kHalf;
    word = whole.materialize(*this);
  }
  ArrayRef<Value> rest = words;
  return takeScalar(*this, scalar.getType(), rest);
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

void KernelBuilder::copy(Operation *op, function_ref<void(Block &)> fill) {
  auto getPosition = [&](ValueRange indices) {
    return llvm::map_to_vector(indices,
                               [&](Value index) { return getIndex(index); });
  };
  if (auto read = dyn_cast<memref::LoadOp>(op)) {
    View view = getView(read.getMemRef());
    return map(read, load(view, getPosition(read.getIndices())));
  }
  if (auto write = dyn_cast<memref::StoreOp>(op)) {
    View view = getView(write.getMemRef());
    Value scalar = get(write.getValue());
    return store(scalar, view, getPosition(write.getIndices()));
  }
  if (auto update = dyn_cast<memref::AtomicRMWOp>(op)) {
    View view = getView(update.getMemref());
    markWritten(view);
    Value place = locate(view, getPosition(update.getIndices()), 0);
    memref::AtomicRMWOp::create(*this, update.getKind(), get(update.getValue()),
                                view.memory, place);
    return;
  }
  if (auto dim = dyn_cast<memref::DimOp>(op))
    return map(dim, getView(dim.getSource())
                        .sizes[*dim.getConstantIndex()]
                        .materialize(*this));
  // The emitter of a `linalg` op has said what its indices are.
  if (isa<linalg::IndexOp>(op))
    return;

  for (Value operand : op->getOperands())
    get(operand);
  Operation *made = cloneWithoutRegions(*op, scalars);
  InsertionGuard guard(*this);
  for (auto [from, to] : llvm::zip(op->getRegions(), made->getRegions())) {
    for (Block &block : from) {
      Block *target = createBlock(&to);
      for (BlockArgument argument : block.getArguments())
        map(argument, target->addArgument(argument.getType(), getLoc()));
      if (fill)
        fill(block);
      else
        for (Operation &nested : block)
          copy(&nested);
    }
  }
}

Value KernelBuilder::compare(arith::CmpIPredicate predicate, Index lhs,
                             Index rhs) {
  Value left = lhs.materialize(*this), right = rhs.materialize(*this);
  return createOrFold<arith::CmpIOp>(predicate, left, right);
}

Value KernelBuilder::both(Value lhs, Value rhs) {
  return createOrFold<arith::AndIOp>(lhs, rhs);
}

void KernelBuilder::when(Value condition, function_ref<void()> body) {
  if (matchPattern(condition, m_One()))
    return body();
  auto branch = scf::IfOp::create(*this, condition, /*withElseRegion=*/false);
  InsertionGuard guard(*this);
  setInsertionPointToStart(branch.thenBlock());
  body();
}

Value KernelBuilder::when(Value condition, function_ref<Value()> body,
                          Value otherwise) {
  return whenAll(condition, [&] { return Values{body()}; }, otherwise)[0];
}

KernelBuilder::Values KernelBuilder::whenAll(Value condition,
                                             function_ref<Values()> body,
                                             ValueRange otherwise) {
  if (matchPattern(condition, m_One()))
    return body();
  auto branch = scf::IfOp::create(*this, otherwise.getTypes(), condition,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  InsertionGuard guard(*this);
  setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(*this, body());
  setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(*this, otherwise);
  return branch.getResults();
}

KernelBuilder::Values
KernelBuilder::loop(Index begin, Index end, Index step, ValueRange initial,
                    function_ref<Values(Index, ValueRange)> body) {
  if (begin.is(0) && end.is(1))
    return body(0, initial);
  if (begin.is(0) && end.is(0))
    return initial;
  Values bounds;
  for (Index bound : {begin, end, step})
    bounds.push_back(bound.materialize(*this));
  return scf::ForOp::create(
             *this, bounds[0], bounds[1], bounds[2], initial,
             [&](OpBuilder &, Location, Value counter, ValueRange carried) {
               scf::YieldOp::create(*this, body({*this, counter}, carried));
             })
      .getResults();
}

void KernelBuilder::loop(Index begin, Index end, Index step,
                         function_ref<void(Index)> body) {
  loop(begin, end, step, {}, [&](Index counter, ValueRange) {
    body(counter);
    return Values();
  });
}

void KernelBuilder::barrier() { gpu::BarrierOp::create(*this); }
