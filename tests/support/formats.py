"""Builds files in the container formats."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from tests.support.documents import save_to_bytes

_ODF_NAMESPACES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in (
        {p: p for p in ("office", "text", "style", "form", "table")} | {"draw": "drawing"}
    ).items()
)


def build_zip(members):
    file = BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def extract_zip(data):
    with ZipFile(BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def build_docx(paragraph_xml, document=None):
    document = document or docx.Document()
    document.element.body.insert(0, parse_xml(f"<w:p {nsdecls('w', 'm', 'r')}>{paragraph_xml}</w:p>"))
    return save_to_bytes(document)


def build_odt(body, styles="", header="", members=None):
    namespaces = f'{_ODF_NAMESPACES} xmlns:xlink="http://www.w3.org/1999/xlink"'
    return build_zip(
        {
            "mimetype": "application/vnd.oasis.opendocument.text",
            "content.xml": f"""<office:document-content {namespaces}>
                <office:automatic-styles>{styles}</office:automatic-styles>
                <office:body><office:text>{body}</office:text></office:body></office:document-content>""",
            "styles.xml": f"""<office:document-styles {namespaces}><office:master-styles>
                <style:master-page style:name="Standard">
                <style:header>{header}</style:header></style:master-page>
                </office:master-styles></office:document-styles>""",
            **(members or {}),
        }
    )


def build_rtf(body):
    fonts = r"{\f0 Arial;}{\f1\fcharset2 Symbol;}{\f2\fcharset2 Wingdings;}{\f3\fcharset204 Arial;}"
    return rf"{{\rtf1\ansi\ansicpg1252{{\fonttbl{fonts}}}\pard {body}\par}}"


def build_epub(*chapters, members=None):
    """The manifest and the archive list the chapters in reverse; only the spine has their order."""
    indexes = range(len(chapters))
    items = "".join(f'<item id="c{n}" href="text/chapter%20{n}.xhtml"/>' for n in reversed(indexes))
    spine = "".join(f'<itemref idref="c{n}"/>' for n in indexes)
    return build_zip(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": """<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">
                <rootfiles><rootfile full-path="book/package.opf"/></rootfiles></container>""",
            "book/package.opf": f"""<package xmlns="http://www.idpf.org/2007/opf" version="3.0">
                <metadata><title xmlns="http://purl.org/dc/elements/1.1/">Handbook</title></metadata>
                <manifest>{items}</manifest><spine>{spine}</spine></package>""",
            **{
                f"book/text/chapter {n}.xhtml": '<?xml version="1.0" encoding="utf-8"?>'
                f'<html xmlns="http://www.w3.org/1999/xhtml"><body>{chapters[n]}</body></html>'
                for n in reversed(indexes)
            },
            **(members or {}),
        }
    )
