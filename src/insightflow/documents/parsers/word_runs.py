"""The text of one run of a Word paragraph, with its styles, symbols and form fields applied."""

from collections.abc import Iterator

from docx.oxml.ns import qn

from insightflow.documents.parsers.blocks import to_superscript
from insightflow.documents.parsers.equations import Element, get_local_name
from insightflow.documents.parsers.symbols import decode_symbols, format_checkbox

_MARKS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_OFF = (None, "0", "false", "off")


def get_value(element: Element, *path: str) -> str | None:
    """A property's value, "" when it has none, and None when the property is absent."""
    match = None if element is None else element.find("/".join(qn(f"w:{name}") for name in path))
    return None if match is None else str(match.get(qn("w:val"), ""))


def is_on(element: Element, *path: str) -> bool:
    return get_value(element, *path) not in _OFF


def get_font(properties: Element) -> str:
    fonts = None if properties is None else properties.find(qn("w:rFonts"))
    return "" if fonts is None else str(fonts.get(qn("w:ascii"), ""))


class Styles:
    def __init__(self, styles: Element) -> None:
        self._styles = {style.get(qn("w:styleId")): style for style in styles.iter(qn("w:style"))}

    def get_paragraph_value(self, paragraph: Element, *path: str) -> str | None:
        chain = (paragraph, *self._get_ancestry(get_value(paragraph, "pPr", "pStyle")))
        return next((value for each in chain if (value := get_value(each, *path)) is not None), None)

    def get_run_properties(self, run: Element, paragraph: Element) -> dict[str, Element]:
        """By name. Direct formatting overrides the character style, which overrides the paragraph's."""
        style_ids = get_value(run, "rPr", "rStyle"), get_value(paragraph, "pPr", "pStyle")
        chain = [run, *(style for style_id in style_ids for style in self._get_ancestry(style_id))]
        return {get_local_name(p): p for each in reversed(chain) for p in each.iterfind(qn("w:rPr") + "/*")}

    def _get_ancestry(self, style_id: str | None) -> Iterator[Element]:
        for _ in range(10):  # `basedOn` can form a cycle
            if (style := self._styles.get(style_id)) is None:
                return
            yield style
            style_id = get_value(style, "basedOn")


def has_property(properties: dict[str, Element], *names: str) -> bool:
    return any(properties[name].get(qn("w:val"), "") not in _OFF for name in names if name in properties)


def get_run_text(run: Element, properties: dict[str, Element]) -> str:
    font = get_font(properties["rFonts"].getparent()) if "rFonts" in properties else ""
    text = "".join(_get_child_text(child, font) for child in run)
    alignment = properties["vertAlign"].get(qn("w:val")) if "vertAlign" in properties else None
    return to_superscript(text) if alignment == "superscript" else text


def _get_child_text(child: Element, font: str) -> str:
    match name := get_local_name(child):
        case "t":
            return decode_symbols(child.text or "", font)
        case "sym":
            return decode_symbols(chr(int(child.get(qn("w:char")), 16)), child.get(qn("w:font"), ""))
        case "fldChar":
            return _get_form_value(child.find(qn("w:ffData")))
        case "ruby":
            return "".join(text.text or "" for text in child.iterfind("{*}rubyBase//{*}t"))
        case "AlternateContent":  # an emoji
            return "".join(text.text or "" for text in child.iterfind("{*}Fallback/{*}t"))
    return _MARKS.get(name, "")


def _get_form_value(field: Element) -> str:
    """A legacy checkbox or drop-down list stores its state, and no text."""
    if get_value(field, "checkBox") is not None:
        state = "default" if get_value(field, "checkBox", "checked") is None else "checked"
        return format_checkbox(is_on(field, "checkBox", state))
    if get_value(field, "ddList") is not None:
        index = int(get_value(field, "ddList", "result") or get_value(field, "ddList", "default") or 0)
        return "".join([entry.get(qn("w:val")) for entry in field.iter(qn("w:listEntry"))][index : index + 1])
    return ""
