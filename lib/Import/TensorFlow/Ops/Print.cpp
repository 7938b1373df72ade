//===- Print.cpp - Printing and assertions --------------------------------===//

#include "OpContext.h"

#include "spool/Import/Build/Routines.h"
#include "spool/Import/Build/Strings.h"
#include "spool/Import/Build/Summaries.h"

using namespace spool;
using namespace spool::tf;

constexpr int64_t kDefaultLimit = 3;

/// The inputs from `first` on, with ranks.
static Tensors getPrintable(OpContext &op, size_t first) {
  Tensors tensors;
  for (const Tensor &input : op.getInputs().drop_front(first)) {
    if (input.kind != Kind::Data)
      op.refuseUnsupported("printing " + describe(input.kind));
    else
      tensors.push_back(op.getRanked(input));
  }
  return tensors;
}

static void print(OpContext &op, const Tensor &text, StringRef end) {
  callRoutine(op, "print", {text, Tensor::get(makeString(op, end))}, {});
}

static void importStringFormat(OpContext &op) {
  Tensors tensors = getPrintable(op, 0);
  StringRef text = op.getString("template", "%s");
  StringRef placeholder = op.getString("placeholder", "%s");
  if (placeholder.empty())
    return op.refuseUnsupported("an empty placeholder");
  SmallVector<StringRef> texts;
  text.split(texts, placeholder);
  if (op.require(texts.size() == tensors.size() + 1, "the template has ",
                 texts.size() - 1, " placeholders for ", tensors.size(),
                 " tensors"))
    op.yield(formatTensors(op, texts, tensors,
                           op.getInt("summarize", kDefaultLimit),
                           /*showsEnds=*/true));
}

/// Whether the node has run fewer than `limit` times, in all calls together.
static Condition countRun(OpContext &op, int64_t limit) {
  VariableTable &variables = op.getImporter().variables;
  Variable &counter = op.getRandomState(/*isSeeded=*/true);
  Scalar count = variables.read(counter).getScalar();
  variables.assign(counter, Tensor::get(count + 1));
  return count < Scalar::getBits(op, DType::UInt64, limit);
}

static void importPrint(OpContext &op) {
  Tensors tensors = getPrintable(op, 1);
  if (op.isHalted())
    return;
  std::string start = op.getString("message").str();
  SmallVector<StringRef> texts(tensors.size() + 1, "][");
  texts.back() = "]";
  texts.front() = start += tensors.empty() ? "" : "[";
  int64_t firstN = op.getInt("first_n", -1);
  updateIf(op, firstN < 0 ? true : countRun(op, firstN), {}, [&] {
    print(op,
          formatTensors(op, texts, tensors,
                        op.getInt("summarize", kDefaultLimit),
                        /*showsEnds=*/false),
          "\n");
    return Tensors();
  });
  op.yield(op[0]);
}

/// Whatever the stream, a model that was loaded from a file writes to no other.
static void importPrintV2(OpContext &op) {
  StringRef stream = op.getString("output_stream", "stderr");
  op.require(stream.starts_with("file://") ||
                 llvm::is_contained({"stdout", "stderr", "log(info)",
                                     "log(warning)", "log(error)"},
                                    stream),
             "there is no output stream '", stream, "'");
  print(op, op[0], op.getString("end", "\n"));
}

static void importAssert(OpContext &op) {
  Condition holds = op[0].getScalar().isNonZero();
  if (holds.isTrue())
    return;
  Message message("assertion failed:");
  for (const Tensor &data : op.getInputs().drop_front()) {
    message.append(" [");
    // A form for each rank would be more code than a message is worth.
    if (data.kind == Kind::Data && data.isRanked())
      appendSummary(message, data, op.getInt("summarize", kDefaultLimit));
    else
      message.append("?");
    message.append("]");
  }
  finishMessage(message);
  build::check(op, holds, ErrorCode::InvalidArgument, message);
}

void tf::addPrintOps(OpTable &table) {
  table.add("Assert", "bool:0 value*", kBool, importAssert, Role::Effect);
  table.add("Print", "value value*", kAnyDType, importPrint);
  table.add("PrintV2", "T:0", kString, importPrintV2, Role::Effect);
  table.add("StringFormat", "value*", kAnyDType, importStringFormat);
}
