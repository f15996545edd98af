import pytest

from insightflow.auth.addresses import is_email_address


@pytest.mark.parametrize(
    "text",
    [
        "ana@example.com",
        "o'neil+reports@example.co.uk",
        "user@localhost",
        "user@mailhost",
        "user@corp.local",
        "user@example.test",
        "_svc@mail_relay.internal",
        "user@eu--relay.corp",
        "user@relay-.corp",
        "user@10.0.0.25",
        "zoë@bücher.example",
        "user@xn--bcher-kva.example",
    ],
)
def test_public_and_internal_addresses_are_accepted(text):
    assert is_email_address(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "ana",
        "ana@",
        "ana..silva@example.com",
        "ana@example.com.",
        "ana@example.com\n",
        "ana@example.com, bo@example.com",
        "ana@bo@example.com",
        "Ana <ana@example.com>",
        '"ana"@example.com',
        "=?utf-8?q?bo?=@example.com",
        "{name}@example.com",
        "=1+1@example.com",
        "a" * 250 + "@example.com",
    ],
)
def test_anything_but_one_plain_address_is_rejected(text):
    assert not is_email_address(text)
