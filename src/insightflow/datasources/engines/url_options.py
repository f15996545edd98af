"""Translates the options of a database URL, as ORMs and hosting providers spell them, for the drivers."""

import re
from collections.abc import Collection, Mapping

from insightflow.errors import InvalidInput

# These configure another program's connection pool or driver, and mean nothing to a single connection.
_CLIENT_ONLY_OPTIONS = frozenset(
    {
        "pgbouncer", "supa", "connectionlimit", "pooltimeout", "sockettimeout", "statementcachesize",
        "preparethreshold", "maxpoolsize", "minpoolsize", "uselibpqcompat", "charset", "useunicode",
        "characterencoding", "parsetime", "reconnect", "autoreconnect", "allowpublickeyretrieval",
    }
)  # fmt: skip
_BOOLEANS = {
    **dict.fromkeys(("1", "true", "yes", "on"), True),
    **dict.fromkeys(("0", "false", "no", "off"), False),
}


def _normalize_name(name: str) -> str:
    return re.sub("[-_]", "", name.lower())


def normalize_options(query: Mapping[str, object], supported: Collection[str]) -> dict[str, str]:
    """Renames each option to its spelling in `supported`, ignoring case, hyphens and underscores."""
    names = {_normalize_name(name): name for name in supported}
    options = {}
    for name, value in query.items():
        if (key := _normalize_name(name)) in names:
            options[names[key]] = str(value)
        elif key not in _CLIENT_ONLY_OPTIONS:
            raise InvalidInput(
                f"The URL cannot have the option {name}. It can have {', '.join(sorted(supported))}."
            )
    return options


def parse_choice[Value](name: str, text: str, choices: Mapping[str, Value]) -> Value:
    for choice, value in choices.items():
        if _normalize_name(choice) == _normalize_name(text):
            return value
    raise InvalidInput(f"The URL option {name} must be one of {', '.join(choices)}.")


def parse_boolean(name: str, text: str) -> bool:
    return parse_choice(name, text, _BOOLEANS)
