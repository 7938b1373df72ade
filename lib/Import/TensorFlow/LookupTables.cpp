//===- LookupTables.cpp - Tables that no call changes ---------------------===//

#include "LookupTables.h"

#include "Constants.h"
#include "Graph/Graph.h"
#include "SavedModel/MainOp.h"

using namespace spool;
using namespace spool::tf;

std::string tf::getTableKey(const proto::NodeDef &node) {
  const proto::AttrValue *container = findAttr(node, "container");
  const proto::AttrValue *shared = findAttr(node, "shared_name");
  return (container ? container->s() : "") + '\n' +
         (shared && !shared->s().empty() ? shared->s() : node.name());
}

/// Fetches the contents from nodes that are in the graph only meanwhile.
static llvm::Error fillAll(ModelFile &file, ModelSource::Evaluator evaluate,
                           ArrayRef<TableInitializer> initializers) {
  ImportOptions options;
  for (const auto &[table, targets] : initializers) {
    proto::NodeDef &node = *file.graph.add_node();
    node.set_name(table->name() + " on loading");
    node.set_op("LookupTableExportV2");
    node.add_input(table->name());
    for (const std::string &target : targets)
      node.add_input("^" + target);
    llvm::append_range(options.targets, targets);
    llvm::append_values(options.fetches, node.name() + ":0",
                        node.name() + ":1");
  }
  llvm::Expected<std::vector<TensorData>> tensors = evaluate(options);
  for ([[maybe_unused]] const TableInitializer &initializer : initializers)
    file.graph.mutable_node()->RemoveLast();
  if (!tensors)
    return tensors.takeError();
  for (auto [index, initializer] : llvm::enumerate(initializers))
    file.tables[getTableKey(*initializer.table)] = {
        makeTensorProto((*tensors)[2 * index]),
        makeTensorProto((*tensors)[2 * index + 1]), ""};
  return llvm::Error::success();
}

/// A table that cannot be filled must not keep others from working.
static void fillEach(ModelFile &file, ModelSource::Evaluator evaluate,
                     ArrayRef<TableInitializer> initializers) {
  std::string obstacle = toString(fillAll(file, evaluate, initializers));
  if (obstacle.empty())
    return;
  size_t half = initializers.size() / 2;
  if (half == 0) {
    file.tables[getTableKey(*initializers.front().table)].obstacle = obstacle;
    return;
  }
  fillEach(file, evaluate, initializers.take_front(half));
  fillEach(file, evaluate, initializers.drop_front(half));
}

void tf::fillTables(ModelFile &file, ModelSource::Evaluator evaluate) {
  if (std::vector<TableInitializer> initializers = findTableInitializers(file);
      !initializers.empty())
    fillEach(file, evaluate, initializers);
}
