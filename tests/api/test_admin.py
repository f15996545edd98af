import pytest

from insightflow.admin import connection_tests
from insightflow.auth.callers import Caller
from insightflow.auth.saved_settings import SavedSettings
from insightflow.errors import Conflict, InvalidInput, Refused, Unavailable
from insightflow.schemas.answers import Question
from insightflow.schemas.dashboard import CallFilter
from insightflow.settings import Settings
from tests.support.actions import MailServer, WebhookReceiver
from tests.support.research import FakeSearchProvider
from tests.support.scripted import ScriptedModel, Stall

POEM = "Write a poem about rain"


@pytest.fixture(scope="module")
def site_settings():
    return {"mail_from": "reports@example.com", "agents": {"critic": {"temperature": 0.5}}}


@pytest.fixture
def admin(site):
    site.scripted.reply_when("", "From the main model.")
    yield site.client.admin
    saved = [item.name for item in site.client.admin.settings().settings if item.is_set and not item.fixed_by]
    site.client.admin.save_settings(dict.fromkeys(saved))


def get_setting(admin, name):
    return next(item for item in admin.settings().settings if item.name == name)


def build_writer_settings(server, **overrides):
    values = {"model": "openai:other", "url": server.url} | overrides
    return {f"agents.writer.{name}": value for name, value in values.items()}


def test_a_saved_model_answers_the_next_question_and_its_key_is_never_shown(site, admin):
    with ScriptedModel().reply_when("", "From the other model.") as other:
        reply = admin.save_settings(build_writer_settings(other, api_key="key-hunter2", temperature=0.3))
        assert "From the other model." in site.client.ask(POEM).text
        assert other.keys == ["Bearer key-hunter2"]
        assert other.requests[0]["temperature"] == 0.3

        key = get_setting(admin, "agents.writer.api_key")
        assert key.secret is True
        assert key.is_set is True
        assert key.value is None
        log = site.server.http.get("audit", params={"newest_first": True, "limit": 1}).text
        assert "settings_changed" in log
        assert (
            "hunter2"
            not in reply.model_dump_json() + log + (site.app.settings.home / "settings.json").read_text()
        )

        admin.save_settings(dict.fromkeys(build_writer_settings(other)))
        assert "From the main model." in site.client.ask(POEM).text
        writer_models = [call.model for call in admin.calls(CallFilter(limit=4)) if call.agent == "writer"]
        assert writer_models == ["openai:scripted", "openai:other"]
        assert admin.dashboard().calls.calls == len(admin.calls())


def test_running_turn_keeps_its_model_when_settings_change(site, admin):
    with ScriptedModel().reply(stall := Stall("Rain falls", " on the roof.")) as other:
        admin.save_settings(build_writer_settings(other))
        events = site.client.turns.start(Question(message=POEM))
        next(events)
        assert stall.reached.wait(60)
        admin.save_settings(dict.fromkeys(build_writer_settings(other)))
        stall.release.set()
        assert "Rain falls on the roof." in list(events)[-1].text


def test_saved_key_is_cleared_when_the_model_url_changes(site, admin):
    with ScriptedModel() as first, ScriptedModel().reply_when("", "Hello.") as second:
        admin.save_settings(build_writer_settings(first, api_key="key-hunter2"))
        admin.save_settings(build_writer_settings(first, model="openai:larger"))
        assert get_setting(admin, "agents.writer.api_key").is_set
        admin.save_settings({"agents.writer.url": second.url})
        site.client.ask(POEM)
        assert second.keys == [None]


def test_environment_overrides_saved_settings_and_is_reported(admin):
    names = ("mail_from", "model_api_key", "agents.critic.temperature", "agents.critic.thinking")
    assert [get_setting(admin, name).fixed_by for name in names] == [
        "INSIGHTFLOW_MAIL_FROM",
        "INSIGHTFLOW_MODEL",
        "INSIGHTFLOW_AGENTS__CRITIC__TEMPERATURE",
        None,
    ]
    with pytest.raises(Conflict, match="INSIGHTFLOW_MAIL_FROM"):
        admin.save_settings({"mail_from": "other@example.com"})
    admin.save_settings({"agents.critic.thinking": True})
    assert [get_setting(admin, name).value for name in names[2:]] == [0.5, True]


