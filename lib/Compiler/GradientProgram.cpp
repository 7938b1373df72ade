//===- GradientProgram.cpp - Ask for the gradients of a program -----------===//

#include "GradientNames.h"

#include "spool/Analysis/Walks.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/IR/Gradients.h"
#include "spool/Dialect/IR/Guards.h"
#include "spool/Dialect/IR/Spool.h"
#include "spool/Import/Source/Binding.h"
#include "spool/Import/Source/EntryFunction.h"
#include "spool/Support/Error.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace spool;

using func::FuncOp;

namespace {
/// Each sweep moves the entry function's body into a callee of a `spool.vjp`.
/// So the model runs once, and a later sweep can use an earlier one's results.
///
/// A watched tensor may be anywhere in the model, so it gets a stand-in: an
/// argument whose values are never read, and that gets its cotangents too.
class GradientBuilder {
public:
  GradientBuilder(ImportedProgram &program, const GradientPlan &plan,
                  const ImportOptions &options);
  llvm::Error build();

private:
  Operation *getReturn() { return function.front().getTerminator(); }
  Value getResult(unsigned position) {
    return getReturn()->getOperand(position);
  }
  unsigned addResult(Value value, DictionaryAttr attributes = {});
  Value addArgument(Type type, DictionaryAttr attributes = {});
  void moveToCallee();

  llvm::Error addStandIn(size_t number);
  llvm::Expected<Value> getCotangent(const GradientPlan::Sweep &sweep,
                                     RankedTensorType type);
  llvm::Expected<Value> buildLoss(const GradientPlan::Sweep &sweep);
  Value giveShape(Value gradient, Value watched);
  llvm::Error addSweep(const GradientPlan::Sweep &sweep);
  void finish();

  ImportedProgram &program;
  const GradientPlan &plan;
  const ImportOptions &options;
  FuncOp function, callee;
  ImplicitLocOpBuilder builder;
  /// A sequence is several results.
  llvm::StringMap<SmallVector<unsigned, 1>> results;
  SmallVector<unsigned> watchedResults, standIns;
  llvm::StringMap<unsigned> cotangents;
};
} // namespace

GradientBuilder::GradientBuilder(ImportedProgram &program,
                                 const GradientPlan &plan,
                                 const ImportOptions &options)
    : program(program), plan(plan), options(options),
      function(program.function),
      builder(function.getLoc(), function.getContext()) {
  function.getContext()
      ->loadDialect<SpoolDialect, complex::ComplexDialect,
                    linalg::LinalgDialect, scf::SCFDialect>();
  SmallVector<SmallVector<unsigned, 1>> groups;
  for (unsigned position : program.outputs) {
    auto name = function.getResultAttrOfType<StringAttr>(position, kNameAttr);
    if (!name || !(name.strref().ends_with(kShapesSuffix) ||
                   name.strref().ends_with(kPresentSuffix)))
      groups.emplace_back();
    groups.back().push_back(position);
  }
  for (auto [name, group] : llvm::zip_first(plan.forward.fetches, groups))
    results[name] = group;
  for (ArrayRef<unsigned> group :
       llvm::drop_begin(groups, plan.forward.fetches.size()))
    watchedResults.push_back(group.size() == 1 ? group.front() : group[1]);
}

unsigned GradientBuilder::addResult(Value value, DictionaryAttr attributes) {
  unsigned position = function.getNumResults();
  (void)function.insertResult(position, value.getType(), attributes);
  getReturn()->insertOperands(position, value);
  return position;
}

Value GradientBuilder::addArgument(Type type, DictionaryAttr attributes) {
  (void)function.insertArgument(function.getNumArguments(), type, attributes,
                                builder.getLoc());
  return function.getArguments().back();
}

/// Leaves the entry function with an empty block.
void GradientBuilder::moveToCallee() {
  callee =
      FuncOp::create(function.getLoc(), "forward", function.getFunctionType());
  callee.setPrivate();
  callee.getBody().takeBody(function.getBody());
  SymbolTable(*program.module).insert(callee);
  builder.setInsertionPointToStart(function.addEntryBlock());
}

static llvm::Error refuse(StringRef name, const Twine &reason,
                          ErrorCode code = ErrorCode::InvalidArgument) {
  return makeError(code, "'" + name + "' " + reason);
}

llvm::Error GradientBuilder::addStandIn(size_t number) {
  StringRef name = plan.forward.watched[number];
  auto type = dyn_cast<RankedTensorType>(
      function.getResultTypes()[watchedResults[number]]);
  if (!type || !hasGradient(type))
    return refuse(name,
                  "has no gradient, since it is not a tensor of floats or "
                  "complex numbers with a known rank");
  standIns.push_back(function.getNumArguments());
  Value standIn = addArgument(type);
  for (auto mark : collectOps<CustomGradientOp>(function)) {
    auto marked = mark->getAttrOfType<IntegerAttr>(kWatchedAttr);
    if (!marked || marked.getValue() != number)
      continue;
    if (!type.hasStaticShape() && mark->getParentOp() != function)
      return refuse(name,
                    "has a dynamic shape, and is read in a branch or a loop",
                    ErrorCode::Unimplemented);
    mark->removeAttr(kWatchedAttr);
    mark.getInputsMutable().append(standIn);
  }
  return llvm::Error::success();
}

