//===- Importer.cpp - What the nodes of a model share ---------------------===//

#include "Importer.h"

#include "Orders.h"

#include "spool/Import/Build/Constants.h"
#include "spool/Import/Build/Kernels.h"
#include "spool/Support/Limits.h"

using namespace spool;
using namespace spool::onnx;

const Edge *Scope::find(StringRef name) const {
  for (const Scope *scope = this; scope; scope = scope->outer)
    if (auto found = scope->values.find(name); found != scope->values.end())
      return &found->second;
  return nullptr;
}

Importer::Importer(Emitter &emitter, const ModelFile &file,
                   const Planner &planner, const ImportOptions &options,
                   const Plan &main)
    : emitter(emitter), file(file), planner(planner), options(options),
      main(main), buildsLeft(limits::countBuilds(main.size)) {}

void Importer::locate(StringRef name) {
  emitter.loc = mlir::NameLoc::get(emitter.builder.getStringAttr(name));
}

Container &Importer::getContainer(CallPath path, const void *site, DType dtype,
                                  size_t number) {
  return containers.try_emplace({path, site, dtype, number}, Kind::List, dtype)
      .first->second;
}

bool Importer::guess(const proto::Node &node, Condition condition) {
  int64_t number = file.numbers.lookup(&node);
  if (condition.isStatic() || !options.wrongGuesses ||
      llvm::is_contained(*options.wrongGuesses, number))
    return condition.isTrue();
  hasGuessed = true;
  return check(emitter, condition, ErrorCode::Aborted,
               Message("a guess about sizes was wrong #", number));
}

Tensor Importer::readConstant(const proto::Tensor &tensor) {
  std::optional<DType> dtype = readDType(tensor.data_type());
  if (!dtype) {
    emitter.refuse(ErrorCode::Unimplemented,
                   "constants of " + getDTypeName(tensor.data_type()) +
                       " are not supported");
    return {};
  }
  Shape shape(tensor.dims().begin(), tensor.dims().end());
  if (!checkShape(emitter, shape))
    return {};
  if (!file.turnedFilters.contains(&tensor))
    return makeConstant(emitter, *dtype, shape, tensor.raw_data());
  Order order = getFilterOrder(tensor.dims_size());
  return transpose(
      makeConstant(emitter, *dtype, permute(shape, order), tensor.raw_data()),
      invert(order));
}
