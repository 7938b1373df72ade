//===- SparseTerms.cpp - Tensors that are zero but for parts --------------===//
//
// The gradient of reading a part of a tensor is as large as all of it: zeros,
// with that part's gradient put in.
//
//===----------------------------------------------------------------------===//

#include "SparseTerms.h"

#include "PassDetail.h"

using namespace mlir;
using namespace spool;

using linalg::GenericOp;

bool spool::isZeros(Value tensor) {
  if (auto fill = tensor.getDefiningOp<linalg::FillOp>())
    tensor = fill.getInputs()[0];
  if (auto pair = tensor.getDefiningOp<complex::ConstantOp>())
    return llvm::all_of(pair.getValue().getAsValueRange<FloatAttr>(),
                        std::mem_fn(&APFloat::isZero));
  return matchPattern(tensor, m_AnyZeroFloat()) ||
         matchPattern(tensor, m_Zero());
}

static bool isAddition(Operation *op) {
  return isa_and_present<arith::AddFOp, arith::AddIOp, complex::AddOp>(op);
}

/// The kernel behind `tensor`, if it computes each element from its inputs
/// alone.
static GenericOp matchElementwise(Value tensor) {
  auto kernel = tensor.getDefiningOp<GenericOp>();
  return kernel && kernel.getNumResults() == 1 &&
                 kernel.getIndexingMapsArray().back().isIdentity() &&
                 kernel.getRegionOutputArgs()[0].use_empty() &&
                 llvm::all_of(kernel.getOperandTypes(),
                              llvm::IsaPred<RankedTensorType>)
             ? kernel
             : nullptr;
}

GenericOp spool::matchSum(Value tensor) {
  GenericOp kernel = matchElementwise(tensor);
  if (!kernel || kernel.getNumDpsInputs() < 2 ||
      !llvm::all_of(kernel.getIndexingMapsArray(),
                    std::mem_fn(&AffineMap::isIdentity)))
    return {};
  // With one addition fewer than inputs, and each value used once, it is a
  // tree.
  Block *body = kernel.getBody();
  auto hasOneUse = [](Value value) { return value.hasOneUse(); };
  bool isTree = llvm::hasNItems(*body, kernel.getNumDpsInputs()) &&
                llvm::all_of(kernel.getRegionInputArgs(), hasOneUse) &&
                llvm::all_of(body->without_terminator(), [](Operation &op) {
                  return isAddition(&op) && op.hasOneUse();
                });
  return isTree ? kernel : nullptr;
}

std::optional<SmallVector<unsigned>> spool::matchTranspose(Value tensor) {
  GenericOp kernel = matchElementwise(tensor);
  if (!kernel || kernel.getNumDpsInputs() != 1 ||
      kernel.getBody()->getTerminator()->getOperand(0) !=
          kernel.getBody()->getArgument(0))
    return std::nullopt;
  AffineMap map = kernel.getIndexingMapsArray().front();
  if (!map.isPermutation())
    return std::nullopt;
  return llvm::to_vector(
      llvm::map_range(llvm::seq(map.getNumResults()),
                      [&](unsigned dim) { return map.getDimPosition(dim); }));
}

Value spool::getReshapeSource(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (!isa_and_present<tensor::CastOp, tensor::CollapseShapeOp,
                       tensor::ExpandShapeOp, tensor::ReshapeOp>(op) ||
      !isa<RankedTensorType>(op->getOperand(0).getType()) ||
      !isa<RankedTensorType>(tensor.getType()))
    return {};
  return op->getOperand(0);
}

