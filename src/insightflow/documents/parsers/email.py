"""Reads an email with its attachments, as one document."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from email import message_from_bytes, policy
from email.message import EmailMessage
from mimetypes import guess_extension
from pathlib import PurePath
from typing import cast

from insightflow.db.text import decode_text
from insightflow.documents.parsers.attachments import ATTACHMENT_LEVEL, read_attachment
from insightflow.documents.parsers.blocks import (
    Block,
    EmbeddedFile,
    Heading,
    Paragraph,
    ParseRequest,
    Part,
    normalize_text,
)
from insightflow.documents.parsers.html import parse_html, read_page
from insightflow.documents.parsers.rtf import read_rtf
from insightflow.documents.parsers.text import parse_plain_text

SHOWN_HEADERS = ("Subject", "From", "To", "Cc", "Date")


def parse_file(request: ParseRequest) -> Iterator[Part]:
    message = message_from_bytes(
        request.path.read_bytes().removeprefix(b"\xef\xbb\xbf"), policy=policy.default
    )
    headers = {name: str(message[name] or "") for name in SHOWN_HEADERS}
    yield from read_message(request, headers, message, _get_body(message))


def read_message(
    request: ParseRequest,
    headers: Mapping[str, str],
    message: EmailMessage,
    body: EmailMessage | None,
    warning: str | None = None,
) -> Iterator[Part]:
    lines = [Paragraph(normalize_text(f"{name}: {value}")) for name, value in headers.items() if value]
    others = [part for part in _iter_leaf_parts(message) if part is not body]
    yield Part(
        [*lines, *_parse_body(body)], None, 1 / (len(others) + 1), normalize_text(headers["Subject"]), warning
    )
    for index, part in enumerate(others, 1):
        for inner_part in _parse_attachment(request, part, index):
            yield replace(inner_part, progress=(index + inner_part.progress) / (len(others) + 1))


def _get_body(message: EmailMessage) -> EmailMessage | None:
    # HTML first: the plain form of the same text has lost its tables.
    return cast(EmailMessage | None, message.get_body(("html", "plain")))


def _iter_leaf_parts(part: EmailMessage) -> Iterator[EmailMessage]:
    """Yields each leaf part, except alternative forms of the body."""
    if part.get_content_maintype() != "multipart":
        yield part
        return
    children = cast(list[EmailMessage], list(part.iter_parts()))
    if part.get_content_subtype() == "alternative":
        children = [child for child in children if child.is_multipart() or child is _get_body(part)]
    for child in children:
        yield from _iter_leaf_parts(child)


def _parse_body(part: EmailMessage | None) -> list[Block]:
    if part is None:
        return []
    if part.get_content_subtype() == "rtf":
        return read_rtf(_get_payload(part))
    text = (
        part.get_content()
        if part.get_content_charset("us-ascii") != "us-ascii"
        else decode_text(_get_payload(part))
    )
    return read_page(parse_html(text)) if part.get_content_subtype() == "html" else parse_plain_text(text)


def _get_payload(part: EmailMessage) -> bytes:
    if part.get_content_type() == "message/rfc822":
        return cast(EmailMessage, part.get_content()).as_bytes()
    return cast(bytes, part.get_payload(decode=True) or b"")


def _parse_attachment(request: ParseRequest, part: EmailMessage, index: int) -> Iterator[Part]:
    name, data = normalize_text(part.get_filename() or ""), _get_payload(part)
    kind = request.formats.get(
        PurePath(name).suffix.lower() or guess_extension(part.get_content_type()) or ""
    )
    if not name and kind in ("text", "html"):  # the rest of a body that an attachment interrupts
        yield Part([Heading("", ATTACHMENT_LEVEL), *_parse_body(part)])
        return
    if "signature" in part.get_content_subtype():
        return
    if kind == "image" and not part.is_attachment():  # a logo or a screenshot in the body
        yield Part([EmbeddedFile(data)])
        return
    name = name or ("Forwarded message" if kind == "email" else f"Attachment {index}")
    yield from read_attachment(request, str(index), name, kind, data)
