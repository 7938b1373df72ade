spool_add_dialect(spool Spool SpoolBase.td SpoolOps.td)
spool_tablegen(SpoolOps.td dialect.md -gen-dialect-doc -dialect=spool)
