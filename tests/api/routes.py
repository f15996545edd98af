"""Who may call each route, and with which scopes. `test_every_route.py` enforces this table.

A name in braces is one of the resources that `resources.py` creates. A route is listed once for each way
in which it can refer to a resource.
"""

from dataclasses import dataclass

EVERY_SCOPE = "read ask upload propose approve metrics"


@dataclass
class Case:
    access: str
    request: str
    scopes: str = ""  # the accepted scopes, besides `full`
    body: dict | None = None


def _build_cases(access, *rows):
    return [Case(access, *((row,) if isinstance(row, str) else row)) for row in rows]


QUERY = {"sql": "SELECT * FROM {table}"}
CHANGE = {"table": "{table}", "metric": "COUNT(*)", "column": "item", "baseline": "rope", "current": "{item}"}
NOTE = {"kind": "file", "payload": {"name": "note.txt", "content": "Hello."}}

# No authentication required.
OPEN = _build_cases(
    "open",
    ("GET /health", EVERY_SCOPE),
    ("GET /health/live", EVERY_SCOPE),
    ("GET /session", EVERY_SCOPE),
    ("POST /session", EVERY_SCOPE),
    ("POST /session/invitation", EVERY_SCOPE),
    ("POST /session/password", EVERY_SCOPE),
    ("POST /session/sso", EVERY_SCOPE),
    ("POST /session/sso/callback", EVERY_SCOPE),
)

# Any authenticated user. The response contains no other user's data.
ANYONE = _build_cases(
    "anyone",
    ("GET /openapi.json", EVERY_SCOPE),
    "DELETE /session",
    "POST /session/links",
    ("PUT /account/password", "", {"current": "{password}", "password": "{password}"}),
    "GET /sign-ins",
    "GET /tokens",
    ("POST /tokens", "", {"name": "Another"}),
    "GET /colleagues",
    "GET /groups",
    "GET /grants",
    "GET /sample",
    ("GET /welcome", "read"),
    ("GET /action-rules", "propose"),
    ("GET /suggestions", "read"),
    ("GET /models", "ask upload"),
    ("POST /chat", "ask", {"message": "How many items are in stock?", "mode": "sql"}),
    ("POST /chat", "ask", {"message": "What is the gate code?", "mode": "documents"}),
    ("POST /chat", "ask", {"message": "Which tables are there?"}),
    ("GET /conversations", "ask"),
    ("GET /conversations?search=stock", "ask"),
    ("POST /conversations", "ask"),
    "GET /memories",
    ("GET /pins", "read"),
    ("GET /reports", "ask"),
    ("GET /dashboards", "read"),
    ("POST /dashboards", "", {"name": "Another"}),
    ("GET /sources", "read"),
    ("GET /documents", "read upload"),
    ("POST /documents", "upload", {"file": "other.txt"}),
    ("GET /collections", "read upload"),
    ("POST /search", "read", {"query": "gate code"}),
    ("GET /actions", "propose approve"),
    ("POST /actions", "propose", NOTE),
    ("GET /contacts", "propose"),
    ("GET /webhooks", "propose"),
    "GET /outbox",
    ("GET /digests", "ask"),
    ("POST /digests", "ask", {"topic": "harbours"}),
    ("GET /schedules", "propose"),
    "GET /digest-schedules",
    ("POST /digest-schedules", "", {"topic": "harbours", "start": "2999-01-01T00:00:00Z"}),
)

