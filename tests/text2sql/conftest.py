import pytest

from tests.support.analyst import SHOP, Shop, open_databases


def _open_shop(engine, request, directory):
    is_file = engine in ("sqlite", "duckdb")
    url = str(directory / f"shop.{engine}") if is_file else request.getfixturevalue(engine).create_database()
    with open_databases(directory) as databases:
        yield Shop(engine, url, databases).connect(SHOP)


@pytest.fixture(scope="module")
def shop(request, tmp_path_factory):
    yield from _open_shop("sqlite", request, tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="module", params=["sqlite", "postgres", "mysql", "duckdb"])
def any_shop(request, tmp_path_factory):
    yield from _open_shop(request.param, request, tmp_path_factory.mktemp("shop"))
