"""Encrypts an archive under a passphrase: a magic line, a salt for scrypt, and a Cobblestone-256 stream."""

import io
import os
from collections.abc import Buffer, Iterator
from contextlib import contextmanager
from hashlib import scrypt
from pathlib import Path
from typing import BinaryIO
from unicodedata import normalize

from cryptography.cobblestone import Cobblestone256Decryptor, Cobblestone256Encryptor
from cryptography.exceptions import InvalidTag

from insightflow.errors import InvalidInput

MIN_PASSPHRASE_LENGTH = 12
WRONG_PASSPHRASE = "That is not this backup's passphrase. Nothing was changed."

_MAGIC = b"InsightFlow encrypted backup 1\n"
_SALT_BYTES = 16
_STREAM_HEADER_BYTES = 56  # Cobblestone's own salt and key commitment
_CHUNK_BYTES = 2**20


def derive_key(passphrase: str, salt: bytes) -> bytes:
    return scrypt(normalize("NFC", passphrase).encode(), salt=salt, n=2**17, r=8, p=1, maxmem=2**28, dklen=32)


def is_encrypted(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


@contextmanager
def encrypt_stream(file: BinaryIO, passphrase: str) -> Iterator[BinaryIO]:
    if len(passphrase) < MIN_PASSPHRASE_LENGTH:
        raise InvalidInput(f"The passphrase needs at least {MIN_PASSPHRASE_LENGTH} characters.")
    salt = os.urandom(_SALT_BYTES)
    file.write(_MAGIC + salt)
    encryptor = Cobblestone256Encryptor(derive_key(passphrase, salt), _MAGIC)
    with io.BufferedWriter(_EncryptingWriter(file, encryptor)) as plaintext:
        yield plaintext
    file.write(encryptor.finalize())


@contextmanager
def decrypt_stream(file: BinaryIO, passphrase: str) -> Iterator[BinaryIO]:
    """Reads raise `InvalidTag` if `file` was changed, and at its end if it was truncated."""
    salt = file.read(len(_MAGIC) + _SALT_BYTES).removeprefix(_MAGIC)
    decryptor = Cobblestone256Decryptor(derive_key(passphrase, salt), _MAGIC)
    try:
        decryptor.update(file.read(_STREAM_HEADER_BYTES))
    except InvalidTag:
        raise InvalidInput(WRONG_PASSPHRASE) from None
    with io.BufferedReader(_DecryptingReader(file, decryptor)) as plaintext:
        yield plaintext


class _EncryptingWriter(io.RawIOBase):
    def __init__(self, file: BinaryIO, encryptor: Cobblestone256Encryptor) -> None:
        self._file, self._encryptor = file, encryptor

    def writable(self) -> bool:
        return True

    def write(self, data: Buffer) -> int:
        view = memoryview(data)
        self._file.write(self._encryptor.update(view))
        return view.nbytes


class _DecryptingReader(io.RawIOBase):
    def __init__(self, file: BinaryIO, decryptor: Cobblestone256Decryptor) -> None:
        self._file, self._decryptor = file, decryptor
        self._plaintext, self._is_finalized = io.BytesIO(), False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        while not (byte_count := self._plaintext.readinto(buffer)) and not self._is_finalized:
            chunk = self._file.read(_CHUNK_BYTES)
            self._is_finalized = not chunk
            self._plaintext = io.BytesIO(
                self._decryptor.update(chunk) if chunk else self._decryptor.finalize()
            )
        return byte_count
