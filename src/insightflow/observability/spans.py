"""OpenTelemetry spans, built from a turn's events. Imported only if `otlp_url` is set."""

from importlib.metadata import version
from threading import get_ident
from time import time_ns

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Span, SpanKind, StatusCode, set_span_in_context

from insightflow.db.tables.models import ModelCall
from insightflow.schemas import events

_TRACES_PATH = "/v1/traces"
_EXPORT_TIMEOUT_SECONDS = 3  # also bounds the shutdown delay when the collector is down


class SpanRecorder:
    def __init__(self, url: str) -> None:
        attributes = {"service.name": "insightflow", "service.version": version("insightflow")}
        self._provider = TracerProvider(resource=Resource.create(attributes), shutdown_on_exit=False)
        exporter = OTLPSpanExporter(
            url.rstrip("/").removesuffix(_TRACES_PATH) + _TRACES_PATH, timeout=_EXPORT_TIMEOUT_SECONDS
        )
        self._provider.add_span_processor(BatchSpanProcessor(exporter))
        self._tracer = self._provider.get_tracer("insightflow")
        self._turns: dict[str, Span] = {}
        self._agents: dict[tuple[str, int], Span] = {}  # by turn and thread, since steps overlap

    def start_turn(self, turn_id: str) -> None:
        self._turns[turn_id] = self._start_span("turn", None, {"insightflow.turn_id": turn_id})

    def end_turn(self, turn_id: str) -> None:
        if span := self._turns.pop(turn_id, None):
            span.end()

    def record_event(self, turn_id: str, event: events.Event) -> None:
        match event:
            case events.AgentStart(agent=agent):
                attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": agent}
                self._agents[turn_id, get_ident()] = self._start_span(
                    f"invoke_agent {agent}", turn_id, attributes
                )
            case events.AgentEnd() if span := self._agents.pop((turn_id, get_ident()), None):
                _end_span(span, failed=event.error is not None)
            case events.ToolEnd(tool=tool):
                attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
                self._start_span(f"execute_tool {tool}", turn_id, attributes, event.seconds).end()
            case events.Complete() if span := self._turns.pop(turn_id, None):
                span.set_attribute("gen_ai.conversation.id", event.conversation_id)
                span.set_attribute("insightflow.status", event.status)
                _end_span(span, failed=event.status == "failed")

    def record_model_call(self, call: ModelCall) -> None:
        provider, separator, _ = call.model.partition(":")
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": provider if separator else "llama.cpp",
            "gen_ai.request.model": call.model,
        }
        span = self._start_span(f"chat {call.model}", call.turn_id, attributes, call.seconds, SpanKind.CLIENT)
        span.set_attribute("gen_ai.usage.input_tokens", call.prompt_tokens)
        span.set_attribute("gen_ai.usage.cache_read.input_tokens", call.cached_tokens)
        span.set_attribute("gen_ai.usage.output_tokens", call.completion_tokens)
        _end_span(span, failed=call.error is not None)

    def close(self) -> None:
        self._provider.shutdown()

    def _start_span(
        self,
        name: str,
        turn_id: str | None,
        attributes: dict[str, str],
        seconds_ago: float = 0,
        kind: SpanKind = SpanKind.INTERNAL,
    ) -> Span:
        parent = self._agents.get((turn_id, get_ident()), self._turns.get(turn_id)) if turn_id else None
        context = set_span_in_context(parent) if parent else Context()
        started = time_ns() - int(seconds_ago * 1e9)
        return self._tracer.start_span(name, context, kind, attributes, start_time=started)


def _end_span(span: Span, *, failed: bool) -> None:
    if failed:  # without the message, which may quote a question or a row
        span.set_status(StatusCode.ERROR)
    span.end()
