"""The result of a failed check."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Defect:
    check: str
    reason: str  # for the user and the model
    fix: str  # for the model only
    literal: str = ""  # a value that is not stored
    alternatives: tuple[str, ...] = ()  # stored values that `literal` may mean
