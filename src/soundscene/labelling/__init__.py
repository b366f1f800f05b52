"""A page, served on this machine, that turns unlabelled recordings into a label table."""
