//===- Harness.cpp - What the fuzzers share -------------------------------===//

#include "Harness.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Dialect/Runtime/Runtime.h"
#include "spool/Support/Error.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace spool;
namespace fs = llvm::sys::fs;

#if LLVM_ADDRESS_SANITIZER_BUILD
// NOLINTBEGIN: the sanitizer chose the name.
/// LLVM's allocators and containers poison memory in instrumented code, which
/// its libraries then use without unpoisoning it.
extern "C" const char *__asan_default_options() {
  return "allow_user_poisoning=0:detect_container_overflow=0:"
         "malloc_context_size=8:quarantine_size_mb=64";
}
// NOLINTEND
#endif

void fuzz::require(bool holds, const Twine &promise) {
  if (holds)
    return;
  llvm::errs() << "finding: " << promise << "\n";
  std::abort();
}

bool fuzz::isAccepted(llvm::Error error) {
  if (!error)
    return true;
  llvm::handleAllErrors(
      std::move(error),
      [](const CodedError &coded) {
        // Two of TensorFlow's kernels give that code for a zero divisor.
        require(coded.getCode() != ErrorCode::Internal ||
                    coded.getText().ends_with("division by zero"),
                coded.message());
      },
      [](const llvm::ErrorInfoBase &other) {
        require(false, "an error has no code: " + other.message());
      });
  return false;
}

namespace {
struct ScratchFolder {
  ScratchFolder() {
    fuzz::require(!fs::createUniqueDirectory("spool-fuzz", path),
                  "there is no scratch folder");
  }
  ~ScratchFolder() { std::ignore = fs::remove_directories(path); }

  SmallString<64> path;
};
} // namespace

std::string fuzz::writeFile(const Twine &name, StringRef contents) {
  static const ScratchFolder folder;
  std::string path = (folder.path + "/" + name).str();
  std::error_code cause =
      fs::create_directories(llvm::sys::path::parent_path(path));
  // Truncating a file would wait for the disk.
  if (!cause)
    cause = fs::remove(path);
  if (!cause)
    llvm::raw_fd_ostream(path, cause) << contents;
  require(!cause, path + ": " + cause.message());
  return path;
}

MLIRContext &fuzz::getContext() {
  constexpr unsigned kUsesPerContext = 500;
  static std::optional<MLIRContext> context;
  static unsigned uses = 0;
  if (uses++ % kUsesPerContext == 0) {
    context.emplace(MLIRContext::Threading::DISABLED);
    context
        ->loadDialect<arith::ArithDialect, func::FuncDialect,
                      memref::MemRefDialect, rt::RuntimeDialect,
                      scf::SCFDialect, SpoolDialect, tensor::TensorDialect>();
    context->printOpOnDiagnostic(false);
    context->getDiagEngine().registerHandler(
        [](Diagnostic &diagnostic) { diagnostic.print(llvm::nulls()); });
  }
  return *context;
}

void fuzz::importModel(const tf::Model &model, StringRef signature) {
  ImportOptions options;
  options.feedDeclaredInputs = true;
  options.signature = signature;
  if (!isAccepted(model.describeInputs(options).moveInto(options.feeds)))
    return;
  for (Feed &feed : options.feeds)
    if (feed.type && !feed.type->shape)
      feed.type->shape = {-1, -1};
  // The importer verifies its IR, and reports a failure as Internal.
  isAccepted(model.import(getContext(), options).takeError());
}
