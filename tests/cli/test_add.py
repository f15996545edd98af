from tests.support.scripted import Fail


def test_options_resolve_an_ambiguous_sheet_on_add_and_retry(cli, directory):
    (directory / "paid.csv").write_text("day;amount\n01/02/2024;1.234\n")
    assert (
        "--decimal"
        in cli.run_json("add", "paid.csv", "--dates", "day-first", status=1)["failed"][0]["message"]
    )
    cli.run("documents", "retry", "paid.csv", "--decimal", "comma")
    assert cli.run_json("sql", "paid", "SELECT * FROM paid")["rows"] == [["2024-02-01", 1234]]


def test_add_reports_a_replacement_and_an_unreadable_new_version(cli, directory):
    (directory / "gate.rtf").write_text(r"{\rtf1 The gate code is 4417}")
    assert "replaced" not in cli.run("add", "gate.rtf").stdout
    (directory / "gate.rtf").write_text(r"{\rtf1 The gate code is 9902}")
    assert "gate.rtf replaced its previous version." in cli.run("add", "gate.rtf").stdout
    (directory / "gate.rtf").write_text("plain words")
    assert "cite the previous version" in cli.run_json("add", "gate.rtf", status=1)["failed"][0]["message"]


def test_add_returns_while_the_embedder_is_down(cli, directory, scripted):
    scripted.on_embed = lambda texts: Fail(400, "no such model")
    (directory / "gate.txt").write_text("The gate code is 4417")
    assert "It is found by keyword." in cli.run("add", "gate.txt").stderr
