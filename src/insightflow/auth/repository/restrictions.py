"""The restrictions of a user's grants on a source, and those under which each stored result was made."""

from dataclasses import dataclass
from hashlib import sha256

import sqlalchemy as sa
from pydantic import BaseModel

from insightflow.auth.callers import Caller
from insightflow.auth.repository.attributes import ALL_ATTRIBUTES, get_attributes
from insightflow.auth.repository.directory import load_caller
from insightflow.auth.repository.grants import Condition, has_full_access, select_granted_targets
from insightflow.db.tables.databases import sources
from insightflow.db.tables.grants import grants, use_restrictions, uses
from insightflow.schemas.grants import Grant, TableRule

# Digest, attribute, value and value count, as in `use_restrictions`.
type _Requirement = tuple[str | None, str | None, str | None, int | None]

_REQUIREMENT_COLUMNS = ("restriction_digest", "attribute", "value", "value_count")
_FULL_ACCESS: _Requirement = (None, None, None, None)


class Restriction(BaseModel):
    tables: dict[str, TableRule]  # by table key
    # The attributes that the filters read. True if an additional value can only add rows.
    attributes: dict[str, bool]

    def get_digest(self) -> str:
        return sha256(self.model_dump_json().encode()).hexdigest()


@dataclass(frozen=True)
class AccessPolicy:
    """All that determines a restricted user's access to one source. Equal policies give equal access."""

    serialized_restrictions: tuple[str, ...]
    attributes: tuple[tuple[str, tuple[str, ...]], ...] = ()  # only those that the filters read

    def list_restrictions(self) -> list[Restriction]:
        return [Restriction.model_validate_json(each) for each in self.serialized_restrictions]


def build_grant(row: sa.RowMapping) -> Grant:
    tables = Restriction.model_validate_json(row["restriction"]).tables if row["restriction"] else None
    return Grant(**row, tables=tables)


def load_policy(connection: sa.Connection, caller: Caller, source_id: str) -> AccessPolicy | None:
    """Returns None if `caller` has full access. Without any grant, the policy covers no table."""
    if connection.scalar(sa.select(sources.c.id).where(sources.c.id == source_id, has_full_access(caller))):
        return None
    query = (
        select_granted_targets(caller, "database")
        .with_only_columns(grants.c.restriction)
        .where(grants.c.target == source_id, grants.c.restriction.is_not(None))
    )
    serialized = tuple(sorted(set(connection.scalars(query))))
    names = {name for each in AccessPolicy(serialized).list_restrictions() for name in each.attributes}
    attributes = get_attributes(connection, caller.id)
    return AccessPolicy(
        serialized, tuple((n, tuple(attributes[n])) for n in sorted(names & attributes.keys()))
    )


def record_restrictions(connection: sa.Connection, **subject: str) -> None:
    """Adds the current access of the subject's owner to each of its uses of a source.

    Rows accumulate, so a result counts as made under the widest access that its owner had meanwhile.
    """
    [(column_name, subject_id)] = subject.items()
    if column_name == "pin_id":  # a pin stores no rows
        return
    [subject_table] = (key.column.table for key in uses.c[column_name].foreign_keys)
    owner_column = subject_table.c["proposed_by" if column_name == "action_id" else "owner"]
    owner_id = connection.execute(
        sa.select(owner_column).where(subject_table.c.id == subject_id)
    ).scalar_one()
    owner = load_caller(connection, owner_id)
    is_source_use = (uses.c[column_name] == subject_id) & uses.c.table_name.is_(None)
    recorded_query = sa.select(*use_restrictions.c["use_id", *_REQUIREMENT_COLUMNS]).join(uses)
    recorded = set(map(tuple, connection.execute(recorded_query.where(is_source_use))))
    query = sa.select(uses.c.id, sources.c.id, has_full_access(owner))
    source_uses = connection.execute(
        query.join_from(uses, sources, sources.c.id == uses.c.target).where(is_source_use)
    ).all()
    rows = {
        (use_id, *requirement)
        for use_id, source_id, is_full in source_uses
        for requirement in _list_requirements(None if is_full else load_policy(connection, owner, source_id))
    }
    if new_rows := [
        dict(zip(("use_id", *_REQUIREMENT_COLUMNS), row, strict=True)) for row in rows - recorded
    ]:
        connection.execute(use_restrictions.insert(), new_rows)


def copy_restrictions(
    connection: sa.Connection, origin: tuple[str, str], destination: tuple[str, str]
) -> None:
    """Adds what the uses of `origin` recorded to those of `destination` that have the same target."""
    copies, required = uses.alias("copies"), use_restrictions.c[*_REQUIREMENT_COLUMNS]
    rows = (
        sa.select(copies.c.id, *required)
        .select_from(use_restrictions.join(uses).join(copies, copies.c.target == uses.c.target))
        .where(
            uses.c[origin[0]] == origin[1],
            copies.c[destination[0]] == destination[1],
            copies.c.table_name.is_(None),
        )
    )
    recorded = (
        sa.select(use_restrictions.c.use_id, *required)
        .join(uses)
        .where(uses.c[destination[0]] == destination[1])
    )
    connection.execute(
        use_restrictions.insert().from_select(["use_id", *_REQUIREMENT_COLUMNS], rows.except_(recorded))
    )


def covers_policy(policy: AccessPolicy | None, other: AccessPolicy | None) -> bool:
    """Whether `policy` allows all that `other` does, by the same rule as `covers_use`."""
    return policy is None or {*_list_requirements(other)} <= {*_list_requirements(policy)}


def _list_requirements(policy: AccessPolicy | None) -> list[_Requirement]:
    if policy is None:
        return [_FULL_ACCESS]
    requirements: list[_Requirement] = []
    for restriction in policy.list_restrictions():
        digest = restriction.get_digest()
        requirements.append((digest, None, None, None))
        requirements += [
            (digest, name, value, None if restriction.attributes[name] else len(values))
            for name, values in policy.attributes
            if name in restriction.attributes
            for value in values
        ]
    return requirements


def covers_use(caller: Caller) -> Condition:
    """For a query on `uses`: `caller` holds every restriction and attribute value that the use recorded."""
    required = use_restrictions.c
    holds_grant = (
        select_granted_targets(caller, "database")
        .where(grants.c.target == uses.c.target, grants.c.restriction_digest == required.restriction_digest)
        .correlate(uses, use_restrictions)
        .exists()
    )
    is_attribute = (ALL_ATTRIBUTES.c.person_id == caller.id) & (ALL_ATTRIBUTES.c.name == required.attribute)
    has_value = sa.exists().where(is_attribute, ALL_ATTRIBUTES.c.value == required.value)
    value_count = sa.select(sa.func.count()).select_from(ALL_ATTRIBUTES).where(is_attribute)
    is_met = sa.and_(
        holds_grant,
        required.attribute.is_(None) | has_value.correlate(use_restrictions),
        required.value_count.is_(None)
        | (required.value_count == value_count.correlate(use_restrictions).scalar_subquery()),
    )
    requirements = sa.exists().where(required.use_id == uses.c.id).correlate(uses)
    return requirements & ~requirements.where(~is_met)
