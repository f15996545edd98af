import io
import ssl
from email import message_from_bytes, policy

import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from pydantic import ValidationError
from python_calamine import CalamineWorkbook

from insightflow.auth.callers import OWNER
from insightflow.errors import InvalidInput, NotFound, Refused
from insightflow.settings import Settings
from tests.support.actions import EMAIL_PAYLOAD, MailServer, run_sql
from tests.support.postgres import find_free_port

LOGIN = "reports%40example.com:p%40ss%2Fword"


@pytest.fixture(scope="module")
def certificate_authority(tmp_path_factory):
    certificate_authority, path = trustme.CA(), tmp_path_factory.mktemp("tls") / "ca.pem"
    certificate_authority.cert_pem.write_to_path(path)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    certificate_authority.issue_cert("127.0.0.1").configure_cert(context)
    return path, context


def check_login(server, session, envelope, mechanism, credentials):
    right = (credentials.login, credentials.password) == (b"reports@example.com", b"p@ss/word")
    return AuthResult(success=right, handled=False)


@pytest.fixture
def strict_mail(certificate_authority):
    options = {"require_starttls": True, "auth_required": True, "authenticator": check_login}
    with MailServer(tls_context=certificate_authority[1], **options) as server:
        yield server


def build_reminders(count):
    rows = [{"to": f"c{n}@example.com", "values": {"name": f"Customer {n}"}} for n in range(count)]
    return {"to": [row["to"] for row in rows], "subject": "Due", "body": "Hello {name}", "each": rows}


def test_nothing_is_sent_before_approval_and_then_exactly_what_was_approved(stack, mail_server):
    payload = {
        "to": ["ana@example.com", "bo@example.com"],
        "subject": "Grüße " * 20 + "!",
        "body": "Một\n.\nHai",
    }
    action = stack.propose("email", payload)
    assert action.status == "pending"
    assert action.payload == payload
    assert mail_server.received == []

    assert stack.approve(action).outcome == "Sent the email to ana@example.com, bo@example.com."

    (sent,) = mail_server.received
    assert sent.sender == "reports@example.com"
    assert sent.recipients == payload["to"]
    assert sent.message["From"] == "Reports <reports@example.com>"
    assert sent.message["Subject"] == payload["subject"]
    assert sent.text == "Một\n.\nHai\n"


def test_mail_goes_over_starttls_with_a_login(build_stack, strict_mail, certificate_authority):
    stack = build_stack(
        smtp_url=f"smtp://{LOGIN}@127.0.0.1:{strict_mail.port}", smtp_ca_file=certificate_authority[0]
    )

    assert stack.run_action("email", EMAIL_PAYLOAD).status == "done"
    assert [(m.encrypted, m.signed_in, m.sender) for m in strict_mail.received] == [
        (True, True, "reports@example.com")
    ]


@pytest.mark.parametrize("excluded_mechanism", ["PLAIN", "LOGIN"])
@pytest.mark.parametrize(("password", "expected_status"), [("pässwörd€", "done"), ("fälsch", "failed")])
def test_a_non_ascii_password_is_sent_as_utf8(
    build_stack, certificate_authority, excluded_mechanism, password, expected_status
):
    def authenticate(server, session, envelope, mechanism, credentials):
        return AuthResult(success=credentials.password == "pässwörd€".encode(), handled=False)

    options = {"authenticator": authenticate, "auth_exclude_mechanism": [excluded_mechanism]}
    with MailServer(tls_context=certificate_authority[1], auth_required=True, **options) as server:
        stack = build_stack(
            smtp_url=f"smtp://me:{password}@127.0.0.1:{server.port}", smtp_ca_file=certificate_authority[0]
        )
        action = stack.run_action("email", EMAIL_PAYLOAD)

    assert action.status == expected_status
    assert ("refused the login" in action.outcome) == (expected_status == "failed")


def test_cc_is_in_the_headers_and_bcc_only_in_the_envelope(stack, mail_server):
    action = stack.propose("email", EMAIL_PAYLOAD | {"cc": ["bo@example.com"], "bcc": ["cy@example.com"]})
    assert action.preview.fields["Bcc"] == "cy@example.com"

    stack.approve(action)

    [sent] = mail_server.received
    assert sent.recipients == ["ana@example.com", "bo@example.com", "cy@example.com"]
    assert sent.message["Cc"] == "bo@example.com"
    assert b"cy@example.com" not in sent.raw


