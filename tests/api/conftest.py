from dataclasses import dataclass

import pytest

from insightflow.app import App
from insightflow.client import Client
from insightflow.settings import Settings
from tests.support.scripted import ScriptedModel
from tests.support.server import ServerClient, run_server


@dataclass
class Site:
    app: App
    server: ServerClient
    client: Client
    scripted: ScriptedModel


@pytest.fixture(scope="module")
def site_settings():
    """A module overrides this to change the settings of its `site`."""
    return {}


@pytest.fixture(scope="module")
def site(tmp_path_factory, site_settings):
    """One server for a whole module. A setting whose value is None is left unset."""
    with ScriptedModel() as scripted:
        overrides = {
            name: value for name, value in (scripted.settings | site_settings).items() if value is not None
        }
        settings = Settings(_env_file=None, home=tmp_path_factory.mktemp("site") / "home", **overrides)
        with App(settings) as app, run_server(app) as server, Client(server.url, server.token) as client:
            yield Site(app, server, client, scripted)
