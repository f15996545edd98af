"""The OpenID Connect client. It caches nothing, so a rotated key or a changed setting applies at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2
from authlib.integrations.base_client import (
    BaseApp,
    FrameworkIntegration,
    InvalidIDTokenError,
    OAuth2Mixin,
    OAuthError,
    OpenIDMixin,
)
from authlib.integrations.httpx_client import OAuth2Client
from joserfc.errors import JoseError
from joserfc.jwk import KeySet

from insightflow.errors import NotSignedIn, Unavailable
from insightflow.network import is_secure_url
from insightflow.settings import Settings

_TIMEOUT_SECONDS = 10
_CLOCK_SKEW_SECONDS = 60
_CLIENT_ERRORS = ("invalid_client", "unauthorized_client")


class _AuthlibClient(OAuth2Mixin[httpx2.Response], OpenIDMixin, BaseApp[httpx2.Response]):
    client_cls = OAuth2Client


class OidcProvider:
    """The constructor fetches the provider's discovery document."""

    def __init__(self, settings: Settings) -> None:
        self._issuer = (settings.oidc_issuer or "").rstrip("/")
        secret = settings.oidc_client_secret
        self._client = _AuthlibClient(
            FrameworkIntegration("oidc"),
            client_id=settings.oidc_client_id,
            client_secret=secret.get_secret_value() if secret else None,
            server_metadata_url=f"{self._issuer}/.well-known/openid-configuration",
            client_kwargs={
                "scope": settings.oidc_scopes,
                "code_challenge_method": "S256",
                "timeout": _TIMEOUT_SECONDS,
            },
        )
        with self._translate_errors():
            self._metadata = self._client.load_server_metadata()
            for name in ("authorization_endpoint", "token_endpoint", "jwks_uri", "userinfo_endpoint"):
                is_used = name != "userinfo_endpoint" or name in self._metadata
                if is_used and not is_secure_url(str(self._metadata.get(name))):
                    raise ValueError(f"{name} in its discovery document is not an https URL")
            methods = self._metadata.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
            if secret and "client_secret_basic" not in methods:
                self._client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"

    def create_authorization_url(self, redirect_uri: str, state: str, nonce: str, code_verifier: str) -> str:
        request = self._client.create_authorization_url(
            redirect_uri, state=state, nonce=nonce, code_verifier=code_verifier
        )
        return str(request["url"])

    def fetch_claims(self, redirect_uri: str, code: str, nonce: str, code_verifier: str) -> dict[str, Any]:
        """Redeem `code`. Return the validated ID token's claims, merged over the UserInfo response's."""
        with self._translate_errors():
            token = self._client.fetch_access_token(redirect_uri, code=code, code_verifier=code_verifier)
            claims = token["userinfo"] = self._client.parse_id_token(token, nonce, leeway=_CLOCK_SKEW_SECONDS)
            if not claims or not claims["sub"]:
                raise ValueError("its token response has no ID token with a subject")
            userinfo = (
                dict(self._client.userinfo(token=token)) if "userinfo_endpoint" in self._metadata else {}
            )
        merged = userinfo | claims
        # `email_verified` applies only to the address that it was sent with.
        for source in (userinfo, claims):
            if "email_verified" in source:
                is_same_address = source.get("email") in (None, merged.get("email"))
                merged["email_verified"] = is_same_address and source["email_verified"]
        return merged

    def check_connection(self, redirect_uri: str) -> None:
        """Load the signing keys, and test the client's credentials by redeeming an invalid code."""
        with self._translate_errors():
            KeySet.import_key_set(self._client.fetch_jwk_set())
            try:
                self._client.fetch_access_token(redirect_uri, code="connection-test", code_verifier="0" * 43)
            except OAuthError as error:
                if error.error in _CLIENT_ERRORS:
                    raise

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        provider = f"The identity provider at {self._issuer}"
        try:
            yield
        except InvalidIDTokenError as error:
            raise NotSignedIn(
                f"{provider} sent an invalid ID token ({error}). Sign in again. If this recurs, "
                "an admin should check oidc_client_id, oidc_issuer and the server's clock."
            ) from None
        except OAuthError as error:
            if error.error == "invalid_grant":
                raise NotSignedIn(
                    f"{provider} rejected the code as expired or used. Sign in again."
                ) from None
            names = (
                "oidc_client_id and oidc_client_secret" if error.error in _CLIENT_ERRORS else "oidc_issuer"
            )
            raise Unavailable(f"{provider} failed ({error}). An admin should check {names}.") from None
        except httpx2.HTTPStatusError as error:
            raise Unavailable(
                f"{provider} returned HTTP {error.response.status_code} for {error.request.url.path}. "
                "An admin should check oidc_issuer and the provider's status."
            ) from None
        except (httpx2.RequestError, httpx2.InvalidURL) as error:
            raise Unavailable(
                f"{provider} cannot be reached ({error}). An admin should check oidc_issuer, "
                "the network and the provider's TLS certificate."
            ) from None
        # Authlib raises the built-in types for JSON that is malformed or has the wrong structure.
        except (JoseError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise Unavailable(
                f"{provider} sent an invalid response ({error}). An admin should check oidc_issuer."
            ) from None
