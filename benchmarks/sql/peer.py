"""Ask LlamaIndex's text-to-SQL engine, with its default prompts. Runs in the peer's environment."""

import os
import re
import time
from collections.abc import Sequence
from functools import cache
from typing import Any

from llama_index.core import MockEmbedding, SQLDatabase
from llama_index.core.llms import ChatMessage, ChatResponse
from llama_index.core.query_engine import NLSQLTableQueryEngine
from llama_index.llms.openai_like import OpenAILike
from sqlalchemy import create_engine

from benchmarks.common import Journal, Record
from benchmarks.sql.questions import SETS, create_parser, format_message, load_question_set


@cache
def open_database(url: str) -> SQLDatabase:
    if url.startswith("sqlite"):
        return SQLDatabase(create_engine(url.replace("///", "///file:", 1) + "?mode=ro&uri=true"))
    read_only = {"options": "-c default_transaction_read_only=on"}
    return SQLDatabase(create_engine(url.replace("://", "+psycopg://", 1), connect_args=read_only))


class LoopStoppingModel(OpenAILike):
    """Stops a reply that has begun to loop, which would otherwise run on to the limit and be cut off."""

    def chat(self, messages: Sequence[ChatMessage], **options: Any) -> ChatResponse:
        for response in self.stream_chat(messages, **options):
            if re.match(r"(.{20,}?)\1{3}", (response.message.content or "")[::-1], re.S):
                break
        return response


def ask(item: Record) -> Record:
    model = LoopStoppingModel(
        model=os.environ["INSIGHTFLOW_MODEL"].removeprefix("openai:"),
        api_base=os.environ["INSIGHTFLOW_MODEL_URL"],
        api_key="none",
        is_chat_model=True,
        context_window=8192,
        temperature=0,
        max_tokens=300,
        timeout=900,
        # The engine throws away what follows this mark, so stopping there changes no query.
        additional_kwargs={"stop": ["SQLResult:"]},
    )
    engine = NLSQLTableQueryEngine(
        open_database(item["url"]),
        llm=model,
        embed_model=MockEmbedding(embed_dim=1),  # required, but unused without a table retriever
        sql_only=True,
        synthesize_response=False,
        context_str_prefix=item.get("glossary"),
        context_query_kwargs={
            table: "; ".join(f"{column}: {text}" for column, text in columns.items())
            for table, columns in item.get("descriptions", {}).items()
        },
    )
    started = time.perf_counter()
    response = engine.query(format_message(item))
    return {"turns": [{"sql": response.metadata["sql_query"], "seconds": time.perf_counter() - started}]}


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("set", choices=[name for name in SETS if name != "sparc"])
    options = parser.parse_args()
    done = Journal(f"sql/{options.label}/{options.set}.llamaindex").fill_missing(
        load_question_set(options.set, options),
        ask,
        minutes=options.minutes,
        workers=options.workers,
    )
    raise SystemExit(0 if done else 3)


if __name__ == "__main__":
    main()
