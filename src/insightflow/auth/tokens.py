"""Bearer tokens: the owner's token file, and the API tokens that users create."""

from dataclasses import asdict
from datetime import timedelta
from secrets import compare_digest

from insightflow.auth.callers import OWNER, Caller
from insightflow.auth.credentials import CredentialService, require_valid_credential
from insightflow.auth.owner import load_owner_token
from insightflow.auth.repository import users
from insightflow.auth.repository.audit import record_event
from insightflow.auth.repository.directory import load_caller
from insightflow.auth.sso.confirmation import require_recent_sso
from insightflow.db.interruptions import STORE_UNAVAILABLE_ERRORS
from insightflow.db.store import Store
from insightflow.errors import NotSignedIn, TooLarge
from insightflow.schemas.people import IssuedToken, NewToken, Token
from insightflow.settings import Settings

MAX_TOKENS_PER_USER = 100


class TokenService:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store, self._credentials = settings, store, CredentialService(store)
        self._owner_token = load_owner_token(store.home).encode()
        with store.write() as connection:
            users.ensure_owner(store, connection)

    def authenticate_token(self, token: str | None) -> Caller:
        if not token:
            raise NotSignedIn(
                "Sign in, or send `Authorization: Bearer TOKEN`. `insightflow token` prints one."
            )
        if compare_digest(token.encode(), self._owner_token):
            try:
                return self.get_caller(OWNER.id)
            except STORE_UNAVAILABLE_ERRORS:
                return OWNER  # so that the owner can stop a server whose store is down
        holder = self._credentials.find_holder("token", token)
        if holder is None:
            raise NotSignedIn(
                "That token is wrong, has expired or was revoked. "
                "Make another in the web app, or run `insightflow token` on the server's machine."
            )
        max_age = timedelta(days=self._settings.oidc_token_days)
        require_recent_sso(self._store, self._settings, holder, max_age)
        return holder

    def get_caller(self, caller_id: str) -> Caller:
        """Returns the caller for a stored job, with their current permissions."""
        with self._store.read() as connection:
            return load_caller(connection, caller_id)

    def create_token(self, caller: Caller, new: NewToken) -> IssuedToken:
        """Always for `caller`: a token issued for another user would give unaudited access to their data."""
        if len(self.list_tokens(caller)) >= MAX_TOKENS_PER_USER:
            raise TooLarge(
                f"You have {MAX_TOKENS_PER_USER} tokens, the most there can be. Revoke some first."
            )
        scopes = sorted(set(new.scopes))
        with self._store.write() as connection:
            require_valid_credential(connection, caller)
            secret, row = self._credentials.issue_credential(
                connection, "token", caller.id, timedelta(days=new.days), name=new.name, scopes=scopes
            )
            record_event(
                connection, caller.id, "token_created", name=new.name, scopes=[*scopes], days=new.days
            )
        return IssuedToken(**asdict(row), token=secret)

    def revoke_token(self, caller: Caller, token_id: str) -> None:
        self._credentials.revoke_credential(caller, "token", token_id)

    def list_tokens(self, caller: Caller, person: str | None = None) -> list[Token]:
        return [Token(**asdict(row)) for row in self._credentials.list_credentials(caller, "token", person)]
