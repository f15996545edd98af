"""Browser sessions: sign-in by password or single-use link, then authentication by cookie."""

from dataclasses import asdict, dataclass
from datetime import timedelta

import sqlalchemy as sa

from insightflow.auth.callers import OWNER, Caller
from insightflow.auth.credentials import CredentialService, require_valid_credential
from insightflow.auth.passwords import PasswordService
from insightflow.auth.repository import credentials, identities, users
from insightflow.auth.repository.audit import record_event
from insightflow.auth.repository.directory import has_other_users
from insightflow.auth.sso.confirmation import require_recent_sso
from insightflow.auth.throttle import PasswordThrottle
from insightflow.db.store import Store
from insightflow.errors import InvalidInput, NotSignedIn, Refused
from insightflow.schemas.people import Colleague
from insightflow.schemas.sessions import Acceptance, PasswordChange, Session, SignedIn, SignInLink, User
from insightflow.settings import Settings

_INVALID_INVITATION = "This link has been used or has expired. Ask an admin for a new one."
_WRONG_PASSWORD = "The email address or the password is wrong."
_SSO_REQUIRED = "Password sign-in is turned off for everyone but the owner. Use single sign-on."


@dataclass(frozen=True)
class BrowserInfo:
    name: str = ""
    address: str = ""
    cookie: str = ""  # the session cookie that it already has, if any