# The resource's owner only. To everyone else, including admins, it appears not to exist.
PRIVATE = _build_cases(
    "private",
    ("POST /chat", "ask", {"message": "Hello", "conversation_id": "{conversation}"}),
    ("POST /chat", "ask", {"message": "List the stock", "sources": ["{source}", "{collection}"]}),
    ("GET /turns/{turn}", "ask"),
    ("GET /turns/{turn}/events", "ask"),
    ("GET /turns/{turn}/trace", "ask"),
    ("GET /turns/{turn}/export", "ask"),
    ("POST /turns/{turn}/cancel", "ask"),
    ("PUT /turns/{turn}/mark", "", {"verdict": "right"}),
    "DELETE /turns/{turn}/mark",
    "GET /turns/{turn}/reviewability",
    ("GET /conversations/{conversation}/messages", "ask"),
    ("GET /conversations/{conversation}/export", "ask"),
    ("PATCH /conversations/{conversation}", "", {"title": "Renamed"}),
    ("PATCH /memories/{memory}", "", {"text": "Our year starts in May."}),
    "POST /memories/{memory}/undo",
    "DELETE /memories/{memory}",
    ("POST /pins", "", {"title": "Stock", "source": "{source}", **QUERY}),
    ("GET /dashboards/{dashboard}", "read"),
    ("PATCH /dashboards/{dashboard}", "", {"name": "Renamed"}),
    ("POST /dashboards/{dashboard}/refresh", "read", {"filters": {}}),
    ("GET /dashboards/{dashboard}/filter-choices?name=Item", "read"),
    ("GET /dashboards/{dashboard}/suggested-filters", "read"),
    ("POST /grants", "", {"kind": "dashboard", "name": "{dashboard}", "group": "Nobody yet"}),
    "DELETE /dashboards/{dashboard}",
    ("PATCH /pins/{pin}", "", {"title": "Renamed"}),
    ("POST /pins/{pin}/refresh", "read"),
    "DELETE /pins/{pin}",
    ("GET /reports/{report}", "ask"),
    ("GET /reports/{report}/export?format=md", "ask"),
    ("POST /reports/{report}/refresh", "ask"),
    "DELETE /reports/{report}",
    ("GET /sources?conversation_id={conversation}", "read"),
    ("GET /sources/{source}/catalogue", "read"),
    "GET /sources/{source}/changes",
    ("POST /sources/{source}/changes", "", {"decisions": []}),
    "GET /sources/{source}/teaching",
    ("PUT /sources/{source}/teaching", "", {"description": "Stock."}),
    ("PATCH /sources/{source}/teaching", "", {"description": "Stock."}),
    ("POST /sources/{source}/teaching/draft", "", {"tables": []}),
    ("POST /sources/{source}/teaching/dbt", "", {"files": {"schema.yml": "models: [{name: stock}]"}}),
    ("POST /conversations/{conversation}/queries", "", {"source": "{source}", **QUERY}),
    ("POST /sources/{source}/query", "read", QUERY),
    ("POST /sources/{source}/why", "read", CHANGE),
    ("GET /sources/{source}/overview", "read"),
    ("POST /sources/{source}/export", "read", QUERY),
    (
        "POST /actions",
        "propose",
        {"kind": "file", "payload": {"name": "b.csv", "source": "{source}", **QUERY}},
    ),
    ("POST /search", "read", {"query": "gate code", "conversation_id": "{conversation}"}),
    ("POST /search", "read", {"query": "gate code", "sources": ["{collection}"]}),
    ("GET /documents?conversation_id={conversation}", "read upload"),
    ("GET /documents?collection={collection}", "read upload"),
    ("POST /documents", "upload", {"file": "attached.txt", "conversation_id": "{conversation}"}),
    ("GET /documents/{document}", "read upload"),
    ("GET /documents/{document_name}", "read upload"),
    ("GET /documents/{attachment}", "read upload"),
    ("GET /documents/{document}/file", "read"),
    ("GET /documents/{document}/image", "read"),
    ("GET /documents/{document}/passages/{passage}", "read"),
    ("POST /documents/{document}/retry", "upload"),
    ("PATCH /documents/{document}", "upload", {"name": "renamed.txt"}),
    ("POST /grants", "", {"kind": "document", "name": "{document}", "group": "Nobody yet"}),
    ("POST /grants", "", {"kind": "collection", "name": "{collection}", "group": "Nobody yet"}),
    "DELETE /grants/{grant}",
    ("GET /digests/{digest}", "ask"),
    "DELETE /digests/{digest}",
    "DELETE /digest-schedules/{schedule}",
)

