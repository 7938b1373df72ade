spool_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name=GPU)
spool_tablegen(Passes.td gpu.md -gen-pass-doc)
