"""Converts a connector's configuration from and to its stored form, and reads it from settings."""

from pydantic import ValidationError

from insightflow.auth.secrets import Vault
from insightflow.documents.connectors.repository import ConnectorRow
from insightflow.errors import InvalidInput
from insightflow.schemas.connectors import NewConnector
from insightflow.schemas.validation import describe_errors
from insightflow.settings import Settings


def validate_config(fields: dict[str, object]) -> NewConnector:
    try:
        return NewConnector.model_validate(fields)
    except ValidationError as error:
        raise InvalidInput(f"{'; '.join(describe_errors(error)).rstrip('.')}.") from None


def read_config_from_settings(settings: Settings, name: str) -> NewConnector:
    values = settings.connectors[name]
    secret = values.secret.get_secret_value() if values.secret else None
    return validate_config(values.model_dump(exclude_none=True) | {"name": name, "secret": secret})


def decrypt_config(row: ConnectorRow, vault: Vault, **changes: object) -> NewConnector:
    """With a new `secret` in `changes`, the stored one is not decrypted, since its key may be lost."""
    fields = {name: value for name, value in vars(row).items() if name in NewConnector.model_fields}
    if row.encrypted_secret and "secret" not in changes:
        fields["secret"] = vault.decrypt(row.encrypted_secret)
    return validate_config(fields | changes)


def encrypt_config(config: NewConnector, vault: Vault) -> dict[str, object]:
    """Returns the values of the `connectors` columns."""
    encrypted_secret = vault.encrypt(config.secret) if config.secret else None
    return config.model_dump(exclude={"secret"}) | {"encrypted_secret": encrypted_secret}
