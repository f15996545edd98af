import os
from datetime import date, datetime, timedelta
from decimal import Decimal

import duckdb
import pytest
import xlsxwriter

from insightflow.auth.callers import OWNER, Caller
from insightflow.datasources.cells import to_text
from insightflow.datasources.spreadsheets.loading import load_spreadsheet
from insightflow.errors import Conflict, InvalidInput, NotFound, TooLarge, Unavailable
from insightflow.schemas.databases import Teaching
from tests.support.disk import simulate_full_disk
from tests.support.server import wait_until

CLEAN = "city,code,day,amount\nSão Paulo,007,2024-01-31,1234.5\nZürich,120,2024-02-03,-20\n"
COLUMNS = [
    ("city", "VARCHAR", ["São Paulo", "Zürich"]),
    ("code", "VARCHAR", ["007", "120"]),
    ("day", "DATE", ["2024-01-31", "2024-02-03"]),
    ("amount", "DECIMAL(38,1)", ["1234.5", "-20"]),
]


def format_value(value):
    if value is None:
        return None
    return to_text(value).rstrip("0").rstrip(".") if isinstance(value, Decimal) else to_text(value)


@pytest.fixture
def read_columns(tmp_path):
    def read_columns(content, *customs):
        path = tmp_path / "rows.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        load_spreadsheet(path, path.name, tmp_path / "tables.duckdb", customs, 10**9)
        with duckdb.connect(tmp_path / "tables.duckdb") as tables:
            names = [name for (name,) in tables.sql("SHOW TABLES").fetchall()]
            relations = [tables.table(name) for name in names]
            return [
                (name, str(kind), [format_value(row[at]) for row in table.fetchall()])
                for table in relations
                for at, (name, kind) in enumerate(zip(table.columns, table.types, strict=True))
            ]

    return read_columns


def replace_values(first, second, old=("2024-01-31", "2024-02-03")):
    return CLEAN.replace(old[0], f'"{first}"').replace(old[1], f'"{second}"')


def replace_amounts(first, second):
    return replace_values(first, second, ("1234.5", "-20"))


VARIANTS = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "marked": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "german": CLEAN.replace(",", ";").replace("1234.5", "1.234,50 €").replace("2024-01-31", "31.01.2024"),
    "declared": "sep=|\n" + CLEAN.replace(",", "|"),
    "NUL padding": CLEAN.replace("1234.5", "1234.5\0"),
    "padded": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "title": "Sales, first quarter\nExported,2024-05-01\n\n" + CLEAN,
    "padded title": "Sales,,,\n,,,\n" + CLEAN,
    "group names": "Where,,What,\n" + CLEAN,
    "units": CLEAN.replace("amount\n", "amount\n,,,(EUR)\n"),
    "header on each page": CLEAN.replace("Zürich", "city,code,day,amount\nZürich"),
    "totals": CLEAN + "Total,,,1214.5\n",
    "subtotals": CLEAN.replace("Zürich", "Subtotal,,,1234.5\nZürich")
    + "Subtotal,,,-20\nGrand total,,,1214.5\n",
    "footnote": CLEAN + "TOTAL:,,,1214.5\n\nSource: the ledger\n",
    "protected code": CLEAN.replace("007", '"=""007"""'),
    "dollars": replace_amounts("$1,234.50", "($20.00)"),
    "french": replace_amounts("1\u202f234,5", "−20"),
    "swiss": replace_amounts("CHF 1'234.50", "20-"),
    "day first": replace_values("31/01/2024", "03/02/2024"),
    "month first": replace_values("1/31/24", "2/3/24"),
    "month names": replace_values("31-Jan-2024", "Saturday, February 3rd, 2024"),
    "day numbers": replace_values("45322", "45325"),
    "midnight": replace_values("2024/01/31 00:00:00", "2024/02/03 12:00 AM"),
}


