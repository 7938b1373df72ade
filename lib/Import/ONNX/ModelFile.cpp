//===- ModelFile.cpp - What was read from an ONNX file --------------------===//

#include "ModelFile.h"

#include "TensorReader.h"

#include "spool/Support/Error.h"
#include "spool/Support/Limits.h"

using namespace spool;
using namespace spool::onnx;

static bool isStandard(StringRef domain) {
  return domain.empty() || domain == "ai.onnx";
}

bool onnx::isInStandardDomain(const proto::Node &node) {
  return isStandard(node.domain());
}

StringRef onnx::getLabel(const proto::Node &node) {
  if (!node.name().empty())
    return node.name();
  for (StringRef output : node.output())
    if (!output.empty())
      return output;
  return node.op_type();
}

SmallVector<int64_t> onnx::getFilterOrder(int64_t rank) {
  auto order = llvm::to_vector(llvm::seq<int64_t>(2, rank));
  order.append({1, 0});
  return order;
}

const Function *ModelFile::findFunction(const proto::Node &node) const {
  auto found = functions.find({node.domain(), node.op_type(), node.overload()});
  return found == functions.end() ? nullptr : &found->second;
}

static void turnFilter(proto::Tensor &filter) {
  std::string &bytes = *filter.mutable_raw_data(), turned(bytes.size(), 0);
  size_t width = getByteWidth(*readDType(filter.data_type()));
  size_t outputs = filter.dims(0), inputs = filter.dims(1);
  size_t taps = bytes.size() / width / outputs / inputs;
  const char *next = bytes.data();
  for (size_t output : llvm::seq(outputs))
    for (size_t input : llvm::seq(inputs))
      for (size_t tap = 0; tap < taps; ++tap, next += width)
        std::copy_n(
            next, width,
            &turned[((tap * inputs + input) * outputs + output) * width]);
  bytes = std::move(turned);
}

namespace {
/// Goes through all graphs once, after the file is parsed.
struct Preparer {
  llvm::Error prepare(proto::Graph &graph);
  llvm::Error prepare(proto::Attribute &attribute);
  void finish();

  ModelFile &file;
  TensorReader reader;
  /// With the names that they go by.
  SmallVector<std::pair<StringRef, proto::Tensor *>> tensors = {};
  llvm::StringSet<> filterNames = {};
};
} // namespace

llvm::Error Preparer::prepare(proto::Attribute &attribute) {
  if (attribute.has_g())
    if (llvm::Error error = prepare(*attribute.mutable_g()))
      return error;
  if (attribute.has_sparse_tensor())
    return reader.read(*attribute.mutable_sparse_tensor(),
                       *attribute.mutable_t());
  return attribute.has_t() ? reader.read(*attribute.mutable_t())
                           : llvm::Error::success();
}

/// PyTorch writes `items[i] = x` as an erasure and an insertion, which would
/// each move all the later items. Any other use of the erasure keeps it alive.
static void joinReplacements(ModelFile &file, proto::Graph &graph) {
  for (auto [first, second] :
       llvm::zip(graph.node(), llvm::drop_begin(*graph.mutable_node(),
                                                !graph.node().empty()))) {
    if (first.op_type() != "SequenceErase" ||
        second.op_type() != "SequenceInsert" || !isInStandardDomain(first) ||
        !isInStandardDomain(second) || first.input_size() != 2 ||
        first.output_size() != 1 || second.input_size() != 3 ||
        second.input(0) != first.output(0) ||
        second.input(2) != first.input(1) || first.input(1).empty())
      continue;
    second.set_input(0, first.input(0));
    file.replacements.insert(&second);
  }
}

