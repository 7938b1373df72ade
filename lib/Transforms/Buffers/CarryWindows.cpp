//===- CarryWindows.cpp - Carry a part of a buffer through a loop ---------===//

#include "PassDetail.h"

#include "spool/Analysis/Loops.h"
#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/Transforms/Passes.h"

#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/DialectConversion.h"

namespace spool {
#define GEN_PASS_DEF_CARRYWINDOWSPASS
#include "spool/Transforms/Buffers/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-carry-windows"
ALWAYS_ENABLED_STATISTIC(numWindows, "Tensors that are carried as windows");

/// If `op` puts a tensor into a filled one that is longer along just one axis,
/// as a pad and the gradient of a slice do: that axis. Its operands may have
/// become tuples.
static std::optional<unsigned> matchPad(Operation *op) {
  auto insert = dyn_cast_or_null<tensor::InsertSliceOp>(op);
  auto fill =
      insert ? op->getOperand(1).getDefiningOp<linalg::FillOp>() : nullptr;
  auto blank =
      fill ? fill.getOutputs()[0].getDefiningOp<tensor::EmptyOp>() : nullptr;
  if (!blank || !insert.hasUnitStride())
    return std::nullopt;
  SmallVector<unsigned> longer;
  for (auto [dim, part, whole] :
       llvm::enumerate(insert.getMixedSizes(), blank.getMixedSizes()))
    if (!isEqualConstantIntOrValue(part, whole))
      longer.push_back(dim);
  return longer.size() == 1 ? std::optional(longer[0]) : std::nullopt;
}

static bool isExtension(Value version) {
  return version.getDefiningOp<tensor::ConcatOp>() ||
         matchPad(version.getDefiningOp());
}

/// Whether the user of `use` gives the same tensor with other bounds, or with a
/// part replaced. Only the unknown sizes of `carried` may change.
static bool isStep(OpOperand &use, RankedTensorType carried) {
  Operation *op = use.getOwner();
  if (auto concat = dyn_cast<tensor::ConcatOp>(op))
    return carried.isDynamicDim(concat.getDim());
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
    return slice.hasUnitStride();
  if (std::optional<unsigned> axis = matchPad(op))
    return use.getOperandNumber() == 0 && carried.isDynamicDim(*axis);
  if (isa<tensor::InsertOp, tensor::InsertSliceOp>(op))
    return use.getOperandNumber() == 1;
  return isa<tensor::CastOp>(op);
}

/// The values through which `carried` comes back to itself in the next step of
/// its loop, and those that must have the same type as one of them.
static DenseSet<Value> findVersions(BlockArgument carried) {
  Operation *loop = carried.getOwner()->getParentOp();
  auto type = cast<RankedTensorType>(carried.getType());
  DenseMap<Value, SmallVector<Value, 2>> sources;
  SmallVector<Value> pending{carried};
  while (!pending.empty()) {
    Value version = pending.pop_back_val();
    for (OpOperand &use : version.getUses()) {
      if (!loop->isProperAncestor(use.getOwner()))
        continue;
      SmallVector<Value, 2> successors = getSuccessorValues(use);
      if (isStep(use, type))
        successors = use.getOwner()->getResults();
      for (Value next : successors) {
        auto nextType = dyn_cast<RankedTensorType>(next.getType());
        if (!nextType || !tensor::preservesStaticInformation(type, nextType))
          continue;
        if (!sources.contains(next) && next != carried)
          pending.push_back(next);
        sources[next].push_back(version);
      }
    }
  }
  DenseSet<Value> versions;
  pending = {carried};
  while (!pending.empty())
    for (Value source : sources.lookup(pending.pop_back_val()))
      if (versions.insert(source).second)
        pending.push_back(source);
  loop->walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands()) {
      SmallVector<Value, 2> tied = getSuccessorValues(use);
      if (llvm::any_of(tied,
                       [&](Value each) { return versions.contains(each); }))
        versions.insert_range(tied);
    }
  });
  return versions;
}

