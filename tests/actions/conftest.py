from contextlib import ExitStack

import pytest

from insightflow.auth.callers import OWNER
from insightflow.schemas.databases import SourceChange
from insightflow.settings import Settings
from tests.support.actions import ActionStack, InlineJobs, MailServer, WebhookReceiver, create_shop_database


@pytest.fixture
def mail_server():
    with MailServer() as server:
        yield server


@pytest.fixture
def webhook_receiver():
    with WebhookReceiver() as server:
        yield server


@pytest.fixture
def jobs_type():
    """Race and crash tests override this with the real job queue."""
    return InlineJobs


@pytest.fixture
def build_stack(tmp_path, jobs_type):
    """Build the services on one home. A second call closes the first set, simulating a restart."""
    with ExitStack() as current:

        def build_stack(start=True, **settings):
            current.close()
            settings = Settings(**{"home": tmp_path / "home", "retry_seconds": [0, 0], **settings})
            stack = current.enter_context(ActionStack(settings, jobs_type=jobs_type))
            return stack.start() if start else stack

        yield build_stack


@pytest.fixture
def stack(build_stack, mail_server):
    return build_stack(smtp_url=mail_server.url, mail_from="Reports <reports@example.com>")


@pytest.fixture
def shop(stack, tmp_path):
    path = create_shop_database(tmp_path / "shop.sqlite")
    stack.databases.connect_source(OWNER, "shop", str(path))
    stack.databases.update_source(OWNER, "shop", SourceChange(writable=True))
    return path


@pytest.fixture(params=["sqlite", "postgresql"])
def store_settings(request):
    """The setting that selects each backend for the store."""
    on_postgres = request.param == "postgresql"
    return {"database_url": request.getfixturevalue("postgres_url")} if on_postgres else {}
