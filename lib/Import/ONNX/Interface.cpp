//===- Interface.cpp - A model's inputs and outputs -----------------------===//

#include "Interface.h"

#include "spool/Import/Source/Binding.h"
#include "spool/Support/Error.h"

#include "llvm/ADT/StringExtras.h"

using namespace spool;
using namespace spool::onnx;

static llvm::Error refuseInput(StringRef name, const Twine &reason,
                               ErrorCode code = ErrorCode::InvalidArgument) {
  return makeError(code, "input '" + name + "' " + reason);
}

Interface::Interface(const ModelFile &file)
    : planner(file), graph(file.getGraph()) {
  for (const proto::ValueInfo &input : graph.input())
    inputs[input.name()] = &input.type();
  for (const proto::Tensor &tensor : graph.initializer())
    initializers[tensor.name()] = &tensor;
  names.insert_range(llvm::make_first_range(inputs));
  names.insert_range(llvm::make_first_range(initializers));
  for (const proto::Node &node : graph.node())
    names.insert(node.output().begin(), node.output().end());
  names.erase("");
}

/// As in a TensorFlow graph, `x` and `x:0` may stand for each other.
Expected<StringRef> Interface::findValue(StringRef name) const {
  std::string other =
      name.ends_with(":0") ? name.drop_back(2).str() : name.str() + ":0";
  for (StringRef spelling : {name, StringRef(other)})
    if (auto found = names.find(spelling); found != names.end())
      return *found;
  auto list = [](const auto &values) {
    SmallVector<StringRef> listed;
    for (const proto::ValueInfo &value : values)
      listed.push_back(value.name());
    return listed.empty() ? "none"
                          : llvm::join(ArrayRef(listed).take_front(20), ", ");
  };
  return makeError(ErrorCode::NotFound,
                   "the model has no value '" + name +
                       "'; its inputs are: " + list(graph.input()) +
                       "; its outputs are: " + list(graph.output()));
}

std::optional<DeclaredType> Interface::findInputType(StringRef name) const {
  const proto::Type *type = inputs.lookup(name);
  return type ? llvm::expectedToStdOptional(DeclaredType::read(*type))
              : std::nullopt;
}

llvm::Error Interface::readFeeds(const ImportOptions &options,
                                 llvm::SmallVectorImpl<StringRef> &fed) {
  for (const Feed &feed : options.feeds) {
    StringRef given = feed.name;
    bool isShapes = given.consume_back(kShapesSuffix);
    Expected<StringRef> name = findValue(given);
    if (!name)
      return name.takeError();
    std::string argument =
        (*name + (isShapes ? kShapesSuffix.data() : "")).str();
    if (llvm::is_contained(arguments, argument))
      return refuseInput(given, "is given twice");
    arguments.push_back(argument);
    if (!isShapes)
      fed.push_back(*name);
  }
  return llvm::Error::success();
}

llvm::Error Interface::checkNothingIsMissing() const {
  for (StringRef name : plan.captures) {
    std::optional<DeclaredType> type = findInputType(name);
    if (!inputs.contains(name))
      return makeError(ErrorCode::InvalidArgument,
                       "nothing gives the value '" + name + "'");
    if (!type || !type->isOptional)
      return refuseInput(
          name, (type ? "of type " + type->spec.describeType() + " " : "") +
                    "has no value");
  }
  return llvm::Error::success();
}

llvm::Error Interface::select(const ImportOptions &options) {
  if (!options.signature.empty())
    return makeError(ErrorCode::NotFound, "an ONNX model has no signature '" +
                                              options.signature + "'");
  SmallVector<StringRef> fed, fetched;
  if (llvm::Error error = readFeeds(options, fed))
    return error;
  for (StringRef name :
       llvm::concat<const std::string>(options.fetches, options.watched))
    if (llvm::Error error = findValue(name).moveInto(fetched.emplace_back()))
      return error;
  if (fetched.empty())
    for (const proto::ValueInfo &output : graph.output())
      fetched.push_back(output.name());
  if (fetched.empty())
    return makeError(ErrorCode::InvalidArgument,
                     "the model has no output, so name one");
  if (llvm::Error error = planner.planMain(fed, fetched).moveInto(plan))
    return error;

  if (options.feeds.empty() && options.feedDeclaredInputs) {
    for (const proto::ValueInfo &input : graph.input()) {
      StringRef name = input.name();
      bool isNeeded = plan.captures.contains(name) || options.fetches.empty();
      if (!isNeeded || hasDefault(name) || input.type().has_optional_type() ||
          llvm::is_contained(plan.inputs, name))
        continue;
      plan.inputs.push_back(name);
      arguments.push_back(name.str());
    }
    plan.captures.set_subtract(plan.inputs);
  }
  return planner.missingOps.empty() ? checkNothingIsMissing()
                                    : llvm::Error::success();
}

llvm::Error Interface::requireOps() const {
  return refuseMissingOps(planner.missingOps);
}

Expected<std::optional<TensorSpec>>
Interface::getDeclaredSpec(StringRef name) const {
  if (name.ends_with(kShapesSuffix))
    return TensorSpec{name.str(), DType::Int64, SmallVector<int64_t>{-1, -1}};
  if (!inputs.contains(name)) {
    const proto::Tensor *tensor = initializers.lookup(name);
    std::optional<DType> dtype =
        tensor ? readDType(tensor->data_type()) : std::nullopt;
    if (!dtype)
      return std::nullopt;
    return TensorSpec{name.str(), *dtype, llvm::to_vector(tensor->dims())};
  }
  Expected<DeclaredType> type = DeclaredType::read(*inputs.at(name));
  if (!type)
    return llvm::handleErrors(type.takeError(), [&](const CodedError &error) {
      return makeError(error.getCode(), name + ": " + error.getText());
    });
  type->spec.name = name;
  if (!type->isSequence)
    return type->spec;
  if (!llvm::is_contained(arguments, (name + kShapesSuffix).str()))
    return refuseInput(
        name, "is a sequence, which only spool.load in Python can pass",
        ErrorCode::Unimplemented);
  return TensorSpec{name.str(), type->spec.dtype, SmallVector<int64_t>{-1}};
}

Expected<TensorSpec> Interface::getSpec(size_t index,
                                        const ImportOptions &options) const {
  auto declared = getDeclaredSpec(arguments[index]);
  if (!declared)
    return declared.takeError();
  return chooseInputType(
      arguments[index], *declared,
      index < options.feeds.size() ? options.feeds[index].type : std::nullopt,
      options.dynamic);
}
