from argon2 import PasswordHasher

from insightflow.auth.passwords import PasswordService


def test_a_password_is_stored_as_a_salted_argon2id_hash(monkeypatch):
    # Reverts the cheap parameters that tests/conftest.py sets.
    monkeypatch.setattr("insightflow.auth.passwords.PasswordHasher", PasswordHasher)
    passwords = PasswordService()
    hashed = passwords.hash_password("four plain words together")
    assert hashed.startswith("$argon2id$v=19$m=65536,t=3,")
    assert hashed != passwords.hash_password("four plain words together")
