spool_add_passes(CPU)
