"""Describes a query in plain English from its syntax tree, for users who do not know SQL."""

from insightflow.sql.explain.sentences import explain_query

__all__ = ["explain_query"]
