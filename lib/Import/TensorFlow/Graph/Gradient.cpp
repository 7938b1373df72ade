//===- Gradient.cpp - The gradient of a function --------------------------===//
//
// A model holds only the forward function of a SymbolicGradient. TensorFlow
// differentiates it when it runs, by a small table of rules that is apart from
// the one in Python. This does the same, and gives a function of ordinary ops.
//
//===----------------------------------------------------------------------===//

#include "Graph/Graph.h"

#include "spool_graph.pb.h"

#include "spool/Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace spool;
using namespace spool::tf;
using llvm::Twine;

/// A rule has an expression for each input that has a gradient, with semicolons
/// between. The expressions are made of:
///
///   a, b, c, ...  the node's inputs
///   y, g          its output, and the gradient of that
///   G             the gradients of all its outputs
///   0.5, #1       a number of the node's dtype T, and one of int32
///   Op(x, y)      a new node
///   Op'(x)        one with the attributes of the node
///   Op!flag(x)    one with a boolean attribute set
///   Op<name(x)    a Cast to the dtype in the node's attribute of that name
///   ~x            `x`, summed to the shape of an input that was broadcast
static const llvm::StringMap<StringRef> &getRules() {
  static const llvm::StringMap<StringRef> rules = [] {
    std::pair<StringRef, StringRef> rows[] = {
        {"Const Equal Floor FloorDiv Greater GreaterEqual InvertPermutation "
         "Less "
         "LessEqual LinSpace LogicalAnd LogicalNot LogicalOr NotEqual OnesLike "
         "RandomUniform Range Rank Shape Sign Size StopGradient TruncateDiv "
         "VarHandleOp ZerosLike",
         ""},
        {"Identity ReadVariableOp", "g"},
        {"Cast", "Cast<SrcT(g)"},
        {"Abs", "Mul(g,Sign(a))"},
        {"Neg", "Neg(g)"},
        {"Inv Reciprocal", "Mul(g,Neg(Square(y)))"},
        {"Square", "Mul(g,Mul(a,2))"},
        {"Sqrt", "Mul(g,RealDiv(0.5,y))"},
        {"Rsqrt", "Mul(g,Mul(RealDiv(-0.5,a),y))"},
        {"Exp", "Mul(g,y)"},
        {"Expm1", "Mul(g,Exp(a))"},
        {"Log", "RealDiv(g,a)"},
        {"Log1p", "RealDiv(g,Add(1,a))"},
        {"Sin", "Mul(g,Cos(a))"},
        {"Cos", "Mul(g,Neg(Sin(a)))"},
        {"Tan", "RealDiv(g,Square(Cos(a)))"},
        {"Asin", "RealDiv(g,Sqrt(Sub(1,Square(a))))"},
        {"Acos", "RealDiv(Neg(g),Sqrt(Sub(1,Square(a))))"},
        {"Atan", "RealDiv(g,Add(1,Square(a)))"},
        {"Sinh", "Mul(g,Cosh(a))"},
        {"Cosh", "Mul(g,Sinh(a))"},
        {"Tanh", "Mul(g,Sub(1,Square(y)))"},
        // TensorFlow's rules multiply here, which is plainly wrong.
        {"Asinh", "RealDiv(g,Cosh(y))"},
        {"Acosh", "RealDiv(g,Sinh(y))"},
        {"Atanh", "RealDiv(g,Sub(1,Square(a)))"},
        {"Sigmoid", "Mul(g,Mul(y,Sub(1,y)))"},
        {"Conj", "Conj(g)"},
        {"Add AddV2", "~g;~g"},
        {"Sub", "~g;~Neg(g)"},
        {"Mul", "~Mul(g,b);~Mul(a,g)"},
        {"MulNoNan", "~MulNoNan(b,g);~MulNoNan(a,g)"},
        {"Div RealDiv", "~Div(g,b);~Mul(g,Div(Neg(a),Square(b)))"},
        {"DivNoNan", "~DivNoNan(g,b);~Mul(g,DivNoNan(Neg(a),Square(b)))"},
        {"Pow", "~Mul(Pow(a,Sub(b,1)),Mul(g,b));"
                "~Mul(SelectV2(Greater(a,0),Log(a),0),Mul(g,y))"},
        {"SquaredDifference",
         "~Mul(g,Mul(2,Sub(a,b)));~Mul(g,Mul(2,Sub(b,a)))"},
        {"Xlogy", "~Mul(g,Xlogy(Cast<T(NotEqual(a,0)),b));~Mul(g,Xdivy(a,b))"},
        {"Xlog1py", "~Mul(g,Xlog1py(Cast<T(NotEqual(a,0)),b));"
                    "~Mul(g,Xdivy(a,Add(b,1)))"},
        {"Xdivy", "~Mul(g,Xdivy(Cast<T(NotEqual(a,0)),b));"
                  "~Mul(g,Xdivy(a,Neg(Square(b))))"},
        {"Maximum", "~Mul(g,Cast<T(GreaterEqual(a,b)));"
                    "~Sub(g,Mul(g,Cast<T(GreaterEqual(a,b))))"},
        {"Minimum", "~Mul(g,Cast<T(LessEqual(a,b)));"
                    "~Sub(g,Mul(g,Cast<T(LessEqual(a,b))))"},
        {"Select", ";Select(a,g,ZerosLike(g));Select(a,ZerosLike(g),g)"},
        {"Sum", "BroadcastTo(Reshape(g,Shape(Sum!keep_dims(a,b))),Shape(a))"},
        {"Mean",
         "BroadcastTo(Div(Reshape(g,Shape(Sum!keep_dims(a,b))),"
         "Cast<T(Prod(Gather(Shape(a),Reshape(FloorMod(b,Cast<Tidx(Rank(a))),"
         "Pack(#-1))),#0))),Shape(a))"},
        {"Max", "Mul(Cast<T(Equal(a,Max!keep_dims(a,b))),"
                "Div(Reshape(g,Shape(Max!keep_dims(a,b))),"
                "Sum!keep_dims(Cast<T(Equal(a,Max!keep_dims(a,b))),b)))"},
        {"Min", "Mul(Cast<T(Equal(a,Min!keep_dims(a,b))),"
                "Div(Reshape(g,Shape(Min!keep_dims(a,b))),"
                "Sum!keep_dims(Cast<T(Equal(a,Min!keep_dims(a,b))),b)))"},
        {"ExpandDims Reshape Squeeze", "Reshape(g,Shape(a))"},
        {"BroadcastTo", "~g"},
        {"Fill", ";~g"},
        {"Transpose", "Transpose(g,InvertPermutation(b))"},
        {"ConjugateTranspose", "ConjugateTranspose(g,InvertPermutation(b))"},
        {"ReverseV2", "ReverseV2(g,b)"},
        {"Slice", "StridedSliceGrad(Shape(a),b,Add(b,Shape(g)),OnesLike(b),g)"},
        {"StridedSlice", "StridedSliceGrad'(Shape(a),b,c,d,g)"},
        {"StridedSliceGrad", ";;;;StridedSlice'(g,b,c,d)"},
        {"GatherNd", "ScatterNd(b,g,Shape(a))"},
        {"ResourceGather",
         "UnsortedSegmentSum(g,b,Gather(VariableShape(a),#0))"},
        {"Unpack", "Pack'(G)"},
        {"Split", ";ConcatV2(G,a)"},
        {"SplitV", "ConcatV2(G,c)"},
        {"Relu", "ReluGrad(g,a)"},
        {"Relu6", "Relu6Grad(g,a)"},
        {"Softmax", "Mul(Sub(g,Sum!keep_dims(Mul(g,y),#-1)),y)"},
        {"LogSoftmax", "Sub(g,Mul(Sum!keep_dims(g,#-1),Softmax(a)))"},
        {"BiasAdd", "g;BiasAddGrad'(g)"},
        {"Conv2D", "Conv2DBackpropInput'(Shape(a),b,g);"
                   "Conv2DBackpropFilter'(a,Shape(b),g)"},
        {"MaxPool", "MaxPoolGrad'(a,y,g)"},
        {"AvgPool", "AvgPoolGrad'(Shape(a),g)"}};
    llvm::StringMap<StringRef> rules;
    for (auto [ops, rule] : rows)
      for (StringRef op : llvm::split(ops, ' '))
        rules[op] = rule;
    return rules;
  }();
  return rules;
}

