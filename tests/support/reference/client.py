"""The Python client reference."""

import ast
import inspect
from textwrap import dedent

from insightflow.client import Client

INTRODUCTION = """# Python client

`insightflow.client.Client` is a synchronous client for the [HTTP API](api.md). Run `insightflow serve`, and
set `INSIGHTFLOW_URL=http://127.0.0.1:8000` and `INSIGHTFLOW_TOKEN=$(insightflow token)`. `Client(url,
token)` takes them directly.

```python
from insightflow.client import Client
from insightflow.schemas.answers import Question

with Client.from_settings() as client:
    client.documents.wait(client.documents.add("handbook.md"))

    answer = client.ask("How many days of leave do staff get?")
    print(answer.status, answer.text, [citation.document for citation in answer.citations])

    for event in client.turns.start(Question(message="When is leave booked?")):
        print(event.type)
```

Results are the Pydantic models in `insightflow.schemas`; files and exports are iterators of bytes. Errors
are raised as the classes in `insightflow.errors`, such as `NotFound`, `Refused` and `Unavailable`. A client
is thread-safe.

When a connection drops during a turn, `ask` and `turns` reconnect and replay from the last event received,
so each event arrives once. They time out after about 30 s without reaching the server. The turn continues,
and `turns.answer(turn_id)` fetches its answer later.
"""


def format_signature(method):
    """Return the signature as written in the source, which preserves type aliases."""
    [definition] = ast.parse(dedent(inspect.getsource(method))).body
    del definition.args.args[0]
    parameters = ast.unparse(definition.args).replace("=", " = ")
    return f"{definition.name}({parameters}) -> {ast.unparse(definition.returns)}"


def render_section(title, resource):
    lines = [f"\n## {title}\n"]
    for name in vars(type(resource)):
        if not name.startswith("_"):
            method = getattr(resource, name)
            summary = " ".join((inspect.getdoc(method) or "").split())
            lines.append(f"- `{format_signature(method)}`" + (f"<br>{summary}" if summary else ""))
    return "\n".join(lines) + "\n"


def render_client_page():
    with Client("http://127.0.0.1", "token") as client:
        resources = {"client": client} | {
            f"client.{name}": resource
            for name, resource in sorted(vars(client).items())
            if not name.startswith("_") and name != "url"
        }
    return INTRODUCTION + "".join(render_section(title, resource) for title, resource in resources.items())
