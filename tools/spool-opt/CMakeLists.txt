add_spool_tool(spool-opt spool-opt.cpp LINK SpoolEmbed)
