//===- Targets.cpp - The list of targets ----------------------------------===//

#include "Targets.h"

#include "spool/Support/Error.h"
#include "spool/Target/CPU/Passes.h"
#include "spool/Target/GPU/Passes.h"

using namespace mlir;
using namespace spool;

static constexpr std::pair<StringRef, TargetOrError (*)(const TargetRequest &)>
    kTargets[] = {
        {"cpu", createCPUTarget},
        {"cuda", createGPUTarget},
        {"opencl", createGPUTarget},
};

TargetOrError spool::createTarget(const TargetRequest &request) {
  StringRef wanted = request.target.name;
  if (request.code.printAfter == "ptx" && wanted != "cuda")
    return makeError(ErrorCode::InvalidArgument,
                     "only the target cuda has PTX");
  for (auto [name, create] : kTargets)
    if (name == wanted)
      return create(request);
  return makeError(ErrorCode::Unimplemented,
                   "there is no target '" + wanted + "'; the targets are: " +
                       llvm::join(llvm::make_first_range(kTargets), ", "));
}
