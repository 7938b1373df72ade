//===- AssertionData.h - Do without what assertions show --------*- C++ -*-===//
//
// A model must not be refused for an op that only a failed assertion would
// need.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_ASSERTIONDATA_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_ASSERTIONDATA_H

#include "spool_graph.pb.h"

#include <optional>

namespace spool::tf {

/// A copy of `graph` whose assertions show `?` for all but constants. Without a
/// value if they show nothing else.
std::optional<proto::GraphDef> hideAssertionData(const proto::GraphDef &graph);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_ASSERTIONDATA_H
