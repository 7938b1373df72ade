add_spool_tool(spool-run CommandLine.cpp spool-run.cpp STARTS_FAST
  LINK SpoolCompiler)
target_compile_definitions(obj.spool-run PRIVATE
  SPOOL_VERSION="${PROJECT_VERSION}")
