"""Resolves the model's recipients. Each must be in the user's own words or in the admin's directory."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from email.utils import parseaddr

from insightflow.actions.directory import normalize_name
from insightflow.agents.executor.drafts import OWN_ADDRESS
from insightflow.agents.executor.errors import ClarificationNeeded, InvalidDraft
from insightflow.auth.addresses import is_email_address, validate_addresses
from insightflow.schemas.actions import Contact, Endpoint

WHO_QUESTION = "Who should get it? Give an email address, or a name from the address book."


@dataclass(frozen=True)
class RecipientResolver:
    contacts: Sequence[Contact]
    endpoints: Sequence[Endpoint]
    user_text: str
    own_address: str | None
    drafted_addresses: Sequence[str]  # those of the waiting drafts that the prompt shows

    def resolve_addresses(self, recipients: Sequence[str]) -> list[str]:
        return validate_addresses(
            address
            for recipient in recipients
            if recipient.strip()
            for address in self._resolve_recipient(recipient.strip())
        )

    def resolve_endpoint(self, name: str) -> str:
        matches = _match_name(name, self.endpoints)
        if len(matches) == 1:
            return matches[0].name
        if not self.endpoints:
            raise ClarificationNeeded(
                "No webhook has been named yet. An admin can do that with `insightflow webhooks add`."
            )
        raise ClarificationNeeded(
            f"Which webhook: {', '.join(each.name for each in matches or self.endpoints)}?"
        )

    def _resolve_recipient(self, recipient: str) -> list[str]:
        if "@" in recipient:
            return [self._verify_address(recipient)]
        if recipient.casefold() == OWN_ADDRESS:
            if not self.own_address:
                raise ClarificationNeeded("What is your email address?")
            return [self.own_address]
        matches = _match_name(recipient, self.contacts)
        if len(matches) > 1:
            raise ClarificationNeeded(
                f"By {recipient}, do you mean {' or '.join(each.name for each in matches)}?"
            )
        if matches:
            return matches[0].addresses
        raise ClarificationNeeded(f"I have no address for {recipient}. What is the email address?")

    def _verify_address(self, recipient: str) -> str:
        address = recipient if is_email_address(recipient) else parseaddr(recipient)[1]
        if not is_email_address(address):
            raise ClarificationNeeded(f"{recipient} is not an email address. {WHO_QUESTION}")
        if not (address in self.drafted_addresses or contains_address(self.user_text, address)):
            raise InvalidDraft(
                f"The user did not give the address {address}. Use the name or address that they gave.",
                WHO_QUESTION,
            )
        return address


def contains_address(text: str, address: str) -> bool:
    """Whether `address` is in `text` whole. Boundaries are ASCII, since some scripts have no spaces."""
    pattern = rf"(?<![\w+-])(?<!\w[.'&=%]){re.escape(address)}(?![\w-]|\.\w)"
    return re.search(pattern, text, re.ASCII | re.IGNORECASE) is not None


def _match_name[Entry: (Contact, Endpoint)](name: str, entries: Sequence[Entry]) -> list[Entry]:
    """The entry called `name`, or else those whose name begins with it: "Ana" for Ana Ruiz."""
    key = normalize_name(name)
    exact = [entry for entry in entries if normalize_name(entry.name) == key]
    return exact or [entry for entry in entries if normalize_name(entry.name).startswith(f"{key} ")]
