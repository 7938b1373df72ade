spool_add_passes(Buffer)
