"""Words Pydantic's validation errors for users, as `field: must ...`. No input value is repeated."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

_TEMPLATES = {
    "missing": "must be given",
    "string_too_short": "must have at least {min_length} characters",
    "string_too_long": "must have at most {max_length} characters",
    "string_pattern_mismatch": "must match the pattern {pattern}",
    "int_parsing": "must be a whole number",
    "int_from_float": "must be a whole number",
    "float_parsing": "must be a number",
    "greater_than": "must be greater than {gt}",
    "greater_than_equal": "must be greater than or equal to {ge}",
    "less_than": "must be less than {lt}",
    "less_than_equal": "must be less than or equal to {le}",
    "url_parsing": "must be a URL such as https://example.com",
    "url_scheme": "must be a URL such as https://example.com",
    "recursion_loop": "must not be nested so deeply",
}


def describe_error(error: Mapping[str, Any]) -> str:
    """`error` is one item of `ValidationError.errors()`."""
    context = error.get("ctx", {})
    if error["type"] == "string_too_short" and context["min_length"] == 1:
        return "must not be blank"
    if template := _TEMPLATES.get(error["type"]):
        return template.format_map(context)
    return str(error["msg"]).removeprefix("Value error, ")


def describe_errors(error: ValidationError) -> list[str]:
    """Each message starts with the dotted path of its field, if it has one."""
    return [
        ": ".join(filter(None, [".".join(map(str, detail["loc"])), describe_error(detail)]))
        for detail in error.errors()
    ]
