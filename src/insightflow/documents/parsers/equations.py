"""Writes Office Math and MathML equations as one line of text."""

import re
from typing import Any

from insightflow.documents.parsers.blocks import to_superscript

Element = Any  # lxml has no type hints

# Operands are named in Office Math and positional in MathML. The spaces keep 2 1/2 from becoming 21/2.
_TEMPLATES = {
    **dict.fromkeys(("f", "mfrac"), " {0}/{1} "),
    **dict.fromkeys(("sSup", "limUpp", "msup", "mover"), "{0}^{1} "),
    **dict.fromkeys(("sSub", "limLow", "msub", "munder"), "{0}_{1} "),
    **dict.fromkeys(("sSubSup", "msubsup", "munderover"), "{0}_{1}^{2} "),
    "sPre": "_{0}^{1} {2}",
    "mroot": "{0}^(1/{1}) ",
}
_SEPARATORS = {
    "m": "; ",
    "eqArr": "; ",
    "mtable": "; ",
    "mr": ", ",
    "mtr": ", ",
    "func": " ",
    "oMathPara": "; ",
}
_IGNORED = {"del", "moveFrom", "annotation", "annotation-xml", "mphantom"}


def get_local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2].rpartition(":")[2]


def format_equation(element: Element) -> str:
    text = re.sub(r"\^(-?\d+) ", lambda power: to_superscript(power[1]), _format_element(element))
    return re.sub(r"\(\s+|\s+\)", lambda bracket: bracket[0].strip(), text).rstrip()


def _format_element(element: Element) -> str:
    name = get_local_name(element)
    if name in _IGNORED or _get_property(element, "strike", "0") not in ("0", "false"):
        return ""
    if not len(element):
        return (element.text or "").strip("\n")
    parts = [_format_element(child) for child in element if not get_local_name(child).endswith("Pr")]
    if name in _TEMPLATES:
        return _TEMPLATES[name].format(*map(_add_parentheses, parts), "", "", "")
    match name, parts:
        case "rad", [degree, radicand] if degree:
            return f"{_add_parentheses(radicand)}^(1/{_add_parentheses(degree)}) "
        case "rad" | "msqrt", _:
            return "√" + _add_parentheses("".join(parts))
        case "nary", [lower, upper, operand]:
            limits = (mark + _add_parentheses(limit) for mark, limit in (("_", lower), ("^", upper)) if limit)
            return f"{_get_property(element, 'chr', '∫')}{''.join(limits)} {operand}"
        case "d", _:
            enclosed_text = _get_property(element, "sepChr", "|").join(parts)
            return (
                _get_property(element, "begChr", "(") + enclosed_text + _get_property(element, "endChr", ")")
            )
        case "mfenced", _:
            return f"{element.get('open', '(')}{', '.join(parts)}{element.get('close', ')')}"
        case "acc", _:
            return "".join(parts) + _get_property(element, "chr", "\u0302")
        case "bar", _:
            return "".join(parts) + "\u0305"
    return _SEPARATORS.get(name, "").join(parts)


def _get_property(element: Element, name: str, default: str) -> str:
    for child in element:
        if get_local_name(child).endswith("Pr") and (setting := child.find(f"{{*}}{name}")) is not None:
            return str(next(iter(setting.attrib.values()), "1"))
    return default


def _add_parentheses(operand: str) -> str:
    operand = operand.strip()
    return operand if re.fullmatch(r"-?[\d.,]+|[^\W\d]+|\([^()]*\)|.?", operand) else f"({operand})"