namespace {
struct Window {
  Value buffer;
  SmallVector<OpFoldResult> offsets;
  SmallVector<OpFoldResult> sizes;
};

/// Replaces the versions of one carried tensor by windows. A loop or a branch
/// passes a window as a tuple, which is split once all tensors are done.
class WindowCarrier {
public:
  WindowCarrier(BlockArgument carried, DenseSet<Value> versions)
      : loop(carried.getOwner()->getParentOp()),
        type(cast<RankedTensorType>(carried.getType())),
        versions(std::move(versions)), builder(loop->getLoc(), loop),
        unitStrides(type.getRank(), builder.getIndexAttr(1)) {}

  void run();

private:
  Value toValue(OpFoldResult index) {
    return getValueOrCreateConstantIndexOp(builder, builder.getLoc(), index);
  }
  template <typename OpTy>
  Value compute(OpFoldResult lhs, OpFoldResult rhs) {
    return builder.createOrFold<OpTy>(toValue(lhs), toValue(rhs));
  }
  SmallVector<OpFoldResult> shift(ArrayRef<OpFoldResult> offsets,
                                  const Window &window);

  Window makeWhole(Value buffer);
  Value pack(const Window &window);
  void unpack(Value version);
  Value read(const Window &window);
  Value write(Value part, const Window &window);

  Value findLatestBuffer(Operation *op);
  Window enter(OpOperand &use);
  void replaceUse(OpOperand &use);
  Window makeRoom(const Window &window, unsigned axis, Value ahead, Value size);
  Window extend(const Window &old, unsigned axis, ValueRange parts,
                size_t base);
  Window pad(const Window &old, unsigned axis, tensor::InsertSliceOp insert);
  Window takeStep(OpOperand &base);

  Operation *loop;
  RankedTensorType type;
  DenseSet<Value> versions;
  ImplicitLocOpBuilder builder;
  SmallVector<OpFoldResult> unitStrides;
  /// With the types that the versions had.
  DenseMap<Value, std::pair<Window, Type>> windows;
};
} // namespace

SmallVector<OpFoldResult> WindowCarrier::shift(ArrayRef<OpFoldResult> offsets,
                                               const Window &window) {
  SmallVector<OpFoldResult> shifted;
  for (auto [offset, origin] : llvm::zip_equal(offsets, window.offsets))
    shifted.push_back(isZeroInteger(origin)
                          ? offset
                          : compute<arith::AddIOp>(origin, offset));
  return shifted;
}

Window WindowCarrier::makeWhole(Value buffer) {
  return {buffer,
          SmallVector<OpFoldResult>(type.getRank(), builder.getIndexAttr(0)),
          tensor::getMixedSizes(builder, builder.getLoc(), buffer)};
}

Value WindowCarrier::pack(const Window &window) {
  SmallVector<Value> fields{window.buffer};
  for (unsigned dim : llvm::seq<unsigned>(type.getRank()))
    if (type.isDynamicDim(dim))
      fields.append({toValue(window.offsets[dim]), toValue(window.sizes[dim])});
  return UnrealizedConversionCastOp::create(
             builder, builder.getTupleType(ValueRange(fields).getTypes()),
             fields)
      .getResult(0);
}

void WindowCarrier::unpack(Value version) {
  SmallVector<Type> types(1 + (2 * type.getNumDynamicDims()),
                          builder.getIndexType());
  types[0] = type;
  builder.setInsertionPointAfterValue(version);
  auto &[window, oldType] = windows[version];
  oldType = version.getType();
  version.setType(builder.getTupleType(types));
  auto field = UnrealizedConversionCastOp::create(builder, types, version)
                   ->result_begin();
  window.buffer = *field++;
  for (int64_t size : type.getShape()) {
    bool isKnown = ShapedType::isStatic(size);
    window.offsets.push_back(isKnown ? OpFoldResult(builder.getIndexAttr(0))
                                     : OpFoldResult(*field++));
    window.sizes.push_back(isKnown ? OpFoldResult(builder.getIndexAttr(size))
                                   : OpFoldResult(*field++));
  }
}

Value WindowCarrier::read(const Window &window) {
  return tensor::ExtractSliceOp::create(builder, window.buffer, window.offsets,
                                        window.sizes, unitStrides);
}

