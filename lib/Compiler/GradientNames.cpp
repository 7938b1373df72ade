//===- GradientNames.cpp - Outputs that are gradients ---------------------===//

#include "GradientNames.h"

#include "spool/Import/Source/EntryFunction.h"
#include "spool/Support/Error.h"
#include "spool/Support/Limits.h"
#include "spool/Target/Common/Session.h"

using namespace mlir;
using namespace spool;

/// What is between the brackets of `grad(...)`, or else nothing.
static SmallVector<StringRef> splitRequest(StringRef name) {
  if (!name.consume_front("grad(") || !name.consume_back(")"))
    return {};
  SmallVector<StringRef> parts;
  size_t start = 0;
  int depth = 0;
  for (auto [position, letter] : llvm::enumerate(name)) {
    depth += (letter == '(') - (letter == ')');
    if (letter == ',' && depth == 0)
      parts.push_back(
          name.slice(std::exchange(start, position + 1), position).trim());
  }
  parts.push_back(name.substr(start).trim());
  return parts;
}

static StringRef shorten(StringRef name) {
  name.consume_back(":0");
  return name;
}

static size_t findOrAdd(std::vector<std::string> &names, StringRef name) {
  size_t index = llvm::find(names, name) - names.begin();
  if (index == names.size())
    names.push_back(name.str());
  return index;
}

namespace {
struct Planner {
  llvm::Error add(StringRef name, unsigned depth);
  bool isInModel(StringRef name) const;

  const ModelSource &source;
  const ImportOptions &options;
  GradientPlan plan = {};
};
} // namespace

bool Planner::isInModel(StringRef name) const {
  ImportOptions probe;
  probe.signature = options.signature;
  probe.feedDeclaredInputs = true;
  probe.fetches = {name.str()};
  return !llvm::errorToBool(source.describeInputs(probe).takeError());
}

llvm::Error Planner::add(StringRef name, unsigned depth) {
  SmallVector<StringRef> parts = splitRequest(name);
  if (parts.empty() || isInModel(name)) {
    findOrAdd(plan.forward.fetches, name);
    return llvm::Error::success();
  }
  if (parts.size() < 2 || parts.size() > 3 || llvm::is_contained(parts, "") ||
      depth > limits::kNesting)
    return makeError(
        ErrorCode::InvalidArgument,
        "expects grad(OUT,WRT) or grad(OUT,WRT,COTANGENT), but got " + name);
  if (llvm::Error error = add(parts[0], depth + 1))
    return error;
  StringRef cotangent = parts.size() == 3 ? parts[2] : "";
  auto sweep = llvm::find_if(plan.sweeps, [&](const GradientPlan::Sweep &each) {
    return shorten(each.output) == shorten(parts[0]) &&
           each.cotangent == cotangent;
  });
  if (sweep == plan.sweeps.end())
    sweep = plan.sweeps.insert(sweep, {parts[0].str(), cotangent.str(), {}});
  sweep->gradients.emplace_back(name,
                                findOrAdd(plan.forward.watched, parts[1]));
  if (!cotangent.empty() &&
      llvm::none_of(plan.cotangents,
                    [&](const Feed &feed) { return feed.name == cotangent; })) {
    if (isInModel(cotangent))
      return makeError(ErrorCode::InvalidArgument,
                       name +
                           ": the cotangent is a further input, but the model "
                           "has a tensor '" +
                           cotangent + "'");
    plan.cotangents.push_back({cotangent.str(), std::nullopt});
  }
  return llvm::Error::success();
}

llvm::Expected<GradientPlan> GradientPlan::make(const ModelSource &source,
                                                const ImportOptions &options) {
  Planner planner{source, options};
  GradientPlan &plan = planner.plan;
  plan.forward = options;
  plan.forward.fetches.clear();
  for (StringRef name : options.fetches)
    if (llvm::Error error = planner.add(name, 0))
      return error;
  if (plan.sweeps.empty())
    plan.forward.fetches = options.fetches;
  llvm::sort(plan.cotangents, [&](const Feed &lhs, const Feed &rhs) {
    return findFeed(options, lhs.name) < findFeed(options, rhs.name);
  });
  for (Feed &cotangent : plan.cotangents) {
    auto fed =
        plan.forward.feeds.begin() + findFeed(plan.forward, cotangent.name);
    if (fed != plan.forward.feeds.end()) {
      cotangent.type = fed->type;
      plan.forward.feeds.erase(fed);
    } else if (!options.feeds.empty() || !options.feedDeclaredInputs) {
      return makeError(ErrorCode::InvalidArgument,
                       "input '" + cotangent.name + "' has no value");
    }
  }
  if (plan.forward.feeds.empty() && !options.feeds.empty())
    plan.forward.feedDeclaredInputs = false;
  return std::move(plan);
}

