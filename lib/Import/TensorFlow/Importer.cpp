//===- Importer.cpp - What is shared by all nodes of an import ------------===//

#include "Importer.h"

#include "spool/Import/Build/Gradients.h"
#include "spool/Support/Limits.h"

#include "spool_graph.pb.h"

using namespace spool;
using namespace spool::tf;

llvm::Error Importer::prepare(const Slice &root) {
  buildsLeft = limits::countBuilds(root.size);
  for (auto [number, edge] :
       llvm::enumerate(ArrayRef(root.graph->results).take_back(numWatched)))
    watched.insert({&root.graph->nodes[edge.node], {edge.output, number}});
  return addFrames(root);
}

llvm::Error Importer::addFrames(const Slice &root) {
  for (const Slice *slice : getCalledSlices(root))
    if (!frames[slice])
      if (llvm::Error error = buildFrames(*slice).moveInto(frames[slice]))
        return error;
  return llvm::Error::success();
}

bool Importer::countBuild() {
  if (buildsLeft == 0)
    emitter.refuse(ErrorCode::ResourceExhausted,
                   "the shapes in the loops and branches around it take too "
                   "many attempts to settle");
  if (emitter.isHalted() || emitter.hasRefused()) {
    emitter.halt();
    return false;
  }
  --buildsLeft;
  return true;
}

void Importer::markWatched(const Node &node, Tensors &outputs) {
  for (auto [output, number] :
       llvm::make_second_range(llvm::make_range(watched.equal_range(&node)))) {
    if (output >= outputs.size())
      continue;
    if (outputs[output].variable)
      variables.watch(*outputs[output].variable, number);
    else
      outputs[output] = watch(outputs[output], number);
  }
}

void Importer::locate(const Node &node) {
  // spool.jit says which line of Python made a node.
  auto find = [&](StringRef name) {
    return node.def ? findAttr(*node.def, name) : nullptr;
  };
  mlir::Location origin = emitter.builder.getUnknownLoc();
  if (const auto *file = find("_spool_file"), *line = find("_spool_line");
      file && line)
    origin = mlir::FileLineColLoc::get(emitter.builder.getStringAttr(file->s()),
                                       line->i(), /*column=*/0);
  emitter.loc =
      mlir::NameLoc::get(emitter.builder.getStringAttr(node.name), origin);
}

CallPath Importer::extendPath(CallPath path, const Node &caller,
                              size_t callee) {
  auto [entry, isNew] =
      paths.try_emplace({path, &caller, callee}, paths.size() + 1);
  if (isNew)
    calls.push_back(entry->first);
  return entry->second;
}

std::string Importer::getFullName(CallPath path, const Node &node) const {
  std::string name = node.name.str();
  while (path != 0) {
    auto [outer, caller, callee] = calls[path - 1];
    name = (caller->name + ":" + llvm::Twine(callee) + ":" + name).str();
    path = outer;
  }
  return name;
}

Container &Importer::getContainer(CallPath path, const Node &node, Kind kind,
                                  std::optional<DType> dtype, size_t number) {
  return containers.try_emplace({path, &node, kind, dtype, number}, kind, dtype)
      .first->second;
}
