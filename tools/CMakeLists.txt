add_subdirectory(spool-opt)
add_subdirectory(spool-run)
add_subdirectory(spool-translate)
