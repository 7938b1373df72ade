//===- Executable.cpp - Code whose caller keeps the state -----------------===//

#include "spool/Compiler/Executable.h"

#include "Targets.h"

#include "spool/Import/Source/EntryFunction.h"
#include "spool/Support/Progress.h"
#include "spool/Target/Common/Session.h"

using namespace mlir;
using namespace spool;

static llvm::Expected<ImportedProgram>
importProgram(const ModelSource &source, const CompileOptions &options,
              Session &session) {
  ImportOptions entry = options.entry;
  entry.sharesWeights = true;
  llvm::Expected<ImportedProgram> program =
      source.loadProgram(session.context, entry);
  if (!program)
    return session.explain(program.takeError());
  if (options.cpu.printAfter == kImportStage)
    program->module->print(*options.cpu.printStream);
  return program;
}

llvm::Expected<std::unique_ptr<Executable>>
Executable::compile(const ModelSource &source, const CompileOptions &options,
                    bool holdsVariables) {
  CodeGenOptions code = options.cpu;
  Progress progress(!code.isWatched());
  code.progress = &progress;
  code.timesNodes = options.profile != nullptr;
  if (code.timesNodes && options.target.name != "cpu")
    return makeError(ErrorCode::InvalidArgument,
                     "a profile needs the target cpu");
  auto target = createTarget({options.target, code, "", ""});
  if (!target)
    return target.takeError();
  Session session;
  auto program = importProgram(source, options, session);
  if (!program)
    return program.takeError();
  auto executable = std::make_unique<Executable>();
  executable->makesGuesses = program->makesGuesses;
  if (llvm::Error error =
          arrangeSignature(*program, options.entry.keptVariables,
                           holdsVariables ? options.entry.heldVariables.size()
                                          : 0,
                           options.entry.fetches.size())
              .moveInto<CallingConvention>(*executable))
    return error;
  if (llvm::Error error =
          compileInProcess(*program->module, program->function.getName(),
                           **target)
              .moveInto(executable->code))
    return session.explain(std::move(error));
  return executable;
}

llvm::Error Executable::printIR(const ModelSource &source,
                                CompileOptions options, bool holdsVariables,
                                StringRef stage, raw_ostream &os) {
  if (llvm::Error error = requestPrinting(options.cpu, stage, os))
    return error;
  if (stage != kImportStage)
    return compile(source, options, holdsVariables).takeError();
  Session session;
  return importProgram(source, options, session).takeError();
}
