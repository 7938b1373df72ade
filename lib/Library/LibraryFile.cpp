//===- LibraryFile.cpp - Load a precompiled model's code ------------------===//

#include "spool/Library/LibraryFile.h"

#include "spool/Library/Format.h"
#include "spool/Support/InputFiles.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/xxhash.h"
#include "llvm/TargetParser/Host.h"

#include <dlfcn.h>
#include <map>
#include <mutex>
#include <sys/mman.h>

using namespace mlir;
using namespace spool;
namespace fs = llvm::sys::fs;

static llvm::file_magic identify(StringRef path) {
  llvm::file_magic magic;
  // Reading a pipe would take its contents from the importer.
  if (!fs::is_regular_file(path) || llvm::identify_magic(path, magic))
    return llvm::file_magic::unknown;
  return magic;
}

bool spool::isLibraryFile(StringRef path) {
  using llvm::file_magic;
  return llvm::is_contained({file_magic::archive, file_magic::elf_executable,
                             file_magic::elf_relocatable,
                             file_magic::elf_shared_object},
                            identify(path));
}

static std::optional<int32_t>
readFormatVersion(const llvm::object::ELFObjectFileBase &file) {
  using llvm::expectedToOptional;
  for (llvm::object::ELFSymbolRef symbol : file.getDynamicSymbolIterators()) {
    if (expectedToOptional(symbol.getName()) != kVersionSymbol)
      continue;
    auto address = expectedToOptional(symbol.getAddress());
    auto section = expectedToOptional(symbol.getSection());
    if (!address || !section || *section == file.section_end())
      break;
    StringRef bytes = expectedToOptional((*section)->getContents())
                          .value_or("")
                          .substr(*address - (*section)->getAddress());
    if (bytes.size() >= sizeof(int32_t))
      return llvm::support::endian::read32le(bytes.data());
  }
  return std::nullopt;
}

/// Loading a library runs its code, and faults if the file was cut short, so
/// all that can be told from the file is checked first.
static llvm::Error checkFile(StringRef path, llvm::MemoryBufferRef contents) {
  if (llvm::identify_magic(contents.getBuffer()) == llvm::file_magic::archive)
    return makeError(ErrorCode::InvalidArgument,
                     path + " is a static library, which can only be linked; "
                            "compile the model to a .so file");
  auto binary = llvm::object::ObjectFile::createObjectFile(contents);
  if (!binary)
    return makeError(ErrorCode::DataLoss, path + " is a damaged library: " +
                                              toString(binary.takeError()));
  auto *file = dyn_cast<llvm::object::ELFObjectFileBase>(binary->get());
  std::optional<int32_t> version =
      file ? readFormatVersion(*file) : std::nullopt;
  if (!version || *version < 1)
    return makeError(ErrorCode::InvalidArgument,
                     path + " is not a library that spool-compile wrote");
  if (*version > SPOOL_FORMAT_VERSION)
    return makeError(ErrorCode::Unimplemented,
                     path + " has format version " + Twine(*version) +
                         ", but this Spool reads only up to version " +
                         Twine(SPOOL_FORMAT_VERSION) + "; use a later Spool");
  llvm::Triple::ArchType host =
      llvm::Triple(llvm::sys::getProcessTriple()).getArch();
  if (file->getArch() != host)
    return makeError(ErrorCode::FailedPrecondition,
                     path + " was compiled for " +
                         llvm::Triple::getArchTypeName(file->getArch()) +
                         ", but this machine is " +
                         llvm::Triple::getArchTypeName(host));
  return llvm::Error::success();
}

/// Given a name that it has loaded before, dlopen gives the old code even if
/// the name now stands for another file. This spells the file's inode into its
/// path, with steps that lead nowhere.
static std::string getUniqueSpelling(int descriptor) {
  fs::file_status status;
  std::ignore = fs::status(descriptor, status);
  std::string spelling;
  for (uint64_t bits = status.getUniqueID().getFile(); bits != 0; bits >>= 1)
    spelling += bits & 1 ? "/." : "/";
  return spelling + "/proc/self/fd/" + std::to_string(descriptor);
}

/// The system would map the file itself, and whoever wrote to that later would
/// change or crash the model. So this loads a copy.
static llvm::Expected<std::shared_ptr<const SpoolLibrary>>
loadCopy(StringRef path, StringRef contents) {
  int copy = memfd_create("spool-library", MFD_CLOEXEC);
  if (copy < 0)
    return makeFileError(path, llvm::errnoAsErrorCode());
  llvm::raw_fd_ostream os(copy, /*shouldClose=*/true, /*unbuffered=*/true);
  os << contents;
  if (std::error_code cause = os.error()) {
    os.clear_error();
    return makeFileError(path, cause);
  }
  std::string spelling = getUniqueSpelling(copy);
  void *handle = dlopen(spelling.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) {
    StringRef reason = dlerror();
    reason.consume_front(spelling + ": ");
    return makeError(ErrorCode::FailedPrecondition,
                     "cannot load " + path + ": " + reason);
  }
  std::shared_ptr<void> code(handle, dlclose);
  auto *getLibrary = reinterpret_cast<const SpoolLibrary *(*)()>(
      dlsym(handle, kLibrarySymbol.data()));
  if (!getLibrary)
    return makeError(ErrorCode::DataLoss, path + " lacks " + kLibrarySymbol);
  return std::shared_ptr<const SpoolLibrary>(code, getLibrary());
}

llvm::Expected<std::shared_ptr<const SpoolLibrary>>
spool::loadLibraryFile(StringRef path) {
  auto file = readInputFile(path, UINT64_MAX);
  if (!file)
    return file.takeError();
  if (llvm::Error error = checkFile(path, **file))
    return error;

  // Models from the same bytes share their code, and with it their threads.
  static std::mutex mutex;
  static auto &loaded = *new std::map<std::pair<uint64_t, uint64_t>,
                                      std::weak_ptr<const SpoolLibrary>>;
  StringRef contents = (*file)->getBuffer();
  llvm::XXH128_hash_t hash =
      llvm::xxh3_128bits(llvm::arrayRefFromStringRef(contents));
  std::lock_guard lock(mutex);
  for (auto entry = loaded.begin(); entry != loaded.end();)
    entry = entry->second.expired() ? loaded.erase(entry) : std::next(entry);
  std::weak_ptr<const SpoolLibrary> &known = loaded[{hash.low64, hash.high64}];
  if (std::shared_ptr<const SpoolLibrary> library = known.lock())
    return library;
  auto library = loadCopy(path, contents);
  if (library)
    known = *library;
  return library;
}
