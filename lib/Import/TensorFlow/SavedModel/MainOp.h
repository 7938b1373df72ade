//===- MainOp.h - What a main op does to variables --------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_MAINOP_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_MAINOP_H

#include "ModelFile.h"
#include "spool_saved_model.pb.h"

namespace spool::tf {

/// Finds the parts of the main op that may assign variables of numbers.
MainOp findMainOp(const proto::MetaGraphDef &metaGraph);

/// A table's node, and the nodes that fill it.
struct TableInitializer {
  const proto::NodeDef *table;
  std::vector<std::string> targets;
};

/// A table is filled by the parts of the main op that use it. If there are
/// none, an immutable one is filled by the initializers that the graph has for
/// it.
std::vector<TableInitializer> findTableInitializers(const ModelFile &file);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_MAINOP_H
