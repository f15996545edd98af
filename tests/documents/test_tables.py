from types import SimpleNamespace

import pytest

from insightflow.auth.callers import OWNER
from insightflow.documents.passages import Passage
from insightflow.documents.tables import DocumentTableReader
from insightflow.errors import InvalidInput, NotFound

HEADER = "Fees\nPlan | Price"


def create_reader(*parts, source=None):
    """Each of `parts` is a passage's page, table header and text."""
    passages = [
        Passage(str(index), "id", "fees.pdf", "", index, page, (), text, header)
        for index, (page, header, text) in enumerate(parts)
    ]
    documents = SimpleNamespace(
        get_document=lambda *_: SimpleNamespace(id="id", name="fees.pdf", source=source),
        list_passages=lambda *_: passages,
    )
    return DocumentTableReader(documents)


def test_table_is_reassembled_across_passages_and_pages():
    reader = create_reader(
        (1, HEADER, "A | 1\nB |"),
        (1, HEADER, "C | 3"),
        (1, None, "A footnote."),
        (2, "Plan | Price", "D | 4"),
        (2, "Other fees\nPlan | Price", "E | 5"),
    )
    first, second = reader.list_tables(OWNER, "id")
    assert first.rows == [["Plan", "Price"], ["A", "1"], ["B", ""], ["C", "3"], ["D", "4"]]
    assert first.description == "Table 1 of fees.pdf, pages 1 to 2 (Fees)."
    assert second.rows == [["Plan", "Price"], ["E", "5"]]


def test_table_with_a_split_row_is_rejected():
    with pytest.raises(InvalidInput, match="number of cells"):
        create_reader((1, HEADER, "A long\nname | 1")).get_table(OWNER, "id", 1)


def test_document_name_is_rejected():
    with pytest.raises(InvalidInput, match="takes the id"):
        create_reader((1, HEADER, "A | 1")).get_table(OWNER, "fees.pdf", 1)


def test_spreadsheet_cannot_be_read_around_its_source():
    with pytest.raises(NotFound):
        create_reader((None, HEADER, "A | 1"), source="fees").get_table(OWNER, "id", 1)
