//===- Checkpoint.cpp - Read tensors from a checkpoint --------------------===//

#include "SavedModel/Checkpoint.h"

#include "Constants.h"
#include "SavedModel/Index.h"

#include "spool/Runtime/Core/Heap.h"
#include "spool/Support/Error.h"
#include "spool/Support/InputFiles.h"
#include "spool/Support/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace spool;
using namespace spool::tf;

//===----------------------------------------------------------------------===//
// Slices
//===----------------------------------------------------------------------===//

namespace {
/// The part of a dimension that a slice covers.
struct Span {
  int64_t start;
  int64_t length;

  int64_t getEnd() const { return start + length; }
};
using Box = SmallVector<Span>;

/// A slice as it is stored.
struct Piece {
  Box box;
  StringRef bytes;
};
} // namespace

/// The box that `slice` covers, unless that is not inside `shape`.
static std::optional<Box> getBox(const proto::TensorSliceProto &slice,
                                 const proto::TensorShapeProto &shape) {
  if (slice.extent_size() != shape.dim_size() ||
      shape.dim_size() > limits::kRank)
    return std::nullopt;
  Box box;
  int64_t volume = 1;
  for (auto [extent, dim] : llvm::zip_equal(slice.extent(), shape.dim())) {
    Span span{extent.start(),
              extent.has_length() ? extent.length() : dim.size()};
    if (span.start < 0 || span.length < 0 || dim.size() < span.start ||
        span.length > dim.size() - span.start ||
        llvm::MulOverflow(volume, span.length, volume))
      return std::nullopt;
    box.push_back(span);
  }
  return box;
}

static proto::TensorSliceProto
getWholeSlice(const proto::TensorShapeProto &shape) {
  proto::TensorSliceProto slice;
  for (int dim = 0; dim < shape.dim_size(); ++dim)
    slice.add_extent();
  return slice;
}

static std::optional<Box> parseBox(StringRef shapeAndSlice,
                                   const proto::TensorShapeProto &shape) {
  if (shapeAndSlice.empty())
    return getBox(getWholeSlice(shape), shape);
  proto::TensorSliceProto slice;
  for (StringRef text : llvm::split(shapeAndSlice.rsplit(' ').second, ':')) {
    proto::TensorSliceProto::Extent *extent = slice.add_extent();
    if (text == "-")
      continue;
    Span span{};
    if (!llvm::to_integer(text.split(',').first, span.start, 10) ||
        !llvm::to_integer(text.split(',').second, span.length, 10))
      return std::nullopt;
    extent->set_start(span.start);
    extent->set_length(span.length);
  }
  return getBox(slice, shape);
}

static int64_t getVolume(ArrayRef<Span> box) {
  int64_t volume = 1;
  for (Span span : box)
    volume *= span.length;
  return volume;
}

static Box intersect(ArrayRef<Span> first, ArrayRef<Span> second) {
  Box common;
  for (auto [a, b] : llvm::zip_equal(first, second)) {
    int64_t start = std::max(a.start, b.start);
    int64_t end = std::min(a.getEnd(), b.getEnd());
    common.push_back({start, std::max<int64_t>(end - start, 0)});
  }
  return common;
}

/// Copies the elements of `common` between two boxes that contain it.
static void copyBox(ArrayRef<Span> common, ArrayRef<Span> from,
                    const char *source, ArrayRef<Span> to, char *target,
                    int64_t width) {
  if (common.empty()) {
    std::memcpy(target, source, width);
    return;
  }
  int64_t sourceStride = getVolume(from.drop_front()) * width;
  int64_t targetStride = getVolume(to.drop_front()) * width;
  source += (common.front().start - from.front().start) * sourceStride;
  target += (common.front().start - to.front().start) * targetStride;
  if (common.size() == 1) {
    std::memcpy(target, source, common.front().length * width);
    return;
  }
  for (int64_t row = 0; row < common.front().length; ++row)
    copyBox(common.drop_front(), from.drop_front(), source + row * sourceStride,
            to.drop_front(), target + row * targetStride, width);
}

static bool covers(ArrayRef<Piece> pieces, ArrayRef<Span> box) {
  std::string marks(getVolume(box), '\0');
  for (const Piece &piece : pieces) {
    Box common = intersect(piece.box, box);
    std::string ones(getVolume(common), '\1');
    copyBox(common, common, ones.data(), box, marks.data(), /*width=*/1);
  }
  return !llvm::is_contained(marks, '\0');
}

