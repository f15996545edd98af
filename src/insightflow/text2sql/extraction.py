"""Find the query in a model's reply."""

import re

_FENCED = re.compile(r"```(?:\w*[ \t]*\n|sql\b)?(.*?)(?:```|\Z)", re.S | re.I)
_WITH = r"WITH\s+(?:RECURSIVE\s+)?\S+\s*(?:\([^()]*\)\s*)?AS\s*(?:\w+\s+)*\("
# A statement that writes is picked up too, so that the guard refuses it whole.
_WRITE = r"INSERT\s+INTO\b|UPDATE\s+\S+\s+SET\b|DELETE\s+FROM\b|(?:DROP|ALTER|CREATE)\s+(?:TABLE|VIEW)\b"
_OPENING = rf"(?:\(\s*)*(?:SELECT\b|{_WITH}|{_WRITE})"
_QUOTED = r"'(?:[^'\n]|'')*'|\"[^\"\n]*\"|--[^\n]*|/\*.*?\*/"
_CLAUSE = r"SELECT|FROM|WHERE|GROUP|HAVING|ORDER|LIMIT|UNION|EXCEPT|INTERSECT|JOIN|LEFT|INNER|AND|OR"
# A statement runs to a semicolon, to the end of inline code, or to a new paragraph that is not SQL.
_PROSE = rf"\n\s*\n(?!\s*(?:[()]|--|(?:{_CLAUSE})\b))"
_BODY = rf"(?:{_QUOTED}|`\w[^`\n]*`|(?!{_PROSE})[^;`])*"
_UPPERCASE = re.compile(_OPENING + _BODY, re.S)
_ANY_CASE = re.compile(rf"(?:^|(?<=[:;`]))[ \t]*(?i:{_OPENING}){_BODY}", re.S | re.M)


def extract_sql(reply: str) -> str | None:
    """The last query in the reply, without the fence or prose around it."""
    for text in (*reversed(_FENCED.findall(reply)), reply):
        # "Select the rows" is prose, so lower case counts only where a statement could begin.
        shouted, any_case = list(_UPPERCASE.finditer(text)), list(_ANY_CASE.finditer(text))
        found = shouted[-1:] + [m for m in any_case[-1:] if not m[0].lstrip().startswith("Select the")]
        if found:
            return max(found, key=lambda match: (match.end(), -match.start()))[0].strip()
    return None
