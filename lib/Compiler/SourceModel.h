//===- SourceModel.h - A model that is compiled as it is used ---*- C++ -*-===//

#ifndef SPOOL_LIB_COMPILER_SOURCEMODEL_H
#define SPOOL_LIB_COMPILER_SOURCEMODEL_H

#include "spool/Compiler/Compiler.h"
#include "spool/Import/Source/ModelSource.h"

namespace spool {

std::shared_ptr<LoadedModel>
makeSourceModel(std::unique_ptr<ModelSource> source,
                const CompileOptions &options);

} // namespace spool

#endif // SPOOL_LIB_COMPILER_SOURCEMODEL_H
