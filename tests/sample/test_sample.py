import re
import sqlite3
from contextlib import closing
from datetime import date

import pypdfium2
import pytest

from insightflow.sample import SampleFiles


def write_sample(directory, today):
    sample = SampleFiles(directory)
    sample.write_files(today)
    return sample


def query_rows(sample, sql):
    with closing(sqlite3.connect(sample.database)) as database:
        return database.execute(sql).fetchall()


def read_text(path):
    if path.suffix != ".pdf":
        return path.read_text()
    with pypdfium2.PdfDocument(path) as pdf:
        return " ".join(" ".join(page.get_textpage().get_text_bounded() for page in pdf).split())


@pytest.mark.parametrize(
    ("today", "quarter", "first", "last"),
    [
        (date(2027, 1, 1), "Q4 2026", "2026-10-01", "2026-12-31"),
        (date(2028, 2, 29), "Q4 2027", "2027-10-01", "2027-12-31"),
        (date(2027, 9, 30), "Q2 2027", "2027-04-01", "2027-06-30"),
    ],
)
def test_reports_agree_with_a_database_that_runs_up_to_today(tmp_path, today, quarter, first, last):
    sample = write_sample(tmp_path, today)
    year = today.year - 1
    [(annual,)] = query_rows(sample, f"SELECT sum(total) FROM orders WHERE order_date LIKE '{year}-%'")
    [(quarterly,)] = query_rows(
        sample, f"SELECT sum(total) FROM orders WHERE order_date BETWEEN '{first}' AND '{last}'"
    )
    review = read_text(sample.documents / "quarterly-review.md")

    assert query_rows(sample, "SELECT max(order_date) FROM orders") == [(str(today),)]
    assert f"Revenue in {year} was ${annual:,.0f}" in read_text(sample.documents / "annual-report.pdf")
    assert f"Revenue in {quarter} was ${quarterly:,.0f}" in review
    assert sum(int(cell.replace(",", "")) for cell in re.findall(r"\| \$([\d,]+) \|", review)) == quarterly
    assert all("Fictional" in read_text(path) for path in sample.documents.iterdir())


def test_a_refresh_adds_days_and_leaves_past_rows_unchanged(tmp_path):
    history = "SELECT id, customer_id, order_date, total FROM orders WHERE order_date <= '2027-05-03'"
    sample = write_sample(tmp_path, date(2027, 5, 3))
    orders = query_rows(sample, history)
    papers = {path: path.read_bytes() for path in sample.documents.iterdir()}
    assert sample.is_current(date(2027, 5, 3))
    assert not sample.is_current(date(2027, 5, 9))

    sample.write_files(date(2027, 5, 9))

    assert sample.is_current(date(2027, 5, 9))
    assert query_rows(sample, history) == orders
    assert {path: path.read_bytes() for path in sample.documents.iterdir()} == papers
