"""Checks each part of an installation. It needs no server, and downloads no model."""

import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from time import perf_counter
from uuid import uuid4

import sqlalchemy as sa

from insightflow.auth.callers import OWNER, Caller
from insightflow.auth.secrets import Vault
from insightflow.auth.sso.service import check_provider
from insightflow.datasources.engines.registry import SERVER_KINDS
from insightflow.datasources.engines.session import Session
from insightflow.datasources.repository import SourceRepository
from insightflow.datasources.source_registry import SourceRegistry
from insightflow.datasources.structure import fetch_metadata
from insightflow.db.home import prepare_home
from insightflow.db.store import Store
from insightflow.documents.connectors.diagnostics import check_connectors
from insightflow.errors import InsightFlowError, Unavailable
from insightflow.llm import defaults
from insightflow.llm.calibration import SAMPLE_SENTENCE, calibrate_model, check_chat_model
from insightflow.llm.chat import ChatModel, Message, Request
from insightflow.llm.embedders import Embedder
from insightflow.llm.local import hardware
from insightflow.llm.profiles import CPU_WINDOW, ModelProfile, build_profile
from insightflow.llm.registry import ModelHandle, ModelRegistry
from insightflow.llm.replies import generate_reply, require_content
from insightflow.llm.reranking.reranker import Reranker, fetch_reranker
from insightflow.schemas.models import Check, Diagnosis, ModelStatus, Progress
from insightflow.search import open_index
from insightflow.search.base import Point
from insightflow.search.edge import EdgeIndex
from insightflow.settings import Settings

_LOW_DISK_BYTES = 1e9
_SAMPLE_TEXT = SAMPLE_SENTENCE * 14


class _NotDownloaded(InsightFlowError):
    pass


def run_checks(settings: Settings, shared_registry: ModelRegistry | None = None) -> Iterator[Check]:
    """A server passes its own registry as `shared_registry`, so that no model is loaded twice."""
    home = list(
        _report_errors(
            "Home", partial(_check_home, settings), "Set INSIGHTFLOW_HOME to a directory that you own."
        )
    )
    yield from home
    if home[0].status == "fault":  # every other check writes to the home directory
        return
    remedy = (
        "Check INSIGHTFLOW_DATABASE_URL and its server."
        if settings.database_url
        else "Restore a backup into a new home."
    )
    records = list(_report_errors("Records", partial(_check_store, settings), remedy))
    yield from records
    if records[0].status != "fault":
        yield from _check_sources(settings)
        yield from check_connectors(settings)
    if settings.oidc_issuer:
        yield check_provider(settings)
    remedy = (
        "Check INSIGHTFLOW_QDRANT_URL and its server." if settings.qdrant_url else "Reinstall qdrant-edge-py."
    )
    yield from _report_errors("Index", partial(_check_index, settings), remedy)
    yield from _report_errors(
        "Reranker", partial(_check_reranker, settings), "Check INSIGHTFLOW_RERANKER, or set it to off."
    )
    with nullcontext(shared_registry) if shared_registry else closing(ModelRegistry(settings)) as registry:
        remedy = "Check INSIGHTFLOW_EMBEDDING_MODEL and INSIGHTFLOW_EMBEDDING_URL."
        yield from _report_errors(
            "Embedding model", partial(_check_embedder, registry.embedding, settings), remedy
        )
        for handle in registry.chats:
            name = (
                f"Chat model for {', '.join(handle.status.agents)}" if handle.status.agents else "Chat model"
            )
            remedy = "Check INSIGHTFLOW_MODEL and INSIGHTFLOW_MODEL_URL."
            yield from _report_errors(name, partial(_check_chat, name, handle, settings), remedy)
            if not shared_registry:
                handle.close()


def run_diagnosis(caller: Caller, settings: Settings, shared_registry: ModelRegistry) -> Diagnosis:
    caller.require_admin("run the doctor")
    return build_diagnosis(list(run_checks(settings, shared_registry)))


def build_diagnosis(checks: list[Check]) -> Diagnosis:
    return Diagnosis(ok=all(check.status != "fault" for check in checks), checks=checks)