@pytest.mark.parametrize(
    ("values", "expected_message"),
    [
        ({"web_search": "tavily"}, "tavily_api_key: must be set"),
        ({"web_search": "hunter2"}, "web_search: Input should be"),
        ({"smtp_url": "http://user:hunter2@host"}, "smtp_url: must look like"),
        ({"agents.writer.url": "http://user:hunter2@host"}, "no password"),
        ({"agents.writer.model": "nonsense"}, "no model file"),
        ({"agents.writer.temperature": 9}, "less than or equal to 2"),
        ({"agents.writer.api_key": "hunter2\nHost: x"}, "one line"),
        ({"home": "hunter2"}, "not a setting"),
    ],
)
def test_a_bad_value_is_explained_and_saves_nothing(admin, values, expected_message):
    before = admin.settings()
    with pytest.raises(InvalidInput, match=expected_message) as raised:
        admin.save_settings({"agents.analyst.thinking": True} | values)
    assert "hunter2" not in raised.value.message
    assert admin.settings() == before


def test_web_search_is_switched_on_at_once(site, admin):
    with FakeSearchProvider() as search:
        assert "Web search is off" in site.client.ask("Who won?", mode="web").text
        admin.save_settings(search.settings)
        site.client.ask("Who won?", mode="web")
        assert search.queries


def test_a_test_send_is_an_approved_and_audited_action(site, admin):
    with MailServer() as mail, WebhookReceiver() as receiver:
        admin.save_settings({"smtp_url": mail.url})
        site.server.call("PUT", "webhooks/alerts", json={"url": receiver.url})
        sent = [admin.test_mail("ana@example.com"), admin.test_webhook("alerts")]
        with pytest.raises(Refused):
            connection_tests.send_mail(Caller("colleague"), site.app.services.actions, "ana@example.com", 0)
    assert [(action.status, action.decided_by) for action in sent] == [("done", "owner")] * 2
    assert len(mail.received) == 1
    assert [item.body for item in receiver.received] == [{"type": "insightflow.test"}]
    for action in sent:
        assert [entry.event for entry in site.client.audit.list(action_id=action.id)][:2] == [
            "proposed",
            "approved",
        ]


def test_the_doctor_examines_the_models_in_use_and_leaves_them_running(site, admin):
    with ScriptedModel().reply_when("", "one two three") as other:
        admin.save_settings(build_writer_settings(other))
        diagnosis = admin.doctor()
        assert diagnosis.ok
        assert "Chat model for writer" in [check.name for check in diagnosis.checks]
        assert "one two three" in site.client.ask(POEM).text


def test_saved_settings_come_after_variables_and_the_env_file(tmp_path, monkeypatch):
    values = {"model": "groq:big", "model_api_key": "key", "mail_from": "a@example.com", "web_search": "ddgs"}
    SavedSettings(Settings()).write_values(values)
    assert SavedSettings(Settings()).load_settings().model_api_key.get_secret_value() == "key"

    monkeypatch.setenv("INSIGHTFLOW_MODEL", "ollama:small")
    (tmp_path / ".env").write_text("INSIGHTFLOW_MAIL_FROM=b@example.com")
    settings = SavedSettings(Settings(_env_file=tmp_path / ".env")).load_settings()
    assert settings.model == "ollama:small"
    assert settings.model_api_key is None
    assert settings.mail_from == "b@example.com"
    assert settings.web_search == "ddgs"


@pytest.mark.parametrize(
    "content", ["{", "[1]", '{"nonsense": 1}', '{"smtp_url": "x"}', '{"web_search": "x"}']
)
def test_a_damaged_file_of_settings_is_named(content):
    (home := Settings().home).mkdir()
    (home / "settings.json").write_text(content)
    with pytest.raises(Unavailable, match=r"settings\.json cannot be used"):
        SavedSettings(Settings()).load_settings()
