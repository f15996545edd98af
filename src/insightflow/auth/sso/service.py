"""The authorization code flow. Its state is in an encrypted cookie, so any replica can complete it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from secrets import compare_digest, token_urlsafe
from threading import BoundedSemaphore
from typing import TYPE_CHECKING

import sqlalchemy as sa
from pydantic import BaseModel, Field, ValidationError

from insightflow.auth.callers import Caller
from insightflow.auth.credentials import CredentialService
from insightflow.auth.repository.credentials import insert_credential
from insightflow.auth.secrets import Vault
from insightflow.auth.sessions import BrowserInfo, SessionService
from insightflow.auth.sso.accounts import provision_user
from insightflow.auth.sso.claims import build_profile
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.errors import Away, Conflict, NotSignedIn, Unavailable
from insightflow.schemas.models import Check
from insightflow.schemas.sessions import SsoCallback
from insightflow.settings import Settings

if TYPE_CHECKING:
    from insightflow.auth.sso.provider import OidcProvider

FLOW_LIFETIME = timedelta(minutes=10)
_REDIRECT_PATH = "/sso/"
# Sign-ins are anonymous. Without a limit, a slow provider would let them occupy every request thread.
_MAX_CONCURRENT_SIGN_INS = 16
_CHECK_NAME = "Single sign-on"


class _Flow(BaseModel):
    issuer: str | None
    redirect_uri: str
    expires_at: datetime
    state: str = Field(default_factory=token_urlsafe)
    nonce: str = Field(default_factory=token_urlsafe)
    code_verifier: str = Field(default_factory=token_urlsafe)


class SsoService:
    def __init__(self, settings: Settings, store: Store, sessions: SessionService) -> None:
        self._settings, self._store, self._sessions = settings, store, sessions
        self._vault, self._credentials = Vault(store.home), CredentialService(store)
        self._semaphore = BoundedSemaphore(_MAX_CONCURRENT_SIGN_INS)
        self.cookie_name = f"{sessions.cookie_name}_sso"

    def start_sign_in(self, origin: str) -> tuple[str, str]:
        """Return the provider's authorization URL, and the value of the flow cookie."""
        settings = self._settings.model_copy()  # an admin may save settings concurrently
        flow = _Flow(
            issuer=settings.oidc_issuer,
            redirect_uri=_get_redirect_uri(settings, origin),
            expires_at=now() + FLOW_LIFETIME,
        )
        with self._limit_concurrency():
            url = _connect_provider(settings).create_authorization_url(
                flow.redirect_uri, flow.state, flow.nonce, flow.code_verifier
            )
        return url, self._vault.encrypt(flow.model_dump_json())

    def complete_sign_in(self, callback: SsoCallback, flow_cookie: str, browser: BrowserInfo) -> str:
        """Return the value of a new session cookie."""
        settings = self._settings.model_copy()
        flow = self._load_flow(flow_cookie, callback.state, settings)
        if callback.error or not callback.code:
            cause = ": ".join(filter(None, [callback.error, callback.error_description])) or "no code"
            raise NotSignedIn(
                f"The identity provider did not sign you in ({cause}). Try again, or ask its administrator."
            )
        with self._limit_concurrency():
            claims = _connect_provider(settings).fetch_claims(
                flow.redirect_uri, callback.code, flow.nonce, flow.code_verifier
            )
        profile = build_profile(claims, settings)
        try:
            with self._store.write() as connection:
                user_id = provision_user(self._store, connection, settings, profile)
                # Digests are unique, so each flow completes once even if the provider accepts a code twice.
                insert_credential(
                    connection,
                    kind="used_state",
                    digest=self._credentials.compute_digest(flow.state),
                    person_id=user_id,
                    expires_at=flow.expires_at,
                )
                return self._sessions.create_session(connection, user_id, browser)
        except sa.exc.IntegrityError:
            raise NotSignedIn("This sign-in was already completed. Sign in again.") from None

    def test_connection(self, caller: Caller, origin: str) -> Check:
        caller.require_admin("test single sign-on")
        return check_provider(self._settings.model_copy(), origin)

    def _load_flow(self, cookie: str, state: str, settings: Settings) -> _Flow:
        try:
            flow = _Flow.model_validate_json(self._vault.decrypt(cookie)) if cookie.isascii() else None
        except Unavailable, ValidationError:
            flow = None
        if not (
            flow
            and compare_digest(flow.state.encode(), state.encode())
            and flow.issuer == settings.oidc_issuer
            and flow.expires_at > now()
        ):
            raise NotSignedIn(
                "This sign-in has expired, or was started in another browser or at another address. "
                "Sign in again."
            )
        return flow

    @contextmanager
    def _limit_concurrency(self) -> Iterator[None]:
        if not self._semaphore.acquire(blocking=False):
            raise Away("Too many sign-ins are waiting for the identity provider. Try again in a moment.")
        try:
            yield
        finally:
            self._semaphore.release()


def check_provider(settings: Settings, origin: str = "http://localhost") -> Check:
    redirect_uri = _get_redirect_uri(settings, origin)
    try:
        _connect_provider(settings).check_connection(redirect_uri)
    except Unavailable as error:
        remedy = "Correct it under Settings, Single sign-on, or in the INSIGHTFLOW_OIDC_* variables."
        return Check(name=_CHECK_NAME, status="fault", detail=error.message, remedy=remedy)
    detail = f"{settings.oidc_issuer} publishes signing keys, and did not reject the client's credentials."
    if settings.public_url is None:
        remedy = "Set INSIGHTFLOW_PUBLIC_URL, so that the redirect URI is the same for every user."
        return Check(name=_CHECK_NAME, status="note", detail=detail, remedy=remedy)
    return Check(name=_CHECK_NAME, status="ok", detail=f"{detail} The redirect URI is {redirect_uri}.")


def _get_redirect_uri(settings: Settings, origin: str) -> str:
    return f"{settings.get_public_origin(origin)}{_REDIRECT_PATH}"


def _connect_provider(settings: Settings) -> OidcProvider:
    if settings.oidc_issuer is None:
        raise Conflict("Single sign-on is not set up. An admin can set oidc_issuer in Settings.")
    from insightflow.auth.sso.provider import OidcProvider  # Authlib is slow to import

    return OidcProvider(settings)
