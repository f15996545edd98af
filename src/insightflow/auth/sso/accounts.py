"""Finds, links or creates the account for a profile, and applies the profile to it."""

import sqlalchemy as sa
from pydantic import JsonValue

from insightflow.auth.callers import OWNER
from insightflow.auth.repository import attributes, credentials, groups, identities, users
from insightflow.auth.repository.audit import SYSTEM, record_event
from insightflow.auth.sso.claims import Profile
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.errors import Refused
from insightflow.settings import Settings
from insightflow.settings.sso import split_list


def provision_user(store: Store, connection: sa.Connection, settings: Settings, profile: Profile) -> str:
    """Return the user's id. If this raises, the caller must roll back."""
    linked_id = identities.find_user_id(connection, profile.issuer, profile.subject)
    user = users.find_user_by_id(connection, linked_id) if linked_id else None
    if user is None:
        user = _link_user(connection, settings, profile, was_removed=linked_id is not None)
    if user.state != "active":
        raise Refused("Your account is disabled. Ask an admin to enable it.")
    identities.record_confirmation(connection, profile.issuer, profile.subject, now())
    _update_user(connection, user, profile)
    if profile.groups is not None:
        _update_groups(store, connection, user.id, profile.groups)
    return user.id


def _link_user(
    connection: sa.Connection, settings: Settings, profile: Profile, *, was_removed: bool
) -> users.UserRow:
    email = profile.verified_email
    if email is None:
        raise Refused(
            "The identity provider sent no verified email address. Verify your address there, "
            "or ask an admin to check oidc_scopes and oidc_trust_email."
        )
    user = users.find_user_by_email(connection, email)
    if user is None:
        if was_removed or email.rpartition("@")[2] not in split_list(
            (settings.oidc_allowed_domains or "").lower()
        ):
            reason = "its account was removed" if was_removed else "its domain is not in oidc_allowed_domains"
            raise Refused(f"{email} has no account: {reason}. Ask an admin to invite you.")
        user_id = users.insert_user(connection, profile.name or email, email, "member")
        record_event(connection, user_id, "person_joined", person=user_id)
        user = users.get_user(connection, user_id)
    elif user.id == OWNER.id:
        # Any admin can change the issuer, so no provider may authenticate the owner.
        raise Refused("The owner cannot use single sign-on. Use your password, or run `insightflow open`.")
    elif profile.issuer in identities.list_issuers(connection, user.id):
        raise Refused(
            f"The account of {email} is linked to another user of the identity provider. "
            "An admin can unlink it by resetting its password."
        )
    identities.link_identity(connection, profile.issuer, profile.subject, user.id)
    record_event(
        connection, SYSTEM, "identity_linked", person=user.id, issuer=profile.issuer, subject=profile.subject
    )
    return user


def _update_user(connection: sa.Connection, user: users.UserRow, profile: Profile) -> None:
    changed: dict[str, str] = {}
    if profile.role and profile.role != user.role:
        changed["role"] = profile.role
        credentials.delete_issued_by(connection, user.id)
    if profile.verified_email and not users.find_user_by_email(connection, profile.verified_email):
        changed["email"] = profile.verified_email
    # An invitation without a name uses the address.
    if profile.name and profile.name != user.name == user.email:
        changed["name"] = profile.name
    if changed:
        users.update_user(connection, user.id, changed)
    detail: dict[str, JsonValue] = {**changed}
    if updated := attributes.update_attributes(connection, user.id, profile.attributes):
        detail["attributes"] = {name: [*values] for name, values in updated.items()}
    if detail:
        record_event(connection, SYSTEM, "person_changed", person=user.id, **detail)


def _update_groups(store: Store, connection: sa.Connection, user_id: str, names: list[str]) -> None:
    """Make the user a member of exactly those existing groups that `names` lists."""
    name_keys = {name.casefold() for name in names}
    for group in groups.list_groups(connection):
        is_member = group.name.casefold() in name_keys
        if is_member != any(member.id == user_id for member in group.members):
            groups.set_membership(store, connection, group.id, user_id, is_member=is_member)
            event = "group_joined" if is_member else "group_left"
            record_event(connection, SYSTEM, event, group=group.name, person=user_id)