static const proto::AttrValue &getAttr(const Node &node, StringRef name) {
  const proto::AttrValue *attr = findAttr(*node.def, name);
  return attr ? *attr : proto::AttrValue::default_instance();
}

static std::string getProductRule(const Node &node) {
  bool isPlain = node.op == "MatMul";
  StringRef left = isPlain ? "!transpose_a" : "!adj_x";
  StringRef right = isPlain ? "!transpose_b" : "!adj_y";
  bool flipsLeft = getAttr(node, left.drop_front()).b();
  bool flipsRight = getAttr(node, right.drop_front()).b();
  auto multiply = [&](StringRef operands, bool flipFirst, bool flipSecond) {
    return ("~" + node.op + (flipFirst ? left : "") +
            (flipSecond ? right : "") + operands)
        .str();
  };
  return (flipsLeft ? multiply("(b,g)", flipsRight, true)
                    : multiply("(g,b)", false, !flipsRight)) +
         ";" +
         (flipsRight ? multiply("(g,a)", true, flipsLeft)
                     : multiply("(a,g)", !flipsLeft, false));
}

static std::optional<std::string> findRule(const Node &node) {
  if (llvm::is_contained({"MatMul", "BatchMatMul", "BatchMatMulV2"}, node.op))
    return getProductRule(node);
  if (node.op == "Mul" &&
      llvm::is_contained({proto::DT_COMPLEX64, proto::DT_COMPLEX128},
                         getAttr(node, "T").type()))
    return "~Mul(g,Conj(b));~Mul(Conj(a),g)";
  auto rule = getRules().find(node.op);
  if (rule == getRules().end())
    return std::nullopt;
  return rule->second.str();
}

