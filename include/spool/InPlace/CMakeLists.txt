spool_add_passes(InPlace)