/// Appends `value`, which is -1 or more, so that byte order is numeric order:
/// big-endian, with a leading one for each byte.
static void appendOrdered(std::string &key, int64_t value) {
  if (value < 0) {
    key += '\x7f';
    return;
  }
  unsigned numBytes = llvm::bit_width(static_cast<uint64_t>(value)) / 7 + 1;
  APInt encoded(8 * numBytes, value);
  encoded.setHighBits(numBytes);
  for (unsigned byte = numBytes; byte-- > 0;)
    key += static_cast<char>(encoded.extractBitsAsZExtValue(8, 8 * byte));
}

/// The key of the entry for one slice of the tensor `name`.
static std::string getSliceKey(StringRef name,
                               const proto::TensorSliceProto &slice) {
  std::string key = '\0' + name.str() + '\0' + '\1';
  if (slice.extent_size() > 0)
    key += '\1';
  key += static_cast<char>(slice.extent_size());
  for (const proto::TensorSliceProto::Extent &extent : slice.extent()) {
    appendOrdered(key, extent.start());
    appendOrdered(key, extent.has_length() ? extent.length() : -1);
  }
  return key;
}

//===----------------------------------------------------------------------===//
// Checkpoint
//===----------------------------------------------------------------------===//

llvm::Error Checkpoint::refuseDamaged(StringRef name,
                                      const Twine &reason) const {
  return makeError(ErrorCode::DataLoss, "the checkpoint " + prefix +
                                            " is damaged: " + name + ": " +
                                            reason);
}

llvm::Expected<Checkpoint> Checkpoint::open(StringRef prefix) {
  Checkpoint checkpoint;
  checkpoint.prefix = prefix;
  if (llvm::Error error = llvm::handleErrors(
          readIndex(checkpoint.prefix + ".index", checkpoint.index),
          [&](const llvm::StringError &reason) {
            return checkpoint.refuseDamaged("index", reason.getMessage());
          }))
    return error;
  proto::BundleHeaderProto header;
  if (!header.ParseFromString(checkpoint.index.lookup("")) ||
      header.num_shards() <= 0)
    return checkpoint.refuseDamaged("index", "it has no header");
  if (header.endianness() != proto::BundleHeaderProto::LITTLE)
    return makeError(ErrorCode::Unimplemented,
                     "the checkpoint " + prefix + " is big-endian");
  checkpoint.numShards = header.num_shards();
  return checkpoint;
}

llvm::Expected<proto::BundleEntryProto>
Checkpoint::findEntry(StringRef key) const {
  auto found = index.find(key);
  std::string name;
  llvm::raw_string_ostream(name).write_escaped(key);
  if (found == index.end())
    return makeError(ErrorCode::NotFound, "the checkpoint " + prefix +
                                              " has no tensor '" + name + "'");
  proto::BundleEntryProto entry;
  if (!entry.ParseFromString(found->second))
    return refuseDamaged(name, "its entry does not parse");
  return entry;
}

llvm::Expected<StringRef>
Checkpoint::readBytes(StringRef name, const proto::BundleEntryProto &entry) {
  std::unique_ptr<llvm::MemoryBuffer> &shard = shards[entry.shard_id()];
  if (!shard) {
    std::string path = llvm::formatv("{0}.data-{1:d5}-of-{2:d5}", prefix,
                                     entry.shard_id(), numShards);
    if (llvm::Error error = readInputFile(path).moveInto(shard))
      return error;
    shardBytes += shard->getBufferSize();
  }
  StringRef bytes = shard->getBuffer().substr(entry.offset(), entry.size());
  if (static_cast<int64_t>(bytes.size()) != entry.size())
    return refuseDamaged(name, "its shard is too short");
  if (entry.dtype() != proto::DT_STRING &&
      computeChecksum(bytes) != entry.crc32c())
    return refuseDamaged(name, "its checksum is wrong");
  return bytes;
}

/// Entries that share their bytes could fill any amount of memory.
llvm::Error Checkpoint::countRestored(StringRef name, uint64_t numBytes) {
  constexpr uint64_t kMaxUses = 16;
  restoredBytes += numBytes;
  if (restoredBytes > kMaxUses * shardBytes)
    return refuseDamaged(name, "the variables are far larger than the shards");
  return llvm::Error::success();
}