def _report_errors(name: str, checks: Callable[[], Iterator[Check]], remedy: str) -> Iterator[Check]:
    try:
        yield from checks()
    except _NotDownloaded as error:
        yield Check(name=name, status="note", detail=error.message, remedy="Run `insightflow models pull`.")
    except (InsightFlowError, OSError) as error:
        yield Check(name=name, status="fault", detail=str(error), remedy=remedy)
    except sa.exc.DBAPIError as error:
        yield Check(name=name, status="fault", detail=str(error.orig), remedy=remedy)


def _check_home(settings: Settings) -> Iterator[Check]:
    free = shutil.disk_usage(prepare_home(settings.home)).free
    detail = f"{settings.home}, private, with {free / 1e9:.1f} GB free."
    if free < _LOW_DISK_BYTES:
        yield Check(name="Home", status="note", detail=detail, remedy="Free some disk space.")
    else:
        yield Check(name="Home", status="ok", detail=detail)


def _check_store(settings: Settings) -> Iterator[Check]:
    with closing(Store(settings)) as store:
        store.check_integrity()
        version = ".".join(map(str, store.engine.dialect.server_version_info or ()))
    yield Check(
        name="Records", status="ok", detail=f"{'PostgreSQL' if store.postgres_url else 'SQLite'} {version}."
    )


def _check_sources(settings: Settings) -> Iterator[Check]:
    """Connects to each of the organisation's database servers, and looks for pending schema changes."""
    with (
        closing(Store(settings)) as store,
        closing(
            SourceRegistry(settings, store, records := SourceRepository(store), Vault(store.home))
        ) as sources,
    ):
        for record in records.list_accessible(OWNER, None):
            name, is_server = f"Database {record.name}", record.kind in SERVER_KINDS
            may_have_changes = record.pending_changes or records.load_teaching(record).tables
            try:
                if is_server:
                    with Session(sources.get_cache(record).engine) as session:
                        fetch_metadata(session, session.engine.DEFAULT_SCHEMA)
                changes = sources.get_cache(record).get_state().list_changes() if may_have_changes else []
            except InsightFlowError as error:
                remedy = "If its address or password has changed, run `insightflow sources relocate`."
                yield Check(
                    name=name, status="fault" if is_server else "note", detail=error.message, remedy=remedy
                )
                continue
            if changes:
                names = ", ".join(change.name for change in changes[:10])
                detail = f"Schema changes wait for a decision: {names}."
                remedy = f"Run `insightflow sources changes {record.name}`."
                yield Check(name=name, status="note", detail=detail, remedy=remedy)
            elif is_server:
                yield Check(name=name, status="ok", detail=f"Connected to {record.location}.")


def _check_index(settings: Settings) -> Iterator[Check]:
    if settings.qdrant_url:
        with closing(open_index(settings)) as index:
            detail = f"The Qdrant server answers, with {len(index.list_collections())} collections."
    else:
        # Only one process can open the real index, and a server may have it open.
        with (
            TemporaryDirectory(dir=settings.home) as directory,
            closing(EdgeIndex(Path(directory))) as test_index,
        ):
            test_index.create("test", 2, ())
            test_index.add("test", [Point(str(uuid4()), _SAMPLE_TEXT)])
            if not test_index.search("test", "depot", None, limit=1).keyword:
                raise Unavailable("Qdrant Edge did not find what it had just stored.")
        detail = "Qdrant Edge stores and finds a test passage."
    yield Check(name="Index", status="ok", detail=detail)


def _reject_download(progress: Progress) -> None:
    raise _NotDownloaded(f"Not on this machine yet. Next step: {progress.step}.")


def _check_reranker(settings: Settings) -> Iterator[Check]:
    if fetch_reranker(settings, _reject_download) and not Reranker(settings).load_model():
        raise Unavailable(f"{settings.reranker} does not load.")
    yield Check(name="Reranker", status="ok", detail=f"{settings.reranker}.")


def _check_embedder(handle: ModelHandle[Embedder], settings: Settings) -> Iterator[Check]:
    handle.pull_model(_reject_download)
    embedder = handle.get_model()
    dimensions, started = embedder.dimensions, perf_counter()
    rate = len(embedder.embed_passages([_SAMPLE_TEXT] * 8)) / (perf_counter() - started)
    detail = f"{embedder.name}, {dimensions} dimensions, {rate:.0f} passages a second. {handle.status.reason}"
    yield Check(name="Embedding model", status="ok", detail=detail)
    if handle.is_default:
        yield from _suggest_better_model(handle.status, settings)


