//===- Tool.cpp - How a command starts and ends ---------------------------===//

#include "spool/Support/Tool.h"

#include "spool/Support/Error.h"

#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Signals.h"

#include <csignal>

using namespace spool;

llvm::Error spool::flushStandardOutput() {
  llvm::outs().flush();
  std::error_code cause = llvm::outs().error();
  llvm::outs().clear_error();
  return cause ? makeFileError("standard output", cause)
               : llvm::Error::success();
}

/// LLVM cannot go on after an allocation has failed.
static void exitForLackOfMemory(void *, const char *, bool) {
  llvm::errs() << "error: ResourceExhausted: out of memory\n";
  llvm::sys::RunInterruptHandlers();
  std::_Exit(1);
}

int spool::runTool(int argc, char **argv,
                   llvm::Error (*run)(int argc, char **argv)) {
  // Otherwise an output file could take the place of a closed stream.
  std::ignore = llvm::sys::Process::FixupStandardFileDescriptors();
  llvm::InitLLVM init(argc, argv, /*InstallPipeSignalExitHandler=*/false);
  llvm::setBugReportMsg("This is a bug in Spool.\n");
  llvm::install_bad_alloc_error_handler(exitForLackOfMemory);
  // A closed pipe and a limit on a file's size are then errors like any other.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  llvm::Error error = run(argc, argv);
  if (error)
    llvm::consumeError(flushStandardOutput());
  else
    error = flushStandardOutput();
  int status = error ? 1 : 0;
  if (error)
    llvm::errs() << "error: " << llvm::toString(std::move(error)) << '\n';
  // LLVM would abort over a lost remark, after the outputs have changed.
  llvm::errs().clear_error();
  return status;
}
