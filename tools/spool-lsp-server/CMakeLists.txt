add_spool_tool(spool-lsp-server spool-lsp-server.cpp LINK SpoolEmbed)
if(NOT TARGET MLIR)
  target_link_libraries(spool-lsp-server PRIVATE MLIRLspServerLib)
endif()
