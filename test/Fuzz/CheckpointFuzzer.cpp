//===- CheckpointFuzzer.cpp - Fuzz the reader of SavedModels --------------===//
//
// An input is the files of a folder, with a separator between them: the graph,
// the checkpoint's index, and its shards.
//
//===----------------------------------------------------------------------===//

#include "Harness.h"
#include "Mutators/Mutators.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace spool;
using namespace spool::fuzz;

/// make_seeds.py has this too.
static constexpr llvm::StringLiteral kSeparator = "\n-- next file --\n";

static SavedModelFiles splitFiles(const uint8_t *data, size_t size) {
  llvm::SmallVector<llvm::StringRef> parts;
  llvm::toStringRef({data, size}).split(parts, kSeparator, /*MaxSplit=*/16);
  parts.resize(std::max<size_t>(parts.size(), 3));
  return {parts[0].str(), parts[1].str(), {parts.begin() + 2, parts.end()}};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  SavedModelFiles files = splitFiles(data, size);
  std::string graph = writeFile("model/saved_model.pb", files.model);
  writeFile("model/variables/variables.index", files.index);
  for (auto [number, shard] : llvm::enumerate(files.shards))
    writeFile(llvm::formatv("model/variables/variables.data-{0:d5}-of-{1:d5}",
                            number, files.shards.size()),
              shard);
  llvm::StringRef folder = llvm::sys::path::parent_path(graph);
  auto model = tf::Model::load(folder);
  std::ignore = llvm::sys::fs::remove_directories(folder);
  if (!isAccepted(model.takeError()))
    return 0;
  auto signatures = model->describe(getContext());
  if (isAccepted(signatures.takeError()))
    importModel(*model, signatures->back().key);
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t maxSize,
                               unsigned seed) {
  Random random(seed);
  SavedModelFiles files = splitFiles(data, size);
  mutateSavedModel(files, random);
  std::vector<std::string> parts = {files.model, files.index};
  llvm::append_range(parts, files.shards);
  return giveInput(llvm::join(parts, kSeparator), data, maxSize);
}