llvm::Expected<Value>
GradientBuilder::getCotangent(const GradientPlan::Sweep &sweep,
                              RankedTensorType type) {
  auto [entry, isNew] =
      cotangents.try_emplace(sweep.cotangent, function.getNumArguments());
  DType dtype = *getDType(type.getElementType(), /*isUnsigned=*/false);
  if (isNew) {
    Value argument = addArgument(
        type, getCallerAttrs(type.getContext(), sweep.cotangent, dtype)
                  .getDictionary(type.getContext()));
    auto fed = options.feeds.begin() + findFeed(options, sweep.cotangent);
    if (fed == options.feeds.end())
      return argument;
    if (llvm::Error error =
            chooseInputType(fed->name,
                            describeArgument(function, entry->second),
                            fed->type, options.dynamic)
                .takeError())
      return error;
  }
  Value argument = function.getArgument(entry->second);
  if (getElementTypeOrSelf(argument) != type.getElementType() ||
      failed(verifyCompatibleShape(argument.getType(), type)))
    return refuse(sweep.cotangent, "is the cotangent of outputs of two types");
  return buildCheckedCast(builder, builder.getLoc(), argument, type);
}

/// A scalar whose gradient is the one that is asked for.
llvm::Expected<Value>
GradientBuilder::buildLoss(const GradientPlan::Sweep &sweep) {
  ArrayRef<unsigned> group = results.at(sweep.output);
  Value output = getResult(group.front());
  if (!hasGradient(output.getType()) || group.size() > 1)
    return refuse(sweep.output, "has no gradient, since it is not a tensor of "
                                "floats or complex numbers");
  builder.setInsertionPoint(getReturn());
  Location loc = builder.getLoc();
  if (auto open = dyn_cast<UnrankedTensorType>(output.getType())) {
    auto fed = options.feeds.begin() + findFeed(options, sweep.cotangent);
    bool isGiven = fed != options.feeds.end() && fed->type && fed->type->shape;
    if (!isGiven && !sweep.cotangent.empty())
      return refuse(sweep.cotangent,
                    "needs a type, since the rank of its output is not known",
                    ErrorCode::Unimplemented);
    SmallVector<int64_t> sizes(isGiven ? fed->type->shape->size() : 0,
                               ShapedType::kDynamic);
    output = buildCheckedCast(builder, loc, output, open.clone(sizes));
  }
  auto type = cast<RankedTensorType>(output.getType());
  Type element = type.getElementType();
  if (sweep.cotangent.empty()) {
    if (!type.hasStaticShape() || type.getNumElements() != 1)
      return refuse(sweep.output, "is not a scalar, so name a cotangent, as in "
                                  "grad(OUT,WRT,COTANGENT)");
    return tensor::ExtractOp::create(
        builder, buildReshape(builder, loc, output, {}), ValueRange());
  }
  llvm::Expected<Value> cotangent = getCotangent(sweep, type);
  if (!cotangent)
    return cotangent;
  for (int64_t dim : llvm::seq(type.getRank()))
    buildCheckEqual(
        builder, NameLoc::get(builder.getStringAttr(sweep.cotangent)),
        builder.createOrFold<tensor::DimOp>(*cotangent, dim),
        builder.createOrFold<tensor::DimOp>(output, dim),
        "has size {} in dimension " + Twine(dim) + ", where its output has {}");
  AffineMap each = builder.getMultiDimIdentityMap(type.getRank());
  Operation *sum = buildKernel(
      builder, loc, {output, *cotangent},
      buildSplat(builder, loc, {}, buildZero(builder, loc, element)),
      {each, each, each.getSubMap({})},
      [&](OpBuilder &body, ValueRange scalars) {
        Value term;
        if (isa<ComplexType>(element))
          term = complex::MulOp::create(
              body, loc, scalars[0],
              complex::ConjOp::create(body, loc, scalars[1]));
        else
          term = arith::MulFOp::create(body, loc, scalars[0], scalars[1]);
        return buildAdd(body, loc, scalars[2], term);
      });
  return tensor::ExtractOp::create(builder, sum->getResult(0), ValueRange());
}

/// A stand-in that gets no cotangent has zeros of its own, empty shape.
Value GradientBuilder::giveShape(Value gradient, Value watched) {
  auto type = cast<RankedTensorType>(gradient.getType());
  if (type.hasStaticShape())
    return gradient;
  Location loc = builder.getLoc();
  int64_t dim = llvm::find(type.getShape(), ShapedType::kDynamic) -
                type.getShape().begin();
  Value isEmpty =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                            tensor::DimOp::create(builder, gradient, dim),
                            arith::ConstantIndexOp::create(builder, 0));
  auto buildZeros = [&](OpBuilder &inner, Location) {
    Value zeros =
        buildSplat(inner, loc, tensor::getMixedSizes(inner, loc, watched),
                   buildZero(inner, loc, type.getElementType()));
    scf::YieldOp::create(inner, loc, buildCast(inner, loc, zeros, type));
  };
  return scf::IfOp::create(builder, isEmpty, buildZeros,
                           [&](OpBuilder &inner, Location) {
                             scf::YieldOp::create(inner, loc, gradient);
                           })
      .getResult(0);
}

