"""Imported once by the fork server. Its children inherit these modules."""

from importlib import import_module

from insightflow.imports import freeze_imports

with freeze_imports():
    for name in (
        "alembic.command",
        "insightflow.cli.service",
        "insightflow.llm.llama_cpp",
        "insightflow.server",
        "openai.resources.chat",
        "psycopg",
        "tests.support.crash",
    ):
        import_module(name)
