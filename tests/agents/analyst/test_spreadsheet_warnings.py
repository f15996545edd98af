from insightflow.auth.callers import OWNER


def test_the_answer_names_the_row_that_its_total_leaves_out(ask_analyst, databases, tmp_path):
    (path := tmp_path / "bills.csv").write_text("name;amount\nA;100,00\nB;pending\nC;1.250,50\nD;20,25\n")
    databases.connect_source(OWNER, "bills", str(path))
    finding = ask_analyst("What do the bills come to?", "SELECT SUM(amount) FROM bills", source="bills")
    assert finding.status == "answered"
    assert finding.queries[0].rows == [[1370.75]]
    assert "amount has no number in line 3" in finding.text
