//===- Demand.h - The part of a graph that some results need ----*- C++ -*-===//
//
// Demand flows through calls, branches and loop variables one output at a time.
// So the values that a loop saves for a gradient are dropped, with all that
// computes them, unless the gradient is asked for and reads them.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_GRAPH_DEMAND_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_GRAPH_DEMAND_H

#include "Graph/Graph.h"

#include "llvm/ADT/BitVector.h"

#include <map>

namespace spool::tf {

struct Slice;

/// What is needed of a node that runs functions.
struct CallDemand {
  llvm::BitVector inputs, outputs;
  SmallVector<const Slice *, 2> callees;
};

struct Slice {
  bool needsInput(unsigned node, unsigned input) const;

  const Graph *graph;
  llvm::BitVector nodes, results;
  std::map<unsigned, CallDemand> calls;
  /// The longest chain of calls that starts here.
  unsigned depth = 0;
  /// The number of nodes once all calls are inlined.
  uint64_t size = 0;
};

class DemandAnalysis {
public:
  explicit DemandAnalysis(Library &library) : library(library) {}

  llvm::Expected<const Slice &> getSlice(const Graph &graph,
                                         const llvm::BitVector &results);

private:
  llvm::Error fill(Slice &slice);
  llvm::Error updateCall(const Node &node, CallDemand &call);

  Library &library;
  std::map<std::pair<const Graph *, std::vector<unsigned>>, Slice> slices;
  SmallVector<const Graph *> active;
  /// The nodes of the functions analysed so far, once for each slice.
  uint64_t numAnalysed = 0;
};

/// `root` and every slice that it calls, each once.
SmallVector<const Slice *> getCalledSlices(const Slice &root);

/// Sorted by op.
std::vector<MissingOp> findMissingOps(const Slice &root);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_GRAPH_DEMAND_H
