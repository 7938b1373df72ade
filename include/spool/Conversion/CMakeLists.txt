spool_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name=Conversion)
spool_tablegen(Passes.td conversion.md -gen-pass-doc)
