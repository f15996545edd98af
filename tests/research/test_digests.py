from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime, timedelta

import httpx2
import pytest

from insightflow.auth.callers import OWNER, Caller
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.errors import Conflict, InvalidInput, NotFound, Refused
from insightflow.jobs.queue import JobQueue
from insightflow.research.digests import DigestService
from insightflow.research.periods import get_next_due_time
from insightflow.research.schedules import ScheduleService
from insightflow.research.service import WebSearchService
from insightflow.schemas.research import DigestRequest, ScheduleRequest
from insightflow.settings import Settings
from tests.support.scripted import Stall

FACT = "The Skarvik ferry can carry 240 passengers."
STRANGER = Caller("stranger")


@pytest.fixture
def start_services(store, research, researcher):
    @contextmanager
    def start_services(store=store):
        with closing(JobQueue(store)) as jobs:
            digests = DigestService(store, jobs, research, researcher.write_digest)
            jobs.start()
            digests.start()
            schedules = ScheduleService(store, jobs, digests)
            schedules.start()
            yield digests, schedules

    return start_services


def generate_digest(digests, topic):
    return digests.get_digest(OWNER, digests.request_digest(OWNER, DigestRequest(topic=topic)).id, wait=60)


def test_a_digest_is_saved_as_markdown_in_which_a_pages_text_stays_text(
    start_services, provider, scripted, settings
):
    today = datetime.now().astimezone().date()
    title, url = "Ferry ![x](y) <img>", "https://news.example/a_(b)"
    provider.results = [{"url": url, "title": title, "content": FACT, "publishedDate": str(today)}]
    scripted.reply("The ferry can carry 240 passengers.")
    with start_services() as (digests, _):
        digest = generate_digest(digests, "../Ferries 4111 1111 1111 1111")
        assert digest.markdown == (
            f"# News: ../Ferries\n\n{today - timedelta(days=7)} to {today}\n\n"
            "## [Ferry !\\[x\\](y) \\<img\\>](https://news.example/a_%28b%29)\n\n"
            f"news.example, {today}\n\nThe ferry can carry 240 passengers.\n\n> {FACT}\n"
        )
        file = settings.home / "digests" / f"{today}-ferries-{digest.id[:8]}.md"
        assert settings.home / digest.file == file
        assert file.read_text() == digest.markdown
        assert provider.queries == ["../Ferries"]

        assert digests.list_digests(STRANGER, 10) == []
        with pytest.raises(NotFound):
            digests.delete_digest(STRANGER, digest.id)
        digests.delete_digest(OWNER, digest.id)
        assert digests.list_digests(OWNER, 10) == []
        assert not file.exists()
        assert not digests.is_busy()


def test_an_outage_fails_the_digest_and_empty_results_do_not(start_services, provider):
    provider.replies += [httpx2.Response(403), []]
    with start_services() as (digests, _):
        failed, quiet = generate_digest(digests, "ferries"), generate_digest(digests, "ferries")
    assert failed.status == "failed"
    assert failed.markdown is None
    assert "HTTP 403" in failed.error
    assert quiet.markdown.endswith("No news on “ferries” was found for the past week.\n")


def test_nothing_is_recorded_that_could_not_be_searched(store, jobs, research, researcher):
    off = DigestService(store, jobs, WebSearchService(Settings()), researcher.write_digest)
    with pytest.raises(Refused, match="admin"):
        ScheduleService(store, jobs, off).add_schedule(OWNER, ScheduleRequest(topic="ferries"))
    on = DigestService(store, jobs, research, researcher.write_digest)
    with pytest.raises(InvalidInput, match="plain words"):
        on.request_digest(OWNER, DigestRequest(topic="078-05-1120"))
    assert not on.is_busy()
    assert not ScheduleService(store, jobs, on).is_busy()


def test_a_restart_finishes_the_digest_and_keeps_the_schedule_without_running_it_again(
    start_services, provider, scripted
):
    provider.results = [provider.build_result("Ferries", FACT)]
    scripted.reply(stall := Stall(), FACT)
    with start_services() as (digests, schedules):
        schedule = schedules.add_schedule(OWNER, ScheduleRequest(topic="Ferries", period="day"))
        assert stall.reached.wait(60)
        assert digests.is_busy()
    with start_services() as (digests, schedules):
        schedules.run_due_schedules(now())
        [digest] = digests.list_digests(OWNER, 10)
        assert digests.get_digest(OWNER, digest.id, wait=60).status == "done"
        assert [each.next_at for each in schedules.list_schedules(OWNER)] == [
            schedule.next_at + timedelta(days=1)
        ]
        with pytest.raises(Conflict):
            schedules.add_schedule(OWNER, ScheduleRequest(topic="ferries", period="day"))
        with pytest.raises(NotFound):
            schedules.cancel_schedule(STRANGER, schedule.id)
        assert schedules.is_busy()

        schedules.cancel_schedule(OWNER, schedule.id)
        schedules.run_due_schedules(now() + timedelta(days=2))
        assert len(digests.list_digests(OWNER, 10)) == 1
        assert not schedules.is_busy()


@pytest.mark.parametrize("on_postgres", [False, True])
def test_missed_runs_produce_one_digest_with_concurrent_workers(
    start_services, settings, request, on_postgres
):
    url = request.getfixturevalue("postgres_url") if on_postgres else None
    store = Store(Settings(home=settings.home, database_url=url))
    start = now() + timedelta(hours=1)
    with closing(store), start_services(store) as (digests, schedules):
        schedules.add_schedule(OWNER, ScheduleRequest(topic="ferries", start=start))
        assert digests.list_digests(OWNER, 10) == []
        with ThreadPoolExecutor(6) as workers:
            list(workers.map(schedules.run_due_schedules, [start + timedelta(days=30)] * 6))
        [digest] = digests.list_digests(OWNER, 10)
        assert digests.get_digest(OWNER, digest.id, wait=60).status == "done"
        assert schedules.list_schedules(OWNER)[0].next_at == start + timedelta(days=35)


def test_a_monthly_schedule_returns_to_its_day_after_a_short_month():
    start = due = datetime(2026, 12, 31, 8, tzinfo=UTC)
    days = [(due := get_next_due_time(start, "month", due)).date() for _ in range(3)]
    assert days == [date(2027, 1, 31), date(2027, 2, 28), date(2027, 3, 31)]
