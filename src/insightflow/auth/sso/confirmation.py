"""Bounds how long access outlasts a user's removal at the identity provider, which sends no notification."""

from datetime import timedelta

from insightflow.auth.callers import Caller
from insightflow.auth.repository import identities
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.errors import NotSignedIn
from insightflow.settings import Settings


def require_recent_sso(store: Store, settings: Settings, caller: Caller, max_age: timedelta) -> None:
    """Raise if `caller` can sign in only through the provider, and has not done so within `max_age`."""
    if settings.oidc_issuer is None:
        return
    with store.read() as connection:
        confirmation = identities.find_confirmation(connection, caller.id)
    if confirmation is None or (confirmation.has_password and settings.allows_passwords):
        return
    if now() - confirmation.confirmed_at > max_age:
        raise NotSignedIn(
            "Your identity provider has to confirm your account again. Sign in to the web app with "
            "single sign-on. Your API tokens then work again."
        )
