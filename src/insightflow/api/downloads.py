"""Attachment responses. Their content comes from rows and models, so a browser must never render it."""

from urllib.parse import quote

from fastapi import Response

DOWNLOAD_MEDIA_TYPE = "application/octet-stream"


def build_attachment_headers(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name)}"}


def build_download_response(name: str, content: str | bytes) -> Response:
    return Response(content, media_type=DOWNLOAD_MEDIA_TYPE, headers=build_attachment_headers(name))
