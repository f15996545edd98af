"""Puts the web app into a wheel, so that an installed InsightFlow needs no Node.js."""

from pathlib import Path
from runpy import run_path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

bundle = run_path(str(Path(__file__).parent / "web/bundle.py"))


class WebApp(BuildHookInterface):
    def dependencies(self) -> list[str]:
        return [] if bundle["machine_has_node"]() else [bundle["NODE_PACKAGE"]]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # scripts/web builds it, on demand
            return
        bundle["build_bundle"]()
        build_data["artifacts"].append("/src/insightflow/api/static")
