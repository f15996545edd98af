"""A real Trino server for the integration tests: one small JVM, with few plugins."""

import hashlib
import shutil
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from uuid import uuid4

import trino
import trustme

from tests.support.postgres import PASSWORD, ROOT, find_free_port
from tests.support.server import wait_until

INSTALLATION = ROOT / ".tools/trino"
SERVER_DIRECTORY = INSTALLATION / "opt/trino-server"
JVM_OPTIONS = ["-Xmx1G", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djdk.attach.allowAttachSelf=true"]
CONNECTORS_BY_CATALOG = {"lake": "memory", "crm": "memory", "tpch": "tpch"}


class Trino:
    """Listens for HTTP without authentication on `port`, and for HTTPS with a password on `tls_port`."""

    def __enter__(self):
        assert SERVER_DIRECTORY.exists(), "Run ./scripts/install-servers --integration."
        self.port, self.tls_port = find_free_port(), find_free_port()
        self.directory = Path(tempfile.mkdtemp(prefix="insightflow-trino-"))
        self.ca_path = self.directory / "ca.pem"
        self._write_configuration()
        with (self.directory / "log").open("w") as log:
            self.process = subprocess.Popen(
                [
                    INSTALLATION / "bin/java",
                    *JVM_OPTIONS,
                    *("-cp", f"{SERVER_DIRECTORY}/lib/*", "-Dconfig=etc/config.properties"),
                    "io.trino.server.TrinoServer",
                ],
                cwd=self.directory,
                stdout=log,
                stderr=log,
            )
        try:
            wait_until(self._is_up, 170)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.directory)

    def execute(self, sql, schema=None):
        with closing(
            trino.dbapi.connect("127.0.0.1", self.port, "owner", catalog="lake", schema=schema)
        ) as db:
            return db.cursor().execute(sql).fetchall()

    def get_url(self, path=""):
        return f"trino://tester@127.0.0.1:{self.port}/{path}"

    def create_schema(self, catalog="lake"):
        name = f"test_{uuid4().hex}"
        self.execute(f"CREATE SCHEMA {catalog}.{name}")
        return name

    def _write_configuration(self):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_path)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            self.directory / "server.pem"
        )
        salt = b"salt"
        password_hash = hashlib.pbkdf2_hmac("sha1", PASSWORD.encode(), salt, 1000)
        files = {
            "config.properties": f"""
                node.environment=test
                node.bind-ip=127.0.0.1
                node.internal-address=127.0.0.1
                discovery.uri=http://127.0.0.1:{self.port}
                http-server.http.port={self.port}
                http-server.https.enabled=true
                http-server.https.port={self.tls_port}
                http-server.https.keystore.path=server.pem
                http-server.authentication.type=PASSWORD
                http-server.authentication.allow-insecure-over-http=true
                http-server.log.enabled=false
                internal-communication.shared-secret={uuid4().hex}
                task.concurrency=1
                web-ui.enabled=false""",
            "password-authenticator.properties": """
                password-authenticator.name=file
                file.password-file=etc/passwords""",
            "passwords": f"tester:1000:{salt.hex()}:{password_hash.hex()}",
        }
        for catalog, connector in CONNECTORS_BY_CATALOG.items():
            files[f"catalog/{catalog}.properties"] = f"connector.name={connector}"
        (self.directory / "etc/catalog").mkdir(parents=True)
        for name, text in files.items():
            (self.directory / "etc" / name).write_text(text)
        (self.directory / "plugin").mkdir()
        for plugin in {"password-authenticators", *CONNECTORS_BY_CATALOG.values()}:
            (self.directory / "plugin" / plugin).symlink_to(SERVER_DIRECTORY / "plugin" / plugin)

    def _is_up(self):
        log = (self.directory / "log").read_text()
        assert self.process.poll() is None, log[-5000:]
        with suppress(trino.exceptions.Error):
            return "SERVER STARTED" in log and self.execute("SELECT count(*) FROM tpch.tiny.region")
        return False