/// Gives the buffer with `part` at the window's offsets.
Value WindowCarrier::write(Value part, const Window &window) {
  return tensor::InsertSliceOp::create(
      builder, part, window.buffer, window.offsets,
      tensor::getMixedSizes(builder, builder.getLoc(), part), unitStrides);
}

/// Taking over from an earlier one would count as reading it after a write.
Value WindowCarrier::findLatestBuffer(Operation *op) {
  while (op != loop) {
    Operation *previous = op->getPrevNode();
    for (Value value : previous ? ValueRange(previous->getResults())
                                : op->getBlock()->getArguments())
      if (versions.contains(value))
        return windows[value].first.buffer;
    op = previous ? previous : op->getParentOp();
  }
  return {};
}

/// The window for another tensor that becomes a version through `use`.
Window WindowCarrier::enter(OpOperand &use) {
  Value buffer = buildCast(builder, builder.getLoc(), use.get(), type);
  Value old = findLatestBuffer(use.getOwner());
  // Only a buffer of its own is sure to be writable, and to have no gaps.
  if (old || llvm::any_of(versions, isExtension))
    buffer = bufferization::AllocTensorOp::create(builder, type, ValueRange(),
                                                  buffer);
  Window window = makeWhole(buffer);
  if (old)
    window.buffer = rt::TakeOverOp::create(builder, old, buffer);
  return window;
}

/// For any use but as the base of a step.
void WindowCarrier::replaceUse(OpOperand &use) {
  Operation *user = use.getOwner();
  builder.setInsertionPoint(user);
  SmallVector<Value, 2> successors = getSuccessorValues(use);
  if (!successors.empty() && versions.contains(successors[0])) {
    use.set(pack(versions.contains(use.get()) ? windows[use.get()].first
                                              : enter(use)));
    return;
  }
  if (!versions.contains(use.get()))
    return;
  auto [window, oldType] = windows[use.get()];
  // If the part is read after a write, bufferization then copies no more.
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(user)) {
    Value part = tensor::ExtractSliceOp::create(
        builder, slice.getType(), window.buffer,
        shift(slice.getMixedOffsets(), window), slice.getMixedSizes(),
        slice.getMixedStrides());
    slice.replaceAllUsesWith(part);
  }
  // A kernel's body must stay scalar.
  for (Operation *parent = user->getParentOp();
       parent != window.buffer.getParentBlock()->getParentOp();
       parent = parent->getParentOp())
    if (!isa<scf::ForOp, scf::IfOp, scf::WhileOp>(parent))
      builder.setInsertionPoint(parent);
  use.set(buildCast(builder, builder.getLoc(), read(window), oldType));
}

/// Gives a window of `size` along `axis`, with the old one `ahead` rows into
/// it.
Window WindowCarrier::makeRoom(const Window &window, unsigned axis, Value ahead,
                               Value size) {
  using arith::CmpIPredicate;
  Value start = compute<arith::SubIOp>(window.offsets[axis], ahead);
  Value last = compute<arith::SubIOp>(
      tensor::getMixedSize(builder, builder.getLoc(), window.buffer, axis),
      size);
  OpFoldResult zero = builder.getIndexAttr(0), two = builder.getIndexAttr(2);
  Value fits = compute<arith::AndIOp>(
      builder.createOrFold<arith::CmpIOp>(CmpIPredicate::sge, start,
                                          toValue(zero)),
      builder.createOrFold<arith::CmpIOp>(CmpIPredicate::sle, start, last));
  // Rows without elements may be as many as an index can count.
  Value spare = compute<arith::MinSIOp>(
      compute<arith::DivSIOp>(size, two),
      compute<arith::SubIOp>(builder.getIndexAttr(INT64_MAX), size));
  // What is prepended to may be appended to as well.
  SmallVector<OpFoldResult> origin(type.getRank(), zero);
  if (!isZeroInteger(ahead))
    origin[axis] = compute<arith::DivSIOp>(spare, two);

  auto branch = scf::IfOp::create(builder, type, fits, /*withElseRegion=*/true);
  builder.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(builder, window.buffer);
  builder.setInsertionPointToEnd(branch.elseBlock());
  Window moved{nullptr, origin, window.sizes};
  moved.offsets[axis] = compute<arith::AddIOp>(origin[axis], ahead);
  SmallVector<Value> capacity;
  for (unsigned dim : llvm::seq<unsigned>(type.getRank()))
    if (type.isDynamicDim(dim))
      capacity.push_back(dim == axis ? compute<arith::AddIOp>(size, spare)
                                     : toValue(window.sizes[dim]));
  moved.buffer = tensor::EmptyOp::create(builder, type, capacity);
  scf::YieldOp::create(builder, write(read(window), moved));
  builder.setInsertionPointAfter(branch);

  Window roomy = window;
  roomy.buffer =
      rt::TakeOverOp::create(builder, window.buffer, branch.getResult(0));
  roomy.offsets[axis] = start;
  roomy.sizes[axis] = size;
  for (unsigned dim : llvm::seq<unsigned>(type.getRank()))
    if (type.isDynamicDim(dim))
      roomy.offsets[dim] = builder.createOrFold<arith::SelectOp>(
          fits, toValue(roomy.offsets[dim]), toValue(origin[dim]));
  return roomy;
}