def _check_chat(name: str, handle: ModelHandle[ChatModel], settings: Settings) -> Iterator[Check]:
    handle.pull_model(_reject_download)
    model = handle.get_model()
    if model.capabilities.is_self_hosted:
        calibrate_model(model, handle.resolve_target(_reject_download), settings, remeasure=True)
    else:
        check_chat_model(model, settings)
    profile = build_profile(model.capabilities, settings)
    speed = _measure_speed(model, profile)
    detail = (
        f"{model.name}, with a window of {profile.context_window:,} tokens, "
        f"{profile.prefix_budget:,} for schemas and {profile.context_budget:,} for passages and rows; "
        f"step budget {profile.step_budget}, concurrency {profile.concurrency}. {handle.status.reason}"
    )
    expected_window = settings.token_budget or CPU_WINDOW
    if profile.context_window < expected_window:
        remedy = f"Give the server a window of {expected_window:,} tokens, the whole budget."
        yield Check(name=name, status="note", detail=detail, remedy=remedy)
    else:
        yield Check(name=name, status="ok", detail=detail)
    yield speed
    yield _check_gpu(model)
    if handle.is_default:
        yield from _suggest_better_model(handle.status, settings)


def _measure_speed(model: ChatModel, profile: ModelProfile) -> Check:
    # A random prefix prevents a prompt cache hit from inflating the rate.
    prompt = f"{secrets.token_hex(3)} {_SAMPLE_TEXT}\nCount from one to thirty, in words."
    arrivals: list[float] = []
    started = perf_counter()
    max_tokens = 32 + profile.reasoning_budget
    request = Request((Message("user", prompt),), max_tokens, profile.context_window, profile.min_temperature)
    reply = generate_reply(model, request, Event(), lambda _: arrivals.append(perf_counter()))
    finished = perf_counter()
    require_content(reply, model.name)
    prefill_rate = (reply.prompt_tokens - reply.cached_tokens or model.count_tokens(prompt)) / (
        arrivals[0] - started
    )
    decode_rate = max(1, (reply.completion_tokens or len(arrivals)) - 1) / (finished - arrivals[0])
    seconds = defaults.QUESTION_TOKENS / prefill_rate + defaults.ANSWER_TOKENS / decode_rate
    detail = (
        f"Reads {prefill_rate:.0f} and writes {decode_rate:.0f} tokens a second: "
        f"about {seconds:.0f} s for a simple question with nothing cached."
    )
    if seconds > defaults.SLOW_SECONDS:
        remedy = "Stop other busy programs, use a GPU, or name a smaller model in INSIGHTFLOW_MODEL."
        return Check(name="Speed", status="note", detail=detail, remedy=remedy)
    return Check(name="Speed", status="ok", detail=detail)


def _check_gpu(model: ChatModel) -> Check:
    uses_gpu, gpu_names = model.uses_gpu(), ", ".join(gpu.name for gpu in hardware.list_installed_gpus())
    if uses_gpu:
        return Check(name="GPU", status="ok", detail="The model runs on a GPU.")
    if uses_gpu is None:
        return Check(name="GPU", status="ok", detail="The model's server does not say whether it uses one.")
    if not gpu_names:
        return Check(name="GPU", status="ok", detail="None found. The model runs on the CPU.")
    return Check(
        name="GPU",
        status="note",
        detail=f"{gpu_names} is unused while the model runs on the CPU.",
        remedy="Install the GPU's driver, and either Ollama or xllamacpp's build for that GPU. "
        f"Then run `{defaults.CHOOSE_AGAIN_COMMAND}`.",
    )


def _suggest_better_model(status: ModelStatus, settings: Settings) -> Iterator[Check]:
    if candidate := defaults.find_better_candidate(status.role, settings, status.model):
        yield Check(
            name=f"Better {status.role} model",
            status="note",
            detail=f"{candidate.label} has become possible.",
            remedy=f"Run `{defaults.CHOOSE_AGAIN_COMMAND}`, then `insightflow stop`.",
        )
