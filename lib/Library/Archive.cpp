//===- Archive.cpp - Pack a model with a runtime of its own ---------------===//

#include "Archive.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ObjCopy/CommonConfig.h"
#include "llvm/ObjCopy/ELF/ELFConfig.h"
#include "llvm/ObjCopy/ELF/ELFObjcopy.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/MD5.h"
#include "llvm/Support/StringSaver.h"

using namespace llvm;
using namespace spool;

namespace {
class RuntimeRenamer {
public:
  explicit RuntimeRenamer(ArrayRef<RuntimePart> runtime) {
    // Libraries with different routines share the rest.
    MD5 hash;
    hash.update(getRuntimeArchive());
    for (const RuntimePart &part : runtime)
      if (!part.isRoutine())
        hash.update(part.object->getBuffer());
    suffix = "." + utohexstr(hash.final().low(), /*LowerCase=*/true);
    elf.SymbolsToSetVisibility.emplace_back(objcopy::NameMatcher(),
                                            ELF::STV_HIDDEN);
  }

  /// Local symbols count too: one may be the key of a group of sections, which
  /// the linker would trade for another runtime's.
  Error addDefinitions(const object::ELFObjectFileBase &file) {
    for (object::ELFSymbolRef symbol : file.symbols()) {
      auto flags = symbol.getFlags();
      if (!flags)
        return flags.takeError();
      if (*flags & (object::SymbolRef::SF_Undefined |
                    object::SymbolRef::SF_FormatSpecific))
        continue;
      StringRef name;
      if (Error error = symbol.getName().moveInto(name))
        return error;
      common.SymbolsToRename[name] = strings.save(name + suffix);
      if (Error error = elf.SymbolsToSetVisibility.front().first.addMatcher(
              objcopy::NameOrPattern::create(name, objcopy::MatchStyle::Literal,
                                             [](Error e) { return e; })))
        return error;
    }
    return Error::success();
  }

  Error rewrite(object::ELFObjectFileBase &file, SmallVectorImpl<char> &bytes) {
    raw_svector_ostream os(bytes);
    return objcopy::elf::executeObjcopyOnBinary(common, elf, file, os);
  }

private:
  std::string suffix;
  BumpPtrAllocator allocator;
  StringSaver strings{allocator};
  objcopy::CommonConfig common;
  objcopy::ELFConfig elf;
};
} // namespace

Expected<FileContents> spool::buildArchive(StringRef model,
                                           ArrayRef<RuntimePart> runtime,
                                           std::vector<FileContents> weights) {
  SmallVector<MemoryBufferRef> sources{{model, "model"}};
  for (const RuntimePart &part : runtime)
    sources.push_back(*part.object);

  RuntimeRenamer renamer(runtime);
  std::vector<std::unique_ptr<object::ObjectFile>> files;
  for (auto [index, source] : enumerate(sources)) {
    if (Error error = object::ObjectFile::createELFObjectFile(source).moveInto(
            files.emplace_back()))
      return error;
    if (index > 0)
      if (Error error = renamer.addDefinitions(
              cast<object::ELFObjectFileBase>(*files.back())))
        return error;
  }

  std::vector<SmallVector<char, 0>> rewritten(files.size());
  std::vector<std::string> names(files.size());
  std::vector<NewArchiveMember> members;
  for (auto [index, file, bytes, name] : enumerate(files, rewritten, names)) {
    if (Error error =
            renamer.rewrite(cast<object::ELFObjectFileBase>(*file), bytes))
      return error;
    name = index == 0 ? "model.o" : "runtime" + std::to_string(index) + ".o";
    members.emplace_back(MemoryBufferRef(toStringRef(bytes), name));
  }
  for (const FileContents &object : weights)
    members.emplace_back(*object);
  return writeArchiveToBuffer(members, SymtabWritingMode::NormalSymtab,
                              object::Archive::K_GNU, /*Deterministic=*/true,
                              /*Thin=*/false);
}
