"""Opens the formats that are ZIP archives of XML: Office Open XML, OpenDocument and EPUB."""

import re
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from lxml import etree

from insightflow.documents.parsers.blocks import ParseRequest
from insightflow.documents.parsers.equations import Element
from insightflow.errors import InvalidInput

_STRICT_NAMESPACE = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")


def parse_xml(data: bytes) -> Element:
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False, remove_comments=True))


def is_compound(path: Path) -> bool:
    """Office saves both its old formats and any file with a password in this container."""
    with path.open("rb") as file:
        return file.read(4) == b"\xd0\xcf\x11\xe0"


def open_package(request: ParseRequest, kind: str) -> str | BytesIO:
    """An Office Open XML file, converted from Strict to Transitional if necessary."""
    if is_compound(request.path):
        raise InvalidInput(
            "It needs a password, or is in an old Office format. Save a new copy and add that."
        )
    with open_archive(request, kind) as archive:
        if not _STRICT_NAMESPACE.search(archive.read("_rels/.rels")):
            return str(request.path)
        return BytesIO(rewrite_archive(archive, _convert_strict))


def open_archive(request: ParseRequest, kind: str) -> ZipFile:
    if not is_zipfile(request.path):
        raise InvalidInput(f"It is damaged, or is not {kind}.")
    request.check_unpacked()
    return ZipFile(request.path)


def rewrite_archive(archive: ZipFile, transform: Callable[[str, bytes], bytes]) -> bytes:
    output = BytesIO()
    with ZipFile(output, "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, transform(name, archive.read(name)))
    return output.getvalue()


def _convert_strict(name: str, data: bytes) -> bytes:
    if not name.endswith((".xml", ".rels")):
        return data
    return _STRICT_NAMESPACE.sub(rb"http://schemas.openxmlformats.org/\1/2006/", data)
