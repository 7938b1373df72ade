//===- Index.cpp - A checkpoint's index, which is a LevelDB table ---------===//
//
// The checksum is computed here. Debian 12 lacks the crc32c library, and has
// ISA-L only as a shared one, while the Python module may need nothing but the
// C library: see test/Python/test_process.py.
//
//===----------------------------------------------------------------------===//

#include "SavedModel/Index.h"

#include "spool/Support/InputFiles.h"
#include "spool/Support/Limits.h"

#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/Endian.h"

#include <leveldb/env.h>
#include <leveldb/iterator.h>
#include <leveldb/options.h>
#include <leveldb/table.h>

using namespace spool;
using llvm::DataExtractor;
using llvm::StringRef;

uint32_t tf::computeChecksum(StringRef bytes) {
  // Table n is for a byte that n more follow, so a word takes one step.
  static constexpr auto kTables = [] {
    std::array<std::array<uint32_t, 256>, sizeof(uint64_t)> tables{};
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t remainder = byte;
      for (auto &table : tables) {
        for (int bit = 0; bit < 8; ++bit)
          remainder = (remainder >> 1) ^ (remainder & 1 ? 0x82f63b78 : 0);
        table[byte] = remainder;
      }
    }
    return tables;
  }();
  uint32_t crc = UINT32_MAX;
  for (; bytes.size() >= sizeof(uint64_t);
       bytes = bytes.drop_front(sizeof(uint64_t))) {
    uint64_t word = llvm::support::endian::read64le(bytes.data()) ^ crc;
    crc = 0;
    for (size_t place = 0; place < kTables.size(); ++place)
      crc ^= kTables[kTables.size() - 1 - place][(word >> (8 * place)) & 0xff];
  }
  for (uint8_t byte : bytes.bytes())
    crc = (crc >> 8) ^ kTables[0][(crc ^ byte) & 0xff];
  return llvm::rotr(~crc, 15) + 0xa282ead8;
}

namespace {
struct MemoryFile : leveldb::RandomAccessFile {
  explicit MemoryFile(StringRef contents) : contents(contents) {}

  leveldb::Status Read(uint64_t offset, size_t size, leveldb::Slice *result,
                       char *) const override {
    StringRef part = contents.substr(offset, size);
    *result = {part.data(), part.size()};
    return {};
  }

  StringRef contents;
};
} // namespace

static DataExtractor getReader(StringRef bytes) {
  return {bytes, /*IsLittleEndian=*/true, /*AddressSize=*/0};
}

/// The block whose offset and size start `handle`, if it is inside `file`.
static std::optional<StringRef> takeBlock(StringRef &handle, StringRef file) {
  uint64_t length = 0;
  uint64_t offset = getReader(handle).getULEB128(&length);
  uint64_t before = length;
  uint64_t size = getReader(handle).getULEB128(&length);
  handle = handle.drop_front(length);
  if (length == before || offset >= file.size() || size >= file.size() - offset)
    return std::nullopt;
  return file.substr(offset, size);
}

/// LevelDB allocates as much as a block claims to hold before it reads it.
static bool areBlocksInside(StringRef file) {
  constexpr size_t kFooterBytes = 48;
  StringRef footer = file.take_back(kFooterBytes);
  std::optional<StringRef> names = takeBlock(footer, file);
  std::optional<StringRef> list = takeBlock(footer, file);
  if (!names || !list || list->size() < sizeof(uint32_t))
    return false;
  // The byte after a block says whether it is compressed.
  if (*list->end() != 0)
    return true;

  // The entries, whose values are handles, are followed by a counted table.
  DataExtractor reader = getReader(*list);
  uint64_t last = list->size() - sizeof(uint32_t);
  uint64_t tableBytes = (uint64_t{reader.getU32(&last)} + 1) * sizeof(uint32_t);
  DataExtractor::Cursor cursor(0);
  bool isInside = true;
  while (cursor && isInside && cursor.tell() + tableBytes < list->size()) {
    reader.getULEB128(cursor);
    uint64_t keyBytes = reader.getULEB128(cursor);
    uint64_t valueBytes = reader.getULEB128(cursor);
    reader.skip(cursor, keyBytes);
    StringRef handle = reader.getBytes(cursor, valueBytes);
    isInside = takeBlock(handle, file).has_value();
  }
  return !llvm::errorToBool(cursor.takeError()) && isInside;
}

llvm::Error tf::readIndex(StringRef path,
                          llvm::StringMap<std::string> &entries) {
  auto buffer = readInputFile(path, limits::kGraphBytes);
  if (!buffer)
    return buffer.takeError();
  MemoryFile file((*buffer)->getBuffer());
  if (!areBlocksInside(file.contents))
    return llvm::createStringError("it is cut short, or is not an index");

  leveldb::Options options;
  options.paranoid_checks = true;
  leveldb::Table *table = nullptr;
  leveldb::Status status =
      leveldb::Table::Open(options, &file, file.contents.size(), &table);
  std::unique_ptr<leveldb::Table> owner(table);
  if (status.ok()) {
    leveldb::ReadOptions readOptions;
    readOptions.verify_checksums = true;
    std::unique_ptr<leveldb::Iterator> entry(table->NewIterator(readOptions));
    for (entry->SeekToFirst(); entry->Valid(); entry->Next())
      entries[entry->key().ToString()] = entry->value().ToString();
    status = entry->status();
  }
  return status.ok() ? llvm::Error::success()
                     : llvm::createStringError(status.ToString());
}
