add_spool_tool(spool-reduce ReduceOps.cpp spool-reduce.cpp LINK SpoolEmbed)
if(NOT TARGET MLIR)
  target_link_libraries(spool-reduce PRIVATE MLIRReduceLib)
endif()
