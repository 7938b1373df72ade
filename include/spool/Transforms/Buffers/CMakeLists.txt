spool_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name=Buffer)
spool_tablegen(Passes.td buffers.md -gen-pass-doc)
