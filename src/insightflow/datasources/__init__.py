"""Data sources: connections, catalogs, the semantic layer and query execution."""
