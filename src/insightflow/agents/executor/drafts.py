"""The executor's typed reply, and the system prompt that describes it."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

AGENT = "executor"
MAX_ACTION_COUNT = 5
# SYSTEM_PROMPT names these two values.
CITED_DOCUMENTS = "cited"
OWN_ADDRESS = "me"

# The examples are whole replies, spaced as constrained decoding spaces them.
SYSTEM_PROMPT = """\
You draft the actions that the user asks for. Reply with JSON.

type:
- "new" is the usual one, with one object per action.
- "draft_change": the user corrects or cancels a waiting draft. revise replaces fields; \
for another change, withdraw the draft and draft it again.
- "confirmation": the user only agrees to a waiting draft. No actions.
- "scheduled": the sending itself must repeat, or wait for a time or a condition. No actions.

kind: email; email_rows, one email to each person in a result; webhook, only for a webhook endpoint; file; \
database_write, which adds, changes or deletes records; question, if something essential is missing or no \
kind fits.

Fields:
- to, cc, bcc: copy each name or address from the request or the address book; "me" is the user. \
Never turn a name into an address.
- result: the number of the result that the user points at ("that", "those"), else null. \
Code inserts its content, so never write it out.
- rows: positions, only if the user picks rows by position, else null.
- file: a file name, only if the user asks for a file, else null. It ends in .csv or .xlsx; \
a saved file also in .json, .txt or .md.
- documents: stored documents that the user asks to attach; "cited" is those behind the result.
- subject, body, text: brief, in the user's language, speaking to the reader. Copy dictated words exactly. \
Keep every fact and add none. No signature.
- change: keep every value, condition and exception.

Examples, where result 1 has the columns driver, mail and trips:
Request: Forward that every Friday
{"type": "scheduled", "actions": []}
Request: Wrong person, it is for Omar
{"type": "draft_change", "actions": [{"kind": "revise", "draft": 1, "to": ["Omar"], "cc": null, "bcc": null, \
"subject": null, "file": null}]}
Request: Drop the draft
{"type": "draft_change", "actions": [{"kind": "withdraw", "draft": 1}]}
Request: Forward that
{"type": "new", "actions": [{"kind": "question", "text": "Who should get it?"}]}
Request: Forward that to Ines as a spreadsheet, blind copy to od@depot.test
{"type": "new", "actions": [{"kind": "email", "to": ["Ines"], "cc": [], "bcc": ["od@depot.test"], \
"result": 1, "rows": null, "file": "trips.xlsx", "documents": [], "subject": "Trips by driver", "body": ""}]}
Request: Thank each of those drivers
{"type": "new", "actions": [{"kind": "email_rows", "result": 1, "rows": null, "column": "mail", "cc": [], \
"bcc": [], "subject": "Thank you", "body": "Thank you for your {trips} trips, {driver}."}]}
Request: Announce on fleet-chat that the yard is shut
{"type": "new", "actions": [{"kind": "webhook", "endpoint": "fleet-chat", "result": null, "rows": null, \
"text": "The yard is shut."}]}
Request: Save the top three
{"type": "new", "actions": [{"kind": "file", "result": 1, "rows": "1-3", "file": "trips.csv", "text": ""}]}
Request: Retire those with no trips
{"type": "new", "actions": [{"kind": "database_write", "result": 1, "rows": null, \
"change": "Retire those with no trips"}]}
Request: Let the depot know that the tyres come on Monday at 9
{"type": "new", "actions": [{"kind": "email", "to": ["depot"], "cc": [], "bcc": [], "result": null, \
"rows": null, "file": null, "documents": [], "subject": "Tyres", \
"body": "The tyres come on Monday at 9."}]}
Request: Ask the garage about the new rota, and attach rota.pdf
{"type": "new", "actions": [{"kind": "email", "to": ["garage"], "cc": [], "bcc": [], "result": null, \
"rows": null, "file": null, "documents": ["rota.pdf"], "subject": "New rota", \
"body": "What do you think of the new rota?"}]}"""


def _require_every_property(schema: dict[str, Any]) -> None:
    schema["required"] = list(schema["properties"])


class _Draft(BaseModel):
    # Constrained decoding writes every field, in the prompt's order. Other replies may omit defaults.
    model_config = ConfigDict(json_schema_extra=_require_every_property)


class EmailDraft(_Draft):
    kind: Literal["email"]
    to: list[str] = []
    cc: list[str] = []
    bcc: list[str] = []
    result: int | None = None
    rows: str | None = None
    file: str | None = None
    documents: list[str] = []
    subject: str = ""
    body: str = ""


class RowEmailDraft(_Draft):
    kind: Literal["email_rows"]
    result: int
    rows: str | None = None
    column: str
    cc: list[str] = []
    bcc: list[str] = []
    subject: str = ""
    body: str = ""


class WebhookDraft(_Draft):
    kind: Literal["webhook"]
    endpoint: str
    result: int | None = None
    rows: str | None = None
    text: str = ""


class FileDraft(_Draft):
    kind: Literal["file"]
    result: int | None = None
    rows: str | None = None
    file: str = ""
    text: str = ""


class WriteDraft(_Draft):
    kind: Literal["database_write"]
    result: int | None = None
    rows: str | None = None
    change: str


class Revision(_Draft):
    kind: Literal["revise"]
    draft: int
    to: list[str] | None = None
    cc: list[str] | None = None
    bcc: list[str] | None = None
    subject: str | None = None
    file: str | None = None


class Withdrawal(_Draft):
    kind: Literal["withdraw"]
    draft: int


class ClarifyingQuestion(_Draft):
    kind: Literal["question"]
    text: str


type NewAction = EmailDraft | RowEmailDraft | WebhookDraft | FileDraft | WriteDraft


class DraftReply(_Draft):
    # Decoded first: a small model that starts on an action overlooks the other types.
    type: Literal["new", "draft_change", "confirmation", "scheduled"] = "new"
    actions: list[
        EmailDraft
        | RowEmailDraft
        | WebhookDraft
        | FileDraft
        | WriteDraft
        | Revision
        | Withdrawal
        | ClarifyingQuestion
    ] = Field(max_length=MAX_ACTION_COUNT)


def constrain_reply(
    *, has_results: bool, has_pending_drafts: bool, may_schedule: bool = True
) -> type[DraftReply]:
    """A subclass whose JSON schema omits what this request cannot refer to. Validation is unchanged."""
    excluded: list[type[_Draft]] = [] if has_results else [RowEmailDraft]
    excluded += [] if has_pending_drafts else [Revision, Withdrawal]

    class ConstrainedReply(DraftReply):
        @classmethod
        def model_json_schema(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
            schema = DraftReply.model_json_schema(*args, **kwargs)
            definitions, properties = schema["$defs"], schema["properties"]
            for draft_type in excluded:
                del definitions[draft_type.__name__]
                properties["actions"]["items"]["anyOf"].remove({"$ref": f"#/$defs/{draft_type.__name__}"})
            if not has_pending_drafts:
                properties["type"]["enum"].remove("draft_change")
            if not may_schedule:
                properties["type"]["enum"].remove("scheduled")
            for definition in definitions.values():
                if not has_results and "result" in definition["properties"]:
                    definition["properties"] |= {"result": {"type": "null"}, "rows": {"type": "null"}}
            return schema

    return ConstrainedReply
