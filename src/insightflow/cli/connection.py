"""Loads a command's settings and creates its client."""

import typer
from pydantic import ValidationError
from pydantic_settings import SettingsError

from insightflow.cli.local import LocalServer
from insightflow.client import Client
from insightflow.settings import Settings


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        messages = (
            f"INSIGHTFLOW_{'__'.join(map(str, detail['loc'])).upper()}: {detail['msg']}"
            for detail in error.errors()
        )
        raise typer.BadParameter(
            f"{'; '.join(messages)}. Correct it in the environment or in .env."
        ) from None
    except SettingsError as error:
        raise typer.BadParameter(f"{error}. A list or mapping is written as JSON.") from None


def get_demo_settings(settings: Settings) -> Settings:
    """Copy `settings` with the same models, but a separate home and no remote server, store or index."""
    overrides = {"url": None, "token": None, "database_url": None, "qdrant_url": None, "public_url": None}
    return settings.model_copy(update={"home": settings.home / "demo" / "home", **overrides})


def open_client(settings: Settings | None = None) -> Client:
    """Connect to INSIGHTFLOW_URL if set, otherwise to this home's server, starting it if necessary."""
    settings = settings or load_settings()
    if settings.url:
        return Client.from_settings(settings)
    return LocalServer(settings).get_client()
