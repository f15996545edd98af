"""Authorization, as SQL conditions for the query that fetches a resource.

Each condition reads grants, groups and roles when its query runs, so a running job sees a change at its next
query.

A resource's `keeper` can read, modify and share it: the admins for the organisation's resources, and the
uploader for private ones. Any other user needs a grant, which allows use only.
"""

from functools import lru_cache

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.directory import IS_ACTIVE_USER, format_admin_contacts
from insightflow.db.tables.board import dashboards
from insightflow.db.tables.databases import sources
from insightflow.db.tables.documents import documents
from insightflow.db.tables.grants import grants
from insightflow.db.tables.people import groups, memberships, people
from insightflow.errors import Refused
from insightflow.schemas.grants import GrantKind

Condition = sa.ColumnElement[bool]

ORGANIZATION = ""

_TARGET_NAME = sa.func.coalesce(sources.c.name, documents.c.name, dashboards.c.name, grants.c.target).label(
    "name"
)
ALL_GRANTS = (
    sa.select(
        grants, _TARGET_NAME, sa.func.coalesce(people.c.name, groups.c.name, "Everyone").label("holder")
    )
    .outerjoin_from(grants, sources, (grants.c.kind == "database") & (sources.c.id == grants.c.target))
    .outerjoin(documents, (grants.c.kind == "document") & (documents.c.id == grants.c.target))
    .outerjoin(dashboards, (grants.c.kind == "dashboard") & (dashboards.c.id == grants.c.target))
    .outerjoin(people, people.c.id == grants.c.person_id)
    .outerjoin(groups, groups.c.id == grants.c.group_id)
    .where(people.c.state.is_distinct_from("removed"))
    .order_by(grants.c.kind, _TARGET_NAME, grants.c.created_at)
)


def get_keeper_for_new_resource(caller: Caller, conversation_id: str | None) -> str:
    """Returns the `keeper` value for a resource that `caller` creates."""
    return ORGANIZATION if caller.is_admin and conversation_id is None else caller.id


def can_manage(caller: Caller, keeper: str) -> bool:
    return caller.is_admin if keeper == ORGANIZATION else keeper == caller.id


def require_manager(caller: Caller, keeper: str, operation: str) -> None:
    if keeper == ORGANIZATION:
        caller.require_admin(operation)
    elif keeper != caller.id:
        raise Refused(f"Only the person who added it can {operation}.")


def format_access_hint(connection: sa.Connection, caller: Caller) -> str:
    """The text does not depend on which resources exist, so it reveals nothing about unshared ones."""
    if caller.is_admin:
        return ""
    return f"You can use only what is shared with you. For more, ask {format_admin_contacts(connection)}."


def is_in_conversation_scope(table: sa.Table, conversation_id: str | None) -> Condition:
    """An attachment is visible only in its own conversation."""
    return table.c.conversation_id.is_(None) | (table.c.conversation_id == conversation_id)


def is_managed_by(caller: Caller, keeper: sa.ColumnElement[str]) -> Condition:
    is_own = (keeper == caller.id) & _recheck_user(caller, IS_ACTIVE_USER)
    return is_own | ((keeper == ORGANIZATION) & _is_admin(caller)) if caller.is_admin else is_own


# Cached: a turn looks up its sources many times, and building a condition takes longer than running it.
@lru_cache(maxsize=1024)
def can_use_source(caller: Caller) -> Condition:
    """The tables of a spreadsheet are shared with its document."""
    return sa.or_(
        is_managed_by(caller, sources.c.keeper),
        sources.c.id.in_(select_granted_targets(caller, "database")),
        sa.exists()
        .where(documents.c.id == sources.c.document_id, _is_document_shared(caller))
        .correlate(sources),
    )


@lru_cache(maxsize=1024)
def has_full_access(caller: Caller) -> Condition:
    """For a query on `sources`: `caller` may read every visible table, column and row."""
    return is_managed_by(caller, sources.c.keeper) | (can_use_source(caller) & ~_is_source_restricted(caller))


@lru_cache(maxsize=1024)
def can_use_document(caller: Caller) -> Condition:
    """A spreadsheet's file and passages hold every row, so a restriction on its tables withholds them."""
    restricted_ids = sa.select(sources.c.document_id).where(
        sources.c.document_id.is_not(None), _is_source_restricted(caller)
    )
    is_unrestricted = documents.c.id.not_in(restricted_ids.correlate(None))
    return is_managed_by(caller, documents.c.keeper) | (_is_document_shared(caller) & is_unrestricted)


def can_use_action(caller: Caller, kind: str | sa.ColumnElement[str]) -> Condition:
    return _is_admin(caller) | sa.type_coerce(kind, sa.Text).in_(select_granted_targets(caller, "action"))


def _is_source_restricted(caller: Caller) -> Condition:
    """`caller` holds `database` grants on the source, and all of them are restricted."""
    granted = select_granted_targets(caller, "database")
    return sources.c.id.in_(granted) & sources.c.id.not_in(granted.where(grants.c.restriction.is_(None)))


def _is_document_shared(caller: Caller) -> Condition:
    # Collection names are unique only per `keeper`, so a grant matches on both columns.
    collections = select_granted_targets(caller, "collection").add_columns(grants.c.keeper)
    in_collection = sa.tuple_(documents.c.collection, documents.c.keeper).in_(collections)
    is_granted_directly = documents.c.id.in_(select_granted_targets(caller, "document"))
    return documents.c.conversation_id.is_(None) & (in_collection | is_granted_directly)


def select_granted_targets(caller: Caller, kind: GrantKind) -> sa.Select[str]:
    is_grantee = sa.or_(
        grants.c.person_id == caller.id,
        grants.c.group_id.in_(sa.select(memberships.c.group_id).where(memberships.c.person_id == caller.id)),
        grants.c.person_id.is_(None) & grants.c.group_id.is_(None),
    )
    return (
        sa.select(grants.c.target)
        .where(grants.c.kind == kind, is_grantee, _recheck_user(caller, IS_ACTIVE_USER))
        .correlate(None)
    )


def _is_admin(caller: Caller) -> Condition:
    return (
        _recheck_user(caller, IS_ACTIVE_USER & (people.c.role == "admin")) if caller.is_admin else sa.false()
    )


def _recheck_user(caller: Caller, user_condition: Condition) -> Condition:
    """Rechecks the user's row, because they may have been demoted or disabled since `caller` was built."""
    if not caller.is_active:
        return sa.false()
    return ~sa.exists().where(people.c.id == caller.id, ~user_condition).correlate(None)
