//===- Checkpoint.cpp - Mutate a SavedModel and its checkpoint ------------===//

#include "Harness.h"
#include "ModelFile.h"
#include "Mutators/Mutators.h"
#include "SavedModel/Index.h"

#include "spool_saved_model.pb.h"

#include <leveldb/env.h>
#include <leveldb/table_builder.h>

using namespace spool;
using namespace spool::fuzz;
using namespace spool::tf::proto;

using Entries = std::map<std::string, std::string>;

namespace {
struct StringFile : leveldb::WritableFile {
  leveldb::Status Append(const leveldb::Slice &data) override {
    contents.append(data.data(), data.size());
    return {};
  }
  leveldb::Status Close() override { return {}; }
  leveldb::Status Flush() override { return {}; }
  leveldb::Status Sync() override { return {}; }

  std::string contents;
};
} // namespace

static std::string writeIndex(const Entries &entries, Random &random) {
  leveldb::Options options;
  options.block_size = random.oneIn(4) ? 64 : 1 << 18;
  options.compression =
      random.oneIn(8) ? leveldb::kSnappyCompression : leveldb::kNoCompression;
  StringFile file;
  leveldb::TableBuilder builder(options, &file);
  for (const auto &[key, value] : entries)
    builder.Add(key, value);
  require(builder.Finish().ok(), "the index cannot be written");
  return file.contents;
}

static void repairChecksums(Entries &entries,
                            llvm::ArrayRef<std::string> shards) {
  for (auto &[key, value] : entries) {
    BundleEntryProto entry;
    if (key.empty() || !entry.ParseFromString(value) ||
        static_cast<size_t>(entry.shard_id()) >= shards.size())
      continue;
    llvm::StringRef shard = shards[entry.shard_id()];
    entry.set_crc32c(
        tf::computeChecksum(shard.substr(entry.offset(), entry.size())));
    value = entry.SerializeAsString();
  }
}

template <typename Message>
static void mutateSerialized(std::string &bytes, Random &random) {
  Message message;
  std::ignore = message.ParseFromString(bytes);
  do
    mutateMessage(message, random);
  while (random.oneIn(2));
  bytes = message.SerializeAsString();
}

static void mutateEntry(Entries &entries, Random &random) {
  auto pick = [&] {
    return std::next(entries.begin(), random.below(entries.size()));
  };
  auto entry = pick();
  if (random.oneIn(16))
    entries.erase(entry);
  else if (random.oneIn(16))
    mutateBytes(entry->second);
  else if (random.oneIn(8))
    entry->second = pick()->second;
  else if (entry->first.empty())
    mutateSerialized<BundleHeaderProto>(entry->second, random);
  else
    mutateSerialized<BundleEntryProto>(entry->second, random);
}

/// Changes a key or a slice that the graph restores.
static void mutateString(GraphDef &graph, Random &random) {
  std::vector<std::string *> strings;
  auto collect = [&](NodeDef &node) {
    for (auto &[name, value] : *node.mutable_attr())
      if (value.has_tensor())
        for (std::string &text : *value.mutable_tensor()->mutable_string_val())
          strings.push_back(&text);
  };
  llvm::for_each(*graph.mutable_node(), collect);
  for (FunctionDef &function : *graph.mutable_library()->mutable_function())
    llvm::for_each(*function.mutable_node_def(), collect);
  if (strings.empty())
    return;
  std::string &text = *random.pick(strings);
  if (random.oneIn(3)) {
    text = *random.pick(strings);
    return;
  }
  text = "0 ";
  for (int rank = random.below(3); rank >= 0; --rank) {
    text += random.oneIn(2) ? "-"
                            : std::to_string(random.getInteger()) + "," +
                                  std::to_string(random.getInteger());
    text += rank > 0 ? ":" : "";
  }
}

static void mutateModel(std::string &bytes, Random &random) {
  SavedModel model;
  llvm::consumeError(tf::parseModelMessage("", bytes, model));
  model.DiscardUnknownFields();
  if (model.meta_graphs().empty() || random.oneIn(3))
    mutateMessage(model, random);
  else if (random.oneIn(2))
    mutateString(*model.mutable_meta_graphs(0)->mutable_graph_def(), random);
  else
    mutateGraph(*model.mutable_meta_graphs(0)->mutable_graph_def(), random);
  bytes = model.SerializeAsString();
}

void fuzz::mutateSavedModel(SavedModelFiles &files, Random &random) {
  google::protobuf::LogSilencer silencer;
  if (random.oneIn(3))
    return mutateModel(files.model, random);
  llvm::StringMap<std::string> index;
  llvm::consumeError(tf::readIndex(writeFile("index", files.index), index));
  if (index.empty() || random.oneIn(6))
    return mutateBytes(random.oneIn(8) ? files.model : files.index);

  Entries entries;
  for (const auto &entry : index)
    entries.emplace(entry.getKey(), entry.getValue());
  if (random.oneIn(8))
    mutateBytes(random.pick(files.shards));
  else
    mutateEntry(entries, random);
  if (!random.oneIn(16))
    repairChecksums(entries, files.shards);
  files.index = writeIndex(entries, random);
}
