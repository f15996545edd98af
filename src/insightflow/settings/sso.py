"""Settings for single sign-on. Lists are comma-separated text, so that the web app can save them."""

import re

from pydantic import (
    BaseModel,
    Field,
    SecretStr,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from insightflow.network import is_secure_url
from insightflow.schemas.people import AttributeName


def split_list(text: str | None) -> list[str]:
    return [item for part in (text or "").split(",") if (item := part.strip())]


def parse_attribute_claims(text: str | None) -> dict[str, str]:
    """Return the claim for each attribute name. `region` is short for `region=region`."""
    pairs = (item.partition("=") for item in split_list(text))
    return {name.strip(): claim.strip() or name.strip() for name, _, claim in pairs}


class SsoSettings(BaseModel):
    oidc_issuer: str | None = Field(
        None, description="The OpenID Connect provider's issuer URL. Unset: no single sign-on."
    )
    oidc_client_id: str | None = Field(
        None, validate_default=True, description="InsightFlow's client ID at the provider."
    )
    oidc_client_secret: SecretStr | None = Field(None, description="Its secret. Unset: a public client.")
    oidc_scopes: str = Field("openid email profile", description="The scopes to request, space-separated.")
    oidc_allowed_domains: str | None = Field(
        None, description="Email domains, comma-separated, whose users get an account at first sign-in."
    )
    oidc_trust_email: bool = Field(
        False, description="Treat an address as verified if the provider sends no `email_verified` claim."
    )
    oidc_groups_claim: str | None = Field(None, description="The claim that sets a user's groups.")
    oidc_role_claim: str | None = Field(None, description="The claim that sets a user's role.")
    oidc_admin_values: str | None = Field(None, description="Its values for an admin, comma-separated.")
    oidc_approver_values: str | None = Field(None, description="Its values for an approver, comma-separated.")
    oidc_attribute_claims: str | None = Field(
        None, description="The claims that set user attributes, as `attribute=claim`, comma-separated."
    )
    password_sign_in: bool = Field(
        True, description="If false while single sign-on is set up, only the owner can use a password."
    )

    @property
    def allows_passwords(self) -> bool:
        return self.password_sign_in or self.oidc_issuer is None

    @field_validator("oidc_issuer")
    @classmethod
    def _validate_issuer(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if not is_secure_url(url) or "?" in url or "#" in url:
            raise ValueError("must look like https://login.example.com; http is accepted only on loopback")
        return url.removesuffix("/.well-known/openid-configuration")

    @field_validator("oidc_client_id")
    @classmethod
    def _require_client_id(cls, client_id: str | None, info: ValidationInfo) -> str | None:
        if client_id is None and info.data.get("oidc_issuer"):
            raise ValueError("must be set when oidc_issuer is set")
        return client_id

    @field_validator("oidc_scopes")
    @classmethod
    def _require_openid_scope(cls, scopes: str) -> str:
        if "openid" not in scopes.split():
            raise ValueError("must be separated by spaces, and include openid")
        return scopes

    @field_validator("oidc_allowed_domains")
    @classmethod
    def _validate_domains(cls, text: str | None) -> str | None:
        if not all(re.fullmatch(r"[\w.-]+", domain) for domain in split_list(text)):
            raise ValueError("must look like example.com, example.org, with no @ or wildcard")
        return text

    @field_validator("oidc_attribute_claims")
    @classmethod
    def _validate_attribute_names(cls, text: str | None) -> str | None:
        try:
            TypeAdapter(list[AttributeName]).validate_python([*parse_attribute_claims(text)])
        except ValidationError:
            raise ValueError(
                "must look like region=claim, with lower-case attribute names other than id, email and groups"
            ) from None
        return text
