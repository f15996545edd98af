"""Exceptions that restart a job. They bypass `except Exception`, which would record a job failure."""

import sqlalchemy as sa

STORE_UNAVAILABLE_ERRORS = (sa.exc.OperationalError, sa.exc.TimeoutError)


class ShutdownRequested(BaseException):
    """Raised in a job at shutdown. The job stays pending, for another process or the next start."""


class JobInterrupted(BaseException):
    """Raised inside a job that has lost its lock, or its connection in the middle of a statement."""
