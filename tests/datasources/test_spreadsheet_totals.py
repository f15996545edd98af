"""Layouts, formats and cells that could make a total wrong."""

import os
import re
from contextlib import closing
from datetime import date
from functools import partial
from io import BytesIO
from zipfile import ZipFile

import pytest
import xlsxwriter
import xlwt

from insightflow.auth.callers import OWNER
from insightflow.datasources.workers.pool import WorkerPool
from insightflow.datasources.workers.protocol import FileTask
from insightflow.errors import InvalidInput, TooLarge
from insightflow.schemas.databases import ConnectionTrial, Teaching
from insightflow.text2sql.result_text import build_fallback_summary, format_rows
from tests.support.xlsb import build_xlsb


@pytest.fixture
def connect(databases):
    def connect(path, *customs):
        databases.connect_source(OWNER, "book", str(path), customs=customs)
        return lambda sql: databases.queries.run_query(OWNER, "book", sql)

    return connect


@pytest.fixture
def write_csv(tmp_path):
    def write_csv(text, encoding="utf-8"):
        (tmp_path / "t.csv").write_text(text, encoding)
        return tmp_path / "t.csv"

    return write_csv


@pytest.fixture
def write_xlsx(tmp_path):
    def write_xlsx(rows, start=(0, 0)):
        """A cell is a value, or a tuple of a value, its number format and, for a formula, its saved value."""
        with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
            sheet = book.add_worksheet()
            for row_index, row in enumerate(rows, start[0]):
                for column, cell in enumerate(row, start[1]):
                    value, code, *saved = cell if isinstance(cell, tuple) else (cell, "General")
                    sheet.write(row_index, column, value, book.add_format({"num_format": code}), *saved)
        return tmp_path / "t.xlsx"

    return write_xlsx


@pytest.fixture
def write_ods(tmp_path):
    def write_ods(*rows, styles=""):
        prefix = "urn:oasis:names:tc:opendocument:xmlns"
        namespaces = " ".join(
            f'xmlns:{name}="{prefix}:{name}:1.0"' for name in ("office", "style", "table", "text")
        )
        body = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
        with ZipFile(tmp_path / "t.ods", "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", f'<manifest xmlns="{prefix}:manifest:1.0"/>')
            archive.writestr(
                "content.xml",
                f"<office:document-content {namespaces}><office:automatic-styles>{styles}"
                "</office:automatic-styles><office:body><office:spreadsheet>"
                f'<table:table table:name="Stock">{body}</table:table>'
                "</office:spreadsheet></office:body></office:document-content>",
            )
        return tmp_path / "t.ods"

    return write_ods


def build_ods_cell(text, value_type="string", attributes=""):
    attributes += f' office:value="{float(text)}"' if value_type != "string" else ""
    return (
        f'<table:table-cell office:value-type="{value_type}" {attributes}>'
        f"<text:p>{text}</text:p></table:table-cell>"
    )


def test_an_ods_file_is_read_with_its_merges_and_formats(connect, write_ods):
    run = connect(
        write_ods(
            map(build_ods_cell, ["Item", "Qty", "Zip", "Price"]),
            [
                build_ods_cell("Bolt", attributes='table:number-rows-spanned="2"'),
                build_ods_cell("2", "float"),
                build_ods_cell("02134", "float"),
                build_ods_cell("5", "currency", 'office:currency="EUR"'),
            ],
            [
                "<table:covered-table-cell/>",
                build_ods_cell("3", "float"),
                build_ods_cell("90210", "float"),
                build_ods_cell("6", "currency", 'office:currency="USD"'),
            ],
        )
    )
    assert run("FROM stock").rows == [["Bolt", 2, "02134", "5 EUR"], ["Bolt", 3, "90210", "6 USD"]]


def test_tables_side_by_side_are_separate(connect, write_xlsx):
    run = connect(
        write_xlsx(
            [
                ["Product", "Price", None, "Depot", "Staff"],
                ["Bolt", 2, None, "Leeds", 4],
                ["Nut", 1, None, "York", 6],
                ["Clip", 3, None, "Total", 10],
                ["Hook", 5],
                ["Pin", 7],
            ]
        )
    )
    assert run("SELECT COUNT(*), SUM(price) FROM t").rows == [[5, 18]]
    assert run("SELECT COUNT(*), SUM(staff) FROM t_2").rows == [[2, 10]]


