"""Reads what Word and PowerPoint embed alike: pictures, charts, SmartArt, objects and DrawingML text."""

from collections.abc import Iterator
from typing import Any

from insightflow.documents.parsers.blocks import (
    STRUCK_OUT,
    Block,
    EmbeddedFile,
    Notice,
    Paragraph,
    normalize_text,
    to_superscript,
)
from insightflow.documents.parsers.charts import read_chart
from insightflow.documents.parsers.equations import Element, format_equation, get_local_name
from insightflow.documents.parsers.office import parse_xml
from insightflow.documents.parsers.symbols import decode_symbols

PackagePart = Any  # python-docx and python-pptx each have their own class

GRAPHICS = frozenset({"blip", "imagedata", "chart", "relIds", "oleObj", "OLEObject", "altChunk", "control"})
MEDIA = frozenset({"contentPart", "videoFile", "audioFile"})

_RELATIONSHIP = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"


def get_paragraph_text(paragraph: Element) -> str:
    fragments: list[str] = []
    for child in paragraph:
        name, style = get_local_name(child), child.find("{*}rPr")
        if name in ("m", "AlternateContent"):
            fragments += map(format_equation, child.iter("{*}oMath"))
        elif name == "br":
            fragments.append(" ")
        elif style is None:
            fragments.append(child.findtext("{*}t") or "")
        elif style.get("strike", "noStrike") == "noStrike":
            text = child.findtext("{*}t") or ""
            if (font := style.find("{*}latin")) is not None:
                text = decode_symbols(text, font.get("typeface", ""))
            if (font := style.find("{*}sym")) is not None:  # applies to the private use area only
                text = "".join(
                    decode_symbols(c, font.get("typeface", "")) if c > "\uf000" else c for c in text
                )
            fragments.append(
                to_superscript(text) if float(style.get("baseline", "0").rstrip("%")) > 0 else text
            )
    return normalize_text("".join(fragments))


def report_struck_text(root: Element) -> list[Block]:
    is_struck = any(style.get("strike", "noStrike") != "noStrike" for style in root.iter("{*}rPr"))
    return [STRUCK_OUT] if is_struck else []


def read_graphic(element: Element, part: PackagePart) -> Iterator[Block]:
    """`element` has a name in `GRAPHICS` or `MEDIA`, and `part` holds its relationships."""
    name = get_local_name(element)
    reference = next(filter(None, (element.get(_RELATIONSHIP + key) for key in ("embed", "dm", "id"))), None)
    relationship = part.rels.get(reference) if reference else None
    if name in MEDIA:
        yield Notice("Handwriting, audio or video was not read.")
    elif name == "control":
        yield Notice("An ActiveX form control was not read.")
    elif relationship is None or relationship.is_external:
        if any(key.startswith(_RELATIONSHIP) for key in element.attrib):
            yield Notice("A picture or object that is linked from another file was not read.")
    elif name == "chart":
        yield from read_chart(parse_xml(relationship.target_part.blob)) or [Notice("A chart was not read.")]
    elif name == "relIds":
        diagram = parse_xml(relationship.target_part.blob)
        yield from (Paragraph(text) for line in diagram.iter("{*}p") if (text := get_paragraph_text(line)))
        yield from report_struck_text(diagram)
    else:
        target = relationship.target_part
        yield EmbeddedFile(target.blob, None if name in ("blip", "imagedata") else f".{target.partname.ext}")
