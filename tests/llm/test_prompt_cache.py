import os
import sqlite3
from contextlib import closing

import pytest

from insightflow.auth.callers import OWNER
from insightflow.auth.secrets import Vault
from insightflow.datasources.service import DataSourceService
from insightflow.llm.local.prompt_cache import PromptCache, clear_prompt_cache
from insightflow.schemas.databases import Teaching


@pytest.fixture
def cache(tmp_path):
    (tmp_path / "model.gguf").touch()
    return PromptCache(tmp_path, tmp_path / "model.gguf", max_bytes=250)


def build_writer(cache):
    return lambda name: (cache.directory / name).write_bytes(bytes(100))


def test_the_least_recently_used_state_is_evicted(cache):
    for modified_time, key in enumerate("abc"):
        cache.mark_used("a")
        with cache.prepare_save(key) as save_state:
            save_state(build_writer(cache))
        os.utime(cache.directory / key, (modified_time, modified_time))
    assert sorted(path.name for path in cache.directory.iterdir()) == ["a", "c"]


def test_a_prefix_with_the_same_system_message_is_restored_in_place_of_a_missing_one(cache):
    saved_key, restored_names = cache.compute_key(["schema", "Friday"]), []
    with cache.prepare_save(saved_key) as save_state:
        save_state(build_writer(cache))
    cache.restore_state(cache.compute_key(["other schema", "Friday"]), restored_names.append)
    assert restored_names == []
    cache.restore_state(cache.compute_key(["schema", "Saturday"]), restored_names.append)
    assert restored_names == [saved_key]


def test_a_prefix_that_was_being_processed_during_a_clear_is_not_saved(cache, tmp_path):
    with cache.prepare_save("a") as save_state:
        clear_prompt_cache(tmp_path)
        save_state(build_writer(cache))
    assert list(cache.directory.iterdir()) == []


def test_hiding_a_column_or_removing_a_source_clears_the_cache(settings, store, jobs, tmp_path):
    with closing(sqlite3.connect(tmp_path / "firm.db")) as connection:
        connection.execute("CREATE TABLE staff (name TEXT, salary INTEGER)")
    databases = DataSourceService(settings, store, Vault(settings.home), jobs)
    databases.connect_source(OWNER, "firm", str(tmp_path / "firm.db"))
    state_path = settings.home / "prompt-cache" / "state"
    state_path.parent.mkdir()

    state_path.touch()
    databases.semantics.set_teaching(
        OWNER, "firm", Teaching(tables={"staff": {"columns": {"salary": {"hidden": True}}}})
    )
    assert not state_path.exists()

    state_path.touch()
    databases.remove_source(OWNER, "firm")
    assert not state_path.exists()
