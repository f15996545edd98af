"""The dashboard, saved settings and connection tests."""

from insightflow.client.transport import Resource, build_path
from insightflow.schemas.actions import Action
from insightflow.schemas.configuration import (
    Configuration,
    MailTrial,
    SettingChanges,
    Value,
)
from insightflow.schemas.dashboard import CallFilter, Dashboard, ModelCall
from insightflow.schemas.databases import ConnectionTrial, Reached
from insightflow.schemas.models import Diagnosis


class Admin(Resource):
    def dashboard(self, *, days: int = 7, utc_offset: int = 0) -> Dashboard:
        return self._transport.fetch(
            Dashboard, "GET", "dashboard", params={"days": days, "utc_offset": utc_offset}
        )

    def calls(self, wanted: CallFilter | None = None) -> list[ModelCall]:
        """One page. Pass its last id as `before` for the next."""
        return self._transport.fetch(list[ModelCall], "GET", "calls", params=dict(wanted or ()))

    def settings(self) -> Configuration:
        return self._transport.fetch(Configuration, "GET", "settings")

    def save_settings(self, values: dict[str, Value]) -> Configuration:
        return self._transport.fetch(Configuration, "PATCH", "settings", SettingChanges(values=values))

    def test_connection(self, trial: ConnectionTrial) -> Reached:
        return self._transport.fetch(Reached, "POST", "sources/test", trial)

    def test_mail(self, to: str) -> Action:
        return self._transport.fetch(Action, "POST", "mail/test", MailTrial(to=to))

    def test_webhook(self, name: str) -> Action:
        return self._transport.fetch(Action, "POST", build_path("webhooks", name, "test"))

    def doctor(self) -> Diagnosis:
        return self._transport.fetch(Diagnosis, "POST", "doctor")
