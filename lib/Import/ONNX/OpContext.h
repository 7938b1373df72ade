//===- OpContext.h - What the import of one node works with -----*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_ONNX_OPCONTEXT_H
#define SPOOL_LIB_IMPORT_ONNX_OPCONTEXT_H

#include "Attributes.h"
#include "OpTable.h"
#include "Orders.h"

#include "spool/Import/Build/NodeBuilder.h"

namespace spool::onnx {

class OpContext : public Attributes, public NodeBuilder {
public:
  /// Checks the inputs against the op's entry in the table, and runs that.
  static Edges import(Importer &importer, const proto::Node &node,
                      const Scope &scope, ArrayRef<Edge> inputs);

  StringRef getOpName() const { return node.op_type(); }
  int64_t getOpset() const { return frame.opset; }
  /// Absent if it is left out.
  const Tensor &operator[](size_t index) const {
    return index < inputs.size() ? static_cast<const Tensor &>(inputs[index])
                                 : absent;
  }
  ArrayRef<Edge> getInputs() const { return inputs; }
  bool givesOutput(int index) const {
    return index < node.output_size() && !node.output(index).empty();
  }
  void yield(Edge output) { outputs.push_back(std::move(output)); }

  /// Inlines one of the node's subgraphs.
  Edges call(const Plan &graph, ArrayRef<Edge> arguments) {
    return importer.importGraph(graph, arguments, frame, &scope);
  }
  /// The class of the sequences that this node makes.
  Container &getContainer(DType dtype, size_t number = 0) {
    return importer.getContainer(frame.path, &node, dtype, number);
  }

  //===--------------------------------------------------------------------===//
  // Reading operands
  //===--------------------------------------------------------------------===//

  /// An input that must have one element, or else `fallback`.
  Scalar getScalar(size_t input, DType dtype, double fallback = 0);
  Index getIndex(size_t input, Index fallback = 0);
  /// Integers that older opsets have in an attribute, and newer ones in an
  /// input. Without a value if the node has neither.
  std::optional<Shape> getList(StringRef attribute, size_t input);
  /// The attribute `axis`. If that is out of range the emitter halts.
  int64_t readAxis(int64_t rank, std::optional<int64_t> fallback) {
    return getAxis(getInt("axis", fallback), rank).value_or(0);
  }
  /// Dimensions, each listed once. None if the emitter halts.
  SmallVector<int64_t> getAxes(Indices listed, int64_t rank);

  //===--------------------------------------------------------------------===//
  // Broadcasting
  //===--------------------------------------------------------------------===//

  /// Whether the rest of the block may take `condition` to hold. That is so if
  /// it is known, or if the code may be compiled again when it does not.
  bool guess(Condition condition) { return importer.guess(node, condition); }
  /// As `broadcast`, but guesses that a dynamic size is not stretched.
  Shape broadcastOrGuess(Indices lhs, Indices rhs);
  /// That `tensor` broadcasts to `shape`, with the same guess.
  bool requireBroadcast(const Tensor &tensor, Indices shape);
  /// `formula` of the elements of `operands`, which broadcast.
  Tensor combine(ArrayRef<Tensor> operands, DType dtype,
                 function_ref<Scalar(ArrayRef<Scalar>)> formula);

private:
  OpContext(Importer &importer, const proto::Node &node, const Scope &scope,
            ArrayRef<Edge> inputs, Choices &choices)
      : Attributes(importer, node, scope.frame),
        NodeBuilder(importer.emitter, choices), scope(scope), inputs(inputs) {}

  bool checkInputs(const OpEntry &entry);

  const Scope &scope;
  Edges inputs, outputs;
  Tensor absent;
};

/// Edges cross the border of a region as two tensors each.
Tensors flatten(Emitter &emitter, ArrayRef<Edge> edges);
Edges unflatten(ArrayRef<Tensor> tensors);

/// Whether `tensor` is a short constant. Exporters work out sizes in floats
/// too, so what is made of those is computed while importing.
bool isShortConstant(const Tensor &tensor);
/// Evaluates `formula` at each position of a static shape.
Tensor spellOut(Emitter &emitter, DType dtype, Indices shape,
                function_ref<Scalar(Indices)> formula);

} // namespace spool::onnx

#endif // SPOOL_LIB_IMPORT_ONNX_OPCONTEXT_H