std::optional<PartialSum> PartialSum::match(Value tensor) {
  Operation *insert = tensor.getDefiningOp();
  if (!isa_and_present<tensor::InsertOp, tensor::InsertSliceOp>(insert))
    return std::nullopt;
  Value sum = insert->getOperand(0), base = insert->getOperand(1);
  SmallVector<Value, 2> terms;
  if (GenericOp kernel = matchSum(sum))
    terms = kernel.getInputs();
  else if (isa<tensor::InsertOp>(insert) && isAddition(sum.getDefiningOp()))
    terms = sum.getDefiningOp()->getOperands();
  if (terms.size() != 2 || !hasOneReader(sum))
    return std::nullopt;
  for (size_t side : {0, 1}) {
    Operation *extract = terms[side].getDefiningOp();
    if (!extract || !hasOneReader(terms[side]) ||
        !isa<tensor::ExtractOp, tensor::ExtractSliceOp>(extract) ||
        extract->getOperand(0) != base)
      continue;
    auto slice = dyn_cast<tensor::ExtractSliceOp>(extract);
    if (slice ? slice.isSameAs(cast<OffsetSizeAndStrideOpInterface>(insert),
                               isEqualConstantIntOrValue)
              : llvm::equal(extract->getOperands(),
                            insert->getOperands().drop_front()))
      return PartialSum{base, terms[1 - side], extract, insert};
  }
  return std::nullopt;
}

bool spool::isOnlyReadBy(Value tensor, ArrayRef<OpOperand *> uses) {
  return llvm::all_of(tensor.getUses(), [&](OpOperand &use) {
    return isa<tensor::DimOp>(use.getOwner()) || llvm::is_contained(uses, &use);
  });
}

bool spool::hasOneReader(Value tensor) {
  return llvm::hasSingleElement(
      llvm::make_filter_range(tensor.getUsers(), [](Operation *user) {
        return !isa<tensor::DimOp>(user);
      }));
}

OpOperand &spool::getStart(OpResult result) {
  if (auto loop = dyn_cast<scf::ForOp>(result.getOwner()))
    return loop.getInitsMutable()[result.getResultNumber()];
  auto loop = cast<scf::WhileOp>(result.getOwner());
  Value passed = loop.getConditionOp().getArgs()[result.getResultNumber()];
  return loop->getOpOperand(cast<BlockArgument>(passed).getArgNumber());
}

int64_t spool::countTrips(Operation *loop) {
  auto counted = dyn_cast<scf::ForOp>(loop);
  std::optional<APInt> trips =
      counted ? counted.getStaticTripCount() : std::nullopt;
  return trips ? static_cast<int64_t>(trips->getLimitedValue(INT64_MAX))
               : INT64_MAX;
}

OpResult SparseTerms::findAccumulator(Value sum) {
  OpResult outermost;
  for (Operation *loop = sum.getParentBlock()->getParentOp();
       isa<scf::ForOp, scf::IfOp, scf::WhileOp>(loop);
       loop = loop->getParentOp()) {
    // Follow the total to the end of its block.
    OpOperand *end = nullptr;
    while (sum && !end) {
      Value total = std::exchange(sum, nullptr);
      for (OpOperand &use : total.getUses()) {
        Operation *user =
            total.getParentBlock()->findAncestorOpInBlock(*use.getOwner());
        if (user->hasTrait<OpTrait::IsTerminator>())
          end = &use;
        for (Value next : user->getResults())
          if (getPrevious(next) == total ||
              (isSparse(total) && (matchSum(next) || matchTranspose(next) ||
                                   getReshapeSource(next))))
            sum = next;
      }
    }
    if (!end || !isa<scf::YieldOp>(end->getOwner()))
      break;
    auto results =
        llvm::make_filter_range(loop->getResults(), [&](OpResult result) {
          if (!isa<scf::WhileOp>(loop))
            return result.getResultNumber() == end->getOperandNumber();
          return accumulates(result) &&
                 getStart(result).getOperandNumber() == end->getOperandNumber();
        });
    if (results.empty() ||
        (!isa<scf::IfOp>(loop) && !accumulates(*results.begin())))
      break;
    sum = *results.begin();
    if (!isa<scf::IfOp>(loop))
      outermost = cast<OpResult>(sum);
  }
  return outermost;
}