llvm::Error GradientBuilder::addSweep(const GradientPlan::Sweep &sweep) {
  builder.setLoc(
      NameLoc::get(builder.getStringAttr(sweep.gradients.front().first)));
  llvm::Expected<Value> loss = buildLoss(sweep);
  if (!loss)
    return loss.takeError();
  int64_t position = addResult(*loss);
  moveToCallee();
  (void)function.eraseResult(position);

  SmallVector<Type> types(callee.getResultTypes());
  SmallVector<int64_t> wrt;
  for (size_t number : llvm::make_second_range(sweep.gradients)) {
    wrt.push_back(standIns[number]);
    types.push_back(function.getArgumentTypes()[wrt.back()]);
  }
  Value one = convertScalarToDtype(
      builder, builder.getLoc(),
      arith::ConstantOp::create(builder, builder.getF64FloatAttr(1)),
      loss->getType(), /*isUnsignedCast=*/false);
  auto request = VJPOp::create(
      builder, types, callee.getName(), function.getArguments(), one, position,
      wrt,
      options.gradientBudget ? builder.getI64IntegerAttr(options.gradientBudget)
                             : nullptr);
  builder.setInsertionPoint(func::ReturnOp::create(
      builder, request.getResults().take_front(position)));
  for (auto [wanted, gradient] : llvm::zip_equal(
           sweep.gradients, request.getResults().take_back(wrt.size()))) {
    auto [name, number] = wanted;
    results[name] = {addResult(
        giveShape(gradient, getResult(watchedResults[number])),
        builder.getDictionaryAttr({{kNameAttr, builder.getStringAttr(name)}}))};
  }
  return llvm::Error::success();
}

/// Takes the stand-ins and the watched tensors out of the signature again.
void GradientBuilder::finish() {
  builder.setInsertionPointToStart(&function.front());
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  for (unsigned position : llvm::reverse(standIns)) {
    Value standIn = function.getArgument(position);
    auto type = cast<RankedTensorType>(standIn.getType());
    standIn.replaceAllUsesWith(tensor::EmptyOp::create(
        builder, type, SmallVector<Value>(type.getNumDynamicDims(), zero)));
    (void)function.eraseArgument(position);
  }
  for (const Feed &cotangent : plan.cotangents)
    program.inputs.insert(options.feeds.empty()
                              ? program.inputs.end()
                              : program.inputs.begin() +
                                    findFeed(options, cotangent.name),
                          cotangents.at(cotangent.name) - standIns.size());

  // What is left is in the caller's order, and then the variables' new values.
  SmallVector<unsigned> kept;
  for (StringRef name : options.fetches)
    kept.append(results.at(name));
  program.outputs = llvm::to_vector(llvm::seq<unsigned>(kept.size()));
  unsigned numResults = function.getNumResults();
  for (unsigned position : llvm::seq(numResults))
    if (function.getResultAttr(position, kVariableAttr))
      kept.push_back(position);
  for (unsigned position : kept) {
    NamedAttrList attributes(function.getResultAttrDict(position));
    if (!attributes.get(kNameAttr))
      attributes.set(kNameAttr,
                     builder.getStringAttr("result" + Twine(position)));
    addResult(getResult(position),
              attributes.getDictionary(builder.getContext()));
  }
  BitVector old(function.getNumResults());
  old.set(0, numResults);
  (void)function.eraseResults(old);
  getReturn()->eraseOperands(old);
}

llvm::Error GradientBuilder::build() {
  if (mayHaveLostStops(function))
    return makeError(ErrorCode::FailedPrecondition,
                     "the IR cannot be differentiated: " + kLostStopsAdvice);
  function->setAttr(kKeepsStopsAttr, builder.getBoolAttr(true));
  for (size_t number : llvm::seq(plan.forward.watched.size()))
    if (llvm::Error error = addStandIn(number))
      return error;
  // From here on the function has one block.
  if (!function.getBody().hasOneBlock()) {
    moveToCallee();
    func::ReturnOp::create(
        builder, func::CallOp::create(builder, callee, function.getArguments())
                     .getResults());
  }
  for (const GradientPlan::Sweep &sweep : plan.sweeps)
    if (llvm::Error error = addSweep(sweep))
      return error;
  finish();
  for (FuncOp each : program.module->getOps<FuncOp>()) {
    dropGuards(each);
    guardAccesses(each);
  }
  return llvm::Error::success();
}

llvm::Error spool::addGradients(ImportedProgram &program,
                                const GradientPlan &plan,
                                const ImportOptions &options) {
  return GradientBuilder(program, plan, options).build();
}
