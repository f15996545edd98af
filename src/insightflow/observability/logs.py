"""Log formatting that masks sensitive values and adds the current turn's id."""

import json
import logging
import sys
from contextvars import ContextVar
from datetime import UTC, datetime

from insightflow.auth.masking import mask_sensitive_values
from insightflow.settings import Settings

current_turn: ContextVar[str | None] = ContextVar("current_turn", default=None)


class MaskingFormatter(logging.Formatter):
    """Pass additional fields with `extra={"fields": {...}}`."""

    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = mask_sensitive_values(record.getMessage())
        all_fields = {"turn_id": current_turn.get(), **getattr(record, "fields", {})}
        fields = {name: value for name, value in all_fields.items() if value is not None}
        traceback = mask_sensitive_values(self.formatException(record.exc_info)) if record.exc_info else ""
        if self._as_json:
            line = {"time": time, "level": record.levelname.lower(), "logger": record.name}
            return json.dumps(
                line | {"message": message} | fields | ({"traceback": traceback} if traceback else {})
            )
        pairs = "".join(f" {name}={value}" for name, value in fields.items())
        return f"{time} {record.levelname} {record.name}: {message}{pairs}\n{traceback}".rstrip()


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    as_json = settings.log_format == "json" if settings.log_format else not sys.stderr.isatty()
    handler.setFormatter(MaskingFormatter(as_json=as_json))
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    # Below WARNING, libraries log request URLs and bodies.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger("insightflow").setLevel(level)
    logging.captureWarnings(True)
    # Unless it finds a handler, DBOS adds its own, which masks nothing.
    logging.getLogger("dbos").handlers = [logging.NullHandler()]
    logging.getLogger("dbos").propagate = True
