"""Infers undeclared joins from column names, and verifies them against sampled values."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal

from insightflow.datasources.profiling import TableProfile
from insightflow.sql.catalog import Column, Join, Table
from insightflow.sql.identifiers import KEY_WORDS, singularize, split_words

_TABLE_PREFIXES = frozenset({"tbl", "dim", "fact", "stg"})
_MIN_MATCH_RATIO = 0.8  # of a column's values that the target must contain; real data has orphans

_Key = tuple[Table, Column]


def infer_joins(
    tables: Sequence[Table], known_joins: Sequence[Join], profiles: Mapping[str, TableProfile]
) -> list[Join]:
    joined_columns = {(join.table, name) for join in known_joins for name in join.columns}
    candidate_keys = [
        key
        for table in tables
        for key in _find_candidate_keys(table)
        if (table.key, key[1].name) not in joined_columns
    ]
    by_name: dict[str, list[_Key]] = defaultdict(list)
    by_value: dict[str, list[_Key]] = defaultdict(list)
    for table, column in candidate_keys:
        for name in _list_reference_suffixes(table, column):
            by_name[name].append((table, column))
        for value in _get_sampled_codes(table, column, profiles):
            by_value[value].append((table, column))

    joins: dict[tuple[str, str], Join] = {}
    for table in tables:
        for column in table.columns:
            if (table.key, column.name) in joined_columns or column.kind not in (
                "integer",
                "number",
                "text",
                "other",
            ):
                continue
            targets = _find_targets_by_name(table, column, by_name, profiles) or _find_targets_by_value(
                table, column, by_value, profiles
            )
            targets = [key for key in targets if key[0].schema == table.schema] or targets
            if len(targets) > 1:
                targets = [key for key in targets if _is_named_after(*key)] or targets
            if len(targets) != 1:
                continue
            target, key = targets[0]
            reverse_join = joins.get((target.key, key.name))
            # If two tables share a key, the target is the table that the key is named after.
            if reverse_join and reverse_join.target == table.key:
                if not _is_named_after(target, key):
                    continue
                del joins[target.key, key.name]
            joins[table.key, column.name] = Join(
                table.key, (column.name,), target.key, (key.name,), "inferred"
            )
    return list(joins.values())


def _get_entity_words(table: Table) -> list[str]:
    parts = [word for word in split_words(table.name) if word not in _TABLE_PREFIXES]
    return [*parts[:-1], singularize(parts[-1])] if parts else [table.name]


def _is_named_after(table: Table, column: Column) -> bool:
    """True for `id`, `customer_id` and `cust_no` in a table named `customers`."""
    stem = [word for word in split_words(column.name) if word not in KEY_WORDS]
    entity = _get_entity_words(table)
    return (
        not stem
        or entity[-1].startswith(singularize(stem[-1]))
        or "".join(entity).endswith(singularize(stem[-1]))
    )


def _find_candidate_keys(table: Table) -> Iterator[_Key]:
    """Yield the columns that could be the target of a foreign key."""
    for position, column in enumerate(table.columns):
        parts = split_words(column.name)
        if table.primary_key == (column.name,):
            yield table, column
        elif parts and (column.is_unique or (table.rows or 0) < 2) and not table.primary_key[1:]:
            has_key_suffix = parts[-1] in KEY_WORDS or parts[-1].endswith("id")
            is_first_column = position == 0 and not table.primary_key and not table.is_view
            if (has_key_suffix and _is_named_after(table, column)) or (
                is_first_column and (has_key_suffix or column.kind == "text")
            ):
                yield table, column


def _list_reference_suffixes(table: Table, key: Column) -> set[str]:
    """Return the name suffixes, without separators, of columns that may reference `key`."""
    entity, parts = _get_entity_words(table), list(split_words(key.name)) or [key.name]
    names = set()
    if len(parts) > 1 or parts[0] not in KEY_WORDS | {"name", "title"}:
        names.add("".join(parts))
    if _is_named_after(table, key):
        if len(parts) > 2:
            names.add("".join(parts[-2:]))
        for stem in {"".join(entity), entity[-1], "".join(split_words(table.name))}:
            names.add(stem + parts[-1])
            if table.primary_key in ((), (key.name,)):
                names |= {stem, stem + "id", "id" + stem}
    return names


def _find_targets_by_name(
    table: Table, column: Column, index: Mapping[str, list[_Key]], profiles: Mapping[str, TableProfile]
) -> list[_Key]:
    parts = list(split_words(column.name)) or [column.name]
    has_key_suffix = parts[-1] in KEY_WORDS
    for start in range(len(parts) - 1 if has_key_suffix else 1):
        candidates = index.get("".join(parts[start:]), [])
        if any(key is column for _, key in candidates) and _is_named_after(table, column):
            return []
        matches = [
            (target, key)
            for target, key in candidates
            if key is not column
            and not (target.is_view and not table.is_view)
            and _has_matching_values(
                table, column, target, key, profiles, requires_value_match=not has_key_suffix
            )
        ]
        if matches:
            return matches
    return []


def _find_targets_by_value(
    table: Table, column: Column, index: Mapping[str, list[_Key]], profiles: Mapping[str, TableProfile]
) -> list[_Key]:
    """Shared codes such as `LHR` identify a join regardless of column names. Small numbers do not."""
    codes = _get_sampled_codes(table, column, profiles)[:50]
    if len(codes) < 3 or column.is_unique:
        return []
    match_counts = Counter(
        (target.key, key.name) for code in codes for target, key in index.get(code, ())[:5]
    )
    keys = {
        (target.key, key.name): (target, key) for code in codes for target, key in index.get(code, ())[:5]
    }
    return [
        keys[name] for name, count in match_counts.items() if count == len(codes) and name[0] != table.key
    ]


def _get_sampled_values(
    table: Table, column: Column, profiles: Mapping[str, TableProfile]
) -> tuple[list[str], bool]:
    profile = profiles[table.key].columns[column.name]
    return [value for value in profile.values if value], profile.complete


def _get_sampled_codes(table: Table, column: Column, profiles: Mapping[str, TableProfile]) -> list[str]:
    return (
        [v for v in _get_sampled_values(table, column, profiles)[0] if not v.isdigit()]
        if column.kind == "text"
        else []
    )


def _has_matching_values(
    table: Table,
    column: Column,
    target: Table,
    key: Column,
    profiles: Mapping[str, TableProfile],
    requires_value_match: bool,
) -> bool:
    values, _ = _get_sampled_values(table, column, profiles)
    target_values, complete = _get_sampled_values(target, key, profiles)
    if values and target_values:
        match_ratio = len(set(values) & set(target_values)) / len(values)
        if complete or match_ratio >= _MIN_MATCH_RATIO:
            return match_ratio >= (_MIN_MATCH_RATIO if requires_value_match else 0.5)
        if key.low and key.high:
            with suppress(ArithmeticError):
                in_range_count = sum(
                    Decimal(key.low) <= Decimal(value) <= Decimal(key.high) for value in values
                )
                return in_range_count / len(values) >= _MIN_MATCH_RATIO
    return not requires_value_match and column.kind == key.kind
