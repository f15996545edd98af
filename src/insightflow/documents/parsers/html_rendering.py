"""Rewrites the parts of an HTML tree whose meaning is not in their text: styles, forms, equations."""

import re
from collections.abc import Callable
from contextlib import suppress

import tinycss2
from bs4.element import Tag
from lxml import etree
from soupsieve import SelectorSyntaxError

from insightflow.documents.parsers.equations import format_equation
from insightflow.documents.parsers.symbols import decode_symbols, format_checkbox

LoadResource = Callable[[str], bytes | None]  # from an `href` to a file in the same container

_DECORATION = re.compile(r"text-decoration(?:-line)?\s*:([^;]*)", re.IGNORECASE)
_SUPERSCRIPT = re.compile(r"vertical-align\s*:\s*super", re.IGNORECASE)
_FONT_FAMILY = re.compile(r"(?<![\w-])font-family\s*:\s*[\"']?([\w ]+)", re.IGNORECASE)
_VALUELESS_INPUTS = {"hidden", "password", "submit", "reset", "button", "image", "file"}


def remove_struck_text(page: Tag, load_resource: LoadResource) -> bool:
    """Returns whether there was any. Also turns CSS superscripts into `sup` elements."""
    struck = {id(tag): tag for tag in page.find_all(["s", "strike", "del"])}
    inline_styles = [([tag], str(tag["style"])) for tag in page.find_all(style=True)]
    for tags, declarations in _match_rules(page, load_resource) + inline_styles:
        decorations = _DECORATION.findall(declarations)
        for tag in tags:
            if decorations and "line-through" in decorations[-1].lower():
                struck[id(tag)] = tag
            elif decorations and tag.name != "del":
                struck.pop(id(tag), None)
            if tag.name == "span" and _SUPERSCRIPT.search(declarations):
                tag.name = "sup"
    has_text = any(tag.get_text().strip() for tag in struck.values())
    for tag in struck.values():
        tag.clear()  # an emptied cell keeps its column
    return has_text


def _match_rules(page: Tag, load_resource: LoadResource) -> list[tuple[list[Tag], str]]:
    """The elements and declarations of each relevant CSS rule, in source order."""
    matches = []
    for tag in page.select("style, link[rel=stylesheet][href]"):
        linked = load_resource(str(tag["href"])) if tag.name == "link" else None
        css = linked.decode(errors="replace") if linked else str(tag.string or "")
        for rule in tinycss2.parse_stylesheet(css, skip_comments=True):
            declarations = tinycss2.serialize(rule.content) if rule.type == "qualified-rule" else ""
            if "line-through" in declarations.lower() or _SUPERSCRIPT.search(declarations):
                with suppress(SelectorSyntaxError, NotImplementedError):  # a browser skips these too
                    matches.append((list(page.select(tinycss2.serialize(rule.prelude))), declarations))
    return matches


def replace_with_text(page: Tag) -> None:
    """Replaces form controls, equations, SVG drawings and symbol-font characters with what they display."""
    for tag in page.find_all(["input", "select", "math", "svg"]):
        text = _get_displayed_text(tag)
        images = tag.find_all("image")
        tag.clear()
        tag.extend([f" {text} ", *images])
        tag.name = "span"
    for tag in page.select("font[face], span[style*=font-family]"):
        family = _FONT_FAMILY.search(str(tag.get("style", "")))
        font = family[1].strip() if family else str(tag.get("face", ""))
        for string in tag.find_all(string=True, recursive=False):
            string.replace_with(decode_symbols(str(string).replace("\xa0", " "), font))


def _get_displayed_text(tag: Tag) -> str:
    if tag.name == "math":
        return format_equation(
            etree.fromstring(str(tag), etree.XMLParser(recover=True, remove_blank_text=True))
        )
    if tag.name == "svg":
        return " ".join(label.get_text() for label in tag.find_all("text"))
    if tag.name == "select":
        default = [] if tag.has_attr("multiple") else tag.find_all("option", limit=1)
        return ", ".join(option.get_text() for option in tag.select("option[selected]") or default)
    kind = str(tag.get("type", "text")).lower()
    if kind in ("checkbox", "radio"):
        return format_checkbox(tag.has_attr("checked"))
    return "" if kind in _VALUELESS_INPUTS else str(tag.get("value", ""))
