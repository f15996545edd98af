import io

import pytest
from python_calamine import CalamineWorkbook

from insightflow.auth.callers import OWNER
from insightflow.datasources.exports import encode_xlsx
from insightflow.errors import InvalidInput, Refused
from insightflow.schemas.databases import SourceChange
from tests.support.sources import FIRM


def test_a_bad_export_fails_before_its_first_byte(sqlite_firm):
    with pytest.raises(InvalidInput, match="ambiguous"):
        sqlite_firm.databases.queries.export_query(OWNER, "firm", "SELECT id FROM staff, depots", "csv")


def test_an_excel_export_continues_on_another_sheet(monkeypatch):
    monkeypatch.setattr("insightflow.datasources.exports.MAX_SHEET_ROWS", 61)
    workbook = CalamineWorkbook.from_filelike(
        io.BytesIO(b"".join(encode_xlsx(["n"], ([n] for n in range(100)))))
    )
    sheets = [
        workbook.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in workbook.sheet_names
    ]
    assert sheets == [[["n"], *([n] for n in part)] for part in (range(60), range(60, 100))]


@pytest.mark.parametrize("engine", ["sqlite", "postgres", "mysql", "mariadb"])
def test_a_write_requires_the_writable_flag_and_a_commit(create_database, databases, engine):
    firm = create_database(engine).connect(FIRM)
    with pytest.raises(Refused, match="read-only"), databases.queries.begin_write(OWNER, "firm"):
        pass
    assert databases.update_source(OWNER, "firm", SourceChange(writable=True)).writable
    with databases.queries.begin_write(OWNER, "firm") as connection:
        connection.exec_driver_sql("DELETE FROM log")
    with databases.queries.begin_write(OWNER, "firm") as connection:
        connection.exec_driver_sql("DELETE FROM log WHERE id = 1")
        connection.commit()
    with (
        pytest.raises(InvalidInput, match=r"(?i)foreign key"),
        databases.queries.begin_write(OWNER, "firm") as connection,
    ):
        connection.exec_driver_sql("DELETE FROM depots")
    assert firm.fetch_rows("SELECT id FROM log") == [[2]]
    with pytest.raises(Refused):
        firm.run_query("DELETE FROM log")
