"""Prepares each source's prompt prefix and table vectors before the first question needs them."""

import logging

from insightflow.agents.analyst.generation import AGENT
from insightflow.agents.analyst.prompt import build_prompt_prefix
from insightflow.agents.analyst.summary import SUMMARY_INSTRUCTIONS
from insightflow.auth.callers import OWNER
from insightflow.datasources.service import DataSourceService
from insightflow.dates import get_local_date
from insightflow.errors import InsightFlowError
from insightflow.llm.chat import Message
from insightflow.llm.gateway import LLMGateway
from insightflow.text2sql.schema_context import get_schema_prefix
from insightflow.text2sql.table_retrieval import embed_tables

logger = logging.getLogger(__name__)

MAX_WARMED_SOURCES = 4  # the newest; others are cached by their first question


def warm_sources(models: LLMGateway, databases: DataSourceService) -> None:
    """Blocks until the model is loaded and the sources are read, so call it on a background thread."""
    sources = sorted(databases.list_sources(OWNER), key=lambda source: source.created_at, reverse=True)
    for source in sources[:MAX_WARMED_SOURCES]:
        try:
            catalog = databases.catalogs.get_catalog(OWNER, source.name)
            prefix = get_schema_prefix(catalog, models, AGENT)
            models.warm_prefix(AGENT, build_prompt_prefix(prefix.text, catalog, get_local_date()))
            if not prefix.is_complete:
                embed_tables(catalog, models.get_embedder())
        except InsightFlowError as error:  # the first question reports the same error
            logger.info("Source %s was not warmed: %s", source.name, error.message)
    if sources:
        models.warm_prefix(AGENT, [Message("system", SUMMARY_INSTRUCTIONS)])