@pytest.mark.parametrize("last_row", ["Nut,1,,Bo,6", "Nut,1,,,\nPin,2,,Cy,3\nCap,2,,,"])
def test_a_spacer_column_does_not_split_a_table(connect, write_csv, last_row):
    run = connect(write_csv(f"item,qty,,buyer,paid\nBolt,2,,Ana,4\n{last_row}\n"))
    assert run("FROM t").columns == ["item", "qty", "buyer", "paid"]


def test_a_spacer_column_between_figures_keeps_their_row_labels(connect, write_csv):
    header = "In euros,,Before,,,After\n,Sales,Costs,,Income,Total\n"
    text = f"{header}North,1,2,,-,4\nSouth,5,6,,-,8\nTotal,6,8,,0,12\n\nNote: audited\n"
    assert connect(write_csv(text))("FROM t").rows == [["North", 1, 2, "-", 4], ["South", 5, 6, "-", 8]]


def test_a_second_table_under_a_row_of_group_names_is_separate(connect, write_csv):
    table = "In euros,,,{}\n,Sales,Costs,Tax\nNorth,1,2,3\nSouth,4,5,6\n"
    run = connect(write_csv(f"{table.format('This year')}\n{table.format('Last year')}"))
    assert run("SELECT SUM(sales) FROM t").rows == [[5]]
    assert run("SELECT SUM(sales) FROM t_2").rows == [[5]]


@pytest.mark.parametrize("saved_value", ["", 0], ids=["no value", "placeholder"])
def test_formulas_with_no_saved_value_are_refused_by_cell(connect, write_xlsx, saved_value):
    rows = [["Qty", "Amount"], [1, 6], *([n, (f"=A{n}*5", "0", saved_value)] for n in (3, 4))]
    with pytest.raises(InvalidInput, match=r"no saved value: B3, B4\."):
        connect(write_xlsx(rows))


def test_formulas_give_their_saved_values(connect, write_xlsx):
    rows = [["Qty", "Amount"], [2, ("=A2*5", "0", 10)], [0, ("=A3*5", "0", 0)], [1, ("=1/0", "0", "#DIV/0!")]]
    result = connect(write_xlsx(rows))("SELECT SUM(amount) FROM t")
    assert result.rows == [[10]]
    assert re.search("line 4.*#DIV/0!", result.warnings[0])


@pytest.mark.parametrize("start", [(0, 0), (2, 1)])
def test_number_formats_keep_their_meaning(connect, write_xlsx, start):
    rows = [
        ["Price", "Discount", "Hours", "Code", "Cost"],
        [(100, "[$€-2]0.00"), (0.075, "0.0%"), (30.5 / 24, "[h]:mm"), (2134, "00000"), (1.25, '0.00 "€"')],
        [(100, '"$"#,##0'), (0.2, "0%"), (8 / 24, "[h]:mm"), (501, "00000"), (-2, "[$€-2]0.00")],
        [(15000, "[$¥-411]0"), (0.125, "0%"), (41.25 / 24, "[h]:mm"), (90210, "00000"), 3],
    ]
    run = connect(write_xlsx(rows, start))
    with pytest.raises(InvalidInput):
        run("SELECT SUM(price) FROM t")
    assert "mixes $ and ¥ and €" in run("SELECT price FROM t").warnings[0]
    assert run("SELECT code FROM t").rows == [["02134"], ["00501"], ["90210"]]
    assert run("SELECT SUM(hours), SUM(cost) FROM t").rows == [[79.75, 2.25]]
    discount = run("SELECT MIN(discount) FROM t")
    assert discount.rows == [[0.075]]
    assert discount.warnings == []
    assert build_fallback_summary(discount).endswith(": 7.5%.")
    assert format_rows(run("SELECT discount FROM t"), 3, 100).endswith("7.5%\n20%\n12.5%")


