"""Encrypts stored passwords with `secret.key` from the home directory."""

from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken

from insightflow.db.home import read_or_create
from insightflow.errors import Unavailable


class Vault:
    def __init__(self, home: Path) -> None:
        self._path = home / "secret.key"
        self._fernet = Fernet(read_or_create(self._path, Fernet.generate_key))

    def encrypt(self, text: str) -> str:
        return self._fernet.encrypt(text.encode()).decode()

    def decrypt(self, ciphertext: str) -> str:
        try:
            return self._fernet.decrypt(ciphertext).decode()
        except InvalidToken:
            raise Unavailable(
                f"A stored password was encrypted with another key than {self._path}. "
                "Enter it again. If you replaced that file, put it back."
            ) from None
