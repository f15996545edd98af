import json

import pytest
import typer
from typer.testing import CliRunner

from insightflow.cli.answers import render_rows
from insightflow.cli.teach import read_teaching, teach_source
from insightflow.client import Client
from insightflow.errors import InvalidInput
from tests.support.sources import FIRM, Database

TEACHING_YAML = """\
description: A fictional firm in Zürich
tables:
  depots:
    columns:
      phone:
        hidden: true
joins:
- log.staff_id = staff.id
"""


@pytest.fixture
def settings(settings, scripted):
    return type(settings)(home=settings.home, **scripted.settings)


def test_a_source_is_connected_taught_queried_and_removed_over_http(server, tmp_path, monkeypatch):
    path = str(tmp_path / "firm.sqlite")
    Database("sqlite", path, None).execute(FIRM)
    assert server.call("POST", "sources", json={"name": "firm", "url": path})["tables"] == 7
    assert server.call("PATCH", "sources/firm", json={"name": "hq", "writable": True})["writable"]

    monkeypatch.setenv("INSIGHTFLOW_URL", server.url)
    monkeypatch.setenv("INSIGHTFLOW_TOKEN", server.token)
    (tmp_path / "hq.yaml").write_text(TEACHING_YAML)
    program = typer.Typer()
    program.command()(teach_source)
    assert "1 table" in CliRunner().invoke(program, ["hq", str(tmp_path / "hq.yaml")]).stdout
    assert CliRunner().invoke(program, ["hq"]).stdout == TEACHING_YAML

    outline = server.call("GET", "sources/hq/catalogue")
    assert outline["joins"][0] == {"condition": "log.staff_id = staff.id", "origin": "taught"}
    assert "phone" not in json.dumps(outline)
    query = {"sql": "SELECT * FROM depots WHERE id = 2"}
    assert server.call("POST", "sources/hq/query", json=query)["rows"] == [[2, "Albany", "NY"]]
    export = server.http.post("sources/hq/export", json=query)
    assert export.content.decode("utf-8-sig") == "id,city,state\r\n2,Albany,NY\r\n"
    assert server.http.post("sources/hq/export", json={"sql": "DELETE FROM log"}).status_code == 403

    unnamed = server.http.post("sources", json={"url": "postgresql://me:hunter2@127.0.0.1/db"})
    assert unnamed.is_client_error
    assert "hunter2" not in unnamed.text
    server.call("DELETE", "sources/hq")
    assert server.call("GET", "sources") == []


def test_yaml_names_stay_text(tmp_path):
    (tmp_path / "a.yaml").write_text("tables:\n  2024:\n    columns:\n      no: {hidden: yes}\nterms:\n")
    assert read_teaching(tmp_path / "a.yaml").tables["2024"].columns["no"].hidden is True


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("tables: [", "not valid YAML.*line 1"),
        ("tables:\n  a: {hiden: true}", "tables.a.hiden"),
        ("tables:\n  a: {hidden: true}\n  a: {}", "a appears twice.*line 3"),
    ],
)
def test_an_invalid_yaml_file_is_refused_with_the_error_location(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InvalidInput, match=message):
        read_teaching(tmp_path / "a.yaml")


def test_spreadsheet_options_and_warnings_work_over_http(server, tmp_path):
    path = tmp_path / "sales.csv"
    path.write_text("name,amount\nAna,£100\nBo,pending\nCy,£200\nTotal,£301\n", "cp1252")
    with Client(server.url, server.token) as client:
        with pytest.raises(InvalidInput, match="--totals include or exclude"):
            client.sources.connect("connected", str(path), encoding="cp1252")
        client.sources.connect("connected", str(path), totals="exclude", encoding="cp1252")
        document = client.documents.wait(client.documents.add(path, encoding="cp1252"))
        assert "add up to 300" in document.error
        document = client.documents.wait(client.documents.retry(document.id, totals="exclude"))
        for name in ("connected", document.source):
            result = client.sources.query(name, "SELECT SUM(amount) FROM sales")
            assert result.rows == [[300]]
            assert "“pending”" in str(list(render_rows(result))[-1])
        with pytest.raises(InvalidInput, match="not a known text encoding"):
            client.documents.add(path, encoding="klingon")
