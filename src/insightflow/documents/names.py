"""Validates and normalizes file and collection names."""

import re
import unicodedata
from pathlib import PurePath

from insightflow.documents.parsers.blocks import normalize_text
from insightflow.errors import InvalidInput
from insightflow.schemas.documents import FORMATS

MAX_NAME_LENGTH = 255
MAX_ORIGIN_BYTES = 2000

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_SUGGESTED_EXTENSIONS = {".doc": ".docx", ".ppt": ".pptx", ".odp": ".pptx"}


def normalize_document_name(name: str) -> str:
    """`name` without its directories, which some browsers send."""
    return _normalize_name(name.replace("\\", "/").rpartition("/")[2], "A document's")


def normalize_collection_name(name: str) -> str:
    if "/" in name:
        raise InvalidInput("A collection's name cannot contain a slash.")
    return _normalize_name(name, "A collection's")


def _normalize_name(name: str, subject: str) -> str:
    name = normalize_text(unicodedata.normalize("NFC", name))
    if not name.strip(".") or len(name) > MAX_NAME_LENGTH:
        raise InvalidInput(f"{subject} name must have between 1 and {MAX_NAME_LENGTH} characters.")
    return name


def validate_origin(origin: str) -> None:
    if _UNSTORABLE.search(origin) or len(origin.encode()) > MAX_ORIGIN_BYTES:
        raise InvalidInput(f"The path {origin[:200]!a} is too long, or is not valid Unicode. Rename it.")


def get_extension(name: str) -> str:
    return PurePath(name).suffix.lower()


def keep_extension(name: str, old_name: str) -> str:
    """The extension selects the parser, so a renamed document keeps it."""
    return name if get_extension(name) == get_extension(old_name) else name + get_extension(old_name)


def get_file_kind(name: str) -> str:
    if kind := FORMATS.get(get_extension(name)):
        return kind
    if supported_extension := _SUGGESTED_EXTENSIONS.get(get_extension(name)):
        raise InvalidInput(
            f"{name} is in a format that InsightFlow does not read. Save it as {supported_extension} first."
        )
    raise InvalidInput(f"{name} is not a kind of file that InsightFlow reads: {', '.join(FORMATS)}.")
