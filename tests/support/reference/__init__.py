"""Generates the reference pages from the code. A test fails when one is stale."""

from pathlib import Path

from tests.support.reference.client import render_client_page
from tests.support.reference.commands import render_commands_page
from tests.support.reference.limits import render_limits_page
from tests.support.reference.settings import render_settings_page

DOCS = Path(__file__).parents[3] / "docs"
GENERATED = {
    "settings.md": render_settings_page,
    "commands.md": render_commands_page,
    "limits.md": render_limits_page,
    "python-client.md": render_client_page,
}
