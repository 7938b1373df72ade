spool_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name=InPlace)
spool_tablegen(Passes.td embed.md -gen-pass-doc)
