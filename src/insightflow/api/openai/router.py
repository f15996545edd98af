"""`/v1/models` and `/v1/chat/completions`. OpenAI specifies them, so the OpenAPI document omits them."""

import json
from collections.abc import AsyncIterator
from time import time
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from fastapi.sse import EventSourceResponse, format_sse_event

from insightflow.api.context import OPENAI_PREFIX, CallerDep, ServicesDep
from insightflow.api.openai.messages import build_question, format_answer
from insightflow.api.problems import build_error_response, build_openai_error
from insightflow.api.routers.chat import poll_answer, submit_question
from insightflow.errors import Cancelled, InsightFlowError, NotFound
from insightflow.schemas.answers import Answer, Effort, Usage
from insightflow.schemas.openai import ChatCompletionRequest

router = APIRouter(prefix=OPENAI_PREFIX, include_in_schema=False)

_EFFORT_BY_MODEL: dict[str, Effort] = {"insightflow": "auto", "insightflow-thorough": "thorough"}

type _JsonObject = dict[str, Any]


@router.get("/models")
def list_models(caller: CallerDep) -> _JsonObject:
    return {"object": "list", "data": [get_model(caller, model) for model in _EFFORT_BY_MODEL]}


@router.get("/models/{model}")
def get_model(caller: CallerDep, model: str) -> _JsonObject:
    _get_effort(model)
    return {"id": model, "object": "model", "created": 0, "owned_by": "insightflow"}


@router.post("/chat/completions")
async def create_chat_completion(
    services: ServicesDep, caller: CallerDep, body: ChatCompletionRequest, request: Request
) -> Response:
    question = await run_in_threadpool(
        build_question, services.conversations, caller, body.messages, _get_effort(body.model)
    )
    turn_id = (await submit_question(services, caller, question)).turn_id
    answers = poll_answer(services, caller, turn_id)
    origin = services.settings.get_public_origin(str(request.base_url))
    envelope = {"id": f"chatcmpl-{turn_id}", "created": int(time()), "model": body.model}
    if body.stream:
        include_usage = bool(body.stream_options and body.stream_options.include_usage)
        chunks = _stream_chunks(answers, envelope, origin, include_usage=include_usage)
        return EventSourceResponse(chunks, headers={"X-Accel-Buffering": "no"})
    try:
        [answer] = [answer async for answer in answers if answer]
        _raise_if_failed(answer)
    except InsightFlowError as error:
        response = build_error_response(request, error)
        # OpenAI's SDKs retry a 5xx by default, which would start the same turn again.
        response.headers["X-Should-Retry"] = "false"
        return response
    message = {"role": "assistant", "content": format_answer(answer, origin)}
    choice = {"index": 0, "message": message, "finish_reason": _get_finish_reason(answer)}
    return JSONResponse(
        envelope | {"object": "chat.completion", "choices": [choice], "usage": _format_usage(answer.usage)}
    )


async def _stream_chunks(
    answers: AsyncIterator[Answer | None], envelope: _JsonObject, origin: str, *, include_usage: bool
) -> AsyncIterator[bytes]:
    """A client cannot retract text, so no draft is sent: only keep-alive comments, then the final answer."""

    def encode_chunk(**fields: object) -> bytes:
        return format_sse_event(data_str=json.dumps(envelope | {"object": "chat.completion.chunk"} | fields))

    def encode_delta(delta: dict[str, str], finish_reason: str | None = None) -> bytes:
        return encode_chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    yield encode_delta({"role": "assistant", "content": ""})
    try:
        async for answer in answers:
            if answer is None:
                yield format_sse_event(comment="keep-alive")
                continue
            _raise_if_failed(answer)
            yield encode_delta({"content": format_answer(answer, origin)})
            yield encode_delta({}, _get_finish_reason(answer))
            if include_usage:
                yield encode_chunk(choices=[], usage=_format_usage(answer.usage))
    except InsightFlowError as error:
        yield format_sse_event(data_str=json.dumps(build_openai_error(error, error.message)))
    yield format_sse_event(data_str="[DONE]")


def _get_effort(model: str) -> Effort:
    if model not in _EFFORT_BY_MODEL:
        raise NotFound(f"model: there is no such model. Use {' or '.join(_EFFORT_BY_MODEL)}.")
    return _EFFORT_BY_MODEL[model]


def _raise_if_failed(answer: Answer) -> None:
    if answer.status == "failed":
        raise InsightFlowError(answer.text)
    if answer.status == "cancelled":  # its text can hold an unchecked draft
        raise Cancelled()


def _get_finish_reason(answer: Answer) -> str:
    return "content_filter" if answer.status == "blocked" else "stop"


def _format_usage(usage: Usage) -> _JsonObject:
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }
