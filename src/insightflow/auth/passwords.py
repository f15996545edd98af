"""Argon2id hashes of passwords."""

from threading import BoundedSemaphore
from unicodedata import normalize

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError


class PasswordService:
    def __init__(self) -> None:
        self._hasher = PasswordHasher()
        # Each hash allocates 64 MB, so concurrency is limited.
        self._semaphore = BoundedSemaphore(2)

    def hash_password(self, password: str) -> str:
        with self._semaphore:
            return self._hasher.hash(_normalize_password(password))

    def verify_password(self, password_hash: str | None, password: str) -> bool:
        if password_hash is None:
            # Constant time, so that latency does not reveal which accounts exist.
            self.hash_password(password)
            return False
        with self._semaphore:
            try:
                return self._hasher.verify(password_hash, _normalize_password(password))
            except VerifyMismatchError:
                return False


def _normalize_password(password: str) -> str:
    """Input methods differ in whether `é` is one code point or two."""
    return normalize("NFKC", password)
