spool_add_dialect(spool_rt Runtime RuntimeOps.td RuntimeOps.td)
