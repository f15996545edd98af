from io import BytesIO

import pytest
import xlsxwriter

from insightflow.auth.callers import OWNER
from insightflow.db.tables.grants import grants
from insightflow.errors import NotFound, Refused
from insightflow.schemas.databases import Teaching
from insightflow.schemas.documents import Customs
from tests.support.documents import DocumentHarness
from tests.support.people import insert_user
from tests.support.scripted import Stall
from tests.support.server import wait_until


def build_workbook(cells):
    file = BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Claims")
        for target, row in cells.items():
            sheet.write_row(target, row)
    return file.getvalue()


def build_claims(approved):
    rows = {f"A{n + 2}": (f"C-{n}", "approved" if n < approved else "open") for n in range(1000)}
    return build_workbook({"A1": ("claim", "status")} | rows)


def list_source_names(harness, conversation_id=None):
    return [source.name for source in harness.databases.list_sources(OWNER, conversation_id)]


def test_a_sheet_is_counted_by_sql_found_by_search_and_follows_its_document(harness):
    count = "SELECT COUNT(*) FROM claims WHERE status = 'approved'"
    source = harness.upload_and_wait("claims.xlsx", build_claims(600)).source
    assert harness.databases.queries.run_query(OWNER, source, count).rows == [[600]]
    passage = harness.search("C-777")[0].passage
    assert passage.table_header == "claim | status"
    assert "C-777 | open" in passage.text

    assert harness.upload_and_wait("claims.xlsx", build_claims(610)).source == source
    assert harness.databases.queries.run_query(OWNER, source, count).rows == [[610]]

    harness.documents.delete_document(OWNER, "claims.xlsx")
    assert list_source_names(harness) == []
    assert harness.count_points() == 0
    assert harness.find_files_containing("C-777") == []


def test_an_attached_sheet_is_a_source_only_in_its_conversation(harness):
    sheet = "van,cost\nA,410\n"
    attached = harness.upload_and_wait("costs.csv", sheet, conversation_id="one")
    assert list_source_names(harness) == []
    assert list_source_names(harness, "one") == [attached.source]
    shared = harness.upload_and_wait("costs.csv", sheet)
    harness.documents.delete_attachments(OWNER, "one")
    assert list_source_names(harness, "one") == [shared.source]
    assert harness.search_texts() == ["A | 410"]


def test_a_sheet_too_large_for_memory_fails_alone_and_a_long_one_says_what_search_leaves_out(settings):
    library = DocumentHarness(settings).open(searchable_sheet_rows=2, reading_megabytes=200)
    try:
        stray = library.upload_and_wait(
            "stray.xlsx", build_workbook({"A1": ("van", "cost"), "CV500000": ("x",)})
        )
        assert stray.status == "failed"
        assert "memory" in stray.error
        assert list_source_names(library) == []
        long = library.upload_and_wait("costs.csv", "van,cost\nA,1\nB,2\nC,3\n")
        assert long.warnings == ["Search finds the first 2 rows of costs. SQL sees them all."]
    finally:
        library.close()


STAFF = "name,phone,team\nAna,555-0101,Sales\nBo,555-0102,Legal\n"
NO_PHONE = {"columns": {"phone": {"hidden": True}}}


def set_spreadsheet_teaching(harness, document, **tables):
    harness.databases.semantics.set_teaching(OWNER, document.source, Teaching(tables=tables))


def collect_passages(harness, document):
    """Every passage of `document` that search or a direct read returns."""
    hits = harness.search("Ana 555-0101 phone", sources=[document.id])
    actual = [hit.passage for hit in hits] + harness.documents.list_passages(OWNER, document.id)
    return {f"{passage.table_header}\n{passage.text}" for passage in actual}


def test_what_is_hidden_is_not_found_from_that_moment_and_comes_back_when_shown(harness):
    all_columns = {"name | phone | team\nAna | 555-0101 | Sales\nBo | 555-0102 | Legal"}
    staff, twin = harness.upload_and_wait("staff.csv", STAFF), harness.upload_and_wait("twin.csv", STAFF)
    [cited] = harness.documents.list_passages(OWNER, staff.id)
    with harness.models.priority.track_question():  # delays reparsing
        set_spreadsheet_teaching(harness, staff, staff=NO_PHONE)
        assert collect_passages(harness, staff) == set()
        assert harness.count_points() == 1
        with pytest.raises(NotFound):
            harness.documents.get_highlight(OWNER, staff.id, cited.id)
    harness.wait_for_status(staff)
    assert collect_passages(harness, staff) == {"name | team\nAna | Sales\nBo | Legal"}
    assert collect_passages(harness, twin) == all_columns

    set_spreadsheet_teaching(harness, staff, staff=NO_PHONE | {"description": "Who works here"})
    assert harness.documents.get_document(OWNER, staff.id).status == "complete"

    set_spreadsheet_teaching(harness, staff, staff={"hidden": True})
    assert harness.wait_for_status(staff).status == "complete"
    assert collect_passages(harness, staff) == set()
    set_spreadsheet_teaching(harness, staff)
    harness.wait_for_status(staff)
    assert collect_passages(harness, staff) == all_columns


