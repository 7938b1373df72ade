//===- Implementations.h - Choose functions by device -----------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_GRAPH_IMPLEMENTATIONS_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_GRAPH_IMPLEMENTATIONS_H

namespace spool::tf {

namespace proto {
class GraphDef;
} // namespace proto

/// Makes `graph` run what TensorFlow's optimizer chooses on a CPU: of the
/// functions with one `api_implements`, the one that prefers a CPU, and of the
/// branches that a DeviceIndex chooses among, the CPU's. They need not agree:
/// TensorFlow Probability's samplers draw other numbers.
void selectImplementations(proto::GraphDef &graph);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_GRAPH_IMPLEMENTATIONS_H
