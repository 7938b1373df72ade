//===- ONNX.cpp - Mutate an ONNX graph ------------------------------------===//

#include "Mutators/Mutators.h"

using namespace spool;
using namespace spool::fuzz;
using namespace spool::onnx;

static std::string pickValue(const proto::Graph &graph, Random &random) {
  std::vector<std::string> names = {""};
  for (const proto::ValueInfo &input : graph.input())
    names.push_back(input.name());
  for (const proto::Tensor &tensor : graph.initializer())
    names.push_back(tensor.name());
  for (const proto::Node &node : graph.node())
    llvm::append_range(names, node.output());
  return random.pick(names);
}

/// A small tensor of int64, as sizes, axes and indices are.
static std::string addIntegers(proto::Graph &graph, Random &random) {
  proto::Tensor &tensor = *graph.add_initializer();
  tensor.set_name("c" + std::to_string(graph.initializer_size()));
  tensor.set_data_type(7);
  int count = 1;
  for (int rank = random.pick({0, 1, 1, 1, 2}); rank > 0; --rank) {
    int size = random.below(5);
    tensor.add_dims(size);
    count *= size;
  }
  while (count-- > 0)
    tensor.add_int64_data(random.getInteger());
  return tensor.name();
}

static void mutateType(proto::ValueInfo &value, Random &random) {
  proto::Type::OfTensor &type = *value.mutable_type()->mutable_tensor_type();
  if (random.oneIn(3))
    return type.set_elem_type(random.below(18));
  auto &dims = *type.mutable_shape()->mutable_dim();
  if (dims.empty() || random.oneIn(5))
    dims.Add();
  else if (random.oneIn(5))
    dims.RemoveLast();
  else if (random.oneIn(3))
    random.pick(dims).Clear();
  else
    random.pick(dims).set_dim_value(random.getInteger());
}

void fuzz::mutateONNX(proto::Graph &graph, const proto::Graph &donor,
                      Random &random) {
  if (graph.node().empty() || donor.node().empty() || random.oneIn(8))
    return mutateMessage(graph, random);
  if (!graph.input().empty() && random.oneIn(3))
    return mutateType(random.pick(*graph.mutable_input()), random);
  proto::Node given = random.pick(donor.node());
  proto::Node &node = random.pick(*graph.mutable_node());
  for (proto::Attribute &attribute : *node.mutable_attribute())
    if (attribute.has_g() && !random.oneIn(3))
      return mutateONNX(*attribute.mutable_g(), donor, random);
  if (&graph != &donor && random.oneIn(2)) {
    node.set_op_type(given.op_type());
    *node.mutable_attribute() = given.attribute();
    return;
  }
  if (!node.attribute().empty() && random.oneIn(2))
    return mutateMessage(random.pick(*node.mutable_attribute()), random);
  if (node.input().empty() || random.oneIn(8))
    node.add_input();
  random.pick(*node.mutable_input()) =
      random.oneIn(2) ? pickValue(graph, random) : addIntegers(graph, random);
}