def test_percent_columns_follow_values_that_keep_their_scale(connect, write_csv, databases):
    run = connect(write_csv("item,price,discount\nBolt,10,7.5%\nNut,20,20%\n"))
    databases.semantics.set_teaching(
        OWNER, "book", Teaching(tables={"t": {"columns": {"discount": {"description": "Off"}}}})
    )
    for sql, expected in {
        "FROM t": [2],
        "SELECT * REPLACE (discount * 100 AS discount) FROM t": [],
        "SELECT ROUND(AVG(discount), 3), COUNT(discount), MAX(discount) - MIN(discount) FROM t": [0, 2],
        "WITH a AS (SELECT discount AS rate FROM t) SELECT MAX(rate) FROM a": [0],
        "SELECT discount * 100, price * discount, discount > 0.1 FROM t": [],
        "SELECT discount FROM t UNION SELECT price FROM t": [],
    }.items():
        assert run(sql).percent_columns == expected, sql


def test_an_xls_file_is_read_with_its_formats(connect, tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("t")
    rows = [[("Price", ""), ("Code", "")], [(5, "[$€-2]0"), (501, "00000")], [(6, '"$"0'), (2134, "00000")]]
    for row_index, row in enumerate(rows, 1):
        for column, (value, code) in enumerate(row, 1):
            sheet.write(row_index, column, value, xlwt.easyxf(num_format_str=code))
    book.save(tmp_path / "t.xls")
    assert connect(tmp_path / "t.xls")("FROM t").rows == [["5 €", "00501"], ["6 $", "02134"]]


def test_elapsed_times_in_text_are_hours(connect, write_csv):
    assert connect(write_csv("who,worked\nAna,30:30\nBo,8:00\n"))("SELECT SUM(worked) FROM t").rows == [
        [38.5]
    ]


SECTIONS = "item,qty\nHardware,\nBolt,2\nNut,3\n\nPaint,\nPrimer,1\nGloss,4\n"


@pytest.mark.parametrize("text", [SECTIONS, re.sub("(.*),(.*)", r"\2,\1", SECTIONS)], ids=["first", "last"])
def test_section_headings_become_a_column(connect, write_csv, text):
    run = connect(write_csv(text))
    assert run("SELECT section, COUNT(*) FROM t GROUP BY 1 ORDER BY 1").rows == [
        ["Hardware", 2],
        ["Paint", 2],
    ]


def test_month_headings_leave_dates_as_dates(connect, write_xlsx):
    january, february = ((date(2024, month, 5), "yyyy-mm-dd") for month in (1, 2))
    run = connect(write_xlsx([["Day", "Sales"], ["January"], [january, 1], ["February"], [february, 2]]))
    assert run("SELECT sales, section FROM t WHERE day >= DATE '2024-02-01'").rows == [[2, "February"]]


TOTAL_COMPANY = "name,amount\nShell,100\nBP,200\nEni,50\nTotal,700\n"
WRONG_TOTAL = "name,team,amount\nAna,A,100\nBo,B,200\nCy,C,300\nTotal,,601\n"
EUROS = "name\tamount\nA\t1.250 €\nB\t12.500 €\nC\t900 €\n"


@pytest.mark.parametrize(
    ("text", "preview", "choice", "expression", "expected"),
    [
        (
            TOTAL_COMPANY,
            "line 5.*4 rows that add up to 1,050.*3 that add up to 350",
            "include",
            "amount",
            1050,
        ),
        (WRONG_TOTAL, "has 601, but the rows above it add up to 600", "exclude", "amount", 600),
        (WRONG_TOTAL.replace("Total", ""), "The last row", "exclude", "amount", 600),
        (WRONG_TOTAL.replace("Total,,601", "Total 2024,,590\nDi,D,5"), "line 5", "exclude", "amount", 605),
        (EUROS, "comma: 1250, 12500, 900", "comma", "amount", 14650),
        (EUROS.replace("\t", ","), "point: 1.25, 12.5, 900", "comma", "amount", 14650),
        (SECTIONS.replace("\n\n", "\n"), "“Hardware”, “Paint”.*4 rows.*6 rows", "headings", "1", 4),
        (SECTIONS.replace("\n\n", "\n"), "--sections", "data", "1", 6),
    ],
)
def test_an_ambiguous_reading_is_previewed_and_asked(
    connect, write_csv, text, preview, choice, expression, expected
):
    with pytest.raises(InvalidInput, match=preview):
        connect(write_csv(text))
    assert connect(write_csv(text), choice)(f"SELECT SUM({expression}) FROM t").rows == [[expected]]


def test_a_total_row_may_hold_an_average(connect, write_csv):
    run = connect(write_csv("name,amount,rate\nAna,10,2\nBo,20,4\nTotal,30,3\n"))
    assert run("SELECT SUM(amount) FROM t").rows == [[30]]


def test_a_total_above_the_rows_is_left_out_and_named(connect, write_csv):
    result = connect(write_csv("name,amount\nTotal,30\nAna,10\nBo,20\n"))("SELECT SUM(amount) FROM t")
    assert result.rows == [[30]]
    assert result.warnings == ["In t: Totals were left out, so that none counts twice: line 2."]


PENDING = "name;amount\nA;100,00\nB;pending\nC;1.250,50\nD;20,25\n"


def test_a_word_among_amounts_is_named_in_the_results_that_it_affects(connect, write_csv):
    run = connect(write_csv(PENDING))
    result = run("SELECT SUM(amount), MAX(amount) FROM t")
    assert result.rows == [[1370.75, 1250.5]]
    assert re.search("line 3.*“pending”", result.warnings[0])
    assert run("SELECT COUNT(*) FROM t WHERE amount > 50").warnings == result.warnings
    assert run("SELECT COUNT(*) FROM t").warnings == []
    assert run("""SELECT name FROM t WHERE "amount text" = 'pending'""").rows == [["B"]]


def test_a_word_among_dates_is_named(connect, write_csv):
    result = connect(write_csv("n,due\n1,2024-01-05\n2,soon-ish\n3,2024-03-01\n"))("SELECT MAX(due) FROM t")
    assert result.rows == [["2024-03-01"]]
    assert "no date in line 3" in result.warnings[0]


def test_hiding_a_column_hides_its_warning_and_its_text(connect, write_csv, databases):
    run = connect(write_csv(PENDING))
    databases.semantics.set_teaching(
        OWNER, "book", Teaching(tables={"t": {"columns": {"amount": {"hidden": True}}}})
    )
    assert run("FROM t").warnings == []
    assert run("FROM t").columns == ["name"]


def test_a_named_encoding_overrides_detection(connect, write_csv):
    path = write_csv("item,price\nBolt,£12\nNut,£9\n", "cp1252")
    assert connect(path, "cp1252")("SELECT SUM(price) FROM t").rows == [[21]]
    assert connect(path, "cp1250")("SELECT price FROM t").rows == [["Ł12"], ["Ł9"]]


ANNOTATED_SECTIONS = (
    "item,unit,qty\nHardware,{}\nBolt,box,2\nNut,box,3\n\nPaint,{}\nPrimer,tin,1\nGloss,tin,6\n"
)


@pytest.mark.parametrize("cells", [("aisle A,", "aisle B,"), (",", "new,"), (",5", ",7"), (",see note", ",")])
def test_a_section_heading_with_a_second_cell_is_not_data(connect, write_csv, cells):
    text = ANNOTATED_SECTIONS.format(*cells)
    sql = "SELECT section, COUNT(*), SUM(qty) FROM t GROUP BY 1 ORDER BY 1"
    result = connect(write_csv(text))(sql)
    assert result.rows == [["Hardware", 2, 5], ["Paint", 2, 7]]
    assert "beside a section heading" in result.warnings[0]
    without_gaps = write_csv(text.replace("\n\n", "\n"))
    with pytest.raises(InvalidInput, match="--sections"):
        connect(without_gaps)
    assert connect(without_gaps, "headings")(sql).rows == result.rows


def test_rows_with_a_blank_cell_and_their_own_amount_are_data(connect, write_csv):
    run = connect(write_csv(ANNOTATED_SECTIONS.format(",10", ",20")))
    assert run("SELECT COUNT(*), SUM(qty) FROM t").rows == [[6, 42]]


def test_xlsb_number_formats_are_read(connect, tmp_path):
    rows = [
        ("rate", "zip", "price"),
        ((0.075, "0.0%"), (2134, "00000"), (100, '"$"0')),
        ((0.5, "0.0%"), (10001, "00000"), (200, "[$€-407]0")),
    ]
    (tmp_path / "t.xlsb").write_bytes(build_xlsb(rows))
    run = connect(tmp_path / "t.xlsb")
    result = run("FROM t")
    assert result.percent_columns == [0]
    assert [row[1] for row in result.rows] == ["02134", "10001"]
    with pytest.raises(InvalidInput):
        run("SELECT SUM(price) FROM t")


def build_struck_workbook(extension):
    """Line 3 is struck out."""
    rows, file = [("item", "qty"), ("Bolt", 2), ("Nut", 3)], BytesIO()
    if extension == "xlsb":
        return build_xlsb(rows, struck_row_index=2)
    if extension == "xlsx":
        with xlsxwriter.Workbook(file) as book:
            sheet = book.add_worksheet("t")
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row, book.add_format({"font_strikeout": index == 2}))
    else:
        book = xlwt.Workbook()
        sheet = book.add_sheet("t")
        for index, row in enumerate(rows):
            for column, value in enumerate(row):
                sheet.write(index, column, value, xlwt.easyxf(f"font: struck_out {int(index == 2)}"))
        book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("extension", ["xlsx", "xls", "xlsb"])
