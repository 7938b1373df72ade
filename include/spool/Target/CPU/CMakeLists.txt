spool_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name=CPU)
spool_tablegen(Passes.td cpu.md -gen-pass-doc)
