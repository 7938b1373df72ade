spool_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name=Transforms)
spool_tablegen(Passes.td transforms.md -gen-pass-doc)
