"""Parses a Word document with its tracked changes accepted."""

import re
from collections import defaultdict
from collections.abc import Iterator

import docx
from docx.oxml.ns import qn

from insightflow.documents.parsers.blocks import (
    STRUCK_OUT,
    Block,
    EmbeddedFile,
    Heading,
    Paragraph,
    ParseRequest,
    Part,
    find_title,
    normalize_text,
    to_superscript,
)
from insightflow.documents.parsers.drawings import GRAPHICS, MEDIA, PackagePart, read_graphic
from insightflow.documents.parsers.equations import Element, format_equation, get_local_name
from insightflow.documents.parsers.grids import build_table_blocks
from insightflow.documents.parsers.numbering import format_number
from insightflow.documents.parsers.office import open_package, parse_xml
from insightflow.documents.parsers.symbols import CHECK_MARKS, decode_symbols
from insightflow.documents.parsers.word_runs import (
    Styles,
    get_font,
    get_run_text,
    get_value,
    has_property,
    is_on,
)

_OMITTED = {"del", "moveFrom", "Fallback", "pPr", "rPr"}
_NOTE_KINDS = ("footnote", "endnote", "comment")
_HEADING_STYLE = re.compile(r"heading (\d)", re.IGNORECASE)
BOLD_LEVEL = 10  # a manually bold or uppercase line ranks below every styled heading


def parse_file(request: ParseRequest) -> Iterator[Part]:
    document = docx.Document(open_package(request, "a Word document"))
    related = defaultdict(list)
    for relation in document.part.rels.values():
        if not relation.is_external:
            related[relation.reltype.rpartition("/")[2]].append(relation.target_part)
    reader = _BodyParser(Styles(document.styles.element), related)
    blocks = list(reader.read_blocks(document.element.body, document.part))
    margin_parts = (part for kind in ("header", "footer") for part in related[kind])
    unique = {
        block if isinstance(block, EmbeddedFile) else repr(block): block
        for part in margin_parts
        for block in reader.read_blocks(parse_xml(part.blob), part)
    }
    margin_blocks = [
        Paragraph(block.text) if isinstance(block, Heading) else block for block in unique.values()
    ]
    yield Part([*blocks, Heading("", 1), *margin_blocks], title=find_title(blocks))


def _iter_outermost(element: Element, *names: str) -> Iterator[Element]:
    """The outermost elements with those local names, through content controls, links and insertions."""
    for child in element:
        name = get_local_name(child)
        if name in names:
            yield child
        elif name not in _OMITTED and not (name == "sdt" and is_on(child, "sdtPr", "showingPlcHdr")):
            yield from _iter_outermost(child, *names)


