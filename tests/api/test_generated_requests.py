"""Schemathesis generates valid and invalid requests from the OpenAPI document. None may cause a 500."""

from itertools import pairwise

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from insightflow.api.context import API_PREFIX
from insightflow.api.server import create_schema_app
from tests.support.shop import COUNT, POLICY, create_shop

SCHEMA = schemathesis.openapi.from_dict(create_schema_app().openapi())
OPERATIONS = [found.ok() for found in SCHEMA.get_all_operations() if "/shutdown" not in found.ok().path]
HARMLESS_SETTINGS = ("mail_from", "agents.writer.temperature", "agents.writer.thinking", "unknown")


@pytest.fixture(scope="module")
def known_values(site, tmp_path_factory):
    """Existing names and ids, keyed by the preceding path segment, so that requests get past a 404."""
    server, directory = site.server, tmp_path_factory.mktemp("generated")
    site.scripted.reply_when("", COUNT)
    server.connect("shop", shop := create_shop(directory))
    answer = server.ask("How many customers are there?")
    note = {"kind": "file", "payload": {"name": "note.txt", "content": "Hello."}}
    action = server.call("POST", "actions", json=note)["id"]
    (watched := directory / "watched").mkdir()
    return {
        "sources": "shop",
        "documents": server.add_document("returns.md", POLICY)["id"],
        "turns": answer["turn_id"],
        "reviews": answer["turn_id"],
        "conversations": answer["conversation_id"],
        "actions": action,
        "hitl": action,
        "pins": server.call("POST", "pins", json={"title": "All", "source": "shop", "sql": COUNT})["id"],
        "people": server.call("POST", "people", json={"email": "ana@example.com"})["person"]["id"],
        "groups": server.call("POST", "groups", json={"name": "Sales"})["id"],
        "targets": {
            "/sources": str(shop),
            "/watches": str(watched),
            "/webhooks": site.scripted.url,
            "/connectors": site.scripted.url,
        },
    }


def replace_external_targets(case, targets):
    """Replace generated hosts and paths with the test's own `targets`, since a generated one could exist."""
    if isinstance(case.body, dict):
        for prefix, target in targets.items():
            if case.path.startswith(API_PREFIX + prefix):
                case.body |= {name: target for name in ("url", "path") if name in case.body}
        if case.path.endswith("/settings") and isinstance(values := case.body.get("values"), dict):
            case.body["values"] = dict(zip(HARMLESS_SETTINGS, values.values(), strict=False))


# The server runs in this process, and Hypothesis takes its use of `random` for a strategy's.
@pytest.mark.filterwarnings("ignore:Do not use the `random` module")
@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.label)
def test_no_request_causes_a_server_error(site, known_values, operation):
    modes = st.one_of(operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

    @given(modes, st.booleans())
    @settings(
        max_examples=8,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    def send(case, with_real_names):
        replace_external_targets(case, known_values["targets"])
        segments = case.path.split("/")
        if with_real_names and operation.method != "delete":
            for previous_segment, name in pairwise(segments):
                if name.startswith("{") and previous_segment in known_values:
                    case.path_parameters[name.strip("{}")] = known_values[previous_segment]
        if case.query:
            case.query.pop("wait", None)
        response = case.call(site.server.url, headers={"Authorization": f"Bearer {site.server.token}"})
        # 503 is the documented response when a mail server or webhook fails.
        assert response.status_code < 500 or response.json()["code"] == "unavailable", response.text

    send()
