from insightflow.conversations.suggestions import generate_database_questions, generate_document_questions
from insightflow.sql.catalog import Catalog, Column, Table, VerifiedQuery


def test_database_questions_follow_the_columns_after_any_verified_ones():
    columns = (
        Column("ClinicID", "TEXT", "text", values=("a", "b"), values_complete=True),
        Column("Species", "TEXT", "text", values=("cat", "dog"), values_complete=True),
        Column("FeeAmount", "REAL", "number"),
        Column("SeenOn", "DATE", "date", low="2025-01-03", high="2025-09-30"),
    )
    tables = (
        Table(None, "VetVisit", columns, rows=50),
        Table(None, "drafts", columns, rows=0),
        Table(None, "_", columns),
    )
    catalogue = Catalog("vets", "sqlite", tables, verified=(VerifiedQuery("Who is due?", "SELECT 1"),))
    assert list(generate_database_questions(catalogue)) == [
        "Who is due?",
        "How many vet visits are there for each species?",
        "Why did the total fee amount of vet visits change from Q2 2025 to Q3 2025?",
        "What is in vets, and what stands out?",
        "Make a dashboard about vet visits",
        "What is the total fee amount of vet visits for each species?",
        "How many vet visits were there in each month?",
        "How many vet visits are there?",
    ]


def test_document_questions_follow_the_headings_that_name_a_topic():
    headings = [
        "Staff",
        "Introduction",
        "2.1 Sick leave",
        "2.1 Sick leave",
        "VPN access:",
        "Who pays?",
        "3.",
    ]
    assert list(generate_document_questions("handbook.pdf", "Staff handbook", headings)) == [
        "What does handbook.pdf say about sick leave?",
        "What does handbook.pdf say about VPN access?",
        "Who pays?",
        "Summarise handbook.pdf",
    ]
