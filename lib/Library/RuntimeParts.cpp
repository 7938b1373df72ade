//===- RuntimeParts.cpp - Which of the runtime a library holds ------------===//

#include "RuntimeParts.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace spool;
using object::SymbolRef;

/// Spool's build or its back end wrote `bytes`.
static std::unique_ptr<object::ObjectFile> openObject(StringRef bytes) {
  return cantFail(object::ObjectFile::createELFObjectFile({bytes, "object"}));
}

/// Whoever uses a weak symbol has a copy, so those lead nowhere.
static SmallVector<StringRef> getSymbols(StringRef bytes, bool areDefined) {
  std::unique_ptr<object::ObjectFile> file = openObject(bytes);
  SmallVector<StringRef> names;
  for (SymbolRef symbol : file->symbols()) {
    uint32_t flags = cantFail(symbol.getFlags());
    if ((flags & SymbolRef::SF_Global) && !(flags & SymbolRef::SF_Weak) &&
        areDefined == !(flags & SymbolRef::SF_Undefined))
      names.push_back(cantFail(symbol.getName()));
  }
  return names;
}

/// The archive has a member for each source, in the same order.
static Expected<std::vector<RuntimePart>> getAllParts() {
  auto archive = object::Archive::create({getRuntimeArchive(), "runtime"});
  if (!archive)
    return archive.takeError();
  auto sources =
      make_filter_range(getRuntimeSources(), [](const EmbeddedFile &file) {
        return file.path.ends_with(".cpp");
      });
  auto source = sources.begin();
  std::vector<RuntimePart> parts;
  Error error = Error::success();
  for (const object::Archive::Child &member : (*archive)->children(error)) {
    StringRef path = (source++)->path;
    assert(cantFail(member.getName()).starts_with(sys::path::filename(path)) &&
           "the archive is out of order");
    // In an archive, a member need not be aligned.
    parts.push_back(
        {path, MemoryBuffer::getMemBufferCopy(cantFail(member.getBuffer()))});
  }
  if (error)
    return error;
  return parts;
}

Expected<std::vector<RuntimePart>> spool::selectRuntime(StringRef model) {
  auto parts = getAllParts();
  if (!parts)
    return parts;
  // Only a JIT needs this table, which refers to every routine.
  erase_if(*parts, [](const RuntimePart &part) {
    return part.path == "lib/Runtime/Host/Symbols.cpp";
  });

  StringMap<const RuntimePart *> owners;
  SmallVector<StringRef> unvisited = {model};
  for (const RuntimePart &part : *parts) {
    if (!part.isRoutine())
      unvisited.push_back(part.object->getBuffer());
    else
      for (StringRef name :
           getSymbols(part.object->getBuffer(), /*areDefined=*/true))
        owners[name] = &part;
  }
  StringSet<> usedPaths;
  while (!unvisited.empty())
    for (StringRef name :
         getSymbols(unvisited.pop_back_val(), /*areDefined=*/false))
      if (const RuntimePart *owner = owners.lookup(name);
          owner && usedPaths.insert(owner->path).second)
        unvisited.push_back(owner->object->getBuffer());
  erase_if(*parts, [&](const RuntimePart &part) {
    return part.isRoutine() && !usedPaths.contains(part.path);
  });
  return parts;
}

std::vector<std::string> spool::getNotices(ArrayRef<RuntimePart> parts) {
  std::vector<std::string> notices;
  for (const RuntimePart &part : parts) {
    auto file = openObject(part.object->getBuffer());
    for (object::SectionRef section : file->sections())
      if (cantFail(section.getName()) == ".spool.notices")
        for (StringRef notice : split(cantFail(section.getContents()), '\0'))
          if (!notice.empty() && !is_contained(notices, notice))
            notices.push_back(notice.str());
  }
  return notices;
}
