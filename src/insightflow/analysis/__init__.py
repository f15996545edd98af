"""Analyses that code performs over a source: why a metric changed, and what stands out."""