namespace {
/// The names of tensors in the new function. An empty one stands for zeros.
using Names = SmallVector<std::string>;

class Differentiator {
public:
  Differentiator(const Node &caller, const Graph &graph, const Library &library,
                 proto::FunctionDef &result)
      : caller(caller), graph(graph), library(library), result(result) {}

  llvm::Error run();

private:
  std::string getName(Edge edge) const;
  proto::NodeDef &addNode(StringRef op, ArrayRef<std::string> inputs);
  std::string add(StringRef op, ArrayRef<std::string> inputs) {
    return addNode(op, inputs).name();
  }
  std::string addNumber(StringRef text, bool isIndex);
  std::string addCast(const std::string &value, StringRef attr);
  std::string unbroadcast(const std::string &gradient,
                          const std::string &input);
  std::string sumTerms(Edge edge);

  Names evaluate(StringRef &text);
  Names splitGradient(size_t first, size_t count, const std::string &axis);
  llvm::Expected<Names> getInputGradients();
  llvm::Error visit(unsigned id);

  const Node &caller;
  const Graph &graph;
  const Library &library;
  proto::FunctionDef &result;
  /// What has flowed back to each output of each node.
  std::map<std::pair<unsigned, unsigned>, Names> terms;

  /// The node that is being visited, and the gradients of its outputs.
  const Node *node = nullptr;
  Names inputs, gradients;
};
} // namespace

std::string Differentiator::getName(Edge edge) const {
  StringRef name = graph.nodes[edge.node].name;
  return edge.node < graph.numArguments
             ? name.str()
             : (name + ":" + Twine(edge.output)).str();
}