def test_mail_goes_over_smtps(build_stack, certificate_authority):
    with MailServer(ssl_context=certificate_authority[1]) as server:
        stack = build_stack(
            smtp_url=f"smtps://127.0.0.1:{server.port}", smtp_ca_file=certificate_authority[0]
        )
        assert stack.run_action("email", EMAIL_PAYLOAD).status == "done"
        assert [each.encrypted for each in server.received] == [True]


def test_a_password_is_not_given_to_a_server_whose_certificate_is_not_trusted(build_stack, strict_mail):
    failed = build_stack(smtp_url=f"smtp://{LOGIN}@127.0.0.1:{strict_mail.port}").run_action(
        "email", EMAIL_PAYLOAD
    )

    assert failed.status == "failed"
    assert strict_mail.received == []
    assert "INSIGHTFLOW_SMTP_CA_FILE" in failed.outcome


def test_a_wrong_password_is_named_and_not_tried_for_every_row(
    build_stack, strict_mail, certificate_authority
):
    stack = build_stack(
        smtp_url=f"smtp://me:wr0ng@127.0.0.1:{strict_mail.port}", smtp_ca_file=certificate_authority[0]
    )

    failed = stack.run_action("email", build_reminders(20))

    assert failed.status == "failed"
    assert "refused the login" in failed.outcome and "wr0ng" not in failed.outcome
    assert stack.list_audit_events(failed).count("attempted") == 3


def test_a_local_relay_may_sign_its_own_certificate(build_stack, certificate_authority):
    with MailServer(tls_context=certificate_authority[1]) as server:
        assert build_stack(smtp_url=server.url).run_action("email", EMAIL_PAYLOAD).status == "done"


def test_starttls_is_required_of_a_server_that_is_not_local(build_stack, mail_server, monkeypatch):
    monkeypatch.setattr("insightflow.actions.smtp.is_loopback", lambda host: False)

    failed = build_stack(smtp_url=mail_server.url).run_action("email", EMAIL_PAYLOAD)

    assert failed.status == "failed"
    assert mail_server.received == []
    assert "does not offer STARTTLS" in failed.outcome


@pytest.mark.parametrize("url", ["mail.example.com", "http://mail.example.com", "smtp://me:s3/cret@host"])
def test_a_bad_smtp_url_is_refused_without_being_shown(url):
    with pytest.raises(ValidationError, match="must look like") as caught:
        Settings(smtp_url=url)
    assert "s3" not in str(caught.value)


def test_without_a_server_a_draft_is_saved_and_the_outcome_says_it_was_not_sent(build_stack):
    stack = build_stack()
    action = stack.propose("email", EMAIL_PAYLOAD)
    assert "not sent" in action.preview.warnings[0]

    done = stack.approve(action)

    assert done.status == "done" and "was not sent" in done.outcome
    draft = message_from_bytes(
        stack.actions.outbox.get_path(OWNER, *done.files).read_bytes(), policy=policy.default
    )
    assert draft["To"] == "ana@example.com"
    assert draft["Subject"] == "Hello"
    many = stack.run_action("email", build_reminders(3))
    assert len(many.files) == 3 and many.outcome.startswith("3 of 3 emails were not sent")


def test_line_breaks_cannot_enter_a_header(stack, mail_server):
    for mark in ("\r", "\n", "\r\n", "\x0b", "\x85", "\u2028"):
        for change in (
            {"subject": f"Hi{mark}Bcc: x@example.com"},
            {"to": [f"ana@example.com{mark}"]},
            {"attachments": [{"name": f"a{mark}.csv", "source": "shop", "sql": "SELECT 1"}]},
        ):
            with pytest.raises(InvalidInput):
                stack.propose("email", EMAIL_PAYLOAD | change)
    encoded = "=?utf-8?q?Hi=0D=0ABcc:_x@example.com?="
    row = {"to": "ana@example.com", "values": {"name": "Ana\r\nBcc: x@example.com {name}"}}

    stack.run_action("email", EMAIL_PAYLOAD | {"subject": encoded})
    stack.run_action("email", EMAIL_PAYLOAD | {"subject": "For {name}", "each": [row]})

    subjects = [encoded, "For Ana Bcc: x@example.com {name}"]
    assert [(m.message["Subject"], m.message["Bcc"]) for m in mail_server.received] == [
        (s, None) for s in subjects
    ]


