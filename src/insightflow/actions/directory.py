"""The named recipients of actions: contacts and webhook endpoints. Admins manage both."""

import re
import unicodedata
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from secrets import token_bytes

import httpx2

from insightflow.actions.repository import configuration
from insightflow.auth.addresses import validate_addresses
from insightflow.auth.callers import Caller
from insightflow.auth.repository import audit
from insightflow.auth.secrets import Vault
from insightflow.db.store import Store
from insightflow.errors import InvalidInput, NotFound
from insightflow.schemas.actions import Contact, Endpoint


def normalize_name(name: str) -> str:
    """Remove case, accents and punctuation, so that `Ops-Alerts` equals `ops alerts`."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", letters.casefold()))


@dataclass(frozen=True)
class WebhookTarget:
    name: str
    origin: str
    url: str = field(repr=False)
    secret: str = field(repr=False)


class RecipientDirectory:
    def __init__(self, store: Store, vault: Vault) -> None:
        self._store = store
        self._vault = vault

    def list_contacts(self, caller: Caller) -> list[Contact]:
        with self._store.read() as connection:
            return configuration.list_contacts(connection, caller)

    def set_contact(self, caller: Caller, name: str, addresses: list[str]) -> Contact:
        caller.require_admin("change the address book")
        contact = Contact(name=name, addresses=validate_addresses(addresses))
        with self._store.write() as connection:
            configuration.upsert_contact(connection, self._store, _build_key(name), contact)
            audit.record_event(connection, caller.id, "contact_set", **contact.model_dump())
        return contact

    def remove_contact(self, caller: Caller, name: str) -> None:
        caller.require_admin("change the address book")
        with self._store.write() as connection:
            if not configuration.delete_contact(connection, normalize_name(name)):
                raise NotFound(f"No contact is named {name!r}.")
            audit.record_event(connection, caller.id, "contact_removed", name=name)

    def list_endpoints(self, caller: Caller) -> list[Endpoint]:
        with self._store.read() as connection:
            return configuration.list_endpoints(connection, caller)

    def set_endpoint(self, caller: Caller, name: str, url: str, secret: str | None = None) -> Endpoint:
        caller.require_admin("name a webhook endpoint")
        origin = _parse_origin(url)
        signing_key = _validate_secret(secret) if secret else f"whsec_{b64encode(token_bytes(32)).decode()}"
        row = configuration.EndpointRow(
            name, origin, self._vault.encrypt(url), self._vault.encrypt(signing_key)
        )
        with self._store.write() as connection:
            configuration.upsert_endpoint(connection, self._store, _build_key(name), row)
            audit.record_event(connection, caller.id, "webhook_set", name=name, origin=origin)
        return Endpoint(name=name, origin=origin, secret=None if secret else signing_key)

    def remove_endpoint(self, caller: Caller, name: str) -> None:
        caller.require_admin("remove a webhook endpoint")
        with self._store.write() as connection:
            if not configuration.delete_endpoint(connection, normalize_name(name)):
                raise NotFound(f"No webhook is named {name!r}.")
            audit.record_event(connection, caller.id, "webhook_removed", name=name)

    def get_target(self, name: str) -> WebhookTarget:
        """Return the endpoint with its URL and secret decrypted. It must not leave the process."""
        with self._store.read() as connection:
            row = configuration.find_endpoint(connection, normalize_name(name))
        if row is None:
            raise InvalidInput(
                f"No webhook is named {name!r}. An admin can name one with `insightflow webhooks add`."
            )
        decrypt = self._vault.decrypt
        return WebhookTarget(row.name, row.origin, decrypt(row.sealed_url), decrypt(row.sealed_secret))


def _build_key(name: str) -> str:
    """Validate a new `name` and return its lookup key."""
    key = normalize_name(name)
    if not (key and name.isprintable() and len(name) <= 100) or "@" in name or "/" in name:
        raise InvalidInput("A name needs a letter or digit, at most 100 characters, and no @ or /.")
    return key


def _parse_origin(url: str) -> str:
    error = InvalidInput("A webhook's URL must look like https://host/path.")
    try:
        parsed = httpx2.URL(url)
    except httpx2.InvalidURL:
        raise error from None
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise error
    return f"{parsed.scheme}://{parsed.netloc.decode()}"


def _validate_secret(secret: str) -> str:
    try:
        key = b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if not 24 <= len(key) <= 64:
        raise InvalidInput(
            "A webhook's secret is `whsec_` and 24 to 64 bytes in base64. Leave it out to have one made."
        )
    return secret
