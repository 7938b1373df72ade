spool_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name=Embed)
spool_tablegen(Passes.td embed.md -gen-pass-doc)
