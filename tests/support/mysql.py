"""Real MySQL and MariaDB servers for the tests, each in a temporary directory."""

import getpass
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import pymysql

from tests.support.postgres import PASSWORD, ROOT, find_free_port
from tests.support.server import wait_until

SEARCH_PATH = os.pathsep.join([str(ROOT / ".tools/mysql/bin"), os.environ["PATH"], "/usr/sbin"])
LOW_RESOURCE_OPTIONS = [
    "--innodb-buffer-pool-size=32M",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-doublewrite=OFF",
    "--performance-schema=OFF",
    "--skip-log-bin",
]


def find_program(program):
    path = shutil.which(program, path=SEARCH_PATH)
    assert path, f"{program} is not installed. Run ./scripts/install-servers."
    return path


class MySQL:
    program = "mysqld"
    options = ("--mysqlx=OFF",)

    def __enter__(self):
        self.port = find_free_port()
        self.directory = Path(tempfile.mkdtemp(prefix="insightflow-mysql-"))
        common = [
            "--no-defaults",
            f"--user={getpass.getuser()}",
            f"--datadir={self.directory}/data",
            f"--tmpdir={self.directory}",  # a starting MariaDB deletes the temporary tables that it finds
            *LOW_RESOURCE_OPTIONS,
        ]
        subprocess.run(self.build_init_command(common), check=True, capture_output=True)
        (self.directory / "start.sql").write_text(
            f"CREATE USER tester IDENTIFIED BY '{PASSWORD}';\nGRANT ALL ON *.* TO tester WITH GRANT OPTION;\n"
        )
        self.process = subprocess.Popen(
            [
                find_program(self.program),
                *common,
                *self.options,
                f"--port={self.port}",
                "--bind-address=127.0.0.1",
                "--skip-name-resolve",
                "--character-set-server=utf8mb4",
                f"--socket={self.directory}/socket",
                f"--init-file={self.directory}/start.sql",
                f"--log-error={self.directory}/log.err",
            ],
            stderr=subprocess.DEVNULL,
        )
        wait_until(self._is_up)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.directory)

    def build_init_command(self, common):
        return [find_program(self.program), *common, "--initialize-insecure"]

    def connect(self, database=None):
        return pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            user="tester",
            password=PASSWORD,
            database=database,
            autocommit=True,
        )

    def get_url(self, database):
        return f"mysql://tester:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def create_database(self):
        name = f"test_{uuid4().hex}"
        with self.connect() as connection:
            connection.query(f"CREATE DATABASE {name}")
        return self.get_url(name)

    def _is_up(self):
        assert self.process.poll() is None, (self.directory / "log.err").read_text()
        with suppress(pymysql.OperationalError), self.connect():
            return True
        return False


class MariaDB(MySQL):
    program = "mariadbd"
    options = ()

    def build_init_command(self, common):
        return [find_program("mariadb-install-db"), *common, "--skip-test-db"]
