import pytest

from insightflow.client import Client
from tests.support.confluence import FakeConfluence, Page


@pytest.fixture
def confluence():
    with FakeConfluence() as confluence:
        confluence.pages = {
            "1": Page("Home", "<p>Welcome aboard.</p>"),
            "2": Page("Gate", "<p>The gate code is 4417.</p>", parent_id="1"),
            "3": Page("Vans", "<p>Vans are blue.</p>", parent_id="2"),
        }
        yield confluence


@pytest.fixture
def client(model_and_server):
    _, server = model_and_server
    with Client(server.url, server.token) as client:
        yield client
        for connector in client.connectors.list():
            client.connectors.delete(connector.name)
