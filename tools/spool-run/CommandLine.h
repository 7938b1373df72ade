//===- CommandLine.h - The flags of spool-run -------------------*- C++ -*-===//

#ifndef SPOOL_TOOLS_SPOOL_RUN_COMMANDLINE_H
#define SPOOL_TOOLS_SPOOL_RUN_COMMANDLINE_H

#include "spool/Compiler/Compiler.h"

namespace spool {

struct CommandLine {
  /// A `NAME=FILE` pair. An output without a path is printed.
  struct Binding {
    std::string name;
    std::string path;
  };

  std::string model;
  std::vector<Binding> inputs;
  std::vector<Binding> outputs;
  /// All but the feeds and fetches.
  CompileOptions options;
  bool benchmark = false;
  bool describe = false;
  bool help = false;
  bool passStatistics = false;
  bool stats = false;
  bool version = false;

  static llvm::Expected<CommandLine> parse(int argc, char **argv);
  static void printHelp(llvm::raw_ostream &os);
};

} // namespace spool

#endif // SPOOL_TOOLS_SPOOL_RUN_COMMANDLINE_H
