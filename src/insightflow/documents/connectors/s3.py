"""The objects under a prefix of an S3 bucket."""

import os
from typing import Any

from botocore import exceptions
from s3fs import S3FileSystem

from insightflow.documents.connectors.base import TIMEOUT_SECONDS, build_access_error, build_unreachable_error
from insightflow.documents.connectors.filesystem import FilesystemSource
from insightflow.errors import Unavailable
from insightflow.schemas.connectors import NewConnector

_MAX_ATTEMPTS = 2
# Each value is (config key, environment variable, default, converter): the machine's AWS profile is not read.
_SESSION_VARIABLES = {
    "profile": (None, None, None, None),
    "config_file": (None, None, os.devnull, None),
    "credentials_file": (None, None, os.devnull, None),
}


class S3Source(FilesystemSource):
    def __init__(self, config: NewConnector) -> None:
        filesystem = S3FileSystem(
            endpoint_url=config.url,
            # Either explicit keys or `anon` keeps botocore from searching for credentials.
            anon=not config.username,
            key=config.username,
            secret=config.secret,
            client_kwargs={"region_name": config.region or "us-east-1"},
            config_kwargs={
                "defaults_mode": "legacy",  # AWS_DEFAULTS_MODE=auto would query instance metadata
                "s3": {"addressing_style": "path"},
                "retries": {"total_max_attempts": _MAX_ATTEMPTS},
                "connect_timeout": TIMEOUT_SECONDS,
                "read_timeout": TIMEOUT_SECONDS,
            },
            session_vars=_SESSION_VARIABLES,
            skip_instance_cache=True,
            use_listings_cache=False,
        )
        filesystem.retries = _MAX_ATTEMPTS
        super().__init__(filesystem, config.url, config.scope)

    def close(self) -> None:
        """s3fs closes its session when the filesystem is garbage-collected."""

    def _get_version(self, entry: dict[str, Any]) -> str:
        return f"{entry.get('ETag') or entry.get('LastModified')}:{entry['size']}"

    def _translate_error(self, url: str, error: Exception) -> Unavailable | None:
        if isinstance(error, exceptions.ConnectionError | exceptions.HTTPClientError):
            return build_unreachable_error(self._url, error)
        if isinstance(cause := error.__cause__, exceptions.ClientError):
            code = cause.response.get("Error", {}).get("Code")
            if isinstance(error, PermissionError):
                return build_access_error(url, code)
            return Unavailable(f"{url} returned the error {code}. Check the URL, the region and the bucket.")
        return None
