"""Writes on MySQL and MariaDB. They are here, and not with the other actions, to share these servers."""

import pytest

from insightflow.actions.kinds.base import Attempt
from insightflow.actions.kinds.database_write import DatabaseWrite, DatabaseWriteKind
from insightflow.auth.callers import OWNER
from insightflow.errors import Conflict
from insightflow.schemas.databases import SourceChange
from tests.support.actions import SHOP_SQL


@pytest.mark.parametrize("engine", ["mysql", "mariadb"])
def test_a_write_matches_its_preview_or_is_rolled_back(request, engine, settings, databases):
    server = request.getfixturevalue(engine)
    url = server.create_database()
    with server.connect(url.rpartition("/")[2]) as connection, connection.cursor() as cursor:
        for statement in SHOP_SQL.split(";")[:-1]:
            cursor.execute(statement)
    databases.connect_source(OWNER, "shop", url)
    databases.update_source(OWNER, "shop", SourceChange(writable=True))
    kind = DatabaseWriteKind(settings, databases)

    def preview(sql):
        write = DatabaseWrite(source="shop", sql=sql)
        attempt = Attempt("key", OWNER, kind.prepare(OWNER, write).premise, {}, lambda: None)
        return lambda: kind.execute(write, attempt).message

    stale_write = preview("DELETE FROM invoices WHERE id = 11")
    assert (
        preview(r"UPDATE invoices SET status = '5% \\' WHERE id = 11")()
        == "Changed 1 row in invoices in shop."
    )
    with pytest.raises(Conflict, match="rolled back"):
        stale_write()
    preview("INSERT INTO invoices (id, status) VALUES (13, 'a'), (14, 'b')")()
    preview("DELETE FROM customers WHERE id = 1")()

    remaining_rows = databases.queries.run_query(
        OWNER, "shop", "SELECT id, status FROM invoices ORDER BY id"
    ).rows
    assert remaining_rows == [[11, "5% \\"], [13, "a"], [14, "b"]]
