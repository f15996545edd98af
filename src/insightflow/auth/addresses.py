"""Email address validation."""

import re
from collections.abc import Iterable

import email_validator

from insightflow.errors import InvalidInput

# Narrower than RFC 5322, so that no mail parser can read an address as an encoded word or another address.
_ALLOWED_PUNCTUATION = "_+'&=%-.@"

# A self-hosted server also sends to `localhost`, `.local` and `.test`. This list is the library's setting.
email_validator.SPECIAL_USE_DOMAIN_NAMES.clear()


def is_email_address(text: str) -> bool:
    if not all(character.isalnum() or character in _ALLOWED_PUNCTUATION for character in text):
        return False
    # The library rejects `_`, `--` and a trailing `-` in a DNS label, but internal host names may have them.
    candidate = re.sub(r"_|(?<=[\w-])-", "x", text)
    try:
        email_validator.validate_email(candidate, check_deliverability=False, globally_deliverable=False)
    except email_validator.EmailNotValidError:
        return False
    return candidate[0].isalnum()  # a leading `=`, `+` or `-` could be read as a formula or an option


def validate_addresses(texts: Iterable[str]) -> list[str]:
    """Returns the addresses in order, without case-insensitive duplicates."""
    addresses: dict[str, str] = {}
    for text in texts:
        address = text.strip(" ")
        if not is_email_address(address):
            raise InvalidInput(f"{text[:80]!r} is not one email address, such as ana@example.com.")
        addresses.setdefault(address.lower(), address)
    return list(addresses.values())