llvm::Error Preparer::prepare(proto::Graph &graph) {
  joinReplacements(file, graph);
  for (proto::Tensor &tensor : *graph.mutable_initializer())
    if (llvm::Error error = reader.read(tensor))
      return error;
  for (proto::SparseTensor &sparse : *graph.mutable_sparse_initializer())
    if (llvm::Error error = reader.read(sparse, *graph.add_initializer()))
      return error;
  for (proto::Tensor &tensor : *graph.mutable_initializer())
    tensors.emplace_back(tensor.name(), &tensor);

  for (proto::Node &node : *graph.mutable_node()) {
    file.numbers.try_emplace(&node, file.numbers.size());
    for (proto::Attribute &attribute : *node.mutable_attribute()) {
      if (llvm::Error error = prepare(attribute))
        return error;
      if (attribute.has_t() && node.output_size() == 1)
        tensors.emplace_back(node.output(0), attribute.mutable_t());
    }
    int filter = node.op_type() == "QLinearConv" ? 3 : 1;
    if (llvm::is_contained(
            {"Conv", "ConvInteger", "ConvTranspose", "QLinearConv"},
            node.op_type()) &&
        filter < node.input_size())
      filterNames.insert(node.input(filter));
  }
  for (const proto::Node &node : graph.node())
    if (node.op_type() == "DequantizeLinear" && node.input_size() > 0 &&
        node.output_size() > 0 && filterNames.contains(node.output(0)))
      filterNames.insert(node.input(0));
  return llvm::Error::success();
}

void Preparer::finish() {
  for (auto [name, tensor] : tensors) {
    std::optional<DType> dtype = readDType(tensor->data_type());
    if (!dtype || !(isFloat(*dtype) || isInteger(*dtype)) ||
        tensor->raw_data().empty())
      continue;
    if (tensor->dims_size() > 2 && filterNames.contains(name)) {
      turnFilter(*tensor);
      file.turnedFilters.insert(tensor);
    }
    file.weights.push_back(tensor->raw_data());
  }
}

/// The version of the standard ops, or else `fallback`.
template <typename Holder>
static Expected<int64_t> readOpset(const Holder &holder, int64_t fallback) {
  for (const proto::Opset &opset : holder.opset_import()) {
    if (!isStandard(opset.domain()))
      continue;
    if (opset.version() < kOldestOpset || opset.version() > kNewestOpset)
      return makeError(ErrorCode::Unimplemented,
                       "the model has opset " + Twine(opset.version()) +
                           ", but Spool reads " + Twine(kOldestOpset) + " to " +
                           Twine(kNewestOpset));
    return opset.version();
  }
  return fallback;
}

static llvm::Error addFunction(Preparer &preparer,
                               proto::Function &declaration) {
  auto [entry, isNew] = preparer.file.functions.try_emplace(
      {declaration.domain(), declaration.name(), declaration.overload()});
  if (!isNew)
    return makeError(ErrorCode::InvalidArgument, "the function '" +
                                                     declaration.name() +
                                                     "' is defined twice");
  Function &function = entry->second;
  function.declaration = &declaration;
  function.body.mutable_node()->Swap(declaration.mutable_node());
  for (const std::string &name : declaration.input())
    function.body.add_input()->set_name(name);
  for (const std::string &name : declaration.output())
    function.body.add_output()->set_name(name);
  for (proto::Attribute &attribute : *declaration.mutable_attribute_proto())
    if (llvm::Error error = preparer.prepare(attribute))
      return error;
  if (llvm::Error error =
          readOpset(declaration, preparer.file.opset).moveInto(function.opset))
    return error;
  return preparer.prepare(function.body);
}

Expected<std::shared_ptr<ModelFile>> ModelFile::read(StringRef path,
                                                     StringRef contents) {
  auto refuse = [&](const Twine &reason) {
    return makeError(ErrorCode::InvalidArgument,
                     (path.empty() ? "the data" : path) +
                         " is not an ONNX model: " + reason);
  };
  if (contents.starts_with("version https://git-lfs"))
    return refuse("it is a Git LFS pointer, which `git lfs pull` replaces");
  auto file = std::make_shared<ModelFile>();
  if (contents.size() > limits::kGraphBytes ||
      !file->model.ParseFromArray(contents.data(),
                                  static_cast<int>(contents.size())))
    return refuse("it is cut short, damaged or nested too deeply");
  if (!file->model.has_graph())
    return refuse("it has no graph");
  if (file->model.opset_import().empty())
    return refuse("it names no opset, so it may be cut short");
  if (llvm::Error error =
          readOpset(file->model, kNewestOpset).moveInto(file->opset))
    return error;

  Preparer preparer{*file, TensorReader(path)};
  if (llvm::Error error = preparer.prepare(*file->model.mutable_graph()))
    return error;
  for (proto::Function &declaration : *file->model.mutable_functions())
    if (llvm::Error error = addFunction(preparer, declaration))
      return error;
  preparer.finish();
  return file;
}