def test_twenty_reminders_are_one_approval_and_nobody_sees_anothers_address(stack, mail_server):
    action = stack.propose("email", build_reminders(20))
    assert len(action.preview.rows) == 20

    assert stack.approve(action).outcome == "Sent 20 of 20 emails."

    assert [(m.recipients, m.text) for m in mail_server.received] == [
        ([f"c{n}@example.com"], f"Hello Customer {n}\n") for n in range(20)
    ]
    assert all(m.raw.count(b"To: ") == 1 and m.raw.count(b"@example.com") == 3 for m in mail_server.received)


def test_taking_an_address_out_of_a_batch_drops_its_message(stack, mail_server):
    stack.approve(stack.propose("email", build_reminders(3)), {"to": ["c2@example.com"]})

    assert [m.recipients for m in mail_server.received] == [["c2@example.com"]]
    with pytest.raises(InvalidInput, match=r"no value for \{nmae\}"):
        stack.propose("email", build_reminders(2) | {"body": "Hello {nmae}"})


def test_a_refused_address_does_not_stop_the_others_and_is_named(stack, mail_server):
    mail_server.refuse["c1@example.com"] = "550 No such user"
    refusal = "The mail server refused c1@example.com: 550 No such user."

    batch = stack.run_action("email", build_reminders(3))
    single = stack.run_action("email", EMAIL_PAYLOAD | {"to": ["ana@example.com", "c1@example.com"]})

    assert batch.status == "partly_done"
    assert single.status == "partly_done"
    assert len(mail_server.received) == 3
    assert batch.outcome == f"Sent 2 of 3 emails. Could not send the email to c1@example.com. {refusal}"
    assert single.outcome == f"Sent the email to ana@example.com. {refusal}"


def test_an_email_is_retried_only_when_it_is_certain_that_it_was_not_sent(stack, mail_server):
    mail_server.replies = ["451 Try later"]
    assert stack.run_action("email", EMAIL_PAYLOAD).status == "done"
    assert len(mail_server.received) == 1

    mail_server.replies = ["554 Spam"]
    assert stack.run_action("email", EMAIL_PAYLOAD).status == "failed"
    assert len(mail_server.received) == 1

    mail_server.hang_up = True
    assert stack.run_action("email", EMAIL_PAYLOAD).status == "outcome_unknown"
    assert len(mail_server.received) == 2


def test_a_server_that_is_down_gives_a_failure_after_bounded_retries(build_stack):
    stack = build_stack(smtp_url=f"smtp://127.0.0.1:{find_free_port()}")

    failed = stack.run_action("email", EMAIL_PAYLOAD)

    assert "could not be reached" in failed.outcome
    assert stack.list_audit_events(failed)[2:] == ["attempted"] * 3 + ["failed"]


def test_attachments_are_the_results_as_they_were_when_proposed(stack, shop, mail_server):
    query = {"source": "shop", "sql": "SELECT name, id FROM customers"}
    action = stack.propose(
        "email", EMAIL_PAYLOAD | {"attachments": [query | {"name": n} for n in ("a.csv", "ä.xlsx")]}
    )
    seen = stack.actions.get_file(OWNER, action.id, "a.csv")
    run_sql(shop, "DELETE FROM customers")

    stack.approve(action, {"subject": "Edited"})

    files = mail_server.received[0].files
    assert files["a.csv"] == seen == "\ufeffname,id\r\nAda,1\r\nBo,2\r\n'=Cy,3\r\n".encode()
    book = CalamineWorkbook.from_filelike(io.BytesIO(files["ä.xlsx"]))
    sheet = book.get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python() == [["name", "id"], ["Ada", 1], ["Bo", 2], ["=Cy", 3]]
    with pytest.raises(NotFound):
        stack.actions.get_file(OWNER, action.id, "a.csv")


def test_an_attachment_passes_the_same_guard_as_any_query(stack, shop):
    for sql in ("SELECT password FROM customers", "DELETE FROM customers"):
        with pytest.raises(Refused):
            stack.propose(
                "email", EMAIL_PAYLOAD | {"attachments": [{"name": "a.csv", "source": "shop", "sql": sql}]}
            )
