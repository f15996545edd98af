"""The writer joins the findings of a plan, and answers what needs no new look-up."""

from insightflow.agents.writer.agent import Writer

__all__ = ["Writer"]
