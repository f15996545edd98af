"""Reads the chapters of an EPUB book, which are XHTML, in reading order."""

import posixpath
from collections.abc import Iterator
from functools import partial
from urllib.parse import unquote, urldefrag
from zipfile import ZipFile

from insightflow.documents.parsers.blocks import ParseRequest, Part, normalize_text
from insightflow.documents.parsers.html import decode_html, parse_html, read_page
from insightflow.documents.parsers.office import open_archive, parse_xml
from insightflow.errors import InvalidInput


def parse_file(request: ParseRequest) -> Iterator[Part]:
    with open_archive(request, "an EPUB book") as book:
        root_path = parse_xml(book.read("META-INF/container.xml")).find(".//{*}rootfile").get("full-path")
        package = parse_xml(book.read(root_path))
        paths = {
            item.get("id"): _resolve_href(root_path, item.get("href")) for item in package.iter("{*}item")
        }
        chapters = [paths[reference.get("idref")] for reference in package.iter("{*}itemref")]
        request.check_members(len(chapters))
        if encryption := _load_resource(book, "", "META-INF/encryption.xml"):  # also lists obfuscated fonts
            encrypted = {
                unquote(each.get("URI")) for each in parse_xml(encryption).iter("{*}CipherReference")
            }
            if encrypted.intersection(chapters):
                raise InvalidInput("It is protected by DRM. Add an unprotected copy.")
        title = normalize_text(package.findtext(".//{*}title") or "")
        for number, path in enumerate(chapters, 1):
            if path in book.NameToInfo:
                blocks = read_page(
                    parse_html(decode_html(book.read(path))[0]), partial(_load_resource, book, path)
                )
                yield Part(blocks, progress=number / len(chapters), title=title)
            else:
                yield Part([], title=title, warning=f"The chapter {path} is missing from the book.")


def _resolve_href(base_path: str, href: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(base_path), unquote(urldefrag(href).url)))


def _load_resource(book: ZipFile, base_path: str, href: str) -> bytes | None:
    path = _resolve_href(base_path, href)
    return book.read(path) if path in book.NameToInfo else None