proto::NodeDef &Differentiator::addNode(StringRef op,
                                        ArrayRef<std::string> inputs) {
  proto::NodeDef &added = *result.add_node_def();
  // No name of TensorFlow's has a bracket.
  added.set_name(
      llvm::formatv("{0}/gradient[{1}]", node->name, result.node_def_size())
          .str());
  added.set_op(op.str());
  for (const std::string &input : inputs)
    added.add_input(input);
  return added;
}

std::string Differentiator::addCast(const std::string &value, StringRef attr) {
  proto::NodeDef &cast = addNode("Cast", value);
  proto::DataType dtype = getAttr(*node, attr).type();
  // Only the dtype of indices has a default.
  (*cast.mutable_attr())["DstT"].set_type(dtype ? dtype : proto::DT_INT32);
  return cast.name();
}

std::string Differentiator::addNumber(StringRef text, bool isIndex) {
  double number = 0;
  text.getAsDouble(number);
  proto::NodeDef &constant = addNode("Const", {});
  proto::TensorProto &value =
      *(*constant.mutable_attr())["value"].mutable_tensor();
  value.set_dtype(isIndex ? proto::DT_INT32 : proto::DT_FLOAT);
  if (isIndex) {
    value.add_int_val(static_cast<int32_t>(number));
    return constant.name();
  }
  value.add_float_val(static_cast<float>(number));
  return addCast(constant.name(), "T");
}

std::string Differentiator::unbroadcast(const std::string &gradient,
                                        const std::string &input) {
  std::string shape = add("Shape", input);
  std::string axes =
      add("BroadcastGradientArgs", {shape, add("Shape", gradient)});
  return add("Reshape", {add("Sum", {gradient, axes}), shape});
}

std::string Differentiator::sumTerms(Edge edge) {
  const Names &found = terms[{edge.node, edge.output}];
  if (found.empty())
    return add("ZerosLike", getName(edge));
  return found.size() == 1 ? found[0] : add("AddN", found);
}

/// Consumes one expression of a rule.
Names Differentiator::evaluate(StringRef &text) {
  auto takeWord = [&] {
    StringRef word = text.take_front(text.find_first_of("'!<(),"));
    text = text.drop_front(word.size());
    return word;
  };
  StringRef word = takeWord();
  if (word == "G")
    return gradients;
  if (word == "g")
    return {gradients[0]};
  if (word == "y")
    return {node->name.str() + ":0"};
  if (llvm::isLower(word[0]))
    return {inputs[word[0] - 'a']};
  if (bool isIndex = word.consume_front("#"); !llvm::isUpper(word[0]))
    return {addNumber(word, isIndex)};

  google::protobuf::Map<std::string, proto::AttrValue> attrs;
  if (text.consume_front("'")) {
    attrs = node->def->attr();
    attrs.erase("T");
  }
  while (text.consume_front("!"))
    attrs[takeWord().str()].set_b(true);
  StringRef target = text.consume_front("<") ? takeWord() : "";
  Names operands;
  while (text.consume_front("(") || text.consume_front(","))
    operands.append(evaluate(text));
  text.consume_front(")");
  if (!target.empty())
    return {addCast(operands[0], target)};
  proto::NodeDef &added = addNode(word, operands);
  *added.mutable_attr() = std::move(attrs);
  return {added.name()};
}

/// For a node that concatenates `count` of its inputs along `axis`.
Names Differentiator::splitGradient(size_t first, size_t count,
                                    const std::string &axis) {
  proto::NodeDef &narrowed = addNode("Cast", axis);
  (*narrowed.mutable_attr())["DstT"].set_type(proto::DT_INT32);
  Names operands = {narrowed.name()}, parts(first);
  for (const std::string &input : ArrayRef(inputs).slice(first, count))
    operands.push_back(add("Shape", input));
  std::string offsets = add("ConcatOffset", operands);
  for (size_t index : llvm::seq(count))
    parts.push_back(
        add("Slice", {gradients[0], offsets + ":" + std::to_string(index),
                      operands[index + 1]}));
  return parts;
}

