"""The home's two key files. Only `secret.key` is restored, and only an encrypted backup contains it."""

import json
from base64 import urlsafe_b64encode
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken

from insightflow.db.backups.encryption import WRONG_PASSPHRASE, derive_key
from insightflow.errors import InvalidInput

SECRET_KEY, TOKEN = KEY_FILES = ("secret.key", "token")

Keys = dict[str, str]  # by file name


def read_keys(directory: Path) -> Keys:
    keys = {}
    for name in KEY_FILES:
        with suppress(FileNotFoundError, PermissionError, NotADirectoryError):
            keys[name] = (directory / name).read_text().strip()
    return keys


def hash_keys(keys: Keys) -> dict[str, str]:
    return {name: sha256(key.encode()).hexdigest() for name, key in keys.items()}


def decrypt_locked_keys(locked_keys: str, passphrase: str) -> Keys:
    """Version 0.1.0 encrypted only the keys, into the manifest's `locked_keys`."""
    salt, _, ciphertext = locked_keys.partition(":")
    cipher = Fernet(urlsafe_b64encode(derive_key(passphrase, salt.encode())))
    try:
        keys: Keys = json.loads(cipher.decrypt(ciphertext))
    except InvalidToken:
        raise InvalidInput(WRONG_PASSPHRASE) from None
    return keys
