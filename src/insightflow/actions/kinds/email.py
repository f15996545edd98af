"""An email, or one email for each row. Without a mail server it is saved as a draft."""

import re
from collections.abc import Sequence
from email import policy
from email.header import Header
from email.message import EmailMessage
from email.utils import format_datetime, formataddr, parseaddr
from mimetypes import MimeTypes
from typing import Self

from pydantic import Field, field_validator, model_validator

from insightflow.actions.kinds.base import Attempt, Done, Export, Kind, Prepared
from insightflow.actions.outbox import Outbox
from insightflow.actions.smtp import SMTPClient
from insightflow.auth.addresses import is_email_address, validate_addresses
from insightflow.auth.callers import Caller
from insightflow.db.tables.base import now
from insightflow.errors import InvalidInput, TooLarge
from insightflow.schemas.actions import Preview, Strict
from insightflow.settings import Settings

PLACEHOLDER = re.compile(r"\{([^{}\n]+)\}")
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029]+")
MEDIA_TYPES = MimeTypes()  # Python's own table, without the system's


class Row(Strict):
    to: str
    values: dict[str, str] = Field({}, description="What stands for each {name} in the subject and body.")

    def fill_template(self, template: str) -> str:
        # A single pass, so that braces inside a value are not expanded.
        return PLACEHOLDER.sub(lambda match: self.values[match[1]], template)


class Email(Strict):
    to: list[str] = Field(min_length=1)
    cc: list[str] = Field([])
    bcc: list[str] = Field([], description="In the envelope only, so that no recipient sees them.")
    subject: str = Field(max_length=500)
    body: str
    attachments: list[Export] = Field([], max_length=10)
    each: list[Row] = Field([], description="One message for each of these rows whose address is in `to`.")

    @property
    def recipients(self) -> list[str]:
        return validate_addresses([*self.to, *self.cc, *self.bcc])

    @field_validator("to", "cc", "bcc")
    @classmethod
    def _validate_addresses(cls, addresses: list[str]) -> list[str]:
        return validate_addresses(addresses)

    @field_validator("subject")
    @classmethod
    def _validate_subject(cls, subject: str) -> str:
        if CONTROL_CHARACTERS.search(subject):
            raise ValueError("must be one line, with no control characters")
        return subject

    @model_validator(mode="after")
    def _validate_rows(self) -> Self:
        if not self.each:
            return self
        with_rows = {row.to.lower() for row in self.each}
        if missing := [address for address in self.to if address.lower() not in with_rows]:
            raise ValueError(f"`each` has no row for {missing[0]}")
        names = set(PLACEHOLDER.findall(f"{self.subject}\n{self.body}"))
        for row in self.each:
            if unknown := names - row.values.keys():
                raise ValueError(f"the row for {row.to} has no value for {{{min(unknown)}}}")
        return self


