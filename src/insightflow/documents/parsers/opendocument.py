"""Reads an OpenDocument text. What anydoc would drop or misplace is first rewritten as plain text."""

from collections.abc import Iterator
from zipfile import ZipFile

from lxml import etree

from insightflow.documents.parsers.blocks import Notice, ParseRequest, Part, find_title, to_superscript
from insightflow.documents.parsers.converted import convert_document
from insightflow.documents.parsers.equations import Element, format_equation, get_local_name
from insightflow.documents.parsers.office import open_archive, parse_xml, rewrite_archive
from insightflow.documents.parsers.symbols import decode_symbols, format_checkbox
from insightflow.errors import InvalidInput

_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"


def parse_file(request: ParseRequest) -> Iterator[Part]:
    with open_archive(request, "an OpenDocument text") as archive:
        members = {name: archive.read(name) for name in archive.namelist() if name.endswith(".xml")}
        if b"encryption-data" in members.get("META-INF/manifest.xml", b""):
            raise InvalidInput("It needs a password. Save a copy without one, and add that.")
        content = parse_xml(members["content.xml"])
        styles = parse_xml(members.get("styles.xml", b"<styles/>"))
        body = content.find("{*}body/{*}text")
        _apply_styles(body, [styles, content])
        _replace_controls(body)
        notices = list(_replace_objects(body, archive))
        _move_out_of_line(body)
        for margin in styles.iterfind(".//{*}master-page/*"):  # headers and footers
            etree.strip_elements(margin, "{*}page-number", "{*}page-count", with_tail=False)
            for paragraph in margin.iter("{*}p", "{*}h"):
                etree.SubElement(body, _TEXT + "p").text = "".join(paragraph.itertext())
        rewritten = etree.tostring(content)
        data = rewrite_archive(archive, lambda name, data: rewritten if name == "content.xml" else data)
    blocks = convert_document(data, "odt")
    yield Part([*blocks, *notices], title=find_title(blocks))


def _get_attributes(element: Element) -> dict[str, str]:
    return {key.rpartition("}")[2]: value for key, value in element.attrib.items()}


def _replace_element(element: Element, text: str, tag: str = "span") -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = _TEXT + tag, text


def _apply_styles(body: Element, roots: list[Element]) -> None:
    """Removes hidden text, raises superscripts and decodes symbol fonts."""
    properties: dict[str, dict[str, str]] = {}
    for style in (style for root in roots for style in root.iter("{*}style")):
        attributes, text_properties = _get_attributes(style), style.find("{*}text-properties")
        inherited = properties.get(attributes.get("parent-style-name", ""), {})
        properties[attributes["name"]] = inherited | (
            {} if text_properties is None else _get_attributes(text_properties)
        )
    for element in list(body.iter("{*}span", "{*}p", "{*}h", "{*}section")):
        attributes = _get_attributes(element)
        style = properties.get(attributes.get("style-name", ""), {})
        offset = style.get("text-position", "0%").split()[0]
        if "none" in (attributes.get("display"), style.get("display")):
            element.clear(keep_tail=True)
        elif element.text:
            text = decode_symbols(element.text, style.get("font-name", ""))
            element.text = to_superscript(text) if offset == "super" or offset[0] in "123456789" else text


def _replace_controls(body: Element) -> None:
    values = {}
    for control in body.iterfind(".//{*}form/*"):
        attributes = _get_attributes(control)
        if get_local_name(control) in ("checkbox", "radio"):
            states = (attributes.get(key) for key in ("current-state", "current-selected"))
            value = f"{format_checkbox(next(filter(None, states), '') in ('checked', 'true'))} "
            value += attributes.get("label", "")
        else:
            options = map(_get_attributes, control.iter("{*}option"))
            selected = ", ".join(
                each.get("label", "") for each in options if each.get("current-selected") == "true"
            )
            value = selected or attributes.get("current-value") or attributes.get("label", "")
        values[attributes.get("id")] = "" if get_local_name(control) == "password" else value
    for element in list(body.iter("{*}control")):
        tag = "p" if element.getparent() is body else "span"
        _replace_element(element, f" {values.get(_get_attributes(element).get('control'), '')} ", tag)
    for mark in list(body.iter("{*}fieldmark")):  # a form field imported from Word
        parameters = [(each["name"], each["value"]) for each in map(_get_attributes, mark)]
        entries = [value for name, value in parameters if name == "Dropdown_ListEntry"]
        if entries:
            _replace_element(mark, entries[int(dict(parameters).get("Dropdown_Selected", 0))])
        elif "CHECKBOX" in _get_attributes(mark).get("type", ""):
            _replace_element(mark, format_checkbox(("Checkbox_Checked", "true") in parameters))


def _replace_objects(body: Element, archive: ZipFile) -> Iterator[Notice]:
    """An equation becomes text, and a chart its data table."""
    for element in list(body.iter("{*}object", "{*}object-ole")):
        path = f"{_get_attributes(element).get('href', '').removeprefix('./').rstrip('/')}/content.xml"
        root = parse_xml(archive.read(path)) if path in archive.NameToInfo else element
        frame = element.getparent()
        if (equation := next(root.iter("{*}math"), None)) is not None:
            _replace_element(frame, format_equation(equation))
        elif tables := root.findall(".//{*}table"):
            _replace_element(frame, " ".join("".join(title.itertext()) for title in root.iter("{*}title")))
            for table in reversed(tables):
                _insert_after_paragraph(frame, table)
        else:
            _replace_element(frame, "")
            yield Notice("An embedded object was not read.")


def _move_out_of_line(body: Element) -> None:
    """The text of comments and shapes follows its paragraph, instead of interrupting it."""
    anchored = body.iter("{*}annotation", "{*}custom-shape", "{*}rect", "{*}ellipse")
    for element in reversed(list(anchored)):
        paragraphs = list(element.iter("{*}p"))
        if paragraphs and get_local_name(element) == "annotation":
            paragraphs[0].text = f"Comment: {paragraphs[0].text or ''}"
        for paragraph in reversed(paragraphs):
            _insert_after_paragraph(element, paragraph)
        _replace_element(element, "")


def _insert_after_paragraph(anchor: Element, block: Element) -> None:
    block.tail = None
    next(anchor.iterancestors("{*}p", "{*}h"), anchor).addnext(block)
