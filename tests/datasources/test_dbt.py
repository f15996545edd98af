import json

import pytest

from insightflow.auth.callers import OWNER
from insightflow.datasources.dbt.project import parse_project
from insightflow.errors import InvalidInput, TooLarge
from insightflow.text2sql.ddl import render_table
from tests.support.analyst import SHOP

PROJECT = {
    "dbt_project.yml": "models: {shop: {+materialized: table}}",
    "models/docs.md": "{% docs state %}\nWhether the\nmoney arrived.\n{% enddocs %}",
    "models/schema.yml": """
models:
  - name: sales
    config: {alias: orders}
    description: One sale.
    columns:
      - name: STATUS
        description: '{{ doc("state") }}'
        data_tests: [not_null, {accepted_values: {arguments: {values: [paid, refunded]}}}]
      - name: staff_id
        description:
        tests: [{relationships: {to: "source('hr', 'staff')", field: id}}]
      - {name: discount, description: Money off.}
  - {name: refunds, description: One refund.}
sources:
  - name: hr
    tables: [{name: staff, columns: [{name: password, description: Secret.}]}]
""",
}


def build_test_node(name, column, **arguments):
    metadata = {"name": name, "kwargs": {"column_name": column, **arguments}}
    return {"resource_type": "test", "attached_node": "model.shop.sales", "test_metadata": metadata}


def build_columns(**descriptions):
    return {name: {"name": name, "description": text} for name, text in descriptions.items()}


MANIFEST = {
    "nodes": {
        "model.shop.sales": {
            "resource_type": "model",
            "name": "sales",
            "alias": "orders",
            "schema": "dev",
            "description": "One sale.",
            "columns": build_columns(STATUS="Whether the\nmoney arrived.", discount="Money off."),
        },
        "model.shop.refunds": {"resource_type": "model", "name": "refunds", "schema": "dev"},
        "test.shop.a": build_test_node("accepted_values", "STATUS", values=["paid", "refunded"]),
        "test.shop.b": build_test_node("relationships", "staff_id", to="source('hr', 'staff')", field="id"),
    },
    "sources": {
        "source.shop.hr.staff": {
            "resource_type": "source",
            "source_name": "hr",
            "name": "staff",
            "columns": build_columns(password="Secret."),
        }
    },
}


@pytest.mark.parametrize(
    "files", [PROJECT, {"manifest.json": json.dumps(MANIFEST)}], ids=["yaml", "manifest"]
)
def test_an_import_is_previewed_and_then_fills_only_gaps(create_database, databases, files):
    shop, semantics = create_database("sqlite").connect(SHOP), databases.semantics
    saved = shop.set_teaching(tables={"orders": {"description": "By an admin."}})

    proposal = semantics.preview_dbt(OWNER, shop.name, files)

    status = {"description": "Whether the money arrived.", "accepted_values": ["paid", "refunded"]}
    assert proposal.additions.model_dump(exclude_defaults=True) == {
        "tables": {"orders": {"columns": {"status": status}}},
        "joins": ["orders.staff_id = staff.id"],
    }
    assert proposal.unmatched == ["refunds", "sales.discount", "hr.staff.password"]
    assert semantics.get_teaching(OWNER, shop.name) == saved

    proposal.additions.tables["orders"].description = "From dbt."
    semantics.merge_teaching(OWNER, shop.name, proposal.additions)

    statement = render_table(shop.catalog.by_key["orders"], shop.catalog)
    assert "By an admin." in statement
    assert "Whether the money arrived.; accepts 'paid', 'refunded'" in statement
    assert semantics.preview_dbt(OWNER, shop.name, files).additions.model_dump(exclude_defaults=True) == {}


@pytest.mark.parametrize("description", ["{{ doc('absent') }}", "{{ var('unit') }}"])
def test_a_description_that_cannot_be_rendered_is_reported(description):
    project = parse_project({"a.yml": f'models: [{{name: sales, description: "{description}"}}]'})
    assert project.tables[0].description == ""
    assert "The description of sales needs" in project.warnings[0]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no dbt model"),
        ({"a.yml": "models: ["}, "a.yml is not a valid dbt file"),
        ({"a.yml": "models: [3]"}, "models.0"),
        ({"manifest.json": "{"}, "manifest.json is not a valid dbt file"),
        ({"run_results.json": "{}"}, "nodes: Field required"),
    ],
)
def test_invalid_files_are_refused(files, message):
    with pytest.raises(InvalidInput, match=message):
        parse_project(files)


def test_a_recursive_alias_is_refused():
    with pytest.raises(TooLarge):
        parse_project({"a.yml": "models: &a [*a, *a, *a, *a]"})
