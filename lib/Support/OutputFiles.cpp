//===- OutputFiles.cpp - Write all of a run's files, or none --------------===//

#include "spool/Support/OutputFiles.h"

#include "spool/Support/Error.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <atomic>
#include <csignal>
#include <filesystem>
#include <mutex>

using namespace mlir;
using namespace spool;
namespace fs = llvm::sys::fs;

static llvm::Error write(llvm::raw_fd_ostream &os, StringRef path,
                         const OutputFiles::Writer &writer) {
  writer(os);
  os.flush();
  std::error_code cause = os.error();
  os.clear_error();
  return cause ? makeFileError(path, cause) : llvm::Error::success();
}

/// The file that writing to `path` would change, with links followed.
static llvm::Expected<std::string> findDestination(StringRef path) {
  SmallString<256> destination;
  if (!fs::real_path(path, destination)) {
    if (std::error_code cause = fs::access(destination, fs::AccessMode::Write))
      return makeFileError(path, cause);
    return destination.str().str();
  }
  // A name that cannot be made must fail now, not when others are in place.
  fs::file_status status;
  std::error_code cause = fs::status(path, status);
  if (cause != std::errc::no_such_file_or_directory)
    return makeFileError(path, cause);
  StringRef folder = llvm::sys::path::parent_path(path);
  cause = fs::real_path(folder.empty() ? "." : folder, destination);
  if (cause)
    return makeFileError(path, cause);
  llvm::sys::path::append(destination, llvm::sys::path::filename(path));
  return destination.str().str();
}

/// The descriptor that a path such as `/dev/stdout` stands for. Opening that
/// path would lose the position and the mode that the shell gave it.
static std::optional<int> findDescriptor(StringRef name) {
  namespace path = llvm::sys::path;
  constexpr int kMaxLinks = 40;
  SmallString<256> next(name);
  for (int links = 0; links < kMaxLinks && !fs::make_absolute(next); ++links) {
    StringRef folder = path::parent_path(next);
    if (int descriptor = 0; fs::equivalent(folder, "/proc/self/fd") &&
                            llvm::to_integer(path::filename(next), descriptor))
      return descriptor;
    std::error_code cause;
    std::filesystem::path target =
        std::filesystem::read_symlink(next.c_str(), cause);
    if (cause)
      break;
    next = (folder.str() / target).native();
  }
  return std::nullopt;
}

static bool isPartOfModel(StringRef file, StringRef model) {
  namespace path = llvm::sys::path;
  if (fs::equivalent(file, model))
    return true;
  if (path::stem(model) == "saved_model" && !fs::is_directory(model))
    model = path::has_parent_path(model) ? path::parent_path(model) : ".";
  for (StringRef part : {"saved_model.pb", "saved_model.pbtxt", "assets",
                         "fingerprint.pb", "keras_metadata.pb", "variables"})
    if (fs::equivalent(file, model + "/" + part) ||
        fs::equivalent(path::parent_path(file), model + "/" + part))
      return true;
  return false;
}

llvm::Error spool::checkSparesModel(StringRef path, StringRef modelPath) {
  SmallString<256> file;
  if (modelPath.empty() || fs::real_path(path, file) ||
      !fs::is_regular_file(file) || !isPartOfModel(file, modelPath))
    return llvm::Error::success();
  return makeError(ErrorCode::InvalidArgument,
                   "writing " + path + " would overwrite the model " +
                       modelPath);
}

OutputFiles::~OutputFiles() {
  for (StagedFile &file : files)
    llvm::consumeError(file.temporary.discard());
}

