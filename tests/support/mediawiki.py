"""A real, private MediaWiki on SQLite, served by PHP's built-in server on loopback."""

import os
import subprocess
from contextlib import contextmanager

from tests.support.drives import SECRET, TOOLS, run_http_process
from tests.support.postgres import find_free_port

INSTALLATION = TOOLS / "mediawiki/usr/share/mediawiki"
BOT_USERNAME, BOT_PASSWORD = "Admin@sync", "0123456789abcdefghijklmnopqrstuv"


class MediaWiki:
    def __init__(self, directory):
        self.address = f"127.0.0.1:{find_free_port()}"
        self.origin = f"http://{self.address}"
        self.variables = {"MW_CONFIG_FILE": str(directory / "LocalSettings.php")}

    def run_script(self, name, *arguments, text=""):
        command = ["php", INSTALLATION / f"maintenance/{name}.php", *arguments]
        result = subprocess.run(
            command, env=os.environ | self.variables, input=text, text=True, capture_output=True
        )
        assert result.returncode == 0, result.stdout + result.stderr


@contextmanager
def run_mediawiki(directory):
    wiki = MediaWiki(directory)
    paths = [f"--dbpath={directory}", f"--confpath={directory}", f"--server={wiki.origin}", "--scriptpath="]
    wiki.run_script("install", "--dbtype=sqlite", f"--pass={SECRET}", *paths, "Staff wiki", "Admin")
    with (directory / "LocalSettings.php").open("a") as settings:
        settings.write("\n$wgGroupPermissions['*']['read'] = false;\n$wgPingback = false;\n")
        settings.write(f"$wgCacheDirectory = '{directory}/cache';\n")
    wiki.run_script("createBotPassword", "--appid=sync", "--grants=basic", "Admin", BOT_PASSWORD)
    command = ["php", "-S", wiki.address, "-t", INSTALLATION]
    with run_http_process(command, f"{wiki.origin}/api.php?format=json", **wiki.variables):
        yield wiki
