"""Recognises columns that hold credentials, by name and by the shape of their values."""

import re
from collections.abc import Collection

from insightflow.auth.masking import is_api_key
from insightflow.sql.catalog import Column
from insightflow.sql.identifiers import split_words

# Names are matched as lower-case words with spaces between them.
_PASSWORD = r"""
    pass\ ?(w(or)?d|wort|wörter|phrase|code)s? | \bpwd?\b | \bpsw?d\b | kennwort | wachtwoord | contrase[ñn]a
    | \bsenha\b | \bmot\ de\ passe | \bmdp\b | l[öo]senord | salasana | adgangskode | \bpassord | \bhas[łl]o\b
    | \bheslo\b | jelsz[óo] | \b[şs]ifre\b | \bmat\ khau | пароль | 密码 | 密碼 | パスワード | 비밀번호
"""
_VENDORS = r"""
    stripe | aws | azure | gcp | google | openai | anthropic | github | gitlab | slack | twilio | sendgrid
    | mailgun | mailchimp | paypal | shopify | firebase
"""
_CREDENTIAL = rf"""
    ^((user|usr|login|admin|db|smtp|ftp|new|old|hashed)\ )?pass | \bpass\ hash | \bpwd? | \bsecrets? | token
    | \bjwt | \bcredentials?
    | \b(api|access|private|secret|signing|encryption|session|auth|master|ssh|hmac|{_VENDORS})\ ?keys?
    | \bt?otp | \b(recovery|backup)\ codes? | ^salt
"""
_VARIANT = r"""
    hash(ed)? | digest | salt | enc(rypted)? | ciphertext | plain | text | raw | value | key | seed | md | sha
    | new | old | current | prev(ious)? | te?mp | backup | bak | live | test | prod | \d+
"""
_PASSWORD_NAME = re.compile(rf"({_PASSWORD})(?P<suffix>.*)", re.VERBOSE)
_CREDENTIAL_NAME = re.compile(rf"({_CREDENTIAL})(\ ?({_VARIANT}))*$", re.VERBOSE)
# After a password's name, these describe it without revealing it, as in `password_changed_at`.
_METADATA_SUFFIX = re.compile(
    r"""(^less | \b(at|on|by|id|date|time|timestamp|changed?|updated|modified|set|expir\w+|count|attempts|type
                  |status|policy|length|strength|required|enabled|protected|algorithm|version))$""",
    re.VERBOSE,
)
_SECRET_VALUE = re.compile(
    r"""\$(2[abxy]?|argon2(i|d|id)|scrypt|pbkdf2[\w-]*|[156yPH])\$\S{16}
        | (pbkdf2|scrypt|argon2|bcrypt)[\w:]*\$\S{16}
        | eyJ[\w-]{8,}(\.|$) | [\w+]+://[^\s:/@]*:[^\s/]+@ | -----BEGIN[A-Z\ ]*PRIVATE\ KEY""",
    re.VERBOSE,
)
# Mixed case and digits, which a UUID, a hexadecimal surrogate key and a product code lack.
_RANDOM_VALUE = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[A-Za-z\d+/=_-]{24,}")


def has_secret_name(column: Column) -> bool:
    name = " ".join(split_words(column.name))
    if column.kind not in ("text", "other"):
        return column.kind == "integer" and name.endswith(("password", "passcode", "pwd", "otp"))
    if password := _PASSWORD_NAME.search(name):
        return not _METADATA_SUFFIX.search(password["suffix"])
    return bool(_CREDENTIAL_NAME.search(name))


def has_secret_values(column: Column, values: Collection[object]) -> bool:
    """True if at least half of the non-empty text `values` start like a password hash, key or token."""
    texts = [value for value in values if isinstance(value, str) and value]
    is_key = split_words(column.name)[-1:] == ("key",)
    match_count = sum(
        bool(_SECRET_VALUE.match(text) or is_api_key(text) or (is_key and _RANDOM_VALUE.fullmatch(text)))
        for text in texts
    )
    return match_count > 0 and 2 * match_count >= len(texts)
