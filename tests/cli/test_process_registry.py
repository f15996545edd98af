import pytest

from insightflow.cli.local import LocalServer
from insightflow.cli.process_registry import ServerAddress
from insightflow.errors import Conflict, Unavailable
from tests.support.postgres import find_free_port


@pytest.fixture
def local_server(settings):
    return LocalServer(settings)


def test_replicas_share_a_home_but_not_with_an_exclusive_server(local_server):
    registry = local_server.registry
    with registry.acquire_slot(as_replica=True), registry.acquire_slot(as_replica=True):
        assert len(registry.list_locked_slots()) == 2
        with pytest.raises(Conflict, match="Replicas are running"), registry.acquire_slot(as_replica=False):
            pass
    with registry.acquire_slot(as_replica=False):
        assert registry.list_locked_slots() == [registry.exclusive_slot]
        with pytest.raises(Conflict, match="already runs"), registry.acquire_slot(as_replica=True):
            pass
    assert registry.list_locked_slots() == []


def test_a_command_neither_joins_nor_stops_the_replicas_of_another_machine(local_server):
    with local_server.registry.acquire_slot(as_replica=True) as slot:
        url = f"http://127.0.0.1:{find_free_port()}"
        slot.write_address(
            ServerAddress(url, 1, background=False, worker=False, settings={}, machine="elsewhere")
        )
        with pytest.raises(Unavailable, match=r"in use on elsewhere.*INSIGHTFLOW_URL"):
            local_server.get_client()
        assert not local_server.stop_all()


def test_a_worker_needs_shared_records_and_a_shared_index(local_cli):
    assert "INSIGHTFLOW_QDRANT_URL" in local_cli.run("worker", status=1).stderr
