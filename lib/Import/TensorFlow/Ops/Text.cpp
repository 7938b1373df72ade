//===- Text.cpp - Cleaning and splitting text -----------------------------===//

#include "OpContext.h"
#include "Ops/Pattern.h"

#include "Ops/Rows.h"
#include "spool/Import/Build/Routines.h"

#include "spool/Runtime/Patterns.h"

using namespace spool;
using namespace spool::tf;

static void importCase(OpContext &op, bool toUpper) {
  if (op.getChoice("encoding", {"", "utf-8"}, "") != 0)
    return op.refuseUnsupported("changing the case of letters beyond ASCII");
  op.yield(mapOnHost("string_case", {op[0], getFlagOperand(op, toUpper)},
                     DType::String));
}

static void yieldParts(OpContext &op, StringRef routine, const Tensor &option) {
  Tensors found = callRoutine(op, routine, {op[0], op[1], option},
                              {Outline(DType::String, {std::nullopt}),
                               getOutline(DType::Int64, op[0].shape)});
  op.yieldAll(getSparseRows(found[1], found[0]));
}

/// The texts of `rewrite` between which the match is to stand.
static std::optional<SmallVector<std::string>> splitRewrite(StringRef rewrite,
                                                            bool hasGroup) {
  SmallVector<std::string> pieces(1);
  while (!rewrite.empty()) {
    if (rewrite.consume_front("\\0") ||
        (hasGroup && rewrite.consume_front("\\1"))) {
      pieces.emplace_back();
      continue;
    }
    if (rewrite.consume_front("\\") && !rewrite.starts_with("\\"))
      return std::nullopt;
    pieces.back() += rewrite.front();
    rewrite = rewrite.drop_front();
  }
  return pieces;
}

static void importRegexReplace(OpContext &op) {
  std::optional<Pattern> pattern = Pattern::parse(op.getString("pattern"));
  if (!pattern)
    return op.refuseUnsupported("a pattern other than a run of characters and "
                                "classes, with at most a '+' at its end,");
  auto pieces = splitRewrite(op.getString("rewrite"), pattern->isGroup);
  if (!pieces)
    return op.refuseUnsupported(
        "a replacement that refers to anything but the whole match");
  Shape bounds;
  for (auto [step, set] : llvm::enumerate(pattern->steps))
    for (llvm::AddressRange range : set)
      for (uint64_t end : {range.start(), range.end()})
        bounds.push_back(abi::getPatternKey(static_cast<int64_t>(step),
                                            static_cast<int64_t>(end)));
  auto ids = llvm::map_to_vector(*pieces, [&](StringRef piece) {
    return Index(op.emitter.getStringId(piece));
  });
  op.yield(mapOnHost(
      "string_replace",
      {op[0], Tensor::fromIndices(op, DType::Int64, bounds),
       getNumberOperand(op, static_cast<int64_t>(pattern->steps.size())),
       getFlagOperand(op, pattern->repeatsLast),
       Tensor::fromIndices(op, DType::Int64, ids),
       getFlagOperand(op, op.getBool("replace_global", true))},
      DType::String));
}

void tf::addTextOps(OpTable &table) {
  table.add("StaticRegexReplace", "T", kString, importRegexReplace);
  table.add("StringLower", "T", kString,
            [](OpContext &op) { importCase(op, false); });
  table.add("StringUpper", "T", kString,
            [](OpContext &op) { importCase(op, true); });
  table.add("StringStrip", "T", kString, [](OpContext &op) {
    op.yield(mapOnHost("string_strip", op[0], DType::String));
  });
  StringRef splitting = "T:1 T:0 -> indices values shape";
  table.add("StringSplit", splitting, kString, [](OpContext &op) {
    yieldParts(op, "string_split_at_bytes",
               getFlagOperand(op, op.getBool("skip_empty", true)));
  });
  table.add("StringSplitV2", splitting, kString, [](OpContext &op) {
    yieldParts(op, "string_split",
               getNumberOperand(op, op.getInt("maxsplit", -1)));
  });
}
