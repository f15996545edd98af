from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from insightflow.documents.chunking import Chunker
from insightflow.documents.index_text import build_context_text
from insightflow.documents.parsers.blocks import Heading, Paragraph, Part, Span, Table, normalize_text


def count_words(text):
    return len(text.split())


def split_blocks(*blocks, limit=40, count=count_words, title=""):
    return list(Chunker(count, limit).split_part(Part(blocks, title=title)))


def test_a_long_paragraph_is_split_between_sentences_and_loses_nothing():
    text = " ".join(f"Van {n} is serviced in the spring." for n in range(30))
    chunks = split_blocks(Heading("Fleet care", 1), Paragraph(text), title="Handbook")
    assert " ".join(chunk.text for chunk in chunks).split() == f"Fleet care {text}".split()
    for chunk in chunks:
        assert chunk.text.endswith("spring.")
        assert (
            count_words(build_context_text("Handbook", chunk.headings, None)) + count_words(chunk.text) <= 40
        )


def test_text_without_spaces_is_split_too():
    chunks = split_blocks(Paragraph("码" * 5000), count=len, limit=100)
    assert "".join(chunk.text for chunk in chunks).replace("\n", "") == "码" * 5000
    assert max(len(chunk.text.replace("\n", "")) for chunk in chunks) <= 100


def test_every_passage_of_a_long_table_has_its_heading_unit_and_column_names():
    rows = [Paragraph(f"Depot {n} | {n}") for n in range(40)]
    lead = Paragraph("Sales rose. " * 30 + "They were as follows (in thousands):")
    tables = [
        chunk
        for chunk in split_blocks(Heading("North", 2), lead, Table("Depot | Sales", rows))
        if chunk.table_header
    ]
    assert len(tables) > 1
    assert {(chunk.headings, chunk.table_header) for chunk in tables} == {
        (("North",), "They were as follows (in thousands):\nDepot | Sales")
    }
    assert "\n".join(chunk.text for chunk in tables).splitlines() == [row.text for row in rows]


def test_a_heading_with_no_content_is_kept_as_text_only():
    chunks = split_blocks(
        Heading("North is closed", 2), Heading("South", 2), Table("a | b", [Paragraph("1 | 2")])
    )
    assert [(chunk.headings, chunk.text) for chunk in chunks] == [
        (("South",), "North is closed\nSouth"),
        (("South",), "1 | 2"),
    ]


def test_a_title_that_turns_out_to_be_a_section_is_dropped():
    chunker = Chunker(count_words, 40)
    list(chunker.split_part(Part([Heading("North", 1), Paragraph("Open.")], page=1, title="North")))
    assert chunker.title == "North"
    list(chunker.split_part(Part([Heading("South", 1), Paragraph("Shut.")], page=2, title="North")))
    assert chunker.title == ""


def test_a_table_just_too_long_for_one_passage_is_split_in_the_middle():
    rows = [Paragraph(f"Depot {n} | {n}") for n in range(10)]
    assert [len(chunk.text.splitlines()) for chunk in split_blocks(Table("Depot | Sales", rows))] == [5, 5]


_WORDS = [
    "van",
    "Total",
    "1,204.50",
    "as follows:",
    "it ends.",
    "码" * 30,
    "。",
    "|",
    "x" * 90,
    "(in millions)",
]
_lines = (
    st.lists(st.sampled_from(_WORDS) | st.text(max_size=6), max_size=40).map(" ".join).map(normalize_text)
)
_paragraphs = _lines.map(lambda text: Paragraph(text, [Span(0, len(text), 0, 0, 1, 0.01)] if text else []))
_blocks = (
    _paragraphs
    | st.builds(Heading, _lines, st.integers(1, 6))
    | st.builds(Table, _lines, st.lists(_paragraphs.filter(lambda row: row.text), min_size=1, max_size=5))
)


@settings(
    max_examples=150, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(st.lists(st.lists(_blocks, max_size=6), max_size=3), st.integers(16, 200))
def test_any_file_is_split_into_passages_that_fit_and_keep_all_its_text_in_order_on_its_page(pages, limit):
    def size(text):
        return len("".join(text.split()))

    def letters(texts):
        return "".join("".join(texts).split())

    chunker = Chunker(size, limit)
    for page, blocks in enumerate(pages, 1):
        chunks = list(chunker.split_part(Part(blocks, page)))
        for chunk in chunks:
            context = size(build_context_text("", chunk.headings, chunk.table_header))
            assert chunk.page == page
            assert chunk.text.strip() != ""
            assert size(chunk.text) <= max(limit - context, limit // 2)
            assert all(0 <= span.start < span.end <= len(chunk.text) for span in chunk.spans)

        rows = [row.text for block in blocks if isinstance(block, Table) for row in block.rows]
        prose = [block.text for block in blocks if isinstance(block, Paragraph)]
        actual = iter(letters(chunk.text for chunk in chunks))
        written = [
            line.text for b in blocks if not isinstance(b, Heading) for line in getattr(b, "rows", [b])
        ]
        assert all(letter in actual for letter in letters(written))
        headings = [block.text for block in blocks if isinstance(block, Heading)]
        assert sum(size(chunk.text) for chunk in chunks) <= len(letters([*rows, *prose, *headings]))
        for heading in filter(None, headings):
            assert letters([heading]) in letters(c.text for c in chunks) or any(
                heading in c.headings for c in chunks
            )
