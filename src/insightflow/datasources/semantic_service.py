"""Reads and updates a source's semantic layer (`Teaching`), and decides its pending schema changes."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from insightflow.auth.callers import Caller
from insightflow.datasources.access import SourceAccess
from insightflow.datasources.catalog_cache import CatalogState
from insightflow.datasources.dbt.matching import match_project
from insightflow.datasources.dbt.project import parse_project
from insightflow.datasources.metrics import follow_metric_renames
from insightflow.datasources.repository import SourceRepository
from insightflow.datasources.schema_changes import apply_decisions, apply_taught_decisions
from insightflow.datasources.schema_snapshot import SchemaSnapshot, follow_renames
from insightflow.datasources.semantic_layer import collect_errors, parse_join, validate_teaching
from insightflow.datasources.source_registry import SourceRegistry
from insightflow.datasources.teaching_merge import merge_teaching, subtract_teaching
from insightflow.errors import InsightFlowError
from insightflow.schemas.databases import SchemaChange, SchemaDecision, Teaching, TeachingProposal


class SemanticLayerService:
    def __init__(self, repository: SourceRepository, registry: SourceRegistry, access: SourceAccess) -> None:
        self._repository, self._registry, self._access = repository, registry, access

    def get_teaching(self, caller: Caller, name: str) -> Teaching:
        record = self._access.get_managed_record(caller, name, "see what a source was taught")
        return self._repository.load_teaching(record)

    def set_teaching(self, caller: Caller, name: str, teaching: Teaching) -> Teaching:
        """Replace the whole semantic layer. If any entry is invalid, nothing changes."""
        return self._update_teaching(caller, name, lambda _: teaching)

    def merge_teaching(self, caller: Caller, name: str, additions: Teaching) -> Teaching:
        """Add the entries that the semantic layer lacks. If any is invalid, nothing changes."""
        return self._update_teaching(
            caller, name, lambda state: merge_teaching(state.teaching, _follow_renames(additions, state))
        )

    def preview_dbt(self, caller: Caller, name: str, files: Mapping[str, str]) -> TeachingProposal:
        record = self._access.get_managed_record(caller, name, "teach a source")
        project = parse_project(files)
        with self._access.open_source(caller, record) as source:
            catalog = source.get_state(check_now=True).catalog
        return self.validate_proposal(caller, name, match_project(project, catalog))

    def validate_proposal(self, caller: Caller, name: str, proposal: TeachingProposal) -> TeachingProposal:
        """Return `proposal` without the entries that are taught already, and the metrics that do not run."""
        record = self._access.get_managed_record(caller, name, "teach a source")
        with self._access.open_source(caller, record) as source:
            state = source.get_state()
            additions = subtract_teaching(proposal.additions, state.teaching)
            metrics, additions.metrics, warnings = additions.metrics, [], [*proposal.warnings]
            for metric in metrics:
                errors = collect_errors(Teaching(metrics=[metric]), state.catalog, source.cache.dry_run)
                warnings += [f"{label} was left out. {reason}" for (label, _), reason in errors.items()]
                if not errors and not any(metric.folded_names & m.folded_names for m in additions.metrics):
                    additions.metrics.append(metric)
        conditions, additions.joins = additions.joins, []
        for condition in conditions:
            with suppress(InsightFlowError):
                if parse_join(condition, state.catalog) not in state.catalog.joins:
                    additions.joins.append(condition)
        return proposal.model_copy(update={"additions": additions, "warnings": warnings})

    def _update_teaching(
        self, caller: Caller, name: str, build: Callable[[CatalogState], Teaching]
    ) -> Teaching:
        def validate_update(state: CatalogState) -> tuple[SchemaSnapshot, Teaching]:
            renamed, run_sql = _follow_renames(build(state), state), source.cache.dry_run
            validated = validate_teaching(renamed, state.teaching, state.structure, state.snapshot, run_sql)
            return apply_taught_decisions(state.snapshot, state.teaching, validated), validated

        record = self._access.get_managed_record(caller, name, "teach a source")
        with self._access.open_source(caller, record) as source:
            state = self._registry.update_rules(record, validate_update)
        self._repository.signal_connected()  # the cached prompt prefixes hold the semantic layer
        return state.teaching

    def list_changes(self, caller: Caller, name: str) -> list[SchemaChange]:
        record = self._access.get_managed_record(caller, name, "see a source's schema changes")
        with self._access.open_source(caller, record) as source:
            return source.get_state(check_now=True).list_changes()

    def decide_changes(
        self, caller: Caller, name: str, decisions: Sequence[SchemaDecision]
    ) -> list[SchemaChange]:
        """Return the changes that are still pending. If any decision is invalid, none is applied."""

        def apply_to_state(state: CatalogState) -> tuple[SchemaSnapshot, Teaching]:
            return apply_decisions(decisions, state.list_changes(), state.snapshot, state.teaching)

        record = self._access.get_managed_record(caller, name, "decide a source's schema changes")
        with self._access.open_source(caller, record):
            return self._registry.update_rules(record, apply_to_state).list_changes()


def _follow_renames(teaching: Teaching, state: CatalogState) -> Teaching:
    renamed = follow_renames(teaching, state.snapshot)
    return follow_metric_renames(renamed, state.snapshot, state.catalog.dialect)
