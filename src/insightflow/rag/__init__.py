"""Retrieval-augmented answers: context assembly, citations, calculations and grounding."""
