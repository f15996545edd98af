"""Links, cookies and tokens: random secrets that authenticate a user until they expire."""

import hmac
from contextlib import suppress
from datetime import timedelta
from secrets import token_urlsafe
from typing import Literal

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.owner import load_owner_token
from insightflow.auth.repository import credentials, users
from insightflow.auth.repository.audit import record_event
from insightflow.auth.repository.credentials import CredentialKind, CredentialRow
from insightflow.db.interruptions import STORE_UNAVAILABLE_ERRORS
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.errors import NotFound, NotSignedIn

# Updating `used_at` on every use would turn each request into a write.
_USED_AT_RESOLUTION = timedelta(minutes=5)


class CredentialService:
    def __init__(self, store: Store) -> None:
        self._store = store
        # Digests are keyed by the owner's token, so rotating it invalidates every credential.
        self._key = load_owner_token(store.home).encode()

    def compute_digest(self, secret: str) -> str:
        return hmac.new(self._key, secret.encode(), "sha256").hexdigest()

    def issue_credential(
        self,
        connection: sa.Connection,
        kind: CredentialKind,
        user_id: str,
        lifetime: timedelta,
        **columns: object,
    ) -> tuple[str, CredentialRow]:
        """Returns the secret, which is not stored, and its row."""
        # The prefix lets log masking and secret scanners recognise a token.
        secret = f"{'if_' if kind == 'token' else ''}{token_urlsafe(32)}"
        credentials.delete_expired(connection, now())
        return secret, credentials.insert_credential(
            connection,
            digest=self.compute_digest(secret),
            kind=kind,
            person_id=user_id,
            expires_at=now() + lifetime,
            **columns,
        )

    def find_holder(self, kind: CredentialKind, secret: str) -> Caller | None:
        """Returns the user that `secret` authenticates, limited to the credential's scopes."""
        digest = self.compute_digest(secret)
        with self._store.read() as connection:
            holder = credentials.find_holder(connection, kind, digest, now())
        if holder is None:
            return None
        if holder.used_at is None or now() - holder.used_at > _USED_AT_RESOLUTION:
            # A full disk must not block authentication.
            with suppress(*STORE_UNAVAILABLE_ERRORS), self._store.write() as connection:
                credentials.record_use(connection, digest, now())
        return holder.caller

    def consume_credential(self, connection: sa.Connection, kind: CredentialKind, secret: str) -> str | None:
        """Delete the credential and return its user's id. Of two concurrent calls, one gets None."""
        row = credentials.delete_by_digest(connection, kind, self.compute_digest(secret), now())
        return row.person_id if row else None

    def list_credentials(
        self, caller: Caller, kind: CredentialKind, person: str | None
    ) -> list[CredentialRow]:
        """Returns the credentials of `person` (default: the caller), newest first."""
        if person not in (None, caller.id, caller.email):
            caller.require_admin("see another person's sign-ins and tokens")
        with self._store.read() as connection:
            user_id = users.get_user(connection, person).id if person else caller.id
            return credentials.list_credentials(connection, kind, user_id, now())

    def revoke_credential(self, caller: Caller, kind: Literal["cookie", "token"], credential_id: str) -> None:
        noun, event = ("token", "token_revoked") if kind == "token" else ("sign-in", "sign_in_revoked")
        with self._store.write() as connection:
            row = credentials.delete_by_id(connection, caller, kind, credential_id, now())
            if row is None:
                raise NotFound(f"There is no such {noun}. It may have ended already.")
            record_event(connection, caller.id, event, person=row.person_id, name=row.name)


def require_valid_credential(connection: sa.Connection, caller: Caller) -> None:
    """Call before issuing a credential, so that a request concurrent with a reset cannot outlive it."""
    if caller.credential_id is None:
        return
    users.lock_user(connection, caller.id)
    if not credentials.credential_exists(connection, caller.credential_id):
        raise NotSignedIn("You have just been signed out.")
