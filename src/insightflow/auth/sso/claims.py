"""Maps a provider's claims to a user profile."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from insightflow.auth.addresses import is_email_address
from insightflow.errors import Refused
from insightflow.schemas.people import AttributeValues, Name, Role
from insightflow.settings import Settings
from insightflow.settings.sso import parse_attribute_claims, split_list

_NAME = TypeAdapter[str](Name)
_ATTRIBUTE_VALUES = TypeAdapter[list[str]](AttributeValues)


@dataclass(frozen=True)
class Profile:
    """`role` and `groups` are None if no claim is configured for them."""

    issuer: str
    subject: str
    verified_email: str | None
    name: str | None
    role: Role | None
    groups: list[str] | None
    attributes: dict[str, list[str]]


def build_profile(claims: Mapping[str, Any], settings: Settings) -> Profile:
    return Profile(
        issuer=claims["iss"],
        subject=str(claims["sub"]),
        verified_email=_get_verified_email(claims, settings),
        name=_get_name(claims),
        role=_get_role(claims, settings),
        groups=_get_values(claims, settings.oidc_groups_claim) if settings.oidc_groups_claim else None,
        attributes={
            name: _get_attribute_values(claims, claim)
            for name, claim in parse_attribute_claims(settings.oidc_attribute_claims).items()
        },
    )


def _get_verified_email(claims: Mapping[str, Any], settings: Settings) -> str | None:
    # Some providers send the boolean as a string.
    is_verified = claims.get("email_verified", settings.oidc_trust_email) in (True, "true")
    email = claims.get("email")
    if not (is_verified and isinstance(email, str) and is_email_address(email)):
        return None
    # `str.lower` would map the Kelvin sign to `k`, and so to another user's address.
    return email.encode().lower().decode()


def _get_name(claims: Mapping[str, Any]) -> str | None:
    try:
        return _NAME.validate_python(claims.get("name"))
    except ValidationError:
        return None


def _get_role(claims: Mapping[str, Any], settings: Settings) -> Role | None:
    if settings.oidc_role_claim is None:
        return None
    values = set(_get_values(claims, settings.oidc_role_claim))
    if values.intersection(split_list(settings.oidc_admin_values)):
        return "admin"
    return "approver" if values.intersection(split_list(settings.oidc_approver_values)) else "member"


def _get_attribute_values(claims: Mapping[str, Any], claim: str) -> list[str]:
    try:
        return _ATTRIBUTE_VALUES.validate_python(_get_values(claims, claim))
    except ValidationError as error:
        # Dropping the value instead could widen a row filter that excludes it.
        raise Refused(
            f"The claim {claim} cannot be stored as an attribute: {error.errors()[0]['msg']}. "
            "An admin should correct it at the provider, or change oidc_attribute_claims."
        ) from None


def _get_values(claims: Mapping[str, Any], claim: str) -> list[str]:
    """`claim` is a name, or else a dotted path such as `realm_access.roles`."""
    value: Any = claims
    for key in [claim] if claim in claims else claim.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
    items = value if isinstance(value, list) else [value]
    return [
        str(item).lower() if isinstance(item, bool) else str(item)
        for item in items
        if isinstance(item, str | int | float) and item != ""
    ]
