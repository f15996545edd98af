import pytest
import trustme

from insightflow.auth.callers import OWNER
from insightflow.errors import InvalidInput, Unavailable
from tests.support.mysql import MariaDB

TABLE = "CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1)"


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    directory, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    authority.cert_pem.write_to_path(directory / "ca.pem")
    trustme.CA().cert_pem.write_to_path(directory / "other.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(directory / "server.pem")
    return directory


@pytest.fixture(scope="module")
def tls_url(certificates):
    server = MariaDB()
    server.options = (f"--ssl-cert={certificates}/server.pem", f"--ssl-key={certificates}/server.pem")
    with server:
        url = server.create_database()
        with server.connect(url.rpartition("/")[2]) as connection:
            for statement in TABLE.split(";"):
                connection.query(statement)
        yield url


@pytest.mark.parametrize(
    "options",
    [
        "ssl=true",
        "ssl-mode=REQUIRED",
        "ssl_ca={}/ca.pem",
        "ssl_ca={}/ca.pem&ssl_verify_identity=yes",
        "sslMode=VERIFY_IDENTITY&ssl-ca={}/ca.pem",
    ],
)
def test_mysql_connects_with_tls(databases, tls_url, certificates, options):
    databases.connect_source(OWNER, "db", f"{tls_url}?{options.format(certificates)}")
    assert databases.queries.run_query(OWNER, "db", "SELECT n FROM t").rows == [[1]]


@pytest.mark.parametrize(
    "options",
    ["ssl_ca={}/other.pem", "ssl_verify_identity=true", "ssl_verify_cert=yes", "ssl-mode=VERIFY_CA"],
)
def test_mysql_refuses_an_untrusted_certificate(databases, tls_url, certificates, options):
    with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
        databases.connect_source(OWNER, "db", f"{tls_url}?{options.format(certificates)}")


def test_mysql_refuses_a_certificate_for_another_host(databases, tls_url, certificates):
    url = f"{tls_url.replace('127.0.0.1', 'localhost')}?ssl_ca={certificates}/ca.pem"
    with pytest.raises(Unavailable, match="Hostname mismatch"):
        databases.connect_source(OWNER, "db", f"{url}&ssl_verify_identity=1")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ("ssl_verify_cert=maybe", InvalidInput, "ssl_verify_cert must be one of"),
        ("ssl_disabled=1&ssl_verify_cert=1", InvalidInput, "both disables TLS"),
        ("local_infile=1", InvalidInput, "cannot have the option local_infile"),
        ("ssl_ca={}/missing.pem", Unavailable, "Cannot load ssl_ca"),
    ],
)
def test_a_bad_mysql_option_is_named(databases, tls_url, certificates, options, error, message):
    with pytest.raises(error, match=message):
        databases.connect_source(OWNER, "db", f"{tls_url}?{options.format(certificates)}")


@pytest.mark.parametrize("options", ["pgbouncer=true&connection_limit=1", "schema=public", "ssl=false"])
def test_postgres_accepts_other_clients_options(create_database, databases, options):
    database = create_database("postgres")
    database.execute(TABLE)
    databases.connect_source(OWNER, "db", f"{database.url}?{options}")
    assert databases.queries.run_query(OWNER, "db", "SELECT n FROM t").rows == [[1]]


def test_the_schema_option_sets_the_default_schema(create_database, databases):
    database = create_database("postgres")
    database.execute(f'{TABLE}; CREATE SCHEMA "Shop"; CREATE TABLE "Shop".t AS SELECT 2 AS n')
    databases.connect_source(OWNER, "db", f"{database.url}?schema=Shop")
    assert databases.queries.run_query(OWNER, "db", "SELECT n FROM t").rows == [[2]]


@pytest.mark.parametrize("options", ["ssl=true", "ssl-mode=REQUIRED"])
def test_postgres_without_tls_is_refused_when_the_url_requires_it(create_database, databases, options):
    with pytest.raises(Unavailable, match="SSL was required"):
        databases.connect_source(OWNER, "db", f"{create_database('postgres').url}?{options}")
