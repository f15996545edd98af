"""Settings saved by an admin. They override the defaults; the environment and `.env` override them.

They are stored in a file in the home directory, so that commands can read them without opening the store.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations
from typing import Any

from pydantic import SecretStr, ValidationError
from pydantic.fields import FieldInfo

from insightflow.auth.secrets import Vault
from insightflow.db.home import write_atomically
from insightflow.errors import InvalidInput, Unavailable
from insightflow.schemas.configuration import Value
from insightflow.schemas.validation import describe_errors
from insightflow.settings import Settings
from insightflow.settings.models import AGENTS, AgentModel
from insightflow.settings.sso import SsoSettings


@dataclass(frozen=True)
class ProviderSettingNames:
    """The names of the settings that hold a model's name, URL and API key."""

    model: str
    url: str
    key: str


PROVIDER_SETTING_NAMES: dict[str | None, ProviderSettingNames] = {
    None: ProviderSettingNames("model", "model_url", "model_api_key"),
    **{
        agent: ProviderSettingNames(*(f"agents.{agent}.{part}" for part in ("model", "url", "api_key")))
        for agent in AGENTS
    },
}
_TOP_LEVEL_NAMES = (
    "model",
    "model_url",
    "model_api_key",
    "web_search",
    "searxng_url",
    "tavily_api_key",
    "smtp_url",
    "mail_from",
    *SsoSettings.model_fields,
)
SAVABLE_FIELDS: dict[str, FieldInfo] = {name: Settings.model_fields[name] for name in _TOP_LEVEL_NAMES} | {
    f"agents.{agent}.{name}": field for agent in AGENTS for name, field in AgentModel.model_fields.items()
}


def is_secret(name: str) -> bool:
    return bool(SAVABLE_FIELDS[name].annotation == SecretStr | None)


def list_changed_names(before: Mapping[str, Value], after: Mapping[str, Value]) -> list[str]:
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))


class SavedSettings:
    def __init__(self, base_settings: Settings) -> None:
        self._base_settings, self._path = base_settings, base_settings.home / "settings.json"
        self._applied_values: dict[str, Value] = {}
        self.in_environment = base_settings.model_fields_set | {
            f"agents.{agent}.{name}"
            for agent, agent_model in base_settings.agents.items()
            for name in agent_model.model_fields_set
        }
        overridden_by = {name: name for name in self.in_environment}
        # A saved URL or key belongs to the saved model, and must not apply to a model set by a variable.
        for provider in PROVIDER_SETTING_NAMES.values():
            if overrides := [name for name in (provider.model, provider.url) if name in self.in_environment]:
                fixed = (provider.url, provider.key) if overrides[0] == provider.model else (provider.key,)
                overridden_by = dict.fromkeys(fixed, overrides[0]) | overridden_by
        # A client secret must reach only the issuer that it was set with.
        for name, other in permutations(("oidc_issuer", "oidc_client_secret")):
            if name in self.in_environment:
                overridden_by.setdefault(other, name)
        self.fixed_by = {
            name: f"INSIGHTFLOW_{variable.upper().replace('.', '__')}"
            for name, variable in overridden_by.items()
        }

    def read_values(self) -> dict[str, Value]:
        if not self._path.exists():
            return {}
        vault = Vault(self._base_settings.home)
        try:
            stored = dict(json.loads(self._path.read_bytes()))
            return {
                name: vault.decrypt(value) if is_secret(name) else value for name, value in stored.items()
            }
        except ValueError, TypeError, KeyError:
            raise self._build_load_error("It is damaged.") from None
        except Unavailable:
            raise self._build_load_error("Its keys were encrypted with another secret.key.") from None

    def write_values(self, values: Mapping[str, Value]) -> None:
        vault = Vault(self._base_settings.home)
        stored = {
            name: vault.encrypt(str(value)) if is_secret(name) else value for name, value in values.items()
        }
        write_atomically(self._path, json.dumps(stored, indent=2).encode())

    def load_settings(self) -> Settings:
        """Returns the effective settings."""
        values = self.read_values()
        try:
            settings = self.apply_values(values)
        except InvalidInput as error:
            raise self._build_load_error(error.message) from None
        self._applied_values = values
        return settings

    def poll_changes(self) -> dict[str, object]:
        """Returns the fields that any process changed since the last `poll_changes` or `load_settings`."""
        before, settings = self._applied_values, self.load_settings()
        fields = {name.partition(".")[0] for name in list_changed_names(before, self._applied_values)}
        return {name: getattr(settings, name) for name in fields}

    def apply_values(self, values: Mapping[str, Value]) -> Settings:
        """Returns the effective settings that saving `values` would produce."""
        fields: dict[str, Any] = dict(self._base_settings)
        agents = fields["agents"] = {
            agent: dict(agent_model) for agent, agent_model in self._base_settings.agents.items()
        }
        usable = {name: value for name, value in values.items() if name not in self.fixed_by}
        if not usable:
            return self._base_settings.model_copy()
        for name, value in usable.items():
            *agent, part = name.split(".")
            (agents.setdefault(agent[1], {}) if agent else fields)[part] = value
        try:
            return _SettingsWithoutEnvironment(**fields)
        except ValidationError as error:
            raise InvalidInput(f"{'; '.join(describe_errors(error))}.") from None

    def _build_load_error(self, reason: str) -> Unavailable:
        return Unavailable(
            f"The saved settings in {self._path} cannot be used. {reason} Fix the file, or delete it."
        )


class _SettingsWithoutEnvironment(Settings):
    """Validates its arguments without reading environment variables."""

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[Any, ...]:
        return (sources["init_settings"],)
