//===- WeightsObjects.cpp - A large model's weights as objects ------------===//

#include "WeightsObjects.h"

#include "spool/Runtime/ABI.h"

#include "llvm/BinaryFormat/ELF.h"
#include "llvm/ObjCopy/CommonConfig.h"
#include "llvm/ObjCopy/ELF/ELFConfig.h"
#include "llvm/ObjCopy/ELF/ELFObjcopy.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"

using namespace llvm;
using namespace spool;

static std::string getFileName(const Weights &weights, StringRef library) {
  return (library + "_" + weights.symbol).str();
}

void spool::referToWeights(Module &code, ArrayRef<Weights> weights,
                           StringRef library) {
  for (const Weights &each : weights) {
    GlobalVariable *global = code.getNamedGlobal(each.symbol);
    if (!global)
      continue;
    global->setName("_binary_" + getFileName(each, library) + "_start");
    global->setVisibility(GlobalValue::HiddenVisibility);
    if (code.getTargetTriple().isX86())
      global->setCodeModel(CodeModel::Large);
  }
}

Expected<std::vector<FileContents>>
spool::writeWeights(ArrayRef<Weights> weights, StringRef library,
                    const Triple &triple) {
  using namespace objcopy;
  CommonConfig common;
  common.OutputArch =
      MachineInfo(triple.isX86() ? ELF::EM_X86_64 : ELF::EM_AARCH64,
                  /*Is64=*/true, /*IsLittle=*/true);
  for (StringRef section : {".data", ".lrodata"})
    common.SetSectionAlignment[section] = spool::abi::kAlignment;
  // Gigabytes must not come between the code and what it reaches with 32 bits.
  // AArch64 reaches its writable data with 33, and linkers put that last.
  if (triple.isX86())
    common.SectionsToRename[".data"] = {".data", ".lrodata",
                                        SectionFlag::SecAlloc |
                                            SectionFlag::SecReadonly |
                                            SectionFlag::SecLarge};
  // Without this note, a linker would make the stack executable.
  common.AddSection.emplace_back(".note.GNU-stack",
                                 MemoryBuffer::getMemBuffer(""));
  ELFConfig format;
  format.NewSymbolVisibility = ELF::STV_HIDDEN;
  format.VerifyNoteSections = false;

  std::vector<FileContents> objects;
  for (const Weights &each : weights) {
    constexpr size_t kRoomForTables = 4096;
    auto data = MemoryBuffer::getMemBuffer(toStringRef(each.data.getData()),
                                           getFileName(each, library),
                                           /*RequiresNullTerminator=*/false);
    SmallVector<char, 0> bytes;
    bytes.reserve(data->getBufferSize() + kRoomForTables);
    raw_svector_ostream os(bytes);
    if (Error error = elf::executeObjcopyOnRawBinary(common, format, *data, os))
      return error;
    objects.push_back(std::make_unique<SmallVectorMemoryBuffer>(
        std::move(bytes), each.symbol + ".o",
        /*RequiresNullTerminator=*/false));
  }
  return objects;
}
