//===- NpyFuzzer.cpp - Fuzz the .npy reader -------------------------------===//

#include "Entry.h"
#include "Harness.h"

#include "spool/Compiler/Npy.h"

#include "llvm/ADT/StringExtras.h"

using namespace spool;
using namespace spool::fuzz;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  auto tensor = readNpy(writeFile("in.npy", llvm::toStringRef({data, size})));
  if (!isAccepted(tensor.takeError()))
    return 0;
  tensor->print(llvm::nulls());

  std::string written;
  llvm::raw_string_ostream os(written);
  writeNpy(*tensor, os);
  auto copy = readNpy(writeFile("out.npy", written));
  require(isAccepted(copy.takeError()) && copy->dtype == tensor->dtype &&
              copy->shape == tensor->shape &&
              (tensor->dtype == spool::DType::String
                   ? copy->getStrings() == tensor->getStrings()
                   : copy->getBytes() == tensor->getBytes()),
          "a tensor reads back differently");
  return 0;
}
