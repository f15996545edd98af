"""`grants`."""

from typing import Annotated

import typer

from insightflow.cli.answers import render_rows
from insightflow.cli.connection import open_client
from insightflow.cli.list_group import create_list_group
from insightflow.cli.options import IdArgument, JsonOption
from insightflow.cli.output import build_table, error_console, print_listing, print_result
from insightflow.schemas.grants import Grant, GrantKind, TableRule


def list_grants(as_json: JsonOption = False) -> None:
    """List the grants on what you manage."""
    with open_client() as client:
        items = client.grants.list()
    rows = [(grant.id, grant.kind, grant.name, grant.holder, _format_restriction(grant)) for grant in items]
    empty_message = "Nothing is shared. `insightflow grants add` shares something."
    print_listing(items, as_json, ["Id", "Kind", "Name", "To", "Restricted to"], rows, empty_message)


grants = create_list_group(
    list_grants, "Say who may use a database, a collection, a document or a kind of action."
)


@grants.command("add")
def add_grant(
    kind: GrantKind,
    name: str,
    person: Annotated[str | None, typer.Option(metavar="EMAIL", help="To this person.")] = None,
    group: Annotated[str | None, typer.Option(metavar="NAME", help="To this group.")] = None,
    everyone: Annotated[bool, typer.Option("--everyone", help="To all who can sign in.")] = False,
    table: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Cover only this table. Repeat for more.")
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="TABLE:CONDITION", help="Cover the rows of a table that meet a SQL condition."),
    ] = None,
    hide: Annotated[
        list[str] | None, typer.Option(metavar="TABLE.COLUMN", help="Cover a table without this column.")
    ] = None,
    all_tables: Annotated[
        bool, typer.Option("--all-tables", help="Also cover each table that the database has now.")
    ] = False,
    unrestricted: Annotated[
        bool, typer.Option("--unrestricted", help="Remove the grant's restriction.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Let a person, a group or everyone use it."""
    if bool(person) + bool(group) + everyone != 1:
        raise typer.BadParameter("Give one of --person, --group and --everyone.")
    with open_client() as client:
        names = [each.name for each in client.sources.catalogue(name).tables] if all_tables else []
        tables = _parse_rules([*names, *(table or ())], where or [], hide or [])
        grant = client.grants.add(
            kind,
            name,
            person=person,
            group=group,
            everyone=everyone,
            tables=tables or None,
            unrestricted=unrestricted,
        )
    restriction = f", restricted to: {_format_restriction(grant)}" if grant.tables else ""
    print_result(grant, as_json, f"{grant.holder} may use the {grant.kind} {grant.name}{restriction}.")


@grants.command("view-as")
def view_as_user(
    person: Annotated[str, typer.Argument(help="An email address or an id.")],
    source: str,
    sql: Annotated[str | None, typer.Argument(help="A query to run with their access.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show a database as another user sees it. The audit log records it."""
    with open_client() as client:
        view = client.grants.view_as(person, source, sql)
    if view.query:
        print_result(view, as_json, *render_rows(view.query))
        return
    rows = [
        (
            table.name,
            table.rows,
            ", ".join(table.columns),
            table.error or table.row_filter or ("through its tables" if table.is_filtered else ""),
        )
        for table in view.tables
    ]
    print_result(view, as_json, build_table(["Table", "Rows", "Columns", "Filter"], rows))


@grants.command("revoke")
def revoke_grant(grant_id: IdArgument) -> None:
    """Revoke a grant, with immediate effect."""
    with open_client() as client:
        client.grants.revoke(grant_id)
    error_console.print("Revoked.")


@grants.command("rules")
def manage_rules(
    kind: Annotated[str | None, typer.Argument(help="The kind of action whose rule to change.")] = None,
    second_person: Annotated[
        bool | None, typer.Option(help="Nobody who proposed or edited one may approve it.")
    ] = None,
    notify: Annotated[bool | None, typer.Option(help="Tell its approvers by email.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show or change how each kind of action is approved."""
    if (kind is None) != (second_person is None and notify is None):
        raise typer.BadParameter("To change a rule, give both a kind and an option.")
    with open_client() as client:
        if kind:
            client.action_rules.change(kind, second_person=second_person, notify=notify)
        rules = client.action_rules.list()
    rows = [
        (rule.kind, "needed" if rule.second_person else "no", "by email" if rule.notify else "no")
        for rule in rules
    ]
    print_result(rules, as_json, build_table(["Kind", "Second person", "Approvers told"], rows))


def _parse_rules(names: list[str], filters: list[str], hidden_columns: list[str]) -> dict[str, TableRule]:
    """Table names are matched in any case. Several filters on one table must all hold."""
    rules: dict[str, TableRule] = {}

    def get_rule(name: str) -> TableRule:
        key = next((key for key in rules if key.casefold() == name.casefold()), name)
        return rules.setdefault(key, TableRule())

    rules |= {name: TableRule() for name in names}
    for text in filters:
        name, _, condition = map(str.strip, text.partition(":"))
        if not (name and condition):
            raise typer.BadParameter(f"Write --where as TABLE:CONDITION, not {text}.")
        rule = get_rule(name)
        rule.row_filter = f"({rule.row_filter}) AND ({condition})" if rule.row_filter else condition
    for text in hidden_columns:
        name, _, column = text.rpartition(".")
        if not (name and column):
            raise typer.BadParameter(f"Write --hide as TABLE.COLUMN, not {text}.")
        rule = get_rule(name)
        rule.hidden_columns = [*rule.hidden_columns, column]
    return rules


def _format_restriction(grant: Grant) -> str:
    return "; ".join(
        name
        + (f" without {', '.join(rule.hidden_columns)}" if rule.hidden_columns else "")
        + (f" where {rule.row_filter}" if rule.row_filter else "")
        for name, rule in (grant.tables or {}).items()
    )
