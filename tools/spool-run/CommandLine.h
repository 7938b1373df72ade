//===- CommandLine.h - The flags of spool-run -------------------*- C++ -*-===//

#ifndef SPOOL_TOOLS_SPOOL_RUN_COMMANDLINE_H
#define SPOOL_TOOLS_SPOOL_RUN_COMMANDLINE_H

#include "../Common/Flags.h"

namespace spool {

/// Its options have all but the feeds and fetches.
struct CommandLine : CommonFlags {
  /// A `NAME=FILE` pair. An output without a path is printed.
  struct Binding {
    std::string name;
    std::string path;
  };

  std::vector<Binding> inputs;
  std::vector<Binding> outputs;
  /// Where the trace of a profile goes, if anywhere.
  std::string trace;
  bool profile = false;
  bool benchmark = false;
  bool describe = false;
  bool onDevice = false;
  bool passStatistics = false;
  bool stats = false;

  /// Its flags fill in this object.
  Command getCommand();
};

} // namespace spool

#endif // SPOOL_TOOLS_SPOOL_RUN_COMMANDLINE_H
