"""Why a draft cannot become an action."""

from insightflow.errors import InvalidInput


class ClarificationNeeded(InvalidInput):
    """Only the user can supply what is missing. `message` is the question for them."""


class InvalidDraft(ClarificationNeeded):
    """A failed check. The model gets `feedback` and one retry; after that, the user gets `message`."""

    def __init__(self, feedback: str, message: str) -> None:
        super().__init__(message)
        self.feedback = feedback
