import pytest

from insightflow.auth.callers import OWNER
from insightflow.errors import InvalidInput
from insightflow.sql.catalog import Join, Term, VerifiedQuery


def test_what_is_taught_reaches_the_catalogue(sqlite_firm):
    sqlite_firm.set_teaching(
        description="A fictional firm",
        tables={
            "STAFF": {
                "description": "People",
                "default_filter": 'STATUS = "Active"',
                "columns": {"Salary": {"description": "A year"}},
            }
        },
        terms=[{"name": "veteran", "meaning": "hired before 2021", "synonyms": ["old hand"]}],
        joins=["staff.id = log.update"],
        verified=[{"question": "Who works here?", "sql": "select NAME from staff"}],
    )
    catalog = sqlite_firm.catalog
    staff = catalog.by_key["staff"]
    assert catalog.description == "A fictional firm"
    assert staff.description == "People"
    assert staff.default_filter == "status = 'Active'"
    assert staff.get_column("salary").description == "A year"
    assert catalog.terms == (Term("veteran", "hired before 2021", ("old hand",)),)
    assert catalog.joins[0] == Join("log", ("update",), "staff", ("id",), "taught")
    assert catalog.verified == (VerifiedQuery("Who works here?", "SELECT name FROM staff"),)


def test_an_invalid_entry_is_reported_and_changes_nothing(sqlite_firm, databases):
    before = sqlite_firm.set_teaching(tables={"log": {"hidden": True}})
    for message, teaching in {
        "no table named staf ": {"tables": {"staf": {"hidden": True}}},
        "no column named pay": {"tables": {"staff": {"columns": {"pay": {"hidden": True}}}}},
        "listed twice": {"tables": {"staff": {"hidden": True}, "Staff": {}}},
        "default filter of staff.*no column named paid": {
            "tables": {"staff": {"default_filter": "paid = 1"}}
        },
        "one condition": {"tables": {"staff": {"default_filter": "id = 1 LIMIT 1"}}},
        "default filter of staff.*misuse": {"tables": {"staff": {"default_filter": "SUM(id) > 1"}}},
        "Write it as": {"joins": ["staff and depots"]},
        "The join  cannot be used. Write it as": {"joins": [""]},
        "Who.*reads": {"verified": [{"question": "Who?", "sql": "DELETE FROM staff"}]},
        "no column named password": {"verified": [{"question": "Who?", "sql": "SELECT password FROM staff"}]},
    }.items():
        with pytest.raises(InvalidInput, match=message):
            sqlite_firm.set_teaching(**teaching)
    assert databases.semantics.get_teaching(OWNER, "firm") == before


def test_a_schema_change_never_drops_a_default_filter(sqlite_firm):
    sqlite_firm.set_teaching(
        tables={"log": {"default_filter": "note <> ''"}},
        verified=[{"question": "Notes?", "sql": "SELECT note FROM log"}],
    )
    sqlite_firm.execute("ALTER TABLE log RENAME note TO remark")
    assert sqlite_firm.catalog.by_key["log"].default_filter == "note <> ''"
    assert sqlite_firm.catalog.verified == ()


def test_stale_entries_block_no_edit_and_still_hide(sqlite_firm):
    old = {
        "tables": {
            "log": {"default_filter": "note <> ''", "columns": {"note": {"description": "What happened"}}},
            "SalesOrders": {"hidden": True},
        },
        "joins": ["staff.name = log.note"],
        "verified": [{"question": "Notes?", "sql": "SELECT note FROM log"}],
    }
    sqlite_firm.set_teaching(**old)
    sqlite_firm.execute('ALTER TABLE log RENAME note TO remark; ALTER TABLE "SalesOrders" RENAME TO parked')
    old["tables"]["depots"] = {"columns": {"phone": {"hidden": True}}}
    sqlite_firm.set_teaching(**old)
    sqlite_firm.execute('ALTER TABLE parked RENAME TO "SalesOrders"')
    assert "phone" not in sqlite_firm.list_columns("depots")
    assert "SalesOrders" not in sqlite_firm.catalog.by_key

    with pytest.raises(InvalidInput, match=r"More.*no column named note"):
        sqlite_firm.set_teaching(**old | {"verified": [{"question": "More?", "sql": "SELECT note FROM log"}]})
    old["tables"]["depots"]["default_filter"] = "phone <> ''"
    with pytest.raises(InvalidInput, match="default filter of depots"):
        sqlite_firm.set_teaching(**old)
