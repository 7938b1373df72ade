//===- ProgressTest.cpp - The line that a long compilation shows ----------===//

#include "spool/Support/Progress.h"

#include <gtest/gtest.h>
#include <pty.h>
#include <unistd.h>

/// Reads from `file` until `wanted` has come.
static std::string readUntil(int file, llvm::StringRef wanted) {
  std::string text;
  for (char letter = 0;
       !llvm::StringRef(text).ends_with(wanted) && read(file, &letter, 1) == 1;)
    text += letter;
  return text;
}

TEST(Progress, ShowsOnlyALongCompilation) {
  int screen = -1, terminal = -1, saved = dup(STDERR_FILENO);
  ASSERT_EQ(openpty(&screen, &terminal, nullptr, nullptr, nullptr), 0);
  dup2(terminal, STDERR_FILENO);
  spool::Progress(/*isWanted=*/true).setStep("short");
  std::string shown;
  {
    spool::Progress progress(/*isWanted=*/true);
    progress.setStep("long");
    shown = readUntil(screen, "long");
  }
  std::string erased = readUntil(screen, std::string(72, ' ') + "\r");
  dup2(saved, STDERR_FILENO);
  for (int file : {screen, terminal, saved})
    close(file);
  EXPECT_EQ(shown, "\rspool: compiling for 3 s: long");
  EXPECT_TRUE(llvm::StringRef(erased).ends_with(" \r"));
}
