"""Reads a ZIP archive as one document, with a section for each file."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from zipfile import BadZipFile, ZipFile, ZipInfo

from insightflow.documents.parsers.attachments import read_attachment
from insightflow.documents.parsers.blocks import ParseRequest, Part, normalize_text
from insightflow.documents.parsers.office import open_archive
from insightflow.errors import InvalidInput


def parse_file(request: ParseRequest) -> Iterator[Part]:
    with open_archive(request, "a ZIP archive") as archive:
        members = [member for member in archive.infolist() if not _is_metadata(member)]
        request.check_members(len(members))
        kinds = [request.get_kind(member.filename) for member in members]
        if not any(kinds):
            raise InvalidInput("It holds no file of a kind that InsightFlow reads.")
        for index, (member, kind) in enumerate(zip(members, kinds, strict=True)):
            for part in _read_member(request, archive, member, str(index), kind):
                yield replace(part, progress=(index + part.progress) / len(members))


def _is_metadata(member: ZipInfo) -> bool:
    segments = PurePosixPath(member.filename).parts
    return member.is_dir() or any(
        segment != ".." and segment.startswith((".", "~$", "__MACOSX")) for segment in segments
    )


def _read_member(
    request: ParseRequest, archive: ZipFile, member: ZipInfo, key: str, kind: str | None
) -> Iterator[Part]:
    name = normalize_text(member.filename)
    try:
        data = archive.read(member) if kind else b""
    except RuntimeError, BadZipFile, zlib.error:
        cause = (
            "needs a password" if member.flag_bits & 1 else "is damaged, or its compression is unsupported"
        )
        yield Part([], warning=f"The file {name} was not read. It {cause}.")
    else:
        yield from read_attachment(request, key, name, kind, data, "file")
