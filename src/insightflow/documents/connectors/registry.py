"""Opens the `RemoteSource` for a connector. Each kind's libraries are imported on first use."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from insightflow.documents.connectors.base import RemoteSource
from insightflow.extras import require_extra
from insightflow.schemas.connectors import NewConnector


@contextmanager
def open_source(config: NewConnector, sleep: Callable[[float], None] = time.sleep) -> Iterator[RemoteSource]:
    with closing(create_source(config, sleep)) as source:
        source.connect()
        yield source


def check_connection(config: NewConnector) -> None:
    with open_source(config):
        pass


def create_source(config: NewConnector, sleep: Callable[[float], None]) -> RemoteSource:
    """`sleep` waits before a rate-limited request is retried."""
    match config.kind:
        case "confluence":
            from insightflow.documents.connectors.confluence import ConfluenceSource

            return ConfluenceSource(config, sleep)
        case "mediawiki":
            from insightflow.documents.connectors.mediawiki import MediaWikiSource

            return MediaWikiSource(config, sleep)
        case "s3":
            require_extra("s3", "s3fs")
            from insightflow.documents.connectors.s3 import S3Source

            return S3Source(config)
        case "webdav":
            require_extra("webdav", "webdav4")
            from insightflow.documents.connectors.webdav import WebDavSource

            return WebDavSource(config)
