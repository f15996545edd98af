"""Queries that join the results of several sources in a DuckDB workspace."""
