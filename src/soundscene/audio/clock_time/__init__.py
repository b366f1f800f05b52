"""When a recording began, from its name and its metadata, and in which zone."""
