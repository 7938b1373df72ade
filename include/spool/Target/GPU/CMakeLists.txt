spool_add_passes(GPU)