llvm::Expected<Names> Differentiator::getInputGradients() {
  auto getOutputs = [&](const proto::NodeDef &added) {
    return llvm::map_to_vector(llvm::seq(inputs.size()), [&](size_t index) {
      return added.name() + ":" + std::to_string(index);
    });
  };
  if (const proto::FunctionDef *callee = library.findFunction(node->op)) {
    proto::NodeDef &call =
        addNode("SymbolicGradient",
                llvm::to_vector(llvm::concat<std::string>(inputs, gradients)));
    auto &attrs = *call.mutable_attr();
    attrs["f"].mutable_func()->set_name(node->op.str());
    // As in TensorFlow, a variable that an inner call takes holds float32.
    for (const auto &argument : callee->signature().input_arg())
      attrs["Tout"].mutable_list()->add_type(
          argument.type() == proto::DT_RESOURCE ? proto::DT_FLOAT
                                                : argument.type());
    return getOutputs(call);
  }
  if (node->entry && !node->entry->getRules(inputs.size()))
    return makeNodeError(node->name, node->op + " cannot take " +
                                         Twine(inputs.size()) + " inputs");
  if (node->op == "Pack") {
    proto::NodeDef &unpack = addNode("Unpack", gradients);
    (*unpack.mutable_attr())["axis"].set_i(getAttr(*node, "axis").i());
    (*unpack.mutable_attr())["num"].set_i(static_cast<int64_t>(inputs.size()));
    return getOutputs(unpack);
  }
  if (node->op == "Concat")
    return splitGradient(1, inputs.size() - 1, inputs.front());
  if (node->op == "ConcatV2")
    return splitGradient(0, inputs.size() - 1, inputs.back());

  std::optional<std::string> rule = findRule(*node);
  if (!rule || !node->entry)
    return makeError(ErrorCode::Unimplemented,
                     caller.name + ": SymbolicGradient through " + node->op +
                         ", as at '" + node->name + "', is not supported");
  Names found;
  for (StringRef rest : llvm::split(*rule, ';')) {
    const std::string &input = inputs[found.size()];
    bool wasBroadcast = rest.consume_front("~");
    std::string gradient = rest.empty() ? "" : evaluate(rest).front();
    found.push_back(wasBroadcast ? unbroadcast(gradient, input) : gradient);
  }
  return found;
}

llvm::Error Differentiator::visit(unsigned id) {
  node = &graph.nodes[id];
  auto reached = terms.lower_bound({id, 0});
  if (node->inputs.empty() || reached == terms.end() ||
      reached->first.first != id)
    return llvm::Error::success();
  int64_t numOutputs = 1;
  if (const proto::FunctionDef *callee = library.findFunction(node->op))
    numOutputs = callee->signature().output_arg_size();
  else if (node->op == "Unpack" || node->op.starts_with("Split"))
    numOutputs = getAttr(*node, node->op == "Unpack" ? "num" : "num_split").i();
  gradients.clear();
  for (unsigned output :
       llvm::seq<unsigned>(std::clamp<int64_t>(numOutputs, 1, kMaxOutputs)))
    gradients.push_back(sumTerms({id, output}));
  inputs.clear();
  for (Edge edge : node->inputs)
    inputs.push_back(getName(edge));

  llvm::Expected<Names> found = getInputGradients();
  if (!found)
    return found.takeError();
  for (auto [edge, gradient] : llvm::zip(node->inputs, *found))
    if (!gradient.empty())
      terms[{edge.node, edge.output}].push_back(gradient);
  return llvm::Error::success();
}

