add_subdirectory(spool-opt)
