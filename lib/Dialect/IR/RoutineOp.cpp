//===- RoutineOp.cpp - Routines, held to the runtime's table --------------===//

#include "spool/Dialect/IR/Spool.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace spool;

namespace {
struct Routine {
  StringLiteral symbolSuffix, name, mainTypes, signature;
};
} // namespace

static constexpr Routine kRoutines[] = {
#define SPOOL_ROUTINE(suffix, name, mainTypes, signature)                      \
  {"Routine" #suffix, name, mainTypes, signature},
#include "spool/Runtime/Routines.def"
};

static const Routine *findRoutine(StringRef name) {
  return llvm::find_if(
      kRoutines, [&](const Routine &routine) { return routine.name == name; });
}

StringRef RoutineOp::getSymbolSuffix() {
  return findRoutine(getCallee())->symbolSuffix;
}

static SmallVector<StringRef> getWords(StringRef text) {
  SmallVector<StringRef> words;
  llvm::SplitString(text, words);
  return words;
}

static std::string spell(Type type) {
  std::string text;
  llvm::raw_string_ostream(text) << type;
  return text;
}

/// Whether `type` is what `word` asks for when T is `main`.
static bool fits(Type type, StringRef word, StringRef main) {
  auto [element, rank] = word.rtrim('*').split(':');
  StringRef real = main;
  real.consume_front("complex<");
  real.consume_back(">");
  std::string wanted = element == "T"   ? main.str()
                       : element == "R" ? real.str()
                       : element == "C" ? ("complex<" + real + ">").str()
                                        : element.str();
  if (element != "any" && wanted != spell(getElementTypeOrSelf(type)))
    return false;
  int64_t least = 0;
  if (rank.consumeInteger(10, least))
    return true;
  auto ranked = dyn_cast<RankedTensorType>(type);
  return ranked &&
         (rank == "+" ? ranked.getRank() >= least : ranked.getRank() == least);
}

static bool fitAll(TypeRange types, StringRef side, StringRef main) {
  SmallVector<StringRef> words = getWords(side);
  if (!words.empty() && words.back().ends_with("*") &&
      types.size() + 1 >= words.size())
    words.resize(types.size(), StringRef(words.back()));
  return llvm::equal(types, words, [&](Type type, StringRef word) {
    return fits(type, word, main);
  });
}

LogicalResult RoutineOp::verify() {
  const Routine *routine = findRoutine(getCallee());
  if (routine == std::end(kRoutines))
    return emitOpError("names no routine: ") << getCalleeAttr();
  std::pair sides = routine->signature.split("->");
  auto fitsWith = [&](StringRef main) {
    return fitAll(getOperandTypes(), sides.first, main) &&
           fitAll(getResultTypes(), sides.second, main);
  };
  if (routine->mainTypes.empty()
          ? fitsWith("")
          : llvm::any_of(getWords(routine->mainTypes), fitsWith))
    return success();
  InFlightDiagnostic error = emitOpError("expects the types `")
                             << routine->signature << "` of "
                             << getCalleeAttr();
  if (!routine->mainTypes.empty())
    error << ", where T is one of " << routine->mainTypes;
  return error;
}
