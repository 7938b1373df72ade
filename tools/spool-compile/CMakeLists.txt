add_spool_tool(spool-compile spool-compile.cpp LINK SpoolCompiler)
target_compile_definitions(obj.spool-compile PRIVATE
  SPOOL_VERSION="${PROJECT_VERSION}")
