"""Data sets from folders, label tables and public sets. Start at `sources`."""
