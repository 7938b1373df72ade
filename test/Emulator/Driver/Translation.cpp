//===- Translation.cpp - Run the translator, and cache what it makes ------===//

#include "Modules.h"

#include <algorithm>
#include <cerrno>
#include <dlfcn.h>
#include <fcntl.h>
#include <filesystem>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace emulator;
namespace fs = std::filesystem;

static fs::path findOwnFolder() {
  Dl_info info;
  dladdr(reinterpret_cast<void *>(&findOwnFolder), &info);
  return fs::canonical(info.dli_fname).parent_path();
}
/// Found on loading, since the path may be relative to the working folder.
static const fs::path &ownFolder = *new fs::path(findOwnFolder());

static std::string readFile(const fs::path &path) {
  std::string text;
  if (FILE *file = fopen(path.c_str(), "re")) {
    char part[4096];
    while (size_t bytes = fread(part, 1, sizeof(part), file))
      text.append(part, bytes);
    fclose(file);
  }
  return text;
}

static void writeFile(const fs::path &path, const std::string &text) {
  FILE *file = fopen(path.c_str(), "we");
  if (!file || fputs(text.c_str(), file) < 0 || fclose(file) != 0)
    stopProcess("cannot write %s; set SPOOL_EMULATOR_CACHE", path.c_str());
}

static const char *getProcessorFlag() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("fma"))
    return "-mfma";
#endif
  return "-pipe";
}

/// Of all but the PTX that the compiled code depends on.
static size_t hashTranslator() {
  std::hash<std::string> hash;
  size_t sum = hash(getProcessorFlag());
  for (const auto &entry : fs::directory_iterator(ownFolder / "translator"))
    if (entry.is_regular_file())
      sum += hash(readFile(entry.path()));
  return sum;
}

static fs::path getCachedPath(const std::string &ptx,
                              const std::string &kernel) {
  static size_t translator = hashTranslator();
  char name[64];
  snprintf(name, sizeof(name), "%016zx-%016zx-%zx.so", translator,
           std::hash<std::string>()(kernel + " " + ptx), ptx.size());
  const char *folder = getSetting("CACHE");
  return (folder ? fs::absolute(folder) : ownFolder / "cache") / name;
}

/// What the program prints goes to `log`.
static void runProgram(std::vector<const char *> words, const fs::path &log) {
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0644);
  pid_t child = 0;
  if (posix_spawn(&child, words[0], &actions, nullptr,
                  const_cast<char **>(words.data()), environ) != 0)
    stopProcess("cannot run %s", words[0]);
  posix_spawn_file_actions_destroy(&actions);
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR)
    continue;
}

/// Other processes may be making the same file, so it appears by a rename.
static bool build(const fs::path &path, const std::string &ptx,
                  const std::string &kernel, std::string &errors) {
  std::error_code ignored;
  fs::path scratch = path.string() + "." + std::to_string(getpid());
  fs::create_directories(scratch, ignored);
  fs::path input = scratch / "module.ptx", source = scratch / "module.c",
           library = scratch / "module.so", log = scratch / "log",
           translator = ownFolder / "translator";
  writeFile(input, ptx);
  runProgram({SPOOL_PYTHON, "-ES", (translator / "ptx_to_c.py").c_str(),
              input.c_str(), source.c_str(), kernel.c_str()},
             log);
  bool isValid = fs::exists(source);
  if (isValid) {
    runProgram({SPOOL_CC, kernel.empty() ? "-O0" : "-O1", getProcessorFlag(),
                "-w", "-ffp-contract=off", "-fno-math-errno",
                "-fno-strict-aliasing", "-fwrapv", "-fPIC", "-shared",
                "-nostartfiles", "-I", translator.c_str(), source.c_str(), "-o",
                library.c_str(), "-lm"},
               log);
    if (!fs::exists(library))
      stopProcess("cannot compile %s:\n%s", source.c_str(),
                  readFile(log).c_str());
    fs::rename(library, path);
  } else {
    errors = readFile(log);
    errors.erase(errors.find_last_not_of('\n') + 1);
  }
  fs::remove_all(scratch, ignored);
  return isValid;
}

bool emulator::isTranslated(const std::string &ptx, const std::string &kernel) {
  return fs::exists(getCachedPath(ptx, kernel));
}

const ModuleInfo *emulator::translate(const std::string &ptx,
                                      const std::string &kernel,
                                      std::string &errors) {
  fs::path path = getCachedPath(ptx, kernel);
  if (!fs::exists(path) && !build(path, ptx, kernel, errors))
    return nullptr;
  void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library)
    stopProcess("%s", dlerror());
  return static_cast<const ModuleInfo *>(dlsym(library, "module"));
}
