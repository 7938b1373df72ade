//===- WriteLibrary.cpp - Name a library, and write its files -------------===//

#include "spool/Compiler/WriteLibrary.h"

#include "Targets.h"

#include "spool/Compiler/Executable.h"
#include "spool/Library/Header.h"
#include "spool/Library/Writer.h"
#include "spool/Support/OutputFiles.h"
#include "spool/Support/Progress.h"

#include "llvm/Support/Path.h"
#include "llvm/TargetParser/Triple.h"

using namespace mlir;
using namespace spool;
namespace path = llvm::sys::path;

static llvm::Error refuse(const Twine &message) {
  return makeError(ErrorCode::InvalidArgument, message);
}

/// Sets the kind and the name from the options.
static llvm::Error nameLibrary(const LibraryOptions &options,
                               LibraryContents &contents) {
  StringRef file = path::filename(options.path);
  contents.isShared = !file.ends_with(".a");
  if (contents.isShared && !file.ends_with(".so") && !file.contains(".so."))
    return refuse("a library's name ends in .so or .a, but got '" +
                  options.path + "'");
  contents.name = options.name;
  if (contents.name.empty()) {
    StringRef stem = contents.isShared ? file.take_front(file.rfind(".so"))
                                       : path::stem(file);
    stem.consume_front("lib");
    contents.name = joinWords(stem);
    if (contents.name.empty() || llvm::isDigit(contents.name.front()))
      contents.name = joinWords("model_" + contents.name);
  }
  if (!llvm::isAlpha(contents.name.front()) ||
      !llvm::all_of(contents.name, [](char letter) {
        return llvm::isAlnum(letter) || letter == '_';
      }))
    return refuse("a model's name is a letter and then letters, digits and "
                  "underscores, but got '" +
                  contents.name + "'");
  return llvm::Error::success();
}

static llvm::Expected<std::string> findHeaderPath(const LibraryOptions &options,
                                                  StringRef name) {
  if (!options.headerPath.empty())
    return options.headerPath;
  SmallString<128> header = path::parent_path(options.path);
  path::append(header, name + ".h");
  // Nobody named this file, and it could be one of the application's own.
  if (auto old = llvm::MemoryBuffer::getFile(header);
      old && !(*old)->getBuffer().contains(kHeaderMark))
    return makeError(ErrorCode::FailedPrecondition,
                     header + " is not a header that spool-compile wrote; to "
                              "replace it or to use another, pass --header");
  return header.str().str();
}

llvm::Error spool::writeLibrary(StringRef modelPath,
                                const CompileOptions &options,
                                const LibraryOptions &library) {
  LibraryContents contents;
  if (llvm::Error error = nameLibrary(library, contents))
    return error;
  auto headerPath = findHeaderPath(library, contents.name);
  if (!headerPath)
    return headerPath.takeError();
  TargetRequest request{options.target, options.cpu, "", ""};
  Progress progress(!options.cpu.isWatched());
  request.code.progress = &progress;
  if (!library.triple.empty())
    request.triple = llvm::Triple::normalize(library.triple);
  if (library.cpu != "native" || !library.triple.empty())
    request.cpu = library.cpu;
  TargetOrError target = createTarget(request);
  if (!target)
    return target.takeError();
  SourceOrError source = openModel(modelPath);
  if (!source)
    return source.takeError();
  LibraryPlan plan{{options.entry},
                   library.keepsVariables,
                   library.cxx,
                   path::filename(library.path)};
  llvm::append_range(plan.entries, library.moreEntries);
  // The later stages see all the signatures in one module.
  if (options.cpu.printAfter == kImportStage) {
    for (const ImportOptions &entry : plan.entries) {
      CompileOptions one = options;
      one.entry = entry;
      if (llvm::Error error =
              Executable::printIR(**source, one, /*holdsVariables=*/false,
                                  kImportStage, *options.cpu.printStream))
        return error;
    }
  }
  auto code = buildLibrary(**source, **target, plan, contents);
  if (!code)
    return code.takeError();

  OutputFiles files(modelPath);
  if (llvm::Error error = files.add(
          library.path, [&](raw_ostream &os) { os << (*code)->getBuffer(); }))
    return error;
  if (llvm::Error error = files.add(
          *headerPath, [&](raw_ostream &os) { os << buildHeader(contents); }))
    return error;
  return files.commit();
}
