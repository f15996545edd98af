"""Models that run on this machine with no server to install: their files, and their processes."""
