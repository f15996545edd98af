"""Storing, indexing and searching documents."""
