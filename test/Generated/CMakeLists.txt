add_spool_tool(spool-run-with-passes RunWithPasses.cpp
  ${PROJECT_SOURCE_DIR}/tools/spool-run/CommandLine.cpp LINK SpoolEmbed SpoolToolFlags)
