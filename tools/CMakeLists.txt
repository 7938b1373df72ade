add_subdirectory(spool-opt)
add_subdirectory(spool-run)
