"""`insightflow doctor`."""

import typer

from insightflow.admin.diagnostics import build_diagnosis, run_checks
from insightflow.auth.saved_settings import SavedSettings
from insightflow.cli.connection import load_settings
from insightflow.cli.options import JsonOption
from insightflow.cli.output import build_text, console, error_console, print_result
from insightflow.schemas.models import Check

_STATUS_STYLES = {"ok": "green", "note": "yellow", "fault": "bold red"}


def run_doctor(as_json: JsonOption = False) -> None:
    """Check each part, measure the model's speed, and name the remedy for each failure."""
    checks = []
    for check in run_checks(SavedSettings(load_settings()).load_settings()):
        checks.append(check)
        (error_console if as_json else console).print(_render_check(check), soft_wrap=True)
    diagnosis = build_diagnosis(checks)
    print_result(diagnosis, as_json)
    if not diagnosis.ok:
        raise typer.Exit(1)


def _render_check(check: Check) -> object:
    remedy = f"\n{'':7}Remedy: {check.remedy}" if check.remedy else ""
    status = build_text("").append(f"{check.status:7}", _STATUS_STYLES[check.status])
    return status.append(build_text(f"{check.name}: ", "bold")).append(build_text(check.detail + remedy))
