//===- Npy.cpp - NumPy's file format --------------------------------------===//

#include "spool/Compiler/Npy.h"

#include "spool/Support/Error.h"
#include "spool/Support/InputFiles.h"
#include "spool/Support/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/EndianStream.h"

using namespace mlir;
using namespace spool;
namespace endian = llvm::support::endian;

static_assert(llvm::endianness::native == llvm::endianness::little);

static constexpr StringLiteral kMagic = "\x93NUMPY";
static constexpr size_t kHeaderAlignment = 64;

static constexpr StringLiteral kTypeCodes[] = {
#define SPOOL_DTYPE(dtype, NAME, name, element, bytes, alignment, code) code,
#include "spool/Runtime/DTypes.def"
};

namespace {

struct Header {
  StringRef descr;
  std::optional<bool> isFortranOrder;
  std::optional<SmallVector<int64_t>> shape;
};

/// Parses the Python dictionary that describes the array.
class HeaderParser {
public:
  explicit HeaderParser(StringRef text) : rest(text) {}

  std::optional<Header> parse() {
    Header header;
    if (parseList("{", "}", [&] { return parseEntry(header); }) &&
        !header.descr.empty() && header.isFortranOrder && header.shape)
      return header;
    return std::nullopt;
  }

private:
  bool consume(StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }

  bool parseList(StringRef open, StringRef close,
                 function_ref<bool()> parseItem) {
    if (!consume(open))
      return false;
    while (!consume(close)) {
      if (!parseItem())
        return false;
      if (!consume(","))
        return consume(close);
    }
    return true;
  }

  bool parseString(StringRef &text) {
    for (StringRef quote : {"'", "\""}) {
      if (consume(quote)) {
        std::tie(text, rest) = rest.split(quote);
        return true;
      }
    }
    return false;
  }

  bool parseEntry(Header &header) {
    StringRef key;
    if (!parseString(key) || !consume(":"))
      return false;
    if (key == "descr")
      return parseString(header.descr);
    if (key == "fortran_order") {
      header.isFortranOrder = consume("True");
      return *header.isFortranOrder || consume("False");
    }
    SmallVector<int64_t> &shape = header.shape.emplace();
    return key == "shape" && parseList("(", ")", [&] {
             rest = rest.ltrim();
             if (rest.consumeInteger(10, shape.emplace_back()))
               return false;
             // Python 2 marked long integers.
             consume("L");
             return true;
           });
  }

  StringRef rest;
};

} // namespace

