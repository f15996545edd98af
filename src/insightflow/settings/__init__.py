"""Every setting and limit, read from INSIGHTFLOW_* variables and then from `.env`.

What an admin has saved comes after both: see `insightflow.auth.saved_settings`.
"""

from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from insightflow.settings.actions import ActionSettings
from insightflow.settings.databases import DatabaseSettings
from insightflow.settings.documents import DocumentSettings
from insightflow.settings.models import ModelSettings
from insightflow.settings.operations import OperationSettings
from insightflow.settings.people import PeopleSettings
from insightflow.settings.research import ResearchSettings
from insightflow.settings.sso import SsoSettings
from insightflow.settings.turns import TurnSettings


class Settings(
    ModelSettings,
    TurnSettings,
    DatabaseSettings,
    DocumentSettings,
    ActionSettings,
    ResearchSettings,
    PeopleSettings,
    SsoSettings,
    OperationSettings,
    BaseSettings,
):
    model_config = SettingsConfigDict(
        env_prefix="INSIGHTFLOW_",
        env_file=".env",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="ignore",
        hide_input_in_errors=True,
    )

    home: Path = Field(
        default_factory=lambda: user_data_path("insightflow"), description="The data directory."
    )
    database_url: SecretStr | None = Field(
        None, description="A PostgreSQL database for InsightFlow's own records. Unset: SQLite in the home."
    )
    url: str | None = Field(None, description="A remote server for the CLI and the client.")
    token: SecretStr | None = Field(None, description="The bearer token for that server.")
    idle_seconds: float = Field(900, gt=0, description="How long a background server waits before it exits.")

    @field_validator("home")
    @classmethod
    def _resolve_home(cls, home: Path) -> Path:
        return home.expanduser().resolve()
