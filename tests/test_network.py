import pytest

from insightflow.network import is_loopback


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "127.0.1.1", "::1"])
def test_loopback_hosts(host):
    assert is_loopback(host)


@pytest.mark.parametrize("host", ["", "0.0.0.0", "192.0.2.1", "localhost.example", "127.0.0.1.example"])
def test_other_hosts(host):
    assert not is_loopback(host)
