import httpx2

from insightflow.app import App
from insightflow.settings import Settings
from tests.support.server import run_server, wait_until


def test_a_server_without_its_store_is_alive_but_not_ready(tmp_path, scripted, postgres, postgres_url):
    settings = Settings(home=tmp_path / "home", database_url=postgres_url, **scripted.settings)
    with App(settings) as app, run_server(app) as server:

        def get_probe_statuses():
            urls = (f"{server.url}/api/v1/{path}" for path in ("health", "health/live"))
            # Probes send no token, and use a host name that is not in `allowed_hosts`.
            return [
                httpx2.get(url, headers={"Host": "replica-2"}, trust_env=False).status_code for url in urls
            ]

        assert get_probe_statuses() == [200, 200]
        postgres.stop()
        try:
            assert get_probe_statuses() == [503, 200]
        finally:
            postgres.start()
        wait_until(lambda: get_probe_statuses() == [200, 200])
