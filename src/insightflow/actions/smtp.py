"""Sends one message over SMTP, and distinguishes a failure from an unknown outcome."""

import smtplib
import ssl
from base64 import b64encode
from collections.abc import Callable
from contextlib import closing, suppress
from urllib.parse import unquote, urlsplit

from insightflow.actions.kinds.base import Uncertain
from insightflow.errors import InsightFlowError, Refused, Unavailable
from insightflow.network import is_loopback
from insightflow.settings import Settings


class SMTPClient:
    def __init__(self, url: str, settings: Settings) -> None:
        parts = urlsplit(url)
        self._host = parts.hostname or ""
        self._implicit_tls = parts.scheme == "smtps"
        self._port = parts.port or (465 if self._implicit_tls else 587 if parts.username else 25)
        self.user = unquote(parts.username or "")
        self._password = unquote(parts.password or "")
        self._settings = settings

    def send_message(
        self, sender: str, recipients: list[str], message: bytes, begin: Callable[[], None]
    ) -> dict[str, str]:
        """Return the server's error for each rejected recipient. Raise if it rejects all of them."""
        try:
            with closing(self._open_connection()) as server:
                self._start_session(server)
                refused = _send_envelope(server, sender, recipients)
                begin()
                _send_data(server, message)
                return refused
        except smtplib.SMTPAuthenticationError as error:
            raise _build_error(
                error.smtp_code, error.smtp_error, "the login's user name or password"
            ) from error
        except smtplib.SMTPResponseException as error:
            raise _build_error(error.smtp_code, error.smtp_error, "the message") from error
        except ssl.SSLCertVerificationError as error:
            raise Refused(
                f"The mail server's certificate is not trusted: {error.verify_message}. "
                "If a private authority signed it, set INSIGHTFLOW_SMTP_CA_FILE."
            ) from error
        except smtplib.SMTPNotSupportedError as error:
            raise Refused(f"The mail server lacks a feature that is needed: {error}") from error
        except OSError as error:
            raise Unavailable(f"The mail server could not be reached: {error}.") from error

    def _open_connection(self) -> smtplib.SMTP:
        seconds = self._settings.delivery_seconds
        if self._implicit_tls:
            return smtplib.SMTP_SSL(
                self._host, self._port, timeout=seconds, context=self._create_ssl_context()
            )
        return smtplib.SMTP(self._host, self._port, timeout=seconds)

    def _create_ssl_context(self) -> ssl.SSLContext:
        try:
            return ssl.create_default_context(cafile=self._settings.smtp_ca_file)
        except OSError as error:
            raise Refused(f"INSIGHTFLOW_SMTP_CA_FILE cannot be read: {error}.") from error

    def _start_session(self, server: smtplib.SMTP) -> None:
        server.ehlo_or_helo_if_needed()
        if not self._implicit_tls:
            is_local = is_loopback(self._host)
            if server.has_extn("starttls"):
                ssl_context = self._create_ssl_context()
                if is_local and not self.user:
                    # A loopback relay has a self-signed certificate, and may be used without TLS anyway.
                    ssl_context.check_hostname, ssl_context.verify_mode = False, ssl.CERT_NONE
                server.starttls(context=ssl_context)
                server.ehlo()
            elif not is_local:
                raise Refused(f"{self._host} does not offer STARTTLS, and mail is never sent in the clear.")
        if self.user:
            _log_in(server, self.user, self._password)


def _log_in(server: smtplib.SMTP, user: str, password: str) -> None:
    """`smtplib` encodes credentials as ASCII, whereas SASL PLAIN (RFC 4616) specifies UTF-8."""
    if f"{user}{password}".isascii():
        server.login(user, password)
        return
    mechanisms = server.esmtp_features.get("auth", "").upper().split()
    if "PLAIN" in mechanisms:
        commands = ["AUTH PLAIN " + _encode_base64(f"\0{user}\0{password}")]
    elif "LOGIN" in mechanisms:
        commands = ["AUTH LOGIN", _encode_base64(user), _encode_base64(password)]
    else:
        raise smtplib.SMTPNotSupportedError("a non-ASCII user name or password needs AUTH PLAIN or LOGIN.")
    for command in commands:
        code, text = server.docmd(command)
        if code != 334:
            break
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, text)


def _encode_base64(text: str) -> str:
    return b64encode(text.encode()).decode()


def _send_envelope(server: smtplib.SMTP, sender: str, recipients: list[str]) -> dict[str, str]:
    code, text = server.mail(sender, [] if "".join([sender, *recipients]).isascii() else ["SMTPUTF8"])
    if code != 250:
        raise _build_error(code, text, f"the sender {sender}")
    refused = {}
    for recipient in recipients:
        code, text = server.rcpt(recipient)
        if code not in (250, 251):
            error = _build_error(code, text, recipient)
            if isinstance(error, Unavailable):
                raise error
            refused[recipient] = error.message
    if len(refused) == len(recipients):
        raise Refused(" ".join(refused.values()))
    return refused


def _send_data(server: smtplib.SMTP, message: bytes) -> None:
    try:
        code, text = server.data(message)
    except smtplib.SMTPDataError:  # rejected before any message data was sent
        raise
    except OSError as error:
        raise Uncertain("The mail server was given the message, but did not answer.") from error
    if 400 <= code < 600:
        raise _build_error(code, text, "the message")
    if code != 250:
        raise Uncertain("The mail server was given the message, but its answer made no sense.")
    with suppress(OSError):  # the server has accepted the message
        server.putcmd("quit")


def _build_error(code: int, text: bytes | str, description: str) -> InsightFlowError:
    reason = text.decode(errors="replace") if isinstance(text, bytes) else text
    error = Unavailable if 400 <= code < 500 else Refused
    return error(
        f"The mail server refused {description}: {code} {' '.join(reason.split())[:200].rstrip('.')}."
    )
