//===- Writer.cpp - Compile a model ahead of time -------------------------===//

#include "Archive.h"
#include "Image.h"
#include "Signatures.h"
#include "Toolchain.h"
#include "WeightsObjects.h"

#include "spool/Library/Writer.h"
#include "spool/Runtime/Host/Symbols.h"
#include "spool/Support/Error.h"
#include "spool/Target/Common/Backend.h"
#include "spool/Target/Common/Object.h"
#include "spool/Target/Common/Session.h"

#include "llvm/MC/MCSubtargetInfo.h"

using namespace mlir;
using namespace spool;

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
    return makeError(ErrorCode::InvalidArgument,
                     options.cpu + " is not a 64-bit CPU");
  return target;
}

llvm::Expected<FileContents> spool::buildLibrary(const ModelSource &source,
                                                 const Target &target,
                                                 const LibraryPlan &plan,
                                                 LibraryContents &contents) {
  contents.target = target.request.target.name;
  auto machine = createMachine(target.request);
  if (!machine)
    return machine.takeError();
  const llvm::Triple &triple = (*machine)->getTargetTriple();
  contents.triple = triple.str();
  contents.cpu = (*machine)->getTargetCPU();
  if (contents.cpu.empty())
    contents.cpu = "generic";

  // Another compiler may have another C or C++ library.
  bool usesHostRuntime = isHost(triple) && plan.cxx.empty();
  std::unique_ptr<Toolchain> toolchain;
  if (contents.isShared || !usesHostRuntime)
    if (llvm::Error error =
            Toolchain::create(plan.cxx, triple).moveInto(toolchain))
      return error;

  bool sanitize = usesHostRuntime && isRuntimeSanitized();
  Session session;
  auto module = loadSignatures(source, session.context, plan.entries,
                               plan.keepsVariables, contents);
  if (!module)
    return session.explain(module.takeError());
  std::vector<Weights> weights = takeWeights(**module, target);
  auto model =
      compileToObject(**module, target, sanitize, [&](llvm::Module &code) {
        referToWeights(code, weights, contents.name);
        addLibraryImage(code, contents, **machine);
      });
  if (!model)
    return session.explain(model.takeError());
  auto runtime = selectRuntime(llvm::toStringRef(*model));
  if (!runtime)
    return runtime.takeError();
  if (!usesHostRuntime)
    if (llvm::Error error = toolchain->compileRuntime(*runtime))
      return error;
  contents.notices = getNotices(*runtime);
  auto objects = writeWeights(weights, contents.name, triple);
  auto archive = objects ? buildArchive(llvm::toStringRef(*model), *runtime,
                                        std::move(*objects))
                         : objects.takeError();
  if (!archive)
    return makeError(ErrorCode::Internal, toString(archive.takeError()));
  if (!contents.isShared)
    return archive;
  // The program that loads a sanitized library brings the sanitizer.
  return toolchain->linkShared((*archive)->getBuffer(),
                               contents.getAccessorName(), plan.fileName,
                               /*allowUndefined=*/sanitize);
}
