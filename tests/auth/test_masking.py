import pytest

from insightflow.auth.masking import mask_sensitive_values

MASKED = [
    ("Refund 4111 1111 1111 1111.", "Refund [card number]."),
    ("4111-1111-1111-1111, 378282246310005", "[card number], [card number]"),
    ("order 2231 5555 5555 5555 4444 12 29", "order 2231 [card number] 12 29"),
    ("3782 822463 10005", "[card number]"),
    ("卡号4111111111111111是谁的", "卡号[card number]是谁的"),
    ("card-4111111111111111", "card-[card number]"),
    ("Who has 078-05-1120?", "Who has [national id]?"),
    ("SSN: 078051120", "SSN: [national id]"),
    ("AB 12 34 56 C", "[national id]"),
    ("11010519491231002X and 12345678Z", "[national id] and [national id]"),
    ("passport number is X1234567", "passport number is [national id]"),
    ("postgresql://app:p@ss@db/sales", "postgresql://app:[secret]@db/sales"),
    ("Authorization: Bearer abc123def456ghi", "Authorization: Bearer [secret]"),
    ("GET /?token=abcdef&page=2", "GET /?token=[secret]&page=2"),
    ('{"api_key": "two words"}', '{"api_key": [secret]}'),
    ("DB_PASSWORD=letmein", "DB_PASSWORD=[secret]"),
    ("my password for the portal is hunter2 ok", "my password for the portal is [secret] ok"),
    ("log in with password hunter2", "log in with password [secret]"),
    ("why does sk-" + "a1B2" * 6 + " fail", "why does sk-[secret] fail"),
    ("AKIA" + "A1" * 8, "[secret]"),
    ("key -----BEGIN RSA PRIVATE KEY-----\nabc\ndef", "key [secret]"),
]

UNTOUCHED = [
    "Order 4111 1111 1111 1112",
    "Compare 2021 2022 2023 2024 2025 2026 2027 2028 2029",
    "0.4111111111111111 at 1767225600000",
    "turn 41111111-1111-1111-a111-111111111111",
    "Call 555-867-5309 about INV-2024-0017 on 2026-01-04",
    "What to do if my password is wrong?",
    "Who is the bearer responsible for it?",
    "prompt_tokens=120 shipping: express",
    "Write to ana@example.com about https://example.com:8443/a@b",
]


@pytest.mark.parametrize(("text", "masked"), MASKED)
def test_a_sensitive_value_is_replaced_by_its_label(text, masked):
    assert mask_sensitive_values(text) == masked
    assert mask_sensitive_values(masked) == masked


@pytest.mark.parametrize("text", UNTOUCHED)
def test_ordinary_numbers_and_words_are_not_masked(text):
    assert mask_sensitive_values(text) == text