/// `old` stands for the part at the position `base`.
Window WindowCarrier::extend(const Window &old, unsigned axis, ValueRange parts,
                             size_t base) {
  SmallVector<Value> starts{toValue(builder.getIndexAttr(0))};
  for (auto [number, part] : llvm::enumerate(parts))
    starts.push_back(compute<arith::AddIOp>(
        starts.back(),
        number == base
            ? old.sizes[axis]
            : tensor::getMixedSize(builder, builder.getLoc(), part, axis)));
  Window whole = makeRoom(old, axis, starts[base], starts.back());
  for (auto [number, part] : llvm::enumerate(parts)) {
    if (number == base)
      continue;
    Window place = whole;
    place.offsets[axis] =
        compute<arith::AddIOp>(whole.offsets[axis], starts[number]);
    whole.buffer = write(part, place);
  }
  return whole;
}

Window WindowCarrier::pad(const Window &old, unsigned axis,
                          tensor::InsertSliceOp insert) {
  auto fill = insert.getDest().getDefiningOp<linalg::FillOp>();
  SmallVector<OpFoldResult> sizes =
      fill.getOutputs()[0].getDefiningOp<tensor::EmptyOp>().getMixedSizes();
  OpFoldResult ahead = insert.getMixedOffsets()[axis];
  Value behind = compute<arith::SubIOp>(
      sizes[axis], compute<arith::AddIOp>(ahead, old.sizes[axis]));
  auto buildRows = [&](OpFoldResult count) {
    sizes[axis] = count;
    Value blank =
        tensor::EmptyOp::create(builder, sizes, type.getElementType());
    return linalg::FillOp::create(builder, fill.getInputs(), blank)
        .getResult(0);
  };
  return extend(old, axis, {buildRows(ahead), old.buffer, buildRows(behind)},
                /*base=*/1);
}

Window WindowCarrier::takeStep(OpOperand &base) {
  Operation *op = base.getOwner();
  builder.setInsertionPoint(op);
  Window window = windows[base.get()].first;
  if (auto concat = dyn_cast<tensor::ConcatOp>(op))
    return extend(window, concat.getDim(), concat.getInputs(),
                  base.getOperandNumber());
  if (std::optional<unsigned> axis = matchPad(op))
    return pad(window, *axis, cast<tensor::InsertSliceOp>(op));
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
    return {window.buffer, shift(slice.getMixedOffsets(), window),
            slice.getMixedSizes()};
  if (auto insert = dyn_cast<tensor::InsertSliceOp>(op))
    window.buffer = tensor::InsertSliceOp::create(
        builder, insert.getSource(), window.buffer,
        shift(insert.getMixedOffsets(), window), insert.getMixedSizes(),
        insert.getMixedStrides());
  if (auto insert = dyn_cast<tensor::InsertOp>(op))
    window.buffer = tensor::InsertOp::create(
        builder, insert.getScalar(), window.buffer,
        getValueOrCreateConstantIndexOp(
            builder, builder.getLoc(),
            shift(getAsOpFoldResult(insert.getIndices()), window)));
  return window;
}

