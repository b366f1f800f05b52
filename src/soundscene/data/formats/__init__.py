"""Label tables and result files: each format's reader beside its writer."""
