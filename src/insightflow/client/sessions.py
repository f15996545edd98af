"""Browser sessions, sign-in links and the caller's password."""

from insightflow.client.transport import Resource, build_path
from insightflow.schemas.sessions import PasswordChange, Session, SignedIn, SignInLink


class Sessions(Resource):
    def current(self) -> Session:
        return self._transport.fetch(Session, "GET", "session")

    def link(self) -> SignInLink:
        return self._transport.fetch(SignInLink, "POST", "session/links")

    def change_password(self, password: str, *, current: str = "") -> None:
        change = PasswordChange.model_construct(current=current, password=password)
        self._transport.send("PUT", "account/password", body=change)

    def revoke(self, sign_in_id: str) -> None:
        self._transport.send("DELETE", build_path("sign-ins", sign_in_id))

    def list(self, person: str | None = None) -> list[SignedIn]:
        return self._transport.fetch(list[SignedIn], "GET", "sign-ins", params={"person": person})
