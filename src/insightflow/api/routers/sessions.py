"""Browser sessions, sign-in links, passwords and single sign-on."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response

from insightflow.api.context import API_PREFIX, CallerDep, Services, ServicesDep
from insightflow.auth.sessions import BrowserInfo
from insightflow.auth.sso.service import FLOW_LIFETIME
from insightflow.errors import Refused
from insightflow.schemas.people import Colleague
from insightflow.schemas.sessions import (
    Acceptance,
    InvitationCode,
    PasswordChange,
    PasswordSignIn,
    Session,
    SignedIn,
    SignIn,
    SignInLink,
    SsoCallback,
    SsoRedirect,
)

router = APIRouter(tags=["session"])


async def _get_browser(services: ServicesDep, request: Request) -> BrowserInfo:
    # Behind a trusted proxy, Uvicorn has put the forwarded address here.
    address = request.client.host if request.client else ""
    cookie = request.cookies.get(services.sessions.cookie_name, "")
    return BrowserInfo(request.headers.get("user-agent", ""), address[:100], cookie)


BrowserDep = Annotated[BrowserInfo, Depends(_get_browser)]


def _get_cookie_attributes(request: Request) -> dict[str, Any]:
    # Behind a TLS-terminating proxy, Origin has the scheme even if the proxy does not forward it.
    secure = request.headers.get("origin", str(request.url)).startswith("https:")
    return {"path": API_PREFIX, "httponly": True, "samesite": "strict", "secure": secure}


def _set_session_cookie(services: Services, cookie: str, request: Request, response: Response) -> Session:
    sessions = services.sessions
    seconds = int(sessions.lifetime.total_seconds())
    response.set_cookie(sessions.cookie_name, cookie, max_age=seconds, **_get_cookie_attributes(request))
    return sessions.describe_session(sessions.authenticate_cookie(cookie))


@router.get("/session")
def get_session(services: ServicesDep, request: Request) -> Session:
    """Who is calling, if anyone. An open tab asks every minute, which keeps a background server running."""
    return services.sessions.describe_session(request.state.caller)


@router.post("/session")
def sign_in(
    services: ServicesDep,
    body: SignIn | PasswordSignIn,
    browser: BrowserDep,
    request: Request,
    response: Response,
) -> Session:
    """Exchange a link's code, or a password, for a cookie. 429 after too many wrong passwords."""
    if isinstance(body, SignIn):
        cookie = services.sessions.sign_in_with_link(body.code, browser)
    else:
        cookie = services.sessions.sign_in_with_password(body.email, body.password, browser)
    return _set_session_cookie(services, cookie, request, response)


@router.post("/session/sso")
def start_sso(services: ServicesDep, request: Request, response: Response) -> SsoRedirect:
    """Start single sign-on. A cookie binds the flow to this browser."""
    url, cookie = services.sso.start_sign_in(str(request.base_url))
    seconds = int(FLOW_LIFETIME.total_seconds())
    response.set_cookie(services.sso.cookie_name, cookie, max_age=seconds, **_get_cookie_attributes(request))
    return SsoRedirect(url=url)


@router.post("/session/sso/callback")
def complete_sso(
    services: ServicesDep, body: SsoCallback, browser: BrowserDep, request: Request, response: Response
) -> Session:
    """Exchange the identity provider's code for a session cookie."""
    cookie = services.sso.complete_sign_in(body, request.cookies.get(services.sso.cookie_name, ""), browser)
    services.actions.withdraw_unauthorized_actions()  # the claims may have changed a role or a group
    response.delete_cookie(services.sso.cookie_name, **_get_cookie_attributes(request))
    return _set_session_cookie(services, cookie, request, response)


@router.delete("/session", status_code=204)
def sign_out(
    services: ServicesDep, caller: CallerDep, browser: BrowserDep, request: Request, response: Response
) -> None:
    services.sessions.sign_out(browser.cookie)
    response.delete_cookie(services.sessions.cookie_name, **_get_cookie_attributes(request))


@router.post("/session/links", status_code=201)
def make_link(services: ServicesDep, caller: CallerDep, request: Request) -> SignInLink:
    """A link that signs a browser in as the holder of this token."""
    if "authorization" not in request.headers:
        raise Refused("A sign-in link is made with a token. Run `insightflow open`.")
    return services.sessions.create_sign_in_link(caller, str(request.base_url))


@router.post("/session/invitation")
def read_invitation(services: ServicesDep, body: InvitationCode) -> Colleague:
    """Whom an invitation or reset link is for. This does not use it up."""
    return services.sessions.get_invited_user(body.code)


@router.post("/session/password")
def accept_invitation(
    services: ServicesDep, body: Acceptance, browser: BrowserDep, request: Request, response: Response
) -> Session:
    """Use an invitation or reset link up: choose a password, and be signed in."""
    return _set_session_cookie(
        services, services.sessions.sign_in_with_invitation(body, browser), request, response
    )


@router.put("/account/password", status_code=204)
def change_password(
    services: ServicesDep, caller: CallerDep, change: PasswordChange, browser: BrowserDep
) -> None:
    """Your other browsers are signed out. Your tokens stay."""
    services.sessions.change_password(caller, change, browser)


@router.get("/sign-ins")
def list_sign_ins(services: ServicesDep, caller: CallerDep, person: str | None = None) -> list[SignedIn]:
    """Your own, newest first. An admin can name another `person`."""
    return services.sessions.list_sessions(caller, person)


@router.delete("/sign-ins/{sign_in_id}", status_code=204)
def revoke_sign_in(services: ServicesDep, caller: CallerDep, sign_in_id: str) -> None:
    services.sessions.revoke_session(caller, sign_in_id)
