"""Administration: usage metrics, settings, grants, diagnostics, retention and restore."""
