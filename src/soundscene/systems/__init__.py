"""The table of systems and their settings, as plain data."""
