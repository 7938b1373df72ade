//===- OpList.cpp - The page of supported and lacking ops -----------------===//

#include "OpTable.h"

#include "spool/Import/TensorFlow/Model.h"

#include "llvm/ADT/StringExtras.h"

using namespace spool;
using namespace spool::tf;

/// The title of each family, and the names of its ops.
static constexpr std::pair<StringRef, StringRef> kOpsWithCPUKernel[] = {
#include "CPUKernels.inc"
};

void spool::printTensorFlowOps(llvm::raw_ostream &os) {
  const OpTable &table = OpTable::get();
  auto print = [&](StringRef title, const auto &ops) {
    if (!ops.empty())
      os << "\n### " << title << "\n\n`" << llvm::join(ops, "`, `") << "`\n";
  };
  os << "\n## TensorFlow\n\n[import.md](import.md) gives the limits.\n";
  for (const OpFamily &family : table.getFamilies())
    print(family.title, family.ops);

  os << "\n## Ops that Spool lacks\n\n"
        "These have a CPU kernel in TensorFlow 2.19, and a model that needs "
        "one is refused. "
        "Under [`spool.jit`](python.md), an op whose\neffect lives in "
        "TensorFlow (summaries, tables, "
        "datasets and iterators, queues, `tf.py_function`, files) is called "
        "there, and\n"
        "`fallback=True` does the same for any of the others.\n";
  for (auto [title, names] : kOpsWithCPUKernel) {
    SmallVector<StringRef> ops;
    llvm::SplitString(names, ops);
    llvm::erase_if(ops, [&](StringRef name) { return table.find(name); });
    print(title, ops);
  }
}