def test_hiding_applies_during_parsing_and_after_a_failed_new_version(harness, monkeypatch):
    stall, rows = Stall(), harness.databases.spreadsheets.read_sheets

    def stalling(document_id):
        sheets = [(title, names, list(cells)) for title, names, cells in rows(document_id)]
        stall.reached.set()
        stall.release.wait(60)
        return sheets

    monkeypatch.setattr(harness.databases.spreadsheets, "read_sheets", stalling)
    sent = harness.upload("staff.csv", STAFF)
    assert stall.reached.wait(60)
    staff = harness.documents.get_document(OWNER, sent.id)
    set_spreadsheet_teaching(harness, staff, staff=NO_PHONE)
    stall.release.set()
    harness.wait_for_status(staff)
    assert collect_passages(harness, staff) == {"name | team\nAna | Sales\nBo | Legal"}

    assert harness.upload_and_wait("staff.csv", 'name\n"never closed').status == "failed"
    set_spreadsheet_teaching(
        harness, staff, staff={"columns": {"phone": {"hidden": True}, "team": {"hidden": True}}}
    )
    assert wait_until(lambda: collect_passages(harness, staff)) == {"name\nAna\nBo"}


def test_hiding_survives_a_rename_and_blocks_members_from_the_original(harness):
    ana = insert_user(harness.store, "Ana", role="member")
    staff = harness.upload_and_wait("staff.csv", STAFF)
    with harness.store.write() as db:
        db.execute(grants.insert().values(id="to all", kind="document", target=staff.id, keeper=""))
    assert harness.documents.get_file(ana, staff.id)[1].read_text() == STAFF
    set_spreadsheet_teaching(harness, staff, staff=NO_PHONE)
    with pytest.raises(Refused, match="hidden"):
        harness.documents.get_file(ana, staff.id)

    harness.documents.rename_document(OWNER, staff.id, "people.csv")
    harness.upload_and_wait("people.csv", STAFF.replace("Legal", "Audit"))
    assert collect_passages(harness, staff) == {"name | team\nAna | Sales\nBo | Audit"}
    assert harness.databases.queries.run_query(OWNER, staff.source, "SELECT * FROM people").columns == [
        "name",
        "team",
    ]


def test_parsing_options_from_an_upload_or_retry_apply_to_later_versions(harness):
    def rows(document):
        return harness.databases.queries.run_query(
            OWNER, harness.wait_for_status(document).source, "FROM paid"
        ).rows

    sheet = "day;amount\n01/02/2024;1.234\n"
    failed = harness.upload_and_wait("paid.csv", sheet, customs=Customs(dates="day-first"))
    assert failed.status == "failed"
    assert "--decimal comma" in failed.error
    assert rows(harness.documents.retry_document(OWNER, failed.id, Customs(decimal="comma"))) == [
        ["2024-02-01", 1234]
    ]
    assert rows(harness.upload("paid.csv", sheet.replace("01/", "03/"))) == [["2024-02-03", 1234]]
    other_way = Customs(dates="month-first")
    assert rows(harness.upload("paid.csv", sheet.replace("01/", "03/"), customs=other_way)) == [
        ["2024-03-02", 1234]
    ]


@pytest.mark.parametrize("name", ["prices.csv", "prices.txt"])
def test_retrying_with_an_encoding_decodes_a_complete_document_again(harness, name):
    content = "item,price\nBolt,£12\nNut,£9\n".encode("cp1252")
    document = harness.upload_and_wait(name, content)
    assert "--encoding" in document.warnings[0]
    for encoding, expected in [("cp1250", "Ł12"), ("cp1251", "Ј12")]:
        retried = harness.documents.retry_document(OWNER, document.id, Customs(encoding=encoding))
        assert harness.wait_for_status(retried).warnings == []
        assert expected in harness.documents.list_passages(OWNER, document.id)[0].text
