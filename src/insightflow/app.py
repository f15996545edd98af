"""The composition root: builds every service, and starts and stops them in order."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from langgraph.checkpoint.base import BaseCheckpointSaver

from insightflow.actions.service import ActionService
from insightflow.admin.configuration import ConfigurationService
from insightflow.admin.deprovisioning import UserDeprovisioner
from insightflow.admin.grants import GrantService
from insightflow.admin.retention import RetentionService
from insightflow.admin.usage_metrics import UsageMetricsService
from insightflow.agents.analyst import Analyst
from insightflow.agents.base import Specialist
from insightflow.agents.critic import Critic
from insightflow.agents.critic.node import CriticNode
from insightflow.agents.dashboard import DashboardNodes
from insightflow.agents.executor import Executor
from insightflow.agents.executor.nodes import ExecutorNodes
from insightflow.agents.graph import Graph
from insightflow.agents.librarian import Librarian
from insightflow.agents.planner import Planner
from insightflow.agents.reflector import Reflector
from insightflow.agents.reporter import Reporter
from insightflow.agents.researcher.agent import Researcher
from insightflow.agents.routing.directory import DirectoryBuilder
from insightflow.agents.routing.router import Router
from insightflow.agents.state import Node
from insightflow.agents.supervisor import Supervisor
from insightflow.agents.writer import Writer
from insightflow.analysis.service import AnalysisService
from insightflow.api.activity import ActivityTracker
from insightflow.api.context import Services
from insightflow.auth.groups import GroupService
from insightflow.auth.saved_settings import SavedSettings
from insightflow.auth.secrets import Vault
from insightflow.auth.sessions import SessionService
from insightflow.auth.sso.service import SsoService
from insightflow.auth.tokens import TokenService
from insightflow.auth.users import UserService
from insightflow.conversations.completion import TurnFinalizer
from insightflow.conversations.execution import TurnExecutor
from insightflow.conversations.history import HistoryService
from insightflow.conversations.service import ConversationService
from insightflow.conversations.suggestions import SuggestionService
from insightflow.conversations.tasks import TurnRunner
from insightflow.dashboards.service import DashboardService
from insightflow.datasources.repository import SOURCE_CONNECTED
from insightflow.datasources.service import DataSourceService
from insightflow.db.checkpoints import open_checkpoints
from insightflow.db.store import Store
from insightflow.documents.content_store import ContentStore
from insightflow.documents.reader import DocumentReader
from insightflow.documents.search import SearchService
from insightflow.documents.service import DocumentService
from insightflow.documents.tables import DocumentTableReader
from insightflow.evaluation.golden import GoldenQuestionService
from insightflow.evaluation.reviews import ReviewService
from insightflow.evaluation.service import EvaluationService
from insightflow.jobs.queue import JobQueue
from insightflow.llm.gateway import LLMGateway
from insightflow.llm.warming import start_warmup
from insightflow.memory.service import MemoryService
from insightflow.observability.monitor import Monitor
from insightflow.reports.service import ReportService
from insightflow.research.digests import DigestService
from insightflow.research.schedules import ScheduleService
from insightflow.research.service import WebSearchService
from insightflow.sample.service import SampleCompanyService
from insightflow.schedules.service import ScheduledQueryService
from insightflow.search import open_index
from insightflow.settings import Settings
from insightflow.text2sql.drafting import TeachingDrafter


@dataclass(frozen=True)
class _Core:
    """The infrastructure, and the services that agents depend on."""

    settings: Settings
    store: Store
    jobs: JobQueue
    tokens: TokenService
    people: UserService
    monitor: Monitor
    models: LLMGateway
    databases: DataSourceService
    documents: DocumentService
    search: SearchService
    analyses: AnalysisService
    memories: MemoryService
    reports: ReportService
    actions: ActionService
    research: WebSearchService
    dashboards: DashboardService


@dataclass(frozen=True)
class _Agents:
    graph: Graph
    router: Router
    researcher: Researcher
    warm_prompts: Callable[[], object]


class App:
    """A context manager that runs InsightFlow. Only one instance can be open in a process."""

    def __init__(self, settings: Settings) -> None:
        self._saved = SavedSettings(settings)
        self.settings = self._saved.load_settings()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._open_services(stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def is_busy(self) -> bool:
        """Whether a job, a watched directory or a schedule needs the server to keep running."""
        services = self.services
        return any(
            service.is_busy()
            for service in (
                self._jobs,
                services.documents,
                services.actions,
                services.digests,
                services.schedules,
                services.scheduled_queries,
            )
        )

    def _open_services(self, stack: ExitStack) -> None:
        core = _open_core(self.settings, stack)
        checkpoints = stack.enter_context(open_checkpoints(core.store))
        agents = _build_agents(core, checkpoints)
        runner = _build_turn_runner(core, agents.graph)
        self.services = _build_services(core, agents, runner, self._saved)
        self.store, self.router, self._jobs = core.store, agents.router, core.jobs

        _start_workers(core, self.services, runner, stack)
        stack.enter_context(core.store.signals.listen(SOURCE_CONNECTED, agents.warm_prompts))
        agents.warm_prompts()
        stack.enter_context(self.services.configuration.watch_saved_settings())
        RetentionService(core.settings, core.store, core.jobs, checkpoints).start()


def _open_core(settings: Settings, stack: ExitStack) -> _Core:
    store = stack.enter_context(closing(Store(settings)))
    jobs = JobQueue(store)
    vault, tokens, people = Vault(store.home), TokenService(settings, store), UserService(settings, store)
    monitor = stack.enter_context(closing(Monitor(settings, store)))
    models = stack.enter_context(closing(LLMGateway(settings, store, monitor)))
    monitor.observe_model_queue(models)
    index = stack.enter_context(closing(open_index(settings)))
    content_store = ContentStore(settings, store, index)
    document_tables = DocumentTableReader(DocumentReader(store))
    databases = stack.enter_context(
        closing(DataSourceService(settings, store, vault, jobs, content_store, document_tables))
    )
    documents = DocumentService(settings, content_store, jobs, models, databases.spreadsheets)
    reports = ReportService(store, models, databases, documents)
    search = SearchService(settings, models, index, documents)
    return _Core(
        settings=settings,
        store=store,
        jobs=jobs,
        tokens=tokens,
        people=people,
        monitor=monitor,
        models=models,
        databases=databases,
        documents=documents,
        search=search,
        analyses=AnalysisService(settings, databases, search),
        memories=MemoryService(store, models, index),
        reports=reports,
        actions=ActionService(settings, store, vault, jobs, databases, documents, reports),
        research=WebSearchService(settings),
        dashboards=DashboardService(store, databases),
    )


def _build_agents(core: _Core, checkpoints: BaseCheckpointSaver[Any]) -> _Agents:
    settings, models, databases, documents = core.settings, core.models, core.databases, core.documents
    analyst, critic = (
        Analyst(models, databases, DocumentTableReader(documents), core.analyses),
        Critic(settings, models),
    )
    researcher = Researcher(settings, models, core.research, core.search.reranker, critic)
    librarian = Librarian(settings, models, core.search, documents)
    specialists: list[Specialist] = [analyst, librarian, researcher]
    router = Router(models, DirectoryBuilder(models, databases, documents, core.search, core.research))
    approval = ExecutorNodes(Executor(models, core.actions, databases, documents), core.actions)
    dashboard = DashboardNodes(settings, models, router, core.dashboards)
    nodes: dict[str, Node] = {
        "supervisor": Supervisor(settings, models, router, core.memories),
        "planner": Planner(router),
        "reflector": Reflector(settings, models, router),
        "writer": Writer(models),
        "critic": CriticNode(settings, models, critic),
        "dashboard": dashboard.plan_dashboard,
        "save_dashboard": dashboard.save_dashboard,
        "reporter": Reporter(settings, models, router, core.reports, critic),
        "propose": approval.propose_actions,
        "report": approval.report_outcome,
    }
    graph = Graph(
        settings, models, checkpoints, nodes, {specialist.name: specialist for specialist in specialists}
    )
    warm_prompts = partial(
        start_warmup, router.warm_prompt, analyst.warm_prompts, librarian.warm_prompt, critic.warm_prompt
    )
    return _Agents(graph, router, researcher, warm_prompts)


def _build_turn_runner(core: _Core, graph: Graph) -> TurnRunner:
    histories = HistoryService(core.settings, core.store, core.jobs, core.models)
    finalizer = TurnFinalizer(core.store, core.models, core.actions, core.memories, histories)
    executor = TurnExecutor(core.store, core.jobs, core.actions, graph, histories, core.monitor, finalizer)
    return TurnRunner(core.store, core.jobs, core.tokens, core.models, core.actions, histories, executor)


def _build_services(
    core: _Core, agents: _Agents, runner: TurnRunner, saved_settings: SavedSettings
) -> Services:
    settings, store, jobs = core.settings, core.store, core.jobs
    databases, documents, actions = core.databases, core.documents, core.actions
    digests = DigestService(store, jobs, core.research, agents.researcher.write_digest)
    conversations = ConversationService(settings, store, jobs, runner, documents)
    evaluations = EvaluationService(store, jobs, core.tokens, conversations, databases)
    golden, board = GoldenQuestionService(store), core.dashboards
    sessions = SessionService(settings, store)
    return Services(
        settings=settings,
        tokens=core.tokens,
        sessions=sessions,
        sso=SsoService(settings, store, sessions),
        people=core.people,
        groups=GroupService(store),
        deprovisioner=UserDeprovisioner(
            store, core.people, conversations, documents, core.memories, digests, actions, evaluations
        ),
        grants=GrantService(store, databases, documents, actions, board),
        monitor=core.monitor,
        activity=ActivityTracker(),
        models=core.models,
        databases=databases,
        documents=documents,
        search=core.search,
        drafter=TeachingDrafter(core.models, databases),
        analyses=core.analyses,
        memories=core.memories,
        actions=actions,
        digests=digests,
        schedules=ScheduleService(store, jobs, digests),
        scheduled_queries=ScheduledQueryService(settings, store, jobs, databases, actions),
        conversations=conversations,
        evaluations=evaluations,
        reviews=ReviewService(store, conversations, databases, evaluations, golden),
        golden_questions=golden,
        dashboards=board,
        reports=core.reports,
        sample=SampleCompanyService(store, databases, documents, board),
        suggestions=SuggestionService(databases, documents),
        usage_metrics=UsageMetricsService(store),
        configuration=ConfigurationService(settings, saved_settings, store, core.models),
    )


def _start_workers(core: _Core, services: Services, runner: TurnRunner, stack: ExitStack) -> None:
    # Callbacks run in reverse: job producers close first, then the job queue, then its dependencies.
    stack.callback(core.jobs.close)
    for producer in (core.documents, core.actions, runner):
        stack.callback(producer.close)
    for worker in (
        core.models,
        core.jobs,
        core.databases,
        core.documents,
        core.actions,
        services.digests,
        services.schedules,
        services.scheduled_queries,
        runner,
        services.evaluations,
    ):
        worker.start()
