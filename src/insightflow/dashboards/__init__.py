"""Dashboards of pinned queries."""
