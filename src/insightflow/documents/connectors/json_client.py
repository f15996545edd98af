"""An HTTP client for JSON APIs. It retries after rate limits, and never follows a redirect."""

from collections.abc import Callable, Mapping

import httpx2
from pydantic import BaseModel, ValidationError

from insightflow.documents.connectors.base import TIMEOUT_SECONDS, build_status_error, build_unreachable_error
from insightflow.errors import Unavailable

_MAX_RETRIES = 4
_MAX_RETRY_SECONDS = 120


class JsonClient:
    def __init__(self, sleep: Callable[[float], None], authorization: str | None = None) -> None:
        headers = {"Accept": "application/json", "User-Agent": "InsightFlow"}
        self._http = httpx2.Client(headers=headers, timeout=TIMEOUT_SECONDS, follow_redirects=False)
        if authorization:
            self._http.headers["Authorization"] = authorization
        self._sleep = sleep

    def close(self) -> None:
        self._http.close()

    def fetch_json[Reply: BaseModel](
        self, reply_type: type[Reply], url: str, params: Mapping[str, str], *, as_form: bool = False
    ) -> Reply:
        """Sends `params` in the query of a GET or, with `as_form`, in the body of a POST."""
        for attempt in range(_MAX_RETRIES + 1):
            try:
                response = (
                    self._http.post(url, data=params) if as_form else self._http.get(url, params=params)
                )
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                raise build_unreachable_error(url, error) from None
            retry_after = response.headers.get("Retry-After", "")
            delay = int(retry_after) if retry_after.isdecimal() else 2**attempt
            is_throttled = response.status_code == 429 or (response.status_code == 503 and retry_after)
            if not is_throttled or attempt == _MAX_RETRIES or delay > _MAX_RETRY_SECONDS:
                break
            self._sleep(delay)
        if not response.is_success:
            raise build_status_error(url, response.status_code)
        try:
            return reply_type.model_validate_json(response.content)
        except ValidationError:
            raise Unavailable(
                f"{url} did not return the expected JSON. Check the URL and the connector's kind."
            ) from None