/// Takes all that comes before the values off the front of `contents`.
static llvm::Expected<Header> consumeHeader(StringRef path,
                                            StringRef &contents) {
  auto refuse = [&](const Twine &reason) {
    return makeError(ErrorCode::InvalidArgument,
                     path +
                         " is not a .npy file of one plain array: " + reason);
  };
  if (contents.starts_with("PK"))
    return refuse("it is an .npz archive; save each array with numpy.save");
  if (contents.starts_with("\x80"))
    return refuse("it is a pickle; save the array with numpy.save");
  if (!contents.consume_front(kMagic))
    return refuse(contents.empty() ? "it is empty"
                                   : "numpy.save did not write it");
  constexpr size_t kVersionBytes = 2;
  if (contents.size() < kVersionBytes + sizeof(uint32_t))
    return refuse("its header is cut short");
  unsigned version = contents.bytes_begin()[0];
  if (version < 1 || version > 3)
    return refuse("its version is " + Twine(version) + ", not 1, 2 or 3");
  contents = contents.drop_front(kVersionBytes);
  size_t length = version == 1 ? endian::read16le(contents.data())
                               : endian::read32le(contents.data());
  contents =
      contents.drop_front(version == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
  if (length > contents.size())
    return refuse("its header is cut short");
  StringRef text = contents.take_front(length);
  contents = contents.drop_front(length);

  std::optional<Header> header = HeaderParser(text).parse();
  if (!header)
    return refuse(text.contains("'descr': [")
                      ? "it holds records; save one field of them"
                      : "its header does not parse");
  if (header->descr.contains('O'))
    return refuse("it holds pickled Python objects, as a ragged list or a "
                  "dict gives; save an array of numbers, or strings with "
                  "astype(bytes)");
  if (static_cast<int64_t>(header->shape->size()) > limits::kRank)
    return refuse("its rank is above the limit of " + Twine(limits::kRank));
  return std::move(*header);
}

/// Calls `take` with the offset in the file of each value, in row-major order.
static void forEachOffset(const Header &header,
                          function_ref<void(int64_t)> take) {
  ArrayRef<int64_t> shape = *header.shape;
  SmallVector<int64_t> strides, position(shape.size());
  int64_t count = 1;
  for (int64_t size : shape)
    strides.push_back(std::exchange(count, count * size));
  for (int64_t index = 0, offset = 0; index < count; ++index) {
    take(*header.isFortranOrder ? offset : index);
    for (size_t dim = position.size(); dim-- > 0;) {
      if (++position[dim] < shape[dim]) {
        offset += strides[dim];
        break;
      }
      offset -= (std::exchange(position[dim], 0) - 1) * strides[dim];
    }
  }
}

/// Gives false unless `codes`, which are 32 bits each, are valid Unicode.
static bool appendAsUTF8(StringRef codes, llvm::endianness order,
                         std::string &text) {
  for (; !codes.empty(); codes = codes.drop_front(sizeof(uint32_t))) {
    char bytes[UNI_MAX_UTF8_BYTES_PER_CODE_POINT], *end = bytes;
    if (!llvm::ConvertCodePointToUTF8(endian::read32(codes.data(), order), end))
      return false;
    text.append(bytes, end);
  }
  return true;
}

/// Reads NumPy's `bytes` or `str`, which are padded with zeros to one `length`.
static llvm::Expected<TensorData> readStrings(StringRef path,
                                              const Header &header,
                                              uint32_t length,
                                              StringRef contents) {
  bool isUnicode = header.descr.contains('U');
  size_t width = length * (isUnicode ? sizeof(uint32_t) : 1);
  std::optional<int64_t> count = countBytes(DType::UInt8, *header.shape);
  if (!count || static_cast<size_t>(*count) > contents.size() / width)
    return makeError(ErrorCode::InvalidArgument,
                     path + " has too few bytes for its strings");
  auto tensor = TensorData::allocate(DType::String, *header.shape);
  if (!tensor)
    return tensor;
  auto order = header.descr.starts_with(">") ? llvm::endianness::big
                                             : llvm::endianness::little;
  std::string *next = tensor->getStrings().data();
  bool isValid = true;
  forEachOffset(header, [&](int64_t offset) {
    StringRef padded = contents.substr(offset * width, width);
    std::string decoded;
    if (isUnicode)
      isValid &= appendAsUTF8(padded, order, decoded);
    *next++ = (isUnicode ? StringRef(decoded) : padded).rtrim('\0');
  });
  if (!isValid)
    return makeError(ErrorCode::InvalidArgument,
                     path + " holds text that is not valid Unicode");
  return tensor;
}

static void swapByteOrder(const TensorData &tensor) {
  bool isComplex =
      tensor.dtype == DType::Complex64 || tensor.dtype == DType::Complex128;
  unsigned width = getByteWidth(tensor.dtype) / (isComplex ? 2 : 1);
  MutableArrayRef<char> bytes = tensor.getBytes();
  for (char *number = bytes.begin(); number != bytes.end(); number += width)
    std::reverse(number, number + width);
}

llvm::Expected<TensorData> spool::readNpy(StringRef path) {
  auto buffer = readInputFile(path);
  if (!buffer)
    return buffer.takeError();
  StringRef contents = (*buffer)->getBuffer();
  llvm::Expected<Header> header = consumeHeader(path, contents);
  if (!header)
    return header.takeError();

  StringRef name = header->descr.ltrim("<>|=");
  if (uint32_t length = 0; name.find_first_of("SU") == 0 &&
                           llvm::to_integer(name.drop_front(), length, 10) &&
                           length > 0)
    return readStrings(path, *header, length, contents);
  const StringLiteral *code = llvm::find(kTypeCodes, name);
  if (code == std::end(kTypeCodes) || name == "S")
    return makeError(ErrorCode::Unimplemented,
                     path + " holds the unsupported dtype '" + header->descr +
                         "'");
  TensorSpec spec{"", static_cast<DType>(code - kTypeCodes), header->shape};
  std::optional<int64_t> size = countBytes(spec.dtype, *spec.shape);
  if (!size || static_cast<size_t>(*size) > contents.size())
    return makeError(ErrorCode::InvalidArgument,
                     path + " has " + Twine(contents.size()) +
                         " bytes of values, which cannot be " +
                         spec.describeType());

  auto tensor = TensorData::allocate(spec.dtype, *spec.shape);
  if (!tensor)
    return tensor;
  char *next = tensor->getBytes().begin();
  size_t width = getByteWidth(spec.dtype);
  if (*header->isFortranOrder)
    forEachOffset(*header, [&](int64_t offset) {
      next = llvm::copy(contents.substr(offset * width, width), next);
    });
  else
    llvm::copy(contents.take_front(*size), next);
  if (header->descr.starts_with(">"))
    swapByteOrder(*tensor);
  if (spec.dtype == DType::Bool)
    for (char &byte : tensor->getBytes())
      byte = byte != 0 ? 1 : 0;
  return tensor;
}

void spool::writeNpy(const TensorData &tensor, raw_ostream &os) {
  bool holdsStrings = tensor.dtype == DType::String;
  size_t longest = 1;
  if (holdsStrings)
    for (const std::string &string : tensor.getStrings())
      longest = std::max(longest, string.size());
  std::string header;
  llvm::raw_string_ostream text(header);
  text << "{'descr': '"
       << (holdsStrings || getByteWidth(tensor.dtype) == 1 ? '|' : '<')
       << kTypeCodes[llvm::to_underlying(tensor.dtype)]
       << (holdsStrings ? std::to_string(longest) : "")
       << "', 'fortran_order': False, 'shape': (";
  llvm::interleaveComma(tensor.shape, text);
  text << (tensor.shape.size() == 1 ? "," : "") << "), }";
  constexpr size_t kPreambleBytes = kMagic.size() + 2 + sizeof(uint16_t);
  text.indent(llvm::offsetToAlignment(kPreambleBytes + header.size() + 1,
                                      llvm::Align(kHeaderAlignment)))
      << '\n';

  os << kMagic << '\1' << '\0';
  endian::write<uint16_t>(os, header.size(), llvm::endianness::little);
  os << header;
  if (!holdsStrings)
    os.write(tensor.getBytes().data(), tensor.getBytes().size());
  else
    for (const std::string &string : tensor.getStrings())
      (os << string).write_zeros(longest - string.size());
}
