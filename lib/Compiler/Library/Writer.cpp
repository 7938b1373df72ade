//===- Writer.cpp - Compile a model ahead of time -------------------------===//

#include "../Targets.h"
#include "Archive.h"
#include "Header.h"
#include "Image.h"
#include "Signatures.h"

#include "spool/Compiler/WriteLibrary.h"
#include "spool/Runtime/Host/Symbols.h"
#include "spool/Support/Error.h"
#include "spool/Support/OutputFiles.h"
#include "spool/Target/Common/Backend.h"
#include "spool/Target/Common/Object.h"
#include "spool/Target/Common/Session.h"

#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Support/Path.h"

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

static llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
createMachine(const TargetRequest &options) {
  if (llvm::Triple triple(options.triple);
      !options.triple.empty() &&
      (!llvm::is_contained({llvm::Triple::x86_64, llvm::Triple::aarch64},
                           triple.getArch()) ||
       !triple.isOSLinux() || !triple.isOSBinFormatELF() || triple.isX32() ||
       triple.getEnvironment() == llvm::Triple::GNUILP32))
    return makeError(ErrorCode::Unimplemented,
                     "libraries are for Linux on x86-64 or AArch64, such as "
                     "aarch64-linux-gnu, but got " +
                         options.triple);
  auto target = createTargetMachine(options.triple, options.cpu);
  if (target && (*target)->getTargetTriple().isX86() && !options.cpu.empty() &&
      !(*target)->getMCSubtargetInfo()->checkFeatures("+64bit"))
    return refuse(options.cpu + " is not a 64-bit CPU");
  return target;
}

/// Gives the model's object file, and fills in what `contents` says of it.
static llvm::Expected<SmallVector<char, 0>>
compileModel(const ModelSource &source, const CompileOptions &options,
             const LibraryOptions &library, const Target &target, bool sanitize,
             const llvm::TargetMachine &machine, LibraryContents &contents) {
  std::vector<ImportOptions> entries{options.entry};
  llvm::append_range(entries, library.moreEntries);
  Session session;
  auto module = loadSignatures(source, session.context, entries,
                               library.keepsVariables, contents);
  if (!module)
    return session.explain(module.takeError());
  auto bytes =
      compileToObject(**module, target, sanitize, [&](llvm::Module &code) {
        addLibraryImage(code, contents, machine);
      });
  if (!bytes)
    return session.explain(bytes.takeError());
  return bytes;
}

static llvm::Expected<FileContents> buildLibrary(StringRef modelPath,
                                                 const CompileOptions &options,
                                                 const LibraryOptions &library,
                                                 LibraryContents &contents) {
  TargetRequest request{options.target, options.cpu, "", ""};
  if (!library.triple.empty())
    request.triple = llvm::Triple::normalize(library.triple);
  if (library.cpu != "native" || !library.triple.empty())
    request.cpu = library.cpu;
  auto target = createTarget(request);
  if (!target)
    return target.takeError();
  contents.target = options.target.name;
  auto machine = createMachine(request);
  if (!machine)
    return machine.takeError();
  const llvm::Triple &triple = (*machine)->getTargetTriple();
  contents.triple = triple.str();
  contents.cpu = (*machine)->getTargetCPU();
  if (contents.cpu.empty())
    contents.cpu = "generic";

  // Another compiler may have another C or C++ library.
  bool usesHostRuntime = isHost(triple) && library.cxx.empty();
  std::unique_ptr<Toolchain> toolchain;
  if (contents.isShared || !usesHostRuntime)
    if (llvm::Error error =
            Toolchain::create(library.cxx, triple).moveInto(toolchain))
      return error;

  bool sanitize = usesHostRuntime && isRuntimeSanitized();
  auto source = openModel(modelPath);
  if (!source)
    return source.takeError();
  auto model = compileModel(**source, options, library, **target, sanitize,
                            **machine, contents);
  if (!model)
    return model.takeError();
  auto runtime =
      usesHostRuntime ? getHostRuntime() : toolchain->compileRuntime();
  if (!runtime)
    return runtime.takeError();
  auto archive = buildArchive(llvm::toStringRef(*model), *runtime);
  if (!archive)
    return makeError(ErrorCode::Internal, toString(archive.takeError()));
  if (!contents.isShared)
    return archive;
  // The program that loads a sanitized library brings the sanitizer.
  return toolchain->linkShared(
      (*archive)->getBuffer(), contents.getAccessorName(),
      path::filename(library.path), /*allowUndefined=*/sanitize);
}

llvm::Error spool::writeLibrary(StringRef modelPath,
                                const CompileOptions &options,
                                const LibraryOptions &library) {
  if (isLibraryFile(modelPath))
    return refuse(modelPath + " is native code already, not a model");
  LibraryContents contents;
  if (llvm::Error error = nameLibrary(library, contents))
    return error;
  auto headerPath = findHeaderPath(library, contents.name);
  if (!headerPath)
    return headerPath.takeError();
  auto code = buildLibrary(modelPath, options, library, contents);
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
