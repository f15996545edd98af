import pytest

from insightflow.db.text import decode_text
from insightflow.errors import InvalidInput


@pytest.mark.parametrize(
    ("row", "encoding"),
    [
        ("Łukasz Żółć,Kraków", "cp1250"),
        ("Şahin Çağlar,İzmir", "cp1254"),
        ("한빛상사,서울", "cp949"),
        ("Иван Петров,Москва", "cp1251"),
        ("山田太郎,東京", "cp932"),
        ("Hélène Müller,São Paulo", "cp1252"),
        ("Hélène Müller,São Paulo", "utf-8"),
        ("Hélène Müller,São Paulo", "utf-8-sig"),
        ("Hélène Müller,São Paulo", "utf-16"),
    ],
)
def test_the_encoding_is_detected(row, encoding):
    text = f"customer,city,amount\n{row},10\n{row},20\nMill Stores,York,5\n"
    assert decode_text(text.encode(encoding)) == text


def test_detection_reads_past_a_long_ascii_prefix():
    text = "York,1\n" * 50_000 + "Zürich,2\n"
    assert decode_text(text.encode()) == text


def test_a_named_encoding_is_used():
    assert decode_text(b"\xa312", "cp1250") == "Ł12"
    assert decode_text(b"\xa312", "cp1252") == "£12"


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [(bytes(range(8)) * 20, None, "not text"), (b"\xa3", "utf-8", "not utf-8"), (b"a", "hex", "not hex")],
)
def test_undecodable_bytes_are_refused(data, encoding, message):
    with pytest.raises(InvalidInput, match=message):
        decode_text(data, encoding)
