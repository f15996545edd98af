import pytest
import sqlalchemy as sa

from insightflow.db.text_search import MAX_SEARCH_LENGTH, build_word_patterns
from insightflow.errors import InvalidInput


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def connection(request):
    url = sa.make_url("sqlite://")
    if request.param == "postgresql":
        url = sa.make_url(request.getfixturevalue("postgres").create_database())
        url = url.set(drivername="postgresql+psycopg")
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        yield connection


@pytest.mark.parametrize(
    ("text", "search", "expected"),
    [
        ("Überblick 2026", "überblick", True),
        ("Überblick 2026", "UBERBLICK", True),
        ("U\u0308berblick", "überblick", True),
        ("Customers in Brazil", " Brazil ", True),
        ("Customers in Brazil", "brazil customers", True),
        ("Customers in Brazil", "brazil orders", False),
        ("Hauptstraße", "STRASSE", True),
        ("Hauptstrasse", "straße", True),
        ("Продажи за год", "продажи", True),
        ("ΠΩΛΗΣΕΙΣ", "πωλήσεις", True),
        ("Łódź and İzmir", "lodz izmir", True),
        ("请核对三码信息", "三码", True),
        ("서울 매출", "매출", True),
        ("100% of (a+b) [c] \\d", "100% (a+b) [c] \\d", True),
        ("1000 orders", "1.0", False),
    ],
)
def test_search_matches_every_word_ignoring_case_and_diacritics(connection, text, search, expected):
    matches = map(sa.literal(text).regexp_match, build_word_patterns(search))
    assert connection.scalar(sa.select(sa.and_(*matches))) == expected


def test_overlong_search_is_rejected():
    with pytest.raises(InvalidInput, match="at most"):
        build_word_patterns("a" * (MAX_SEARCH_LENGTH + 1))