@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_a_format_variant_loads_like_the_clean_file(read_columns, content):
    assert read_columns(content) == COLUMNS


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["12%", "n/a", "0.5%"], "DECIMAL(38,3)", ["0.12", None, "0.005"]),
        (["NA", "DE", ""], "VARCHAR", ["NA", "DE", None]),
        (["TRUE", "false"], "BOOLEAN", ["true", "false"]),
        (["+442079460000", "+442079460001"], "VARCHAR", ["+442079460000", "+442079460001"]),
        (["12345678901234567890.12", "1"], "DECIMAL(38,2)", ["12345678901234567890.12", "1"]),
        (["$5", "€5"], "VARCHAR", ["$5", "€5"]),
        (["1,234", "12"], "BIGINT", ["1234", "12"]),
        (["1.234", "12"], "DECIMAL(38,3)", ["1.234", "12"]),
        (["9:30", "5:15 pm"], "TIME", ["09:30:00", "17:15:00"]),
        (["1.2.10", "1.3.11"], "VARCHAR", ["1.2.10", "1.3.11"]),
        (["Boë Nölé-Ruçlüfü", "👍"], "VARCHAR", ["Boë Nölé-Ruçlüfü", "👍"]),
    ],
)
def test_a_column_gets_the_type_of_its_values(read_columns, cells, kind, values):
    assert read_columns("id,v\n" + "".join(f'x{n},"{cell}"\n' for n, cell in enumerate(cells)))[1] == (
        "v",
        kind,
        values,
    )


@pytest.mark.parametrize(
    ("content", "names", "first_column"),
    [
        ("company,sales\nShell,10\nTotal,25\nEni,5\n", ["company", "sales"], ["Shell", "Total", "Eni"]),
        ("region,2023,2024\nNorth,5,6\nSouth,7,8\n", ["region", "2023", "2024"], ["North", "South"]),
        ("Ana,31,2.5\nBo,45,3.5\n", ["column_1", "column_2", "column_3"], ["Ana", "Bo"]),
        ("a,A,,b\nx,y,z,w\n", ["a", "A_2", "column_3", "b"], ["x"]),
        ("name,team\nAna,Sales\n\nBo,Legal\nCy,\n", ["name", "team"], ["Ana", "Bo", "Cy"]),
        ("name,age,pay\nAna,,\nBo,40,5\nCy,41,6\n", ["name", "age", "pay"], ["Ana", "Bo", "Cy"]),
        ("name,pay\nAna,unknown\nBo,5\nCy,6\n", ["name", "pay", "pay text"], ["Ana", "Bo", "Cy"]),
        ("name\nSmith, Ana\nBo\nCy\n", ["name"], ["Smith, Ana", "Bo", "Cy"]),
        ("price\n1,5\n2,25\n", ["price"], ["1.5", "2.25"]),
        ('name,size\n"Big" pipe,5"\nSmall,2"\n', ["name", "size"], ["Big pipe", "Small"]),
        ("a,b\nx,1\ny,2\n\nCosts\nc,d\nz,3\n", ["a", "b", "c", "d"], ["x", "y"]),
    ],
)
def test_rows_of_data_are_not_mistaken_for_headings_or_totals(read_columns, content, names, first_column):
    columns = read_columns(content)
    assert [column[0] for column in columns] == names
    assert columns[0][2] == first_column


@pytest.mark.parametrize(
    ("content", "message", "option_value", "value"),
    [
        ("id,v\nx,01/02/2024\n", "line 2.*1 February 2024 or 2 January 2024", "month-first", "2024-01-02"),
        ("id;v\nx;1.234\n", "line 2.*1.234 or 1234", "comma", "1234"),
    ],
)
def test_an_ambiguous_file_is_refused_until_the_user_chooses_an_option(
    read_columns, content, message, option_value, value
):
    with pytest.raises(InvalidInput, match=message):
        read_columns(content)
    assert read_columns(content, option_value)[1][2] == [value]


