add_spool_tool(spool-compile spool-compile.cpp LINK SpoolToolFlags)
