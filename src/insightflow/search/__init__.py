"""Keyword and vector search, on Qdrant Edge or a Qdrant server."""

from typing import TYPE_CHECKING

from insightflow.search.base import Index
from insightflow.search.edge import EdgeIndex

if TYPE_CHECKING:  # the index's child process imports this package, and starts faster without Pydantic
    from insightflow.settings import Settings


def open_index(settings: Settings) -> Index:
    if settings.qdrant_url is None:
        return EdgeIndex(settings.home / "index")

    from qdrant_client import QdrantClient

    from insightflow.search.server import ServerIndex

    key = settings.qdrant_api_key.get_secret_value() if settings.qdrant_api_key else None
    return ServerIndex(
        QdrantClient(url=settings.qdrant_url, api_key=key, timeout=30, check_compatibility=False)
    )