void WindowCarrier::run() {
  auto isStepOp = [&](Operation *op) {
    return op->getNumRegions() == 0 && op->getNumResults() == 1 &&
           versions.contains(op->getResult(0));
  };
  auto listOps = [&] {
    SmallVector<Operation *> ops;
    loop->walk<WalkOrder::PreOrder>([&](Operation *op) { ops.push_back(op); });
    return ops;
  };
  SmallVector<Operation *> steps = llvm::filter_to_vector(listOps(), isStepOp);
  // The reads of the last version must come before a step writes to its buffer.
  for (Operation *step : llvm::reverse(steps))
    step->moveBefore(findFirstUser(step->getResults(), step->getBlock()));

  SmallVector<Operation *> ops = listOps();
  SmallVector<OpOperand *> laterUses;
  for (Value result : loop->getResults())
    if (versions.contains(result))
      llvm::append_range(laterUses, llvm::make_pointer_range(result.getUses()));
  for (Operation *op : ops) {
    builder.setLoc(op->getLoc());
    OpOperand *base = nullptr;
    for (OpOperand &use : op->getOpOperands()) {
      if (!base && isStepOp(op) && versions.contains(use.get()) &&
          isStep(use, type))
        base = &use;
      else
        replaceUse(use);
    }
    if (base) {
      Window window = takeStep(*base);
      windows[op->getResult(0)] = {window, op->getResult(0).getType()};
      continue;
    }
    SmallVector<Value> passed(op->getResults());
    for (Region &region : op->getRegions())
      llvm::append_range(passed, region.getArguments());
    for (Value value : passed)
      if (versions.contains(value))
        unpack(value);
  }
  for (OpOperand *use : laterUses)
    replaceUse(*use);
  for (Operation *step : llvm::reverse(steps))
    step->erase();
}

static LogicalResult splitTuples(func::FuncOp function) {
  TypeConverter types;
  types.addConversion([](Type type) { return type; });
  types.addConversion([](TupleType tuple, SmallVectorImpl<Type> &fields) {
    tuple.getFlattenedTypes(fields);
    return success();
  });
  auto cast = [](OpBuilder &builder, TypeRange results, ValueRange inputs,
                 Location loc) -> SmallVector<Value> {
    return UnrealizedConversionCastOp::create(builder, loc, results, inputs)
        .getResults();
  };
  types.addTargetMaterialization(cast);
  types.addSourceMaterialization(
      [&](OpBuilder &builder, Type result, ValueRange inputs, Location loc) {
        return cast(builder, result, inputs, loc)[0];
      });
  ConversionTarget target(*function.getContext());
  RewritePatternSet patterns(function.getContext());
  scf::populateSCFStructuralTypeConversionsAndLegality(types, patterns, target);
  return applyPartialConversion(function, target, std::move(patterns));
}

namespace {
struct CarryWindows : spool::impl::CarryWindowsPassBase<CarryWindows> {
  void runOnOperation() override {
    // An outer loop's window goes through the loops in it.
    SmallVector<BlockArgument> carried;
    getOperation().walk<WalkOrder::PreOrder>([&](LoopLikeOpInterface loop) {
      llvm::append_range(carried, loop.getRegionIterArgs());
    });
    bool hasChanged = false;
    for (BlockArgument argument : carried) {
      auto type = dyn_cast<RankedTensorType>(argument.getType());
      if (!type || type.hasStaticShape())
        continue;
      DenseSet<Value> versions = findVersions(argument);
      if (llvm::none_of(versions, [](Value version) {
            return isExtension(version) ||
                   version.getDefiningOp<tensor::ExtractSliceOp>();
          }))
        continue;
      explain(
          argument.getOwner()->getParentOp()->getLoc(), "window",
          "carried as a window: slicing and extending it copy only new rows");
      WindowCarrier(argument, std::move(versions)).run();
      hasChanged = true;
      ++numWindows;
    }
    if (!hasChanged)
      return;
    OpPassManager cleanUp(func::FuncOp::getOperationName());
    cleanUp.addPass(createReconcileUnrealizedCastsPass());
    addCleanUp(cleanUp);
    if (failed(splitTuples(getOperation())) ||
        failed(runPipeline(cleanUp, getOperation())))
      signalPassFailure();
  }
};
} // namespace
