"""The settings reference."""

import json

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from insightflow.settings import Settings

INTRODUCTION = """# Settings

Each setting is an environment variable whose name begins with `INSIGHTFLOW_`. Failing that, it is read from a
`.env` file in the current directory, and then from [what an admin saved](api.md#saved-settings)
in the web app. Lists and mappings are written as JSON.
"""
TITLES = {"sso": "Single sign-on"}


def render_section(title, fields):
    lines = [f"\n## {title}\n", "| `INSIGHTFLOW_…` | Default | Meaning |", "|---|---|---|"]
    for name, field in fields.items():
        assert field.description, f"The setting {name} has no description."
        value = None if field.default_factory else to_jsonable_python(field.default)
        text = (
            "" if value in (None, [], {}) else f"`{value if isinstance(value, str) else json.dumps(value)}`"
        )
        description = field.description.replace("|", "\\|")
        lines.append(f"| `{name.upper()}` | {text} | {description} |")
    return "\n".join(lines) + "\n"


def render_settings_page():
    groups = [base for base in Settings.__bases__ if base.__bases__ == (BaseModel,) and base.model_fields]
    grouped = {name for group in groups for name in group.model_fields}
    ungrouped = {name: field for name, field in Settings.model_fields.items() if name not in grouped}
    modules = {group.__module__.rpartition(".")[2]: group.model_fields for group in groups}
    titled = [(TITLES.get(module, module.capitalize()), fields) for module, fields in modules.items()]
    return INTRODUCTION + "".join(render_section(*part) for part in [("Home and server", ungrouped), *titled])
