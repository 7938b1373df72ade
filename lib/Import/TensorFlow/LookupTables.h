//===- LookupTables.h - Tables that no call changes -------------*- C++ -*-===//
//
// A table's initializer runs once, when the model is loaded. After that its
// keys and values are constants of the code, which finds a key by halving.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_LOOKUPTABLES_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_LOOKUPTABLES_H

#include "spool/Import/Build/Tensor.h"
#include "spool/Import/Source/ModelSource.h"

namespace spool::tf {

using namespace build;

struct ModelFile;
namespace proto {
class NodeDef;
} // namespace proto

/// A table during one import.
struct LookupTable {
  /// What its handle points to. The name is `getTableKey`.
  Variable handle;
  DType keyDType = DType::Int64, valueDType = DType::Int64;
  Shape valueShape;
  bool isMutable = false;
  /// What an initializer assigns while the model is being loaded.
  Variable givenKeys, givenValues;
  /// Constants, once an op has asked for them: the distinct keys as rising
  /// int64, the row of `values` for each, and the values.
  Tensor keys, rows, values;
};

/// Nodes with one key stand for one table.
std::string getTableKey(const proto::NodeDef &node);

/// Runs the initializers of the tables in `file`, and keeps what they give.
void fillTables(ModelFile &file, ModelSource::Evaluator evaluate);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_LOOKUPTABLES_H
