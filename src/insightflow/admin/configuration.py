"""Shows and saves the settings that an admin may change while the server runs."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from email.utils import parseaddr
from threading import Lock
from typing import Any, Literal, get_args, get_origin

from pydantic_core import to_jsonable_python

from insightflow.auth.addresses import is_email_address
from insightflow.auth.callers import Caller
from insightflow.auth.repository import audit
from insightflow.auth.saved_settings import (
    PROVIDER_SETTING_NAMES,
    SAVABLE_FIELDS,
    SavedSettings,
    is_secret,
    list_changed_names,
)
from insightflow.db.store import Store
from insightflow.errors import Conflict, InvalidInput
from insightflow.llm.gateway import LLMGateway
from insightflow.llm.targets import parse_target
from insightflow.network import is_http_url
from insightflow.schemas.configuration import Configuration, Setting, Value
from insightflow.settings import Settings
from insightflow.settings.models import AGENTS, AgentModel

_MAX_VALUE_LENGTH = 4000
_SAVED_SIGNAL = "settings"


class ConfigurationService:
    def __init__(self, settings: Settings, saved: SavedSettings, store: Store, models: LLMGateway) -> None:
        self._settings, self._saved, self._store, self._models = settings, saved, store, models
        self._reload_lock = Lock()

    @contextmanager
    def watch_saved_settings(self) -> Iterator[None]:
        """While open, applies the settings that any process saves."""
        with self._store.signals.listen(_SAVED_SIGNAL, self._reload_settings):
            self._reload_settings()
            yield

    def get_configuration(self, caller: Caller) -> Configuration:
        caller.require_admin("see the settings")
        self._reload_settings()
        fixed_by = self._saved.fixed_by
        explicit_names = self._saved.in_environment | (self._saved.read_values().keys() - fixed_by.keys())
        settings = [
            Setting(
                name=name,
                description=field.description or "",
                value=None if is_secret(name) else _to_display_value(_get_value(self._settings, name)),
                secret=is_secret(name),
                is_set=name in explicit_names,
                fixed_by=fixed_by.get(name),
                choices=list(get_args(field.annotation)) if get_origin(field.annotation) is Literal else [],
            )
            for name, field in SAVABLE_FIELDS.items()
        ]
        return Configuration(agents=list(AGENTS), settings=settings)

    def save_settings(self, caller: Caller, changes: Mapping[str, Value]) -> Configuration:
        caller.require_admin("change the settings")
        changes = {name: self._validate_value(name, value) for name, value in changes.items()}
        with self._store.locks.acquire("save settings"):
            before = self._saved.read_values()
            after = _merge_changes(before, changes)
            _check_models(self._saved.apply_values(after), changes)
            if changed := list_changed_names(before, after):
                with self._store.write(signal=_SAVED_SIGNAL) as connection:
                    audit.record_event(connection, caller.id, "settings_changed", names=[*changed])
                    self._saved.write_values(after)
        return self.get_configuration(caller)

    def _reload_settings(self) -> None:
        with self._reload_lock:
            if changes := self._saved.poll_changes():
                # All services share this object. A single update keeps them from seeing a partial change.
                vars(self._settings).update(changes)
                self._models.reload_settings()

    def _validate_value(self, name: str, value: Value) -> Value:
        if name not in SAVABLE_FIELDS:
            raise InvalidInput(
                "One of the names is not a setting that can be saved. GET settings lists them."
            )
        if variable := self._saved.fixed_by.get(name):
            raise Conflict(
                f"{name} is decided by {variable}. Change that, or unset it and restart the server."
            )
        if not isinstance(value, str):
            return value
        value = value.strip()
        if not value.isprintable() or len(value) > _MAX_VALUE_LENGTH:
            raise InvalidInput(f"{name} must be one line of at most {_MAX_VALUE_LENGTH:,} characters.")
        if value and name.endswith("api_key") and not value.isascii():
            raise InvalidInput(f"{name} holds a character that no key has. Copy it again.")
        if value and name.endswith("url") and not is_secret(name) and not is_http_url(value):
            raise InvalidInput(f"{name} must look like http://host:port, with no password in it.")
        if value and name == "mail_from" and not is_email_address(parseaddr(value)[1]):
            raise InvalidInput("mail_from must be an address, such as reports@example.com.")
        return value or None


def _merge_changes(before: dict[str, Value], changes: Mapping[str, Value]) -> dict[str, Value]:
    after = before | dict(changes)
    for provider in PROVIDER_SETTING_NAMES.values():
        kinds = {str(values.get(provider.model) or "").partition(":")[0] for values in (before, after)}
        if len(kinds) > 1 and provider.url not in changes:
            after[provider.url] = None
        # Otherwise an admin could send a write-only key to a server that they control.
        is_redirected = len(kinds) > 1 or before.get(provider.url) != after.get(provider.url)
        if is_redirected and provider.key not in changes:
            after[provider.key] = None
    if before.get("oidc_issuer") != after.get("oidc_issuer") and "oidc_client_secret" not in changes:
        after["oidc_client_secret"] = None
    return {name: value for name, value in after.items() if value is not None}


def _check_models(settings: Settings, changes: Mapping[str, Value]) -> None:
    """Validates each model's provider, URL and key. It does not connect: `GET models` does that."""
    if not any(name.startswith(("model", "agents")) for name in changes):
        return
    for agent_model in (AgentModel(), *settings.agents.values()):
        if model := agent_model.model or settings.model:
            parse_target(settings, model, agent_model.url, agent_model.api_key)


def _get_value(settings: Settings, name: str) -> Any:
    *agent, part = name.split(".")
    return getattr(settings.agents.get(agent[1], AgentModel()) if agent else settings, part)


def _to_display_value(value: Any) -> Value:
    """Strips credentials, which a URL from the environment may contain."""
    json_value: Value = to_jsonable_python(value)
    return re.sub(r"://[^/]*@", "://", json_value) if isinstance(json_value, str) else json_value