/// A checksum of the lengths precedes the strings. The entry's own covers the
/// lengths as 32-bit numbers, and then the rest as it is stored.
llvm::Error Checkpoint::readStrings(StringRef name,
                                    const proto::BundleEntryProto &entry,
                                    int64_t count, proto::TensorProto &tensor) {
  auto bytes = readBytes(name, entry);
  if (!bytes)
    return bytes.takeError();
  auto strings = decodeStrings(*bytes, count, sizeof(uint32_t));
  if (!strings)
    return refuseDamaged(name,
                         "its bytes are not " + Twine(count) + " strings");
  std::string covered;
  size_t rest = sizeof(uint32_t);
  for (StringRef string : *strings) {
    auto length = static_cast<uint32_t>(string.size());
    covered.append(reinterpret_cast<const char *>(&length), sizeof(length));
    rest += string.size();
    tensor.add_string_val(string.str());
  }
  covered += bytes->take_back(rest);
  if (computeChecksum(covered) != entry.crc32c())
    return refuseDamaged(name, "its checksum is wrong");
  return countRestored(name, bytes->size());
}

llvm::Expected<proto::TensorProto> Checkpoint::read(StringRef key,
                                                    StringRef shapeAndSlice) {
  auto entry = findEntry(key);
  if (!entry)
    return entry.takeError();
  std::optional<Box> wanted = parseBox(shapeAndSlice, entry->shape());
  if (!wanted)
    return refuseDamaged(key, shapeAndSlice.empty()
                                  ? "no tensor can have its shape"
                                  : "its shape has no slice '" +
                                        shapeAndSlice.str() + "'");
  proto::TensorProto tensor;
  tensor.set_dtype(entry->dtype());
  for (Span span : *wanted)
    tensor.mutable_tensor_shape()->add_dim()->set_size(span.length);
  // The importer refuses any other dtype, if an output needs the variable.
  std::optional<DType> dtype = readDType(entry->dtype());
  if (!dtype)
    return tensor;
  if (dtype == DType::String) {
    // Nor does it take strings that are saved in slices.
    if (!shapeAndSlice.empty() || !entry->slices().empty())
      tensor.set_dtype(proto::DT_INVALID);
    else if (llvm::Error error =
                 readStrings(key, *entry, getVolume(*wanted), tensor))
      return error;
    return tensor;
  }
  int64_t width = getByteWidth(*dtype);

  SmallVector<Piece> pieces;
  bool isSliced = !entry->slices().empty();
  if (!isSliced)
    *entry->add_slices() = getWholeSlice(entry->shape());
  int64_t missing = getVolume(*wanted);
  for (const proto::TensorSliceProto &slice : entry->slices()) {
    std::optional<Box> box = getBox(slice, entry->shape());
    if (!box)
      return refuseDamaged(key, "a slice lies outside it");
    int64_t overlap = getVolume(intersect(*box, *wanted));
    if (overlap == 0)
      continue;
    if (overlap > missing)
      return refuseDamaged(key, "its slices overlap");
    auto stored = findEntry(isSliced ? getSliceKey(key, slice) : key.str());
    if (!stored)
      return stored.takeError();
    if (stored->size() % width || stored->size() / width != getVolume(*box))
      return refuseDamaged(key, Twine(stored->size()) + " bytes cannot be " +
                                    Twine(getVolume(*box)) + " values of " +
                                    getName(*dtype));
    stored->set_dtype(entry->dtype());
    auto bytes = readBytes(key, *stored);
    if (!bytes)
      return bytes.takeError();
    if (llvm::Error error = countRestored(key, overlap * width))
      return error;
    pieces.push_back({*box, *bytes});
    missing -= overlap;
  }
  if (missing != 0 || (pieces.size() > 1 && !covers(pieces, *wanted)))
    return refuseDamaged(key, "its slices do not cover it");

  std::string &content = *tensor.mutable_tensor_content();
  size_t numBytes = getVolume(*wanted) * width;
  content.reserve(numBytes);
  runtime::preferHugePages(content.data(), numBytes);
  content.resize(numBytes);
  for (const Piece &piece : pieces)
    copyBox(intersect(piece.box, *wanted), piece.box, piece.bytes.data(),
            *wanted, content.data(), width);
  return tensor;
}