namespace {
class GradientSource : public ModelSource {
public:
  explicit GradientSource(std::unique_ptr<ModelSource> model)
      : model(std::move(model)) {}

  llvm::Expected<std::vector<SignatureDescription>>
  describe(MLIRContext &context) const override {
    return model->describe(context);
  }
  std::vector<std::string> getSignatureKeys() const override {
    return model->getSignatureKeys();
  }
  std::vector<SavedVariable> getVariables() const override {
    return model->getVariables();
  }
  void initialize(Evaluator evaluate) override { model->initialize(evaluate); }

  llvm::Expected<std::vector<Feed>>
  describeInputs(const ImportOptions &options) const override;
  llvm::Expected<OrderDescription>
  describeOrder(const ImportOptions &options) const override;
  llvm::Expected<ImportedProgram>
  loadProgram(MLIRContext &context,
              const ImportOptions &options) const override;

private:
  std::unique_ptr<ModelSource> model;
};
} // namespace

llvm::Expected<std::vector<Feed>>
GradientSource::describeInputs(const ImportOptions &options) const {
  auto plan = GradientPlan::make(*model, options);
  if (!plan)
    return plan.takeError();
  auto inputs = model->describeInputs(plan->forward);
  if (!inputs || plan->cotangents.empty())
    return inputs;
  // Only an import tells the type of an output, and it may need ranks first.
  Session session;
  // What Spool cannot do for these types, it may for those of a call.
  auto keepUnlessLater = [](std::unique_ptr<CodedError> error) {
    return error->getCode() == ErrorCode::Unimplemented
               ? llvm::Error::success()
               : llvm::Error(std::move(error));
  };
  std::optional<ImportedProgram> program;
  if (llvm::all_of(*inputs, [](const Feed &input) {
        return input.type && input.type->shape;
      }))
    if (llvm::Error error =
            loadProgram(session.context, options).moveInto(program))
      if (llvm::Error lasting = llvm::handleErrors(
              session.explain(std::move(error)), keepUnlessLater))
        return lasting;
  for (Feed cotangent : plan->cotangents) {
    ptrdiff_t place = options.feeds.empty() ? llvm::size(*inputs)
                                            : findFeed(options, cotangent.name);
    if (program)
      cotangent.type =
          describeArgument(program->function, program->inputs[place]);
    inputs->insert(inputs->begin() + place, cotangent);
  }
  return inputs;
}

llvm::Expected<OrderDescription>
GradientSource::describeOrder(const ImportOptions &options) const {
  auto plan = GradientPlan::make(*model, options);
  if (!plan)
    return plan.takeError();
  auto order = model->describeOrder(plan->forward);
  if (order && !order->forms.empty())
    for (const Feed &cotangent : plan->cotangents)
      order->forms.push_back({cotangent});
  return order;
}

llvm::Expected<ImportedProgram>
GradientSource::loadProgram(MLIRContext &context,
                            const ImportOptions &options) const {
  auto plan = GradientPlan::make(*model, options);
  if (!plan)
    return plan.takeError();
  auto program = model->loadProgram(context, plan->forward);
  if (!program || plan->sweeps.empty())
    return program;
  llvm::Error error = addGradients(*program, *plan, options);
  if (!error)
    return program;
  if (!program->makesGuesses)
    return error;
  // A guess may have given an output another shape than its cotangent.
  llvm::consumeError(std::move(error));
  ImportOptions sure = options;
  sure.wrongGuesses.reset();
  return loadProgram(context, sure);
}

std::unique_ptr<ModelSource>
spool::withGradients(std::unique_ptr<ModelSource> source) {
  return std::make_unique<GradientSource>(std::move(source));
}