class SessionService:
    """Each `sign_in_*` method returns the value of a new session cookie."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store, self._credentials = settings, store, CredentialService(store)
        self._passwords, self._throttle = PasswordService(), PasswordThrottle(store)
        # Cookies are not scoped by port, so two installations on one host need different cookie names.
        self.cookie_name = f"insightflow_{self._credentials.compute_digest('the name of the cookie')[:12]}"
        self.lifetime = timedelta(days=settings.session_days)

    def describe_session(self, caller: Caller | None) -> Session:
        with self._store.read() as connection:
            user = None
            if caller:
                row = users.get_user(connection, caller.id)
                user = User(
                    **asdict(row),
                    is_admin=caller.is_admin,
                    has_password=bool(row.password_hash),
                    uses_sso=bool(identities.list_issuers(connection, row.id)),
                )
            return Session(
                user=user,
                passwords=users.has_any_password(connection),
                team=has_other_users(connection),
                sso=self._settings.oidc_issuer is not None,
                sso_required=not self._settings.allows_passwords,
            )

    def create_sign_in_link(self, caller: Caller, origin: str) -> SignInLink:
        lifetime = timedelta(minutes=self._settings.link_minutes)
        with self._store.write() as connection:
            require_valid_credential(connection, caller)
            code, row = self._credentials.issue_credential(connection, "link", caller.id, lifetime)
        url = f"{self._settings.get_public_origin(origin)}/#code={code}"
        return SignInLink(url=url, expires_at=row.expires_at)

    def sign_in_with_link(self, code: str, browser: BrowserInfo) -> str:
        with self._store.write() as connection:
            user_id = self._credentials.consume_credential(connection, "link", code)
            if user_id is None:
                raise NotSignedIn(
                    "This link has been used or has expired. `insightflow open` makes a new one."
                )
            return self.create_session(connection, user_id, browser)

    def sign_in_with_password(self, email: str, password: str, browser: BrowserInfo) -> str:
        row = self._verify_password(email, password, browser)
        if not self._settings.allows_passwords and not (row and row.id == OWNER.id):
            # The same message for a right and a wrong password, so that it confirms neither.
            raise NotSignedIn(f"{_SSO_REQUIRED} If you are the owner, check your address and password.")
        if row is None:
            raise NotSignedIn(_WRONG_PASSWORD)
        with self._store.write() as connection:
            # The password may have been reset while it was being verified.
            return self.create_session(connection, row.id, browser, row.password_hash)

    def get_invited_user(self, code: str) -> Colleague:
        holder = self._credentials.find_holder("invitation", code)
        if holder is None:
            raise NotSignedIn(_INVALID_INVITATION)
        self._require_passwords_allowed(holder)
        return Colleague.model_validate(holder, from_attributes=True)

    def sign_in_with_invitation(self, acceptance: Acceptance, browser: BrowserInfo) -> str:
        # First, so that an invalid code cannot trigger hashing.
        person = self.get_invited_user(acceptance.code)
        password_hash = self._passwords.hash_password(acceptance.password)
        with self._store.write() as connection:
            if self._credentials.consume_credential(connection, "invitation", acceptance.code) is None:
                raise NotSignedIn(_INVALID_INVITATION)
            users.update_user(connection, person.id, {"password_hash": password_hash})
            self._throttle.reset_attempts(connection, self._credentials.compute_digest(person.email or ""))
            record_event(connection, person.id, "person_joined", person=person.id)
            return self.create_session(connection, person.id, browser)

    def change_password(self, caller: Caller, change: PasswordChange, browser: BrowserInfo) -> None:
        """Also revokes the caller's other sessions."""
        self._require_passwords_allowed(caller)
        with self._store.read() as connection:
            row = users.get_user(connection, caller.id)
            # A password would keep working after the user's removal from the identity provider.
            if not row.password_hash and identities.list_issuers(connection, row.id):
                raise Refused(
                    "Your account uses single sign-on. Only an admin's reset can give it a password."
                )
        if row.email is None:
            raise InvalidInput("Give your account an email address first: you will sign in with it.")
        if row.password_hash and not self._verify_password(row.email, change.current, browser):
            raise Refused("The current password is wrong.")
        password_hash = self._passwords.hash_password(change.password)
        with self._store.write() as connection:
            require_valid_credential(connection, caller)
            users.update_user(connection, caller.id, {"password_hash": password_hash})
            credentials.delete_other_sessions(connection, caller)
            record_event(connection, caller.id, "password_changed", person=caller.id)

    def authenticate_cookie(self, cookie: str) -> Caller:
        holder = self._credentials.find_holder("cookie", cookie)
        if holder is None:
            raise NotSignedIn("You have been signed out. Sign in again, or run `insightflow open`.")
        max_age = timedelta(hours=self._settings.oidc_session_hours)
        require_recent_sso(self._store, self._settings, holder, max_age)
        return holder

    def sign_out(self, cookie: str) -> None:
        with self._store.write() as connection:
            self._credentials.consume_credential(connection, "cookie", cookie)

    def list_sessions(self, caller: Caller, person: str | None) -> list[SignedIn]:
        rows = self._credentials.list_credentials(caller, "cookie", person)
        return [
            SignedIn(**asdict(row), browser=row.name, current=row.id == caller.credential_id) for row in rows
        ]

    def revoke_session(self, caller: Caller, sign_in_id: str) -> None:
        self._credentials.revoke_credential(caller, "cookie", sign_in_id)

    def _require_passwords_allowed(self, user: Caller) -> None:
        if not self._settings.allows_passwords and user.id != OWNER.id:
            raise Refused(_SSO_REQUIRED)

    def _verify_password(self, email: str, password: str, browser: BrowserInfo) -> users.UserRow | None:
        """Runs the same steps and rate limits whether or not the account exists."""
        account = self._credentials.compute_digest(email)
        self._throttle.register_attempt(account, browser.address)
        with self._store.read() as connection:
            row = users.find_active_user(connection, email)
        if not self._passwords.verify_password(row.password_hash if row else None, password):
            return None
        with self._store.write() as connection:
            self._throttle.reset_attempts(connection, account, browser.address)
        return row

    def create_session(
        self, connection: sa.Connection, user_id: str, browser: BrowserInfo, expected_hash: str | None = None
    ) -> str:
        if not users.record_sign_in(connection, user_id, expected_hash):
            raise NotSignedIn(_WRONG_PASSWORD)
        self._credentials.consume_credential(connection, "cookie", browser.cookie)
        cookie, _ = self._credentials.issue_credential(
            connection, "cookie", user_id, self.lifetime, name=browser.name[:300], address=browser.address
        )
        return cookie
