import socket
from contextlib import closing

import pytest
from qdrant_client import QdrantClient

from insightflow.errors import Unavailable
from insightflow.search import open_index
from insightflow.search.server import ServerIndex
from insightflow.settings import Settings


def test_a_server_that_is_down_is_reported_with_the_setting_to_check(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        settings = Settings(home=tmp_path, qdrant_url=f"http://127.0.0.1:{unused.getsockname()[1]}")
        with closing(open_index(settings)) as index, pytest.raises(Unavailable, match="QDRANT_URL"):
            index.list_collections()


def test_collections_of_other_programs_are_neither_listed_nor_dropped():
    client = QdrantClient(":memory:")
    client.create_collection("theirs", {})
    index = ServerIndex(client)
    index.drop("theirs")
    assert index.list_collections() == []
    assert client.collection_exists("theirs")
