"""The identity that every service method receives as `caller`."""

from dataclasses import dataclass, field

from insightflow.errors import Refused
from insightflow.schemas.people import Role, TokenScope


@dataclass(frozen=True)
class Caller:
    id: str
    is_admin: bool = False
    is_approver: bool = False
    # False when a stored job's user has since been disabled or removed.
    is_active: bool = True
    name: str = field(default="", compare=False)
    email: str | None = field(default=None, compare=False)
    scopes: frozenset[TokenScope] = frozenset({"full"})
    # The session cookie or API token that authenticated the request.
    credential_id: str | None = field(default=None, compare=False)

    @property
    def role(self) -> Role:
        return "admin" if self.is_admin else "approver" if self.is_approver else "member"

    def require_admin(self, operation: str) -> None:
        if not self.is_admin:
            raise Refused(f"Only an admin can {operation}.")

    def require_scope(self, scope: TokenScope) -> None:
        """A scope only restricts a token. It never adds to the permissions of the token's user."""
        if self.scopes.isdisjoint({scope, "full"}):
            raise Refused(f"This token lacks the scope `{scope}`. Make one that has it.")


OWNER = Caller("owner", is_admin=True, name="Owner")