llvm::Error OutputFiles::add(StringRef path, const Writer &writer) {
  if (fs::is_directory(path))
    return makeFileError(path, make_error_code(std::errc::is_a_directory));
  if (llvm::Error error = checkSparesModel(path, modelPath))
    return error;
  if (findDescriptor(path) ||
      (fs::exists(path) && !fs::is_regular_file(path))) {
    streams.emplace_back(path, writer);
    return llvm::Error::success();
  }
  auto destination = findDestination(path);
  if (!destination)
    return destination.takeError();
  for (const StagedFile &file : files)
    if (file.destination == *destination)
      return makeError(ErrorCode::InvalidArgument,
                       "two outputs would be written to " + path);

  auto temporary = fs::TempFile::create(
      llvm::sys::path::parent_path(*destination) + "/.spool-%%%%%%%%.tmp");
  if (!temporary)
    return makeFileError(path, llvm::errorToErrorCode(temporary.takeError()));
  // Some file systems have no permissions to keep.
  if (llvm::ErrorOr<fs::perms> old = fs::getPermissions(*destination))
    std::ignore = fs::setPermissions(temporary->FD, *old & fs::all_all);
  llvm::raw_fd_ostream os(temporary->FD, /*shouldClose=*/false);
  files.push_back({*destination, std::move(*temporary)});
  return write(os, path, writer);
}

llvm::Error OutputFiles::commit() {
  for (auto &[path, writer] : streams) {
    std::error_code cause;
    std::optional<int> descriptor = findDescriptor(path);
    // A number that was not open may since have gone to a temporary file.
    for (const StagedFile &file : files)
      if (descriptor == file.temporary.FD)
        cause = make_error_code(std::errc::bad_file_descriptor);
    auto os = descriptor ? std::make_unique<llvm::raw_fd_ostream>(
                               *descriptor, /*shouldClose=*/false)
                         : std::make_unique<llvm::raw_fd_ostream>(path, cause);
    if (cause)
      return makeFileError(path, cause);
    if (llvm::Error error = write(*os, path, writer))
      return error;
  }
  return replaceFiles();
}

/// A file that is mounted on its own cannot be linked or replaced, and some
/// file systems have no links.
static std::error_code orCopy(std::error_code cause, StringRef from,
                              StringRef to) {
  return cause ? fs::copy_file(from, to) : cause;
}

namespace {
/// Puts off the signals that ask a process to end. A mask would not cover the
/// other threads, such as those of a GPU's driver.
class SignalDelay {
public:
  SignalDelay() {
    struct sigaction note = {};
    note.sa_handler = [](int number) { received = number; };
    note.sa_flags = SA_RESTART;
    for (auto &[number, previous] : actions)
      sigaction(number, &note, &previous);
  }
  ~SignalDelay() {
    for (auto &[number, previous] : actions)
      sigaction(number, &previous, nullptr);
    if (int number = received.exchange(0))
      std::raise(number);
  }

private:
  static inline std::mutex mutex;
  static inline std::atomic<int> received;
  std::lock_guard<std::mutex> lock{mutex};
  std::pair<int, struct sigaction> actions[4] = {
      {SIGHUP, {}}, {SIGINT, {}}, {SIGQUIT, {}}, {SIGTERM, {}}};
};
} // namespace

llvm::Error OutputFiles::replaceFiles() {
  SignalDelay untilAllAreInPlace;
  // For each file, a second name for what it was, or none if it is new.
  SmallVector<std::string> backups;
  llvm::scope_exit finish([&] {
    for (const std::string &backup : backups)
      if (!backup.empty())
        std::ignore = fs::remove(backup);
  });
  for (const auto &[destination, temporary] : files) {
    std::string &backup = backups.emplace_back();
    if (!fs::exists(destination))
      continue;
    backup = temporary.TmpName + ".old";
    if (std::error_code cause = orCopy(
            fs::create_hard_link(destination, backup), destination, backup))
      return makeFileError(destination, cause);
  }

  for (auto [index, file] : llvm::enumerate(files)) {
    llvm::Error error = file.temporary.keep(file.destination);
    if (!error)
      continue;
    for (auto [changed, backup] :
         llvm::zip_first(ArrayRef(files).take_front(index + 1), backups))
      std::ignore = backup.empty()
                        ? fs::remove(changed.destination)
                        : orCopy(fs::rename(backup, changed.destination),
                                 backup, changed.destination);
    return makeFileError(file.destination,
                         llvm::errorToErrorCode(std::move(error)));
  }
  return llvm::Error::success();
}
