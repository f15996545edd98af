"""Errors written for the user: each names its cause and, where there is one, the remedy."""


class InsightFlowError(Exception):
    status = 500
    code = "failed"
    brief: str | None = None  # shown to non-admins when `message` contains addresses or paths

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message

    def told(self, *, is_admin: bool) -> str:
        return self.brief if self.brief and not is_admin else self.message


class InvalidInput(InsightFlowError):
    status = 400
    code = "invalid_input"


class NotSignedIn(InsightFlowError):
    status = 401
    code = "not_signed_in"


class Refused(InsightFlowError):
    """The request is valid, but not permitted."""

    status = 403
    code = "refused"


class NotFound(InsightFlowError):
    status = 404
    code = "not_found"


class Conflict(InsightFlowError):
    status = 409
    code = "conflict"


class TooLarge(InsightFlowError):
    status = 413
    code = "too_large"


class Unavailable(InsightFlowError):
    """An upstream model, database or server failed."""

    status = 503
    code = "unavailable"


class ModelUnavailable(Unavailable):
    brief = "The model is unavailable. Ask again later, or have an admin run `insightflow doctor`."


class Away(Unavailable):
    """Temporarily unavailable. Retry on another replica, or on this one after `retry_after` seconds."""

    def __init__(self, message: str, retry_after: int = 1) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Cancelled(InsightFlowError):
    status = 409
    code = "cancelled"

    def __init__(self, message: str = "Stopped.") -> None:
        super().__init__(message)


class TooMany(InsightFlowError):
    """A rate limit was exceeded. `retry_after` is in seconds."""

    status = 429
    code = "too_many"

    def __init__(self, message: str, retry_after: int = 1) -> None:
        super().__init__(message)
        self.retry_after = retry_after
