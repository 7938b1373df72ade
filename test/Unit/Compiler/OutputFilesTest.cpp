//===- OutputFilesTest.cpp - All of a run's files, or none ----------------===//

#include "spool/Support/OutputFiles.h"

#include "llvm/Support/MemoryBuffer.h"

#include <gtest/gtest.h>

using namespace spool;
using llvm::cantFail;
namespace fs = llvm::sys::fs;

TEST(OutputFiles, ArePutBackIfALaterOneCannotBeReplaced) {
  llvm::SmallString<128> folder;
  ASSERT_FALSE(fs::createUniqueDirectory("spool-test", folder));
  auto inFolder = [&](const char *name) { return (folder + "/" + name).str(); };
  auto add = [&](OutputFiles &files, const char *name, const char *text) {
    cantFail(
        files.add(inFolder(name), [&](llvm::raw_ostream &os) { os << text; }));
  };
  {
    OutputFiles files;
    add(files, "existing", "old");
    cantFail(files.commit());
  }
  ASSERT_FALSE(fs::create_directory(inFolder("gone")));
  {
    OutputFiles files;
    for (const char *name : {"existing", "fresh", "gone/last"})
      add(files, name, "new");
    ASSERT_FALSE(fs::remove_directories(inFolder("gone")));
    EXPECT_NE(llvm::toString(files.commit()).find("gone/last"),
              std::string::npos);
  }
  EXPECT_EQ((*llvm::MemoryBuffer::getFile(inFolder("existing")))->getBuffer(),
            "old");
  // The folder can go only if nothing else is left in it.
  EXPECT_FALSE(fs::remove(inFolder("existing")));
  EXPECT_FALSE(fs::remove(folder));
}
