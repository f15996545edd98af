import pytest

from tests.support.documents import DocumentHarness


@pytest.fixture
def harness(settings):
    harness = DocumentHarness(settings).open()
    yield harness
    harness.close()


@pytest.fixture(params=["sqlite", "postgres"])
def any_store_harness(request, settings):
    if request.param == "postgres":
        settings = type(settings)(
            **settings.model_dump() | {"database_url": request.getfixturevalue("postgres_url")}
        )
    library = DocumentHarness(settings).open()
    yield library
    library.close()
