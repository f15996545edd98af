"""Synchronizes collections with wikis and drives."""
