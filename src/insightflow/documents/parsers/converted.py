"""Converts the document model of anydoc, which parses OpenDocument and RTF, to blocks."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import anydoc

from insightflow.documents.parsers.blocks import (
    STRUCK_OUT,
    Block,
    EmbeddedFile,
    Heading,
    Notice,
    Paragraph,
    normalize_text,
    to_superscript,
)
from insightflow.documents.parsers.grids import build_table_blocks
from insightflow.documents.parsers.numbering import format_number
from insightflow.documents.parsers.symbols import format_checkbox
from insightflow.errors import InvalidInput, TooLarge

FormatText = Callable[[str, anydoc.Style], str]


def convert_document(
    data: bytes, file_format: Literal["odt", "rtf"], format_text: FormatText = lambda text, _: text
) -> list[Block]:
    try:
        document = anydoc.to_document(data, file_format)
    except anydoc.ResourceLimitError as error:
        raise TooLarge(f"It exceeds the parser's limit {error.limit}. Split it.") from error
    except anydoc.ConvertError as error:
        raise InvalidInput(f"It is damaged, or is not an {file_format.upper()} document.") from error
    return list(_Converter(document, format_text).convert_blocks(document.blocks))


class _Converter:
    def __init__(self, document: anydoc.Document, format_text: FormatText) -> None:
        self._assets = document.assets
        self._notes = {note.id: (number, note.blocks) for number, note in enumerate(document.notes, 1)}
        self._format_text = format_text
        self._deferred: list[Block] = []  # notes and pictures, which follow their paragraph or table

    def convert_blocks(self, blocks: Sequence[anydoc.Block] | None) -> Iterator[Block]:
        for block in blocks or ():
            outer, self._deferred = self._deferred, []
            converted = [*self._convert_block(block), *self._deferred]
            self._deferred = outer
            yield from converted

    def _convert_block(self, block: anydoc.Block) -> Iterator[Block]:
        if block.list:
            for number, item in enumerate(block.list.items, block.list.start):
                is_bullet = block.list.marker == "bullet"
                label = (
                    "" if is_bullet else item.marker_label or f"{format_number(number, block.list.marker)}."
                )
                for each in self.convert_blocks(item.blocks):
                    if label and isinstance(each, Paragraph):
                        each, label = Paragraph(f"{label} {each.text}"), ""
                    yield each
        elif block.table:
            yield from self._convert_table(block.table)
        elif block.kind == "heading":
            yield Heading(normalize_text(self._get_text(block.content)), block.level or 1)
        else:
            lines = (block.text or self._get_text(block.content)).splitlines()
            yield from (Paragraph(line) for line in map(normalize_text, lines) if line)
            yield from self.convert_blocks(block.blocks)

    def _convert_table(self, table: anydoc.Table) -> list[Block]:
        grid: list[list[str]] = []
        for slots in table.grid:
            grid.append([])
            for slot in slots:
                text = (
                    self._flatten_to_text(slot.cell.blocks)
                    if slot.cell
                    else grid[slot.origin_row or 0][slot.origin_col or 0]
                )
                grid[-1].append(text)
        return build_table_blocks(grid, table.header_rows)

    def _flatten_to_text(self, blocks: Sequence[anydoc.Block]) -> str:
        converted = list(self.convert_blocks(blocks))
        self._deferred += [block for block in converted if not isinstance(block, Paragraph | Heading)]
        return " ".join(block.text for block in converted if isinstance(block, Paragraph | Heading))

    def _get_text(self, inlines: Sequence[anydoc.Inline] | None) -> str:
        return "".join(map(self._convert_inline, inlines or ()))

    def _convert_inline(self, inline: anydoc.Inline) -> str:
        if inline.style and inline.style.strike:
            self._deferred.append(STRUCK_OUT)
            return ""
        if inline.style:
            return self._format_text(inline.text or "", inline.style)
        match inline.kind:
            case "line_break":
                return "\n"
            case "checkbox":
                return format_checkbox(bool(inline.checked))
            case "note_ref" if inline.note_id in self._notes:
                number, blocks = self._notes.pop(inline.note_id)
                text = self._flatten_to_text(blocks)
                self._deferred.append(Paragraph(f"{to_superscript(str(number))} {text}"))
                return to_superscript(str(number))
            case "image" if inline.source and inline.source.asset_id is not None:
                self._deferred.append(EmbeddedFile(self._assets[inline.source.asset_id].data))
            case "image":
                self._deferred.append(Notice("A linked picture or an embedded object was not read."))
        return inline.text or self._get_text(inline.content)