def test_struck_cells_are_named_in_each_result(connect, tmp_path, extension):
    (path := tmp_path / f"t.{extension}").write_bytes(build_struck_workbook(extension))
    result = connect(path)("SELECT SUM(qty) FROM t")
    assert result.rows == [[5]]
    assert "Struck-out cells on line 3" in result.warnings[0]


def test_a_detected_encoding_is_noted_with_its_remedy(databases, write_csv):
    path = write_csv("name,city,amount\nWałęsa,Gdańsk,10\nAna,York,5\n", "cp1250")
    [note] = databases.connect_source(OWNER, "book", str(path)).notes
    assert "detected as Windows-1250" in note
    assert "--encoding" in note


def test_a_workbook_that_exhausts_memory_fails_in_its_worker(
    databases, connect, write_csv, settings, tmp_path
):
    settings.reading_megabytes = 400
    with xlsxwriter.Workbook(path := tmp_path / "stray.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "qty")
        sheet.write("CV500000", "x")  # the reader allocates 1.6 GB for the range
    with pytest.raises(TooLarge, match="more than 400 MB"):
        databases.check_connection(OWNER, ConnectionTrial(url=str(path)))
    with pytest.raises(TooLarge, match="more than 400 MB"):
        connect(path)
    assert list(settings.home.glob("spreadsheets/*")) == []
    assert connect(write_csv("qty\n2\n"))("FROM t").rows == [[2]]


def test_a_reader_that_crashes_names_the_file(settings):
    with closing(WorkerPool(settings)) as pool, pytest.raises(TooLarge, match=r"t\.xlsx. The reader crashed"):
        pool.run_file_task(FileTask("t.xlsx", partial(os._exit, 1), 60))


@pytest.mark.parametrize("last_rows", ["Total,12\n,24\n", "\n,24\n"])
def test_an_unlabelled_amount_set_apart_below_a_table_is_asked_about(connect, write_csv, last_rows):
    path = write_csv(f"depot,staff\nLeeds,4\nYork,6\nHull,2\n{last_rows}")
    with pytest.raises(InvalidInput, match="--totals"):
        connect(path)
    assert connect(path, "exclude")("SELECT SUM(staff) FROM t").rows == [[12]]


def test_struck_cells_in_an_ods_file_are_named(connect, write_ods):
    def build_row(text, style):
        attributes = f'office:value-type="string" table:style-name="{style}"'
        return [f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"]

    properties = '<style:text-properties style:text-line-through-style="solid"/>'
    styles = f'<style:style style:name="ce2">{properties}</style:style>'
    path = write_ods(
        build_row("item", "ce1"), build_row("Bolt", "ce2"), build_row("Nut", "ce1"), styles=styles
    )
    assert "Struck-out cells on line 2 " in connect(path)("FROM stock").warnings[0]
