//===- Embedded.cpp - The copy of the runtime in the compiler -------------===//

#include "Embedded.h"

// Written by CMake: SPOOL_RUNTIME_ARCHIVE and SPOOL_RUNTIME_SOURCES.
#include "EmbeddedFiles.inc"

using namespace spool;

// A compiler cache cannot see what the assembler reads. It declines a file that
// has the directive in this plain form.
#define SPOOL_EMBED(label, path)                                               \
  asm(".pushsection .rodata\n.balign 8\n"                                      \
      "spoolBegin" #label ":\n.incbin \"" path "\"\n"                          \
      "spoolEnd" #label ":\n.popsection");                                     \
  extern "C" [[gnu::visibility("hidden")]] const char spoolBegin##label[];     \
  extern "C" [[gnu::visibility("hidden")]] const char spoolEnd##label[];
#define SPOOL_CONTENTS(label)                                                  \
  llvm::StringRef(spoolBegin##label, spoolEnd##label - spoolBegin##label)

SPOOL_EMBED(Archive, SPOOL_RUNTIME_ARCHIVE)
#define SPOOL_EMBED_SOURCE(label, path, file) SPOOL_EMBED(label, file)
SPOOL_RUNTIME_SOURCES(SPOOL_EMBED_SOURCE)

llvm::StringRef spool::getRuntimeArchive() { return SPOOL_CONTENTS(Archive); }

llvm::ArrayRef<EmbeddedFile> spool::getRuntimeSources() {
#define SPOOL_LIST_SOURCE(label, path, file) {path, SPOOL_CONTENTS(label)},
  static const EmbeddedFile files[] = {
      SPOOL_RUNTIME_SOURCES(SPOOL_LIST_SOURCE)};
  return files;
}