class EmailKind(Kind[Email]):
    name = "email"
    payload = Email

    def __init__(self, settings: Settings, outbox: Outbox) -> None:
        self._settings = settings
        self._outbox = outbox

    def _create_smtp_client(self) -> SMTPClient | None:
        """Read the setting on each call, because an admin can change it at runtime."""
        url = self._settings.smtp_url
        return SMTPClient(url.get_secret_value(), self._settings) if url else None

    def describe(self, payload: Email) -> str:
        return f"send the email to {_format_addresses(payload.to)}"

    def exports(self, payload: Email) -> Sequence[Export]:
        return payload.attachments

    def parts(self, payload: Email) -> Sequence[Email]:
        if not payload.each:
            return [payload]
        recipients = {address.lower(): address for address in payload.to}
        # Rows with the same recipient, subject and body produce one message.
        messages = dict.fromkeys(
            (
                recipients[row.to.lower()],
                CONTROL_CHARACTERS.sub(" ", row.fill_template(payload.subject)),
                row.fill_template(payload.body),
            )
            for row in payload.each
            if row.to.lower() in recipients
        )
        return [
            payload.model_copy(update={"to": [to], "subject": subject, "body": body, "each": []})
            for to, subject, body in messages
        ]

    def prepare(self, caller: Caller, payload: Email) -> Prepared:
        count = max(len(payload.to), len(payload.each)) + len(payload.cc) + len(payload.bcc)
        limit = self._settings.max_recipients
        if count > limit:
            raise TooLarge(f"That is {count:,} recipients, and one approval covers at most {limit:,}.")
        copies = {
            label: addresses for label, addresses in [("Cc", payload.cc), ("Bcc", payload.bcc)] if addresses
        }
        audience = "; ".join(
            [
                _format_addresses(payload.to),
                *(f"{label.lower()} {_format_addresses(addresses)}" for label, addresses in copies.items()),
            ]
        )
        preview = Preview(
            summary=f"Send an email to {audience}.",
            fields={
                "From": self._get_sender()[1],
                "To": ", ".join(payload.to),
                **{label: ", ".join(addresses) for label, addresses in copies.items()},
                "Subject": payload.subject,
            },
            text=payload.body,
        )
        if payload.each:
            preview.columns = ["to", "subject", "body"]
            preview.rows = [[part.to[0], part.subject, part.body] for part in self.parts(payload)]
            if len(preview.rows) > 1:
                preview.summary = f"Send {len(preview.rows)} separate emails, to {audience}."
            if copies:
                preview.warnings.append("Those in Cc and Bcc get a copy of every message.")
            if payload.attachments:
                preview.warnings.append("Every recipient gets the same attachments.")
        if self._create_smtp_client() is None:
            preview.warnings.append("While no mail server is set, email is saved as a draft and not sent.")
        return Prepared(preview)

    def execute(self, payload: Email, attempt: Attempt) -> Done:
        server, message = self._create_smtp_client(), self._compose_message(payload, attempt)
        if server is None:
            message["X-Unsent"] = "1"  # mail programs then open it ready to send
            if payload.bcc:  # only in a draft: a sent message has them in its envelope alone
                message["Bcc"] = ", ".join(payload.bcc)
            name = f"draft-{attempt.key}.eml"
            existing_digest = self._outbox.get_digest(attempt.caller, name)
            self._outbox.write_file(attempt.caller, name, message.as_bytes(), replacing=existing_digest)
            return Done(
                f"The email to {_format_addresses(payload.to)} was not sent, because no mail server is set. "
                f"It is saved in the outbox as {name}.",
                file=name,
            )
        refused = server.send_message(
            self._get_sender()[1], payload.recipients, message.as_bytes(), attempt.begin
        )
        sent = (
            f"Sent the email to {_format_addresses([to for to in payload.recipients if to not in refused])}."
        )
        return Done(" ".join([sent, *refused.values()]), is_partial=bool(refused))

    def summarize_results(self, done: Sequence[Done], parts: int) -> str:
        if parts == 1:
            return super().summarize_results(done, parts)
        drafts = sum(each.file is not None for each in done)
        sentences = [f"Sent {len(done) - drafts} of {parts} emails."] if drafts < len(done) else []
        if drafts:
            sentences.append(
                f"{drafts} of {parts} emails were not sent, because no mail server is set. "
                "They are saved in the outbox as drafts."
            )
        return " ".join(sentences)

    def _get_sender(self) -> tuple[str, str]:
        if not self._settings.mail_from:
            login = server.user if (server := self._create_smtp_client()) else ""
            return "InsightFlow", login if is_email_address(login) else "insightflow@localhost"
        name, address = parseaddr(self._settings.mail_from)
        if not is_email_address(address) or CONTROL_CHARACTERS.search(self._settings.mail_from):
            raise InvalidInput("The sender must look like a@example.com or Name <a@example.com>.")
        return name, address

    def _compose_message(self, email: Email, attempt: Attempt) -> EmailMessage:
        name, sender = self._get_sender()
        is_ascii = "".join([sender, *email.to, *email.cc]).isascii()
        message = EmailMessage(policy.SMTP.clone(utf8=not is_ascii, cte_type="7bit", refold_source="none"))
        message["From"] = formataddr((name, sender)) if sender.isascii() else sender
        message["To"] = ", ".join(email.to)
        if email.cc:
            message["Cc"] = ", ".join(email.cc)
        # Assigning would decode any encoded word in the text, and one of those can hold a line break.
        charset = "us-ascii" if email.subject.isascii() and "=?" not in email.subject else "utf-8"
        message.set_raw("Subject", Header(email.subject, charset, header_name="Subject").encode())
        message["Date"] = format_datetime(now())
        message.set_raw(
            "Message-ID", f"<{attempt.key}@{sender.partition('@')[2] if is_ascii else 'localhost'}>"
        )
        message.set_content(email.body)
        for export in email.attachments:
            main_type, subtype = _get_media_type(export.name).split("/")
            message.add_attachment(attempt.files[export.name], main_type, subtype, filename=export.name)
        return message


def _get_media_type(file_name: str) -> str:
    media_type, encoding = MEDIA_TYPES.guess_file_type(file_name)
    # MIME forbids base64 for message/* parts, and an attachment must arrive byte for byte.
    if media_type is None or encoding or media_type.startswith("message/"):
        return "application/octet-stream"
    return media_type


def _format_addresses(addresses: Sequence[str]) -> str:
    if len(addresses) > 4:
        return f"{', '.join(addresses[:3])} and {len(addresses) - 3} others"
    return ", ".join(addresses)
