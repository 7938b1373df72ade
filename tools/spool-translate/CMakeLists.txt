add_spool_tool(spool-translate spool-translate.cpp LINK SpoolToolFlags)
