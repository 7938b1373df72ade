add_spool_tool(spool-run CommandLine.cpp LastResort.cpp MadeUpInputs.cpp spool-run.cpp
  STARTS_FAST LINK SpoolToolFlags)
