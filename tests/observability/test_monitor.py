"""A real server answers one question; the tests inspect its logs, metrics and spans."""

import json
import logging
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from types import SimpleNamespace

import httpx2
import pytest
from fastapi.testclient import TestClient
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from insightflow.api.server import create_api
from insightflow.app import App
from insightflow.observability.logs import MaskingFormatter
from insightflow.settings import Settings
from tests.support.actions import create_shop_database
from tests.support.people import register_user
from tests.support.scripted import ScriptedModel
from tests.support.server import run_server, wait_until

QUESTION = "Tell me about customers whose city sounds like Zanzibar"
CATALOGUE = "/sources/{name}/catalogue"


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


class RecordingHandler(logging.Handler):
    def __init__(self):
        super().__init__()
        self.setFormatter(MaskingFormatter(as_json=True))
        self.lines = []

    def emit(self, record):
        self.lines.append(json.loads(self.format(record)))


@pytest.fixture(scope="module")
def observed(tmp_path_factory):
    directory, observed, handler = tmp_path_factory.mktemp("monitor"), SimpleNamespace(), RecordingHandler()
    logger = logging.getLogger("insightflow")
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    with ScriptedModel() as model, HTTPServer(("127.0.0.1", 0), Collector) as collector:
        collector.bodies = []
        Thread(target=collector.serve_forever, args=(0.02,), daemon=True).start()
        model.reply_when("", "SELECT name FROM customers WHERE city = 'Leeds'")
        model.auxiliary["summary"].default = "These are the customers."
        address = f"http://127.0.0.1:{collector.server_port}"
        settings = Settings(_env_file=None, home=directory / "home", otlp_url=address, **model.settings)
        with App(settings) as app, run_server(app) as server:
            server.connect("private shop", create_shop_database(directory / "shop.sqlite"))
            server.call("GET", "sources/private shop/catalogue")
            observed.answer = server.ask(QUESTION, mode="sql")
            wait_until(lambda: "turn_seconds_count" in server.http.get("metrics").text)
            observed.metrics = server.http.get("metrics").text
            observed.anonymous_status = httpx2.get(
                f"{server.url}/api/v1/metrics", trust_env=False
            ).status_code
            observed.member_status = register_user(server, "Ana").http.get("metrics").status_code
            worker = TestClient(create_api(app.services, worker=True), server.url)
            observed.worker_statuses = [
                worker.get(f"/api/v1/{path}", headers=headers).status_code
                for path, headers in (("metrics", {}), ("metrics", server.http.headers), ("health", {}))
            ]
        collector.shutdown()
    logger.removeHandler(handler)
    logger.setLevel(logging.NOTSET)
    observed.lines, observed.bodies = handler.lines, collector.bodies
    return observed


def test_a_turn_and_its_calls_are_logged_under_its_id(observed):
    lines = {
        line["message"]: line for line in observed.lines if line.get("turn_id") == observed.answer["turn_id"]
    }
    assert lines["Turn answered"]["status"] == observed.answer["status"]
    assert lines["Model called"]["agent"] == "analyst"


def test_metrics_count_turns_tokens_and_requests(observed):
    samples = [s for family in text_string_to_metric_families(observed.metrics) for s in family.samples]

    def sum_samples(name, **labels):
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())

    usage = observed.answer["usage"]
    assert sum_samples("insightflow_turn_seconds_count", status=observed.answer["status"]) == 1
    assert sum_samples("insightflow_model_call_seconds_count", outcome="ok") == usage["model_calls"] > 0
    assert sum_samples("insightflow_model_tokens_total", kind="prompt") == usage["prompt_tokens"]
    assert sum_samples("insightflow_request_seconds_count", route=CATALOGUE, status="200") == 1
    assert sum_samples("insightflow_store_up") == 1
    assert "\ninsightflow_model_queue 0" in observed.metrics


def test_metrics_are_for_admins(observed):
    assert observed.anonymous_status == 401
    assert observed.member_status == 403


def test_a_worker_has_the_same_metrics_and_probes(observed):
    assert observed.worker_statuses == [401, 200, 200]


def test_spans_nest_a_call_in_its_agent_and_that_in_its_turn(observed):
    assert {path for path, _ in observed.bodies} == {"/v1/traces"}
    spans = {
        span.span_id: span
        for _, body in observed.bodies
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
    }
    call = next(span for span in spans.values() if span.name == "chat openai:scripted")
    agent = spans[call.parent_span_id]
    turn = spans[agent.parent_span_id]
    assert agent.name == "invoke_agent supervisor"
    assert turn.name == "turn"
    attributes = {attribute.key: attribute.value for span in (call, turn) for attribute in span.attributes}
    assert attributes["insightflow.turn_id"].string_value == observed.answer["turn_id"]
    assert attributes["gen_ai.usage.input_tokens"].int_value > 0


@pytest.mark.parametrize("private", ["Zanzibar", "Leeds", "private shop"])
def test_telemetry_contains_no_question_or_result(observed, private):
    assert private not in observed.metrics + repr(observed.lines) + repr(observed.bodies)
