"""User accounts. The owner is always an active admin, so an installation always has one."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import sqlalchemy as sa
from pydantic import JsonValue

from insightflow.auth.addresses import validate_addresses
from insightflow.auth.callers import OWNER, Caller
from insightflow.auth.credentials import CredentialService, require_valid_credential
from insightflow.auth.repository import attributes, credentials, groups, identities, users
from insightflow.auth.repository.audit import record_event
from insightflow.db.store import Store
from insightflow.errors import Conflict, InvalidInput, Refused
from insightflow.schemas.people import Colleague, Invitation, NewPerson, Person, PersonChange
from insightflow.settings import Settings


class UserService:
    """`person` is an id or an email address. Links use `settings.public_url`, or `origin` if it is unset."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store, self._credentials = settings, store, CredentialService(store)

    def list_colleagues(self, caller: Caller) -> list[Colleague]:
        with self._store.read() as connection:
            return users.list_colleagues(connection)

    def list_users(self, caller: Caller, *, removed: bool = False) -> list[Person]:
        caller.require_admin("list the accounts")
        with self._store.read() as connection:
            return users.list_people(connection, include_removed=removed)

    def invite_user(self, caller: Caller, new: NewPerson, origin: str) -> Invitation:
        caller.require_admin("invite people")
        validate_addresses([new.email])
        with self._begin_write(new.email) as connection:
            require_valid_credential(connection, caller)
            user_id = users.insert_user(connection, new.name or new.email, new.email, new.role)
            for group in new.groups:
                group_id = groups.get_group(connection, group).id
                groups.set_membership(self._store, connection, group_id, user_id, is_member=True)
            record_event(connection, caller.id, "person_invited", person=user_id, **new.model_dump())
            return self._issue_invitation(connection, caller, user_id, origin)

    def update_user(self, caller: Caller, person: str, change: PersonChange) -> Person:
        caller.require_admin("change an account")
        values = change.model_dump(exclude_none=True, exclude={"disabled", "attributes"})
        if change.email is not None:
            validate_addresses([change.email])
        if change.disabled is not None:
            values["state"] = "disabled" if change.disabled else "active"
        with self._begin_write(change.email) as connection:
            user = _get_editable_user(connection, caller, person)
            changed = {column: value for column, value in values.items() if getattr(user, column) != value}
            if user.id == OWNER.id and changed.keys() & {"role", "state"}:
                raise Refused("The owner stays an admin, and cannot be disabled or removed.")
            if user.id == caller.id and change.disabled:
                raise Refused("You cannot disable or remove yourself. Ask another admin.")
            if changed:
                users.update_user(connection, user.id, changed)
                record_event(connection, caller.id, "person_changed", person=user.id, **changed)
            if updated := attributes.update_attributes(connection, user.id, change.attributes or {}):
                detail: dict[str, JsonValue] = {name: [*values] for name, values in updated.items()}
                record_event(connection, caller.id, "person_changed", person=user.id, attributes=detail)
            if change.disabled:
                credentials.delete_for_user(connection, user.id)
            elif "role" in changed:
                credentials.delete_issued_by(connection, user.id)
            return users.get_person(connection, user.id)

    def reset_password(self, caller: Caller, person: str, origin: str) -> Invitation:
        """Invalidates the password, the single sign-on link, and every credential issued with either."""
        caller.require_admin("reset a password")
        with self._store.write() as connection:
            user = _get_editable_user(connection, caller, person)
            if user.email is None:
                raise InvalidInput("Give the owner an email address first.")
            if user.state == "disabled":
                raise Conflict("This account is disabled. Enable it first.")
            users.update_user(connection, user.id, {"password_hash": None})
            identities.delete_identities(connection, user.id)
            credentials.delete_for_user(connection, user.id)
            record_event(connection, caller.id, "person_reset", person=user.id)
            return self._issue_invitation(connection, caller, user.id, origin)

    def erase_user(self, caller: Caller, user_id: str) -> None:
        """The last step of a removal. Keeps the name for the audit log, and frees the email address."""
        caller.require_admin("remove people")
        erased = {"state": "removed", "email": None, "password_hash": None, "role": "member"}
        with self._store.write() as connection:
            users.update_user(connection, user_id, erased)
            groups.delete_memberships(connection, user_id)
            attributes.delete_attributes(connection, user_id)
            record_event(connection, caller.id, "person_removed", person=user_id)

    def _issue_invitation(
        self, connection: sa.Connection, caller: Caller, user_id: str, origin: str
    ) -> Invitation:
        lifetime = timedelta(hours=self._settings.invitation_hours)
        code, row = self._credentials.issue_credential(
            connection, "invitation", user_id, lifetime, issuer_id=caller.id
        )
        return Invitation(
            person=users.get_person(connection, user_id),
            url=f"{self._settings.get_public_origin(origin)}/#invite={code}",
            expires_at=row.expires_at,
        )

    @contextmanager
    def _begin_write(self, email: str | None) -> Iterator[sa.Connection]:
        try:
            with self._store.write() as connection:
                yield connection
        except sa.exc.IntegrityError:
            raise Conflict(f"{email} has an account already. A reset gives it a new link.") from None


def _get_editable_user(connection: sa.Connection, caller: Caller, person: str) -> users.UserRow:
    require_valid_credential(connection, caller)
    user = users.get_user(connection, person)
    if user.id == OWNER.id != caller.id:
        raise Refused("Only the owner can change the owner's account.")
    return user
