//===- Binding.cpp - Match feeds and fetches to a signature ---------------===//

#include "spool/Import/Source/Binding.h"

#include "spool/Support/Error.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace spool;

static llvm::Error makeInputError(const TensorSpec &wanted,
                                  const TensorSpec &given) {
  return makeError(ErrorCode::InvalidArgument,
                   "input '" + wanted.name + "' must be " +
                       wanted.describeType() + ", but got " +
                       given.describeType());
}

llvm::Expected<unsigned> spool::findName(ArrayRef<TensorSpec> specs,
                                         StringRef name, StringRef kind) {
  auto shorten = [](StringRef text) {
    text.consume_back(":0");
    return text;
  };
  for (auto [index, spec] : llvm::enumerate(specs))
    if (shorten(spec.name) == shorten(name))
      return index;
  auto names = llvm::map_range(
      specs, [](const TensorSpec &spec) { return StringRef(spec.name); });
  return makeError(
      ErrorCode::NotFound,
      "there is no " + kind + " '" + name + "'; the " + kind +
          "s are: " + (specs.empty() ? "none" : llvm::join(names, ", ")));
}

llvm::Expected<SmallVector<unsigned>>
spool::bindFeeds(ArrayRef<TensorSpec> inputs, const ImportOptions &options) {
  if (options.feeds.empty() && options.feedDeclaredInputs)
    return llvm::to_vector(llvm::seq<unsigned>(inputs.size()));
  SmallVector<unsigned> indices;
  for (const Feed &feed : options.feeds) {
    auto index = findName(inputs, feed.name, "input");
    if (!index)
      return index.takeError();
    if (llvm::is_contained(indices, *index))
      return makeError(ErrorCode::InvalidArgument,
                       "input '" + feed.name + "' is given twice");
    indices.push_back(*index);
    if (feed.type && feed.type->shape &&
        !inputs[*index].accepts(feed.type->dtype, *feed.type->shape))
      return makeInputError(inputs[*index], *feed.type);
  }
  for (auto [index, spec] : llvm::enumerate(inputs))
    if (!llvm::is_contained(indices, index))
      return makeError(ErrorCode::InvalidArgument,
                       "input '" + spec.name + "' of type " +
                           spec.describeType() + " has no value");
  return indices;
}

llvm::Expected<std::vector<Feed>>
spool::describeFeeds(ArrayRef<TensorSpec> inputs,
                     const ImportOptions &options) {
  auto indices = bindFeeds(inputs, options);
  if (!indices)
    return indices.takeError();
  std::vector<Feed> feeds;
  for (unsigned index : *indices)
    feeds.push_back({inputs[index].name, inputs[index]});
  return feeds;
}

llvm::Expected<SmallVector<unsigned>>
spool::bindFetches(ArrayRef<TensorSpec> outputs,
                   ArrayRef<std::string> fetches) {
  if (fetches.empty())
    return llvm::to_vector(llvm::seq<unsigned>(outputs.size()));
  SmallVector<unsigned> indices;
  for (StringRef name : fetches)
    if (llvm::Error error =
            findName(outputs, name, "output").moveInto(indices.emplace_back()))
      return error;
  return indices;
}

llvm::Expected<Feed> spool::parseFeed(StringRef text) {
  auto [name, type] = text.split('=');
  if (type.empty())
    return Feed{name.str(), std::nullopt};
  auto [dtypeName, sizes] = type.split('[');
  std::optional<DType> dtype = parseDType(dtypeName);
  bool isValid = dtype && sizes.consume_back("]");
  SmallVector<StringRef> words;
  llvm::SplitString(sizes, words, ", ");
  SmallVector<int64_t> shape(words.size(), -1);
  for (auto [word, size] : llvm::zip_equal(words, shape))
    isValid &= word == "?" || (!word.getAsInteger(10, size) && size >= 0);
  if (!isValid)
    return makeError(ErrorCode::InvalidArgument,
                     "expects a type such as float32[?,4], but got " + type);
  return Feed{name.str(), TensorSpec{"", *dtype, shape}};
}

llvm::Expected<TensorSpec>
spool::chooseInputType(StringRef name,
                       const std::optional<TensorSpec> &declared,
                       const std::optional<TensorSpec> &given, bool isDynamic) {
  auto refuse = [&](const Twine &reason) {
    return makeError(ErrorCode::InvalidArgument, name + ": " + reason);
  };
  if (!given || !given->shape) {
    if (!declared || !declared->shape)
      return refuse("the model does not declare the dtype and the "
                    "rank of this input, so they must be given");
    return *declared;
  }

  TensorSpec type = *given;
  type.name = name;
  bool hasShape = declared && declared->shape;
  if (hasShape)
    for (auto [size, declaredSize] : llvm::zip(*type.shape, *declared->shape))
      if (size < 0)
        size = declaredSize;
  if (declared && !declared->accepts(type.dtype, *type.shape))
    return refuse("expects " + declared->describeType() + ", but got " +
                  given->describeType());
  // A tensor from the middle of the graph declares nothing, and stays as given.
  if (isDynamic && declared)
    type.shape = hasShape ? *declared->shape
                          : SmallVector<int64_t>(type.shape->size(), -1);
  return type;
}

llvm::Error spool::refuseMissingOps(ArrayRef<MissingOp> missing) {
  if (missing.empty())
    return llvm::Error::success();
  std::string list;
  for (const MissingOp &entry : missing)
    list +=
        (list.empty() ? "" : ", ") + entry.op + " (node " + entry.node + ")";
  return makeError(ErrorCode::Unimplemented,
                   "the model needs ops that Spool lacks: " + list);
}
