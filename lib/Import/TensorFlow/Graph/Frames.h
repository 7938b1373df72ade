//===- Frames.h - A graph as a tree of loops without cycles -----*- C++ -*-===//
//
// TensorFlow 1 writes a loop as a cycle of nodes between Enter and Exit nodes.
// Here each loop is a frame of its own, and one step of the frame around it. A
// graph without such loops is a single frame.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_GRAPH_FRAMES_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_GRAPH_FRAMES_H

#include "Graph/Demand.h"

namespace spool::tf {

struct Frame;

/// One output of a step.
struct Port {
  unsigned step;
  unsigned output;
};

/// A node, or a whole inner loop.
struct Step {
  /// For a loop, its first Enter.
  const Node *node = nullptr;
  const CallDemand *call = nullptr;
  std::unique_ptr<Frame> loop;

  /// Without a value where the input is not needed.
  SmallVector<std::optional<Port>, 2> inputs;
  SmallVector<unsigned, 0> controls;
  /// A step is listed once for each edge to it.
  SmallVector<unsigned, 2> users;

  /// The frame's argument that this step stands for, if any.
  std::optional<unsigned> argument;
  /// A Switch between going round again and leaving the loop.
  bool isLoopSwitch = false;
  /// Whether it runs before the loop decides that.
  bool isInHead = false;
};

struct LoopVariable {
  unsigned argument;
  /// Its value for the next trip.
  Port next;
  /// Whether it stays a reference to a variable, and is not read.
  bool isReference;
};

struct Frame {
  std::vector<Step> steps;
  SmallVector<std::optional<Port>> results;
  /// Of a loop.
  std::optional<Port> condition;
  SmallVector<LoopVariable> variables;
};

llvm::Expected<std::unique_ptr<Frame>> buildFrames(const Slice &slice);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_GRAPH_FRAMES_H
