//===- CodeCache.cpp - Keep object code between processes -----------------===//

#include "CodeCache.h"

#include "spool/Target/Common/Backend.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/HashingOutputBackend.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace mlir;
using namespace spool;
namespace fs = llvm::sys::fs;

constexpr uint64_t kMaxBytes = 1 << 30, kMaxEntries = 2000;
/// Of every file that the cache makes, and so may remove.
constexpr StringLiteral kSuffix = ".spool-code";

/// The identity that the linker gave to the loaded file which holds `address`.
/// The file itself may have been replaced since.
static std::string findBuildID(const void *address) {
  using Segments = ArrayRef<ElfW(Phdr)>;
  std::pair<uintptr_t, std::string> search{reinterpret_cast<uintptr_t>(address),
                                           ""};
  dl_iterate_phdr(
      [](dl_phdr_info *file, size_t, void *data) {
        auto &[wanted, found] = *static_cast<decltype(search) *>(data);
        Segments segments(file->dlpi_phdr, file->dlpi_phnum);
        if (llvm::none_of(segments, [&, wanted = wanted](const auto &segment) {
              return segment.p_type == PT_LOAD &&
                     wanted - file->dlpi_addr - segment.p_vaddr <
                         segment.p_memsz;
            }))
          return 0;
        for (const auto &segment : segments) {
          const auto *next =
              reinterpret_cast<const char *>(file->dlpi_addr + segment.p_vaddr);
          for (const char *end = next + segment.p_memsz;
               segment.p_type == PT_NOTE && next < end;) {
            const auto *note = reinterpret_cast<const ElfW(Nhdr) *>(next);
            size_t alignment = std::max<size_t>(segment.p_align, 4);
            next += llvm::alignTo(sizeof(*note) + note->n_namesz, alignment);
            if (note->n_type == NT_GNU_BUILD_ID)
              found.assign(next, note->n_descsz);
            next += llvm::alignTo(note->n_descsz, alignment);
          }
        }
        return 1;
      },
      &search);
  return search.second;
}

/// Whether nobody but this user can have written the file or folder.
static bool isOwn(const fs::file_status &status) {
  return status.getUser() == geteuid() &&
         !(status.permissions() & (fs::group_write | fs::others_write));
}

static std::optional<std::string> findFolder() {
  SmallString<128> folder;
  if (auto chosen = llvm::sys::Process::GetEnv("SPOOL_CACHE_DIR"))
    folder = *chosen;
  else if (llvm::sys::path::cache_directory(folder))
    llvm::sys::path::append(folder, "spool");
  if (folder.empty())
    return std::nullopt;
  // The chosen folder may be anyone's.
  llvm::sys::path::append(folder, "code-" + Twine(geteuid()));
  fs::file_status status;
  if (fs::create_directories(folder, /*IgnoreExisting=*/true, fs::owner_all) ||
      fs::status(folder, status) || !isOwn(status))
    return std::nullopt;
  return folder.str().str();
}

std::optional<CacheEntry> CacheEntry::find(ModuleOp module,
                                           const Target &target) {
  const CodeGenOptions &options = target.request.code;
  std::optional<std::string> description = target.describeForCache();
  if (!options.usesCache || options.isWatched() || !description)
    return std::nullopt;
  std::optional<std::string> folder = findFolder();
  auto machine = llvm::expectedToOptional(createTargetMachine("", ""));
  if (!folder || !machine)
    return std::nullopt;

  llvm::vfs::HashingStream<llvm::BLAKE3> key;
  for (const void *code :
       {reinterpret_cast<const void *>(&findFolder),
        reinterpret_cast<const void *>(&writeBytecodeToFile),
        reinterpret_cast<const void *>(&llvm::sys::Process::GetEnv)}) {
    std::string build = findBuildID(code);
    if (build.empty())
      return std::nullopt;
    key << build;
  }
  key << target.request.target.name << ' ' << *description << ' '
      << (*machine)->getTargetCPU() << ' '
      << (*machine)->getTargetFeatureString() << ' ' << options.optimize
      << options.timesNodes;
  if (failed(writeBytecodeToFile(module, key)))
    return std::nullopt;
  CacheEntry entry;
  entry.folder = *folder;
  entry.name = llvm::toHex(key.final(), /*LowerCase=*/true);
  return entry;
}

llvm::BLAKE3Result<> CacheEntry::seal(StringRef object) const {
  llvm::BLAKE3 hash;
  hash.update(name);
  hash.update(object);
  return hash.final();
}

std::unique_ptr<llvm::MemoryBuffer> CacheEntry::read() const {
  std::string path = (folder + "/" + name + kSuffix).str();
  int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0)
    return nullptr;
  llvm::scope_exit closer([&] { close(file); });
  fs::file_status status;
  if (fs::status(file, status) || !fs::is_regular_file(status) ||
      !isOwn(status) || status.getSize() > kMaxBytes)
    return nullptr;
  // A mapping could change after it was checked.
  auto contents = llvm::MemoryBuffer::getOpenFile(
      file, path, status.getSize(),
      /*RequiresNullTerminator=*/true, /*IsVolatile=*/true);
  if (!contents)
    return nullptr;
  StringRef object = (*contents)->getBuffer().substr(LLVM_BLAKE3_OUT_LEN);
  if (!(*contents)->getBuffer().starts_with(llvm::toStringRef(seal(object))))
    return nullptr;
  futimens(file, nullptr);
  return llvm::MemoryBuffer::getMemBufferCopy(object);
}

/// Removes the entries that were used longest ago. LLVM's `pruneCache` aborts
/// if someone removes the folder meanwhile.
static void prune(StringRef folder) {
  std::vector<std::tuple<llvm::sys::TimePoint<>, uint64_t, std::string>>
      entries;
  std::error_code cause;
  for (fs::directory_iterator file(folder, cause), end; !cause && file != end;
       file.increment(cause))
    if (auto status = file->status();
        status && StringRef(file->path()).ends_with(kSuffix))
      entries.emplace_back(status->getLastModificationTime(), status->getSize(),
                           file->path());
  llvm::sort(entries, std::greater<>());
  uint64_t count = 0, total = 0;
  for (const auto &[time, bytes, path] : entries)
    if (total += bytes; ++count > kMaxEntries || total > kMaxBytes)
      std::ignore = fs::remove(path);
}

void CacheEntry::write(StringRef object) const {
  // A larger one would push out most of the others.
  if (object.size() > kMaxBytes / 4)
    return;
  // Another process may be writing the same entry.
  std::string stem = folder + "/" + name;
  std::string temporary =
      (stem + "-" + Twine(llvm::sys::Process::GetRandomNumber()) + kSuffix)
          .str();
  int file = -1;
  if (fs::openFileForWrite(temporary, file, fs::CD_CreateNew, fs::OF_None,
                           fs::owner_read | fs::owner_write))
    return;
  llvm::raw_fd_ostream os(file, /*shouldClose=*/true);
  os << llvm::toStringRef(seal(object)) << object;
  os.close();
  if (os.has_error() || fs::rename(temporary, stem + kSuffix))
    std::ignore = fs::remove(temporary);
  os.clear_error();
  prune(folder);
}
