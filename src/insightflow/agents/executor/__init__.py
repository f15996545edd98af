"""The executor: a request becomes pending actions. Only the user's own words can make one."""

from insightflow.agents.executor.agent import Executor

__all__ = ["Executor"]
