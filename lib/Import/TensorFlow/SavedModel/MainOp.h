//===- MainOp.h - What a main op does to variables --------------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_MAINOP_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_MAINOP_H

#include "ModelFile.h"
#include "spool_saved_model.pb.h"

namespace spool::tf {

/// Finds the parts of the main op that may assign variables. The rest sets up
/// tables, which Spool lacks, and must not keep a model from running.
MainOp findMainOp(const proto::MetaGraphDef &metaGraph);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_SAVEDMODEL_MAINOP_H
