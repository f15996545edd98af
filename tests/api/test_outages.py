"""Only admins see the cause of a model outage, because it contains the model's address."""

import pytest

from tests.support.people import register_user
from tests.support.scripted import Fail

ADDRESS = "127.0.0.1"


@pytest.fixture(scope="module")
def site_settings():
    return {"model_retries": 0}


@pytest.mark.parametrize(("role", "sees_cause"), [("member", False), ("admin", True)])
def test_only_an_admin_is_told_where_the_model_failed(site, role, sees_cause):
    colleague = register_user(site.server, f"A {role}", role)
    site.scripted.queue_route("general").reply_when("capital of Peru", Fail(500))
    body = {"message": "From general knowledge: what is the capital of Peru?"}
    stream = colleague.http.post("chat", json=body, headers={"Accept": "text/event-stream"}).text
    assert '"status":"failed"' in stream
    assert (ADDRESS in stream) == sees_cause
    assert ("The model is unavailable" in stream) == (not sees_cause)
