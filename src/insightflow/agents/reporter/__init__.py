"""The reporter plans, writes and revises reports."""

from insightflow.agents.reporter.agent import Reporter

__all__ = ["Reporter"]