# The resource's owner, and admins.
OWN = _build_cases(
    "own",
    ("GET /actions/{action}", "propose approve"),
    ("GET /actions/{action}/files/{action_file}", "approve"),
    ("PATCH /actions/{action}", "approve", {"version": 1, "payload": {"name": "edited.csv"}}),
    ("POST /hitl/{action}/reject", "approve", {"version": 1}),
    ("GET /schedules/{scheduled_query}", "propose"),
    ("GET /schedules/{scheduled_query}/runs", "propose"),
    ("POST /schedules/{scheduled_query}/read", "propose"),
    ("POST /schedules/{scheduled_query}/pause", "propose"),
    ("POST /schedules/{scheduled_query}/resume", "approve"),
    ("DELETE /schedules/{scheduled_query}", "propose"),
    "GET /outbox/{outbox_file}",
    "GET /tokens?person={person}",
    "GET /sign-ins?person={person}",
    "DELETE /tokens/{token}",
    "DELETE /sign-ins/{sign_in}",
)

# Approvers and admins, even if the action is the caller's own.
APPROVER = _build_cases("approver", ("POST /hitl/{action}/approve", "approve", {"version": 1}))

# These delete resources that other cases use, so they run last.
LAST = _build_cases(
    "private",
    "DELETE /sources/{source}",
    ("DELETE /documents/{document}", "upload"),
    "DELETE /collections/{collection}",
    "DELETE /conversations/{conversation}",
)

ADMIN = _build_cases(
    "admin",
    "GET /people",
    ("POST /people", "", {"email": "cy@example.com"}),
    ("PATCH /people/{person}", "", {"role": "admin"}),
    "DELETE /people/{person}",
    "POST /people/{person}/reset",
    ("POST /groups", "", {"name": "Mine"}),
    ("PATCH /groups/{group}", "", {"name": "Mine"}),
    "DELETE /groups/{group}",
    "PUT /groups/{group}/members/{person}",
    "DELETE /groups/{group}/members/{person}",
    ("POST /grants/view-as", "", {"source": "{source}", "person": "owner"}),
    ("POST /grants", "", {"kind": "action", "name": "email", "everyone": True}),
    ("POST /sources", "", {"name": "mine", "url": "{database_path}"}),
    ("POST /sources/test", "", {"url": "{database_path}"}),
    ("PATCH /sources/{source}", "", {"writable": True}),
    "GET /watches",
    ("POST /watches", "", {"path": "{directory}"}),
    "DELETE /watches/{watch}",
    "GET /connectors",
    ("POST /connectors", "", {"name": "wiki", "kind": "mediawiki", "url": "{loopback}"}),
    "GET /connectors/{connector}",
    ("PATCH /connectors/{connector}", "", {"interval_minutes": 5}),
    "POST /connectors/{connector}/sync",
    "DELETE /connectors/{connector}",
    "PUT /sample",
    "DELETE /sample",
    ("PUT /contacts/{contact}", "", {"addresses": ["cy@example.com"]}),
    "DELETE /contacts/{contact}",
    ("PUT /webhooks/{webhook}", "", {"url": "{loopback}"}),
    "DELETE /webhooks/{webhook}",
    "POST /webhooks/{webhook}/test",
    ("POST /mail/test", "", {"to": "cy@example.com"}),
    ("PATCH /action-rules/{kind}", "", {"notify": True}),
    "GET /audit",
    "GET /audit/export",
    "GET /reviews",
    "GET /deleted-reviews",
    ("PATCH /reviews/{marked_turn}", "", {"closed": True}),
    ("POST /reviews/{marked_turn}/verified", "", {"question": "Stock?", "source": "{source}", **QUERY}),
    ("POST /reviews/{marked_turn}/golden", "", {"question": "Hello", "refusal": True}),
    "GET /golden",
    "GET /golden/export",
    "POST /golden/run",
    "DELETE /golden/{golden}",
    ("POST /evaluations", "", {"name": "Mine", "questions": [{"question": "Hello", "refusal": True}]}),
    "GET /evaluations",
    "GET /evaluations/{evaluation}",
    "GET /evaluations/{evaluation}/report",
    "GET /dashboard",
    "GET /calls",
    "GET /settings",
    ("PATCH /settings", "", {"values": {"mail_from": "cy@example.com"}}),
    "POST /doctor",
    "POST /sso/test",
    "POST /models/test",
    ("GET /metrics", "metrics"),
    "POST /shutdown",
)

# Changing a password revokes other sessions, so cases that use a session id precede it.
CASES = [*OPEN, *PRIVATE, *APPROVER, *OWN, *ANYONE, *ADMIN, *LAST]