def test_another_column_can_determine_the_order_of_day_and_month(read_columns):
    assert read_columns("a,b\n01/02/2024,25/02/2024\n")[0][2] == ["2024-02-01"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\nx,25/02/2024\ny,02/25/2024\n", "different formats"),
        ("a,b\nx,1\nSmith, Ana,2\nz,3\n", "Line 3 has 3 cells"),
        ('a,b\n"x,1\ny,2\n', "quotation mark"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(read_columns, content, message):
    with pytest.raises(InvalidInput, match=message):
        read_columns(content)


def test_a_long_file_is_typed_by_all_its_rows_and_not_only_the_first(read_columns):
    moments = [datetime.fromisoformat("2024-01-01") + timedelta(minutes=n) for n in range(2500)]
    rows = [
        f"r{n};{at:%d/%m/%Y %H:%M};{at};{n % 999 + 1}.000;{n}%;{n};{n}" for n, at in enumerate(moments, 1)
    ]
    rows += ["last;31/01/2024;n/a;(0,25);0,5%;007;1", f"Total;;;;;;{2500 * 2501 // 2 + 1}"]
    columns = read_columns("\n".join(["id;local;iso;price;share;code;count", *rows]))
    assert [(kind, values[1], values[-1]) for _, kind, values in columns[1:]] == [
        ("TIMESTAMP", "2024-01-01T00:01:00", "2024-01-31T00:00:00"),
        ("TIMESTAMP", "2024-01-01T00:01:00", None),
        ("DECIMAL(38,2)", "3000", "-0.25"),
        ("DECIMAL(38,3)", "0.02", "0.005"),
        ("VARCHAR", "2", "007"),
        ("BIGINT", "2", "1"),
    ]


def test_every_sheet_of_a_workbook_is_a_table(databases, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet("Open Claims")
        sheet.merge_range("B2:E2", "Claims in 2024")
        sheet.write_row("B4", ["Region", "Status", "Filed", "Amount"])
        for n in range(1000):
            sheet.write_row(4 + n, 1, ["North", "approved" if n < 600 else "refused", None, 0.1 + 0.2])
            sheet.write_datetime(4 + n, 3, date(2024, 2, 1), book.add_format({"num_format": "dd/mm/yyyy"}))
        sheet.write_row(1004, 1, ["Total", None, None, 300])
        teams = book.add_worksheet("Teams")
        teams.write_row("A1", ["Team", "Name", "Start date"])
        teams.merge_range("A2:A3", "Sales")
        teams.write_column("B2", ["Ana", "Bo"])
        teams.write_column("C2", [45322, 45323])
        book.add_worksheet("Empty")
    source = databases.connect_source(OWNER, "book", str(tmp_path / "book.xlsx"))
    assert source.kind == "spreadsheet"
    assert source.tables == 2
    assert "line 1005" in source.notes[0]
    sql = "SELECT COUNT(*), SUM(amount), MAX(filed) FROM open_claims WHERE status = 'approved'"
    assert databases.queries.run_query(OWNER, "book", sql).rows == [[600, 180, "2024-02-01"]]
    assert databases.queries.run_query(OWNER, "book", "SELECT * FROM teams").rows[1] == [
        "Sales",
        "Bo",
        "2024-02-01",
    ]
    assert databases.catalogs.get_catalog(OWNER, "book").by_key["open_claims"].description == "Claims in 2024"


def test_a_parquet_file_keeps_its_types(databases, tmp_path):
    duckdb.connect().sql("SELECT '007' AS code, DATE '2024-02-03' AS day").write_parquet(
        f"{tmp_path}/rows.parquet"
    )
    databases.connect_source(
        OWNER, "q", str((tmp_path / "rows.parquet").rename(tmp_path / "Q1 [final].parquet"))
    )
    assert databases.queries.run_query(OWNER, "q", "SELECT code, day + 1 FROM q1_final").rows == [
        ["007", "2024-02-04"]
    ]


def test_a_connected_file_is_read_again_when_it_is_edited(databases, tmp_path, settings):
    path = tmp_path / "sales.csv"
    path.write_text('day,note,phone\n01/02/2024,"two\nlines, ""quoted""",1\n')
    databases.connect_source(OWNER, "sales", str(path), customs=["day-first"])
    databases.semantics.set_teaching(
        OWNER, "sales", Teaching(tables={"sales": {"columns": {"phone": {"hidden": True}}}})
    )
    path.write_text(path.read_text().replace("phone", "Phone") + "03/04/2024,,2\n")
    rows = [["2024-02-01", 'two\nlines, "quoted"'], ["2024-04-03", None]]
    assert databases.queries.run_query(OWNER, "sales", "SELECT * FROM sales").rows == rows
    path.unlink()
    assert databases.queries.run_query(OWNER, "sales", "SELECT * FROM sales").rows == rows


def test_a_replaced_copy_is_deleted_after_its_queries_end(databases, jobs, tmp_path, settings):
    def list_files():
        return list(settings.home.glob("spreadsheets/*"))

    path = tmp_path / "sales.csv"
    for rows in ("n\n1\n", "n\n2\n"):
        path.write_text(rows)
        databases.connect_source(OWNER, "sales", str(path))
    old, new = list_files()
    old.with_suffix(".draft").mkdir()  # as a killed process leaves it
    settings.export_seconds = 0
    jobs.start()
    databases.start()
    wait_until(lambda: list_files() in ([old], [new]))
    assert databases.queries.run_query(OWNER, "sales", "FROM sales").rows == [[2]]


def test_a_documents_tables_are_added_and_removed_with_it(databases, tmp_path, settings):
    path = tmp_path / "content"

    def add_spreadsheet(text, document_id, caller=OWNER, **options):
        path.write_text(text)
        return databases.spreadsheets.add_spreadsheet(
            caller, "Q1 Sales.csv", path, document_id=document_id, **options
        ).name

    assert add_spreadsheet("n\n1\n", "a") == add_spreadsheet("n,password\n2,hunter2\n", "a") == "q1_sales"
    with pytest.raises(InvalidInput, match=r"Cannot read Q1 Sales\.csv\. It is empty"):
        add_spreadsheet("", "a")
    assert [(title, names, list(rows)) for title, names, rows in databases.spreadsheets.read_sheets("a")] == [
        ("q1 sales", ["n"], [["2"]])
    ]
    with pytest.raises(Conflict, match="document"):
        databases.remove_source(OWNER, "q1_sales")

    guest = Caller("guest")
    assert add_spreadsheet("n\n3\n", "b", guest, conversation_id="talk") == "q1_sales_b"
    assert [
        len(databases.list_sources(guest, conversation_id)) for conversation_id in (None, "other", "talk")
    ] == [
        0,
        0,
        1,
    ]
    with pytest.raises(NotFound):
        databases.queries.run_query(Caller("stranger"), "q1_sales_b", "SELECT 1")

    for document_id in ("a", "b", "never added"):
        databases.spreadsheets.remove_spreadsheet(document_id)
    assert databases.list_sources(guest, "talk") == list(settings.home.glob("spreadsheets/*")) == []


def test_a_file_over_the_limit_is_refused(databases, tmp_path, settings):
    settings.spreadsheet_bytes = 10
    (tmp_path / "sales.csv").write_text(CLEAN)
    with pytest.raises(TooLarge, match="limit is 10"):
        databases.connect_source(OWNER, "sales", str(tmp_path / "sales.csv"))


@pytest.mark.parametrize("free_bytes", [10, 100_000], ids=["for the text", "for the tables"])
def test_a_full_disk_raises_unavailable_and_leaves_no_files(read_columns, tmp_path, free_bytes):
    (path := tmp_path / "rows.csv").write_text(CLEAN)
    with pytest.raises(Unavailable, match="File too large"), simulate_full_disk(os.getpid(), free_bytes):
        load_spreadsheet(path, path.name, tmp_path / "tables.duckdb", (), 10**9)
    assert list(tmp_path.iterdir()) == [path]
    assert read_columns(CLEAN) == COLUMNS
