//===- Toolchain.cpp - Run the target's C++ compiler ----------------------===//

#include "Toolchain.h"

#include "spool/Support/Error.h"

#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/ThreadPool.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;
using namespace spool;
namespace fs = llvm::sys::fs;

bool spool::isHost(const llvm::Triple &triple) {
  llvm::Triple host(llvm::sys::getProcessTriple());
  return triple.getArch() == host.getArch() && triple.getOS() == host.getOS() &&
         triple.getEnvironment() == host.getEnvironment();
}

static std::vector<std::vector<std::string>>
getUsualCompilers(const llvm::Triple &triple) {
  if (isHost(triple))
    return {{"c++"}, {"clang++-22"}, {"clang++"}};
  std::string prefix =
      (triple.getArchName() + "-" + triple.getOSAndEnvironmentName()).str();
  return {{prefix + "-g++"},
          {"clang++-22", "--target=" + prefix, "-fuse-ld=lld"},
          {"clang++", "--target=" + prefix, "-fuse-ld=lld"}};
}

llvm::Expected<std::unique_ptr<Toolchain>>
Toolchain::create(const std::vector<std::string> &command,
                  const llvm::Triple &triple) {
  std::unique_ptr<Toolchain> self(new Toolchain);
  self->triple = triple;
  SmallVector<std::string> tried;
  for (std::vector<std::string> &candidate :
       command.empty() ? getUsualCompilers(triple) : std::vector(1, command)) {
    auto program = llvm::sys::findProgramByName(candidate.front());
    if (program && fs::can_execute(*program)) {
      candidate.front() = *program;
      self->command = std::move(candidate);
      break;
    }
    tried.push_back(candidate.front());
  }
  if (self->command.empty())
    return makeError(ErrorCode::NotFound,
                     "this library needs a C++ compiler for " + triple.str() +
                         ", and there is no " + llvm::join(tried, " or ") +
                         "; install one, or name one with --cxx");

  SmallString<128> folder;
  if (std::error_code cause = fs::createUniqueDirectory("spool", folder))
    return makeFileError("the folder for temporary files", cause);
  self->folder = folder.str();
  return self;
}

Toolchain::~Toolchain() {
  if (!folder.empty())
    std::ignore = fs::remove_directories(folder);
}

llvm::Error Toolchain::write(StringRef path, StringRef contents) {
  std::string full = (folder + "/" + path).str();
  if (std::error_code cause =
          fs::create_directories(llvm::sys::path::parent_path(full)))
    return makeFileError(full, cause);
  std::error_code cause;
  llvm::raw_fd_ostream os(full, cause);
  if (!cause) {
    os << contents;
    os.close();
    cause = os.error();
    os.clear_error();
  }
  return cause ? makeFileError(full, cause) : llvm::Error::success();
}

llvm::Expected<FileContents> Toolchain::run(std::vector<std::string> arguments,
                                            StringRef output) {
  std::string product = (folder + "/" + output).str(), log = product + ".log";
  SmallVector<StringRef> words(command.begin(), command.end());
  llvm::append_range(words, arguments);
  words.append({"-o", product});
  std::string reason;
  if (llvm::sys::ExecuteAndWait(words.front(), words, /*Env=*/std::nullopt,
                                {StringRef(""), log, log}, /*SecondsToWait=*/0,
                                /*MemoryLimit=*/0, &reason) != 0) {
    if (auto printed = llvm::MemoryBuffer::getFile(log))
      reason += (*printed)->getBuffer().rtrim();
    return makeError(ErrorCode::FailedPrecondition,
                     llvm::join(command, " ") + " could not build for " +
                         triple.str() +
                         "; are its linker and its C++ library for that "
                         "target installed?\n" +
                         reason);
  }
  auto contents = llvm::MemoryBuffer::getFile(product);
  if (!contents)
    return makeError(ErrorCode::FailedPrecondition,
                     command.front() + " wrote nothing; is it a C++ compiler?");
  auto object = llvm::expectedToOptional(
      llvm::object::ObjectFile::createObjectFile(**contents));
  if (!object || !(*object)->isELF() ||
      (*object)->getArch() != triple.getArch())
    return makeError(ErrorCode::InvalidArgument,
                     llvm::join(command, " ") +
                         " does not write machine code for " + triple.str());
  return std::move(*contents);
}

llvm::Error Toolchain::compileRuntime(MutableArrayRef<RuntimePart> parts) {
  bool hasRoutines = llvm::any_of(parts, std::mem_fn(&RuntimePart::isRoutine));
  for (const EmbeddedFile &file : getRuntimeSources())
    if (hasRoutines || !file.path.contains("/Eigen/"))
      if (llvm::Error error = write(file.path, file.contents))
        return error;

  llvm::Error firstError = llvm::Error::success();
  std::mutex mutex;
  auto compile = [&](RuntimePart *part) {
    if (std::lock_guard lock(mutex); firstError)
      return;
    auto object =
        run({"-c", "-std=c++17", part->isRoutine() ? "-O2" : "-O3", "-DNDEBUG",
             "-fPIC", "-ffunction-sections", "-fdata-sections", "-w",
             "-ffile-prefix-map=" + folder + "=.", "-I" + folder + "/include",
             (folder + "/" + part->path).str()},
            (part->path + ".o").str());
    std::lock_guard lock(mutex);
    if (object)
      part->object = std::move(*object);
    else if (firstError)
      llvm::consumeError(object.takeError());
    else
      firstError = object.takeError();
  };
  llvm::DefaultThreadPool threads;
  // The routines come last, and take longest.
  for (RuntimePart &part : llvm::reverse(parts))
    threads.async(compile, &part);
  threads.wait();
  return firstError;
}

llvm::Expected<FileContents> Toolchain::linkShared(StringRef archive,
                                                   StringRef root,
                                                   StringRef soname,
                                                   bool allowUndefined) {
  if (llvm::Error error = write("model.a", archive))
    return error;
  // -Wl would split the name at its commas.
  std::vector<std::string> arguments = {"-shared",
                                        "-s",
                                        "-Wl,--gc-sections,--as-needed",
                                        "-Xlinker",
                                        "-soname",
                                        "-Xlinker",
                                        soname.str(),
                                        "-u",
                                        root.str(),
                                        folder + "/model.a",
                                        "-pthread",
                                        "-lm",
                                        "-ldl"};
  if (!allowUndefined)
    arguments.emplace_back("-Wl,-z,defs");
  return run(std::move(arguments), "model.so");
}
