"""Files and streams to windows of samples."""
