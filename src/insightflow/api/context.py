"""Route dependencies: the services and the authenticated caller."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from insightflow.actions.service import ActionService
from insightflow.admin.configuration import ConfigurationService
from insightflow.admin.deprovisioning import UserDeprovisioner
from insightflow.admin.grants import GrantService
from insightflow.admin.usage_metrics import UsageMetricsService
from insightflow.analysis.service import AnalysisService
from insightflow.api.activity import ActivityTracker
from insightflow.auth.callers import Caller
from insightflow.auth.groups import GroupService
from insightflow.auth.sessions import SessionService
from insightflow.auth.sso.service import SsoService
from insightflow.auth.tokens import TokenService
from insightflow.auth.users import UserService
from insightflow.conversations.service import ConversationService
from insightflow.conversations.suggestions import SuggestionService
from insightflow.dashboards.service import DashboardService
from insightflow.datasources.service import DataSourceService
from insightflow.documents.search import SearchService
from insightflow.documents.service import DocumentService
from insightflow.evaluation.golden import GoldenQuestionService
from insightflow.evaluation.reviews import ReviewService
from insightflow.evaluation.service import EvaluationService
from insightflow.llm.gateway import LLMGateway
from insightflow.memory.service import MemoryService
from insightflow.observability.monitor import Monitor
from insightflow.reports.service import ReportService
from insightflow.research.digests import DigestService
from insightflow.research.schedules import ScheduleService
from insightflow.sample.service import SampleCompanyService
from insightflow.schedules.service import ScheduledQueryService
from insightflow.settings import Settings
from insightflow.text2sql.drafting import TeachingDrafter

API_PREFIX = "/api/v1"
OPENAI_PREFIX = "/v1"


@dataclass(frozen=True)
class Services:
    settings: Settings
    tokens: TokenService
    sessions: SessionService
    sso: SsoService
    people: UserService
    groups: GroupService
    deprovisioner: UserDeprovisioner
    grants: GrantService
    monitor: Monitor
    activity: ActivityTracker
    models: LLMGateway
    databases: DataSourceService
    drafter: TeachingDrafter
    analyses: AnalysisService
    documents: DocumentService
    search: SearchService
    memories: MemoryService
    actions: ActionService
    digests: DigestService
    schedules: ScheduleService
    scheduled_queries: ScheduledQueryService
    conversations: ConversationService
    evaluations: EvaluationService
    reviews: ReviewService
    golden_questions: GoldenQuestionService
    dashboards: DashboardService
    reports: ReportService
    sample: SampleCompanyService
    suggestions: SuggestionService
    usage_metrics: UsageMetricsService
    configuration: ConfigurationService


async def _get_services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


# AuthenticationMiddleware sets the caller. HTTPBearer only adds the security scheme to the OpenAPI document.
async def _get_caller(
    request: Request, _: Annotated[object, Depends(HTTPBearer(auto_error=False))]
) -> Caller:
    caller: Caller = request.state.caller
    return caller


ServicesDep = Annotated[Services, Depends(_get_services)]
CallerDep = Annotated[Caller, Depends(_get_caller)]
