"""Types shared by the modules that download models."""

from collections.abc import Callable

from insightflow.errors import Unavailable
from insightflow.schemas.models import Progress

ProgressCallback = Callable[[Progress], None]  # may raise, to stop the work


class ModelNotServed(Unavailable):
    """A hub answered 403 or 404. Unlike a network error, this falls back to the next default."""