/// Whether each step of a loop only adds sparse terms to what becomes `result`.
bool SparseTerms::accumulates(OpResult result) {
  unsigned number = result.getResultNumber();
  Value carried;
  if (auto loop = dyn_cast<scf::ForOp>(result.getOwner())) {
    carried = loop.getRegionIterArg(number);
  } else if (auto loop = dyn_cast<scf::WhileOp>(result.getOwner())) {
    OpOperand &passed = loop.getConditionOp().getArgsMutable()[number];
    auto tested = dyn_cast<BlockArgument>(passed.get());
    if (!tested || tested.getOwner() != loop.getBeforeBody() ||
        !isOnlyReadBy(tested, &passed))
      return false;
    carried = loop.getAfterArguments()[number];
    number = tested.getArgNumber();
  } else {
    return false;
  }
  Uses uses{&carried.getParentBlock()->getTerminator()->getOpOperand(number)};
  return goBack(uses[0]->get(), *carried.getParentRegion(), uses) == carried &&
         isOnlyReadBy(carried, uses);
}

/// What the op behind `tensor` adds sparse terms to, or null. `uses` become its
/// uses of that.
Value SparseTerms::stepBack(Value tensor, Uses &uses) {
  uses.clear();
  if (std::optional<PartialSum> sum = PartialSum::match(tensor)) {
    uses = {&sum->extract->getOpOperand(0), &sum->insert->getOpOperand(1)};
    return sum->base;
  }
  if (GenericOp sum = matchSum(tensor)) {
    for (OpOperand *input : sum.getDpsInputOperands())
      if (!isSparse(input->get()))
        uses.push_back(input);
    return uses.size() == 1 ? uses[0]->get() : nullptr;
  }
  auto result = dyn_cast<OpResult>(tensor);
  if (result && countTrips(result.getOwner()) <= maxTrips &&
      accumulates(result))
    return uses.emplace_back(&getStart(result))->get();
  auto branch = tensor.getDefiningOp<scf::IfOp>();
  if (!branch)
    return {};
  Value bases[2];
  for (auto [base, region] : llvm::zip_equal(bases, branch->getRegions())) {
    Uses own{&region.front().getTerminator()->getOpOperand(
        result.getResultNumber())};
    base = goBack(own[0]->get(), region, own);
    uses.append(own);
  }
  return bases[0] == bases[1] ? bases[0] : nullptr;
}

/// `uses` are those of `tensor`, and become those of the result.
Value SparseTerms::goBack(Value tensor, Region &scope, Uses &uses) {
  while (tensor.getParentRegion() == &scope && isOnlyReadBy(tensor, uses)) {
    Uses earlier;
    Value base = stepBack(tensor, earlier);
    if (!base)
      break;
    tensor = base;
    uses = earlier;
  }
  return tensor;
}

Value SparseTerms::findBase(Value tensor, Region &scope) {
  Uses uses(llvm::make_pointer_range(tensor.getUses()));
  return goBack(tensor, scope, uses);
}

bool SparseTerms::computeIsSparse(Value term, unsigned depth) {
  if (!isa<RankedTensorType>(term.getType()) || isa<BlockArgument>(term))
    return false;
  if (isZeros(term))
    return true;
  if (!hasOneReader(term))
    return false;
  auto recurse = [&](Value part) { return isSparse(part, depth + 1); };
  Operation *op = term.getDefiningOp();
  if (getReshapeSource(term) || matchTranspose(term))
    return recurse(op->getOperand(0));
  if (GenericOp sum = matchSum(term))
    return llvm::all_of(sum.getInputs(), recurse);
  if (isa<tensor::InsertOp, tensor::InsertSliceOp>(op) &&
      isZeros(op->getOperand(1)))
    return true;
  if (isa<scf::IfOp>(op))
    return llvm::all_of(op->getRegions(), [&](Region &region) {
      return recurse(region.front().getTerminator()->getOperand(
          cast<OpResult>(term).getResultNumber()));
    });
  return isZeros(findBase(term, *term.getParentRegion()));
}

bool SparseTerms::isSparse(Value term, unsigned depth) {
  // A chain of sums or reshapes may be as long as the program.
  constexpr unsigned kMaxDepth = 64;
  if (auto found = known.find(term); found != known.end())
    return found->second;
  bool answer = depth < kMaxDepth && computeIsSparse(term, depth);
  return known[term] = answer;
}
