"""Drafts actions and stores them as pending. It never approves or runs one."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from insightflow.actions.proposals import PreparedAction
from insightflow.actions.service import ActionService
from insightflow.agents.base import Finding, Run
from insightflow.agents.executor import drafts, payloads
from insightflow.agents.executor.attachments import resolve_documents
from insightflow.agents.executor.context import ActionRequest, build_prompt
from insightflow.agents.executor.drafts import AGENT, DraftReply, constrain_reply
from insightflow.agents.executor.errors import ClarificationNeeded, InvalidDraft
from insightflow.agents.executor.recipients import RecipientResolver
from insightflow.agents.executor.schedules import ScheduleDrafter
from insightflow.agents.executor.writes import WriteDrafter
from insightflow.datasources.service import DataSourceService
from insightflow.documents.service import DocumentService
from insightflow.errors import Conflict, InvalidInput, NotFound, Refused, TooLarge
from insightflow.figures import find_untraced_figures
from insightflow.llm.chat import Message
from insightflow.llm.gateway import LLMGateway
from insightflow.schemas.actions import Action
from insightflow.schemas.answers import Status

DRAFTED_KINDS = ("email", "webhook", "file", "database_write")
NO_ACTION = "What should I do? I can send an email or a webhook, schedule one, save a file, or change rows."


@dataclass
class ValidatedReply:
    """Nothing in it is stored yet, so a reply with one invalid draft changes nothing."""

    new_actions: list[PreparedAction] = field(default_factory=list)
    revisions: list[tuple[Action, payloads.Payload]] = field(default_factory=list)
    withdrawals: list[Action] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Executor:
    def __init__(
        self,
        models: LLMGateway,
        actions: ActionService,
        databases: DataSourceService,
        documents: DocumentService,
    ) -> None:
        self._models, self._actions, self._documents = models, actions, documents
        self._writes = WriteDrafter(models, databases, actions)
        self._schedules = ScheduleDrafter(models, actions)

    def propose_actions(self, request: ActionRequest, run: Run) -> Finding:
        """The finding's text is one paragraph."""
        turn_id = run.scope.turn_id
        if turn_id and (existing := self._actions.list_turn_actions(run.caller, turn_id)):
            return _create_finding("awaiting_approval", *map(_describe_pending, existing))
        try:
            self._actions.rules.require_grant(run.caller, *DRAFTED_KINDS)
            return self._apply_draft(self._draft_actions(request, run), run)
        except (InvalidInput, TooLarge, NotFound, Conflict) as error:
            return _create_finding("needs_clarification", error.message)
        except Refused as error:
            return _create_finding("blocked", error.message)

    def _draft_actions(self, request: ActionRequest, run: Run) -> ValidatedReply:
        """One model call, and one more with feedback if the reply fails a check."""
        directory = self._actions.directory
        contacts, endpoints = directory.list_contacts(run.caller), directory.list_endpoints(run.caller)
        resolver = RecipientResolver(
            contacts, endpoints, request.user_text, run.caller.email, request.drafted_addresses
        )
        messages = build_prompt(
            request, [each.name for each in contacts], [each.name for each in endpoints], run.today
        )
        figure_sources = [messages[-1].content]
        reply = self._generate_reply(messages, request, run)
        if reply.type != "scheduled" and (figures := _find_invented_figures(reply, figure_sources)):
            feedback = f"The request does not have {figures}. Use its figures only."
        else:
            try:
                return self._validate_drafts(reply, request, resolver, run)
            except InvalidDraft as error:
                feedback = error.feedback
        messages += [Message("assistant", reply.model_dump_json()), Message("user", feedback)]
        reply = self._generate_reply(messages, request, run, may_schedule=reply.type != "scheduled")
        validated = self._validate_drafts(reply, request, resolver, run)
        if figures := _find_invented_figures(reply, figure_sources):
            validated.notes.append(f"Check the wording: your request does not have {figures}.")
        return validated

    def _generate_reply(
        self, messages: Sequence[Message], request: ActionRequest, run: Run, *, may_schedule: bool = True
    ) -> DraftReply:
        max_tokens = self._models.get_profile(AGENT).output_budget
        reply_type = constrain_reply(
            has_results=bool(request.results),
            has_pending_drafts=bool(request.pending),
            may_schedule=may_schedule,
        )
        with run.trace_tool("draft_action") as use:
            reply = self._models.generate_structured(
                AGENT, messages, reply_type, run.scope, max_tokens=max_tokens
            )
            use.result = ", ".join(draft.kind for draft in reply.actions)
        return reply

    def _validate_drafts(
        self, reply: DraftReply, request: ActionRequest, resolver: RecipientResolver, run: Run
    ) -> ValidatedReply:
        if reply.type == "scheduled":
            if schedule := self._schedules.draft_schedule(request, resolver, run):
                return ValidatedReply([schedule.prepared], withdrawals=schedule.replaced)
            raise InvalidDraft('This happens once, so its type is not "scheduled".', NO_ACTION)
        if reply.type == "confirmation" and (request.pending or not reply.actions):
            return ValidatedReply(notes=[_describe_how_to_approve(request)])
        if not reply.actions:
            raise ClarificationNeeded(NO_ACTION)
        validated, new_drafts = ValidatedReply(), []
        for draft in {each.model_dump_json(): each for each in reply.actions}.values():
            match draft:
                case drafts.ClarifyingQuestion():
                    raise ClarificationNeeded(draft.text.strip() or NO_ACTION)
                case drafts.Withdrawal():
                    validated.withdrawals.append(request.get_pending_action(draft.draft))
                case drafts.Revision():
                    action = request.get_pending_action(draft.draft)
                    validated.revisions.append((action, payloads.build_changes(draft, action, resolver)))
                case _:
                    new_drafts.append(draft)
        for new_draft in new_drafts:
            with run.trace_tool("propose_action", new_draft.kind) as use:
                prepared, note = self._prepare_draft(new_draft, request, resolver, run)
                use.result = prepared.version.preview.summary
            validated.new_actions.append(prepared)
            validated.notes.append(note)
        return validated

    def _prepare_draft(
        self, draft: drafts.NewAction, request: ActionRequest, resolver: RecipientResolver, run: Run
    ) -> tuple[PreparedAction, str]:
        """The action, and a note for the user."""
        kind, note = "email" if draft.kind == "email_rows" else draft.kind, ""
        self._actions.rules.require_grant(run.caller, kind)
        result = None if draft.result is None else request.get_result(draft.result, draft.rows)
        match draft:
            case drafts.WriteDraft():
                return self._writes.prepare_write(draft, result, request, run)
            case drafts.EmailDraft():
                documents = {
                    document.id: document
                    for reference in draft.documents
                    for document in resolve_documents(self._documents, reference, result, run)
                }
                payload = payloads.build_email(draft, result, list(documents.values()), resolver)
            case drafts.RowEmailDraft():
                assert result is not None
                payload, note = payloads.build_row_emails(draft, result, resolver)
            case drafts.WebhookDraft():
                payload = payloads.build_webhook(draft, result, resolver)
            case drafts.FileDraft():
                payload = payloads.build_file(draft, result)
        return self._actions.prepare_action(
            run.caller, kind, payload, result.evidence if result else None
        ), note

    def _apply_draft(self, validated: ValidatedReply, run: Run) -> Finding:
        """Withdrawals come last, so that a draft stays if its replacement is refused."""
        caller, sentences = run.caller, []
        for action, changes in validated.revisions:
            revised = self._actions.edit_action(caller, action.id, action.version, changes)
            sentences.append(f"The draft is now at version {revised.version}: {_describe_pending(revised)}")
        proposed = self._actions.submit_actions(caller, validated.new_actions, run.scope.turn_id)
        for action in validated.withdrawals:
            self._actions.withdraw_action(caller, action.id, action.version)
            sentences.append(f"Withdrawn, so it will not happen: {action.preview.summary}")
        sentences += [*map(_describe_pending, proposed), *validated.notes]
        return _create_finding("awaiting_approval" if proposed else "answered", *sentences)


def _create_finding(status: Status, *sentences: str) -> Finding:
    return Finding(agent=AGENT, status=status, text=" ".join(" ".join(sentences).split()))


def _describe_pending(action: Action) -> str:
    approval = action.cannot_approve or "Nothing happens until you approve it."
    return " ".join([action.preview.summary, *action.preview.warnings, approval])


def _describe_how_to_approve(request: ActionRequest) -> str:
    if not request.pending:
        return "No draft is waiting in this conversation."
    return (
        "A chat message cannot approve an action. Choose Review on the draft, "
        "or find it with `insightflow approvals`."
    )


def _find_invented_figures(reply: DraftReply, sources: Sequence[str]) -> str:
    """The figures in the reply's wording that are not in `sources`, separated by commas."""
    wording = "\n".join(
        text
        for draft in reply.actions
        for text in draft.model_dump(include={"subject", "body", "text"}).values()
        if text
    )
    return ", ".join(dict.fromkeys(figure.text for figure in find_untraced_figures(wording, sources)))