llvm::Error Differentiator::run() {
  proto::OpDef &signature = *result.mutable_signature();
  for (auto [index, edge] : llvm::enumerate(graph.results)) {
    std::string name = llvm::formatv("gradient[{0}]", index);
    signature.add_input_arg()->set_name(name);
    terms[{edge.node, edge.output}].push_back(name);
  }

  // A node is visited after all its users.
  std::vector<size_t> numUsers(graph.nodes.size());
  for (const Node &user : graph.nodes)
    for (Edge edge : user.inputs)
      ++numUsers[edge.node];
  auto ready =
      llvm::filter_to_vector(llvm::seq<unsigned>(numUsers.size()),
                             [&](unsigned id) { return !numUsers[id]; });
  while (!ready.empty()) {
    unsigned id = ready.pop_back_val();
    if (llvm::Error error = visit(id))
      return error;
    for (Edge edge : graph.nodes[id].inputs)
      if (--numUsers[edge.node] == 0)
        ready.push_back(edge.node);
  }
  if (llvm::any_of(numUsers, [](size_t count) { return count > 0; }))
    return makeError(ErrorCode::Unimplemented,
                     caller.name +
                         ": SymbolicGradient through a loop is not supported");

  const auto &dtypes = getAttr(caller, "Tout").list().type();
  for (auto [id, dtype] : llvm::zip(llvm::seq(graph.numArguments), dtypes)) {
    node = &graph.nodes[id];
    Names &found = terms[{id, 0}];
    if (found.empty() && signature.input_arg(static_cast<int>(id)).type() ==
                             proto::DT_RESOURCE) {
      proto::NodeDef &read = addNode("ReadVariableOp", node->name.str());
      (*read.mutable_attr())["dtype"].set_type(
          static_cast<proto::DataType>(dtype));
      found.push_back(add("ZerosLike", read.name()));
    }
    std::string name = llvm::formatv("result[{0}]", id);
    signature.add_output_arg()->set_name(name);
    (*result.mutable_ret())[name] = sumTerms({id, 0});
  }
  return llvm::Error::success();
}

/// A function of one node. `numValues` counts its inputs and outputs together.
static proto::FunctionDef wrapOp(const proto::NameAttrList &op, int numInputs,
                                 int numValues) {
  proto::FunctionDef function;
  proto::NodeDef &node = *function.add_node_def();
  node.set_name(op.name());
  node.set_op(op.name());
  *node.mutable_attr() = op.attr();
  for (int index = 0; index < numValues; ++index) {
    std::string name = llvm::formatv("value[{0}]", index);
    if (index < numInputs) {
      function.mutable_signature()->add_input_arg()->set_name(name);
      node.add_input(name);
    } else {
      function.mutable_signature()->add_output_arg()->set_name(name);
      (*function.mutable_ret())[name] =
          op.name() + ":" + std::to_string(index - numInputs);
    }
  }
  return function;
}

llvm::Expected<const Graph &> Library::getGradient(const Node &node) {
  const proto::AttrValue *f = findAttr(*node.def, "f");
  const proto::AttrValue *types = findAttr(*node.def, "Tout");
  if (!f || !f->has_func() || !types)
    return makeNodeError(node.name, "expects the attributes 'f' and 'Tout'");
  const std::string &name = f->func().name();
  for (const proto::GradientDef &entry : def.library().gradient())
    if (const proto::FunctionDef *given = findFunction(entry.gradient_func());
        given && entry.function_name() == name)
      return getFunction(*given);

  auto keep = [&](proto::FunctionDef function) -> const proto::FunctionDef & {
    return *derived.emplace_back(
        std::make_shared<proto::FunctionDef>(std::move(function)));
  };
  const proto::FunctionDef *function = findFunction(name);
  if (!function)
    function = &keep(wrapOp(f->func(), types->list().type_size(),
                            static_cast<int>(node.inputs.size())));
  llvm::Expected<const Graph &> forward = getFunction(*function);
  if (!forward)
    return forward.takeError();
  // It takes the arguments and the gradients of the results.
  proto::FunctionDef gradient = *function;
  gradient.mutable_signature()->clear_output_arg();
  gradient.clear_ret();
  if (llvm::Error error = Differentiator(node, *forward, *this, gradient).run())
    return error;
  return getFunction(keep(std::move(gradient)));
}