class _BodyParser:
    def __init__(self, styles: Styles, related: dict[str, list[PackagePart]]) -> None:
        self._styles = styles
        self._notes = {
            (f"{kind}Reference", note.get(qn("w:id"))): (note, part)
            for kind in _NOTE_KINDS
            for part in related[f"{kind}s"]
            for note in parse_xml(part.blob)
        }
        self._note_count = 0
        self._deferred: list[Block] = []  # notes and drawings, which follow their paragraph or table
        numbering = next((parse_xml(part.blob) for part in related["numbering"]), None)
        self._lists: dict[str, Element] = {}
        self._restarts: set[str] = set()  # lists that share a definition, but restart its numbering
        self._counts: dict[Element, dict[int, int]] = defaultdict(dict)
        if numbering is not None:
            kinds = {each.get(qn("w:abstractNumId")): each for each in numbering.iter(qn("w:abstractNum"))}
            for each in numbering.iter(qn("w:num")):
                self._lists[each.get(qn("w:numId"))] = kinds.get(get_value(each, "abstractNumId"))
                if get_value(each, "lvlOverride", "startOverride") is not None:
                    self._restarts.add(each.get(qn("w:numId")))

    def read_blocks(self, parent: Element, part: PackagePart) -> Iterator[Block]:
        for element in _iter_outermost(parent, "p", "tbl", "altChunk"):
            outer, self._deferred = self._deferred, []
            match get_local_name(element):
                case "tbl":
                    blocks = self._read_table(element, part)
                case "p":
                    blocks = [*self._read_paragraph(element), *self._read_drawings(element, part)]
                case _:
                    blocks = list(read_graphic(element, part))
            deferred, self._deferred = self._deferred, outer
            yield from blocks + deferred

    def _read_drawings(self, paragraph: Element, part: PackagePart) -> Iterator[Block]:
        for element in _iter_outermost(paragraph, "txbxContent", "textpath", "object", *GRAPHICS, *MEDIA):
            match get_local_name(element):
                case "txbxContent":
                    yield from self.read_blocks(element, part)
                case "textpath":  # WordArt, or a watermark
                    yield Paragraph(normalize_text(element.get("string", "")))
                case "object":  # its picture is only a preview
                    for embedded in _iter_outermost(element, "OLEObject", "control"):
                        yield from read_graphic(embedded, part)
                case _:
                    yield from read_graphic(element, part)

    def _flatten_to_text(self, parent: Element, part: PackagePart) -> str:
        blocks = list(self.read_blocks(parent, part))
        self._deferred += [block for block in blocks if not isinstance(block, Paragraph | Heading)]
        return " ".join(block.text for block in blocks if isinstance(block, Paragraph | Heading))

    def _read_run(self, run: Element, paragraph: Element) -> str:
        if get_local_name(run) == "oMath":
            return format_equation(run)
        properties = self._styles.get_run_properties(run, paragraph)
        text = get_run_text(run, properties)
        if has_property(properties, "strike", "dstrike"):
            self._deferred += [STRUCK_OUT] if text.strip() else []
            return ""
        if has_property(properties, "vanish"):
            return ""
        for child in run:
            if note := self._notes.pop((get_local_name(child), child.get(qn("w:id"))), None):
                label = "Comment:"
                if get_local_name(child) != "commentReference":
                    self._note_count += 1
                    text += (label := to_superscript(str(self._note_count)))
                content = self._flatten_to_text(*note)
                self._deferred.append(Paragraph(f"{label} {content}"))
        return text

    def _read_paragraph(self, paragraph: Element) -> Iterator[Block]:
        runs = [(run, self._read_run(run, paragraph)) for run in _iter_outermost(paragraph, "r", "oMath")]
        text = "".join(text for _, text in runs)
        if not text.strip():
            return
        text = f"{self._build_list_label(paragraph)} {text}"
        style = self._styles.get_paragraph_value(paragraph, "name") or ""
        outline = self._styles.get_paragraph_value(paragraph, "pPr", "outlineLvl") or "9"
        is_bold = all(is_on(run, "rPr", "b") for run, run_text in runs if run_text.strip())
        if style.lower() == "title":
            yield Heading(normalize_text(text), 0)
        elif heading_match := _HEADING_STYLE.fullmatch(style):
            yield Heading(normalize_text(text), int(heading_match[1]))
        elif outline != "9" and len(text) < 200:
            yield Heading(normalize_text(text), int(outline) + 1)
        elif (
            (is_bold or (text.isupper() and not any(map(str.isdigit, text))))
            and len(text) < 100
            and not text.rstrip().endswith(".")
        ):
            yield Heading(normalize_text(text), BOLD_LEVEL)
        else:
            yield from (Paragraph(line) for line in map(normalize_text, text.split("\n")) if line)

    def _build_list_label(self, paragraph: Element) -> str:
        """Computes a list label such as "4.2", which Word does not store and users cite clauses by."""
        list_id = self._styles.get_paragraph_value(paragraph, "pPr", "numPr", "numId") or ""
        kind = self._lists.get(list_id)
        if kind is None:
            return ""
        depth = int(self._styles.get_paragraph_value(paragraph, "pPr", "numPr", "ilvl") or 0)
        levels = kind.findall(qn("w:lvl"))
        if depth >= len(levels):
            return ""
        if get_value(levels[depth], "numFmt") == "bullet":
            font = get_font(levels[depth].find(qn("w:rPr")))
            bullet = decode_symbols(get_value(levels[depth], "lvlText") or "", font)
            return bullet if bullet in CHECK_MARKS else ""
        key = list_id if list_id in self._restarts else kind
        self._counts[key] = counts = {
            index: count for index, count in self._counts[key].items() if index <= depth
        }
        counts[depth] = counts.get(depth, -1) + 1
        label = get_value(levels[depth], "lvlText") or ""
        for index, level in enumerate(levels[: depth + 1]):
            number = int(get_value(level, "start") or 1) + counts.get(index, 0)
            label = label.replace(f"%{index + 1}", format_number(number, get_value(level, "numFmt") or ""))
        return label

    def _read_table(self, table: Element, part: PackagePart) -> list[Block]:
        rows = [row for row in _iter_outermost(table, "tr") if get_value(row, "trPr", "del") is None]
        cells = [list(_iter_outermost(row, "tc")) for row in rows]
        if next(table.iterdescendants("{*}tbl"), None) is not None or max(map(len, cells), default=0) < 2:
            return [
                block for row in cells for cell in row for block in self.read_blocks(cell, part)
            ]  # only for layout
        grid: list[list[str]] = []
        for row, row_cells in zip(rows, cells, strict=True):
            texts = [""] * min(int(get_value(row, "trPr", "gridBefore") or 0), 63)
            for cell in row_cells:
                text = self._flatten_to_text(cell, part)
                if (
                    get_value(cell, "tcPr", "vMerge") in ("", "continue")
                    and grid
                    and len(grid[-1]) > len(texts)
                ):
                    text = grid[-1][len(texts)]
                texts += [text] * min(int(get_value(cell, "tcPr", "gridSpan") or 1), 63)
            grid.append(texts)
        marked_row_count = next(
            (index for index, row in enumerate(rows) if not is_on(row, "trPr", "tblHeader")), 0
        )
        return build_table_blocks(grid, marked_row_count)
